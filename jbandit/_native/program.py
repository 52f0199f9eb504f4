"""A jaxpr as a flat list of steps: no calls, nothing computed twice, and nothing unused."""

import collections
import dataclasses
import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal, jaxpr_as_fun

from jbandit._jax.fusion import STORED
from jbandit._jax.haste import CALLS
from jbandit._native.parameters import unread

SMALL = 12  # elements, of an array that is kept in registers
# Each primitive that combines elements by a jaxpr, and the parameter that holds it.
_COMBINERS = {"reduce": "jaxpr"} | {
    f"scatter{how}": "update_jaxpr" for how in ("", "-add", "-sub", "-mul", "-min", "-max")
}


class Unsupported(Exception):
    """The kernel cannot run this function here. The message says why."""


@dataclasses.dataclass(eq=False)
class Variable:
    shape: tuple[int, ...]
    dtype: np.dtype
    varies: bool = False  # from lane to lane
    step: "Step | None" = None  # that computes it
    constant: np.ndarray | None = None  # of its shape, or one number for all its elements

    @classmethod
    def of(cls, abstract: Any, varies: bool = False) -> "Variable":
        dtype = getattr(abstract, "dtype", None)
        if not isinstance(dtype, np.dtype) or dtype.char not in "?bhilqBHILQfd":
            raise Unsupported(f"it has no numbers of type {dtype}")
        return cls(tuple(abstract.shape), dtype, varies)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def number(self) -> np.ndarray | None:
        """The one number that all its elements are known to be."""
        return None if self.constant is None or self.constant.ndim else self.constant

    def like(self, varies: bool) -> "Variable":
        return Variable(self.shape, self.dtype, varies)


@dataclasses.dataclass(eq=False)
class Step:
    name: str  # of its primitive
    inputs: Sequence[Variable]
    outputs: Sequence[Variable]
    params: dict[str, Any]


@dataclasses.dataclass
class Program:
    inputs: Sequence[Variable]
    steps: list[Step]
    outputs: Sequence[Variable]
    uses: collections.Counter[Variable]


class Kept(NamedTuple):
    """One more value that a loop carries."""

    start: Variable
    inside: Variable
    after: Variable  # a pass


class Reader:
    """Reads jaxprs into one program. A subclass may rewrite the steps as they are added."""

    def __init__(self) -> None:
        self._steps: list[Step] = []
        self._known: dict[Hashable, Sequence[Variable]] = {}

    @classmethod
    def program(cls, jaxpr: ClosedJaxpr | Jaxpr, inputs: Sequence[Variable]) -> Program:
        reader = cls()
        return reader.finished(inputs, reader._inline(jaxpr, inputs))

    def finished(self, inputs: Sequence[Variable], outputs: Sequence[Variable]) -> Program:
        uses, live = collections.Counter(outputs), []
        for step in reversed(self._steps):
            if any(output in uses for output in step.outputs):
                uses.update(step.inputs)
                live.append(step)
        return Program(inputs, live[::-1], outputs, uses)

    def kept(
        self, outer: "Reader", given: dict[Variable, Variable], after: dict[Variable, Variable]
    ) -> list[Kept]:
        """What the loop whose body was read should also carry, rather than compute in each pass.

        `given` has the outer value of each input, and `after` the next of each that is carried.
        """
        return []

    def constant(self, value: Any, dtype: np.dtype, shape: tuple[int, ...] = ()) -> Variable:
        value = np.asarray(value, dtype)
        key = (shape, dtype, value.tobytes()) if value.ndim == 0 else object()
        return self._known.setdefault(key, [Variable(shape, dtype, constant=value)])[0]

    def add(
        self, name: str, inputs: Sequence[Variable], results: Sequence[Any], **params: Any
    ) -> Sequence[Variable]:
        """The outputs of a step. `results` has their shapes and types."""
        outputs = [Variable.of(result, any(x.varies for x in inputs)) for result in results]
        key = name, *inputs, *((x.shape, x.dtype) for x in outputs), *params.items()
        if (known := self._known.setdefault(key, outputs)) is outputs:
            self._append(Step(name, inputs, outputs, params))
        return known

    def traced(self, function: Callable[..., Any], *inputs: Variable) -> list[Variable]:
        """The outputs of a JAX function."""
        shapes = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in inputs]
        return self._inline(jax.make_jaxpr(function)(*shapes), inputs)

    def _append(self, step: Step) -> Sequence[Variable]:
        for output in step.outputs:
            output.step = step
        self._steps.append(step)
        return step.outputs

    def _inline(self, closed: Any, inputs: Sequence[Variable]) -> list[Variable]:
        jaxpr = getattr(closed, "jaxpr", closed)
        if jaxpr.effects:
            raise Unsupported("it cannot print or call back into Python")
        found = dict(zip(jaxpr.invars, inputs, strict=True))

        def constant(atom: Any, value: Any) -> Variable:
            return self.constant(value, Variable.of(atom.aval).dtype, atom.aval.shape)

        def read(atom: Any) -> Variable:
            return constant(atom, atom.val) if isinstance(atom, Literal) else found[atom]

        for atom, value in zip(jaxpr.constvars, getattr(closed, "consts", ()), strict=True):
            found[atom] = constant(atom, value)
        for equation in jaxpr.eqns:
            name, params = equation.primitive.name, equation.params
            operands = list(map(read, equation.invars))
            results = [atom.aval for atom in equation.outvars]
            outputs: Sequence[Variable]
            if params.get("name") == STORED and results[0].size <= SMALL:
                outputs = _still_wanted(_open(params["jaxpr"]), operands)  # which are in registers
            elif name in CALLS:
                outputs = self._inline(params[CALLS[name]], operands)
            elif ignored := unread(name, params):
                raise Unsupported(f"it has no {name} with the parameter {ignored}")
            elif name == "while" and params["cond_jaxpr"].out_avals[0].shape:
                outputs = self.traced(functools.partial(_until_none, **params), *operands)
            elif name in ("while", "scan", "cond"):
                step = getattr(self, f"_{name}")(operands, results, params)
                outputs = self._append(step)[: len(results)]
            elif name in _COMBINERS:
                inner = params[_COMBINERS[name]] or _second(results[0].dtype)
                outputs = [Variable.of(x, any(y.varies for y in operands)) for x in results]
                pair = [Variable.of(x.aval, outputs[0].varies) for x in _open(inner).invars]
                params = params | {"combine": self.program(inner, pair)}
                self._append(Step(name, operands, outputs, params))
            else:
                outputs = self.add(name, operands, results, **params)
            found.update(zip(equation.outvars, outputs, strict=True))
        return list(map(read, jaxpr.outvars))

    def _while(self, operands: list[Variable], results: list[Any], params: Any) -> Step:
        test, body, split = params["cond_jaxpr"], params["body_jaxpr"], params["cond_nconsts"]
        end = split + params["body_nconsts"]
        for_test, for_body = operands[:split], operands[split:end]
        varies = _in_the_end(body, for_body, operands[end:], [])
        if _varying(test, [*(x.varies for x in for_test), *varies])[0]:
            varies = [True] * len(varies)  # lanes leave the loop at different times
        fixed, carried = list(map(_passed, for_body)), list(map(Variable.of, results, varies))
        after = (inner := type(self)())._inline(body, fixed + carried)
        given = dict(zip(fixed + carried, operands[split:], strict=True))
        for more in inner.kept(self, given, dict(zip(carried, after, strict=True))):
            operands, carried = [*operands, more.start], [*carried, more.inside]
            after.append(more.after)
        tested = self.program(test, [*map(_passed, for_test), *carried[: len(results)]])
        tested.inputs = [*tested.inputs, *carried[len(results) :]]
        programs = {"test": tested, "body": inner.finished(fixed + carried, after)}
        outputs = [x.like(x.varies) for x in carried]
        return Step("while", operands, outputs, programs | {"carried": range(end, len(operands))})

    def _scan(self, operands: list[Variable], results: list[Any], params: Any) -> Step:
        if "ft_in" in params:  # after JAX 0.10
            start, count, _ = map(len, params["ft_in"].unpack())
        else:
            start, count = params["num_consts"], params["num_carry"]
        fixed, walked = operands[:start], operands[start + count :]
        varies = _in_the_end(params["jaxpr"], fixed, operands[start : start + count], walked)
        rows = [Variable(x.shape[1:], x.dtype, x.varies) for x in walked]
        inputs = [*map(_passed, fixed), *map(Variable.of, results, varies), *rows]
        body = self.program(params["jaxpr"], inputs)
        outputs = list(map(Variable.of, results, varies + [y.varies for y in body.outputs[count:]]))
        more = {"body": body, "carried": range(start, start + count)}
        return Step("scan", operands, outputs, params | more)

    def _cond(self, operands: list[Variable], results: list[Any], params: Any) -> Step:
        branches = [self.program(b, list(map(_passed, operands[1:]))) for b in params["branches"]]
        outputs = [Variable.of(x, any(y.varies for y in operands)) for x in results]
        return Step("cond", operands, outputs, {"branches": branches})


def _until_none(*operands: Any, **params: Any) -> Any:
    """A loop that `vmap` has given an array of tests, as one with a single test."""
    split, end = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]

    def tests(carry: Any) -> Any:
        return jaxpr_as_fun(params["cond_jaxpr"])(*operands[:split], *carry)[0]

    def body(carry: Any) -> Any:
        after = jaxpr_as_fun(params["body_jaxpr"])(*operands[split:end], *carry)
        return [jnp.where(tests(carry).T, a.T, b.T).T for a, b in zip(after, carry, strict=True)]

    return lax.while_loop(lambda carry: tests(carry).any(), body, list(operands[end:]))


def _still_wanted(stored: Jaxpr, operands: list[Variable]) -> list[Variable]:
    """The operands that a call of `stored_together` gives back. JAX may have pruned the others."""
    given = dict(zip(stored.eqns[-1].outvars, operands, strict=True))
    return [given[atom] for atom in stored.outvars]  # type: ignore[index]


def _second(dtype: np.dtype) -> ClosedJaxpr:
    """How a scatter combines if it names no other way."""
    return jax.make_jaxpr(lambda old, new: new)(*[jax.ShapeDtypeStruct((), dtype)] * 2)


def _open(jaxpr: Any) -> Jaxpr:
    return getattr(jaxpr, "jaxpr", jaxpr)


def _passed(outer: Variable) -> Variable:
    """An inner program's input. A constant stays one."""
    return dataclasses.replace(outer, step=None)


def _varying(closed: Any, inputs: list[bool]) -> list[bool]:
    """Which of a jaxpr's outputs may vary from lane to lane, if these inputs do."""
    jaxpr = _open(closed)
    varying = {id(atom) for atom, varies in zip(jaxpr.invars, inputs, strict=True) if varies}
    for equation in jaxpr.eqns:
        if not varying.isdisjoint(map(id, equation.invars)):
            varying.update(map(id, equation.outvars))
    return [id(atom) in varying for atom in jaxpr.outvars]


def _in_the_end(body: Any, *operands: list[Variable]) -> list[bool]:
    """Which values of a loop's carry come to vary, given its fixed, carried and walked operands."""
    fixed, carried, walked = ([x.varies for x in some] for some in operands)
    while True:
        after = list(map(max, carried, _varying(body, fixed + carried + walked)))
        if after == carried:
            return carried
        carried = after

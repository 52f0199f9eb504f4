"""The rewrites by which XLA changes a result's rounding. Doing the same gives the same bits."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr

from jbandit._native import sums
from jbandit._native.program import ROUNDS_AS_0_10, Program, Reader, Step, Variable

_UNCHANGED = {"copy", "stop_gradient", "broadcast_in_dim", "convert_element_type", "reshape"}
_FOLDS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "sqrt": np.sqrt,
    "log": np.log,
    "convert_element_type": np.asarray,
}


class Rewriter(Reader):
    @classmethod
    def program(cls, jaxpr: ClosedJaxpr | Jaxpr, inputs: Sequence[Variable]) -> Program:
        program = super().program(jaxpr, inputs)
        fused = {product for step in program.steps if (product := _fuse(step, program))}
        program.steps = [step for step in program.steps if step not in fused]
        return program

    def add(
        self, name: str, inputs: Sequence[Variable], results: Sequence[Any], **params: Any
    ) -> Sequence[Variable]:
        result = Variable.of(results[0], any(x.varies for x in inputs))
        found = self._simpler(name, inputs, result, params)
        return [found] if found else super().add(name, inputs, results, **params)

    def _simpler(
        self, name: str, inputs: Sequence[Variable], result: Variable, params: dict[str, Any]
    ) -> Variable | None:
        order = list(params.get("dimensions") or params.get("broadcast_dimensions") or ())
        if name in _UNCHANGED and order == sorted(order):
            if (inputs[0].shape, inputs[0].dtype) == (result.shape, result.dtype):
                return inputs[0]
            number = inputs[0].constant
            if name == "broadcast_in_dim" and number is not None and number.ndim == 0:
                return self.constant(number, result.dtype, result.shape)
        if name == "platform_index":
            serves = [kinds is None or "cpu" in kinds for kinds in params["platforms"]]
            return self.constant(serves.index(True), result.dtype) if any(serves) else None
        if name == "square":
            return self._new("mul", inputs[0], inputs[0])
        if name == "integer_pow":
            return self._power(inputs[0], params["y"])
        if result.dtype.kind != "f":
            return None
        if name in _FOLDS and all(x.constant is not None for x in inputs):
            with np.errstate(all="ignore"):
                value = _FOLDS[name](*(x.constant for x in inputs))
            shape = result.shape if np.ndim(value) else ()
            return self.constant(np.broadcast_to(value, shape), result.dtype, result.shape)
        if way := sums.in_order(name, inputs, params):
            return self.traced(*way)[0]
        if name in ("add", "mul") and inputs[0].constant is not None:
            return self._new(name, *reversed(inputs))
        found = self._by_algebra(name, [_Term.of(x, result) for x in inputs])
        return found if found and found.shape == result.shape else None

    def _by_algebra(self, name: str, terms: list["_Term"]) -> Variable | None:
        new = self._new
        match name, *terms:
            case ("add" | "sub", _Term(a), _Term(_, 0)) | ("mul" | "pow", _Term(a), _Term(_, 1)):
                return a
            case "sub", _Term(a), _Term(c, _, "constant"):
                return new("add", a, new("neg", c))
            case ("mul", _Term(a), _Term(_, _, "convert_element_type", [flag])) | (
                "mul",
                _Term(_, _, "convert_element_type", [flag]),
                _Term(a),
            ) if flag.dtype == bool:  # so ∞ × False is 0
                return new("select_n", flag, self.constant(0, a.dtype), a)
            case "div", _Term(a), _Term(_, _, "sqrt", [b]):
                return new("mul", a, new("rsqrt", b))
            case "pow", _Term(a), _Term(_, -1 | 2 | 3 as power):
                return self._power(a, int(power))
            case "div", _Term(a), _Term(b, _, "constant"):
                return new("mul", a, self._reciprocal(b))
        return self._by_older_algebra(name, terms) if ROUNDS_AS_0_10 else None

    def _by_older_algebra(self, name: str, terms: list["_Term"]) -> Variable | None:
        new = self._new
        match name, *terms:
            case "add" | "mul", _Term(_, _, inner, [a, b]), _Term(c, _, "constant") if (
                inner == name and b.constant is not None
            ):
                return new(name, a, new(name, b, c))
            case "add", _Term(_, _, "sub", [b, a]), _Term(c, _, "constant") if (
                b.constant is not None
            ):
                return new("sub", new("add", b, c), a)
            case ("mul", _Term(_, _, "mul", [a, c]), _Term(b, _, "scalar")) | (
                "mul",
                _Term(b, _, "scalar"),
                _Term(_, _, "mul", [a, c]),
            ) if c.constant is not None:
                return new("mul", a, new("mul", b, c))
            case "mul", _Term(_, _, "exp", [a]), _Term(_, _, "exp", [b]):
                return new("exp", new("add", a, b))
            case "div", _Term(a), _Term(b, _, "scalar" | "smaller"):
                return new("mul", a, self._reciprocal(b))
            case "div", _Term(a), _Term(_, _, "exp", [b]):
                return new("mul", a, new("exp", new("neg", b)))
            case "div", _Term(a), _Term(_, _, "pow", [b, c]) if c.dtype == b.dtype:
                return new("mul", a, new("pow", b, new("neg", c)))
            case "div", _Term(_, _, "div", [a, b]), _Term(_, _, "div", [c, d]):
                return new("div", new("mul", a, d), new("mul", b, c))
            case "div", _Term(_, _, "div", [a, b]), _Term(c):
                return new("div", a, new("mul", b, c))
            case "div", _Term(a), _Term(_, _, "div", [b, c]):
                return new("div", new("mul", a, c), b)
            case "log", _Term(_, _, "exp", [a]):
                return a
        return None

    def _new(self, name: str, *inputs: Variable) -> Variable:
        shape = np.broadcast_shapes(*(x.shape for x in inputs))
        return self.add(name, inputs, [Variable(shape, inputs[-1].dtype)])[0]

    def _reciprocal(self, x: Variable) -> Variable:
        """Taken before any broadcast."""
        if x.step and x.step.name == "broadcast_in_dim":
            smaller = self._reciprocal(*x.step.inputs)
            return self.add(x.step.name, [smaller], [x], **x.step.params)[0]
        return self._new("div", self.constant(1, x.dtype), x)

    def _power(self, x: Variable, power: int) -> Variable:
        if power <= 0:
            one = self.constant(1, x.dtype, x.shape)
            return self._new("div", one, self._power(x, -power)) if power else one
        squares = [x]
        while len(squares) < power.bit_length():
            squares.append(self._new("mul", squares[-1], squares[-1]))
        factors = [square for bit, square in enumerate(squares) if power >> bit & 1]
        return functools.reduce(functools.partial(self._new, "mul"), factors)


class _Term(NamedTuple):
    """An operand, and how it was made. Of one that is broadcast, XLA sees only that."""

    variable: Variable
    number: float | None = None
    name: str | None = None
    inputs: Sequence[Variable] = ()

    @classmethod
    def of(cls, x: Variable, result: Variable) -> "_Term":
        if x.constant is not None:
            return cls(x, None if x.constant.ndim else float(x.constant), "constant")
        source = x.step.inputs[0] if x.step and x.step.name == "broadcast_in_dim" else x
        if (source.size, x.varies) != (result.size, result.varies):
            return cls(x, None, "smaller" if x.shape or x.varies else "scalar")
        return cls(x, None, x.step.name, x.step.inputs) if x.step else cls(x)


def _fuse(step: Step, program: Program) -> Step | None:
    """Give a sum the product that only it uses, to round once. Return the step that it took."""
    if step.name not in ("add", "sub") or step.outputs[0].dtype.kind != "f":
        return None
    for side, x in enumerate(step.inputs):
        if x.step and _Term.of(x, step.outputs[0]).name == "mul" and program.uses[x] == 1:
            step.name = "mul_add" if step.name == "add" else ("mul_sub", "sub_mul")[side]
            step.inputs = [*x.step.inputs, step.inputs[1 - side]]
            return x.step
    return None

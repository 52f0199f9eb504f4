"""Bounding what a JAX function can return when some of its inputs are known only to lie in a range.

The function's program is run on intervals. An operation with no rule here is exact if its inputs
are, and else may give anything, so the bounds may be too wide but never too narrow.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import ClosedJaxpr, JaxprEqn, Literal

from jbandit._jax.haste import CALLS

Ends: TypeAlias = tuple[Array, Array]  # as floats, so that every type has its infinities

# These rise with all their operands, if the indices among those are certain.
_RISING = {
    *("add", "max", "min", "reduce_sum", "reduce_max", "reduce_min", "cumsum", "sign"),
    *("floor", "ceil", "round", "sqrt", "exp", "log", "log1p", "tanh", "logistic"),
    *("broadcast_in_dim", "reshape", "squeeze", "transpose", "slice", "concatenate", "stack"),
    *("pad", "copy", "gather", "dynamic_slice", "dynamic_update_slice", "scatter", "scatter-add"),
}
_INDICES = {
    **dict.fromkeys(("gather", "scatter", "scatter-add"), slice(1, 2)),
    **{"dynamic_slice": slice(1, None), "dynamic_update_slice": slice(2, None)},
}
_AT_CORNERS = {"sub", "mul", "neg", "div", "lt", "le", "gt", "ge"}  # monotone in each operand
_LOGIC: dict[str, Callable[..., Array]] = {
    "and": lax.min,
    "reduce_and": lax.reduce_min,
    "or": lax.max,
    "reduce_or": lax.reduce_max,
}


class _Bounded(NamedTuple):
    example: Array  # what one real call gives, so that no loop ever runs on a bound
    ends: Ends | None = None  # None if it depends on nothing uncertain

    @property
    def range(self) -> Ends:
        return self.ends or (jnp.asarray(self.example, float),) * 2

    @property
    def certain(self) -> Array:
        if self.ends is None:
            return jnp.array(True)
        return ((self.ends[0] == self.ends[1]) | jnp.isnan(self.ends[0])).all()


def can_hold(condition: Callable[[Any], Array], low: Any, high: Any, example: Any) -> Array:
    """False if the condition surely fails on every pytree from `low` to `high`, as `example` is."""
    leaves = zip(*map(jax.tree.leaves, (example, low, high)), strict=True)
    inputs = [_Bounded(x, (jnp.asarray(a, float), jnp.asarray(b, float))) for x, a, b in leaves]
    (result,) = _run(jax.make_jaxpr(condition)(example), inputs)
    return result.range[1] > 0


def _run(program: ClosedJaxpr, inputs: Sequence[_Bounded]) -> list[_Bounded]:
    jaxpr, constants = program.jaxpr, map(_Bounded, program.consts)
    known = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *inputs], strict=True))

    def read(variable: Any) -> _Bounded:
        if isinstance(variable, Literal):
            return _Bounded(jnp.asarray(variable.val, _type_of(variable)))
        return known[variable]

    for equation in jaxpr.eqns:
        results = _apply(equation, list(map(read, equation.invars)))
        known |= zip(equation.outvars, results, strict=True)
    return list(map(read, jaxpr.outvars))


def _apply(equation: JaxprEqn, inputs: list[_Bounded]) -> list[_Bounded]:
    primitive, params = equation.primitive, equation.params
    if primitive.name in CALLS:
        return _run(params[CALLS[primitive.name]], inputs)
    found = primitive.bind(*(x.example for x in inputs), **params)
    examples = found if primitive.multiple_results else [found]
    if all(x.ends is None for x in inputs):
        return list(map(_Bounded, examples))
    certain = jnp.stack([x.certain for x in inputs]).all()
    ends = _of_several(equation, inputs) if primitive.multiple_results else [_of(equation, inputs)]

    def bounded(example: Array, ends: Ends | None) -> _Bounded:
        (lowest, highest), (low, high) = _limits(example.dtype), ends or (jnp.nan, jnp.nan)
        fits = (lowest <= low) & (low <= high) & (high <= highest)
        low, high = (
            jnp.where(certain, example, jnp.where(fits, end, widest)).astype(float)
            for end, widest in ((low, lowest), (high, highest))
        )
        return _Bounded(example, (low, high))

    return list(map(bounded, examples, ends))


def _type_of(variable: Any) -> np.dtype:
    return variable.aval.dtype


def _limits(kind: np.dtype) -> tuple[float, float]:
    if kind.kind in "iu":
        return float(np.iinfo(kind).min), float(np.iinfo(kind).max)
    return (0.0, 1.0) if kind.kind == "b" else (-np.inf, np.inf)


def _of_several(equation: JaxprEqn, inputs: list[_Bounded]) -> Sequence[Ends | None]:
    name, params = equation.primitive.name, equation.params
    if name == "cond":
        branches = [_run(branch, inputs[1:]) for branch in params["branches"]]
        return [_chosen(inputs[0], results) for results in zip(*branches, strict=True)]
    if name == "while":  # which changes nothing if it surely makes no pass
        carry = inputs[params["cond_nconsts"] + params["body_nconsts"] :]
        (enters,) = _run(params["cond_jaxpr"], inputs[: params["cond_nconsts"]] + carry)
        return [_only_if(enters.range[1] == 0, x.range) for x in carry]
    return [None] * len(equation.outvars)


def _of(equation: JaxprEqn, inputs: list[_Bounded]) -> Ends | None:
    """The ends of an operation's one result. NaN, or None, where nothing is known."""
    primitive, params = equation.primitive, equation.params
    name, kind = primitive.name, _type_of(equation.outvars[0])
    (low, high), (other_low, other_high) = inputs[0].range, inputs[-1].range
    operation = primitive.bind
    if name == "scatter-add" or (name in _LOGIC and kind.kind == "b"):  # these are typed
        operation = _LOGIC.get(name, lax.scatter_add)
        params = {k: params[k] for k in params.keys() & {"axes", "dimension_numbers", "mode"}}
    if name in _RISING or (name in _LOGIC and kind.kind == "b"):
        indices = range(len(inputs))[_INDICES.get(name, slice(0))]
        low, high = (
            operation(
                *(x.example if n in indices else x.range[end] for n, x in enumerate(inputs)),
                **params,
            )
            for end in (0, 1)
        )
        return _only_if(jnp.array([inputs[n].certain for n in indices]).all(), (low, high))
    if name in _AT_CORNERS:
        corners = [
            primitive.bind(*x, **params) for x in itertools.product(*(x.range for x in inputs))
        ]
        low, high = _hull([(corner, corner) for corner in corners])
        if name != "div":
            return low, high
        ends = (low, high) if kind.kind == "f" else (jnp.trunc(low), jnp.trunc(high))
        return _only_if(other_low * other_high > 0, ends)
    if name in ("eq", "ne"):
        surely, maybe = (
            (low == other_high) & (high == other_low),
            (low <= other_high) & (other_low <= high),
        )
        return (surely, maybe) if name == "eq" else (~maybe, ~surely)
    if name == "not" and kind.kind == "b":
        return 1 - high, 1 - low
    if name == "rem":
        one_period = (
            (other_low == other_high) & (low >= 0) & (low // other_low == high // other_low)
        )
        return _only_if(one_period & (other_low > 0), (low % other_low, high % other_low))
    if name == "select_n":
        return _chosen(inputs[0], inputs[1:])
    if name == "convert_element_type" and kind.kind == "b":
        return (low > 0) | (high < 0), (low != 0) | (high != 0)
    if name == "convert_element_type" and kind.kind == "f":
        return low.astype(kind), high.astype(kind)
    if name == "convert_element_type":
        return jnp.trunc(low), jnp.trunc(high)
    return None


def _chosen(which: _Bounded, cases: Sequence[_Bounded]) -> Ends:
    low, high = (end.clip(0, len(cases) - 1) for end in which.range)

    def if_chosen(number: int, case: _Bounded) -> Ends:
        possible = (low <= number) & (number <= high)
        return jnp.where(possible, case.range[0], jnp.inf), jnp.where(
            possible, case.range[1], -jnp.inf
        )

    return _hull(list(itertools.starmap(if_chosen, enumerate(cases))))


def _hull(ranges: Sequence[Ends]) -> Ends:
    lows, highs = zip(*ranges, strict=True)
    return functools.reduce(jnp.minimum, lows), functools.reduce(jnp.maximum, highs)


def _only_if(valid: Array, ends: Ends) -> Ends:
    return jnp.where(valid, ends[0], jnp.nan), jnp.where(valid, ends[1], jnp.nan)

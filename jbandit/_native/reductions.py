"""The primitives that combine elements, one after another from the first."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from jbandit._native.arrays import (
    SMALL,
    Array,
    Buffer,
    Formula,
    Index,
    Registers,
    by_rows,
    indices,
    merged,
    stored,
    tabulate,
)
from jbandit._native.code import Code
from jbandit._native.program import Step, Variable
from jbandit._native.values import (
    INT,
    Value,
    compute,
    constant,
    maximum,
    minimum,
    mul_add,
    where,
)

Values: TypeAlias = Sequence[Value]

_LONGEST_QUICK_SORT = 256


def _add(total: Value, x: Value) -> Value:
    """A lone lane's sum may be taken in any order, so that it vectorises."""
    if total.code.width > 1 or total.dtype.kind != "f":
        return total + x
    return compute("fadd reassoc {t0} {0}, {1}", total.dtype, total, x)


_COMBINE: dict[str, Callable[[Value, Value], Value]] = {
    "sum": _add,
    "prod": operator.mul,
    "max": maximum,
    "min": minimum,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}


def _neutral(code: Code, how: str, dtype: np.dtype) -> Value:
    low, high = (-np.inf, np.inf) if dtype.kind == "f" else (False, True)
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return constant(code, {"prod": 1, "and": -1, "max": low, "min": high}.get(how, 0), dtype)


def _fold(
    operands: Sequence[Array],
    shape: Sequence[int],
    start: Values,
    take: Callable[[Values, Index], Values],
    unrolled: int = 2,
) -> Values:
    """Take in each index of a shape. In a loop, what has been found so far waits in a buffer."""
    code, costly = operands[0].code, any(isinstance(x, Formula) and x.depth > 1 for x in operands)
    if np.prod(shape) <= (unrolled if costly else SMALL):
        return functools.reduce(take, indices(code, shape, True), start)
    varies = any(x.kind.varies for x in operands)
    kept = [Buffer(code, Variable((), x.dtype, varies)) for x in start]

    def keep(values: Values) -> None:
        for buffer, value in zip(kept, values, strict=True):
            buffer.put((), value)

    keep(start)
    for index in indices(code, shape, False):
        keep(take([buffer[()] for buffer in kept], index))
    return [buffer[()] for buffer in kept]


def _each(code: Code, step: Step, elements: Callable[[Index], Values]) -> list[Array]:
    """The step's outputs, which have one shape and are computed together."""
    results, shape = step.outputs, step.outputs[0].shape
    if max(x.size for x in (*results, *step.inputs)) <= 2 * SMALL and results[0].size <= SMALL:
        rows = list(map(elements, indices(code, shape, True)))
        return [Registers(code, x, [row[k] for row in rows]) for k, x in enumerate(results)]
    buffers = [Buffer(code, result) for result in results]
    light = max(x.size for x in step.inputs) <= SMALL * results[0].size  # each element's work
    for index in by_rows(code, shape) if light else indices(code, shape, False):
        for buffer, value in zip(buffers, elements(index), strict=True):
            buffer.put(index, value)
    return [buffer.settled() for buffer in buffers]


def _along(
    operands: Sequence[Array],
    axes: Sequence[int],
    others: Index,
    start: Values,
    take: Callable[..., Values],
) -> Values:
    """Fold over some axes, at one index of the others. `take` also gets the index on those axes."""

    def step(found: Values, along: Index) -> Values:
        return take(found, [x[merged(axes, along, others)] for x in operands], *along)

    return _fold(operands, [operands[0].shape[axis] for axis in axes], start, step)


def _reduce(
    combine: Callable[..., Values], code: Code, step: Step, *operands: Array
) -> list[Array]:
    count, axes = len(step.outputs), sorted(step.params["dimensions"])
    start = [x[()] for x in operands[count:]]

    def take(found: Values, new: Values, *_: Any) -> Values:
        return combine(*found, *new)

    return _each(code, step, lambda i: _along(operands[:count], axes, i, start, take))


def _reduce_by(how: str, code: Code, step: Step, x: Array) -> list[Array]:
    axes, start = sorted(step.params["axes"]), [_neutral(code, how, x.kind.dtype)]

    def take(found: Values, new: Values, *_: Any) -> Values:
        return [_COMBINE[how](found[0], new[0])]

    return _each(code, step, lambda index: _along([x], axes, index, start, take))


def _first_best(how: str, code: Code, step: Step, x: Array) -> list[Array]:
    """The first of the best, where NaN is the best of all."""
    start = [constant(code, 0, INT), _neutral(code, how, x.kind.dtype)]

    def take(found: Values, new: Values, position: Any) -> Values:
        (place, best), (value,) = found, new
        worse = value <= best if how == "max" else value >= best
        keep = worse | best.differs(best)
        return [where(keep, place, position), where(keep, best, value)]

    def element(index: Index) -> Values:
        return [
            _along([x], step.params["axes"], index, start, take)[0].astype(step.outputs[0].dtype)
        ]

    return _each(code, step, element)


def _running(how: str, code: Code, step: Step, x: Array) -> Array:
    axis, result = step.params["axis"], Buffer(code, step.outputs[0])
    length, others = x.shape[axis], [n for a, n in enumerate(x.shape) if a != axis]
    for rest in indices(code, others, x.kind.size <= SMALL):

        def take(found: Values, along: Index, rest: Index = rest) -> Values:
            index = merged(
                [axis], (length - 1 - along[0],) if step.params["reverse"] else along, rest
            )
            result.put(index, value := _COMBINE[how](found[0], x[index]))
            return [value]

        _fold([x], [length], [_neutral(code, how, x.kind.dtype)], take)
    return result.settled()


def _sort(code: Code, step: Step, *operands: Array) -> list[Array]:
    """Put each element after as many as come before it. That is stable, and NaN comes last."""
    operands, axis = tuple(map(stored, operands)), step.params["dimension"]
    keys, results = operands[: step.params["num_keys"]], [Buffer(code, x) for x in step.outputs]
    zero = constant(code, 0, INT)
    if keys[0].shape[axis] > _LONGEST_QUICK_SORT:
        code.slow = "its sort compares every pair"

    def count(index: Index, own: Values, found: Values, other: Values, position: Any) -> Values:
        before = zero + position < index[axis]
        for a, b in reversed(list(zip(other, own, strict=True))):
            before = ~_below(b, a) & (_below(a, b) | before)
        return [found[0] + before.astype(INT)]

    for index in indices(code, keys[0].shape, False):
        rest, own = (*index[:axis], *index[axis + 1 :]), [key[index] for key in keys]
        rank = _along(keys, [axis], rest, [zero], functools.partial(count, index, own))
        for result, x in zip(results, operands, strict=True):
            result.put(merged([axis], tuple(rank), rest), x[index])
    return [result.settled() for result in results]


def _below(a: Value, b: Value) -> Value:
    return (a < b) | (a.equals(a) & b.differs(b))


def _dot_general(code: Code, step: Step, *operands: Array) -> list[Array]:
    (summed, batched), dtype = step.params["dimension_numbers"], step.outputs[0].dtype
    products = step.outputs[0].size * math.prod(operands[0].shape[axis] for axis in summed[0])
    left, right = (stored(x) if x.kind.size < products else x for x in operands)
    first, second = len(batched[0]), len(left.shape) - len(summed[0])

    shape, zero = [left.shape[a] for a in summed[0]], constant(code, 0, dtype)

    def take(index: Index, found: Values, along: Index) -> Values:
        a, b = (
            x[merged([*batched[k], *summed[k]], index[:first] + along, rest)].astype(dtype)
            for k, x, rest in ((0, left, index[first:second]), (1, right, index[second:]))
        )
        if dtype.kind == "f":
            return [_add(found[0], a * b) if code.width == 1 else mul_add(a, b, found[0])]
        return [a & b | found[0] if dtype.kind == "b" else a * b + found[0]]

    def element(index: Index) -> Values:
        return _fold(operands, shape, [zero], functools.partial(take, index), unrolled=SMALL)

    if code.width > 1 or len(right.shape) - 1 in (-1, *summed[1], *batched[1]):
        return _each(code, step, element)
    # Add whole rows of the right operand, so that a vector can lie along them.
    result = Buffer(code, kind := step.outputs[0]).fill(tabulate(code, kind, lambda _: zero))
    for place in indices(code, [*kind.shape[:-1], *shape, kind.shape[-1]], False):
        index, along = (*place[: len(kind.shape) - 1], place[-1]), place[len(kind.shape) - 1 : -1]
        result.put(index, take(index, [result[index]], along)[0])
    return [result.settled()]


RULES: dict[str, Callable[..., Array | list[Array]]] = {
    "reduce": _reduce,
    **{f"reduce_{how}": functools.partial(_reduce_by, how) for how in _COMBINE},
    **{f"arg{how}": functools.partial(_first_best, how) for how in ("max", "min")},
    **{f"cum{how}": functools.partial(_running, how) for how in ("sum", "prod", "max", "min")},
    "sort": _sort,
    "dot_general": _dot_general,
}

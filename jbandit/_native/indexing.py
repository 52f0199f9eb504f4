"""The primitives that move elements. An index out of range is clamped or dropped, as in JAX."""

import contextlib
import dataclasses
import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jax.lax import GatherScatterMode

from jbandit._native.arrays import (
    SMALL,
    Array,
    Buffer,
    Index,
    Position,
    Registers,
    flat,
    indices,
    merged,
    stored,
    tabulate,
    unflat,
)
from jbandit._native.code import Code
from jbandit._native.program import Step
from jbandit._native.values import (
    BOOL,
    INT,
    Value,
    constant,
    maximum,
    minimum,
    only_if,
    where,
)


def _moving(source: Callable[..., Any]) -> Callable[..., Array]:
    """A primitive whose element at an index is its operand's at `source(index, shape, step)`."""

    def rule(code: Code, step: Step, x: Array) -> Array:
        result = step.outputs[0]
        x = stored(x) if result.size > 2 * x.kind.size else x  # or it would be computed often
        return tabulate(code, result, lambda index: x[tuple(source(index, x.shape, step))], x)

    return rule


def _placed(axes: Sequence[int], index: Index, rank: int) -> list[Position]:
    """An index with these positions on these axes, and 0 on the rest."""
    places = dict(zip(axes, index, strict=True))
    return [places.get(axis, 0) for axis in range(rank)]


def _broadcast(index: Index, shape: Sequence[int], step: Step) -> Any:
    axes = step.params["broadcast_dimensions"]
    return (0 if n == 1 else index[axis] for axis, n in zip(axes, shape, strict=True))


def _reshaped(index: Index, shape: Sequence[int], step: Step) -> Any:
    order = step.params.get("dimensions") or range(len(shape))
    position = flat(index, step.outputs[0].shape)
    return _placed(order, unflat(position, [shape[axis] for axis in order]), len(shape))


def _squeezed(index: Index, shape: Sequence[int], step: Step) -> Any:
    axes = sorted(step.params["dimensions"])
    return merged(axes, (0,) * len(axes), index)


def _sliced(index: Index, shape: Sequence[int], step: Step) -> Any:
    strides = step.params["strides"] or [1] * len(shape)
    return map(
        lambda i, first, by: i * int(by) + int(first), index, step.params["start_indices"], strides
    )


def _reversed(index: Index, shape: Sequence[int], step: Step) -> Any:
    axes = step.params["dimensions"]
    return (shape[axis] - 1 - i if axis in axes else i for axis, i in enumerate(index))


def _either(test: Value | bool, yes: Callable[[], Value], no: Callable[[], Value]) -> Value:
    """Read only one side, if the test is known."""
    return where(test, yes(), no()) if isinstance(test, Value) else yes() if test else no()


def _at(index: Index, axis: int, position: Position) -> Index:
    return *index[:axis], position, *index[axis + 1 :]


def _iota(code: Code, step: Step) -> Array:
    def element(index: Index) -> Value:
        return (constant(code, 0, INT) + index[step.params["dimension"]]).astype(result.dtype)

    return tabulate(code, result := step.outputs[0], element)


def _concatenate(code: Code, step: Step, *parts: Array) -> Array:
    axis = step.params["dimension"]

    def element(index: Index, first: Array, *others: Array) -> Value:
        if not others:
            return first[index]
        later = _at(index, axis, index[axis] - first.shape[axis])
        inside = index[axis] < first.shape[axis]
        return _either(inside, lambda: first[index], lambda: element(later, *others))

    some = [part for part in parts if part.kind.size]
    return tabulate(code, step.outputs[0], lambda index: element(index, *some), *parts)


def _stack(code: Code, step: Step, *parts: Array) -> Array:
    axis = step.params["axis"]

    def element(index: Index, number: int = 0) -> Value:
        here = number == len(parts) - 1 or index[axis] <= number
        rest = *index[:axis], *index[axis + 1 :]
        return _either(here, lambda: parts[number][rest], lambda: element(index, number + 1))

    return tabulate(code, step.outputs[0], element, *parts)


def _split(code: Code, step: Step, x: Array) -> list[Array]:
    """Into parts, or into the entries of one axis."""
    axis, parts, first = step.params["axis"], [], 0

    def element(first: int, index: Index) -> Value:
        index = index if step.name == "split" else (*index[:axis], 0, *index[axis:])
        return x[_at(index, axis, index[axis] + first)]

    for part in step.outputs:
        parts.append(tabulate(code, part, functools.partial(element, first), x))
        first += part.shape[axis] if step.name == "split" else 1
    return parts


def _tile(index: Index, shape: Sequence[int], step: Step) -> Any:
    return map(operator.mod, index[len(index) - len(shape) :], shape)


def _pad(code: Code, step: Step, x: Array, filler: Array) -> Array:
    def element(index: Index) -> Value:
        inside: Any = x.kind.size > 0
        source = []
        for i, n, (low, _, gap) in zip(index, x.shape, step.params["padding_config"], strict=True):
            i, stride = i - int(low), int(gap) + 1
            inside = inside & (i >= 0) & (i < n * stride) & (i % stride < 1)
            source.append(i // stride)
        return _either(inside, lambda: x[tuple(source)], lambda: filler[()])

    return tabulate(code, step.outputs[0], element, x, filler)


def _clamped(starts: Sequence[Value], room: Sequence[int]) -> list[Value]:
    """The nearest starts from 0 up to the room that a window has on each axis."""
    wide = (x.astype(x.dtype.kind + "8") for x in starts)
    return [minimum(maximum(x, 0), most).astype(INT) for x, most in zip(wide, room, strict=True)]


def _corner(starts: Sequence[Array], shape: Sequence[int], window: Sequence[int]) -> list[Value]:
    return _clamped([x[()] for x in starts], list(map(operator.sub, shape, window)))


def _dynamic_slice(code: Code, step: Step, x: Array, *starts: Array) -> Array:
    corner = _corner(starts, x.shape, (result := step.outputs[0]).shape)
    whole_rows = result.size > SMALL and result.shape[1:] == x.shape[1:]
    if whole_rows and isinstance(x, Buffer) and corner[0].varies and not x.kind.varies:
        return x.stretch(corner[0] * math.prod(x.shape[1:]), result)
    window = tabulate(code, result, lambda i: x[tuple(map(operator.add, corner, i))], x)
    # Gather it once. A lone lane's copy lets the array change in place.
    return stored(window) if code.width == 1 or any(x.varies for x in corner) else window


def _dynamic_update_slice(code: Code, step: Step, x: Buffer, new: Array, *starts: Array) -> Array:
    corner = _corner(starts, x.shape, new.shape)
    for index in indices(code, new.shape, new.kind.size <= SMALL):
        x.put(tuple(map(operator.add, corner, index)), new[index], x.mask)
    return x.settled()


def _set_entry(code: Code, step: Step, x: Buffer, place: Array, value: Array) -> Array:
    inside = place[()].view(np.uint64) < x.kind.size
    x.put((place[()],), value[()], inside & (x.mask or True))
    return x.settled()


@dataclasses.dataclass
class _Windows:
    """Where a gather reads, or a scatter writes. Its fields are JAX's dimension numbers."""

    starts: Array
    operand: tuple[int, ...]
    sizes: Sequence[int]  # of a window, on each axis of the operand
    window_axes: Sequence[int]  # of the result, or of the updates
    collapsed: Sequence[int]
    started: Sequence[int]
    batched: Sequence[int]
    batched_starts: Sequence[int]

    def locate(self, index: Index) -> tuple[Index, Value]:
        """The operand's index, with the window clamped, and whether the window was inside."""
        which = tuple(i for axis, i in enumerate(index) if axis not in self.window_axes)
        axes = [a for a in range(len(self.operand)) if a not in (*self.collapsed, *self.batched)]
        offsets = *(index[a] for a in self.window_axes), *(which[a] for a in self.batched_starts)
        place = _placed([*axes, *self.batched], offsets, len(self.operand))
        given = [self.starts[*which, k] for k in range(len(self.started))]
        room = [self.operand[axis] - self.sizes[axis] for axis in self.started]
        inside = constant(self.starts.code, True, BOOL)
        for axis, start, clamped in zip(self.started, given, _clamped(given, room), strict=True):
            place[axis] += clamped
            inside &= start.astype(INT).equals(clamped)
        return tuple(place), inside


def _gather(code: Code, step: Step, x: Array, starts: Array) -> Array:
    params, result = step.params, step.outputs[0]
    if isinstance(x, Registers) and result.size > SMALL and not starts.kind.varies:
        x = Buffer(code, x.kind).fill(x)  # a load is quicker than a search
    windows = _Windows(starts, x.shape, params["slice_sizes"], *params["dimension_numbers"])

    def element(index: Index) -> Value:
        place, inside = windows.locate(index)
        if params["mode"] != GatherScatterMode.FILL_OR_DROP:
            return x[place]
        return where(inside, x[place], params["fill_value"])

    return tabulate(code, result, element, x, starts)


def _scatter(
    combine: Any, code: Code, step: Step, x: Buffer, starts: Array, updates: Array
) -> Array:
    window_axes, collapsed, _, batched, _ = numbers = step.params["dimension_numbers"]
    lengths = (updates.shape[axis] for axis in window_axes)
    sizes = [1 if a in (*collapsed, *batched) else next(lengths) for a in range(len(x.shape))]
    windows = _Windows(starts, x.shape, sizes, *numbers)
    which = [n for axis, n in enumerate(updates.shape) if axis not in window_axes]
    window, small = [updates.shape[axis] for axis in window_axes], x.kind.size <= SMALL
    unrolled = updates.kind.size * (x.kind.size if small else 1) <= 4 * SMALL
    for number in indices(code, which, unrolled):
        inside = windows.locate(merged(window_axes, (0,) * len(window), number))[1]
        inside |= step.params["mode"] == GatherScatterMode.CLIP
        with only_if(inside) if math.prod(window) > 1 and not small else contextlib.nullcontext():
            only = inside & (x.mask or True)
            for within in indices(code, window, unrolled):
                place = windows.locate(index := merged(window_axes, within, number))[0]
                x.put(place, combine(x[place], updates[index])[0], only)
    return x.settled()


# These change their first operand in place.
UPDATES: dict[str, Callable[..., Array]] = {
    "set_entry": _set_entry,
    "dynamic_update_slice": _dynamic_update_slice,
    **{f"scatter{how}": _scatter for how in ("", "-add", "-sub", "-mul", "-min", "-max")},
}
RULES: dict[str, Callable[..., Array | list[Array]]] = {
    "broadcast_in_dim": _moving(_broadcast),
    "reshape": _moving(_reshaped),
    "squeeze": _moving(_squeezed),
    "transpose": _moving(lambda i, shape, step: _placed(step.params["permutation"], i, len(shape))),
    "slice": _moving(_sliced),
    "rev": _moving(_reversed),
    "tile": _moving(_tile),
    "iota": _iota,
    "concatenate": _concatenate,
    "stack": _stack,
    "split": _split,
    "unstack": _split,
    "pad": _pad,
    "dynamic_slice": _dynamic_slice,
    "gather": _gather,
    "optimization_barrier": lambda code, step, *operands: list(map(stored, operands)),
}

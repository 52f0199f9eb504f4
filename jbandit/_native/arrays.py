"""Arrays of values. A small one is a list of registers, and code on it is unrolled.

A large one is either in memory, or a formula for its elements that is written out inside the loop
that needs them. So a chain of elementwise steps becomes one loop.
"""

import abc
import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias, TypeGuard

import numpy as np

from jbandit._native.code import Code
from jbandit._native.program import SMALL, Variable
from jbandit._native.values import (
    BOOL,
    Value,
    compute,
    constant,
    minimum,
    repeat,
    suffix_of,
    type_of,
    where,
)

Position: TypeAlias = int | Value
Index: TypeAlias = tuple[Position, ...]

_SHORT_ROW = 8
_RUN = 4


def flat(index: Index, shape: Sequence[int]) -> Position:
    position: Position = 0
    for i, length in zip(index, shape, strict=True):
        position = position * length + i
    return position


def unflat(position: Position, shape: Sequence[int]) -> Index:
    index: Index = ()
    for length in reversed(shape[1:]):
        position, index = position // length, (position % length, *index)
    return (position, *index)[: len(shape)]


def merged(axes: Sequence[int], along: Index, others: Index) -> Index:
    """One index, from its positions along some axes and those on the others."""
    on, rest = dict(zip(axes, along, strict=True)), iter(others)
    return tuple(on[a] if a in on else next(rest) for a in range(len(along) + len(others)))


def _varies(position: Position) -> TypeGuard[Value]:
    return isinstance(position, Value) and position.varies


def indices(code: Code, shape: Sequence[int], unrolled: bool) -> Iterator[Index]:
    """Each index in turn, or else one that stands for all of them, inside loops."""
    if unrolled or 0 in shape:
        yield from itertools.product(*map(range, shape))
        return
    with contextlib.ExitStack() as loops:
        yield tuple(0 if n == 1 else loops.enter_context(repeat(code, n)) for n in shape)


def by_rows(code: Code, shape: Sequence[int]) -> Iterator[Index]:
    """As `indices`, but short rows are unrolled, so that a row in registers needs no search."""
    short = len(shape) > 1 and shape[-1] <= _SHORT_ROW
    loops = 0 if math.prod(shape) <= (3 * SMALL if short else SMALL) else len(shape) - short
    for outer in indices(code, shape[:loops], False):
        for inner in indices(code, shape[loops:], True):
            yield *outer, *inner


class Array(abc.ABC):
    costly = False  # whether reading an element takes a division or the like
    reads: frozenset["Buffer"] = frozenset()  # the memory that its elements come from

    def __init__(self, code: Code, kind: Variable) -> None:
        self.code, self.kind, self.shape = code, kind, kind.shape

    @abc.abstractmethod
    def __getitem__(self, index: Index) -> Value:
        """An index that is out of range gives some element."""


class Registers(Array):
    def __init__(self, code: Code, kind: Variable, values: Sequence[Value]) -> None:
        super().__init__(code, kind)
        self.values = values

    def __getitem__(self, index: Index) -> Value:
        if isinstance(position := flat(index, self.shape), int):
            return self.values[position]
        found, *others = self.values or [constant(self.code, 0, self.kind.dtype)]
        for number, value in enumerate(others, 1):
            found = where(position.equals(number), value, found)
        return found


class Formula(Array):
    def __init__(
        self, code: Code, kind: Variable, element: Callable[[Index], Value], *sources: Array
    ) -> None:
        super().__init__(code, kind)
        self._element = element
        self.reads = frozenset().union(*(x.reads for x in sources))
        self.costly = any(x.costly for x in sources)
        self.depth: int = max((x.depth + 1 for x in sources if isinstance(x, Formula)), default=0)

    def __getitem__(self, index: Index) -> Value:
        key = self, *(i if isinstance(i, int) else i.parts[0] for i in index)
        if key not in self.code.known:
            value = self._element(index)
            self.code.known[key] = value
        return self.code.known[key]


class Buffer(Array):
    """An array in memory. Each element holds its lanes side by side, and a flag takes a byte."""

    def __init__(self, code: Code, kind: Variable, start: str = "", stride: Position = 0) -> None:
        """New memory, or an argument's from `start` on, with `stride` numbers to an element."""
        super().__init__(code, kind)
        self.reads, self.own = frozenset([self]), not start
        self._dtype = np.dtype(np.uint8) if kind.dtype == BOOL else kind.dtype
        self._stride = (code.width if self.own else stride) if kind.varies else 1
        self._lanes = code.lanes_at_once(kind.dtype.itemsize) * kind.varies
        if self.own and kind.size <= SMALL:  # LLVM turns this into registers where it can
            start = code.on_stack(f"[{max(kind.size, 1) * self._stride} x {type_of(self._dtype)}]")
        elif self.own:
            start = code.in_scratch(kind.size * self._stride * kind.dtype.itemsize)
        self._start = start

    def _pointers(self, position: Position) -> tuple[Sequence[str], int]:
        """One for each part of an element, and 0; or vectors of them, and their lanes.

        Every read and write but `stretch` comes through here, and none can leave the buffer.
        """
        code, last, unsigned = self.code, max(self.kind.size - 1, 0), np.dtype(np.uint64)
        if isinstance(position, int):
            offset = constant(code, range(last + 1)[position], unsigned) * self._stride
        else:
            offset = minimum(position.view(unsigned), last) * self._stride
        step = f"getelementptr {type_of(self._dtype)}, ptr {self._start}, {{t0}} {{0}}"
        if not offset.varies:
            firsts = range(0, code.width, self._lanes) if self._lanes else [0]
            return [compute(step, unsigned, offset + first).parts[0] for first in firsts], 0
        if self.kind.varies:
            lanes = ", ".join(f"i64 {lane}" for lane in range(code.width))
            offset += Value(code, unsigned, [f"<{lanes}>"], code.width)
        return compute(step, unsigned, offset).parts, offset.lanes

    def _access(self, action: str, lanes: int) -> str:
        """A gather or a scatter, with {0} for its pointers and {1} for the numbers to store."""
        kind, flags = type_of(self._dtype, lanes), type_of(BOOL, lanes)
        function = f"llvm.masked.{action}.{suffix_of(self._dtype, lanes)}.v{lanes}p0"
        operands = [(f"<{lanes} x ptr>", "{0}"), ("i32", "1"), (flags, "splat (i1 1)")]
        operands = (
            [*operands, (kind, "poison")] if action == "gather" else [(kind, "{1}"), *operands]
        )
        result = kind if action == "gather" else "void"
        self.code.declare(result, function, [kind for kind, _ in operands])
        return f"call {result} @{function}({', '.join(map(' '.join, operands))})"

    def __getitem__(self, index: Index) -> Value:
        if _varies(position := flat(index, self.shape)) and self.kind.size <= SMALL:
            return self.settled()[index]
        pointers, apart = self._pointers(position)
        plain = f"load {type_of(self._dtype, self._lanes)}, ptr {{0}}, align 1"
        load = self._access("gather", apart) if apart else plain
        parts = [self.code.effect(load.format(pointer)) for pointer in pointers]
        return Value(self.code, self._dtype, parts, apart or self._lanes).astype(self.kind.dtype)

    def stretch(self, first: Value, kind: Variable) -> "Buffer":
        """A copy of the elements from each lane's own `first` on, in a buffer that lanes share.

        It loads a few of each lane's elements at once and transposes them, which is several times
        as fast as gathering them.
        """
        code, lanes = self.code, self.code.lanes_at_once(self._dtype.itemsize)
        scalar, vector = type_of(self._dtype), type_of(self._dtype, lanes)
        run, copy = type_of(self._dtype, _RUN), Buffer(code, kind)

        def after(pointer: str, offset: str) -> str:
            return code.pure(f"getelementptr {scalar}, ptr {pointer}, i64 {offset}")

        def across(runs: Sequence[str], place: int) -> str:
            found = "poison"
            for lane, loaded in enumerate(runs):
                number = code.pure(f"extractelement {run} {loaded}, i32 {place}")
                found = code.pure(f"insertelement {vector} {found}, {scalar} {number}, i32 {lane}")
            return found

        starts = [
            after(self._start, code.pure(f"extractelement <{lanes} x i64> {part}, i32 {lane}"))
            for part in minimum(first.view(np.uint64), self.kind.size - kind.size).in_parts(lanes)
            for lane in range(lanes)
        ]
        with repeat(code, -(-kind.size // _RUN)) as number:
            at = minimum(number * _RUN, kind.size - _RUN)
            runs = [code.effect(f"load {run}, ptr {after(x, *at.parts)}, align 1") for x in starts]
            for place in range(_RUN):
                parts = [across(runs[n : n + lanes], place) for n in range(0, len(runs), lanes)]
                index = *[0] * (len(kind.shape) - 1), at + place
                copy.put(index, Value(code, self._dtype, parts, lanes))
        return copy

    def put(self, index: Index, value: Value, only: Value | None = None) -> None:
        """Set an element, in all lanes or only in some."""
        if _varies(position := flat(index, self.shape)) and self.kind.size <= SMALL:
            for number, one in enumerate(indices(self.code, self.shape, True)):
                self.put(one, value, position.equals(number) & (only or 1))
            return
        value = where(only, value, self[index]) if only else value
        pointers, apart = self._pointers(position)
        plain = f"store {type_of(self._dtype, self._lanes)} {{1}}, ptr {{0}}, align 1"
        store = self._access("scatter", apart) if apart else plain
        parts = value.astype(self._dtype).in_parts(apart or self._lanes)
        self.code.lines += [store.format(*pair) for pair in zip(pointers, parts, strict=True)]

    @property
    def mask(self) -> Value | None:
        """The lanes that may change it, once it holds something."""
        return self.code.mask if self.kind.varies else None

    def fill(self, source: Array, only: Value | None = None, row: Index = ()) -> "Buffer":
        for index in by_rows(self.code, source.shape):
            self.put((*row, *index), source[index], only)
        return self

    def settled(self) -> Array:
        """What it now holds: in registers, if it is small."""
        return tabulate(self.code, self.kind, self.__getitem__) if self.kind.size <= SMALL else self


def tabulate(
    code: Code, kind: Variable, element: Callable[[Index], Value], *sources: Array
) -> Array:
    """The array with these elements, which are read from these sources."""
    if kind.size <= SMALL:
        return Registers(code, kind, list(map(element, indices(code, kind.shape, True))))
    return Formula(code, kind, element, *sources)


def stored(array: Array) -> Array:
    """The array, computed now if it was only a formula."""
    return Buffer(array.code, array.kind).fill(array) if isinstance(array, Formula) else array

"""Arrays of values. A small one is a list of registers, and code on it is unrolled.

A large one is either in memory, or a formula for its elements that is written out inside the loop
that needs them. So a chain of elementwise steps becomes one loop.
"""

import abc
import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from jbandit._native.program import Unsupported, Variable
from jbandit._native.values import BOOL, Code, Value, minimum, where

Position: TypeAlias = int | Value
Index: TypeAlias = tuple[Position, ...]

SMALL = 20  # elements
_MOST_SCRATCH = 2**28  # bytes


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


def indices(code: Code, shape: Sequence[int], unrolled: bool) -> Iterator[Index]:
    """Each index in turn, or else one that stands for all of them, inside loops."""
    if unrolled or 0 in shape:
        yield from itertools.product(*map(range, shape))
        return
    with contextlib.ExitStack() as loops:
        yield tuple(0 if n == 1 else loops.enter_context(code.repeat(n)) for n in shape)


class Array(abc.ABC):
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
        found, *others = self.values or [self.code.constant(0, self.kind.dtype)]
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
        self.depth: int = max((x.depth + 1 for x in sources if isinstance(x, Formula)), default=0)

    def __getitem__(self, index: Index) -> Value:
        key = self, *(i if isinstance(i, int) else i.text for i in index)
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
        self._start = start or self._allocate()

    def _allocate(self) -> str:
        code, kind = self.code, self.kind
        if kind.size <= SMALL:  # LLVM turns this into registers where it can
            return code.on_stack(f"[{kind.size} x {code.type(self._dtype, kind.varies)}]")
        code.prologue.append(
            f"{(name := code.name())} = getelementptr i8, ptr %scratch, i64 {code.scratch_bytes}"
        )
        code.scratch_bytes += (
            -(-kind.size * code.width**kind.varies * kind.dtype.itemsize // 64) * 64
        )
        if code.scratch_bytes > _MOST_SCRATCH:
            raise Unsupported(f"its arrays would take over {_MOST_SCRATCH >> 20} MiB a core")
        return name

    def _address(self, position: Position) -> tuple[str, str]:
        """A pointer or a vector of them, with its type. It never leaves the buffer."""
        code, last = self.code, self.kind.size - 1
        if isinstance(position, int):
            position = code.constant(range(last + 1)[position], np.dtype(np.uint64))
        else:
            position = minimum(position.view(np.uint64), last)
        offset = position * self._stride
        if offset.varies and self.kind.varies:
            lanes = ", ".join(f"i64 {lane}" for lane in range(code.width))
            offset += Value(code, f"<{lanes}>", offset.dtype, True)
        step = f"getelementptr {code.type(self._dtype, False)}, ptr {self._start}, {offset.typed}"
        return f"<{code.width} x ptr>" if offset.varies else "ptr", code.effect(step)

    def __getitem__(self, index: Index) -> Value:
        code, position = self.code, flat(index, self.shape)
        apart = isinstance(position, Value) and position.varies
        if apart and self.kind.size <= SMALL:
            return self.settled()[index]
        kind, pointer = code.type(self._dtype, apart or self.kind.varies), self._address(position)
        if apart:
            load = code.call(
                kind, self._masked("gather"), pointer, *self._all_lanes(), (kind, "poison")
            )
        else:
            load = f"load {kind}, ptr {pointer[1]}, align {self._dtype.itemsize}"
        value = Value(code, code.effect(load), self._dtype, apart or self.kind.varies)
        return value.astype(self.kind.dtype)

    def put(self, index: Index, value: Value, only: Value | None = None) -> None:
        """Set an element, in all lanes or only in some."""
        code, position = self.code, flat(index, self.shape)
        if isinstance(position, Value) and position.varies and self.kind.size <= SMALL:
            for number, one in enumerate(indices(code, self.shape, True)):
                self.put(one, value, position.equals(number) & (only or 1))
            return
        if only:
            value = where(only, value, self[index])
        value, pointer = value.astype(self._dtype), self._address(position)
        value = value.spread() if self.kind.varies else value
        assert value.varies == self.kind.varies
        if pointer[0] == "ptr":
            code.lines.append(
                f"store {value.typed}, ptr {pointer[1]}, align {self._dtype.itemsize}"
            )
        else:
            stored = value.type, value.text
            code.lines.append(
                code.call("void", self._masked("scatter"), stored, pointer, *self._all_lanes())
            )

    def _masked(self, action: str) -> str:
        width, dtype = self.code.width, self._dtype
        scalar = f"{'f' if dtype.kind == 'f' else 'i'}{8 * dtype.itemsize}"
        return f"llvm.masked.{action}.v{width}{scalar}.v{width}p0"

    def _all_lanes(self) -> list[tuple[str, str]]:
        return [("i32", "1"), (f"<{self.code.width} x i1>", "splat (i1 1)")]

    @property
    def mask(self) -> Value | None:
        """The lanes that may change it, once it holds something."""
        return self.code.mask if self.kind.varies else None

    def fill(self, source: Array, only: Value | None = None, row: Index = ()) -> "Buffer":
        for index in indices(self.code, source.shape, source.kind.size <= SMALL):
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

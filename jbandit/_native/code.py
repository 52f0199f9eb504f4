"""The text of an LLVM function, as it is being written."""

import itertools
from collections.abc import Sequence
from typing import Any

from jbandit._native.machine import Machine
from jbandit._native.program import Unsupported

_MOST_INSTRUCTIONS = 200_000
_MOST_SCRATCH = 2**28  # bytes
# LLVM's time grows faster than the code does, and most of all with the length of a basic block.
_QUICK_IN_ALL, _QUICK_IN_A_BLOCK = 30_000, 8_000  # operations


class Code:
    def __init__(self, machine: Machine, width: int) -> None:
        self.machine, self.width = machine, width
        self.mask: Any = None  # a value that marks the lanes that take part, if not all do
        self.declarations: dict[str, None] = {}
        self.prologue: list[str] = []
        self.lines: list[str] = []
        self.known: dict[Any, Any] = {}  # what the current basic block has computed
        self.scratch_bytes = 0
        self.has_mask_registers = machine.has("avx512f")
        self.slow: str | None = None  # why XLA would do better; the width has no part in that
        self._numbers = itertools.count()
        self._operations = self._in_this_block = 0

    def spend(self, operations: int) -> None:
        self._operations += operations
        self._in_this_block += operations
        if self._operations > _QUICK_IN_ALL or self._in_this_block > _QUICK_IN_A_BLOCK:
            self.slow = "it is too long to compile quickly"

    def lanes_at_once(self, size: int) -> int:
        """How many of so many bytes fit in a register. With more, LLVM repacks every flag."""
        return self.width if self.has_mask_registers else 4 if size == 8 else 8

    def name(self) -> str:
        if (number := next(self._numbers)) > _MOST_INSTRUCTIONS:
            raise Unsupported(f"it would take over {_MOST_INSTRUCTIONS:,} instructions")
        return f"%v{number}"

    def effect(self, instruction: str) -> str:
        """Add an instruction, and return the name of its result."""
        self.lines.append(f"{(name := self.name())} = {instruction}")
        return name

    def pure(self, instruction: str) -> str:
        """The same for one that reads no memory, and so need not be repeated."""
        if (name := self.known.get(instruction)) is None:
            name = self.known[instruction] = self.effect(instruction)
        return name

    def declare(self, result: str, function: str, types: Sequence[str]) -> None:
        self.declarations[f"declare {result} @{function}({', '.join(types)})"] = None

    def on_stack(self, kind: str) -> str:
        self.prologue.append(f"{(name := self.name())} = alloca {kind}, align 32")
        return name

    def in_scratch(self, size: int) -> str:
        name, first = self.name(), self.scratch_bytes
        self.prologue.append(f"{name} = getelementptr i8, ptr %scratch, i64 {first}")
        self.scratch_bytes += size + -size % 64
        if self.scratch_bytes > _MOST_SCRATCH:
            raise Unsupported(f"its arrays would take over {_MOST_SCRATCH >> 20} MiB a core")
        return name

    def begin(self, label: str, *, after: str) -> None:
        """End this basic block with a branch, and begin the next."""
        self.lines += [f"br {after}", f"{label[1:]}:"]
        self.known, self._in_this_block = {}, 0

    def loop_start(self) -> str:
        self.begin(label := self.name(), after=f"label {label}")
        return label

"""One routine for a jaxpr, and calling it on NumPy arrays."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from jax.extend.core import ClosedJaxpr

from jbandit._native.algebra import Rewriter
from jbandit._native.arrays import Buffer
from jbandit._native.code import Code
from jbandit._native.compiler import IN_HASTE, VECTORISE
from jbandit._native.control import Writer
from jbandit._native.machine import Machine
from jbandit._native.program import Program, Unsupported, Variable
from jbandit._native.values import INT, Value, repeat

_ATTRIBUTES = """attributes #0 = { nounwind "denormal-fp-math"="preserve-sign" }"""
# XLA takes subnormal numbers for 0. These set the CPU to do the same, and then set it back.
_FLUSHING = {
    "x86": (
        "declare void @llvm.x86.sse.stmxcsr(ptr)\ndeclare void @llvm.x86.sse.ldmxcsr(ptr)",
        """%mode = alloca i32
        call void @llvm.x86.sse.stmxcsr(ptr %mode)
        %before = load i32, ptr %mode
        %flushing = or i32 %before, 32832
        store i32 %flushing, ptr %mode
        call void @llvm.x86.sse.ldmxcsr(ptr %mode)""",
        "store i32 %before, ptr %mode\ncall void @llvm.x86.sse.ldmxcsr(ptr %mode)",
    ),
    "arm": (
        "declare i64 @llvm.aarch64.get.fpcr()\ndeclare void @llvm.aarch64.set.fpcr(i64)",
        """%before = call i64 @llvm.aarch64.get.fpcr()
        %flushing = or i64 %before, 16777216
        call void @llvm.aarch64.set.fpcr(i64 %flushing)""",
        "call void @llvm.aarch64.set.fpcr(i64 %before)",
    ),
}


class Kernel:
    """A jaxpr, mapped over the first axis of some of its arguments and of all its results.

    Args:
        jaxpr: for one lane.
        mapped: for each argument, whether each lane has its own.
        width: how many lanes a vector holds, 8 or 16. With 1, lanes take turns, and vectors lie
            along each lane's own arrays.
        machine: the CPU to compile for; by default this one.
        cache: a folder that keeps compiled code.
        hasty: whether to halve the time to compile. The results are the same, a little later.

    Attributes:
        slow: why XLA would compile or run the jaxpr much faster, if it would.

    Raises:
        Unsupported: if the jaxpr needs what the kernel lacks.
    """

    def __init__(
        self,
        jaxpr: ClosedJaxpr,
        mapped: Sequence[bool],
        *,
        width: int = 8,
        machine: Machine | None = None,
        cache: Path | None = None,
        hasty: bool = False,
    ) -> None:
        self.width, self.machine, self._cache = width, machine or Machine.host(), cache
        self._routine: Callable[[int, int, int], None] | None = None
        self._inputs = [Variable.of(x, own) for x, own in zip(jaxpr.in_avals, mapped, strict=True)]
        try:
            self._write(Rewriter.program(jaxpr, list(map(self._inside, self._inputs))))
        except KeyError as missing:
            raise Unsupported(f"this version of JAX has no parameter {missing}") from missing
        except RecursionError:
            raise Unsupported("it is nested too deeply") from None
        self.text: str = (IN_HASTE if hasty else VECTORISE * (width == 1)) + self.text

    def _inside(self, x: Variable) -> Variable:
        return x.like(x.varies and self.width > 1)

    def _write(self, program: Program) -> None:
        width = self.width
        self._outputs = [x.like(varies=True) for x in program.outputs]
        code = Code(self.machine, width)
        writer, count = Writer(code), Value(code, INT, ["%lanes"])
        with repeat(code, count // width) as block:

            def argument(number: int, x: Variable) -> Buffer:
                numbers = width if width > 1 else x.size
                offset = block * (numbers * x.dtype.itemsize * x.varies)
                start = code.effect(
                    f"getelementptr i8, ptr %argument{number}, i64 {offset.parts[0]}"
                )
                return Buffer(code, self._inside(x), start, count.view(np.uint64))

            given = [argument(*pair).settled() for pair in enumerate(self._inputs)]
            results = zip(self._outputs, writer.run(program, *given), strict=True)
            for number, (x, result) in enumerate(results, len(given)):
                argument(number, x).fill(result)
        self._tables = [np.ascontiguousarray(x.constant) for x in writer.tables]
        self._scratch_bytes, self.slow = code.scratch_bytes, code.slow
        pointers = [f"%argument{n}" for n in range(len(self._inputs) + len(self._outputs))]
        self.text = _module(code, [*pointers, *writer.tables.values()])

    @property
    def routine(self) -> Callable[[int, int, int], None]:
        """Compiled on first use. Python 3.11's `cached_property` would make all threads queue."""
        self._routine = self._routine or self.machine.routine(self.text, self._cache)
        return self._routine

    def __call__(self, lanes: int, *arguments: np.ndarray) -> list[np.ndarray]:
        """In memory a vector's lanes lie side by side, so a result goes back in with no copy."""
        padded, axis = lanes + -lanes % self.width, -1 if self.width > 1 else 0
        arrays = []
        for x, given in zip(self._inputs, map(np.asarray, arguments), strict=True):
            if (given.shape, given.dtype) != ((lanes,) * x.varies + x.shape, x.dtype):
                raise TypeError(f"expected {x}, not {given.dtype} of shape {given.shape}")
            if x.varies:
                given = np.moveaxis(given, 0, axis)
                given = given if padded == lanes else given.take(range(padded), -1, mode="clip")
            arrays.append(np.ascontiguousarray(given))
        results = [
            np.empty((*x.shape, padded) if axis else (padded, *x.shape), x.dtype)
            for x in self._outputs
        ]
        pointers = np.array([x.ctypes.data for x in arrays + results + self._tables], np.uintp)
        scratch = np.empty(self._scratch_bytes + 64, np.uint8)
        self.routine(pointers.ctypes.data, scratch.ctypes.data + -scratch.ctypes.data % 64, padded)
        return [np.moveaxis(result, axis, 0)[:lanes] for result in results]


def _module(code: Code, pointers: Sequence[str]) -> str:
    declarations, before, after = _FLUSHING["x86" if "x86" in code.machine.triple else "arm"]
    loads = (
        f"{name}.at = getelementptr ptr, ptr %arguments, i64 {n}\n{name} = load ptr, ptr {name}.at"
        for n, name in enumerate(pointers)
    )
    start = "define void @kernel(ptr noalias %arguments, ptr noalias %scratch, i64 %lanes) #0 {"
    body = before, *loads, *code.prologue, *code.lines, after, "ret void"
    return "\n".join([declarations, *code.declarations, start, *body, "}", _ATTRIBUTES])

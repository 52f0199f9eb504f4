"""The text of an LLVM function, written by using operators on numbers.

A number that varies is a vector with an entry for each lane. One that all lanes share is a scalar.
Every operation here is defined for all operands, as in XLA, where LLVM's own would not be.
"""

import contextlib
import functools
import itertools
import struct
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from jbandit._native.machine import Machine
from jbandit._native.program import Unsupported

BOOL, INT = np.dtype(bool), np.dtype(np.int64)
Number: TypeAlias = "Value | float"

_MOST_INSTRUCTIONS = 200_000


@functools.cache
def _scalar_type(dtype: np.dtype) -> str:
    return {"?": "i1", "f": "float", "d": "double"}.get(dtype.char, f"i{8 * dtype.itemsize}")


class Code:
    """A function that is being written."""

    def __init__(self, machine: Machine, width: int) -> None:
        self.machine, self.width = machine, width
        self.mask: Value | None = None  # the lanes that take part, if not all do
        self.declarations: dict[str, None] = {}
        self.prologue: list[str] = []
        self.lines: list[str] = []
        self.known: dict[Any, Any] = {}  # what the current basic block has computed
        self.scratch_bytes = 0
        self._numbers = itertools.count()

    def type(self, dtype: np.dtype, varies: bool) -> str:
        return f"<{self.width} x {_scalar_type(dtype)}>" if varies else _scalar_type(dtype)

    def name(self) -> str:
        if (number := next(self._numbers)) > _MOST_INSTRUCTIONS:
            raise Unsupported(f"it would take over {_MOST_INSTRUCTIONS:,} instructions")
        return f"%v{number}"

    def effect(self, instruction: str) -> str:
        """Add an instruction that reads memory, or whose result is no number, and name it."""
        self.lines.append(f"{(name := self.name())} = {instruction}")
        return name

    def compute(self, instruction: str, dtype: np.dtype, varies: bool) -> "Value":
        if (name := self.known.get(instruction)) is None:
            name = self.known[instruction] = self.effect(instruction)
        return Value(self, name, dtype, varies)

    def call(self, result: str, function: str, *arguments: tuple[str, str]) -> str:
        """The instruction that calls a function on pairs of a type and an operand."""
        types = ", ".join(kind for kind, _ in arguments)
        self.declarations[f"declare {result} @{function}({types})"] = None
        return f"call {result} @{function}({', '.join(map(' '.join, arguments))})"

    def constant(self, number: Any, dtype: np.dtype) -> "Value":
        if dtype.kind == "f":
            text = "0x" + struct.pack(">d", dtype.type(number)).hex()
        else:
            text = str(int(number))
        return Value(self, text, dtype, False)

    def jump(self, target: str, test: "Value | None" = None, otherwise: str = "") -> None:
        branch = f"i1 {test.text}, label {target}, label {otherwise}" if test else f"label {target}"
        self.lines.append(f"br {branch}")

    def begin(self, label: str) -> None:
        self.lines.append(f"{label[1:]}:")
        self.known = {}

    @contextlib.contextmanager
    def only_if(self, test: "Value", then: str | None = None) -> Iterator[None]:
        """A block for the lanes that pass, skipped if none does. It may go on to `then`."""
        inside, after, outer = self.name(), self.name(), self.mask
        if test.varies:
            self.mask = test & outer if outer else test
            lanes = f"i{self.width}"
            bits = self.effect(f"bitcast {self.mask.typed} to {lanes}")
            test = self.compute(f"icmp ne {lanes} {bits}, 0", BOOL, False)
        self.jump(inside, test, after)
        self.begin(inside)
        yield
        self.jump(then or after)
        self.begin(after)
        self.mask = outer

    def loop_start(self) -> str:
        self.jump(label := self.name())
        self.begin(label)
        return label

    @contextlib.contextmanager
    def repeat(self, times: Number) -> Iterator["Value"]:
        """A loop, whose passes count from 0."""
        counter = self.on_stack("i64")
        self.lines.append(f"store i64 0, ptr {counter}")
        start = self.loop_start()
        number = Value(self, self.effect(f"load i64, ptr {counter}"), INT, False)
        with self.only_if(number < times, then=start):
            yield number
            self.lines.append(f"store {(number + 1).typed}, ptr {counter}")

    def on_stack(self, kind: str) -> str:
        self.prologue.append(f"{(name := self.name())} = alloca {kind}")
        return name


def _operator(real: str, signed: str, unsigned: str = "", swap: bool = False) -> Callable[..., Any]:
    def operate(*operands: Any) -> "Value":
        a, b = alike(*(reversed(operands) if swap else operands))
        name = {"f": real, "i": signed}.get(a.dtype.kind, unsigned or signed)
        dtype = BOOL if "cmp" in name else a.dtype
        return a.code.compute(f"{name} {a.typed}, {b.text}", dtype, a.varies)

    return operate


class Value:
    """A number. `//`, `%` and the shifts are LLVM's own, and need operands that are in range."""

    __slots__ = ("code", "dtype", "text", "varies")
    __array_ufunc__ = None

    def __init__(self, code: Code, text: str, dtype: np.dtype, varies: bool) -> None:
        self.code, self.text, self.dtype, self.varies = code, text, dtype, varies

    @property
    def type(self) -> str:
        return self.code.type(self.dtype, self.varies)

    @property
    def typed(self) -> str:
        return f"{self.type} {self.text}"

    __add__ = __radd__ = _operator("fadd", "add")
    __mul__ = __rmul__ = _operator("fmul", "mul")
    __sub__, __rsub__ = _operator("fsub", "sub"), _operator("fsub", "sub", swap=True)
    __truediv__, __rtruediv__ = _operator("fdiv", ""), _operator("fdiv", "", swap=True)
    __floordiv__, __mod__ = _operator("", "sdiv", "udiv"), _operator("frem", "srem", "urem")
    __and__ = __rand__ = _operator("", "and")
    __or__, __xor__ = _operator("", "or"), _operator("", "xor")
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "ashr", "lshr")
    __lt__ = _operator("fcmp olt", "icmp slt", "icmp ult")
    __le__ = _operator("fcmp ole", "icmp sle", "icmp ule")
    __gt__ = _operator("fcmp ogt", "icmp sgt", "icmp ugt")
    __ge__ = _operator("fcmp oge", "icmp sge", "icmp uge")
    equals, differs = _operator("fcmp oeq", "icmp eq"), _operator("fcmp une", "icmp ne")

    def __neg__(self) -> "Value":
        if self.dtype.kind != "f":
            return 0 - self
        return self.code.compute(f"fneg {self.typed}", self.dtype, self.varies)

    def __invert__(self) -> "Value":
        return self ^ -1

    def __abs__(self) -> "Value":
        return intrinsic("fabs", self) if self.dtype.kind == "f" else maximum(self, -self)

    def spread(self) -> "Value":
        """The same as a vector."""
        code, kind = self.code, self.code.type(self.dtype, True)
        if self.varies:
            return self
        if self.text[0] != "%":
            return Value(code, f"splat ({self.typed})", self.dtype, True)
        first = code.compute(f"insertelement {kind} poison, {self.typed}, i32 0", self.dtype, True)
        order = f"<{code.width} x i32> zeroinitializer"
        return code.compute(
            f"shufflevector {first.typed}, {kind} poison, {order}", self.dtype, True
        )

    def cast(self, how: str, dtype: Any) -> "Value":
        dtype = np.dtype(dtype)
        kind = self.code.type(dtype, self.varies)
        return self.code.compute(f"{how} {self.typed} to {kind}", dtype, self.varies)

    def view(self, dtype: Any) -> "Value":
        return self.cast("bitcast", dtype)

    def astype(self, dtype: Any) -> "Value":
        """A float that is out of an integer's range saturates, and NaN becomes 0."""
        old, new = self.dtype, np.dtype(dtype)
        if new == old:
            return self
        if new == BOOL:
            return self.differs(0)
        if old.kind == new.kind == "f":
            return self.cast("fpext" if new.itemsize > old.itemsize else "fptrunc", new)
        if new.kind == "f":
            return self.cast("sitofp" if old.kind == "i" else "uitofp", new)
        if old.kind == "f":
            kind, sign = self.code.type(new, self.varies), "s" if new.kind == "i" else "u"
            function = f"llvm.fpto{sign}i.sat.{_suffix(self, new)}.{_suffix(self, old)}"
            call = self.code.call(kind, function, (self.type, self.text))
            return self.code.compute(call, new, self.varies)
        if old == BOOL or new.itemsize > old.itemsize:
            return self.cast("sext" if old.kind == "i" else "zext", new)
        return self.cast("trunc" if new.itemsize < old.itemsize else "bitcast", new)


def alike(*numbers: Number, varies: bool = False) -> list[Value]:
    """Values of one type: Python's numbers as constants, and scalars as vectors if any is one."""
    given = [x for x in numbers if isinstance(x, Value)]
    values = [
        x if isinstance(x, Value) else given[0].code.constant(x, given[0].dtype) for x in numbers
    ]
    return [x.spread() for x in values] if varies or any(x.varies for x in given) else values


def _suffix(value: Value, dtype: np.dtype) -> str:
    scalar = f"f{8 * dtype.itemsize}" if dtype.kind == "f" else _scalar_type(dtype)
    return f"v{value.code.width}{scalar}" if value.varies else scalar


def intrinsic(name: str, *numbers: Number) -> Value:
    first, *_ = values = alike(*numbers)
    function = f"llvm.{name}.{_suffix(first, first.dtype)}"
    call = first.code.call(first.type, function, *((x.type, x.text) for x in values))
    return first.code.compute(call, first.dtype, first.varies)


def where(test: Value, yes: Number, no: Number) -> Value:
    yes, no = alike(yes, no, varies=test.varies)
    return test.code.compute(f"select {test.typed}, {yes.typed}, {no.typed}", no.dtype, no.varies)


def maximum(a: Value, b: Number) -> Value:
    return intrinsic({"f": "maximum", "i": "smax"}.get(a.dtype.kind, "umax"), a, b)


def minimum(a: Value, b: Number) -> Value:
    return intrinsic({"f": "minimum", "i": "smin"}.get(a.dtype.kind, "umin"), a, b)


def mul_add(a: Number, b: Number, c: Number) -> Value:
    """a·b + c, rounded once if the CPU can."""
    return intrinsic("fmuladd", a, b, c)

"""Numbers whose operators write LLVM's instructions.

A number that varies has an entry for each lane, in a few vectors. One that all lanes share is a
scalar.
"""

import contextlib
import functools
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from jbandit._native.code import Code

BOOL, INT = np.dtype(bool), np.dtype(np.int64)
Number: TypeAlias = "Value | float"

ROUNDER = 1.5 * 2**52  # adding this puts a number, rounded, in the low bits
# These call the C library for each lane, and every register is saved around each call.
_LANE_BY_LANE, _A_CALL = ("@llvm.log.", "@llvm.pow.", "@llvm.sin.", "@llvm.cos."), 20


@functools.cache
def type_of(dtype: np.dtype, lanes: int = 0) -> str:
    scalar = {"?": "i1", "f": "float", "d": "double"}.get(dtype.char, f"i{8 * dtype.itemsize}")
    return f"<{lanes} x {scalar}>" if lanes else scalar


def suffix_of(dtype: np.dtype, lanes: int) -> str:
    """The type as it stands in an intrinsic's name."""
    scalar = f"f{8 * dtype.itemsize}" if dtype.kind == "f" else type_of(dtype)
    return f"v{lanes}{scalar}" if lanes else scalar


def _operator(real: str, signed: str, unsigned: str = "", swap: bool = False) -> Callable[..., Any]:
    def operate(*operands: Any) -> "Value":
        a, b = _alike(*(reversed(operands) if swap else operands))
        name = {"f": real, "i": signed}.get(a.dtype.kind, unsigned or signed)
        return compute(name + " {t0} {0}, {1}", BOOL if "cmp" in name else a.dtype, a, b)

    return operate


class Value:
    """A number. `//`, `%` and the shifts are LLVM's own, and need operands that are in range."""

    __slots__ = ("code", "dtype", "lanes", "parts")
    __array_ufunc__ = None

    def __init__(self, code: Code, dtype: np.dtype, parts: Sequence[str], lanes: int = 0) -> None:
        """`parts` are vectors of so many `lanes`, or else one scalar."""
        self.code, self.dtype, self.parts, self.lanes = code, dtype, parts, lanes

    @property
    def varies(self) -> bool:
        return self.lanes > 0

    def in_parts(self, lanes: int) -> Sequence[str]:
        """The same as vectors of this many lanes."""
        if lanes == self.lanes:
            return self.parts
        code, kind, count = self.code, type_of(self.dtype, self.lanes), self.code.width // lanes
        if not self.varies and self.parts[0][0] != "%":
            return [f"splat ({kind} {self.parts[0]})"] * count

        def shuffled(kind: str, first: str, second: str, places: Sequence[int]) -> str:
            order = f"<{lanes} x i32> <{', '.join(f'i32 {place}' for place in places)}>"
            return code.pure(f"shufflevector {kind} {first}, {kind} {second}, {order}")

        if not self.varies:
            wide = type_of(self.dtype, lanes)
            first = code.pure(f"insertelement {wide} poison, {kind} {self.parts[0]}, i32 0")
            return [shuffled(wide, first, first, [0] * lanes)] * count
        spans = (divmod(first, self.lanes) for first in range(0, code.width, lanes))
        return [
            shuffled(kind, self.parts[n], self.parts[n + (lanes > self.lanes)], range(i, i + lanes))
            for n, i in spans
        ]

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
        return compute("fneg {t0} {0}", self.dtype, self) if self.dtype.kind == "f" else 0 - self

    def __invert__(self) -> "Value":
        return self ^ -1

    def __abs__(self) -> "Value":
        return intrinsic("fabs", self) if self.dtype.kind == "f" else maximum(self, -self)

    def _cast(self, how: str, dtype: Any) -> "Value":
        return compute(how + " {t0} {0} to {t}", np.dtype(dtype), self)

    def view(self, dtype: Any) -> "Value":
        return self._cast("bitcast", dtype)

    def astype(self, dtype: Any) -> "Value":
        """A float that is out of an integer's range saturates, and NaN becomes 0."""
        old, new = self.dtype, np.dtype(dtype)
        if new == old:
            return self
        if new == BOOL:
            return self.differs(0)
        if old == BOOL:
            return where(self, constant(self.code, 1, new), 0)
        if old.kind == new.kind == "f":
            return self._cast("fpext" if new.itemsize > old.itemsize else "fptrunc", new)
        if (old, new) == (INT, float) and self.varies and not self.code.has_mask_registers:
            return _to_float(self)
        if (old, new) == (float, INT) and self.varies and not self.code.has_mask_registers:
            return _to_integer(self)
        if new.kind == "f":
            return self._cast("sitofp" if old.kind == "i" else "uitofp", new)
        if old.kind == "f":
            return intrinsic(f"fpto{'s' if new.kind == 'i' else 'u'}i.sat", self, result=new)
        if new.itemsize > old.itemsize:
            return self._cast("sext" if old.kind == "i" else "zext", new)
        return self._cast("trunc" if new.itemsize < old.itemsize else "bitcast", new)


def _to_float(x: Value) -> Value:
    """AVX2 converts 64-bit integers one at a time. So each half goes in the mantissa of a float."""
    high = (x.view(np.uint64) >> 32 ^ 0x4530000080000000).view(float)  # 2⁸⁴ + 2⁶³ + its value
    low = (x & 0xFFFFFFFF | 0x4330000000000000).view(float)  # 2⁵² + its value
    return high - (2.0**84 + 2.0**63 + 2.0**52) + low


def _to_integer(x: Value) -> Value:
    whole = intrinsic("trunc", where(x > -(2.0**63), x, -(2.0**63)))
    high = mul_add(whole, 2.0**-32, ROUNDER)
    low = mul_add(high - ROUNDER, -(2.0**32), whole) + ROUNDER
    found = (high.view(INT) << 32) + (low.view(INT) - int(np.array(ROUNDER).view(INT)))
    return where(x < 2.0**63, found, where(x > 0, constant(x.code, 2**63 - 1, INT), 0))


def constant(code: Code, number: Any, dtype: np.dtype) -> Value:
    if dtype.kind == "f":
        return Value(code, dtype, ["0x" + struct.pack(">d", dtype.type(number)).hex()])
    return Value(code, dtype, [str(int(number))])


def _alike(*numbers: Number) -> list[Value]:
    """Python's numbers become constants of the others' type."""
    given = next(x for x in numbers if isinstance(x, Value))
    return [x if isinstance(x, Value) else constant(given.code, x, given.dtype) for x in numbers]


def _lanes(dtype: np.dtype, values: Sequence[Value]) -> int:
    """How many lanes one instruction takes. Flags go with the numbers beside them."""
    if not (lanes := [x.lanes for x in values if x.lanes]):
        return 0
    sizes = [kind.itemsize for kind in (dtype, *[x.dtype for x in values]) if kind.kind != "b"]
    return values[0].code.lanes_at_once(max(sizes)) if sizes else min(lanes)


@functools.cache
def _typed(template: str, lanes: int, *dtypes: np.dtype) -> tuple[str, int]:
    """The template with its types filled in, and how many operations it counts as."""
    for name, dtype in zip(("t", "t0", "t1", "t2"), dtypes, strict=False):
        template = template.replace(f"{{{name}}}", type_of(dtype, lanes))
    return template, _A_CALL if any(name in template for name in _LANE_BY_LANE) else 1


def compute(template: str, dtype: np.dtype, *values: Value, lanes: int = 0) -> Value:
    """An instruction for each part. {0} is an operand, {t0} its type and {t} the result's."""
    code, lanes = values[0].code, lanes or _lanes(dtype, values)
    template, operations = _typed(template, lanes, dtype, *[x.dtype for x in values])
    rows = zip(*[x.in_parts(lanes) for x in values], strict=True)
    written = len(code.lines)
    parts = [code.pure(template.format(*row)) for row in rows]
    if len(code.lines) > written:
        code.spend(operations)
    return Value(code, dtype, parts, lanes)


def intrinsic(name: str, *numbers: Number, result: np.dtype | None = None) -> Value:
    first, *_ = values = _alike(*numbers)
    dtypes = [first.dtype] if result is None else [result, first.dtype]
    lanes = _lanes(dtypes[0], values)
    function = ".".join(["llvm", name, *(suffix_of(dtype, lanes) for dtype in dtypes)])
    first.code.declare(
        type_of(dtypes[0], lanes), function, [type_of(first.dtype, lanes)] * len(values)
    )
    operands = ", ".join(f"{{t0}} {{{n}}}" for n in range(len(values)))
    return compute(f"call {{t}} @{function}({operands})", dtypes[0], *values)


def where(test: Value, yes: Number, no: Number) -> Value:
    yes, no = _alike(yes, no)
    return compute("select {t0} {0}, {t} {1}, {t} {2}", no.dtype, test, yes, no)


def maximum(a: Value, b: Number) -> Value:
    return intrinsic({"f": "maximum", "i": "smax"}.get(a.dtype.kind, "umax"), a, b)


def minimum(a: Value, b: Number) -> Value:
    return intrinsic({"f": "minimum", "i": "smin"}.get(a.dtype.kind, "umin"), a, b)


def mul_add(a: Number, b: Number, c: Number) -> Value:
    """a·b + c, rounded once if the CPU can. That is never left to LLVM, whose passes vary."""
    a, b, c = _alike(a, b, c)
    fused = "x86" not in a.code.machine.triple or a.code.machine.has("fma")
    return intrinsic("fma", a, b, c) if fused else a * b + c


@contextlib.contextmanager
def only_if(test: Value, then: str | None = None) -> Iterator[None]:
    """A block for the lanes that pass, skipped if none does. It may go on to the label `then`."""
    code, passed = test.code, test.parts[0]
    inside, after, outer = code.name(), code.name(), code.mask
    if test.varies:
        code.mask = test = test & outer if outer else test
        kind, bits = type_of(BOOL, test.lanes), f"i{test.lanes}"
        either = functools.reduce(lambda a, b: code.pure(f"or {kind} {a}, {b}"), test.parts)
        passed = code.pure(f"icmp ne {bits} {code.pure(f'bitcast {kind} {either} to {bits}')}, 0")
    code.begin(inside, after=f"i1 {passed}, label {inside}, label {after}")
    yield
    code.begin(after, after=f"label {then or after}")
    code.mask = outer


@contextlib.contextmanager
def repeat(code: Code, times: Number) -> Iterator[Value]:
    """A loop, whose passes count from 0."""
    counter = code.on_stack("i64")
    code.lines.append(f"store i64 0, ptr {counter}")
    start = code.loop_start()
    number = Value(code, INT, [code.effect(f"load i64, ptr {counter}")])
    with only_if(number < times, then=start):
        yield number
        code.lines.append(f"store i64 {(number + 1).parts[0]}, ptr {counter}")

"""The elementwise primitives, with XLA's answers at the edges."""

import functools
import operator
from collections.abc import Callable

import numpy as np

from jbandit._native import functions
from jbandit._native.arrays import Array, Index, tabulate
from jbandit._native.code import Code
from jbandit._native.program import Step, Unsupported
from jbandit._native.values import (
    Value,
    intrinsic,
    maximum,
    minimum,
    mul_add,
    where,
)


def _safe_divisor(a: Value, b: Value) -> Value:
    """An integer division by 0, or one that overflows, would kill the process."""
    unsafe = b.equals(0)
    if a.dtype.kind == "i":
        unsafe |= a.equals(np.iinfo(a.dtype).min) & b.equals(-1)
    return where(unsafe, 1, b)


def _divide(a: Value, b: Value) -> Value:
    return a / b if a.dtype.kind == "f" else where(b.equals(0), -1, a // _safe_divisor(a, b))


def _remainder(a: Value, b: Value) -> Value:
    return a % b if a.dtype.kind == "f" else where(b.equals(0), a, a % _safe_divisor(a, b))


def _shift(shift: Callable[..., Value], kind: str, a: Value, b: Value) -> Value:
    """Shift as the kind "i" or "u". Past the width, all bits have left."""
    size, last = a.dtype.itemsize, 8 * a.dtype.itemsize - 1
    amount = b.astype(f"u{size}")
    if b.parts[0].isdecimal() and int(b.parts[0]) <= last:  # a constant
        return shift(a.astype(f"{kind}{size}"), int(b.parts[0])).astype(a.dtype)
    moved = shift(a.astype(f"{kind}{size}"), minimum(amount, last))
    return (moved if kind == "i" else where(amount > last, 0, moved)).astype(a.dtype)


def _sign(x: Value) -> Value:
    if x.dtype.kind == "f":
        return where(abs(x) > 0, intrinsic("copysign", 1, x), x)
    return (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype)


def _ordered(x: Value) -> Value:
    """An integer that puts floats in their total order, from −NaN by way of −0 and 0 to NaN."""
    if x.dtype.kind != "f":
        return x
    bits = x.view(f"i{x.dtype.itemsize}")
    return where(bits < 0, bits ^ np.iinfo(bits.dtype).max, bits)


def _select(which: Value, *cases: Value) -> Value:
    found = cases[0]
    for number, case in enumerate(cases[1:], 1):
        found = where(which if which.dtype == bool else which >= number, case, found)
    return found


OPERATIONS: dict[str, Callable[..., Value]] = {
    "add": operator.add,
    "add_any": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": _divide,
    "rem": _remainder,
    "mul_add": mul_add,
    "mul_sub": lambda a, b, c: mul_add(a, b, -c),
    "sub_mul": lambda a, b, c: mul_add(-a, b, c),
    "neg": operator.neg,
    "abs": abs,
    "sign": _sign,
    "max": maximum,
    "min": minimum,
    "clamp": lambda low, x, high: minimum(maximum(x, low), high),
    "floor": functools.partial(intrinsic, "floor"),
    "ceil": functools.partial(intrinsic, "ceil"),
    "is_finite": lambda x: abs(x) < np.inf,
    "eq": Value.equals,
    "ne": Value.differs,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
    "eq_to": lambda a, b: _ordered(a).equals(_ordered(b)),
    "lt_to": lambda a, b: _ordered(a) < _ordered(b),
    "le_to": lambda a, b: _ordered(a) <= _ordered(b),
    "select_n": _select,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
    "shift_left": functools.partial(_shift, operator.lshift, "u"),
    "shift_right_logical": functools.partial(_shift, operator.rshift, "u"),
    "shift_right_arithmetic": functools.partial(_shift, operator.rshift, "i"),
    "population_count": functools.partial(intrinsic, "ctpop"),
}
ELEMENTWISE = {"convert_element_type", "round", *OPERATIONS, *functions.FUNCTIONS}
COSTLY = {"div", "rem", *functions.FUNCTIONS}


def _operation(step: Step) -> Callable[..., Value]:
    if not (step.inputs and step.outputs):
        raise Unsupported(f"it has no {step.name}")
    given, wanted = step.inputs[0], step.outputs[0]
    match step.name:
        case "convert_element_type":
            return lambda x: x.astype(wanted.dtype)
        case "bitcast_convert_type" if given.shape == wanted.shape:
            return lambda x: x.view(wanted.dtype)
        case "round":
            how = "roundeven" if step.params["rounding_method"] else "round"
            return functools.partial(intrinsic, how)
        case name if name in OPERATIONS:
            return OPERATIONS[name]
        case name if wanted.dtype.char in functions.FUNCTIONS.get(name, ("",))[0]:
            return functions.FUNCTIONS[name][1]
    raise Unsupported(f"it has no {step.name} of {given.dtype}")


def elementwise(code: Code, step: Step, *operands: Array) -> Array:
    operation, result = _operation(step), step.outputs[0]

    def of(array: Array, index: Index) -> Value:
        if array.shape != result.shape:
            index = tuple(0 if n == 1 else i for i, n in zip(index, array.shape, strict=False))
        return array[index]

    def element(index: Index) -> Value:
        value = operation(*(of(array, index) for array in operands))
        if value.dtype != result.dtype:
            raise Unsupported(f"it has no {step.name} from {value.dtype} to {result.dtype}")
        return value

    return tabulate(code, result, element, *operands)

"""exp, log and their kin, as polynomials that vectorise.

The coefficients of exp, log and log1p are those of Moshier's Cephes library, tanh's are those of
Eigen, and erf⁻¹'s are from Giles (2010), "Approximating the erfinv function".
"""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from jbandit._native.values import INT, ROUNDER, Number, Value, intrinsic, mul_add, where

# fmt: off
_EXP = (
    (0.00012617719307481058, 0.030299440770744195, 1),
    (3.0019850513866446e-06, 0.002524483403496841, 0.22726554820815503, 2),
)
_LOG = (
    (0.070376836, -0.1151461, 0.116769984),
    (-0.12420141, 0.14249323, -0.16668057),
    (0.20000714, -0.24999994, 0.3333333),
)
_LOG1P = (
    (4.52700008624452e-05, 0.49854102823193375, 6.578732594206104, 29.911919328553072,
     60.94966798098779, 57.11296359058554, 20.039553499201283),
    (1, 15.062909083469192, 83.04756596796722, 221.76239823732857, 309.09872225312057,
     216.42788614495947, 60.11866049760384),
)
_TANH = (
    (2.615800786048223e-23, 7.653486226874932e-19, 3.130948823138668e-15, 4.230391814820918e-12,
     2.4618379131293676e-09, 6.864436768249707e-07, 9.383908767426888e-05, 0.005980971172444116,
     0.15184719640284322, 1),
    (6.463747022670968e-21, 5.782506856739004e-17, 1.293019623712688e-13, 1.123643448069622e-10,
     4.492975677839634e-08, 8.785185266237659e-06, 0.0008295161192716232, 0.03437448108450403,
     0.48518052973617604, 1),
)
# For float32, in w = −ln(1 − x²): about 2.5 while w is under 5, and then in √w about 3.
_ERF_INV = (
    (2.81022636e-08, 3.43273939e-07, -3.5233877e-06, -4.39150654e-06, 0.00021858087,
     -0.00125372503, -0.00417768164, 0.246640727, 1.50140941),
    (-0.000200214257, 0.000100950558, 0.00134934322, -0.00367342844, 0.00573950773,
     -0.0076224613, 0.00943887047, 1.00167406, 2.83297682),
)
# fmt: on


def _polynomial(coefficients: Sequence[Number], x: Value) -> Value:
    found = mul_add(coefficients[0], x, coefficients[1])
    return functools.reduce(lambda y, c: mul_add(y, x, c), coefficients[2:], found)


def _within(x: Value, low: float, high: float) -> Value:
    return where(x < low, low, where(x > high, high, x))


def _exp(x: Value) -> Value:
    """e^x = 2ⁿ·e^g. The power is applied in two halves, since 2ⁿ itself may overflow."""
    low, high = -708.3964185322641, 709.782712893384
    n = intrinsic("floor", mul_add(inside := _within(x, low, high), 1.4426950408889634, 0.5))
    g = mul_add(n, -1.4286068203094173e-06, mul_add(n, -0.693145751953125, inside))
    odd, even = _polynomial(_EXP[0], g * g) * g, _polynomial(_EXP[1], g * g)
    found, whole = mul_add(odd / (even - odd), 2, 1), (n + ROUNDER).view(INT)
    for half in (whole >> 1, whole - (whole >> 1)):
        found *= (half + 1023 << 52).view(float)
    return where(x > high, np.inf, where(x < low, 0, found))


def _tanh(x: Value) -> Value:
    inside = _within(x, -17.714196154005176, 17.714196154005176)
    odd, even = (_polynomial(coefficients, inside * inside) for coefficients in _TANH)
    return where(abs(x) >= 20, intrinsic("copysign", 1, x), inside * odd / even)


def _expm1(x: Value) -> Value:
    found = where(abs(x) > 0.5, _exp(x) - 1, _tanh(x * 0.5) * (_exp(x) + 1))
    return where((x * 0.5).equals(0), x, found)


def _log(x: Value) -> Value:
    """In float32, x = 2ⁿ·(1 + y). In float64 it is the C library's, a lane at a time."""
    if x.dtype == np.float64:
        return where(x.equals(0), -np.inf, intrinsic("log", x))
    bits = x.view(np.int32)
    mantissa = (bits & 0x7FFFFF | 0x3F000000).view(np.float32)
    low = mantissa < math.sqrt(0.5)
    n = ((bits >> 23) - 126 - low.astype(np.int32)).astype(np.float32)
    y = mantissa - 1 + where(low, mantissa, 0)
    series = _polynomial([*(_polynomial(part, y) for part in _LOG), n * -0.00021219444], y * y * y)
    found = mul_add(n, 0.6933594, mul_add(y * y, -0.5, y) + series)
    return where(x > 0, where(x < np.inf, found, x), where(x.equals(0), -np.inf, 0 * x + np.nan))


def _log1p(x: Value) -> Value:
    ratio = _polynomial(_LOG1P[0], x) / _polynomial(_LOG1P[1], x)
    near = x + mul_add(x * x, -0.5, x * (x * x) * ratio)
    return where(abs(x) < 0.41421356237309503, near, _log(x + 1))


def _erf_inv(x: Value) -> Value:
    w = -_log((1 - x) * (1 + x))
    near, far = map(_polynomial, _ERF_INV, (w - 2.5, intrinsic("sqrt", w) - 3))
    return x * where(abs(x).equals(1), np.inf, where(w < 5, near, far))


def _rsqrt(x: Value) -> Value:
    """Refine a guess from the exponent's bits (Lomont 2003), since many CPUs divide slowly."""
    if x.dtype != np.float64:
        return 1 / intrinsic("sqrt", x)
    root = (0x5FE6EB50C7B537A9 - (x.view(INT) >> 1)).view(x.dtype)
    for _ in range(2):
        error = mul_add(-(x * root), root, 1)
        root = mul_add(root * error, mul_add(0.375, error, 0.5), root)
    root = mul_add(root * mul_add(-(x * root), root, 1), 0.5, root)
    pole = where(x.equals(0), intrinsic("copysign", x + np.inf, x), np.nan)
    return where(x > 0, where(x < np.inf, root, 0), pole)


# Each with the types that it serves: "f" for float32, and "d" for float64.
FUNCTIONS: dict[str, tuple[str, Callable[..., Value]]] = {
    "sqrt": ("fd", functools.partial(intrinsic, "sqrt")),
    "rsqrt": ("fd", _rsqrt),
    "log": ("fd", _log),
    "log1p": ("fd", _log1p),
    "erf_inv": ("f", _erf_inv),
    "exp": ("d", _exp),
    "exp2": ("d", lambda x: _exp(x * math.log(2))),
    "expm1": ("d", _expm1),
    "tanh": ("d", _tanh),
    "logistic": ("d", lambda x: 1 / (_exp(-x) + 1)),
    "pow": ("d", lambda x, y: intrinsic("pow", x, y.astype(x.dtype))),
    "sin": ("d", functools.partial(intrinsic, "sin")),
    "cos": ("d", functools.partial(intrinsic, "cos")),
}

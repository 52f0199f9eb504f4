"""Exact Beta draws, from gammas by the rejection method of Marsaglia and Tsang (2000)."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import custom_vmap

from jbandit._jax.fusion import stored
from jbandit._jax.haste import loop
from jbandit.numerics.divergences import kl
from jbandit.numerics.logarithms import ln
from jbandit.random.streams import Stream

_ROWS = 16
_SURE = 1e30
_SHIFT = 8


def beta(stream: Stream, a: Array, b: Array) -> Array:
    """One Beta(a, b) draw for each element of a and b; NaN where either is below 1."""
    x, y = gamma(stream, jnp.stack([a, b]))
    return x / (x + y)


def gamma(stream: Stream, shape: Array) -> Array:
    """One Gamma(shape) draw for each element of `shape`; NaN where that is below 1."""
    columns = -(-shape.size // _ROWS)
    rows = -(-shape.size // columns)
    offset = jnp.where(shape >= 1, shape - 1 / 3, jnp.nan)
    # A proposal for a bad shape would never be accepted, so a sure one stands in for it.
    grid = jnp.where(offset < _SURE, offset, _SURE).ravel()
    grid = jnp.pad(grid, (0, rows * columns - shape.size), constant_values=_SURE)
    streams = jax.tree.map(lambda x: jnp.broadcast_to(x, columns), stream.take().spread(columns))
    steps = _accepted_steps(streams, grid.astype(jnp.float32).reshape(rows, columns))
    return offset * (1 + steps.ravel()[: shape.size].reshape(shape.shape).astype(float)) ** 3


@custom_vmap
@jax.jit  # traced once for each shape, not at every use
def _accepted_steps(streams: Stream, offsets: Array) -> Array:
    """Propose until every entry of the grid is accepted. Each column has its own stream.

    Nearly all first proposals pass a squeeze, but a large grid always holds some that do not. So a
    retry takes just the first such entry of each column: it tests that in full, and proposes anew.
    """
    rows, offsets = len(offsets), stored(offsets)
    row = jnp.arange(rows, dtype=jnp.int32)[:, None]

    def first_open(steps: Array) -> tuple[Array, Array]:
        marked = jnp.where(jnp.isnan(steps), row, rows), offsets
        return lax.reduce(marked, (jnp.int32(rows), jnp.float32(1)), _earlier, (0,))

    def retry(carry: Any) -> Any:
        attempt, steps, (pending, offset) = carry
        attempts = jnp.stack([pending, jnp.broadcast_to(attempt, pending.shape)])
        old, new = _tested(*_propose(streams, offset, attempts), offset)
        steps = jnp.where(row == pending, jnp.where(jnp.isnan(old), new, old), steps)
        return attempt + 1, steps, first_open(steps)

    steps = _squeezed(*_propose(streams, offsets, row), offsets)
    start = jnp.int32(rows), steps, first_open(steps)
    return loop(lambda carry: carry[2][0].min() < rows, retry, start, passes=2, at_most=12)[1]


@_accepted_steps.def_vmap
def _side_by_side(lanes: int, batched: Any, *arguments: Any) -> tuple[Array, bool]:
    """Treat a batch of grids as one wide grid, whose long rows vectorise well."""

    def widen(is_batched: bool, x: Array) -> Array:
        x = x if is_batched else jnp.broadcast_to(x, (lanes, *x.shape))
        return jnp.moveaxis(x, 0, -2).reshape(*x.shape[1:-1], -1)

    steps = _accepted_steps(*jax.tree.map(widen, tuple(batched), arguments))
    return steps.reshape(len(steps), lanes, -1).swapaxes(0, 1), True


def _earlier(a: tuple[Array, Array], b: tuple[Array, Array]) -> tuple[Array, Array]:
    return lax.min(a[0], b[0]), lax.select(b[0] < a[0], b[1], a[1])


def _propose(streams: Stream, offset: Array, attempt: Array) -> tuple[Array, Array]:
    """A step y such that offset · (1 + y)³ is the proposal, and the uniform number for its test.

    float32 is enough because y, not 1 + y, carries the precision. Short kernels overlap better
    in a CPU's pipeline than one long one, hence `stored` between the stages.
    """
    first, second = map(_fraction, streams.bits(attempt))
    return stored(lax.erf_inv(2 * first - 1) * lax.rsqrt(4.5 * offset)), second


def _tested(step: Array, uniform: Array, offset: Array) -> Array:
    """The step, or NaN if it is rejected."""
    accepted = (step > -1) & (jnp.log(uniform) < 3 * offset * _log_remainder(step))
    return stored(jnp.where(accepted, step, jnp.nan))


def _squeezed(step: Array, uniform: Array, offset: Array) -> Array:
    """The step if it surely passes that test, and else NaN.

    ln u ≤ u − 1, and the remainder is over −y⁴/(4 + 4·min(y, 0)). With 0.8 for ¾, no rounding can
    matter.
    """
    sure = (1 - uniform) * (1 + jnp.where(step < 0, step, 0)) > 0.8 * offset * step**4
    return stored(jnp.where(sure, step, jnp.nan))


def _log_remainder(y: Array) -> Array:
    """ln(1 + y) less its first three Taylor terms. Subtracting them would cancel for small y."""
    series = jnp.zeros_like(y)
    for power in range(13, 3, -1):
        series = 1 / power - y * series
    direct = jnp.log(1 + y) - y * (1 - y * (1 / 2 - y / 3))
    return jnp.where(jnp.abs(y) < 0.25, -(y**4) * series, direct)


def _fraction(word: Array) -> Array:
    return ((word >> 9).astype(jnp.int32).astype(jnp.float32) + 0.5) * 2.0**-23


def log_density(x: Array, a: Array, b: Array) -> Array:
    """In Stirling's form. The usual one subtracts terms of the size of a + b, and loses all."""
    errors = _stirling_error(jnp.stack([a + b, a, b]))
    return log_density_at_most(x, a, b) + errors[0] - errors[1] - errors[2]


def log_density_at_most(x: Array, a: Array, b: Array) -> Array:
    """A cheaper upper bound, too high by less than 1/(12a) + 1/(12b)."""
    n = a + b
    return ln(a * b / (2 * math.pi * n * (x * (1 - x)) ** 2)) / 2 - n * kl(a / n, x)


def log_slope(x: Array, a: Array, b: Array) -> Array:
    """The derivative of the log density."""
    return ((a - 1) - (a + b - 2) * x) / (x * (1 - x))


def _stirling_error(x: Array) -> Array:
    """ln Γ(x) less (x − ½)·ln x − x + ½·ln 2π. A small x is shifted up to suit the series."""
    small = jnp.minimum(x, _SHIFT)
    y = jnp.where(x < _SHIFT, x + _SHIFT, x)
    r = 1 / y**2
    series = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r / 1188)))) / y
    ratio = (small + _SHIFT) ** _SHIFT / math.prod(small + step for step in range(_SHIFT))
    return series + jnp.where(
        x < _SHIFT, (small - 0.5) * ln(1 + _SHIFT / small) + ln(ratio) - _SHIFT, 0
    )

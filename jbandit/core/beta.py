"""Exact Beta draws, from gammas by the rejection method of Marsaglia and Tsang (2000)."""

import math

import jax.numpy as jnp
from jax import Array, lax

from jbandit.core.numerics import once
from jbandit.core.streams import Stream

_ROWS = 16


def beta(stream: Stream, a: Array, b: Array) -> Array:
    """One Beta(a, b) draw for each element of a and b, which must be at least 1."""
    x, y = gamma(stream, jnp.stack([a, b]))
    return x / (x + y)


def gamma(stream: Stream, shape: Array) -> Array:
    """One Gamma(shape) draw for each element of `shape`, which must be at least 1.

    Few proposals are rejected, but a batch nearly always holds some. So the draws stand in a
    grid, and a retry makes just one new proposal a column, for its first rejected entry.
    """
    columns = -(-shape.size // _ROWS)
    rows = -(-shape.size // columns)
    offset = (shape.ravel() - 1 / 3).astype(jnp.float32)
    offset = jnp.pad(offset, (0, rows * columns - shape.size), constant_values=1e9)
    offset = offset.reshape(rows, columns)
    row = jnp.arange(rows, dtype=jnp.int32)[:, None]

    def first_rejected(steps: Array) -> Array:
        return jnp.where(jnp.isnan(steps), row, rows).min(axis=0)

    def retry(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        attempt, steps, pending = carry
        chosen = row == pending
        fresh = _propose(stream, jnp.where(chosen, offset, 2 / 3).max(axis=0), attempt)
        steps = jnp.where(chosen, once(fresh), steps)
        return attempt + 1, steps, first_rejected(steps)

    steps = once(_propose(stream, offset, 0))
    _, steps, _ = lax.while_loop(
        lambda carry: (carry[2] < rows).any(), retry, (jnp.int32(1), steps, first_rejected(steps))
    )
    steps = steps.ravel()[: shape.size].reshape(shape.shape).astype(float)
    return (shape - 1 / 3) * (1 + steps) ** 3


def _propose(stream: Stream, offset: Array, attempt: Array | int) -> Array:
    """A step y such that offset · (1 + y)³ is the draw, or NaN if the proposal is rejected.

    float32 is enough because y, not 1 + y, carries the precision.
    """
    first, second = stream.spread(offset.shape).bits(attempt)
    normal = math.sqrt(2) * lax.erf_inv(2 * _fraction(first) - 1)
    step = normal * lax.rsqrt(9 * offset)
    accepted = (step > -1) & (jnp.log(_fraction(second)) < 3 * offset * _log_remainder(step))
    return jnp.where(accepted, step, jnp.nan)


def _log_remainder(y: Array) -> Array:
    """ln(1 + y) less its first three Taylor terms. Subtracting them would cancel for small y."""
    series = jnp.zeros_like(y)
    for power in range(13, 3, -1):
        series = 1 / power - y * series
    direct = jnp.log(1 + y) - y * (1 - y * (1 / 2 - y / 3))
    return jnp.where(jnp.abs(y) < 0.25, -(y**4) * series, direct)


def _fraction(word: Array) -> Array:
    return ((word >> 9).astype(jnp.int32).astype(jnp.float32) + 0.5) * 2.0**-23

"""Exact binomial draws for up to 2⁵⁰ trials.

`jax.random.binomial` needs `jax.random` keys and costs more than the rest of a leap together.
"""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import custom_vmap

from jbandit._jax.haste import counted, loop
from jbandit.numerics.logarithms import ln, ln1p
from jbandit.random.streams import Stream

_ATTEMPTS = 4
_ONE_BY_ONE = 12
_WALK = 24  # a count with a mean under 10 reaches this once in 10,000 draws or less


def binomial(stream: Stream, trials: Array, p: Array) -> Array:
    """One Binomial(trials, p) draw, as a float. `vmap` it for more."""
    n, rarer = jnp.asarray(trials, float), jnp.asarray(jnp.minimum(p, 1 - p), float)
    count = _counts(*jax.tree.map(lambda x: jnp.reshape(x, 1), (stream.take(), n, rarer)))[0]
    return jnp.where(p > 0.5, n - count, count)


@custom_vmap
@jax.jit  # traced once for each shape, not at every use
def _counts(streams: Stream, n: Array, p: Array) -> Array:
    """A draw for each element of flat arrays, with p ≤ ½."""
    if len(n) <= _ONE_BY_ONE:

        def draw(place: Array | int, counts: Array) -> Array:
            return counts.at[place].set(_count(*jax.tree.map(lambda x: x[place], (streams, n, p))))

        return counted(len(n), draw, 0 * n, passes=len(n)) if len(n) > 1 else draw(0, n)
    few = _few(n, p)
    first = streams.uniform(attempt=jnp.where(few, 0, 1).astype(jnp.int32))
    walked = jnp.where(few & (p > 0), n, 0)
    small = lax.cond((walked > 0).any(), lambda: _by_inversion(first, walked, p), lambda: 0 * first)
    return jnp.where(few, small, _by_rejection(streams, first, n, p, few))


def _few(n: Array, p: Array) -> Array:
    """Under `vmap`, idle lanes may pass any numbers at all. They must not spin in a loop."""
    return ~(n * p >= 10)


def _count(stream: Stream, n: Array, p: Array) -> Array:
    """The same draw for one element, in far less code to compile."""

    def propose(mark: Array) -> Array:
        number = -mark.astype(jnp.int32)
        u, v = stream.uniform(attempt=number + jnp.arange(2, dtype=jnp.int32))
        return _propose(u, v, n, p, number + 2)

    def walk() -> Array:
        return _walk(stream.uniform(), n, p, passes=_WALK)

    few = _few(n, p)
    small = lax.cond(few & (p > 0) & (n > 0), walk, lambda: jnp.zeros(()))
    return loop(lambda mark: mark < 0, propose, jnp.where(few, small, -1.0), passes=5, at_most=12)


@_counts.def_vmap
def _side_by_side(lanes: int, batched: Any, *arguments: Any) -> tuple[Array, bool]:
    def flatten(is_batched: bool, x: Array) -> Array:
        return (x if is_batched else jnp.broadcast_to(x, (lanes, *x.shape))).ravel()

    return _counts(*jax.tree.map(flatten, tuple(batched), arguments)).reshape(lanes, -1), True


def _by_inversion(uniform: Array, n: Array, p: Array) -> Array:
    """Walk up the distribution function from 0, which is quick when the mean is small."""
    odds, at_zero = p / (1 - p), jnp.exp(n * ln1p(-p))
    count, mass, left = jnp.zeros_like(n), at_zero, uniform
    for k in range(_WALK):
        count += left > mass
        mass, left = mass * (odds * (n - k) * (1 / (k + 1))), left - mass
    count = jnp.minimum(count, n)
    far = _walk(uniform, jnp.where(count < _WALK, 0, n), p, passes=0)
    return jnp.where(count < _WALK, count, far)


def _walk(uniform: Array, n: Array, p: Array, passes: int) -> Array:
    """The same in a loop, for as far as it takes."""

    def further(k: Array, mass: Array, left: Array) -> Array:
        return (left > mass) & (k < n) & (mass > 0)

    def step(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        k, mass, left = carry
        return k + further(*carry), mass * (odds * (n - k) / (k + 1)), left - mass

    odds, start = p / (1 - p), (0 * n, jnp.exp(n * ln1p(-p)), uniform)
    return loop(lambda carry: further(*carry).any(), step, start, passes=passes)[0]


def _by_rejection(streams: Stream, first: Array, n: Array, p: Array, skip: Array) -> Array:
    """Propose once for all. Then gather the few that failed, and give each several attempts."""
    size, turn = len(n), 2 * jnp.arange(_ATTEMPTS, dtype=jnp.int32)[:, None]
    slots = -(-size // 7)  # about so many of the proposals fail

    def retry(drawn: Array) -> Array:
        slot = jnp.where(drawn < 0, jnp.cumsum(drawn < 0, dtype=jnp.int32) - 1, slots)
        place = jnp.full(slots, size).at[slot].set(jnp.arange(size), mode="drop")
        stream, some_n, some_p, marks = jax.tree.map(
            lambda x: x.at[place].get(mode="clip"), (streams, n, p, drawn)
        )
        number = turn - marks.astype(jnp.int32)
        u, v = stream.uniform(attempt=number + jnp.arange(2, dtype=jnp.int32)[:, None, None])
        proposals = _propose(u, v, some_n, some_p, number + 2)
        found = functools.reduce(lambda x, later: jnp.where(x < 0, later, x), proposals)
        return drawn.at[place].set(found, mode="drop")

    drawn = jnp.where(skip, 0, _propose(first, streams.uniform(attempt=2), n, p, 3))
    return loop(lambda drawn: drawn.min() < 0, retry, drawn, passes=4)


def _propose(u: Array, v: Array, n: Array, p: Array, next_attempt: Array | int) -> Array:
    """Hörmann's transformed rejection (BTRS, 1993), for a mean of at least 10.

    A rejected proposal gives the number of the next attempt, negated.
    """
    spread = jnp.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p
    mode = jnp.floor((n + 1) * p)
    u = u - 0.5
    edge = 0.5 - jnp.abs(u)
    k = mode + jnp.floor((2 * a / edge + b) * u + (n * p - mode) + 0.5)
    slope = ln(p * (n - mode + 1) / ((1 - p) * (mode + 1)))
    at_mode = _stirling_series(mode) + _stirling_series(n - mode)
    # ln(mass at k / mass at the mode), arranged so that no large terms cancel.
    log_ratio = (
        (k - mode) * slope
        - (k + 0.5) * ln1p((k - mode) / (mode + 1))
        - (n - k + 0.5) * ln1p((mode - k) / (n - mode + 1))
        + (at_mode - _stirling_error(k) - _stirling_error(n - k))
    )
    height = v * (2.83 + 5.1 / b) * spread / (a / edge**2 + b)
    return jnp.where((k >= 0) & (k <= n) & (ln(height) <= log_ratio), k, -next_attempt)


def _stirling_series(k: Array) -> Array:
    x = 1 / (k + 1)
    return x * (1 / 12 - x**2 * (1 / 360 - x**2 * (1 / 1260 - x**2 / 1680)))


def _stirling_error(k: Array) -> Array:
    """ln k! less (k + ½)·ln(k + 1) − (k + 1) + ½·ln 2π."""
    error = _stirling_series(k)
    for small in range(10):
        formula = (small + 0.5) * math.log(small + 1) - (small + 1) + math.log(2 * math.pi) / 2
        error = jnp.where(k == small, math.lgamma(small + 1) - formula, error)
    return error

"""Divergences between Bernoulli distributions, in nats, and their inverses."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jbandit.numerics.logarithms import ln, ln1p

_NEWTON_STEPS = 5


def kl(p: ArrayLike, q: ArrayLike) -> Array:
    """The Kullback–Leibler divergence of Bernoulli(p) from Bernoulli(q)."""
    return _kl(*_floats(p, q))


def _floats(*values: ArrayLike) -> list[Array]:
    return jnp.broadcast_arrays(*(jnp.asarray(value, float) for value in values))


@jax.custom_jvp
def _kl(p: Array, q: Array) -> Array:
    return jnp.maximum(_term(p, q, p - q) + _term(1 - p, 1 - q, q - p), 0)


def _slope_in_p(p: Array, q: Array) -> Array:
    return ln(p * (1 - q) / (q * (1 - p)))


def _slope_in_q(p: Array, q: Array) -> Array:
    return (q - p) / (q * (1 - q))


_kl.defjvps(
    lambda change, _, p, q: change * _slope_in_p(p, q),
    lambda change, _, p, q: change * _slope_in_q(p, q),
)


def _term(p: Array, q: Array, difference: Array) -> Array:
    """p·ln(p/q), accurate when p is near q, and 0 at p = 0."""
    size = ln1p(jnp.abs(difference) / jnp.minimum(p, q))
    return jnp.where(p > 0, p * jnp.sign(difference) * size, 0)


def kl_upper(p: ArrayLike, level: ArrayLike) -> Array:
    """The highest q with kl(p, q) ≤ level, in a fixed number of Newton steps.

    As a function of s = ln((1 − p)/(1 − q)), kl is convex and has no pole, so steps that start
    above the root descend to it. The start is the least of four upper bounds.
    """
    return _kl_upper(*_floats(p, level))


@jax.custom_jvp
def _kl_upper(p: Array, level: Array) -> Array:
    rest = 1 - p
    rise = jnp.minimum(
        jnp.sqrt(level * jnp.minimum(0.5, 2 * rest)), level + jnp.sqrt(level * (level + 2 * p))
    )
    far = (level - _term(p, jnp.ones_like(p), -rest)) / rest
    start = jnp.minimum(-ln1p(-jnp.minimum(rise / rest, 1)), far)

    def newton(_: Array, s: Array) -> Array:
        rise = -rest * jnp.expm1(-s)
        excess = rest * s + _term(p, p + rise, -rise) - level
        return s - excess * (p + rise) / rise

    s = lax.fori_loop(0, _NEWTON_STEPS, newton, start)
    q = jnp.where(s < 1, p - rest * jnp.expm1(-s), 1 - rest * jnp.exp(-s))
    return jnp.where((level <= 0) | (rest <= 0), p, jnp.where(level < jnp.inf, q, 1))


# By the implicit function theorem, on kl(p, q) = level.
_kl_upper.defjvps(
    lambda change, q, p, _: -change * _slope_in_p(p, q) / _slope_in_q(p, q),
    lambda change, q, p, _: change / _slope_in_q(p, q),
)


def just_under_kl_upper(p: Array, level: Array) -> Array:
    """A quick guess at `kl_upper`, from its series at a small level. It is seldom too high."""
    variance = jnp.maximum(p * (1 - p), level)
    rise = jnp.sqrt(2 * variance * level) * (1 - level / (4 * variance))
    return jnp.minimum(p + rise + 2 / 3 * (1 - 2 * p) * level, 1 - 1e-9)


def d_epsilon(x: ArrayLike, y: ArrayLike, epsilon: ArrayLike) -> Array:
    """The private divergence of Azize et al. (2025): the least ε·(z − x) + kl(z, y) over z ≥ x.

    It is 0 for x ≥ y, and kl(x, y) at ε = ∞.
    """
    x, y, epsilon = (jnp.asarray(value, float) for value in (x, y, epsilon))
    shrunk = y * jnp.exp(-epsilon)
    turning = jnp.where(y < 1, shrunk / (shrunk + (1 - y)), 1)
    z = jnp.where(epsilon < jnp.inf, jnp.maximum(x, turning), x)
    return jnp.where(x < y, jnp.where(z > x, epsilon * (z - x), 0) + kl(z, y), 0)


def d_epsilon_upper(x: ArrayLike, level: ArrayLike, epsilon: ArrayLike) -> Array:
    """The highest q ≤ 1 with d_epsilon(x, q) ≤ level.

    Once q passes the point where z leaves x, d_ε is −εx − ln(1 − q + q·e^−ε), which inverts in
    closed form. Before that point it is kl.
    """
    x, level, epsilon = (jnp.asarray(value, float) for value in (x, level, epsilon))
    plain = kl_upper(x, level)
    private = jnp.expm1(-level - epsilon * x) / jnp.expm1(-epsilon)
    past_turn = plain * (1 - x) * jnp.exp(-epsilon) > x * (1 - plain)
    return jnp.where(past_turn, jnp.minimum(private, 1), plain)

"""Small numerical tools that keep compiled loops vectorised."""

import math
from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

Tree = TypeVar("Tree")

_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD


def _split(x: Array) -> tuple[Array, Array]:
    """Write x as 2^exponent · m with m in [√½, √2), and return exponent and (m − 1)/(m + 1)."""
    bits = lax.bitcast_convert_type(x, jnp.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = lax.bitcast_convert_type(bits - (exponent << 52), jnp.float64)
    return exponent.astype(jnp.int32).astype(float), (mantissa - 1) / (mantissa + 1)


def _twice_atanh(s: Array) -> Array:
    """ln((1 + s)/(1 − s)), to the last bit or two for |s| < 0.18."""
    series = 0.0 * s
    for power in range(21, 1, -2):
        series = (series + 2 / power) * (s * s)
    return 2 * s + s * series


def _at_the_ends(x: Array, value: Array) -> Array:
    end = jnp.where(x == 0, -jnp.inf, jnp.where(x > 0, jnp.inf, jnp.nan))
    return jnp.where((x > 0) & (x < jnp.inf), value, end)


def ln(x: ArrayLike) -> Array:
    """The natural logarithm. XLA's own float64 logarithm handles one number at a time on CPU."""
    x = jnp.asarray(x, float)
    exponent, s = _split(x)
    return _at_the_ends(x, exponent * math.log(2) + _twice_atanh(s))


def log2(x: ArrayLike) -> Array:
    """The base-2 logarithm, exact at powers of two, so that its floor and ceiling are right."""
    x = jnp.asarray(x, float)
    exponent, s = _split(x)
    return _at_the_ends(x, exponent + _twice_atanh(s) / math.log(2))


def ln1p(x: ArrayLike) -> Array:
    """ln(1 + x), accurate for small x."""
    x = jnp.asarray(x, float)
    exponent, s = _split(1 + x)
    s = jnp.where(exponent == 0, x / (2 + x), s)
    return _at_the_ends(1 + x, exponent * math.log(2) + _twice_atanh(s))


def once(x: Array) -> Array:
    """Return x, and keep XLA from recomputing it for each arm that it is later broadcast to.

    XLA copies cheap arithmetic into its consumers, a whole random generator included, but never
    a division. It discards `lax.optimization_barrier` before it makes that choice.
    """
    return x / jnp.where(jnp.isnan(x), 2, 1).astype(x.dtype)


def when(condition: Array, change: Callable[[Tree], Tree], tree: Tree) -> Tree:
    """`change(tree)` if the condition holds, else `tree`: for work that is rarely needed.

    Under `vmap`, `lax.cond` computes both branches for every run in every round. A loop of at
    most one pass is skipped unless some run needs it.
    """
    return lax.while_loop(
        lambda carry: carry[0],
        lambda carry: (jnp.zeros_like(condition), change(carry[1])),
        (condition, tree),
    )[1]


def choose(condition: Array, yes: Tree, no: Tree) -> Tree:
    """`jnp.where` over two pytrees."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), yes, no)

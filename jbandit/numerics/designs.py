"""Spreading pulls over arms so that least squares predicts every arm's mean well."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax

from jbandit._jax.haste import counted, loop

_DEPENDENT = 1e-8  # the share of a column that is left, under which earlier columns explain it
_SLACK = 1.05  # of a design's largest variance over the best possible


def whitened(rows: Array, weights: Array) -> Array:
    """The rows in coordinates z in which Σ weight·zzᵀ is the identity, on their span.

    So zᵢ·zⱼ = xᵢᵀV⁺xⱼ for V = Σ weight·xxᵀ. This is Gram and Schmidt's method on the columns,
    which minds neither their scales nor any that depend on others.
    """
    weights = weights[:, None]
    lengths = jnp.sqrt((weights * rows * rows).sum(axis=0))

    def sweep(j: Array, z: Array) -> Array:
        column, place = z[:, j][:, None], jnp.arange(rows.shape[1])
        length = jnp.sqrt((weights * column * column).sum())
        column = jnp.where(length > _DEPENDENT * lengths[j], column / length, 0)
        along = jnp.where(place > j, (weights * column * z).sum(axis=0), 0)
        return jnp.where(place == j, column, z - column * along)

    return lax.fori_loop(0, rows.shape[1], sweep, rows)


def g_optimal(rows: Array, among: Array, best: Callable[[Array], Array]) -> tuple[Array, Array]:
    """Weights on few of these rows, and the largest xᵀV⁺x of any, which is within 5% of their rank.

    By Kiefer and Wolfowitz (1960) no design has less than the rank. It starts from rows that span
    the rest, and then takes Frank and Wolfe's steps. `best` gives the place of a highest value.
    """
    rows, place = jnp.where(among[:, None], rows, 0), jnp.arange(len(rows))
    z = whitened(rows, among.astype(float))
    rank = jnp.round((z * z).sum())

    def pick(_: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        weights, z = carry
        row = best(_squares(z))
        return weights + (place == row) / rank, _shrunk(z, z[row], 1 / _squares(z[row]))

    weights = counted(rank.astype(int), pick, (jnp.zeros(len(rows)), z), passes=min(rows.shape))[0]

    def improve(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        weights, z = carry
        variance = _squares(z[row := best(_squares(z))])
        step = (variance / rank - 1) / (variance - 1)
        shrink = (1 - jnp.sqrt((1 - step) / (1 - step + step * variance))) / variance
        z = _shrunk(z, z[row], shrink) / jnp.sqrt(1 - step)
        return (1 - step) * weights + step * (place == row), z

    weights, z = loop(
        lambda carry: _squares(carry[1]).max() > _SLACK * rank,
        improve,
        (weights, whitened(z, weights)),
        passes=4 * min(rows.shape),
    )
    return weights, _squares(z).max()


def _squares(z: Array) -> Array:
    return (z * z).sum(axis=-1)


def _shrunk(z: Array, direction: Array, amount: Array) -> Array:
    return z - amount * (z * direction).sum(axis=1, keepdims=True) * direction

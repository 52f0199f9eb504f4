"""Functions of small symmetric matrices, over any leading axes.

They are written out because the native kernel has no LAPACK, and a noisy matrix needs a floor.
"""

import jax.numpy as jnp
from jax import Array, lax

from jbandit.numerics.logarithms import ln

_SIGN_STEPS = 90  # each raises a small eigenvalue by half, so these reach the last bit


def inverse_root(matrix: Array, floor: float) -> Array:
    """The inverse R of Cholesky's factor, so that RᵀR inverts the matrix.

    A pivot under the floor becomes the sum of the sizes in its row, or the floor if that is more.
    So any matrix gets a finite root, and one whose eigenvalues are above the floor gets its own.
    """
    d = matrix.shape[-1]
    column = jnp.arange(d)
    row = column[:, None]

    def eliminate(j: Array, work: Array) -> Array:
        """Left of column j the rows hold the inverse so far, and from there on what is left."""
        pivot_row = work[..., j, :]
        pivot, sizes = pivot_row[..., j], jnp.where(column < j, 0, abs(pivot_row)).sum(axis=-1)
        scale = lax.rsqrt(jnp.where(pivot < floor, jnp.maximum(sizes, floor), pivot))[..., None]
        below = (pivot_row * scale)[..., :, None]
        done = (jnp.where(column == j, 1, pivot_row) * scale)[..., None, :]
        rest = jnp.where(column == j, 0, work) - below * done
        return jnp.where(row > j, rest, jnp.where(row == j, done, work))

    return jnp.tril(lax.fori_loop(0, d, eliminate, matrix))


def log_det_of_root(root: Array) -> Array:
    """ln det V, summed over the leading axes, from V's `inverse_root`."""
    return -2 * ln((root * jnp.eye(root.shape[-1])).sum(axis=-1)).sum()


def positive_part(matrix: Array) -> Array:
    """The matrix with its negative eigenvalues raised to 0, by Newton and Schulz's iteration."""
    size = jnp.sqrt((matrix * matrix).sum(axis=(-2, -1), keepdims=True))
    start = matrix / jnp.where(size > 0, size, 1)

    def step(_: Array, x: Array) -> Array:
        x = 1.5 * x - 0.5 * x @ x @ x
        return (x + x.mT) / 2

    return (matrix + matrix @ lax.fori_loop(0, _SIGN_STEPS, step, start)) / 2

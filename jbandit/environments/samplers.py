"""Decision sets that are drawn afresh in every round."""

import abc
import math

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit._jax.settings import is_traced
from jbandit.core.parameters import Numbers
from jbandit.errors import InputError
from jbandit.limits import MAX_ARMS, whole_number
from jbandit.pytree import Record, static
from jbandit.random.streams import Stream

_PLANTED = 0.75


class Sampler(Record, abc.ABC):
    """It gives a round's features from θ and a stream, as a user's plain function may."""

    arms: int = static()

    @abc.abstractmethod
    def __call__(self, theta: Array, stream: Stream) -> Array:
        """A row for each arm."""

    @abc.abstractmethod
    def cosines(self) -> tuple[float, float]:
        """The least and the greatest cosine between θ and a row, which has length 1."""

    def check(self, theta: Numbers) -> None:
        whole_number("the number of arms", self.arms, 1, MAX_ARMS)


class Sphere(Sampler):
    """Decision sets of `arms` vectors, each uniform on the unit sphere.

    Examples:
        >>> from jbandit import Linear
        >>> problem = Linear([0.6, 0.8], Sphere(4))
    """

    def __call__(self, theta: Array, stream: Stream) -> Array:
        return _unit(stream.normal((int(self.arms), len(theta))))

    def cosines(self) -> tuple[float, float]:
        return -1, 1


class Planted(Sampler):
    """Decision sets of `arms` unit vectors, of which one, at a random place, has the mean 0.75.

    The rest are uniform on the sphere, given a mean from −0.75 to 0.75 − `gap`. Those are the
    means if θ has length 1. Shariff and Sheffet (2018).

    Examples:
        >>> from jbandit import Linear
        >>> problem = Linear([1, 0, 0, 0, 0], Planted(25, gap=0.1))
    """

    gap: float = 0.1

    def __call__(self, theta: Array, stream: Stream) -> Array:
        axis, sphere = _unit(theta), Sphere(self.arms)
        planted = (jnp.arange(self.arms) == (stream.at(0).uniform() * self.arms).astype(int))[
            :, None
        ]

        def stray(rows: Array) -> Array:
            cosines = (rows * axis).sum(axis=1, keepdims=True)
            return ~planted & ((cosines < -_PLANTED) | (cosines > _PLANTED - self.gap))

        def redraw(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            attempt, rows, wanted = carry
            rows = jnp.where(wanted, sphere(theta, stream.at(attempt)), rows)
            return attempt + 1, rows, stray(rows)

        blank = jnp.ones((), int), jnp.zeros((len(planted), len(theta))), jnp.ones_like(planted)
        rows = lax.while_loop(lambda carry: carry[2].any(), redraw, blank)[1]
        row = rows[planted.argmax()]
        across = _unit(row - (row * axis).sum() * axis)
        return jnp.where(planted, _PLANTED * axis + math.sqrt(1 - _PLANTED**2) * across, rows)

    def cosines(self) -> tuple[float, float]:
        return -_PLANTED, _PLANTED

    def check(self, theta: Numbers) -> None:
        super().check(theta)
        if not is_traced(self.gap) and not (np.ndim(self.gap) == 0 and 0 <= self.gap <= _PLANTED):
            raise InputError(f"the gap must be one number from 0 to {_PLANTED}, not {self.gap!r}")
        if len(theta) < 2 or not (is_traced(theta) or theta.any()):
            raise InputError("Planted needs a θ of at least two numbers, which are not all 0")


def _unit(vectors: Array) -> Array:
    return vectors * (1 / jnp.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)))

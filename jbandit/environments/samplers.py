"""Decision sets that are drawn afresh in every round."""

import abc
import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit._jax.haste import loop
from jbandit._jax.settings import is_traced
from jbandit.core.parameters import Numbers
from jbandit.errors import InputError
from jbandit.limits import MAX_ARMS, whole_number
from jbandit.numerics.logarithms import ln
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
        arms, axis, d, stream = int(self.arms), _unit(theta), len(theta), stream.take()

        def stray(cosines: Array) -> Array:
            return (cosines < -_PLANTED) | (cosines > _PLANTED - jnp.minimum(self.gap, _PLANTED))

        def redraw(carry: tuple[Array, Array]) -> tuple[Array, Array]:
            """One coordinate of a point on the sphere, by Ulrich's (1984) formula."""
            attempt, cosines = carry
            draws, power = stream.at(attempt), 2 / (d - 2) if d > 2 else math.inf
            radius = jnp.sqrt(1 - jnp.exp(power * ln(draws.uniform(arms))))
            return attempt + 1, jnp.where(
                stray(cosines), radius * draws.cosine(arms, attempt=1), cosines
            )

        start = jnp.asarray(2), jnp.ones(arms)
        cosines = loop(lambda carry: stray(carry[1]).any(), redraw, start, passes=32)[1]
        planted = jnp.arange(arms) == (stream.at(0).uniform() * arms).astype(int)
        cosines = jnp.where(planted, _PLANTED, cosines)[:, None]
        rows = stream.at(1).normal((arms, d))
        across = _unit(rows - (rows * axis).sum(axis=1, keepdims=True) * axis)
        return cosines * axis + jnp.sqrt(1 - cosines * cosines) * across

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

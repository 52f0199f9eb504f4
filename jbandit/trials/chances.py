"""Chances that compare independent posteriors, by Gauss–Legendre quadrature.

The line is cut into panels at four points of each posterior. So a panel spans at most a few
deviations of any posterior that has mass in it, however unequal they are.
"""

from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.polynomial import legendre

from jbandit.pytree import Record
from jbandit.trials.posteriors import Posterior

_NODES, _WEIGHTS = legendre.leggauss(10)
# From a function's values at the nodes to its integrals from −1 to each of them.
_UP_TO_NODES = legendre.legval(
    _NODES, legendre.legint(np.linalg.inv(legendre.legvander(_NODES, len(_NODES) - 1)), lbnd=-1)
)


class Chances(Record):
    """The posteriors at common nodes x, as arm × node."""

    mass: Array  # near x
    below: Array  # the chance of lying below x
    below_margin: Array  # and below x + margin

    @classmethod
    def of(cls, posterior: Posterior, margin: Array | None = None) -> Self:
        cuts, arms = posterior.cuts().ravel(), len(posterior.mean)
        cuts = _sorted(cuts if margin is None else jnp.concatenate([cuts, cuts - margin]))
        half = jnp.diff(cuts)[:, None] / 2
        nodes = cuts[:-1, None] + half * (1 + _NODES)

        def curves(x: Array) -> tuple[Array, Array]:
            """Each density is scaled by its own integral."""
            heights = jnp.exp(posterior.log_density(x.ravel()))
            heights = heights.reshape(arms, *x.shape) * half
            panels = heights @ _WEIGHTS
            below = (panels.cumsum(axis=1) - panels)[..., None] + heights @ _UP_TO_NODES
            total = panels.sum(axis=1, keepdims=True)
            mass, below = (y.reshape(arms, -1) / total for y in (heights * _WEIGHTS, below))
            return mass, below.clip(0, 1)

        mass, below = curves(nodes)
        return cls(mass, below, below if margin is None else curves(nodes + margin)[1])

    def best(self, among: Array) -> Array:
        """Each arm's chance of being the highest of these."""
        chances = self._with_all_others(self.below, among)
        return chances / chances.sum()

    def all_within_margin(self, among: Array) -> Array:
        return self._with_all_others(self.below_margin - self.below, among).sum().clip(max=1)

    def beats(self, control: Array) -> Array:
        """Each arm's chance of lying above the control."""
        return (self.mass * self.below[control]).sum(axis=1).clip(max=1)

    def gains_little(self, control: Array) -> Array:
        """Each arm's chance of lying less than the margin above the control."""
        return (self.mass[control] * self.below_margin).sum(axis=1).clip(max=1)

    def loses_little(self, control: Array) -> Array:
        return (self.mass * self.below_margin[control]).sum(axis=1).clip(max=1)

    def _with_all_others(self, chances: Array, among: Array) -> Array:
        """For each arm at x, the chance that all the others do what `chances` says."""
        chances = jnp.where(among[:, None], chances.clip(min=1e-30), 1)
        return jnp.where(among, (self.mass * chances.prod(axis=0) / chances).sum(axis=1), 0)


def _sorted(values: Array) -> Array:
    """By counting, which for so few values is far quicker than XLA's sort."""
    place = jnp.arange(len(values))
    earlier = (values < values[:, None]) | ((values == values[:, None]) & (place < place[:, None]))
    return jnp.zeros_like(values).at[earlier.sum(axis=1)].set(values)

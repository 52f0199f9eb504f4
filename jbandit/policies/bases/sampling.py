"""Policies that draw an arm from a distribution, and learn by importance weighting."""

import abc

import jax.numpy as jnp
from jax import Array

from jbandit.core.observation import Observation
from jbandit.core.protocol import Policy
from jbandit.core.setting import Setting
from jbandit.core.streams import Rng
from jbandit.policies.bases.index import Tally


class SamplingPolicy(Policy):
    """Pull each arm with the chance that `chances` gives it.

    A pull counts as 1/chance pulls. So `state.sums` estimates what each arm would have earned in
    all the rounds, without bias, and `state.counts − state.sums` what it would have lost.
    """

    @abc.abstractmethod
    def chances(self, state: Tally, t: Array) -> Array:
        """Each arm's chance in round t."""

    def init(self, setting: Setting, rng: Rng) -> Tally:
        return Tally.start(setting, rng)

    def select(self, state: Tally, t: Array, rng: Rng) -> Array:
        return draw_arm(self.chances(state, t), rng)

    def update(self, state: Tally, observation: Observation, rng: Rng) -> Tally:
        weights = jnp.where(observation.counts > 0, 1 / self.chances(state, observation.t), 0)
        return state.add(weights * observation.counts, weights * observation.sums)


def draw_arm(chances: Array, rng: Rng) -> Array:
    """If a chance is NaN, the answer is no arm."""
    running = jnp.cumsum(chances)
    return len(chances) - (running > rng.draws.uniform() * running[-1]).sum()

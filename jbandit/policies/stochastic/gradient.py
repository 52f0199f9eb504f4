"""The gradient bandit."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jbandit.core.setting import Observation, Setting
from jbandit.numerics.logarithms import ln
from jbandit.policies.bases.optimisers import Trained
from jbandit.pytree import Record
from jbandit.random.order import Order
from jbandit.random.streams import Rng


class Preferences(Record):
    values: Array
    optimizer_state: Any
    earned: Array


class Gradient(Trained):
    """Draw from a softmax over preferences, trained by REINFORCE with any optax optimiser.

    The baseline is the mean of the earlier rewards. `optimizer` is a function of the
    `learning_rate`, or its name in optax; "sgd" by default. Sutton and Barto (2018), section 2.8.

    Examples:
        >>> import optax
        >>> policy = Gradient(optimizer=optax.adam, learning_rate=[0.01, 0.1])
    """

    name, title = "gradient", "Gradient bandit"
    takes_any_reward = True

    def init(self, setting: Setting, rng: Rng) -> Preferences:
        values = jnp.zeros(setting.arms)
        return Preferences(values, self._optimizer().init(values), jnp.zeros(()))

    def select(self, state: Preferences, t: Array, rng: Rng) -> Array:
        gumbel = -ln(-ln(rng.draws.uniform(len(state.values))))
        return Order.listed(len(gumbel)).best(state.values + gumbel)

    def update(self, state: Preferences, observation: Observation, rng: Rng) -> Preferences:
        advantage = observation.reward - state.earned / jnp.maximum(observation.t - 1, 1)
        ascent = advantage * (observation.counts - jax.nn.softmax(state.values))
        step, after = self._optimizer().update(-ascent, state.optimizer_state, state.values)
        return Preferences(state.values + step, after, state.earned + observation.reward)

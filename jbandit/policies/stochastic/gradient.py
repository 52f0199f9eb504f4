"""The gradient bandit."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jbandit.core.parameters import Param
from jbandit.core.policy import Policy
from jbandit.core.setting import Observation, Setting
from jbandit.errors import InputError, suggestion
from jbandit.numerics.logarithms import ln
from jbandit.pytree import Record, static
from jbandit.random.order import Order
from jbandit.random.streams import Rng


class Preferences(Record):
    values: Array
    optimizer_state: Any
    earned: Array


class Gradient(Policy):
    """Draw from a softmax over preferences, trained by REINFORCE with any optax optimiser.

    The baseline is the mean of the earlier rewards. `optimizer` is a function of the learning
    rate, or its name in optax; "sgd" by default. Sutton and Barto (2018), section 2.8.

    Examples:
        >>> import optax
        >>> policy = Gradient(optimizer=optax.adam, learning_rate=[0.01, 0.1])
    """

    _: KW_ONLY
    optimizer: Callable[[Any], Any] | str | None = static(default=None)
    learning_rate: Param = 0.1

    name = "gradient"
    takes_any_reward = True

    def check(self) -> None:
        if not 0 < self.learning_rate < float("inf"):
            raise InputError(f"learning_rate must be positive and finite, not {self.learning_rate}")
        if not callable(self._factory()):
            raise InputError("optimizer must be a factory, such as optax.adam, not optax.adam(0.1)")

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

    def _optimizer(self) -> Any:
        return self._factory()(self.learning_rate)

    def _factory(self) -> Any:
        import optax  # slow to import, and only this policy needs it

        given = self.optimizer or "sgd"
        if isinstance(given, str) and given not in vars(optax):
            raise InputError(f"optax has no optimizer {given!r}; {suggestion(given, vars(optax))}")
        return vars(optax)[given] if isinstance(given, str) else given

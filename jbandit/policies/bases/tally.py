"""Running counts and sums, and the policies that choose from them: by an index, or at random."""

import abc
import dataclasses
from typing import Any, ClassVar, Self

import jax.numpy as jnp
from jax import Array

from jbandit.core.abilities import Abilities
from jbandit.core.plan import State
from jbandit.core.policy import Policy
from jbandit.core.setting import Observation, Setting
from jbandit.core.spaces import BY_SCORES, Space
from jbandit.errors import InputError
from jbandit.pytree import Record
from jbandit.random.beta import beta
from jbandit.random.order import Order, check_index
from jbandit.random.streams import Rng


class Tally(Record):
    """The state of an index policy.

    Attributes:
        setting: the arms, the horizon and any graph or groups.
        order: the random order of the arms that breaks this run's ties.
        counts: for each arm, how many rewards its estimate rests on.
        sums: for each arm, the sum of those rewards.
    """

    setting: Setting
    order: Order
    counts: Array
    sums: Array

    @classmethod
    def start(cls, setting: Setting, rng: Rng, **more: Any) -> Self:
        """An empty tally. `more` fills the fields that a subclass adds."""
        zeros = jnp.zeros(setting.arms)
        return cls(setting, Order.draw(rng.draws, setting.arms), zeros, zeros, **more)

    @property
    def means(self) -> Array:
        """Each arm's mean; 0 before its first observation."""
        return self.sums / self.counts.clip(min=1)

    def add(self, counts: Array, sums: Array) -> Self:
        """The tally with more observations in it."""
        return self.replace(counts=self.counts + counts, sums=self.sums + sums)

    def best(self, index: Array, among: Array | None = None) -> Array:
        """An arm that has no observation, or else the one with the highest index.

        Where an action is several arms, it is the best set or list by those scores.
        """
        check_index(index, len(self.counts))
        scores = jnp.where(self.counts > 0, index, jnp.inf)
        return self.highest(scores if among is None else jnp.where(among, scores, -jnp.inf))

    def highest(self, scores: Array) -> Array:
        """The action with the highest scores, whether or not its arms have been observed."""
        return self.setting.action_space.best(scores, self.order)


class IndexPolicy(Policy):
    """Try each arm, then always pull the one with the highest `index`.

    On `Sets` and on a `Cascade`, it plays the best set or list by that index.

    Examples:
        >>> class Greedy(IndexPolicy):
        ...     def index(self, state, t):
        ...         return state.means
    """

    action_spaces: ClassVar[tuple[type[Space], ...]] = BY_SCORES

    def index(self, state: State, t: Array) -> Array:
        """Each arm's index in round t. Its value for an unobserved arm is ignored.

        A policy that samples, with a `select` of its own, needs none.
        """
        raise InputError(f"{self.name} must define index(state, t), or a select of its own")

    def init(self, setting: Setting, rng: Rng) -> State:
        return Tally.start(setting, rng)

    def select(self, state: State, t: Array, rng: Rng) -> Array:
        return state.best(self.index(state, t))

    def update(self, state: State, observation: Observation, rng: Rng) -> State:
        return state.add(observation.counts, observation.sums)

    def _abilities(self) -> Abilities:
        return dataclasses.replace(super()._abilities(), tries_each_arm=True, off_policy=True)

    def index_for_ledger(self, state: State, t: Array) -> Array | None:
        if type(self).index is IndexPolicy.index:
            return None
        index = jnp.asarray(self.index(state, t), float)
        return jnp.where(state.counts > 0, index, 0) if isinstance(state, Tally) else index


def best_posterior_draw(state: Tally, means: Array, rng: Rng) -> Array:
    """Try each arm, then pull the highest draw from a Beta posterior around these means."""
    return state.best(beta(rng.draws, *posterior_around(state, means)))


def posterior_around(state: Tally, means: Array) -> tuple[Array, Array]:
    check_index(means, len(state.counts))
    means = jnp.where(state.counts > 0, jnp.clip(means, 0, 1), 0)
    return means * state.counts + 1, (1 - means) * state.counts + 1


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
        chance = observation.chance
        chance = self.chances(state, observation.t) if chance is None else chance
        weights = jnp.where(observation.counts > 0, 1 / chance, 0)
        return state.add(weights * observation.counts, weights * observation.sums)

    def chance_of_pull(self, state: Tally, t: Array, arm: Array) -> Array | None:
        return self.chances(state, t)[arm] if self.feedback in ("bandit", "groups") else None


def draw_arm(chances: Array, rng: Rng) -> Array:
    """If a chance is NaN, the answer is no arm."""
    running = jnp.cumsum(chances)
    return len(chances) - (running > rng.draws.uniform() * running[-1]).sum()

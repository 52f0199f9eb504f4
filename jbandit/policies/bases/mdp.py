"""The counts of an MDP's moves, and the policies that plan on a model made from them."""

import abc
from typing import Any, Self

import jax.numpy as jnp
from jax import Array

from jbandit.core.episodes import EpisodeTable
from jbandit.core.policy import Policy
from jbandit.core.setting import Observation, Setting
from jbandit.errors import InputError
from jbandit.numerics.logarithms import ln
from jbandit.numerics.planning import best_table
from jbandit.pytree import Record, require_shape
from jbandit.random.beta import beta, gamma
from jbandit.random.streams import Rng, Stream


class Visits(Record):
    """The state of an `MDPPolicy`: what all the steps so far have shown. It may hold noise.

    Attributes:
        setting: its `action_space` has the number of `steps`, `states` and `arms`.
        moves: how often each action led from each state to each, as S × A × S.
        wins: the sum of the rewards of each action in each state, as S × A.
    """

    setting: Setting
    moves: Array
    wins: Array

    @classmethod
    def start(cls, setting: Setting, **more: Any) -> Self:
        """No steps yet. `more` fills the fields that a subclass adds."""
        shape = setting.action_space.states, setting.arms
        return cls(setting, jnp.zeros((*shape, shape[0])), jnp.zeros(shape), **more)

    @property
    def counts(self) -> Array:
        """How often each action was taken in each state, but at least 1."""
        return self.moves.sum(axis=2).clip(min=1)

    @property
    def means(self) -> Array:
        """The mean rewards, within [0, 1]."""
        return (self.wins / self.counts).clip(0, 1)

    @property
    def transitions(self) -> Array:
        """The shares of the positive moves, which are equal where there are none."""
        moves = self.moves.clip(min=0)
        total = moves.sum(axis=2, keepdims=True)
        return jnp.where(total > 0, moves * (1 / total), 1 / len(moves))

    def add(self, observation: Observation) -> Self:
        """With this episode's steps too."""
        path = observation.details
        here, actions = path.states[:-1], path.actions(observation.arm)
        return self.replace(
            moves=self.moves.at[here, actions, path.states[1:]].add(1),
            wins=self.wins.at[here, actions].add(path.rewards),
        )

    def sampled(self, stream: Stream) -> tuple[Array, Array]:
        """Rows from Dirichlet(moves + 1/S), and mean rewards from Beta(1 + wins, 1 + losses)."""
        stream, shapes = stream.take(), self.moves + 1 / len(self.moves)
        # Gamma(s) is Gamma(s + 1) · U^(1/s).
        shrink = jnp.exp(ln(stream.at(0).rekeyed().uniform(shapes.shape)) / shapes)
        weights = gamma(stream.at(1).rekeyed(), shapes + 1) * shrink
        losses = (self.moves.sum(axis=2) - self.wins).clip(min=0)
        rewards = beta(stream.at(2).rekeyed(), 1 + self.wins, 1 + losses)
        return weights * (1 / weights.sum(axis=2, keepdims=True)), rewards


class MDPPolicy(Policy):
    """Count the steps of all episodes, and in each play the best table of a `model`.

    No value is planned to exceed the steps that are left, and ties are broken afresh each time.

    Examples:
        >>> class Curious(MDPPolicy):
        ...     def model(self, state, t, rng):
        ...         return state.transitions, state.means + 1 / state.counts
    """

    action_spaces = (EpisodeTable,)

    @abc.abstractmethod
    def model(self, state: Any, t: Array, rng: Rng) -> tuple[Array, Array]:
        """The transitions and rewards to plan on in episode t: a draw, or estimates and a bonus."""

    def init(self, setting: Setting, rng: Rng) -> Any:
        return Visits.start(setting)

    def select(self, state: Visits, t: Array, rng: Rng) -> Array:
        model, demand = self.model(state, t, rng), f"{self.label}: model must return"
        if not isinstance(model, tuple) or len(model) != 2:
            raise InputError(f"{demand} the transitions and the rewards")
        require_shape(model[0], state.moves.shape, f"{demand} the transitions first")
        require_shape(model[1], state.wins.shape, f"{demand} the rewards second")
        steps, states = state.setting.action_space.shape
        words = rng.draws.take().spread((-(-steps // 2), states)).bits()  # each breaks one tie
        return best_table(*model, jnp.concatenate(words)[:steps] * 2.0**-32)[0]

    def update(self, state: Any, observation: Observation, rng: Rng) -> Any:
        return state.add(observation)

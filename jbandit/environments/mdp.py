"""Tabular Markov decision processes, in which a round is one person's whole episode."""

from collections.abc import Iterable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit._jax.branching import choose
from jbandit.core.environment import Environment, Forwarding
from jbandit.core.episodes import Episode, EpisodeTable
from jbandit.core.parameters import as_numbers
from jbandit.core.plan import State
from jbandit.core.spaces import Feedback
from jbandit.core.traits import Traits
from jbandit.environments.arms import check_arms, split_names
from jbandit.errors import InputError
from jbandit.limits import whole_number
from jbandit.numerics.planning import best_table, values_of
from jbandit.pytree import static
from jbandit.random.streams import Stream

_ROUNDING = 1e-6  # by which a row may miss 1, as one of float32 numbers can


class MDP(Environment):
    """Each round is an episode of so many steps, so the horizon counts episodes.

    An action is a table with the action for each step and state, and the feedback is the `Episode`.
    A round's regret is the best table's value less that table's, which is exact.

    Args:
        transitions: the chance of each next state, as states × actions × states.
        rewards: the chance that a step pays 1, as states × actions.
        steps: in an episode.
        start: the state in which each begins.
        names: the actions' names.

    Examples:
        >>> import jbandit as jb
        >>> stay_or_move = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]
        >>> problem = MDP(stay_or_move, [[0.1, 0], [0.9, 0]], steps=5)
        >>> result = jb.simulate(jb.PSRL(), problem, horizon=100)
    """

    transitions: Any
    rewards: Any
    start: Any
    steps: int = static()

    def __init__(
        self,
        transitions: Any,
        rewards: Any,
        steps: int = 20,
        start: int = 0,
        *,
        names: Iterable[Any] | None = None,
    ) -> None:
        rewards = as_numbers("the rewards", rewards, 2)
        space = EpisodeTable(rewards.shape[1], (steps, len(rewards)))
        transitions = as_numbers("the transitions", transitions, 3)
        if transitions.shape != (shape := (*rewards.shape, len(rewards))):
            raise InputError(
                f"rewards of states × actions {rewards.shape} need transitions of states × actions "
                f"× next states {shape}, not {transitions.shape}"
            )
        check_arms(space.arms, names := split_names(None, names)[1])
        totals = transitions.sum(axis=2)
        for fine, shown, fault in (
            ((rewards >= 0) & (rewards <= 1), rewards, "the mean reward is {:g}, outside [0, 1]"),
            (~(transitions < 0).any(axis=2), transitions.min(axis=2), "one chance is {:g}"),
            (abs(totals - 1) <= _ROUNDING, totals, "the chances add up to {:.9g}, and not to 1"),
        ):
            for state, action in np.argwhere(~fine)[:1]:
                named = repr(names[action]) if names else action
                cause = fault.format(shown[state, action])
                raise InputError(f"in state {state} under action {named}, {cause}")
        start = whole_number("the start", start, 0, space.states - 1)
        self.assign(transitions=transitions / totals[..., None], rewards=rewards, names=names)
        self.assign(start=np.int64(start), steps=space.steps)

    @staticmethod
    def random(rng: np.random.Generator, states: int, actions: int, steps: int = 20) -> "MDP":
        """Rows from Dirichlet(1/states), which lead to few states each, and uniform mean rewards.

        Examples:
            >>> from jbandit import Prior, Problem
            >>> problem = Problem(Prior(lambda rng: MDP.random(rng, states=5, actions=3)))
        """
        space = EpisodeTable(actions, (steps, states))
        shape, shares = (space.states, space.arms), np.full(space.states, 1 / space.states)
        return MDP(rng.dirichlet(shares, shape), rng.uniform(size=shape), steps)

    def action_space(self) -> EpisodeTable:
        states, actions = self.rewards.shape[-2:]
        return EpisodeTable(actions, (self.steps, states))

    def init(self, stream: Stream) -> Array:
        """The best value."""
        lots = jnp.zeros((self.steps, len(self.rewards)))
        return best_table(*self._model, lots)[1][self.start]

    def step(
        self, state: State, t: Array, context: Any, action: Array, stream: Stream
    ) -> tuple[State, Feedback]:
        transitions, rewards = self._model

        def move(here: Array, row: tuple[Array, Array]) -> tuple[Array, tuple[Array, Array]]:
            actions, (lot, toss) = row
            running = jnp.cumsum(transitions[here, actions[here]])
            there = (running[:-1] < lot * running[-1]).sum()
            return there, (there, toss < rewards[here, actions[here]])

        start, lots = jnp.asarray(self.start), stream.uniform((self.steps, 2))
        states, paid = lax.scan(move, start, (action, lots))[1]
        return state, self.action_space().feedback(action, Episode(jnp.append(start, states), paid))

    def regret(self, state: Array, t: Array, context: Any, action: Array) -> Array:
        return jnp.maximum(state - values_of(action, *self._model)[self.start], 0)

    def neighbour(self, first: Array, last: Array) -> Environment:
        return _Strayed(self, first, last)

    @property
    def _model(self) -> tuple[Array, Array]:
        return jnp.asarray(self.transitions), jnp.asarray(self.rewards)

    def _traits(self) -> Traits:
        own = type(self) in (MDP, RiverSwim)
        return super()._traits().but(trusted=own, widest_gap=self.steps if own else np.nan)


class RiverSwim(MDP):
    """A chain of states, where a little is earned by drifting left and much at the far right.

    Left always moves left, and pays 1 with the chance 0.005 in the first state. Right moves on,
    stays and goes back with the chances 0.35, 0.6 and 0.05. In the first state it moves on with
    0.6, and in the last it stays with 0.6 and pays 1. Strehl and Littman (2008), with the numbers
    of Osband, Russo and Van Roy (2013).

    Examples:
        >>> RiverSwim(states=6, steps=20).action_space()
        EpisodeTable(arms=2, shape=(20, 6))
    """

    def __init__(self, states: int = 6, steps: int = 20) -> None:
        states = EpisodeTable(2, (steps, whole_number("a river's states", states, 2, 2**62))).states
        left, right = np.eye(states, k=-1), np.zeros((states, states))
        for offset, chance in ((1, 0.35), (0, 0.6), (-1, 0.05)):
            right += chance * np.eye(states, k=offset)
        left[0, 0], right[0, :2], right[-1, -2:] = 1, (0.4, 0.6), (0.4, 0.6)
        rewards = np.zeros((states, 2))
        rewards[0, 0], rewards[-1, 1] = 0.005, 1
        super().__init__(np.stack([left, right], axis=1), rewards, steps, names=("left", "right"))


class _Strayed(Forwarding):
    """In some rounds, the person goes to the state that they would have seen least, and stays.

    Every second one is paid in each step, which moves the sums most, and the rest get 1 − r.
    """

    first: Array
    last: Array

    def step(
        self, state: State, t: Array, context: Any, action: Array, stream: Stream
    ) -> tuple[State, Feedback]:
        space: Any = self.action_space()
        state, fed = self.environment.step(state, t, context, action, stream)
        states, rewards = fed.details.states, fed.details.rewards
        # The first step counts more, since a person who took the same one would not differ in it.
        visits = jnp.zeros(space.states).at[states].add(1).at[states[1]].add(0.5)
        other = Episode(states.at[1:].set(visits.argmin()), jnp.where(t % 2, 1, 1 - rewards))
        return state, choose(
            (self.first <= t) & (t <= self.last), space.feedback(action, other), fed
        )

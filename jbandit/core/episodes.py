"""An action that is a whole episode's table, and the path that comes of it."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit._jax.settings import is_traced
from jbandit.core.parameters import as_numbers
from jbandit.core.spaces import ActionTable, Feedback
from jbandit.errors import InputError
from jbandit.limits import MAX_ACTIONS, MAX_STATES, MAX_STEPS, MAX_TRANSITIONS, whole_number
from jbandit.pytree import Record


class Episode(Record):
    """One person's path, which a policy finds in its observation's `details`.

    Attributes:
        states: the state before each step, and then the last one.
        rewards: what each step paid.
    """

    states: Any
    rewards: Any

    def actions(self, table: Array) -> Array:
        """What the table did in each step."""
        return table[jnp.arange(len(table)), self.states[:-1]]


class EpisodeTable(ActionTable):
    """An action is a table of `shape` (steps, states), with one of the `arms` in each entry."""

    played_by = "psrl and ucbvi play episodes, and dp-psrl does so privately"

    def __post_init__(self) -> None:
        steps = whole_number("the number of steps", self.shape[0], 1, MAX_STEPS)
        states = whole_number("the number of states", self.shape[1], 1, MAX_STATES)
        actions = whole_number("the number of actions", self.arms, 1, MAX_ACTIONS)
        what, advice = "states × actions × states", "; merge some states or actions"
        whole_number(what, states * actions * states, 1, MAX_TRANSITIONS, advice)
        self.assign(arms=actions, shape=(steps, states))

    @property
    def steps(self) -> int:
        return self.shape[0]

    @property
    def states(self) -> int:
        return self.shape[1]

    def blank_outcome(self) -> Episode:
        return Episode(np.zeros(self.steps + 1), np.zeros(self.steps))

    def checked_outcome(self, given: Any) -> Episode:
        pair = (given.states, given.rewards) if isinstance(given, Episode) else given
        demand = f"an episode is a pair: its {self.steps + 1} states, and its {self.steps} rewards"
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(demand)
        states, rewards = (as_numbers("an episode's parts", x, traceable=True) for x in pair)
        if (len(states), len(rewards)) != (self.steps + 1, self.steps):
            raise InputError(f"{demand}; this has {len(states)} and {len(rewards)}")
        if not is_traced(states) and not np.isin(states, range(self.states)).all():
            raise InputError(f"a state must be a whole number from 0 to {self.states - 1}")
        return Episode(states, rewards)

    def feedback(self, action: Array, outcome: Episode) -> Feedback:
        """The counts and sums are each action's. A state or a reward out of range gives NaN."""
        states, rewards = jnp.asarray(outcome.states), jnp.asarray(outcome.rewards, float)
        known = (states >= 0) & (states < self.states) & (states.astype(int) == states)
        fine = known.all() & ((rewards >= 0) & (rewards <= 1)).all()
        path = Episode(states.astype(int), rewards)
        taken = path.actions(action) == jnp.arange(self.arms)[:, None]
        sums = jnp.where(taken, rewards, 0).sum(axis=1)
        return Feedback(jnp.where(fine, rewards.sum(), jnp.nan), taken.sum(axis=1), sums, path)

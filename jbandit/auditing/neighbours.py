"""The same environment with one other person in it, or with all of them others."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jbandit._jax.branching import choose
from jbandit.core.environment import Environment, Forwarding
from jbandit.core.plan import State
from jbandit.core.rounds import paid
from jbandit.core.spaces import address_of
from jbandit.core.traits import Traits
from jbandit.random.streams import RunStreams, Stream


class Neighbour(Forwarding):
    """A fixed table of people, in which those from the first to the last round are replaced.

    The environment's own `neighbour` says by whom. A person has the same luck in all their rounds,
    so that the changes in those add up instead of cancelling.
    """

    luck: RunStreams
    redraws: bool  # whether the others also bring contexts of their own
    first: Any = 0
    last: Any = 0
    alone: Any = False  # whether just the first round's person is replaced

    def context(self, state: State, t: Array, stream: Stream) -> Any:
        own, inside = self.luck.contexts.at(self.person(t)), (self.first <= t) & (t <= self.last)
        ours = self.environment.context(state, t, own.fresh())
        other = (own.rekeyed() if self.redraws else own).fresh()
        return choose(inside & self._replaced(t), self._others.context(state, t, other), ours)

    def init(self, stream: Stream) -> State:
        return self.environment.init(self.luck.environment.fresh())

    def step(self, state: State, t: Array, context: Any, action: Array, stream: Stream) -> Any:
        own = self.luck.rewards.at(self.person(t), *address_of(action))
        both = (paid(x, state, t, context, action, own) for x in (self._others, self.environment))
        return choose(self._replaced(t), *both)

    @property
    def _others(self) -> Environment:
        return self.environment.neighbour(jnp.asarray(self.first), jnp.asarray(self.last))

    def _replaced(self, t: Array) -> Array:
        return jnp.logical_not(self.alone) | (
            self.person(t) == self.person(jnp.asarray(self.first))
        )

    def _traits(self) -> Traits:
        return super()._traits().but(trusted=False)

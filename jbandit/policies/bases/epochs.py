"""Epochs in which a set of arms is pulled in turn, and the elimination policies built on them."""

import abc
from typing import Self

import jax.numpy as jnp
from jax import Array

from jbandit._jax.branching import when
from jbandit.core.plan import FOREVER, Plan
from jbandit.core.policy import PlanPolicy
from jbandit.core.setting import Observation, Setting
from jbandit.pytree import Record
from jbandit.random.order import Order
from jbandit.random.streams import Rng


class Epoch(Record):
    """A stretch of rounds in which the arms that are still playing take turns.

    Attributes:
        number: the epoch's position, from 1.
        playing: which arms take part, as booleans.
        lineup: all the arms, with those that play first and in their order.
        length: how many pulls each of those gets.
        played: how many of the epoch's rounds have passed.
        sums: each arm's true sum in this epoch. A private policy releases it through a mechanism.
    """

    number: Array
    playing: Array
    lineup: Array
    length: Array
    played: Array
    sums: Array

    @classmethod
    def start(cls, number: Array, playing: Array, length: Array, order: Array) -> Self:
        """Begin an epoch in which the arms take turns as `order` lists them."""
        plays = playing[order]
        place = jnp.where(plays, plays.cumsum(), plays.sum() + (~plays).cumsum()) - 1
        length = jnp.ceil(jnp.clip(length, 1, FOREVER // plays.sum())).astype(int)
        lineup = jnp.zeros_like(order).at[place].set(order)
        return cls(number, playing, lineup, length, jnp.zeros((), int), jnp.zeros(len(order)))

    @property
    def size(self) -> Array:
        """How many arms are playing."""
        return self.playing.sum()

    @property
    def width(self) -> Array:
        """2^−number: the precision that the epoch aims at."""
        return 1 / (1 << self.number)

    @property
    def rounds_left(self) -> Array:
        """How many rounds remain in the epoch."""
        return self.size * self.length - self.played

    def plan(self) -> Plan:
        """The rest of the epoch."""
        turn = jnp.arange(len(self.lineup))
        turn = jnp.where(turn < self.size, (turn + self.played) % self.size, turn)
        return Plan(self.lineup[turn], self.size, self.rounds_left)

    def record(self, observation: Observation) -> Self:
        """The epoch after these rounds."""
        return self.replace(
            played=self.played + observation.rounds, sums=self.sums + observation.sums
        )

    def within(self, margin: Array, sums: Array) -> Array:
        """The playing arms whose mean is at most `margin` below the best, given their sums."""
        best = jnp.where(self.playing, sums, -jnp.inf).max()
        return self.playing & (best - sums <= margin * self.length)


class Epochs(Record):
    setting: Setting
    order: Array
    epoch: Epoch


class EliminationPolicy(PlanPolicy):
    """Pull the survivors in turn for an epoch, drop some on its rewards alone, and repeat."""

    @abc.abstractmethod
    def epoch_length(self, number: Array, survivors: Array, setting: Setting) -> Array:
        """The pulls of each survivor in epoch 1, 2, …; it is rounded up."""

    @abc.abstractmethod
    def survivors(self, epoch: Epoch, setting: Setting, rng: Rng) -> Array:
        """Which arms go on after this finished epoch, as booleans."""

    def init(self, setting: Setting, rng: Rng) -> Epochs:
        order = Order.draw(rng.draws, setting.arms).lineup()
        first = self._epoch(jnp.ones((), int), jnp.ones(setting.arms, bool), setting, order)
        return Epochs(setting, order, first)

    def plan(self, state: Epochs, t: Array) -> Plan:
        return state.epoch.plan()

    def update(self, state: Epochs, observation: Observation, rng: Rng) -> Epochs:
        def following(epoch: Epoch) -> Epoch:
            survivors = self.survivors(epoch, state.setting, rng)
            return self._epoch(epoch.number + 1, survivors, state.setting, state.order)

        epoch = state.epoch.record(observation)
        return state.replace(epoch=when(epoch.rounds_left == 0, following, epoch))

    def _epoch(self, number: Array, playing: Array, setting: Setting, order: Array) -> Epoch:
        return Epoch.start(
            number, playing, self.epoch_length(number, playing.sum(), setting), order
        )

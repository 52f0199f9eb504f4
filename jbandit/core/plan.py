"""A policy's promise about its coming pulls."""

import jax.numpy as jnp
from jax import Array

from jbandit.core.record import Record

FOREVER = 2**52  # a number of rounds that is past every horizon, and still exact as a float


class Plan(Record):
    """A promise to pull some arms in turn, whatever they pay.

    Attributes:
        arms: distinct arms, in the order of their turns.
        size: how many of them, from the first, take part.
        rounds: how long the promise holds.
    """

    arms: Array
    size: Array
    rounds: Array

    @classmethod
    def repeat(cls, arm: Array, rounds: Array) -> "Plan":
        """Pull one arm for this many rounds."""
        return cls(jnp.reshape(arm, 1), jnp.asarray(1), jnp.asarray(rounds, int))

    def all_shares(self) -> Array:
        """How often each of `arms` is pulled in all."""
        return self.shares(self.rounds)

    def shares(self, rounds: Array) -> Array:
        """How often each of `arms` is pulled in the plan's first rounds."""
        if len(self.arms) == 1:
            return jnp.reshape(rounds, 1)
        turn = jnp.arange(len(self.arms))
        return jnp.where(turn < self.size, rounds // self.size + (turn < rounds % self.size), 0)

    def split(self, rounds: Array) -> tuple["Plan", "Plan"]:
        """The plan's first rounds, and the rest."""
        turn = jnp.arange(len(self.arms))
        later = self.arms[jnp.where(turn < self.size, (turn + rounds) % self.size, turn)]
        return self.replace(rounds=rounds), self.replace(arms=later, rounds=self.rounds - rounds)

    def per_arm(self, values: Array, arms: int) -> Array:
        """Move values from the order of `arms` to the order of the problem's arms.

        The value of an arm that does not exist is lost, which is how the engines notice it.
        """
        if len(self.arms) == 1:
            return jnp.where(jnp.arange(arms) == self.arms[0], values[0], 0)
        places = jnp.zeros(arms, values.dtype).at[self.arms]
        return places.add(values, mode="drop", wrap_negative_indices=False)

"""What can go wrong inside a compiled run, where nothing can be raised."""

import enum

import jax.numpy as jnp
from jax import Array


class Fault(enum.IntFlag):
    """A run carries the faults that it has met as the bits of one number."""

    PARAMETER = enum.auto()
    ARM = enum.auto()
    REWARD = enum.auto()
    SETTING = enum.auto()
    HORIZON = enum.auto()
    OFF_PLAN = enum.auto()

    def unless(self, fine: Array) -> Array:
        return jnp.where(fine, jnp.int8(0), jnp.int8(self))


_CAUSES = {
    Fault.PARAMETER: "a traced value is out of range: ε and ρ must be positive, means in "
    "[0, 1], and the seed and run at least 0",
    Fault.ARM: "{policy} chose an arm that does not exist; is its index NaN on some arm, "
    "or its choice not a whole number from 0?",
    Fault.REWARD: "{rewards} paid a reward outside [0, 1]; rescale it, as privacy rests on it",
    Fault.SETTING: "{policy} changed the graph, groups or cliques that all runs share; "
    "start from a copy, such as jax.tree.map(jnp.copy, setting)",
    Fault.HORIZON: "every round of the horizon has been played",
    Fault.OFF_PLAN: "{policy} follows a plan, so update() must get the arm that select() gave",
}


def explain(faults: int, policy: str, rewards: str = "the caller") -> str:
    """The first of these faults, in words."""
    return _CAUSES[next(iter(Fault(faults)))].format(policy=policy, rewards=rewards)

"""What can go wrong inside a compiled run, where nothing can be raised."""

import enum

import jax.numpy as jnp
from jax import Array

from jbandit.core.setting import Support


class Fault(enum.IntFlag):
    """A run carries the faults that it has met as the bits of one number."""

    PARAMETER = enum.auto()
    ARM = enum.auto()
    REWARD = enum.auto()
    SETTING = enum.auto()
    HORIZON = enum.auto()
    OFF_PLAN = enum.auto()
    COIN = enum.auto()
    INFINITE = enum.auto()
    VERDICT = enum.auto()
    CROWDED = enum.auto()
    NOT_PENDING = enum.auto()
    PLAN = enum.auto()
    ACTION = enum.auto()

    @classmethod
    def of_support(cls, support: Support) -> "Fault":
        return (cls.COIN, cls.REWARD, cls.INFINITE)[support]

    def unless(self, fine: Array | bool) -> Array:
        return jnp.where(fine, jnp.int16(0), jnp.int16(self))


_CAUSES = {
    Fault.PARAMETER: "a traced value is out of range: ε and ρ must be positive, means in "
    "[0, 1], and the seed and run at least 0",
    Fault.ARM: "{policy} chose an arm that does not exist; is its index NaN on some arm, "
    "or its choice not a whole number from 0?",
    Fault.ACTION: "{policy} chose an action that is not valid; is a score NaN? A set needs "
    "distinct arms that exist, and must be an allowed one, also when an oracle gives it",
    Fault.REWARD: "{rewards} paid a reward outside [0, 1]; rescale it, as privacy rests on it",
    Fault.SETTING: "{policy} changed the graph, groups or cliques that all runs share; "
    "start from a copy, such as jax.tree.map(jnp.copy, setting)",
    Fault.HORIZON: "every round of the horizon has been played",
    Fault.OFF_PLAN: "{policy} follows a plan, so update() must get the arm that select() gave",
    Fault.COIN: "{rewards} paid a reward other than 0 or 1, where outcomes must be binary",
    Fault.INFINITE: "{rewards} paid a reward that is not a finite number",
    Fault.VERDICT: "{policy} gave a verdict whose arm or reason does not exist",
    Fault.CROWDED: "more outcomes are pending than `pending` allows; start with a larger one",
    Fault.NOT_PENDING: "that round was never assigned, or has its outcome already",
    Fault.PLAN: "{policy} made a false plan: in one of its rounds, select gives another arm; "
    "mend the plan, or use engine='rounds'",
}


def explain(faults: int, policy: str, rewards: str) -> str:
    """The first of these faults, in words."""
    return _CAUSES[next(iter(Fault(faults)))].format(policy=policy, rewards=rewards)

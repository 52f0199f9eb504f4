"""Which values rewards can take, and which a policy is valid on."""

import enum

import jax.numpy as jnp
from jax import Array

from jbandit.core.abilities import RULE, keeps


class Support(enum.IntEnum):
    """Each kind includes those before it, and `UNIT` is the default.

    A reward model declares its own as `support`, and a policy declares the widest that it is
    valid on as `accepts`. A subclass that changes the rule or the draw must say so again.

    Attributes:
        COINS: rewards of 0 or 1.
        UNIT: rewards from 0 to 1.
        UNBOUNDED: any number, with tails as light as a Gaussian's.
    """

    COINS = 0
    UNIT = 1
    UNBOUNDED = 2

    def __str__(self) -> str:
        return ("0 or 1", "in [0, 1]", "unbounded")[self]

    def holds(self, rewards: Array, count: Array | int = 1) -> Array:
        """Whether each number could be the sum of `count` such rewards."""
        if self is Support.UNBOUNDED:
            return jnp.isfinite(rewards)
        inside = (rewards >= 0) & (rewards <= count)
        return inside & (rewards % 1 == 0) if self is Support.COINS else inside


def support_of(rewards: object) -> Support:
    declared = _declared(rewards, "support")
    return (
        declared
        if keeps(type(rewards), "support", "draw", "total")
        else max(declared, Support.UNIT)
    )


def accepted_by(policy: object) -> Support:
    if getattr(policy, "takes_any_reward", False):
        return Support.UNBOUNDED
    declared = _declared(policy, "accepts")
    return declared if keeps(type(policy), "accepts", *RULE) else min(declared, Support.UNIT)


def _declared(owner: object, name: str) -> Support:
    value = getattr(owner, name, None)
    return value if isinstance(value, Support) else Support.UNIT

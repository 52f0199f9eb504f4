"""The contexts and rewards on which a policy is examined, where coin tosses will not do.

They lie far past any likely bound, so that a policy which clips them is at its worst case, and one
which does not is far past it.
"""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core.environment import Environment, Flipped, Forwarding
from jbandit.core.plan import State
from jbandit.core.policy import Policy, abilities
from jbandit.core.rounds import first_round
from jbandit.core.setting import Support
from jbandit.core.spaces import Feedback
from jbandit.environments.fixed import FixedArms
from jbandit.environments.problem import Problem
from jbandit.environments.rewards import Bernoulli
from jbandit.environments.turns import InTurns
from jbandit.pytree import static
from jbandit.random.streams import Stream

FAR = 1000.0
WORST_TURN = math.pi / 3  # with the opposite reward, this moves (xxᵀ, xy) the most


def extreme_rewards(policy: Policy, reach: float = FAR) -> tuple[float, float]:
    if not (ends := abilities(policy).clips):
        return 0.0, 1.0
    middle, half = (ends[1] + ends[0]) / 2, (ends[1] - ends[0]) / 2
    return middle - reach * half, middle + reach * half


class Stretched(Forwarding):
    """A table of coin tosses that pays one of two other rewards."""

    rewards: tuple[float, float]

    support = Support.UNBOUNDED

    def step(
        self, state: State, t: Array, context: Any, action: Array, stream: Stream
    ) -> tuple[State, Array]:
        state, toss = self.environment.step(state, t, context, action, stream)
        return state, jnp.where(Feedback.of(toss).reward == 0, *self.rewards)

    def neighbour(self, first: Array, last: Array) -> Environment:
        return self.replace(environment=self.environment.neighbour(first, last))


class People(Environment):
    """Each arm's features point somewhere in a plane, and it pays 0 or 1.

    In every third round from the first, all arms are alike, and a neighbour's features are turned
    from them: the worst case needs no luck. In other rounds some features are short.
    """

    arms: int = static()
    by_arm: bool = False  # whether a round has one row for all the arms
    turn: Any = 0.0
    angle: Any = 0.0

    support = Support.COINS

    def context(self, state: State, t: Array, stream: Stream) -> Array:
        angle, length = jnp.where(t % 3 == 1, 1, stream.uniform((2, self.arms)))
        angle, length = 2 * math.pi * angle + self.angle, jnp.where(length > 0.5, FAR, 2 * length)
        features = (length * jnp.stack([jnp.cos(angle), jnp.sin(angle)])).T
        return features[0] if self.by_arm else features

    def expected(self, state: State, t: Array, context: Array) -> Array:
        return jnp.full(self.arms, 0.5)

    def step(self, state: State, t: Array, context: Any, action: Array, stream: Stream) -> Any:
        return state, (t % 3 == 1) | (stream.uniform() < 0.5)

    def neighbour(self, first: Array, last: Array) -> Environment:
        return Flipped(self.replace(angle=self.turn), first, last)


def tables_for(policy: Policy, problem: Problem, seed: int, joint: bool) -> list[Environment]:
    """With the problem's arms, form of context and silos."""
    can, rng = abilities(policy), np.random.default_rng(seed)
    if can.sees_context:
        people = People(problem.arms, np.ndim(first_round(problem.environment).shown) == 1)
        tables: list[Environment] = [people.replace(turn=x * joint) for x in (WORST_TURN, 0.0)]
        reaches = [FAR, FAR]
    else:
        # Fair coins give rows that rise and fall at once, and unequal ones make arms drop out.
        chances = np.full(problem.arms, 0.5), rng.permutation(np.linspace(0.1, 0.9, problem.arms))
        tables = [FixedArms(Bernoulli(means)) for means in chances]
        # A policy that drops what is too large, instead of clipping it, shows nothing when far out.
        reaches = [FAR, FAR, 1, 1.5]
    if can.clips:
        tables = [
            Stretched(x, extreme_rewards(policy, n))
            for x, n in zip(tables * 2, reaches, strict=False)
        ]
    return [InTurns(table, can.rounds_protected, problem.census(1).silos) for table in tables]

"""Private policies for full information (Hu 2021, section 4.5)."""

import abc
from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from jbandit._jax.branching import when
from jbandit.core.parameters import Param
from jbandit.core.plan import Plan
from jbandit.core.policy import PlanPolicy
from jbandit.core.setting import Observation, Setting
from jbandit.privacy import laplace, report_noisy_max
from jbandit.privacy.guarantee import Guarantee
from jbandit.pytree import Record
from jbandit.random.order import Order
from jbandit.random.streams import Rng, Stream


class LeaderState(Record):
    """The epoch of one leader."""

    order: Order
    leader: Array
    number: Array  # from 0
    rounds_left: Array
    sums: Array


class NoisyLeaderPolicy(PlanPolicy):
    """Play one arm for epochs of 1, 2, 4, … rounds, chosen from the epoch before alone."""

    epsilon: Param
    feedback = "full"

    @abc.abstractmethod
    def next_leader(self, sums: Array, noise: Stream, order: Order) -> Array:
        """The private choice of an arm from an epoch's sums."""

    def init(self, setting: Setting, rng: Rng) -> LeaderState:
        order, zeros = Order.draw(rng.draws, setting.arms), jnp.zeros(setting.arms)
        return LeaderState(order, order.best(zeros), jnp.zeros((), int), jnp.ones((), int), zeros)

    def plan(self, state: LeaderState, t: Array) -> Plan:
        return Plan.repeat(state.leader, state.rounds_left)

    def update(self, state: LeaderState, observation: Observation, rng: Rng) -> LeaderState:
        def following(epoch: LeaderState) -> LeaderState:
            leader = self.next_leader(epoch.sums, rng.noise(epoch.number), epoch.order)
            number = epoch.number + 1
            return LeaderState(epoch.order, leader, number, 1 << number, jnp.zeros_like(epoch.sums))

        state = state.replace(
            rounds_left=state.rounds_left - observation.rounds, sums=state.sums + observation.sums
        )
        return when(state.rounds_left == 0, following, state)


class FTNL(NoisyLeaderPolicy):
    """Follow the noisy leader: Report Noisy Max, with Lap(2/ε), over each epoch's sums.

    Hu (2021), Algorithms 10 and 11. `as_printed` uses the thesis's Lap(1/ε), which is 2ε-DP.
    """

    _: KW_ONLY
    as_printed: bool = False

    name, title = "ftnl", "FTNL"

    def next_leader(self, sums: Array, noise: Stream, order: Order) -> Array:
        return report_noisy_max(sums, self.epsilon, noise, monotone=self.as_printed, order=order)

    def guarantee(self, setting: Setting) -> Guarantee:
        return Guarantee(
            "global", super().guarantee(setting).epsilon * (2 if self.as_printed else 1)
        )


class NaiveFTNL(NoisyLeaderPolicy):
    """FTNL's epochs, with every arm's sum released under Lap(K/ε).

    Hu (2021), section 4.5.
    """

    name, title = "naive-ftnl", "Naive-FTNL"

    def next_leader(self, sums: Array, noise: Stream, order: Order) -> Array:
        return order.best(laplace(sums, self.epsilon, noise, sensitivity=len(sums)))

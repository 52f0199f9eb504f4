"""Global privacy for any bandit policy, by holding each of its pulls for a while."""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit._jax.branching import when
from jbandit.core.parameters import Param
from jbandit.core.plan import Leap, Memo, Plan, State
from jbandit.core.policy import PlanPolicy, Policy, abilities
from jbandit.core.setting import Observation, Setting, Support
from jbandit.errors import InputError
from jbandit.policies.bases.blocks import whole_size
from jbandit.policies.wrappers.base import PrivateWrapper
from jbandit.privacy import laplace
from jbandit.pytree import Record
from jbandit.random.order import as_arms
from jbandit.random.streams import Rng


class HeldState(Record):
    inner: State
    number: Array  # from 1: the round as the policy inside counts it
    arm: Array
    played: Array
    secret: Array


class _HoldByHold(Leap["Held"]):
    """The policy's own plan, which does not pay if the holds are short."""

    planned = True

    def cost(self, policy: "Held", means: np.ndarray, setting: Setting) -> float:
        return 4 * float(setting.horizon) / max(math.ceil(1 / policy.epsilon), 1)

    def plan(
        self, policy: "Held", state: HeldState, memo: Memo, t: Array, rng: Rng
    ) -> tuple[Plan, Memo]:
        return policy.plan(state, t), None


class Held(PlanPolicy, PrivateWrapper):
    """Hold a bandit policy's arm for τ = ⌈1/ε⌉ rounds, and show it their mean plus Lap(1/(ετ)).

    The noisy mean is clipped to [0, 1], unless the policy sets `takes_any_reward`. The policy is
    told a horizon of ⌈T/τ⌉. After Asi, Raman and Talwar (2025).

    Examples:
        >>> from jbandit import TsallisINF
        >>> Held(TsallisINF(), [0.1, 1]).label
        'held-tsallis-inf'
    """

    policy: Policy
    epsilon: Param

    leaps_by = _HoldByHold()

    @property
    def label(self) -> str:
        return f"held-{self.policy.label}"

    def _inner_state(self, state: HeldState) -> State:
        return state.inner

    def chance_of_pull(self, state: HeldState, t: Array, arm: Array) -> None:
        """The policy inside is never late: it sees each hold before it picks the next."""

    def check(self) -> None:
        super().check()
        if abilities(self.policy).sees_context:
            raise InputError(f"Held cannot wrap {self.policy.label}, whose arm rests on a context")
        if abilities(self.policy).accepts is Support.COINS:
            raise InputError(f"{self.policy.label} needs rewards of 0 or 1, and Held shows means")

    def init(self, setting: Setting, rng: Rng) -> HeldState:
        shorter = setting.replace(horizon=-(-setting.horizon // self._length))
        inner = self.policy.init(shorter, self._inner_rng(rng))
        return self._begin(inner, jnp.ones((), int), rng.replace(draws=rng.draws.at(0).rekeyed()))

    def plan(self, state: HeldState, t: Array) -> Plan:
        return Plan.repeat(state.arm, self._length - state.played)

    def update(self, state: HeldState, observation: Observation, rng: Rng) -> HeldState:
        def following(state: HeldState) -> HeldState:
            mean = laplace(state.secret, self.epsilon, rng.noise(0, state.number)) / self._length
            reward = mean if self.policy.takes_any_reward else mean.clip(0, 1)
            shown = Observation.of_pull(state.number, state.arm, reward, len(observation.counts))
            inner = self.policy.update(state.inner, shown, _for_inner(rng, 0, state.number))
            return self._begin(inner, state.number + 1, rng)

        played, secret = state.played + observation.rounds, state.secret + observation.reward
        return when(played == self._length, following, state.replace(played=played, secret=secret))

    @property
    def _length(self) -> Array:
        return whole_size(1 / self.epsilon)

    def _begin(self, inner: State, number: Array, rng: Rng) -> HeldState:
        arm = self.policy.select(inner, number, _for_inner(rng, 1, number))
        return HeldState(inner, number, as_arms(arm), jnp.zeros((), int), jnp.zeros(()))


def _for_inner(rng: Rng, call: int, t: Array) -> Rng:
    return Rng(rng.draws.at(call).rekeyed().at(t).fresh(), rng.noise(1))

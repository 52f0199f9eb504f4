"""Global privacy for any bandit policy, by holding each of its pulls for a while."""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core.branching import when
from jbandit.core.errors import InputError
from jbandit.core.leap import Leap, Memo
from jbandit.core.observation import Observation
from jbandit.core.order import as_arms
from jbandit.core.parameters import Param
from jbandit.core.plan import Plan
from jbandit.core.protocol import PlanPolicy, Policy, State
from jbandit.core.record import Record
from jbandit.core.setting import Setting
from jbandit.core.stopping import refuse_stopping
from jbandit.core.streams import Rng
from jbandit.policies.bases.blocks import whole_size
from jbandit.policies.waiting import one_pull
from jbandit.privacy import laplace


class Hold(Record):
    inner: State
    number: Array  # from 1: the round as the policy inside counts it
    arm: Array
    played: Array
    secret: Array


class _HoldByHold(Leap):
    """The policy's own plan, which does not pay if the holds are short."""

    by_default = True

    def cost(self, policy: Policy, means: np.ndarray, setting: Setting) -> float:
        assert isinstance(policy, Held)
        return 4 * float(setting.horizon) / max(math.ceil(1 / policy.epsilon), 1)

    def plan(
        self, policy: Policy, state: Hold, memo: Memo, t: Array, rng: Rng
    ) -> tuple[Plan, Memo]:
        assert isinstance(policy, Held)
        return policy.plan(state, t), None


class Held(PlanPolicy):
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

    def check(self) -> None:
        if not isinstance(self.policy, Policy):
            raise InputError("Held takes a policy first, then epsilon")
        if self.policy.feedback != "bandit":
            raise InputError(f"Held wraps bandit policies, and {self.policy.label} is not one")
        refuse_stopping(self.policy, "Held")
        self.policy.check()

    def prepare(self, setting: Setting) -> Setting:
        return self.policy.prepare(setting)

    def init(self, setting: Setting, rng: Rng) -> Hold:
        shorter = setting.replace(horizon=-(-setting.horizon // self._length))
        inner = self.policy.init(shorter, rng.replace(privacy=rng.noise(1)))
        return self._begin(inner, jnp.ones((), int), rng.replace(draws=rng.draws.at(0).rekeyed()))

    def plan(self, state: Hold, t: Array) -> Plan:
        return Plan.repeat(state.arm, self._length - state.played)

    def update(self, state: Hold, observation: Observation, rng: Rng) -> Hold:
        def following(state: Hold) -> Hold:
            mean = laplace(state.secret, self.epsilon, rng.noise(0, state.number)) / self._length
            reward = mean if self.policy.takes_any_reward else mean.clip(0, 1)
            shown = one_pull(state.number, state.arm, reward, len(observation.counts))
            inner = self.policy.update(state.inner, shown, _for_inner(rng, 0, state.number))
            return self._begin(inner, state.number + 1, rng)

        played, secret = state.played + observation.rounds, state.secret + observation.reward
        return when(played == self._length, following, state.replace(played=played, secret=secret))

    @property
    def _length(self) -> Array:
        return whole_size(1 / self.epsilon)

    def _begin(self, inner: State, number: Array, rng: Rng) -> Hold:
        arm = self.policy.select(inner, number, _for_inner(rng, 1, number))
        return Hold(inner, number, as_arms(arm), jnp.zeros((), int), jnp.zeros(()))


def _for_inner(rng: Rng, call: int, t: Array) -> Rng:
    return Rng(rng.draws.at(call).rekeyed().at(t), rng.noise(1))

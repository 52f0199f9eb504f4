"""Policies whose regret is bounded on any table of rewards."""

import math

import jax
import jax.numpy as jnp
from jax import Array

from jbandit.core.parameters import Param
from jbandit.core.policy import Policy
from jbandit.core.setting import Observation
from jbandit.numerics.logarithms import ln
from jbandit.policies.bases.tally import SamplingPolicy, Tally
from jbandit.policies.wrappers.local import LocalPolicy
from jbandit.random.streams import Rng

_NEWTON_STEPS = 7


class EXP3(SamplingPolicy):
    """Draw from (1 − γ)·softmax(γG/K) + γ/K, G being each arm's importance-weighted earnings.

    With γ = min(1, √(K ln K/((e − 1)T))), external regret is at most 2.63√(TK ln K). After Auer,
    Cesa-Bianchi, Freund and Schapire (2002).
    """

    name, title = "exp3", "EXP3"

    def chances(self, state: Tally, t: Array) -> Array:
        arms, horizon = state.setting.arms, state.setting.horizon
        gamma = jnp.minimum(1, jnp.sqrt(arms * math.log(arms) / ((math.e - 1) * horizon)))
        return (1 - gamma) * jax.nn.softmax(gamma * state.sums / arms) + gamma / arms


class TsallisINF(SamplingPolicy):
    """Draw from t/(L − x)², L being each arm's importance-weighted losses and x making a sum of 1.

    External regret is at most 4√(KT) + 1, and regret on steady means is logarithmic. After
    Zimmert and Seldin (2021).
    """

    name, title = "tsallis-inf", "Tsallis-INF"

    def chances(self, state: Tally, t: Array) -> Array:
        losses = state.counts - state.sums
        distances = 1 + (losses - losses.min()) / jnp.sqrt(1.0 * t)
        for _ in range(_NEWTON_STEPS):  # on sum^(−½), which is nearly linear in x
            total = (distances**-2).sum()
            distances += total * (jnp.sqrt(total) - 1) / (distances**-3).sum()
        return distances**-2


class DPEXP3Lap(LocalPolicy):
    """EXP3 on r + Lap(1/ε), rescaled from [−b, 1 + b] with b = ln T/ε, or on 0 outside that.

    After Tossou and Dimitrakakis (2017).
    """

    epsilon: Param

    name, title = "dp-exp3-lap", "DP-EXP3-Lap"

    def wiring(self) -> tuple[Policy, Array, str]:
        return _EXP3OnReports(self.epsilon), self.epsilon, "laplace"


class _EXP3OnReports(EXP3):
    report_epsilon: Param
    takes_any_reward = True

    def update(self, state: Tally, observation: Observation, rng: Rng) -> Tally:
        room = ln(state.setting.horizon) / self.report_epsilon
        scaled = (observation.reward + room) / (2 * room + 1)
        kept = jnp.where((scaled >= 0) & (scaled <= 1), scaled, 0)
        return super().update(state, observation.replace(sums=observation.counts * kept), rng)

"""Elimination among fixed arms with features."""

import dataclasses

import jax.numpy as jnp
from jax import Array

from jbandit._jax.branching import rarely
from jbandit.core.abilities import Abilities
from jbandit.core.parameters import Param
from jbandit.core.plan import FOREVER, Plan
from jbandit.core.policy import PlanPolicy
from jbandit.core.setting import Observation, Setting
from jbandit.environments.features import check_width
from jbandit.errors import InputError
from jbandit.limits import check_at_least, check_risk
from jbandit.numerics.designs import g_optimal, whitened
from jbandit.numerics.logarithms import ln
from jbandit.pytree import Record
from jbandit.random.order import Order
from jbandit.random.streams import Rng

_ROUNDING = 1e-9


class Phase(Record):
    number: Array
    survivors: Array
    planned: Array  # each arm's pulls in this phase
    counts: Array
    sums: Array


class Phases(Record):
    setting: Setting
    order: Order
    phase: Phase


class PhasedElimination(PlanPolicy):
    """Pull a G-optimal design in phase ℓ, and drop the arms that it puts 2^(1−ℓ) below the best.

    An arm of weight w gets ⌈2·g·w·sd²·4^ℓ·ln(Kℓ(ℓ + 1)/risk)⌉ pulls, where g is the design's
    largest variance. Lattimore and Szepesvári (2020), Algorithm 12. The arms must be fixed.

    Attributes:
        sd: the noise is no heavier than a Gaussian's of this standard deviation.
        risk: the chance that the best arm is ever dropped; by default 1/T.
    """

    sd: Param = 1
    risk: Param = None

    name, title = "phased-elimination", "Phased elimination"
    takes_any_reward = True

    def init(self, setting: Setting, rng: Rng) -> Phases:
        order, everyone = Order.draw(rng.draws, setting.arms), jnp.ones(setting.arms, bool)
        return Phases(setting, order, self._phase(jnp.ones((), int), everyone, setting, order))

    def plan(self, state: Phases, t: Array) -> Plan:
        left = state.phase.planned - state.phase.counts
        arm = state.order.best(left > 0)
        return Plan.repeat(arm, left[arm])

    def update(self, state: Phases, observation: Observation, rng: Rng) -> Phases:
        def following(phase: Phase) -> Phase:
            z = whitened(_features(state.setting), phase.counts.astype(float))
            means = (z * (z * phase.sums[:, None]).sum(axis=0)).sum(axis=1)
            best = jnp.where(phase.survivors, means, -jnp.inf).max()
            near = (best - means) * (1 << phase.number) <= 2 + _ROUNDING
            return self._phase(phase.number + 1, phase.survivors & near, state.setting, state.order)

        phase = state.phase
        phase = phase.replace(
            counts=phase.counts + observation.counts, sums=phase.sums + observation.sums
        )
        return state.replace(phase=rarely((phase.counts >= phase.planned).all(), following, phase))

    def _phase(self, number: Array, survivors: Array, setting: Setting, order: Order) -> Phase:
        weights, variance = g_optimal(_features(setting), survivors, order.near_best)
        risk = 1 / setting.horizon if self.risk is None else self.risk
        confidence = ln(setting.arms * number * (number + 1.0) / risk)
        pulls = 2 * variance * (self.sd * (1 << number)) ** 2 * confidence
        planned = jnp.where(weights > 0, jnp.ceil(jnp.clip(weights * pulls, 1, FOREVER)), 0)
        # Nothing is left to learn with one survivor, with no features, or past all precision.
        settled = (survivors.sum() == 1) | (variance == 0) | (number > 52)
        last = FOREVER * (jnp.arange(setting.arms) == order.best(survivors))
        planned = jnp.where(settled, last, planned.astype(int))
        return Phase(number, survivors, planned, 0 * planned, jnp.zeros(setting.arms))

    def check(self) -> None:
        check_at_least("sd", self.sd, 0)
        check_risk(self.risk)

    def check_in(self, setting: Setting) -> None:
        if setting.features is None and setting.context_form:
            raise InputError(f"{self.label} needs fixed arms, as in Linear(theta, a K × d table)")
        check_width(setting.arms if setting.features is None else setting.features.shape[1])

    def _abilities(self) -> Abilities:
        return dataclasses.replace(super()._abilities(), sees_features=True)


def _features(setting: Setting) -> Array:
    """Arms without features have nothing in common."""
    return jnp.eye(setting.arms) if setting.features is None else jnp.asarray(setting.features)

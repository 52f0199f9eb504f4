"""A trial with response-adaptive randomisation, as a policy that is put together from its parts."""

import dataclasses
import math
from dataclasses import KW_ONLY
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core.abilities import Abilities
from jbandit.core.parameters import Param
from jbandit.core.plan import Leap, Memo, Plan
from jbandit.core.policy import Stopping, Verdict
from jbandit.core.setting import Observation, Setting, Support
from jbandit.core.spaces import NO_ARM
from jbandit.policies.bases.tally import draw_arm
from jbandit.pytree import option, static
from jbandit.random.order import Order
from jbandit.random.streams import Rng
from jbandit.trials import checks, rules
from jbandit.trials.allocation import Allocation
from jbandit.trials.course import Counts, Course, TrialState
from jbandit.trials.looks import Shuffled
from jbandit.trials.outcomes import Binary, ClippedNormal, Normal, OutcomeModel


class _LookByLook(Leap["BayesianTrial"]):
    """Between two pauses, the arms' patients are one multinomial draw."""

    same_pulls = False
    accepts = Support.COINS
    needs_steady_rewards = True
    planned = True

    def of(self, policy: "BayesianTrial") -> Self | None:
        """A leap gives sums of outcomes, which are all that a binary model needs."""
        return self if policy.outcome == "binary" else None

    def cost(self, policy: "BayesianTrial", means: np.ndarray, setting: Setting) -> float:
        return 0.0  # both engines spend most of their time on the same analyses

    def plan(
        self, policy: "BayesianTrial", state: TrialState, memo: Memo, t: Array, rng: Rng
    ) -> tuple[Plan, Memo]:
        rounds = jnp.maximum(jnp.minimum(state.pause, state.horizon) - t + 1, 1)
        return Shuffled.draw(state.analysis.allocation, rounds, rng.draws.take().rekeyed()), None


class BayesianTrial(Stopping):
    """Randomise by each arm's chance of being best; at each look, drop arms or stop.

    After the R package adaptr (Granholm et al. 2022). The private form is jbandit's own. The four
    thresholds, `softening` and `delay` may be `PerLook`, and `floor` and `ceiling` may be `PerArm`.

    Args:
        looks: after how many outcomes each analysis is made; by default ten, up to the horizon.
            One that lies past the horizon is made there.
        delay: how many more patients are randomised while a look waits for its outcomes.
        superiority: stop once an arm's chance of being best is above this. With a control, an
            arm whose chance of beating it is above this takes its place.
        inferiority: drop an arm whose same chance is below this.
        equivalence: stop once the chance that all arms lie within `margin` is above this. With
            a control, drop each arm that is so near it.
        futility: drop an arm whose chance of gaining under `margin` on the control is above this.
        softening: allocate in proportion to the chance of being best, to this power.
        floor: the least share of an active arm.
        control: the control arm's name or position.
        control_share: its fixed share. Or "sqrt" for 1/(1 + √k) beside k treatments, or "matched"
            for the weight of the best treatment. A word is kept as `control_rule`.
        epsilon: release each look's new sums under Laplace noise, and use nothing else.
        scale: multiply the looks by this, to sweep the trial's size.
        outcome: "binary", "normal", or an `OutcomeModel` of your own.
        lower_is_better: the best arm is the one with the lowest mean outcome.
        prior: for a binary outcome, the a and b of a Beta prior, or a pair for each arm.
        outcome_range: clip normal outcomes to this (low, high), as a private trial must.
        ceiling: the greatest share of an arm.
        fixed_shares: a `PerArm` of shares that do not adapt, with 0 for those that do.
        start_shares: a `PerArm` of the shares before the first analysis.
        rescale: as arms drop out, raise the "fixed" shares, or move the floors and ceilings, which
            are the "limits", or do "both".
        first_control_only: judge equivalence and futility only until the control is beaten.
        without_winner: if no arm has won, name the "best" so far, the "control" if it is still in,
            or "none".

    Examples:
        >>> BayesianTrial(range(300, 2001, 100), delay=100, floor=0.2, epsilon=[0.1, 1]).size
        2000
    """

    looks: Any = static(default=None)
    _: KW_ONLY
    delay: Param = 0
    superiority: Param = 0.99
    inferiority: Param = 0.01
    equivalence: Param = None
    futility: Param = None
    margin: Param = None
    softening: Param = 1
    floor: Param = 0
    control: Any = static(default=None)
    control_share: Param = None
    epsilon: Param = None
    scale: Param = None
    outcome: Any = option("binary")
    lower_is_better: bool = option(False)
    prior: Any = option(None)
    outcome_range: Any = option(None)
    ceiling: Param = None
    fixed_shares: Param = None
    start_shares: Param = None
    control_rule: Any = option(None)
    rescale: Any = option(None)
    first_control_only: bool = option(False)
    without_winner: str = option("best")

    name, title = "bayesian-trial", "Bayesian trial"
    reasons = rules.REASONS
    leaps_by = _LookByLook()

    @property
    def size(self) -> int:
        """The most patients that it can take, which is the horizon to give it."""
        return math.ceil(
            checks.looks_of(self)[-1] * np.max(1 if self.scale is None else self.scale)
        )

    @property
    def accepts(self) -> Support:
        return self._model._accepts

    @property
    def clips_to(self) -> tuple[float, float] | None:  # type: ignore[override]
        return self.outcome_range

    def check(self) -> None:
        checks.check_design(self)

    def prepare(self, setting: Setting) -> Setting:
        return setting.replace(control=checks.control_position(self.control, setting.names))

    def init(self, setting: Setting, rng: Rng) -> TrialState:
        horizon, count = jnp.asarray(setting.horizon), checks.USUAL_LOOKS
        looks = (
            jnp.arange(1, count + 1) * horizon / count
            if self.looks is None
            else jnp.array(checks.looks_of(self))
        )
        looks = jnp.ceil(looks * (1.0 if self.scale is None else self.scale)).astype(int)
        order = Order.draw(rng.draws, setting.arms)
        return self._course.start(
            jnp.minimum(looks, horizon), horizon, setting.control, order, self.start_shares
        )

    def select(self, state: TrialState, t: Array, rng: Rng) -> Array:
        return draw_arm(state.analysis.allocation, rng)

    def update(self, state: TrialState, observation: Observation, rng: Rng) -> TrialState:
        new = Counts(observation.counts, observation.sums)
        if self.outcome != "binary":  # so it is one patient's
            new = self._course.counted(
                observation.counts[None], jnp.asarray(observation.reward)[None]
            )
        return self._course.after(state, new, rng)

    def verdict(self, state: TrialState) -> Verdict:
        analysis, field = state.analysis, state.analysis.field
        chosen = state.order.best(analysis.best, field.active)
        if self.without_winner != "best":
            fallback: Any = NO_ARM
            if self.without_winner == "control" and (control := state.first_control) is not None:
                fallback = jnp.where(field.active[control], control, NO_ARM)
            won = field.active & (field.fates == rules.SUPERIORITY)
            chosen = jnp.where(won.any(), won.argmax(), fallback)
        estimates = self._course.posterior(analysis).mean
        return Verdict(state.is_over, chosen, field.reason, estimates, field.fates, state.shares)

    @property
    def _model(self) -> OutcomeModel:
        if isinstance(self.outcome, OutcomeModel):
            return self.outcome
        if self.outcome == "binary":
            return Binary(self.prior or (1, 1))
        return ClippedNormal(*self.outcome_range) if self.outcome_range else Normal()

    @property
    def _course(self) -> Course:
        limits = self.superiority, self.inferiority, self.equivalence, self.futility
        bounds = self.floor, self.ceiling, self.fixed_shares, self.control_share
        return Course(
            self._model,
            self.lower_is_better,
            Allocation(*bounds, self.control_rule, self.rescale),
            rules.Thresholds(*limits, self.first_control_only),
            self.softening,
            self.delay,
            self.margin,
            self.epsilon,
        )

    def in_usual_form(self) -> Self:
        checks.check_lists(self)
        if isinstance(self.control_share, str):
            return self.replace(control_share=None, control_rule=self.control_share)
        return self

    def check_in(self, setting: Setting) -> None:
        checks.check_on_arms(self, setting.arms, setting.control)

    def _abilities(self) -> Abilities:
        return dataclasses.replace(
            super()._abilities(),
            minimises=self.lower_is_better,
            in_own_units=self.outcome != "binary",
            fates=rules.FATES,
            looks=checks.count_of_looks(self),
        )

    def followed_up(self, state: TrialState, pulled: Array, rewards: Array, rng: Rng) -> TrialState:
        course = self._course
        return course.followed_up(state, state.secret + course.counted(pulled, rewards), rng)

"""A trial with response-adaptive randomisation, and rules for stopping at its looks."""

import dataclasses
import itertools
import math
from dataclasses import KW_ONLY
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit._jax.branching import when
from jbandit.core.abilities import Abilities
from jbandit.core.parameters import Param
from jbandit.core.plan import FOREVER, Leap, Memo, Plan
from jbandit.core.policy import Policy, Stopping, Verdict
from jbandit.core.setting import Observation, Setting, Support
from jbandit.errors import InputError, suggestion
from jbandit.limits import MAX_HORIZON, at_most, whole_number
from jbandit.policies.bases.tally import draw_arm
from jbandit.privacy import laplace
from jbandit.pytree import Record, static
from jbandit.random.order import Order
from jbandit.random.streams import Rng, Stream
from jbandit.trials import rules
from jbandit.trials.chances import Chances
from jbandit.trials.looks import Shuffled

MAX_LOOKS, MAX_TRIAL_ARMS = 2000, 20


class Counts(Record):
    patients: Array
    successes: Array


class Analysis(Record):
    """All that the looks so far have made public."""

    looks: Array  # how many
    known: Counts  # with noise on the successes
    releases: Array  # for each arm
    field: rules.ActiveArms
    allocation: Array
    best: Array  # each arm's chance of that


class TrialState(Record):
    order: Order
    horizon: Array
    first_control: Array | None
    looks: Array
    secret: Counts  # of all who are randomised
    at_looks: Counts  # look × arm: the same as it stood at each look
    pause: Array  # the next number of patients at which a look is taken or analysed
    analysis: Analysis


class _LookByLook(Leap[Policy]):
    """Between two pauses, the arms' patients are one multinomial draw."""

    same_pulls = False
    accepts = Support.COINS
    needs_steady_rewards = True
    by_default = True

    def cost(self, policy: Policy, means: np.ndarray, setting: Setting) -> float:
        return 0.0  # both engines spend most of their time on the same analyses

    def plan(
        self, policy: Policy, state: TrialState, memo: Memo, t: Array, rng: Rng
    ) -> tuple[Plan, Memo]:
        rounds = jnp.maximum(jnp.minimum(state.pause, state.horizon) - t + 1, 1)
        return Shuffled.draw(state.analysis.allocation, rounds, rng.draws.rekeyed()), None


class BayesianTrial(Stopping):
    """Randomise by each arm's chance of being best; at each look, drop arms or stop.

    Outcomes are 0 or 1, higher is better, and priors are Beta(1, 1). After the R package adaptr
    (Granholm et al. 2022). The private form is jbandit's own.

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
        control_share: its fixed share.
        epsilon: release each look's new successes under Lap(1/ε), and use nothing else.
        scale: multiply the looks by this, to sweep the trial's size.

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

    name = "bayesian-trial"
    reasons = rules.REASONS
    accepts = Support.COINS
    leaps_by = _LookByLook()

    @property
    def size(self) -> int:
        """The most patients that it can take, which is the horizon to give it."""
        return math.ceil(looks_of(self)[-1] * np.max(1 if self.scale is None else self.scale))

    def check(self) -> None:
        check_design(self)

    def _check_in(self, setting: Setting) -> None:
        check_on_arms(self, setting.arms)

    def prepare(self, setting: Setting) -> Setting:
        return setting.replace(control=control_position(self.control, setting.names))

    def init(self, setting: Setting, rng: Rng) -> TrialState:
        horizon, zeros, zero = jnp.asarray(setting.horizon), jnp.zeros(setting.arms), jnp.array(0)
        looks = (
            jnp.arange(1, 11) * horizon / 10 if self.looks is None else jnp.array(looks_of(self))
        )
        looks = jnp.ceil(looks * (1.0 if self.scale is None else self.scale)).astype(int)
        looks, open_ended = jnp.minimum(looks, horizon), jnp.array(rules.HORIZON)
        field = rules.ActiveArms(
            zeros == 0, setting.control, open_ended, jnp.full(setting.arms, open_ended)
        )
        nobody, even = Counts(zeros, zeros), zeros + 1 / setting.arms
        analysis = Analysis(zero, nobody, zeros, field, self._allocation(field, even), even)
        blank = jnp.zeros((len(looks), setting.arms))
        order = Order.draw(rng.draws, setting.arms)
        at_looks, control = Counts(blank, blank), setting.control
        return TrialState(order, horizon, control, looks, nobody, at_looks, looks[0], analysis)

    def select(self, state: TrialState, t: Array, rng: Rng) -> Array:
        return draw_arm(state.analysis.allocation, rng)

    def update(self, state: TrialState, observation: Observation, rng: Rng) -> TrialState:
        patients = state.secret.patients + observation.counts
        state = state.replace(secret=Counts(patients, state.secret.successes + observation.sums))
        return when(patients.sum() == state.pause, lambda state: self._pause(state, rng), state)

    def verdict(self, state: TrialState) -> Verdict:
        analysis = state.analysis
        a, b = self._posterior(analysis.known, analysis.releases)
        chosen = state.order.best(analysis.best, analysis.field.active)
        over, field = self._is_over(state, analysis), analysis.field
        return Verdict(over, chosen, field.reason, a / (a + b), field.fates)

    def _abilities(self) -> Abilities:
        return dataclasses.replace(super()._abilities(), fates=rules.FATES)

    def _followed_up(self, state: TrialState, counts: Array, sums: Array, rng: Rng) -> TrialState:
        """Add every patient since the last analysis to the estimates. Nothing is decided anew."""
        everyone = Counts(state.secret.patients + counts, state.secret.successes + sums)
        last, name = (
            state.analysis.looks - 1,
            len(state.looks) + everyone.patients.sum().astype(int),
        )
        new = everyone.successes - state.at_looks.successes[last]
        return state.replace(
            secret=everyone,
            at_looks=jax.tree.map(lambda x, now: x.at[last].set(now), state.at_looks, everyone),
            analysis=self._release(state.analysis, everyone.patients, new, rng.noise(name)),
        )

    def _is_over(self, state: TrialState, analysis: Analysis) -> Array:
        return (analysis.field.reason != rules.HORIZON) | (analysis.looks == len(state.looks))

    def _pause(self, state: TrialState, rng: Rng) -> TrialState:
        """Set aside the outcomes of a look that is reached, and analyse every look that is due."""
        n, secret, old = state.pause, state.secret, state.at_looks
        due = jnp.minimum(state.looks + self.delay, state.looks[-1]).astype(int)
        reached = (state.looks == n)[:, None]
        at_looks = Counts(
            jnp.where(reached, secret.patients, old.patients),
            jnp.where(reached, secret.successes, old.successes),
        )
        state, pauses = state.replace(at_looks=at_looks), jnp.append(state.looks, due)
        analysis = lax.while_loop(
            lambda analysis: (due[analysis.looks] <= n) & ~self._is_over(state, analysis),
            lambda analysis: self._analyse(state, analysis, rng),
            state.analysis,
        )
        state = state.replace(analysis=analysis, pause=jnp.where(pauses > n, pauses, FOREVER).min())
        over, nobody = self._is_over(state, analysis), 0 * secret.patients
        return when(over, lambda state: self._followed_up(state, nobody, nobody, rng), state)

    def _release(self, old: Analysis, patients: Array, new: Array, noise: Stream) -> Analysis:
        """Make known the new successes, which bring each arm to so many patients."""
        grew = patients > old.known.patients
        if self.epsilon is not None:
            new = jnp.where(grew, laplace(new, self.epsilon, noise, among=grew), 0)
        known = Counts(patients, old.known.successes + new)
        return old.replace(known=known, releases=old.releases + grew)

    def _analyse(self, state: TrialState, old: Analysis, rng: Rng) -> Analysis:
        look, totals = old.looks, state.at_looks.successes
        patients, new = state.at_looks.patients[look], totals[look] - (look > 0) * totals[look - 1]
        now = self._release(old, patients, new, rng.noise(look))
        chances = Chances.of(*self._posterior(now.known, now.releases), self.margin)
        limits = rules.Thresholds(
            self.superiority, self.inferiority, self.equivalence, self.futility
        )
        if state.first_control is None:
            field = rules.among_all(old.field, chances, limits)
        else:
            field = rules.against_control(
                old.field, state.first_control, chances, limits, state.order
            )
        best = chances.best(field.active)
        return Analysis(
            look + 1, now.known, now.releases, field, self._allocation(field, best), best
        )

    def _posterior(self, known: Counts, releases: Array) -> tuple[Array, Array]:
        """Under noise, the patients count for as many as would give the same variance without."""
        n, successes = known.patients, known.successes
        if self.epsilon is None:
            return 1 + successes, 1 + n - successes
        rate = jnp.clip(successes / n.clip(min=1), 0, 1)
        noise = 2 * releases / (self.epsilon * n.clip(min=1)) ** 2  # the variance that it adds
        edge = jnp.sqrt(noise).clip(1e-9, 0.5)  # a rate is never known to be nearer 0 or 1
        plausible = rate.clip(edge, 1 - edge)
        worth = n / (1 + n * noise / (plausible * (1 - plausible)))
        return 1 + worth * rate, 1 + worth * (1 - rate)

    def _allocation(self, field: rules.ActiveArms, best: Array) -> Array:
        fixed, share = jnp.zeros_like(field.active), 0.0
        if self.control_share is not None:
            fixed, share = fixed.at[field.control].set(True), self.control_share
        free = field.active & ~fixed
        weights = (best / jnp.where(free, best, 0).max().clip(min=1e-300)) ** self.softening
        return jnp.where(fixed, share, rules.allocation(weights, free, self.floor, 1 - share))


def looks_of(design: BayesianTrial) -> list[int]:
    if design.looks is None:
        raise InputError("this needs the trial's looks, as in BayesianTrial(range(100, 501, 100))")
    given = design.looks if np.iterable(design.looks) else [design.looks]
    looks = [whole_number("a look", n, 1, MAX_HORIZON) for n in at_most(MAX_LOOKS, "looks", given)]
    if not looks:
        raise InputError("a trial needs at least one look")
    for earlier, later in itertools.pairwise(looks):
        if later <= earlier:
            raise InputError(f"the looks must increase, but {later:,} comes after {earlier:,}")
    return looks


def check_design(design: BayesianTrial) -> None:
    if design.looks is not None:
        looks_of(design)
    ranges = {
        "delay": (0, MAX_HORIZON),
        "superiority": (0.5, 1),
        "inferiority": (0, 0.5),
        "softening": (0, 100),
        "scale": (1e-6, 1e6),
    } | dict.fromkeys(("equivalence", "futility", "margin", "floor", "control_share"), (0, 1))
    for name, (low, high) in ranges.items():
        if (value := getattr(design, name)) is not None and not low <= value <= high:
            raise InputError(f"{name} must lie between {low:g} and {high:g}, not {value:g}")
    if design.delay % 1:
        raise InputError(f"delay is a whole number of patients, not {design.delay:g}")
    for name in ("equivalence", "futility"):
        if getattr(design, name) is not None and design.margin is None:
            raise InputError(f"{name} needs a margin: the largest difference that does not matter")
    for name in ("futility", "control_share"):
        if getattr(design, name) is not None and design.control is None:
            raise InputError(f"{name} needs a control arm")
    if design.control_share is not None and not 0 < design.control_share < 1:
        raise InputError("control_share must leave patients both for the control and for the rest")


def check_on_arms(design: BayesianTrial, arms: int) -> None:
    whole_number("the number of arms in a trial", arms, 2, MAX_TRIAL_ARMS)
    fixed = design.control_share is not None
    least = design.floor * (arms - fixed) + (design.control_share if fixed else 0)
    if least > 1 and not math.isclose(least, 1):
        what = "the floors and the control's share" if fixed else f"the floors of {arms} arms"
        raise InputError(f"{what} sum to {least:g}, which is more than 1")
    if design.control is None and design.inferiority >= 1 / arms:
        raise InputError(f"inferiority must be under 1/{arms}, or it could drop all {arms} arms")


def control_position(control: object, names: tuple[str, ...]) -> np.int64 | None:
    if control is None:
        return None
    if not isinstance(control, str):
        return np.int64(whole_number("the control's position", control, 0, len(names) - 1))
    if control not in names:
        raise InputError(f"the control {control!r} is not an arm; {suggestion(control, names)}")
    return np.int64(names.index(control))

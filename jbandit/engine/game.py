"""One policy on one problem: the step that every way of playing shares."""

import jax
import jax.numpy as jnp
from jax import Array

from jbandit.core.abilities import built_in
from jbandit.core.errors import InputError
from jbandit.core.leap import Leap, Memo, leap_of
from jbandit.core.numerics import once
from jbandit.core.observation import Observation
from jbandit.core.plan import Plan
from jbandit.core.protocol import Policy, State
from jbandit.core.record import Record
from jbandit.core.setting import Setting
from jbandit.core.streams import RunStreams
from jbandit.engine.carrying import pack_first, pack_like, unpack
from jbandit.engine.faults import Fault
from jbandit.engine.recording import View
from jbandit.problems.rewards import Rewards, Rounds, sums


class Run(Record):
    """How far one run has come."""

    state: State  # the policy's, packed
    pulls: Array
    earned: Array | None  # by each arm; kept only if something will read it
    faults: Array

    def faults_after(self, t: Array) -> Array:
        """All its faults after t rounds. A pull of no arm costs nothing to find: none counts it."""
        return self.faults | Fault.ARM.unless(self.pulls.sum() == t)


class Outcome(Record):
    """What came of one round, or of one plan."""

    seen: Observation
    pulls: Array  # of each arm
    earned: Array


class Game(Record):
    """All that stays fixed during one run."""

    policy: Policy
    rewards: Rewards | None  # None where the caller brings them
    setting: Setting
    streams: RunStreams

    def start(self, *, keep_earned: bool = False) -> Run:
        state = self.policy.init(self.setting, self.streams.for_init())
        zeros = jnp.zeros(self.setting.arms)
        earned = zeros if keep_earned else None
        return Run(pack_first(state, self.setting), zeros.astype(int), earned, jnp.int8(0))

    def state(self, run: Run) -> State:
        return unpack(run.state, self.setting)

    def view(self, run: Run, t: Array) -> View:
        assert run.earned is not None
        return View(t, self.state(run), run.pulls, run.earned)

    def select(self, run: Run, t: Array) -> Array:
        arm = self.policy.select(self.state(run), t, self.streams.for_select(t))
        if arm is None or jnp.shape(arm) != ():
            raise InputError(f"{self.policy.label}: select must return one arm, not {arm!r:.60}")
        return as_arms(arm)

    @property
    def leap(self) -> Leap:
        leap = leap_of(self.policy)
        assert leap is not None
        return leap

    def plan(self, run: Run, memo: Memo, t: Array) -> tuple[Plan, Memo]:
        plan, memo = self.leap.plan(
            self.policy, self.state(run), memo, t, self.streams.for_select(t)
        )
        if not isinstance(plan, Plan) or (jnp.ndim(plan.arms), jnp.shape(plan.rounds)) != (1, ()):
            raise InputError(f"{self.policy.label}: plan must return a Plan, as Plan.repeat does")
        rounds = jnp.maximum(jnp.asarray(plan.rounds, int), 1)
        return Plan(as_arms(plan.arms), jnp.asarray(plan.size, int), rounds), memo

    def step(self, run: Run, t: Array) -> Run:
        """Play round t."""
        return self.learn(run, self.draw_round(t, self.select(run, t)))

    def learn(self, run: Run, outcome: Outcome, plan: Plan | None = None) -> Run:
        """Take in what came of a round, or of this plan."""
        seen, rng = outcome.seen, self.streams.for_update(outcome.seen.t)
        if plan is None:
            state = self.policy.update(self.state(run), seen, rng)
        else:
            state = self.leap.update(self.policy, self.state(run), seen, plan, rng)
        state, setting_kept = pack_like(run.state, state, self.setting)
        faults = run.faults | Fault.SETTING.unless(setting_kept)
        if not built_in(type(self.rewards)):
            faults |= Fault.REWARD.unless(((seen.sums >= 0) & (seen.sums <= seen.counts)).all())
        earned = None if run.earned is None else run.earned + outcome.earned
        return Run(state, run.pulls + outcome.pulls, earned, faults)

    @property
    def sees_others(self) -> bool:
        return self.policy.feedback in ("graph", "full")

    def shown_by(self, arm: Array) -> Array:
        """Which arms' rewards a pull shows to this policy."""
        if self.policy.feedback == "graph":
            return self.setting.graph.neighbourhood(arm)
        return (jnp.arange(self.setting.arms) == arm) | (self.policy.feedback == "full")

    def outcome(self, t: Array, arm: Array, rewards: Array) -> Outcome:
        """What comes of one round, given the pulled arm's reward or every arm's."""
        shown, pulled = self.shown_by(arm), jnp.arange(self.setting.arms) == arm
        reward = rewards[arm] if rewards.ndim else rewards
        counts, sums = jnp.where(shown, 1, 0), jnp.where(shown, rewards, 0)
        seen = Observation(t, jnp.ones((), int), arm, reward, counts, sums)
        return Outcome(seen, pulled, jnp.where(pulled, reward, 0))

    def draw_round(self, t: Array, arm: Array) -> Outcome:
        rewards = self.rewards
        assert rewards is not None

        def draw(arm: Array) -> Array:
            return jnp.asarray(rewards.draw(arm, t, self.streams.rewards.at(t, arm)), float)

        if self.sees_others:
            return self.outcome(t, arm, jax.vmap(draw)(jnp.arange(self.setting.arms)))
        return self.outcome(t, arm, once(draw(arm)))

    def draw_plan(self, t: Array, plan: Plan) -> Outcome:
        """What comes of all the rounds of a plan, starting in round t."""
        rewards, arms, shares = self.rewards, self.setting.arms, plan.shares(plan.rounds)
        assert sums(rewards)

        def total(turn: Array, arm: Array) -> Array:
            rounds = Rounds(t + turn, plan.size, shares[turn])
            stream = self.streams.rewards.at(t + turn, arm)
            return jnp.asarray(rewards.total(arm, rounds, stream), float)

        turns, pulls = jnp.arange(len(plan.arms)), plan.per_arm(shares, arms)
        if self.sees_others:
            shown = jax.vmap(self.shown_by)(plan.arms)
            totals = jax.vmap(jax.vmap(total, (None, 0)), (0, None))(turns, jnp.arange(arms))
            earned = totals[turns, plan.arms]
            counts, seen_sums = (shown * shares[:, None]).sum(0), (shown * totals).sum(0)
        else:
            earned = jax.vmap(total)(turns, plan.arms)
            counts, seen_sums = pulls, plan.per_arm(earned, arms)
        last = t + plan.rounds - 1
        seen = Observation(last, plan.rounds, plan.arms[0], earned.sum(), counts, seen_sums)
        return Outcome(seen, pulls, plan.per_arm(earned, arms))


def as_arms(chosen: Array) -> Array:
    """Positions of arms as integers. A fraction or NaN is no arm, and becomes −1."""
    chosen = jnp.asarray(chosen)
    if jnp.issubdtype(chosen.dtype, jnp.floating):
        chosen = jnp.where(chosen % 1 == 0, chosen, -1)
    return chosen.astype(int)

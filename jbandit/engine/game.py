"""One policy on one problem: the step that every way of playing shares."""

import jax
import jax.numpy as jnp
from jax import Array

from jbandit.core.branching import choose
from jbandit.core.errors import InputError
from jbandit.core.leap import Leap, Memo, leap_of
from jbandit.core.numerics import once
from jbandit.core.observation import Observation
from jbandit.core.order import as_arms
from jbandit.core.plan import Plan
from jbandit.core.protocol import Policy, State, shown_by
from jbandit.core.record import Record, static
from jbandit.core.setting import Setting
from jbandit.core.stopping import NO_ARM, Verdict, all_reasons, stops
from jbandit.core.streams import RunStreams
from jbandit.core.support import Support, accepted_by, support_of
from jbandit.engine.carrying import pack_first, pack_like, unpack
from jbandit.engine.faults import Fault
from jbandit.engine.recording import View
from jbandit.problems.changing import Changing
from jbandit.problems.rewards import Rewards, Rounds, sums, trusted
from jbandit.problems.scores import plan_score, round_score, timed_regret_of


class Run(Record):
    """How far one run has come."""

    state: State  # the policy's, packed
    pulls: Array
    earned: Array | None  # by each arm; kept only if something will read it
    faults: Array
    stopped_at: Array | None = None  # 0 until it stops; None if the policy cannot
    score: Array | None = None  # toward a regret that depends on when each pull was made

    @property
    def stopped(self) -> Array | bool:
        return self.stopped_at is not None and self.stopped_at > 0

    def rounds_by(self, t: Array) -> Array:
        """How many of the first t rounds it has played."""
        return t if self.stopped_at is None else jnp.where(self.stopped, self.stopped_at, t)

    def faults_after(self, t: Array) -> Array:
        """All its faults after t rounds. A pull of no arm costs nothing to find: none counts it."""
        return self.faults | Fault.ARM.unless(self.pulls.sum() == self.rounds_by(t))


class Outcome(Record):
    """What came of one round, or of one plan."""

    seen: Observation
    pulls: Array  # of each arm
    earned: Array
    score: Array | float = 0.0


class Game(Record):
    """All that stays fixed during one run."""

    policy: Policy
    rewards: Rewards | None  # None where the caller brings them
    setting: Setting
    streams: RunStreams
    brought: Support = static(default=Support.UNIT)  # what the caller's rewards may be

    def start(self, *, keep_earned: bool = False) -> Run:
        state = self.policy.init(self.setting, self.streams.for_init())
        zeros = jnp.zeros(self.setting.arms)
        return Run(
            state=pack_first(state, self.setting),
            pulls=zeros.astype(int),
            earned=zeros if keep_earned or stops(self.policy) else None,
            faults=jnp.int16(0),
            stopped_at=jnp.zeros((), int) if stops(self.policy) else None,
            score=jnp.zeros(()) if timed_regret_of(self.rewards) else None,
        )

    def state(self, run: Run) -> State:
        return unpack(run.state, self.setting)

    def view(self, run: Run, t: Array) -> View:
        assert run.earned is not None
        return View(t, self.state(run), run.pulls, run.earned)

    def verdict(self, run: Run) -> Verdict:
        """The policy's, with the reason "horizon" until it is done."""
        policy, arms = self.policy, self.setting.arms
        assert stops(policy)
        found = policy.verdict(self.state(run))
        if not isinstance(found, Verdict) or any(
            map(jnp.ndim, (found.done, found.chosen, found.reason))
        ):
            raise InputError(f"{policy.label}: verdict must return a Verdict of single numbers")
        if found.estimates is not None and jnp.shape(found.estimates) != (arms,):
            raise InputError(f"{policy.label}: a verdict needs an estimate for each of {arms} arms")
        reason = jnp.where(found.done, as_arms(found.reason), all_reasons(policy).index("horizon"))
        done, chosen = jnp.asarray(found.done, bool), as_arms(found.chosen)
        return Verdict(done, chosen, reason, found.estimates, found.fates)

    def ending(self, run: Run) -> dict[str, Array]:
        """How a run ended, by the names that a result gives it. Empty if the policy cannot stop."""
        if run.stopped_at is None or run.earned is None:
            return {}
        verdict, unknown = self.verdict(run), jnp.full(self.setting.arms, jnp.nan)
        fates = {"fate": verdict.fates} if verdict.fates is not None else {}
        return fates | {
            "stopped_at": run.rounds_by(jnp.asarray(self.setting.horizon)),
            "chosen": jnp.asarray(verdict.chosen),
            "reason": jnp.asarray(verdict.reason),
            "final_estimate": unknown if verdict.estimates is None else verdict.estimates,
            "successes": run.earned,
        }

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
        size = jnp.asarray(plan.size, int)
        return plan.replace(arms=as_arms(plan.arms), size=size, rounds=rounds), memo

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
        if not trusted(self.rewards):
            declared = self.brought if self.rewards is None else support_of(self.rewards)
            support = min(max(declared, Support.UNIT), accepted_by(self.policy))
            faults |= Fault.of_support(support).unless(support.holds(seen.sums, seen.counts).all())
        earned = None if run.earned is None else run.earned + outcome.earned
        score = None if run.score is None else run.score + outcome.score
        after = Run(state, run.pulls + outcome.pulls, earned, faults, run.stopped_at, score)
        if run.stopped_at is None:
            return after
        return choose(run.stopped_at > 0, run, self._stop_if_done(after, seen.t))

    def _stop_if_done(self, run: Run, t: Array) -> Run:
        assert stops(self.policy)
        verdict, reasons = self.verdict(run), len(all_reasons(self.policy))
        named, ends = jnp.array([verdict.chosen, verdict.reason]), (self.setting.arms, reasons)
        exist = ((named >= jnp.array([NO_ARM, 0])) & (named < jnp.array(ends))).all()
        faults = run.faults | Fault.VERDICT.unless(exist)
        return run.replace(faults=faults, stopped_at=jnp.where(verdict.done, t, 0))

    @property
    def sees_others(self) -> bool:
        return self.policy.feedback in ("graph", "full")

    def shown_by(self, arm: Array) -> Array:
        return shown_by(self.policy, self.setting, arm)

    def outcome(self, t: Array, arm: Array, rewards: Array) -> Outcome:
        """What comes of one round, given the pulled arm's reward or every arm's."""
        shown, pulled = self.shown_by(arm), jnp.arange(self.setting.arms) == arm
        reward = rewards[arm] if rewards.ndim else rewards
        counts, sums = jnp.where(shown, 1, 0), jnp.where(shown, rewards, 0)
        seen = Observation(t, jnp.ones((), int), arm, reward, counts, sums)
        return Outcome(
            seen, pulled, jnp.where(pulled, reward, 0), round_score(self.rewards, arm, t, reward)
        )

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
        rewards, arms, shares = self.rewards, self.setting.arms, plan.all_shares()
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
            seen_sums = (shown * totals).sum(0)
        else:
            earned = jax.vmap(total)(turns, plan.arms)
            seen_sums = plan.per_arm(earned, arms)
        last, counts = t + plan.rounds - 1, self.counts_seen(plan, shares)
        seen = Observation(last, plan.rounds, plan.arms[0], earned.sum(), counts, seen_sums)
        changes = isinstance(rewards, Changing)
        score = self.score(t, plan, 0 * shares, shares) if changes else earned.sum()
        return Outcome(seen, pulls, plan.per_arm(earned, arms), score)

    def counts_seen(self, plan: Plan, shares: Array) -> Array:
        """How many of each arm's rewards are shown by so many pulls of the plan's arms."""
        if self.sees_others:
            return (jax.vmap(self.shown_by)(plan.arms) * shares[:, None]).sum(0)
        return plan.per_arm(shares, self.setting.arms)

    def score(self, t: Array, plan: Plan, before: Array, after: Array) -> Array:
        """The score of a plan from round t, between two counts of its arms' pulls."""

        def of_turn(turn: Array, arm: Array, before: Array, after: Array) -> Array:
            rounds = Rounds(t + turn + before * plan.size, plan.size, after - before)
            return plan_score(self.rewards, arm, rounds)

        return jax.vmap(of_turn)(jnp.arange(len(plan.arms)), plan.arms, before, after).sum()

"""One policy in one environment: the step that every way of playing shares."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jbandit._jax.branching import choose
from jbandit.core.abilities import act
from jbandit.core.environment import BY_SILO, EARNED, Environment
from jbandit.core.plan import Leap, Memo, Plan, Rounds, State
from jbandit.core.policy import (
    Policy,
    Verdict,
    abilities,
    shown_by,
    stops,
)
from jbandit.core.rounds import paid, pinned
from jbandit.core.setting import Observation, Setting, Support
from jbandit.core.spaces import NO_ARM, Feedback, address_of
from jbandit.core.traits import traits
from jbandit.engine.faults import Fault
from jbandit.engine.recording import View
from jbandit.engine.silos import Network, rng_of
from jbandit.engine.state import pack_first, pack_like, unpack
from jbandit.errors import InputError
from jbandit.pytree import Record, require_shape
from jbandit.random.order import as_arms
from jbandit.random.streams import RunStreams


class Run(Record):
    """How far one run has come."""

    state: State  # the policy's, packed
    environment_state: State
    pulls: Array
    totals: dict[str, Array]
    faults: Array
    stopped_at: Array | None = None  # 0 until it stops; None if the policy cannot

    @property
    def scores(self) -> dict[str, Array]:
        """The totals that the environment declares."""
        return {name: total for name, total in self.totals.items() if name != EARNED}

    @property
    def stopped(self) -> Array | bool:
        return self.stopped_at is not None and self.stopped_at > 0

    def rounds_by(self, t: Array) -> Array:
        """How many of the first t rounds it has played."""
        return t if self.stopped_at is None else jnp.where(self.stopped, self.stopped_at, t)

    def faults_after(self, t: Array, setting: Setting) -> Array:
        """All its faults after t rounds. A bad arm costs nothing to find: pulls fall short."""
        complete = bool(setting._space) or self.pulls.sum() == self.rounds_by(t)
        return self.faults | Fault.ARM.unless(complete)


class Outcome(Record):
    """What came of one round, or of one plan."""

    seen: Observation
    environment_state: State
    pulls: Array  # of each arm
    totals: dict[str, Array]  # what it adds to each


class Game(Record):
    """All that stays fixed during one run."""

    policy: Policy
    environment: Environment
    setting: Setting
    streams: RunStreams

    def start(self, *, keep_earned: bool = False) -> Run:
        setting, features = self.setting, traits(self.environment).arm_features
        if features is not None and setting.features is not None:
            setting = setting.replace(features=features)  # a prior may give each run its own
        init: Any = Network.start if self._federated else type(self.policy).init
        state = init(self.policy, setting, self.streams.for_init())
        zeros, one = jnp.zeros(self.setting.arms), jnp.ones((), int)
        run = Run(
            state=pack_first(state, self.setting),
            environment_state=pinned(self.environment.init(self.streams.environment.fresh())),
            pulls=zeros.astype(int),
            totals={EARNED: zeros} if keep_earned or stops(self.policy) else {},
            faults=jnp.int16(0),
            stopped_at=0 * one if stops(self.policy) else None,
        )
        action = jnp.asarray(setting.action_space.example())
        scores = jax.eval_shape(
            lambda: self._scores(run, one, self.context(run, one), action, zeros[0])
        )
        return run.replace(totals=run.totals | {k: jnp.zeros(x.shape) for k, x in scores.items()})

    def step(self, run: Run, t: Array, *, going: bool = False) -> Run:
        """Play round t. If the run is known to be `going`, its old state need not be kept."""
        context = self.context(run, t)
        outcome = self.pull(run, t, context, self.select(run, t, context))
        return self._learnt(run, outcome) if going else self.learn(run, outcome)

    def context(self, run: Run, t: Array) -> Any:
        stream = self.streams.contexts.at(t).fresh()
        return self.environment.context(run.environment_state, t, stream)

    def select(self, run: Run, t: Array, context: Any = None) -> Array:
        rng, example = self.streams.for_select(t), self.setting.action_space.example()
        rng = rng_of(self.environment.silo(t), rng) if self._federated else rng
        action = act(self.policy, self.acting(run, t), t, self._seen(context), rng)
        demand = "an action of its space" if self.setting._space else "one arm"
        require_shape(action, example.shape, f"{self.policy.label}: select must return {demand}")
        return self.setting.action_space.as_action(action)

    def acting(self, run: Run, t: Array) -> State:
        """The state that acts in round t."""
        return self.state(run).at(self.environment.silo(t)) if self._federated else self.state(run)

    @property
    def _federated(self) -> bool:
        return abilities(self.policy).federated

    def _seen(self, context: Any) -> Any:
        return self.environment.shown(context) if abilities(self.policy).sees_context else None

    def pull(self, run: Run, t: Array, context: Any, action: Array) -> Outcome:
        """What comes of this action in round t."""
        after, fed = self.paid(run, t, context, action)
        pulled, reward = self.setting.action_space.pulls(action), fed.reward
        if self.setting._space:
            counts = (
                jnp.zeros_like(pulled, int) if fed.counts is None else jnp.asarray(fed.counts, int)
            )
            earned = sums = jnp.where(counts > 0, 0.0 if fed.sums is None else fed.sums, 0.0)
        else:
            rewards = self.rewards(run, t, context) if self.sees_others else reward
            shown, reward = self._shown_by(action), rewards[action] if self.sees_others else reward
            counts, sums = jnp.where(shown, 1, 0), jnp.where(shown, rewards, 0)
            earned = jnp.where(pulled, reward, 0)
        seen = Observation(t, jnp.ones((), int), action, reward, counts, sums)
        seen = seen.replace(context=self._seen(context), details=fed.details)
        totals = {EARNED: earned, **self._scores(run, t, context, action, reward)}
        return Outcome(seen, after, pulled, totals)

    def rewards(self, run: Run, t: Array, context: Any) -> Array:
        """What each arm would pay in round t."""
        arms = jnp.arange(self.setting.arms)
        return jax.vmap(lambda arm: self.paid(run, t, context, arm)[1].reward)(arms)

    def paid(self, run: Run, t: Array, context: Any, action: Array) -> tuple[State, Feedback]:
        stream = self.streams.rewards.at(t, *address_of(action))
        return paid(self.environment, run.environment_state, t, context, action, stream)

    def _scores(
        self, run: Run, t: Array, context: Any, action: Array, reward: Array
    ) -> dict[str, Array]:
        environment, state, silos = self.environment, run.environment_state, self.setting.silos
        scores = dict(environment.totals(state, t, context, action, reward))
        if (has := traits(environment)).fixed_means is None or has.own_regret:
            scores["regret"] = environment.regret(state, t, context, action)
        if silos > 1:
            regret = environment.regret(state, t, context, action)
            scores[BY_SILO] = jnp.where(jnp.arange(silos) == environment.silo(t), regret, 0.0)
        return scores

    def learn(self, run: Run, outcome: Outcome, plan: Plan | None = None) -> Run:
        """Take in what came of a round, or of this plan. A run that has stopped stays as it is."""
        after = self._learnt(run, outcome, plan)
        return after if run.stopped_at is None else choose(run.stopped_at > 0, run, after)

    def _learnt(self, run: Run, outcome: Outcome, plan: Plan | None = None) -> Run:
        seen, rng = outcome.seen, self.streams.for_update(outcome.seen.t)
        if self._federated:
            state = self.state(run).updated(self.policy, self.environment.silo(seen.t), seen, rng)
        elif plan is None:
            state = self.policy.update(self.state(run), seen, rng)
        else:
            state = self.leap.update(self.policy, self.state(run), seen, plan, rng)
        state, setting_kept = pack_like(run.state, state, self.setting)
        faults = run.faults | Fault.SETTING.unless(setting_kept)
        if space := self.setting._space:
            faults |= Fault.ACTION.unless(space.holds(seen.arm))
        if not traits(self.environment).trusted:
            support = max(self.environment.support, Support.UNIT)
            support = min(support, abilities(self.policy).accepts)
            fine = support.holds(seen.sums, seen.counts).all()
            if self.setting._space:
                fine &= support.holds(seen.reward, jnp.maximum(seen.counts.sum(), 1))
            faults |= Fault.of_support(support).unless(fine)
        totals = {name: total + outcome.totals[name] for name, total in run.totals.items()}
        after = Run(state, outcome.environment_state, run.pulls + outcome.pulls, totals, faults)
        return after if run.stopped_at is None else self._stop_if_done(after, seen.t)

    def _stop_if_done(self, run: Run, t: Array) -> Run:
        verdict, reasons = self.verdict(run), len(abilities(self.policy).reasons)
        named, ends = jnp.array([verdict.chosen, verdict.reason]), (self.setting.arms, reasons)
        exist = ((named >= jnp.array([NO_ARM, 0])) & (named < jnp.array(ends))).all()
        faults = run.faults | Fault.VERDICT.unless(exist)
        return run.replace(faults=faults, stopped_at=jnp.where(verdict.done, t, 0))

    def verdict(self, run: Run) -> Verdict:
        """The policy's, with the reason "horizon" until it is done."""
        policy, arms = self.policy, self.setting.arms
        assert stops(policy)
        found, demand = policy.verdict(self.state(run)), f"{policy.label}: verdict must return"
        if not isinstance(found, Verdict):
            raise InputError(f"{demand} a Verdict of single numbers")
        for number in (found.done, found.chosen, found.reason):
            require_shape(number, (), f"{demand} a Verdict of single numbers")
        if found.estimates is not None:
            require_shape(found.estimates, (arms,), f"{demand} an estimate for each of {arms} arms")
        undecided = abilities(policy).reasons.index("horizon")
        reason = jnp.where(found.done, as_arms(found.reason), undecided)
        done, chosen = jnp.asarray(found.done, bool), as_arms(found.chosen)
        return Verdict(done, chosen, reason, found.estimates, found.fates, found.shares)

    def ending(self, run: Run) -> dict[str, Array]:
        """How a run ended, by the names that a result gives it. Empty if the policy cannot stop."""
        if run.stopped_at is None:
            return {}
        verdict, unknown = self.verdict(run), jnp.full(self.setting.arms, jnp.nan)
        of_a_trial = {} if verdict.fates is None else {"fate": verdict.fates}
        if (shares := verdict.shares) is not None:
            of_a_trial |= {"shares_by_look": shares, "looks_analysed": (shares[:, 0] >= 0).sum()}
        return of_a_trial | {
            "stopped_at": run.rounds_by(jnp.asarray(self.setting.horizon)),
            "chosen": jnp.asarray(verdict.chosen),
            "reason": jnp.asarray(verdict.reason),
            "final_estimate": unknown if verdict.estimates is None else verdict.estimates,
            "successes": run.totals[EARNED],
        }

    def state(self, run: Run) -> State:
        return unpack(run.state, self.setting)

    def view(self, run: Run, t: Array) -> View:
        return View(t, self.state(run), run.pulls, run.totals[EARNED], run.environment_state)

    @property
    def sees_others(self) -> bool:
        return self.policy.feedback in ("graph", "full")

    def _shown_by(self, arm: Array) -> Array:
        return shown_by(self.policy, self.setting, arm)

    @property
    def leap(self) -> Leap[Any]:
        leap = abilities(self.policy).leap
        assert leap is not None
        return leap

    def plan(self, run: Run, memo: Memo, t: Array) -> tuple[Plan, Memo]:
        rng = self.streams.for_select(t)
        plan, memo = self.leap.plan(self.policy, self.state(run), memo, t, rng)
        demand = f"{self.policy.label}: plan must return a Plan, as Plan.repeat does"
        if not isinstance(plan, Plan) or jnp.ndim(plan.rounds):
            raise InputError(demand)
        if space := self.setting._space:
            require_shape(plan.arms, (1, *space.example().shape), f"{demand} for one set")
        else:
            plan = plan.replace(arms=jnp.ravel(plan.arms))
        rounds = jnp.maximum(jnp.asarray(plan.rounds, int), 1)
        size = jnp.asarray(plan.size, int)
        return plan.replace(arms=as_arms(plan.arms), size=size, rounds=rounds), memo

    def pull_all(self, run: Run, t: Array, plan: Plan) -> Outcome:
        """What comes of all the rounds of a plan, starting in round t."""
        sums, arms, shares = traits(self.environment).sums, self.setting.arms, plan.all_shares()
        assert sums is not None

        def total(rounds: Rounds, arm: Array) -> Array:
            stream = self.streams.rewards.at(rounds.first, arm).fresh()
            return jnp.asarray(sums.total(arm, rounds, stream), float)

        turns = plan.turns(t, 0 * shares, shares)
        if self.sees_others:
            totals = jax.vmap(jax.vmap(total, (None, 0)), (0, None))(turns, jnp.arange(arms))
            earned = totals[jnp.arange(len(shares)), plan.arms]
            seen_sums = (jax.vmap(self._shown_by)(plan.arms) * totals).sum(0)
        elif self.setting._space:
            earned = jax.vmap(jax.vmap(total, (None, 0)))(turns, plan.arms.clip(0))
            seen_sums = plan.per_arm(earned := jnp.where(plan.arms == NO_ARM, 0, earned), arms)
        else:
            earned = jax.vmap(total)(turns, plan.arms)
            seen_sums = plan.per_arm(earned, arms)
        last, counts = t + plan.rounds - 1, self.counts_seen(plan, shares)
        seen = Observation(last, plan.rounds, plan.arms[0], earned.sum(), counts, seen_sums)
        added = {
            EARNED: plan.per_arm(earned, arms),
            **sums.totals_over(t, plan, 0 * shares, shares),
        }
        return Outcome(seen, run.environment_state, plan.per_arm(shares, arms), added)

    def imagined(self, t: Array, plan: Plan, pays: Array) -> Observation:
        """What a plan from round t would show, if each arm always paid its entry of `pays`."""
        counts, pulls = (
            self.counts_seen(plan, shares := plan.all_shares()),
            plan.per_arm(shares, len(pays)),
        )
        sums, earned = (jnp.where(n > 0, pays * n, 0) for n in (counts, pulls))
        return Observation(
            t + plan.rounds - 1, plan.rounds, plan.arms[0], earned.sum(), counts, sums
        )

    def counts_seen(self, plan: Plan, shares: Array) -> Array:
        """How many of each arm's rewards are shown by so many pulls of the plan's arms."""
        if self.sees_others:
            return (jax.vmap(self._shown_by)(plan.arms) * shares[:, None]).sum(0)
        return plan.per_arm(shares, self.setting.arms)

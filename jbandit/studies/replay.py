"""The value of a policy that learns, by replaying a log to it (Li et al. 2011).

A row is kept if the policy pulls its action, and then with the chance least/own, where least is
the lowest chance in the log. So every row is kept with the chance least, whatever its context and
whatever the policy does, and the kept rows are like the rounds of a real run.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from scipy.special import stdtrit

from jbandit._jax.branching import choose
from jbandit._jax.settings import own_settings
from jbandit._jax.tracing import jit_by_code
from jbandit.core.policy import Policy, stops
from jbandit.errors import InputError
from jbandit.limits import MAX_NUMBERS, whole_number
from jbandit.results.statistics import Estimate, tail_of
from jbandit.stepping.learner import Learner
from jbandit.studies.logged import Logged
from jbandit.studies.weighting import weighted_mean


def replayed(
    log: Logged, policy: Policy, horizon: int | None, runs: int, seed: int, confidence: float
) -> tuple[Estimate, int]:
    """The mean reward of a round, over a run of the horizon that is also returned."""
    if stops(policy) or policy.feedback != "bandit":
        raise InputError(f"{policy.label} cannot be replayed: it stops, or needs other feedback")
    rows, least = len(log.actions), log.chances.min()
    if (most := math.floor(rows * least + 1e-6)) < 2:
        raise InputError(
            f"a replay keeps one row in {1 / least:,.0f}, as the lowest chance is {least:.3g}, so "
            f"{rows:,} rows are too few; a fixed policy can still be judged"
        )
    advice = ", which is the rows times the lowest chance"
    horizon = whole_number("the horizon", most if horizon is None else horizon, 2, most, advice)
    runs = whole_number("the number of runs", runs, 2, max(MAX_NUMBERS // rows, 2), " for this log")
    kept = _kept_rows(log, policy, horizon, runs, seed)
    if (rounds := kept.sum(axis=1)).min() < max(horizon - 5 * math.sqrt(horizon), 1):
        raise InputError(
            f"a replay kept only {rounds.min():,} rows where {horizon:,} were due. Either the "
            "chances are wrong, or the policy pulls arms that the log's own policy never would"
        )
    return _estimate(log, kept, confidence), horizon


def _kept_rows(log: Logged, policy: Policy, horizon: int, runs: int, seed: int) -> np.ndarray:
    """Run × row. Each run takes the rows in an order of its own."""
    rows, rngs = len(log.actions), [np.random.default_rng([seed, run]) for run in range(runs)]
    orders = np.array([rng.permutation(rows).astype(np.int32) for rng in rngs])
    thinned = np.array([rng.random(rows) * log.chances < log.chances.min() for rng in rngs])
    options: dict[str, Any] = {"arms": log.names, "horizon": horizon}
    options["unbounded"] = log.rewards.min() < 0 or log.rewards.max() > 1
    options["context"] = None if log.contexts is None else log.contexts[0]
    with own_settings():
        learners = jax.vmap(lambda run: Learner.start(policy, seed, run, **options))(
            jnp.arange(runs)
        )
        faults, kept = _replay(learners, orders, thinned, log.contexts, log.actions, log.rewards)
    if fault := np.bitwise_or.reduce(np.asarray(faults)):
        raise InputError(learners._explain(fault))
    return np.asarray(kept)


@jit_by_code
def _replay(
    learners: Learner, orders: Array, thinned: Array, contexts: Any, actions: Array, rewards: Array
) -> tuple[Array, Array]:
    def replay(learner: Learner, order: Array, thinned: Array) -> tuple[Array, Array]:
        def step(learner: Learner, row: Array) -> tuple[Learner, Array]:
            context = None if contexts is None else contexts[row]
            arm = learner.select(context)
            keep = thinned[row] & (arm == actions[row])
            keep |= (arm < 0) | (arm >= len(learner.pulls))  # which the learner must hear of
            keep &= learner.t <= learner._game.setting.horizon
            return choose(keep, learner.update(arm, rewards[row], context), learner), keep

        learner, kept = lax.scan(step, learner, order)
        return learner._run.faults, jnp.zeros_like(kept).at[order].set(kept)

    return jax.vmap(replay)(learners, orders, thinned)


def _estimate(log: Logged, kept: np.ndarray, confidence: float) -> Estimate:
    """The runs share the log, so their spread alone would give too narrow an interval.

    Their mean is a weighted mean of the rows, which gives the noise of the log's rewards. A lucky
    log also teaches better, so their spread counts too, by the share of rows that two runs have in
    common. That errs on the wide side. Where rewards are rare, a variance says too little, and the
    likelihood of the weighted mean widens the interval.
    """
    rewards = log.rewards
    runs, means = len(kept), np.array([rewards[rows].mean() for rows in kept])
    value, weights = means.mean(), kept.sum(axis=0) / kept.sum()
    shared = weights @ weights * kept.sum() / runs
    variance = weights**2 @ (rewards - value) ** 2 + shared * means.var(ddof=1)
    margin = stdtrit(runs - 1, 1 - tail_of(confidence)) * math.sqrt(variance)
    _, low, high = weighted_mean(log, weights, 1 / kept.sum(axis=1).min(), confidence)
    ends = np.clip([min(value - margin, low), max(value + margin, high)], *log.ends)
    return Estimate(float(value), *ends.tolist())

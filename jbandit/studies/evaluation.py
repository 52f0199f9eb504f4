"""Judging a policy on a log that another policy made."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from jbandit.core.policy import Policy
from jbandit.core.sweeps import Sweep
from jbandit.environments.classification import require_same_rows
from jbandit.environments.features import as_features, split_by_arm
from jbandit.errors import InputError, warn
from jbandit.limits import MAX_ARMS, MAX_SEED, whole_number
from jbandit.readers.numbers import Scale
from jbandit.results.statistics import Estimate, mean_of
from jbandit.studies.fixed_policies import arms_of, fixed_policy
from jbandit.studies.likelihood import bounded_mean
from jbandit.studies.logged import Logged, in_order, named_columns
from jbandit.studies.replay import replayed
from jbandit.studies.splitting import apart
from jbandit.studies.weighting import cross_fitted, weighted_estimates


@dataclasses.dataclass(frozen=True, repr=False)
class Evaluation:
    """What a policy would have earned in a round, on average.

    Attributes:
        estimates: each an `Estimate`. A fixed policy has "ips" and "snips", and "dr" if all
            its chances are known. One that learns has "replay".
        logged: what the log's own policy earned.
        rows: the number of rows that the policy was judged on.
        effective_sample_size: (Σw)²/Σw² for a fixed policy's weights w, or the rounds of a replay.
        confidence: of the intervals.
    """

    estimates: dict[str, Estimate]
    logged: Estimate
    rows: int
    effective_sample_size: float
    confidence: float

    def __repr__(self) -> str:
        lines = [
            f"Mean reward, with {self.confidence * 100:g}% intervals, from {self.rows:,} rows "
            f"that count as {self.effective_sample_size:,.0f}"
        ]
        found = self.estimates | {"logged": self.logged}
        return "\n".join(lines + [f"{name:<8}{estimate}" for name, estimate in found.items()])


def evaluate(
    policy: Any,
    data: Any = None,
    *,
    contexts: Any = None,
    actions: Any,
    rewards: Any,
    chances: Any = None,
    arms: int | Iterable[Any] | None = None,
    policy_gives: str | None = None,
    reward_range: tuple[float, float] | None = None,
    success: str | Iterable[str] | None = None,
    lower_is_better: bool = False,
    model: Any = None,
    by_arm: bool = False,
    start_from: float | None = None,
    horizon: int | None = None,
    runs: int = 20,
    seed: int = 0,
    confidence: float = 0.95,
    **options: Any,
) -> Evaluation:
    """Estimate a policy's mean reward from logged rounds, which must be independent and alike.

    Args:
        policy: a jbandit policy, which is replayed. Or a fixed one: its chances as rows × arms,
            its share of each arm, or one column with its arms or its chances for the logged arms.
            With `data`, a name or a list of names stands for those columns.
        data: a DataFrame or a file. The next four arguments then name its columns.
        contexts: rows × d, or rows × arms × d if each arm has features of its own.
        actions: the arm that each row pulled, by its position from 0 or by its name.
        rewards: what each row earned.
        chances: the chance that the log's policy gave each row's action, or one number for all.
            With a file, a whole number is a column, and 1.0 a chance.
        arms: their number, or their names in the order of a fixed policy's columns. By default
            they are those columns, or else the log's distinct actions.
        policy_gives: "arms", "chances" or "shares", if one column or vector could be several.
        reward_range, success, lower_is_better: as for `read_log`. Rewards then lie in [0, 1].
        model: your own predictions of the reward, as rows × arms, for "dr". Fit them on other
            rows. By default they come from ridge regression on the other four of five folds.
        by_arm: the columns of the contexts are the first arm's features, then the second's, and
            so on.
        start_from: the share of the rows that a policy which learns takes in before its replay on
            the others. A `WarmStart` is never judged on rows that it starts from.
        horizon: the rounds of a replay; by default the rows times the lowest chance.
        runs: how many replays to average, each with the rows in another order.
        seed: of the replays and the folds.
        options: for reading a file, as for `read_classification`.

    Examples:
        >>> always_first = np.tile([1, 0], (1000, 1))
        >>> log = {"actions": [0, 1] * 500, "rewards": [1, 1, 0, 1] * 250, "chances": 0.5}
        >>> print(evaluate(always_first, **log).estimates["snips"])
        0.500 (0.456 to 0.544)
    """
    seed, learns = whole_number("the seed", seed, 0, MAX_SEED), isinstance(policy, Policy | type)
    log, policy = _log_and_policy(
        policy,
        data,
        {"contexts": contexts, "actions": actions, "rewards": rewards, "chances": chances},
        Scale(reward_range, success, lower_is_better),
        arms,
        options,
    )
    if by_arm and log.contexts is not None:
        log = dataclasses.replace(log, contexts=split_by_arm(log.contexts, len(log.names)))
    if any(option is not None for option in ([model] if learns else [horizon, start_from])):
        raise InputError(
            "model= is for a fixed policy, and start_from= and horizon= for one that is replayed"
        )
    if learns:
        Sweep.single(policy, "evaluate")
        log, policy = apart(log, policy, start_from, seed)
        estimate, size = replayed(log, policy, horizon, runs, seed, confidence)
        estimates, effective = {"replay": estimate}, float(size)
    else:
        require_same_rows(rewards, model, "predictions")
        fixed = fixed_policy(log, policy, policy_gives)
        effective = _effective_size(fixed.logged / log.chances)
        predicted = None if fixed.table is None else _predicted(log, model, seed)
        estimates = weighted_estimates(log, fixed, predicted, confidence)
    logged = bounded_mean(log.rewards, *log.ends, confidence)
    return Evaluation(estimates, logged, len(log.rewards), effective, confidence)


def _log_and_policy(
    policy: Any, data: Any, given: dict[str, Any], scale: Scale, arms: Any, options: dict[str, Any]
) -> tuple[Logged, Any]:
    policy = pd.Series(policy) if isinstance(policy, Mapping) else policy
    listed = list(policy) if isinstance(policy, list | tuple | pd.Index) else [policy]
    names = listed * (data is not None and all(isinstance(name, str | int) for name in listed))
    columns, given = named_columns(data, names, given, scale, options)
    policy = columns if names else policy
    if not isinstance(policy, Policy | type):
        if np.shape(policy)[:1] == np.shape(given["rewards"])[:1]:
            require_same_rows(given["rewards"], policy, "policy's chances")
        arms = arms_of(policy, given["actions"]) if arms is None else arms
    return Logged.of(**given, arms=arms), policy


def _predicted(log: Logged, model: Any, seed: int) -> np.ndarray:
    if model is None:
        return cross_fitted(log, seed)
    table = np.asarray(as_features(model, 2, what="the predictions", most=MAX_ARMS))
    return in_order(log, table, list(map(str, getattr(model, "columns", ()))), "the predictions")


def _effective_size(weights: np.ndarray) -> float:
    """The weights must average 1, if the chances are right and cover all that the policy does."""
    if not weights.any():
        raise InputError("the policy never takes a logged action, so the log says nothing of it")
    mean = mean_of(weights, 1 - 1e-5)
    if not mean.low - 0.01 <= 1 <= mean.high + 0.01:
        warn(
            f"the weights average {mean.value:.3g}, and should average 1. Either the chances are "
            "wrong, or the policy takes actions that the log's own seldom or never does"
        )
    return float(weights.sum() ** 2 / (weights * weights).sum())

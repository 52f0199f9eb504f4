"""Judging a policy on a log that another policy made."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from jbandit.core.policy import Policy
from jbandit.environments.classification import require_same_rows
from jbandit.errors import InputError, warn
from jbandit.limits import MAX_SEED, whole_number
from jbandit.results.statistics import Estimate, mean_of
from jbandit.studies.logged import Logged, columns_of
from jbandit.studies.replay import replayed
from jbandit.studies.weighting import cross_fitted, weighted_estimates, weights_of

_ENOUGH = 100  # effective rows, under which a normal interval is not to be trusted


@dataclasses.dataclass(frozen=True, repr=False)
class Evaluation:
    """What a policy would have earned in a round, on average.

    Attributes:
        estimates: each an `Estimate`. A fixed policy has "ips", "snips" and "dr", and one that
            learns has "replay".
        logged: what the log's own policy earned.
        rows: the number of rows in the log.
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
    model: Any = None,
    horizon: int | None = None,
    runs: int = 20,
    seed: int = 0,
    confidence: float = 0.95,
    **options: Any,
) -> Evaluation:
    """Estimate a policy's mean reward from logged rounds, which must be independent and alike.

    Args:
        policy: a jbandit policy, which is replayed. Or a fixed one, as its chances in a table of
            rows × arms, or as the names of those columns in `data`.
        data: a DataFrame or a file. The next four arguments then name its columns.
        contexts: rows × d, or rows × arms × d if each arm has features of its own.
        actions: the arm that each row pulled, by its position from 0 or by its name.
        rewards: what each row earned.
        chances: the chance that the log's policy gave each row's action, or one number for all.
        arms: their number, or their names in the order of a fixed policy's columns. By default
            they are those columns, or else the log's distinct actions.
        model: your own predictions of the reward, as rows × arms, for "dr". Fit them on other
            rows. By default they come from ridge regression on the other four of five folds.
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
    if data is not None:
        named = list(policy) if not learns and np.ndim(policy) == 1 else []
        numbers = [rewards, *[chances] * isinstance(chances, str), *named]
        actions, contexts, (rewards, *found) = columns_of(data, actions, contexts, numbers, options)
        chances = found.pop(0) if isinstance(chances, str) else chances
        policy = np.transpose(found) if named else policy
    elif options:
        raise TypeError(f"evaluate() has no argument {next(iter(options))!r} without a file")
    if not learns and arms is None:
        headings = list(map(str, getattr(policy, "columns", ())))
        by_name = headings and str(np.ravel(actions)[0]) in headings
        arms = headings if by_name else np.shape(policy)[1] if np.ndim(policy) == 2 else None
    log = Logged.of(contexts, actions, rewards, chances, arms)
    if (model if learns else horizon) is not None:
        raise InputError("model= is for a fixed policy, and horizon= for one that is replayed")
    if learns:
        estimate, size = replayed(log, policy, horizon, runs, seed, confidence)
        estimates, effective = {"replay": estimate}, float(size)
    else:
        for what, given in (("policy's chances", policy), ("predictions", model)):
            require_same_rows(rewards, given, what)
        table = log.fixed_policy(policy)
        effective = _effective_size(weights_of(log, table))
        predicted = (
            cross_fitted(log, seed) if model is None else log.by_arm(model, "the predictions")
        )
        estimates = weighted_estimates(log, table, predicted, confidence)
    if effective < _ENOUGH:
        warn(f"the log counts as only {effective:,.0f} rows, so the intervals may be too narrow")
    return Evaluation(
        estimates, mean_of(log.rewards, confidence), len(log.rewards), effective, confidence
    )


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

"""The value of a fixed policy, from a log that another one made (Dudík, Langford and Li 2011)."""

import numpy as np

from jbandit.results.statistics import Estimate
from jbandit.studies.fixed_policies import Fixed
from jbandit.studies.likelihood import around, bounded_mean
from jbandit.studies.logged import Logged

_FOLDS = 5


def weighted_estimates(
    log: Logged, policy: Fixed, predicted: np.ndarray | None, confidence: float
) -> dict[str, Estimate]:
    """A weight is taken to be at most the policy's highest chance over the log's lowest."""
    weights, (low, high) = policy.logged / log.chances, log.ends
    heaviest = (1.0 if policy.table is None else policy.table.max()) / log.chances.min()
    found = {
        "ips": bounded_mean(weights * log.rewards, heaviest * low, heaviest * high, confidence),
        "snips": weighted_mean(log, weights, heaviest, confidence),
    }
    if policy.table is not None and predicted is not None:
        surprises = log.rewards - _of_actions(log, predicted)
        terms = (policy.table * predicted).sum(axis=1) + weights * surprises
        least = predicted.min() + heaviest * min(low - predicted.max(), 0)
        most = predicted.max() + heaviest * max(high - predicted.min(), 0)
        found["dr"] = bounded_mean(terms, least, most, confidence)
    return {  # the truth is a mean of rewards
        name: Estimate(x, min(max(below, low), x), max(min(above, high), x))
        for name, (x, below, above) in found.items()
    }


def weighted_mean(log: Logged, weights: np.ndarray, heaviest: float, confidence: float) -> Estimate:
    def terms(value: float) -> tuple[np.ndarray, float, float]:
        return weights * (log.rewards - value), heaviest * (low - value), heaviest * (high - value)

    low, high = log.ends
    return around(np.average(log.rewards, weights=weights), terms, (low, high), confidence)


def cross_fitted(log: Logged, seed: int) -> np.ndarray:
    """Each arm's mean reward in each row, by a ridge regression on the other folds."""
    rows, arms = len(log.actions), len(log.names)
    folds = np.random.default_rng(seed).permutation(rows) % _FOLDS
    contexts = np.zeros((rows, 0)) if log.contexts is None else log.contexts
    predicted = np.empty((rows, arms))
    for held in (folds == fold for fold in range(_FOLDS)):
        rewards = log.rewards[~held]
        if contexts.ndim == 3:
            predicted[held] = _ridge(_of_actions(log, contexts)[~held], rewards, contexts[held])
        else:
            for arm in range(arms):
                own = ~held & (log.actions == arm)
                found = (
                    _ridge(contexts[own], log.rewards[own], contexts[held])
                    if own.any()
                    else rewards.mean()
                )
                predicted[held, arm] = found
        predicted[held] = predicted[held].clip(rewards.min(), rewards.max())
    return predicted


def _ridge(features: np.ndarray, rewards: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """With an intercept, on standardised features. The ridge is their number."""
    centre, d = features.mean(axis=0), features.shape[1]
    scale = np.where(np.ptp(features, axis=0) > 0, features.std(axis=0), np.inf)
    z = (features - centre) / scale
    slopes = np.linalg.solve(z.T @ z + d * np.eye(d), z.T @ rewards)
    return rewards.mean() + (wanted - centre) @ (slopes / scale)


def _of_actions(log: Logged, table: np.ndarray) -> np.ndarray:
    return table[np.arange(len(table)), log.actions]

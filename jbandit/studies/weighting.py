"""The value of a fixed policy, from a log that another one made (Dudík, Langford and Li 2011)."""

import numpy as np

from jbandit.results.statistics import Estimate, mean_of
from jbandit.studies.logged import Logged

_FOLDS = 5


def weights_of(log: Logged, policy: np.ndarray) -> np.ndarray:
    return _of_actions(log, policy) / log.chances


def weighted_estimates(
    log: Logged, policy: np.ndarray, predicted: np.ndarray, confidence: float
) -> dict[str, Estimate]:
    """Each is a mean over the rows, with Student's interval. SNIPS is so by the delta method."""
    weights = weights_of(log, policy)
    normalised = np.average(log.rewards, weights=weights)
    surprises = log.rewards - _of_actions(log, predicted)
    terms = {
        "ips": weights * log.rewards,
        "snips": normalised + weights / weights.mean() * (log.rewards - normalised),
        "dr": (policy * predicted).sum(axis=1) + weights * surprises,
    }
    return {name: mean_of(values, confidence) for name, values in terms.items()}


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

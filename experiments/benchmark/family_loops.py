"""Numba loops for sets of arms and for episodes, written as those for single arms are.

Each returns every run's regret. Ties go to the first arm, so the caller shuffles the means.
"""
# ruff: noqa: NPY002

import math

import numpy as np
from numba import njit, prange


@njit
def _top(scores: np.ndarray, chosen: np.ndarray) -> None:
    """By insertion, which for most arms is one comparison."""
    for arm in range(len(scores)):
        place = min(arm, len(chosen))
        while place and scores[chosen[place - 1]] < scores[arm]:
            if place < len(chosen):
                chosen[place] = chosen[place - 1]
            place -= 1
        if place < len(chosen):
            chosen[place] = arm


@njit(parallel=True)
def sets(problems: np.ndarray, horizon: int, size: int, sample: bool) -> np.ndarray:
    """UCB1, or Thompson sampling."""
    runs, arms = problems.shape
    regrets = np.zeros(runs)
    for run in prange(runs):
        np.random.seed(run)
        means, chosen = problems[run], np.zeros(size, np.int64)
        counts, sums, scores = np.zeros(arms), np.zeros(arms), np.zeros(arms)
        for t in range(1, horizon + 1):
            confidence = 2 * math.log(t)
            for j in range(arms):
                n = counts[j]
                if sample:
                    scores[j] = np.random.beta(1 + sums[j], 1 + n - sums[j])
                else:
                    scores[j] = sums[j] / n + math.sqrt(confidence / n) if n else np.inf
            _top(scores, chosen)
            for arm in chosen:
                counts[arm] += 1
                sums[arm] += np.random.random() < means[arm]
        regrets[run] = horizon * np.sort(means)[-size:].sum() - (counts * means).sum()
    return regrets


@njit
def _kl(p: float, q: float) -> float:
    first = p * math.log(p / q) if p > 0 else 0.0
    return first + ((1 - p) * math.log((1 - p) / (1 - q)) if p < 1 else 0.0)


@njit
def _private_index(mean: float, level: float, epsilon: float) -> float:
    low, high = mean, 1.0
    for _ in range(40):
        q = (low + high) / 2
        z = max(mean, q / (q + (1 - q) * math.exp(epsilon)))
        low, high = (q, high) if q < 1 and epsilon * (z - mean) + _kl(z, q) <= level else (low, q)
    return low


@njit(parallel=True)
def dp_comb_klucb(problems: np.ndarray, horizon: int, size: int, epsilon: float) -> np.ndarray:
    """It solves the indices once a batch, and draws every round's rewards that it will release."""
    runs, arms = problems.shape
    regrets = np.zeros(runs)
    for run in prange(runs):
        np.random.seed(run)
        means, chosen, t = problems[run], np.zeros(size, np.int64), 1
        counts, sums, shared, scores = np.zeros(arms), np.zeros(arms), np.ones(arms), np.zeros(arms)
        best = np.sort(means)[-size:].sum()
        while t <= horizon:
            for j in range(arms):
                mean, n = min(max(sums[j] / max(counts[j], 1), 0.0), 1.0), counts[j]
                scores[j] = _private_index(mean, math.log(t) / n, epsilon / shared[j]) if n else 9
            _top(scores, chosen)
            length = min(1 + int(counts[chosen].min()), horizon - t + 1)
            shares = min(max(int(epsilon * math.sqrt(length) / 4), 1), size)
            for j in chosen[np.argsort(counts[chosen])[:shares]]:
                clicks = 0
                for _ in range(length):
                    clicks += np.random.random() < means[j]
                sums[j] += clicks + np.random.laplace(0, shares / epsilon)
                counts[j], shared[j] = counts[j] + length, max(shared[j], shares)
            regrets[run] += length * (best - means[chosen].sum())
            t += length
    return regrets


@njit
def _plan(moves: np.ndarray, pays: np.ndarray, table: np.ndarray, values: np.ndarray) -> float:
    """Fill the table, with ties broken at random. `values` has two rows to work in."""
    (steps, states), values[0] = table.shape, 0
    for left in range(1, steps + 1):
        later, now = values[(left - 1) % 2], values[left % 2]
        for s in range(states):
            now[s], tied = -1, 0
            for a in range(pays.shape[1]):
                worth = pays[s, a]
                for z in range(states):
                    worth += moves[s, a, z] * later[z]
                worth = min(worth, left)
                tied = 1 if worth > now[s] else tied + (worth == now[s])
                if worth > now[s] or (worth == now[s] and np.random.random() * tied < 1):
                    now[s], table[steps - left, s] = worth, a
    return values[steps % 2, 0]


@njit(parallel=True)
def episodes(
    moves: np.ndarray, pays: np.ndarray, steps: int, runs: int, horizon: int, sample: bool
) -> np.ndarray:
    """UCBVI, or PSRL, from state 0."""
    (states, actions), regrets = pays.shape, np.zeros(runs)
    for run in prange(runs):
        np.random.seed(run)
        table, values = np.zeros((steps, states), np.int64), np.zeros((2, states))
        seen, guess = np.zeros_like(moves), np.zeros_like(moves)
        counts, wins, hope = np.zeros_like(pays), np.zeros_like(pays), np.zeros_like(pays)
        best = _plan(moves, pays, table, values)
        for _ in range(horizon):
            for s in range(states):
                for a in range(actions):
                    n, total = counts[s, a], 0.0
                    for z in range(states):
                        x = np.random.gamma(seen[s, a, z] + 1 / states) if sample else seen[s, a, z]
                        guess[s, a, z], total = x, total + x
                    for z in range(states):
                        guess[s, a, z] = guess[s, a, z] / total if total else 1 / states
                    if sample:
                        hope[s, a] = np.random.beta(1 + wins[s, a], 1 + n - wins[s, a])
                    else:
                        hope[s, a] = wins[s, a] / max(n, 1) + 1 / math.sqrt(max(n, 1))
            _plan(guess, hope, table, values)
            values[0], s = 0, 0
            for left in range(1, steps + 1):
                for here in range(states):
                    a = table[steps - left, here]
                    worth = pays[here, a]
                    for z in range(states):
                        worth += moves[here, a, z] * values[(left - 1) % 2, z]
                    values[left % 2, here] = worth
            regrets[run] += best - values[steps % 2, 0]
            for step in range(steps):
                a, z, lot = table[step, s], 0, np.random.random()
                while z < states - 1 and lot > moves[s, a, z]:
                    lot, z = lot - moves[s, a, z], z + 1
                wins[s, a] += np.random.random() < pays[s, a]
                counts[s, a] += 1
                seen[s, a, z] += 1
                s = z
    return regrets

"""The same rules as the loops that a careful user of Numba would write.

Runs are spread over the cores, the logarithm is taken once a round, and nothing is allocated in a
round. Each loop takes run × arm means, a horizon, the cliques' size and ε, and returns the pulls.
Ties go to the first arm, so the caller shuffles each run's means.
"""
# Numba compiles NumPy's older random functions, with one state for each thread.
# ruff: noqa: NPY002

import math

import numpy as np
from numba import njit, prange


@njit(parallel=True)
def ucb(problems: np.ndarray, horizon: int, clique: int, epsilon: float) -> np.ndarray:
    runs, arms = problems.shape
    pulls = np.zeros((runs, arms), np.int64)
    for run in prange(runs):
        np.random.seed(run)
        means = problems[run]
        counts, sums, mine = np.zeros(arms), np.zeros(arms), np.zeros(arms, np.int64)
        for t in range(1, horizon + 1):
            confidence, top, arm = 2 * math.log(t), -np.inf, 0
            for j in range(arms):
                n = counts[j]
                index = sums[j] / n + math.sqrt(confidence / n) if n else np.inf
                if index > top:
                    top, arm = index, j
            mine[arm] += 1
            first = arm - arm % clique if clique > 1 else arm
            for j in range(first, first + clique):
                counts[j] += 1
                sums[j] += np.random.random() < means[j]
        pulls[run] = mine
    return pulls


@njit(parallel=True)
def ucb_with_cached_roots(
    problems: np.ndarray, horizon: int, clique: int, epsilon: float
) -> np.ndarray:
    """Only the pulled arm's mean and root change, so a round takes two roots, whatever K is."""
    runs, arms = problems.shape
    pulls = np.zeros((runs, arms), np.int64)
    for run in prange(runs):
        np.random.seed(run)
        means, mine = problems[run], np.zeros(arms, np.int64)
        sums, estimate, root = np.zeros(arms), np.full(arms, np.inf), np.zeros(arms)
        for t in range(1, horizon + 1):
            width, top, arm = math.sqrt(2 * math.log(t)), -np.inf, 0
            for j in range(arms):
                index = estimate[j] + width * root[j]
                if index > top:
                    top, arm = index, j
            mine[arm] += 1
            sums[arm] += np.random.random() < means[arm]
            estimate[arm], root[arm] = sums[arm] / mine[arm], 1 / math.sqrt(mine[arm])
        pulls[run] = mine
    return pulls


@njit(parallel=True)
def thompson(problems: np.ndarray, horizon: int, clique: int, epsilon: float) -> np.ndarray:
    runs, arms = problems.shape
    pulls = np.zeros((runs, arms), np.int64)
    for run in prange(runs):
        np.random.seed(run)
        means = problems[run]
        wins, losses, mine = np.ones(arms), np.ones(arms), np.zeros(arms, np.int64)
        for _ in range(horizon):
            top, arm = -np.inf, 0
            for j in range(arms):
                draw = np.random.beta(wins[j], losses[j])
                if draw > top:
                    top, arm = draw, j
            mine[arm] += 1
            first = arm - arm % clique if clique > 1 else arm
            for j in range(first, first + clique):
                won = np.random.random() < means[j]
                wins[j] += won
                losses[j] += not won
        pulls[run] = mine
    return pulls


@njit(parallel=True)
def lazy_ucb(problems: np.ndarray, horizon: int, clique: int, epsilon: float) -> np.ndarray:
    runs, arms = problems.shape
    pulls = np.zeros((runs, arms), np.int64)
    for run in prange(runs):
        np.random.seed(run)
        means = problems[run]
        estimate, last, block = np.zeros(arms), np.zeros(arms), np.zeros(arms)
        mine = np.zeros(arms, np.int64)
        for t in range(1, horizon + 1):
            log_t, top, arm = 3 * math.log(t), -np.inf, 0
            for j in range(arms):
                width = log_t / last[j] if last[j] else np.inf
                index = estimate[j] + math.sqrt(width) + width * (1 / epsilon)
                if index > top:
                    top, arm = index, j
            mine[arm] += 1
            block[arm] += np.random.random() < means[arm]
            if mine[arm] & (mine[arm] + 1) == 0:  # 1, 3, 7, … pulls fill a block
                last[arm] = (mine[arm] + 1) // 2
                estimate[arm] = (block[arm] + np.random.laplace(0.0, 1 / epsilon)) / last[arm]
                block[arm] = 0
        pulls[run] = mine
    return pulls


@njit(parallel=True)
def lazy_thompson(problems: np.ndarray, horizon: int, clique: int, epsilon: float) -> np.ndarray:
    runs, arms = problems.shape
    pulls = np.zeros((runs, arms), np.int64)
    for run in prange(runs):
        np.random.seed(run)
        means, mine = problems[run], np.zeros(arms, np.int64)
        estimate, last, block = np.zeros(arms), np.zeros(arms), np.zeros(arms)
        for t in range(1, horizon + 1):
            bonus, top, arm = 3 * math.log2(t) / epsilon, -np.inf, 0
            for j in range(arms):
                draw = np.inf
                if last[j]:
                    wins = min(max(estimate[j] * last[j] + bonus, 0.0), last[j])
                    draw = np.random.beta(wins + 1, last[j] - wins + 1)
                if draw > top:
                    top, arm = draw, j
            mine[arm] += 1
            block[arm] += np.random.random() < means[arm]
            if mine[arm] & (mine[arm] + 1) == 0:
                last[arm] = (mine[arm] + 1) // 2
                estimate[arm] = (block[arm] + np.random.laplace(0.0, 1 / epsilon)) / last[arm]
                block[arm] = 0
        pulls[run] = mine
    return pulls


@njit(parallel=True)
def hybrid_ucb(problems: np.ndarray, horizon: int, clique: int, epsilon: float) -> np.ndarray:
    (runs, arms), privacy = problems.shape, 6 * math.sqrt(8) / epsilon
    pulls = np.zeros((runs, arms), np.int64)
    for run in prange(runs):
        np.random.seed(run)
        means = problems[run]
        mine, block, depth = np.zeros((3, arms), np.int64)
        sums, estimate, stack = np.zeros(arms), np.zeros(arms), np.zeros((arms, 64))
        for t in range(1, horizon + 1):
            log_t, top, arm = math.log2(t), -np.inf, 0
            for j in range(arms):
                index = np.inf
                if mine[j]:
                    width = log_t / mine[j]
                    index = estimate[j] + math.sqrt(3 * width) + privacy * block[j] * width
                if index > top:
                    top, arm = index, j
            mine[arm] += 1
            sums[arm] += np.random.random() < means[arm]
            position = mine[arm] + 1 - (1 << block[arm])
            if position == 1 << block[arm]:
                block[arm] += 1
                depth[arm] = 0
                stack[arm, 0] += np.random.laplace(0.0, 2 / epsilon)
            else:
                depth[arm] += 1
                while position & 1 == 0:  # each trailing zero merges two nodes
                    depth[arm] -= 1
                    position >>= 1
                node = np.random.laplace(0.0, 2 * block[arm] / epsilon)
                stack[arm, depth[arm]] = stack[arm, depth[arm] - 1] + node
            estimate[arm] = (sums[arm] + stack[arm, depth[arm]]) / mine[arm]
        pulls[run] = mine
    return pulls

"""UCB1 and Thompson sampling in river, one process to a core."""

import multiprocessing
import random
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

import numpy as np


def play(
    rule: str, means: Sequence[float], horizon: int, runs: int, cores: int
) -> tuple[np.ndarray, float]:
    """Return run × arm pulls, and the seconds that they took without starting the processes."""
    with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as pool:
        done = list(
            pool.map(
                _one_run, *zip(*[(rule, means, horizon, run) for run in range(runs)], strict=True)
            )
        )
    return np.array([pulls for pulls, _ in done]), sum(seconds for _, seconds in done) / cores


def _one_run(rule: str, means: Sequence[float], horizon: int, seed: int) -> tuple[list[int], float]:
    from river import bandit, proba, stats

    if rule == "ucb1":
        policy = bandit.UCB(delta=1, reward_obj=stats.Mean(), seed=seed)
    else:
        policy = bandit.ThompsonSampling(reward_obj=proba.Beta(), seed=seed)
    coin, arms, pulls = random.Random(f"rewards {seed}"), list(range(len(means))), [0] * len(means)
    began = time.perf_counter()
    for _ in range(horizon):
        arm = policy.pull(arms)
        policy.update(arm, coin.random() < means[arm])
        pulls[arm] += 1
    return pulls, time.perf_counter() - began

"""LinUCB against a Numba loop and MABWiser, on the same work and the same cores."""

# Numba compiles NumPy's older random functions, with one state for each thread.
# ruff: noqa: NPY002

import math
import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numba
import numpy as np
import pandas as pd
from mabwiser.mab import MAB, LearningPolicy
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_limits

import jbandit as jb
from experiments.benchmark.races import gap_in_errors, timed
from experiments.report import Report

Rival = Callable[[int, int], tuple[np.ndarray, float]]  # regrets, and seconds for so many runs


def run(report: Report) -> None:
    planted = jb.Linear(np.eye(5)[0], jb.Planted(25)).pool(report.size(20_000, 100))
    pixels, labels = load_digits(return_X_y=True)

    def numba_rival(horizon: int, runs: int) -> tuple[np.ndarray, float]:
        return timed(lambda: numba_linucb(planted.features, planted.theta, horizon, runs))[::-1]

    def mabwiser_rival(horizon: int, runs: int) -> tuple[np.ndarray, float]:
        """It is too slow for all the runs, so rates are compared."""
        cores = numba.get_num_threads()
        jobs = [(pixels / 16, labels, horizon, seed) for seed in range(report.size(4, 1) * cores)]
        with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as pool:
            mistakes, seconds = np.transpose(list(pool.map(_mabwiser, jobs)))
        return mistakes, seconds.mean() * runs / cores

    numba_rival(1, 1)
    digits = jb.Classification(pixels / 16, labels)
    rows = [
        _race("Numba, d = 5, K = 25", planted, numba_rival, *report.size((20_000, 256), (200, 16))),
        _race("MABWiser, digits", digits, mabwiser_rival, *report.size((5000, 64), (50, 16))),
    ]
    report.table("contexts", pd.DataFrame(rows), "LinUCB, in seconds: the median of three turns")
    for row, least in zip(rows, (2, 150), strict=True):
        text = f"LinUCB is at least {least} times as fast as {row['against']}"
        report.claim(text, row["times"] >= least, f"{row['times']:,.1f} times")
    worst = max(abs(row["gap_in_se"]) for row in rows)
    report.claim("LinUCB's regrets agree", worst < 4, f"by {worst:.1f} standard errors at most")
    _private(report, planted)
    if not report.quick:
        _logistic(report)


def _private(report: Report, problem: jb.Environment) -> None:
    policies = [jb.LinUCB(), jb.PrivateLinTS(1), jb.AdaCOFUL(1), jb.PrivateLinUCB(1)]
    policies += [jb.PrivateLinUCB(1, local=True), jb.LocalLinUCB(1), jb.JointLinUCB(1)]
    horizon, runs = report.size((20_000, 256), (200, 16))
    turns = [
        {
            policy.label: jb.simulate(
                policy, problem, horizon=horizon, runs=runs, progress=False
            ).experiment["seconds"]["run"]
            for policy in report.size(policies, policies[:2])
        }
        for _ in range(5)
    ]
    seconds = pd.DataFrame(turns).median()
    ratios = seconds.drop("linucb") / seconds["linucb"]
    report.table(
        "private_contexts",
        ratios.rename("time").rename_axis("policy").reset_index(),
        "Time over LinUCB's, d = 5, K = 25",
    )


def _logistic(report: Report) -> None:
    problem = jb.Linear([3, 0, 0], jb.Sphere(20), "logistic").pool(20_000)

    def seconds(policy: jb.Policy) -> float:
        result = jb.simulate(policy, problem, horizon=10_000, runs=512, progress=False)
        return result.experiment["seconds"]["run"]

    ratio = statistics.median(seconds(jb.LogisticTS()) / seconds(jb.LinTS()) for _ in range(5))
    report.claim("logistic-ts takes at most twice the time of lin-ts", ratio <= 2, f"{ratio:.2f}")


def _race(
    name: str, problem: jb.Environment, rival: Rival, horizon: int, runs: int
) -> dict[str, Any]:
    def ours() -> jb.Result:
        return jb.simulate(jb.LinUCB(), problem, horizon=horizon, runs=runs, progress=False)

    result, our_times, their_times = ours(), list[float](), list[float]()
    for _ in range(3):
        our_times.append(timed(ours)[0])
        if sum(their_times) < 20:
            regrets, seconds = rival(horizon, runs)
            their_times.append(seconds)
    our_time, their_time = statistics.median(our_times), statistics.median(their_times)
    return {
        "against": name,
        "horizon": horizon,
        "runs": runs,
        "backend": result.experiment["backends"]["linucb"],
        "jbandit": our_time,
        "theirs": their_time,
        "times": their_time / our_time,
        "gap_in_se": gap_in_errors(result["linucb"].regret.values[:, -1], regrets),
    }


@numba.njit(parallel=True)
def numba_linucb(pool: np.ndarray, truth: np.ndarray, horizon: int, runs: int) -> np.ndarray:
    """Each run's regret. It updates V⁻¹ by Sherman and Morrison, and allocates nothing a round."""
    sets, arms, d = pool.shape
    regrets = np.zeros(runs)
    for run in numba.prange(runs):
        np.random.seed(run)
        inverse, theta, gain = np.eye(d), np.zeros(d), np.zeros(d)
        for _ in range(horizon):
            rows = pool[np.random.randint(sets)]
            top, arm, paying, best = -np.inf, 0, 0.0, -np.inf
            for k in range(arms):
                estimate, variance, mean = 0.0, 0.0, 0.0
                for i in range(d):
                    row = 0.5 * inverse[i, i] * rows[k, i]
                    for j in range(i):
                        row += inverse[i, j] * rows[k, j]
                    variance += 2 * row * rows[k, i]
                    estimate += theta[i] * rows[k, i]
                    mean += truth[i] * rows[k, i]
                score, best = estimate + math.sqrt(variance), max(best, mean)
                if score > top:
                    top, arm, paying = score, k, mean
            regrets[run] += best - paying
            surprise, growth = 1.0 if 2 * np.random.random() < 1 + paying else -1.0, 1.0
            for i in range(d):
                gain[i] = 0.0
                for j in range(d):
                    gain[i] += inverse[i, j] * rows[arm, j]
                growth += gain[i] * rows[arm, i]
                surprise -= theta[i] * rows[arm, i]
            for i in range(d):
                step = gain[i] / growth
                theta[i] += step * surprise
                for j in range(d):
                    inverse[i, j] -= step * gain[j]
    return regrets


def _mabwiser(job: tuple[np.ndarray, np.ndarray, int, int]) -> tuple[float, float]:
    """One run's mistakes and seconds, on one core."""
    features, labels, horizon, seed = job
    rows = np.random.default_rng(seed).integers(len(labels), size=horizon)
    arms = np.unique(labels).tolist()
    bandit, mistakes = MAB(arms, LearningPolicy.LinUCB(alpha=1, l2_lambda=1), seed=seed), 0
    bandit.fit(arms, np.zeros(len(arms)), np.zeros((len(arms), features.shape[1])))
    with threadpool_limits(1):
        began = time.perf_counter()
        for row in rows:
            arm = bandit.predict(features[[row]])
            bandit.partial_fit([arm], [float(arm == labels[row])], features[[row]])
            mistakes += arm != labels[row]
        return mistakes, time.perf_counter() - began

"""jbandit against a Numba loop and river, on the same work and the same cores."""

import dataclasses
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

import jbandit as jb
from experiments.benchmark import numba_loops, river_loops
from experiments.common import SETTINGS
from experiments.report import Report

FIVE, MANY = SETTINGS["setting 2"], [0.5] + [0.05] * 511


@dataclasses.dataclass(frozen=True)
class Race:
    policy: jb.Policy
    loop: Callable[..., np.ndarray]
    means: list[float]
    horizon: int
    runs: int
    at_least: float | None = None
    clique: int = 1


RACES = [
    Race(jb.UCB1(), numba_loops.ucb, FIVE, 10**5, 1024, 4),
    Race(jb.HybridUCB(1), numba_loops.hybrid_ucb, FIVE, 10**5, 1024, 3.5),
    Race(jb.Thompson(), numba_loops.thompson, FIVE, 20_000, 1024, 9),
    Race(jb.UCBN(), numba_loops.ucb, MANY, 10_000, 100, 1.5, clique=256),
    Race(jb.TSN(), numba_loops.thompson, MANY, 3000, 100, 2, clique=256),
    Race(jb.AnytimeLazyUCB(1), numba_loops.lazy_ucb, FIVE, 2**22, 4096, 1000),
]
SMALL_BATCHES = [
    dataclasses.replace(race, runs=runs, at_least=None)
    for race in (*RACES[:3], RACES[5])
    for runs in (1, 15)
]


def run(report: Report) -> None:
    races = report.size(RACES, [dataclasses.replace(r, horizon=300, runs=16) for r in RACES[:1]])
    table = pd.DataFrame([_race(race, with_river=True) for race in races])
    report.table("races", table, "Seconds, the median of up to five alternating turns")
    for race, row in zip(races, table.itertuples(), strict=True):
        text = f"{race.policy.name} is at least {race.at_least:,} times as fast as the Numba loop"
        report.claim(text, row.times_numba >= race.at_least, f"{row.times_numba:,.1f} times")
    worst = table.filter(like="gap_in_se").abs().max().max()
    report.claim("the regrets agree", worst < 4, f"the largest gap is {worst:.1f} standard errors")
    small = report.size(SMALL_BATCHES, [races[0]])
    # Each gets a new process, or it would borrow the wide tiles that a larger race compiled.
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        table = pd.DataFrame(pool.map(_race, small))
    columns = ["policy", "horizon", "runs", "jbandit", "numba", "times_numba", "times_xla"]
    report.table("small_batches", table[columns], "Small batches, in seconds")


def _race(race: Race, with_river: bool = False) -> dict[str, Any]:
    cliques = [race.clique] * (len(race.means) // race.clique) if race.clique > 1 else None
    problem = jb.Problem(jb.Bernoulli(race.means), cliques=cliques)
    means = np.array(race.means)
    shuffled = np.random.default_rng(0).permuted(np.tile(means, (race.runs, 1)), axis=1)

    def ours(horizon: int, backend: str = "auto") -> np.ndarray:
        engine = "leap" if race.policy.leaps() else "rounds"
        request: dict[str, Any] = {"runs": race.runs, "engine": engine, "backend": backend}
        result = jb.simulate(race.policy, problem, horizon=horizon, progress=False, **request)
        return result[race.policy.name].pulls.values

    def theirs(horizon: int) -> np.ndarray:
        return race.loop(shuffled, horizon, race.clique, 1.0)

    first_call, _ = timed(lambda: ours(race.horizon))
    numba_compile, _ = timed(lambda: theirs(1))
    ours(race.horizon, "xla")
    our_times: list[float] = []
    xla_times: list[float] = []
    their_times: list[float] = []
    for _ in range(5):
        seconds, our_pulls = timed(lambda: ours(race.horizon))
        our_times.append(seconds)
        xla_times.append(timed(lambda: ours(race.horizon, "xla"))[0])
        if sum(their_times) < 20:
            seconds, their_pulls = timed(lambda: theirs(race.horizon))
            their_times.append(seconds)
    our_time, their_time = statistics.median(our_times), statistics.median(their_times)
    row = {
        "policy": race.policy.name,
        "arms": len(means),
        "horizon": race.horizon,
        "runs": race.runs,
        "jbandit": our_time,
        "numba": their_time,
        "times_numba": their_time / our_time,
        "times_xla": statistics.median(xla_times) / our_time,
        "jbandit_compile": max(first_call - our_time, 0),
        "numba_compile": numba_compile,
        "numba_gap_in_se": gap_in_errors(_regret(our_pulls, means), _regret(their_pulls, shuffled)),
    }
    if with_river and race.policy.name in ("ucb1", "thompson"):
        runs = min(race.runs, 16)  # river is too slow for all the runs, so rates are compared
        pulls, seconds = river_loops.play(
            race.policy.name, race.means, race.horizon, runs, numba.get_num_threads()
        )
        row["times_river"] = seconds * race.runs / runs / our_time
        row["river_gap_in_se"] = gap_in_errors(_regret(our_pulls, means), _regret(pulls, means))
    return row


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    outcome = work()
    return time.perf_counter() - began, outcome


def _regret(pulls: np.ndarray, means: np.ndarray) -> np.ndarray:
    return (pulls * (means.max() - means)).sum(axis=1)


def gap_in_errors(a: np.ndarray, b: np.ndarray) -> float:
    """The difference of the mean regrets, in standard errors."""
    error = np.concatenate([a, b]).std(ddof=1) * math.sqrt(1 / len(a) + 1 / len(b))
    return float((a.mean() - b.mean()) / error) if error else 0.0

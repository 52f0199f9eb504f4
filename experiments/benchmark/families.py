"""Sets of arms and episodes against Numba loops, on the same work and the same cores."""

import statistics
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import jbandit as jb
from experiments.benchmark import family_loops
from experiments.benchmark.races import gap_in_errors, timed
from experiments.report import Report

_MEANS = np.linspace(0.9, 0.1, 20)
_TOP = jb.Sets(jb.Bernoulli(_MEANS), choose=5)
_RIVER = jb.RiverSwim()


class Race(NamedTuple):
    policy: jb.Policy
    problem: jb.Environment
    loop: Callable[[int, int], np.ndarray]  # from the runs and the horizon to the regrets
    horizon: int
    runs: int
    at_least: float
    their_runs: int | None = None  # if the loop is too slow for all, rates are compared


def _on_sets(loop: Callable[..., np.ndarray], last: Any) -> Callable[[int, int], np.ndarray]:
    def play(runs: int, horizon: int) -> np.ndarray:
        shuffled = np.random.default_rng(0).permuted(np.tile(_MEANS, (runs, 1)), axis=1)
        return loop(shuffled, horizon, 5, last)

    return play


def _on_river(sample: bool) -> Callable[[int, int], np.ndarray]:
    model = _RIVER.transitions, _RIVER.rewards, _RIVER.steps
    return lambda runs, horizon: family_loops.episodes(*model, runs, horizon, sample)


RACES = [
    Race(jb.UCB1(), _TOP, _on_sets(family_loops.sets, False), 20_000, 1024, 2),
    Race(jb.Thompson(), _TOP, _on_sets(family_loops.sets, True), 5000, 1024, 2, 256),
    Race(jb.DPCombKLUCB(1), _TOP, _on_sets(family_loops.dp_comb_klucb, 1.0), 10**7, 4096, 500, 16),
    Race(jb.PSRL(), _RIVER, _on_river(True), 2000, 256, 2),
    Race(jb.UCBVI(), _RIVER, _on_river(False), 2000, 256, 2),
]


def run(report: Report) -> None:
    races = report.size(RACES, [RACES[0]._replace(horizon=300, runs=16)])
    table = pd.DataFrame(list(map(_race, races)))
    report.table("families", table, "Seconds, the median of three alternating turns")
    for race, row in zip(races, table.itertuples(), strict=True):
        text = f"{row.policy} on {row.problem} is at least {race.at_least:,} times as fast as Numba"
        report.claim(text, row.times_numba >= race.at_least, f"{row.times_numba:,.1f} times")
    worst = table.gap_in_se.abs().max()
    report.claim("the regrets agree", worst < 4, f"the largest gap is {worst:.1f} standard errors")


def _race(race: Race) -> dict[str, Any]:
    def ours() -> np.ndarray:
        request: dict[str, Any] = {"horizon": race.horizon, "runs": race.runs, "progress": False}
        return jb.simulate(race.policy, race.problem, **request).regret[0, :, -1].values

    their_runs = race.their_runs or race.runs
    ours(), race.loop(2, 2)
    turns = [(*timed(ours), *timed(lambda: race.loop(their_runs, race.horizon))) for _ in range(3)]
    our_time = statistics.median(turn[0] for turn in turns)
    their_time = statistics.median(turn[2] for turn in turns) * race.runs / their_runs
    return {
        "policy": race.policy.name,
        "problem": type(race.problem).__name__,
        "horizon": race.horizon,
        "runs": race.runs,
        "jbandit": our_time,
        "numba": their_time,
        "times_numba": their_time / our_time,
        "gap_in_se": gap_in_errors(turns[0][1], turns[0][3]),
    }

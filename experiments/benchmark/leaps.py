"""What leaping gains for the policies that learn in every round, and when it is chosen."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import jbandit as jb
from experiments.benchmark import numba_loops
from experiments.benchmark.races import gap_in_errors, timed
from experiments.common import SETTINGS, bandit
from experiments.report import Report

# The policy, its loop and that loop's rounds; then horizons, with the least ratio that we ask for.
RACES: list[tuple[jb.Policy, Callable[..., np.ndarray], int, dict[int, int]]] = [
    (jb.UCB1(), numba_loops.ucb, 10**5, {10**7: 65, 10**9: 800}),
    (jb.Thompson(), numba_loops.thompson, 10**4, {10**6: 50, 10**7: 4000}),
    (jb.LazyDPTS(1), numba_loops.lazy_thompson, 10**4, {10**7: 200}),
]
PROBLEMS = SETTINGS | {"rare": [0.03, 0.02, 0.01], "two": [0.9, 0.1]}


def run(report: Report) -> None:
    runs = report.size(1024, 16)
    races = RACES if not report.quick else [(jb.UCB1(), numba_loops.ucb, 100, {1000: 35})]
    rows = [
        _race(policy, loop, short, horizon, setting, runs) | {"at_least": least}
        for policy, loop, short, horizons in races
        for horizon, least in horizons.items()
        for setting in report.size(["setting 2", "setting 1"], ["setting 2"])
        if setting == "setting 2" or horizon <= 10**7
    ]
    table = pd.DataFrame(rows)
    title = "Leaps against Numba loops, which play fewer rounds and are scaled up"
    report.table("leaps", table.drop(columns="at_least"), title)
    for row in table[table.means == "setting 2"].itertuples():
        text = f"{row.policy} at T = {row.horizon:,} is {row.at_least} times as fast as the loop"
        report.claim(text, row.times_numba >= row.at_least, f"{row.times_numba:,.0f} times")
    worst = table.gap_in_se.abs().max()
    report.claim("the leaps' regrets agree", worst < 4, f"within {worst:.1f} standard errors")
    if not report.quick:
        _where_auto_starts_to_leap(report)


def _race(
    policy: jb.Policy, loop: Callable[..., Any], short: int, horizon: int, setting: str, runs: int
) -> dict[str, Any]:
    means = np.array(SETTINGS[setting])
    shuffled = np.random.default_rng(0).permuted(np.tile(means, (runs, 1)), axis=1)

    def scaled(loop: Callable[..., Any]) -> tuple[float, np.ndarray]:
        loop(shuffled, 1, 1, 1.0)
        seconds, pulls = timed(lambda: loop(shuffled, short, 1, 1.0))
        return seconds * horizon / short, (pulls * (means.max() - shuffled)).sum(axis=1)

    before, _ = scaled(loop)
    checkpoints = [short, *np.geomspace(1, horizon, 99).round()]
    request: dict[str, Any] = {"horizon": horizon, "runs": runs, "checkpoints": checkpoints}
    result, by_xla = (
        jb.simulate(policy, bandit(means), backend=backend, **request)
        for backend in ("auto", "xla")
    )
    (after, regret), seconds = scaled(loop), result.experiment["seconds"]
    cached = scaled(numba_loops.ucb_with_cached_roots)[0] if loop is numba_loops.ucb else np.nan
    return {
        "policy": policy.name,
        "means": setting,
        "horizon": horizon,
        "engine": result[policy.name].attrs["engine"],
        "seconds": seconds["run"],
        "compiling": seconds["compile"],
        "times_numba": (before + after) / 2 / seconds["run"],
        "times_xla": by_xla.experiment["seconds"]["run"] / seconds["run"],
        "times_cached": cached / seconds["run"],
        "gap_in_se": gap_in_errors(result[policy.name].regret.sel(round=short).values, regret),
    }


def _where_auto_starts_to_leap(report: Report) -> None:
    """That is where a wrong estimate would cost the most. Rounds are timed on a shorter run."""
    rows = []
    for policy in (jb.UCB1(), jb.KLUCB(), jb.IMED(), jb.Thompson(), jb.LazyDPTS(1), jb.LDPTS(1)):
        for name, means in PROBLEMS.items():
            horizon = _first_leap(policy, means)
            row: dict[str, Any] = {"policy": policy.name, "means": name, "horizon": horizon}
            if horizon:
                short = min(horizon, 10_000)
                leap, rounds = (
                    _seconds(policy, means, *how) for how in ((horizon, "leap"), (short, "rounds"))
                )
                row["times_rounds"] = rounds * horizon / short / leap
            rows.append(row)
    table = pd.DataFrame(rows)
    report.table("first_leaps", table, "The first power of two up to 2²² at which 'auto' leaps")
    worst = table.times_rounds.min()
    report.claim("'auto' is never much slower than rounds", worst > 2 / 3, f"{worst:.2f} times")


def _first_leap(policy: jb.Policy, means: list[float]) -> int | None:
    def leaps(horizon: int) -> bool:
        result = jb.simulate(policy, bandit(means), horizon=horizon, runs=1)
        return result[policy.name].attrs["engine"] == "leap"

    return next(filter(leaps, (2**power for power in range(10, 23))), None)


def _seconds(policy: jb.Policy, means: list[float], horizon: int, engine: str) -> float:
    result = jb.simulate(policy, bandit(means), horizon=horizon, runs=512, engine=engine)
    return result.experiment["seconds"]["run"]

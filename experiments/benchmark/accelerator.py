"""A GPU against all the cores of its own machine, on the same runs."""

from typing import Any

import jax
import numpy as np
import pandas as pd

import jbandit as jb
from experiments.benchmark.races import FIVE, gap_in_errors, timed
from experiments.common import bandit
from experiments.report import Report

# A policy, its problem, the horizon and the engine.
CASES: list[tuple[jb.Policy, jb.Environment, int, str]] = [
    (jb.UCB1(), bandit(FIVE), 10**4, "rounds"),
    (jb.HybridUCB(1), bandit(FIVE), 10**4, "rounds"),
    (jb.Thompson(), bandit(FIVE), 5000, "rounds"),
    (jb.LinUCB(), jb.Linear(np.eye(5)[0], jb.Planted(25)).pool(20_000), 2000, "rounds"),
    (jb.AnytimeLazyUCB(1), bandit(FIVE), 2**22, "leap"),
    (jb.DPKLUCB(1), bandit(FIVE), 10**6, "leap"),
    (jb.UCB1(), bandit(FIVE), 10**6, "leap"),
]


def run(report: Report) -> None:
    if jax.default_backend() == "cpu":
        return
    sizes = report.size((2**10, 2**14, 2**17), (16,))
    table = pd.DataFrame(_race(*case, runs) for case in CASES for runs in sizes)
    report.table("accelerator", table, "Seconds for a whole call, once compiled")
    # A GPU's float32 roots are approximate, so a few runs may part ways.
    worst = table.gap_in_se.abs().max()
    report.claim("the devices' regrets agree", worst < 4, f"within {worst:.1f} standard errors")


def _race(
    policy: jb.Policy, problem: jb.Environment, horizon: int, engine: str, runs: int
) -> dict[str, Any]:
    def play() -> jb.Result:
        return jb.simulate(policy, problem, horizon=horizon, runs=runs, engine=engine)

    row: dict[str, Any] = {"policy": policy.name, "engine": engine, "T": horizon, "runs": runs}
    regrets = []
    for name, platform in (("GPU", jax.default_backend()), ("CPU", "cpu")):
        with jax.default_device(platform):
            row[f"{name} compiling"] = play().experiment["seconds"]["compile"]
            row[name], result = timed(play)
        regrets.append(result[policy.name].regret.values[:, -1])
    return row | {"times_cpu": row["CPU"] / row["GPU"], "gap_in_se": gap_in_errors(*regrets)}

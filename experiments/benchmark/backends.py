"""The native kernel against XLA, on every policy and engine: the pulls, and the time."""

import re
from typing import Any

import jax
import pandas as pd

import jbandit as jb
from experiments.common import SETTINGS, budget_of, played_by
from experiments.report import Report

BACKENDS = ("native", "xla")


def run(report: Report) -> None:
    rows, kinds = [], list[Any](jb.POLICIES.values())
    for kind in report.size(kinds, kinds[:1]):
        policy = kind(**dict.fromkeys(budget_of(kind), 1))
        for engine, horizon in (("rounds", 25_000), ("leap", 10**6)):
            try:
                rows.append(_race(policy, engine, *report.size((horizon, 1024), (300, 16))))
            except jb.InputError as error:
                if not re.search("cannot leap|kernel cannot play", str(error)):
                    raise
        jax.clear_caches()
    table = pd.DataFrame(rows)
    report.table("backends", table, "How many times as fast the kernel is as XLA, on five arms")
    ratios = table.groupby("engine")[["playing", "compiling"]].agg(["min", "median", "max"])
    report.table("backends_by_engine", ratios.stack(0).reset_index(), "The same over all policies")
    alike = f"{(table.same == 1).sum()} of {len(table)} races"
    report.say(f"In {alike}, every run has the same pulls on both. The column `same` has the rest.")
    worst = table.gap_in_se.abs().max()
    report.claim("the regrets agree", worst < 4, f"the largest gap is {worst:.1f} standard errors")


def _race(policy: jb.Policy, engine: str, horizon: int, runs: int) -> dict[str, Any]:
    """The first call on each backend compiles, and the faster of two is timed."""
    problem, request = played_by(policy, SETTINGS["setting 2"]), {"horizon": horizon, "runs": runs}
    results = [
        jb.simulate(policy, problem, engine=engine, backend=backend, **request)  # type: ignore[arg-type]
        for backend in BACKENDS * 2
    ]
    ours, theirs, *again = (result.experiment["seconds"] for result in results)
    data = [result[policy.name] for result in results]
    change = (data[0].regret - data[1].regret).values[:, -1]
    return {
        "policy": policy.name,
        "engine": engine,
        "rounds": int(data[0].pulls.sum()),
        "playing": min(theirs["run"], again[1]["run"]) / min(ours["run"], again[0]["run"]),
        "compiling": theirs["compile"] / ours["compile"],
        "same": float((data[0].pulls == data[1].pulls).all("arm").mean()),
        "gap_in_se": change.mean() / (change.std() or 1) * runs**0.5,
    }

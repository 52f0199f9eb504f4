"""Is a narrower `PrivateLinUCB` better, on problems that had no part in choosing its width?

Narrow widths fail on fixed arms, where a few runs never find the best one. So those get most runs.
"""

import numpy as np
import pandas as pd

import jbandit as jb
from experiments.report import Report

EPSILONS = [0.3, 2, 20, 200]
WIDTHS = {"half": 0.5, "whole": 1}


def problems() -> dict[str, jb.Linear]:
    rows = np.random.default_rng(36).normal(size=(8, 3))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return {
        "two arms": jb.Linear([0.7, 0.4], np.eye(2)),
        "three arms": jb.Linear([0.1, -0.2, -0.3], np.eye(3)),
        "eight arms": jb.Linear([0, 0.6, 0.6], rows),
        "sphere": jb.Linear([0.5, 0.5, 0.5, 0.5], jb.Sphere(6)),
        "planted": jb.Linear([0, 1, 0], jb.Planted(5, gap=0.3)),
    }


def run(report: Report) -> None:
    horizon, many, few = report.size((200_000, 1000, 64), (200, 4, 4))
    policies = {name: jb.PrivateLinUCB(EPSILONS, width=width) for name, width in WIDTHS.items()}
    tables = []
    for name, problem in list(problems().items())[: report.size(None, 1)]:
        runs, late = many if "arms" in name else few, horizon * 3 // 4
        result = jb.simulate(policies, problem, horizon=horizon, runs=runs, checkpoints=[late])
        table = result.compare("half", "whole")[["epsilon", "ratio"]]
        if "arms" in name:
            best, second = np.sort(problem.features @ problem.theta)[:-3:-1]
            lost = result.regret.diff("round").squeeze("round") / (horizon - late)
            for label in WIDTHS:
                table[f"stuck, {label}"] = (lost.sel(policy=label) > 0.9 * (best - second)).sum(
                    "run"
                )
        tables.append(table.assign(problem=name, runs=runs))
    table = pd.concat(tables)
    about = "Regret at half the width over that at the whole, and runs that end on a wrong arm"
    report.table("widths", table, about)
    strong = table.ratio[table.epsilon < max(EPSILONS)]
    report.claim(
        "half the width is better while the noise does the exploring",
        strong.max() < 1,
        f"ratios from {strong.min():.2f} to {strong.max():.2f}, below ε = {max(EPSILONS):g}",
    )
    half, whole = (int(table[f"stuck, {label}"].sum()) for label in WIDTHS)
    report.claim(
        "but it ends on a wrong arm more often, and so is no safe default",
        half - whole > 3 * (half + whole) ** 0.5,
        f"{half} runs against {whole}, and up to {table.ratio.max():.0f} times the regret",
    )

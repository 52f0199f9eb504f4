"""Our private linear policies against the published ones, each of those at its best tuning.

A rival is tuned for each problem and ε, on seeds of its own. Ours are not tuned at all, and none of
these problems had a part in their design. It needs scikit-learn, for two data sets.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.datasets import load_breast_cancer, load_iris

import jbandit as jb
from experiments.report import Report

EPSILONS = [0.3, 1, 4]
JOINT_GRID = {"width": [1, 0.5, 0.25, 0.1, 0.03], "shift": [1, 0.1, 0.03, 0.01, 0.003]}
LOCAL_GRID = {"width": [1, 0.03, 0.01, 0.003, 0.001], "shift": [1, 0.3, 0.1, 0.03, 0.01]}
RIVALS: dict[str, tuple[Callable[..., jb.Policy], dict[str, Any]]] = {
    "jdp-linucb": (jb.JointLinUCB, JOINT_GRID),
    "jdp-linucb-exact-noise": (functools.partial(jb.JointLinUCB, exact_noise=True), JOINT_GRID),
    "ldp-linucb": (jb.LocalLinUCB, LOCAL_GRID),
}
OURS: dict[str, Callable[..., jb.Policy]] = {
    "dp-linucb": jb.PrivateLinUCB,
    "dp-lin-ts": jb.PrivateLinTS,
    "dp-linucb-local": functools.partial(jb.PrivateLinUCB, local=True),
}


def problems() -> dict[str, jb.Environment]:
    rng = np.random.default_rng(2026)
    rows = rng.normal(size=(20, 4))
    tumours, kinds = load_breast_cancer(return_X_y=True)
    return {
        "sphere": jb.Linear([0.6, 0, 0.8], jb.Sphere(10)),
        "planted": jb.Linear(np.eye(7)[0], jb.Planted(12, gap=0.2)).pool(20_000),
        "basis": jb.Linear([0.5, 0.4, 0.1, 0, -0.3], np.eye(5)),
        "fixed": jb.Linear(np.ones(4) / 2, rows / np.linalg.norm(rows, axis=1, keepdims=True)),
        "iris": jb.Classification(*load_iris(return_X_y=True), standardise=True),
        "cancer": jb.Classification(tumours[:, :10], kinds, standardise=True),
    }


def run(report: Report) -> None:
    horizon, runs, tuning = report.size((30_000, 64, 8), (300, 4, 2))
    rows = []
    for name, problem in list(problems().items())[: report.size(None, 1)]:
        entries = {f"{k}, width ½": make(EPSILONS, width=0.5) for k, make in OURS.items()}
        entries |= {k: make(EPSILONS) for k, make in OURS.items()}
        entries |= {k: make(EPSILONS) for k, (make, _) in RIVALS.items()}
        for rival, (make, grid) in RIVALS.items():
            tried = jb.simulate(
                make(EPSILONS, **grid), problem, horizon=horizon, runs=tuning, seed=1
            )
            for epsilon, cells in tried.summary().groupby("epsilon"):
                best = cells.loc[cells["mean"].idxmin(), list(grid)].to_dict()
                entries[f"{rival}, tuned@{epsilon}"] = make(epsilon, **best)
        summary = jb.simulate(entries, problem, horizon=horizon, runs=runs).summary()
        rows.append(summary.assign(problem=name, policy=summary.policy.str.partition("@")[0]))
    report.table("leaderboard", table := pd.concat(rows))
    cells = table.pivot(index=["problem", "epsilon"], columns="policy", values="mean")
    report.table(
        "cells", cells.reset_index(), f"Mean regret after {horizon:,} rounds, over {runs} runs"
    )
    joint = cells[["jdp-linucb, tuned", "jdp-linucb-exact-noise, tuned"]].min(axis=1)
    ratios = pd.DataFrame(
        {
            policy: regret
            / (cells["ldp-linucb, tuned"] if "local" in policy or "ldp" in policy else joint)
            for policy, regret in cells.items()
        }
    )
    report.table(
        "ratios", ratios.reset_index(), "The same, over that of the best tuned rival of its notion"
    )
    report.table(
        "overall",
        ratios.apply(stats.gmean).rename_axis("policy").reset_index(name="ratio"),
        "Their geometric means",
    )
    with report.figure(
        "ratios", "Each point is one problem at one ε. Below 1, ours has less regret."
    ) as ax:
        for place, (policy, colour) in enumerate(zip(OURS, jb.plot.COLOURS, strict=False)):
            ax.plot(
                np.arange(len(ratios)) + (place - 1) / 5,
                ratios[policy].values,
                "osD"[place],
                color=colour,
                label=jb.plot.title_of(policy),
            )
        ax.axhline(1, color="grey")
        ax.set(yscale="log", ylabel="regret over the best tuned rival's")
        ax.set_xticks(
            range(len(ratios)),
            [f"{p}, ε = {e:g}" for p, e in ratios.index],
            rotation=60,
            ha="right",
        )
        ax.set_yticks([0.25, 0.5, 1, 2], ["¼", "½", "1", "2"])
        ax.minorticks_off()
        ax.legend(frameon=False)
    for policy in OURS:
        lost = ", ".join(f"{p} at {e:g}" for p, e in ratios.index[ratios[policy] > 1]) or "no cell"
        overall = stats.gmean(ratios[policy])
        report.claim(
            f"{policy} beats the best tuned rival overall",
            overall < 1,
            f"{overall:.2f}; it loses in {lost}",
        )

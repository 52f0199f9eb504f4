"""Local, distributed and global privacy on one plot; heavy tails; and corrupted rewards."""

from typing import Any

import numpy as np

import jbandit as jb
from experiments.common import SETTINGS, bandit
from experiments.report import Report

MEANS = SETTINGS["setting 2"]


def run(report: Report) -> None:
    _whom_to_trust(report)
    _heavy_tails(report)
    _corruption(report)


def _whom_to_trust(report: Report) -> None:
    epsilon, (horizon, runs) = [0.03, 0.1, 0.3, 1, 3], report.size((10**7, 64), (10**5, 4))
    policies = {
        "local: LDP-UCB": jb.LDPUCB(epsilon),
        "local: LDP-TS": jb.LDPTS(epsilon),
        "shuffle: Dist-DP-SE": jb.DistDPSE(epsilon),
        "global: DP-SE": jb.DPSE(epsilon),
        "global: Paced-IMED": jb.PacedIMED(epsilon),
    }
    policies = report.size(policies, dict(list(policies.items())[::2]))
    result = jb.simulate(policies, bandit(MEANS), horizon=horizon, runs=runs)
    report.table("trust", table := result.summary())
    report.say(result.to_markdown(columns="epsilon"))
    with report.figure("trust", f"Means {MEANS}; {runs:,} runs.") as ax:
        jb.plot.final_regret(result, ax=ax, log="xy")
    means = table.pivot(index="epsilon", columns="policy", values="mean")
    local, shuffle, central = (
        means.filter(like=x).min(axis=1) for x in ("local", "shuffle", "global")
    )
    between = ((central < shuffle) & (shuffle < local)).loc[:0.1]
    evidence = f"the best local policy has {(local / shuffle).round(2).tolist()} times its regret"
    report.claim(
        "up to ε = 0.1, shuffling lies between the best of the others", between.all(), evidence
    )


def _heavy_tails(report: Report) -> None:
    """Every arm has a second moment of at most 1, as the policy assumes."""
    means, (horizon, runs) = np.linspace(0.7, 0.1, 3), report.size((10**7, 32), (300, 4))
    problems = {"Pareto": jb.Problem(jb.Pareto(means, 2.5))}
    problems |= report.size({"Student": jb.Problem(jb.Student(means, 2.5, scale=0.3))}, {})
    result = jb.simulate(jb.DPRobustSE([0.25, 0.5, 1]), problems, horizon=horizon, runs=runs)
    report.table("heavy_tails", result.summary())
    report.say(result.to_markdown(columns="epsilon"))
    pulls = result["dp-robust-se"].pulls
    kept = pulls.isel(arm=0) == pulls.max("arm")
    report.claim(
        "on heavy tails, the best arm survives", kept.all(), f"in {kept.sum().item()} runs"
    )


def _corruption(report: Report) -> None:
    """The corruption favours the worst arm, and overturns the best from a chance of 1/3."""
    chances, rewards = [0, 0.1, 0.2, 0.3, 0.4], jb.Bernoulli(MEANS)
    problems = {p: jb.Corrupted(rewards, p, by=[0, 0, 0, 0, 1]) for p in chances}
    policies: list[Any] = report.size([jb.UCB1(), jb.TsallisINF(), jb.PacedIMED(1)], [jb.UCB1()])
    horizon, runs = report.size((10**5, 200), (300, 4))
    result = jb.simulate(policies, problems, horizon=horizon, runs=runs)
    report.table("corruption", result.summary())
    caption = f"Means {MEANS}. A corrupted reward is 1 for the worst arm, and 0 for the rest."
    with report.figure("corruption", caption) as ax:
        jb.plot.final_regret(result, "problem", ax=ax, log="y")
        ax.set_xlabel("the chance that a reward is corrupted")

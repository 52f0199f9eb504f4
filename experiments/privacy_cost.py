"""The cost of privacy, on the four medicines of Basu et al. (2020). The experiments are ours."""

import math

import numpy as np
import pandas as pd

import jbandit as jb
from experiments.common import MEDICINES, bandit, curves, draw_bands, final, power_fit
from experiments.report import Report

EPSILONS = [0.01, 0.03, 0.1, 0.25, 0.5, 1, 2, 4, 8, math.inf]
# The policy, the exponent that is claimed, and where ε is small but regret is not yet linear in T.
SCALINGS = {"global": ("dp-klucb", -1, [0.01, 0.03, 0.1]), "local": ("ldp-ts", -2, [0.25, 0.5, 1])}


def run(report: Report) -> None:
    _fixed_problem(report)
    policies = {
        "no privacy": jb.Thompson(),
        "global ε = 1": jb.DPKLUCB(1),
        "local ε = 1": jb.LDPTS(1),
    }
    _minimax(report, policies)
    _bayesian(report, policies)


def _fixed_problem(report: Report) -> None:
    horizon, many, few = report.size((10**6, 4000, 1000), (1000, 4, 4))
    groups: list[tuple[list[jb.Policy], int]] = [
        ([jb.Thompson(), jb.DPKLUCB(EPSILONS), jb.PacedIMED(EPSILONS)], many),
        ([jb.LDPTS(EPSILONS)], few),
    ]
    result = jb.concat(
        jb.simulate(policies, bandit(MEDICINES), horizon=horizon, runs=runs)
        for policies, runs in groups
    )
    report.table("final", result.summary())
    caption = (
        f"Medicines that cure with probability {MEDICINES}: {many:,} runs, and {few:,} of LDP-TS. "
        "At small ε the local bound passes what any policy can lose in T rounds."
    )
    with report.figure("against_epsilon", caption) as ax:
        jb.plot.final_regret(result, ax=ax, bounds=["lai_robbins", "global_dp", "local_dp"])
    for notion, (label, claimed, small) in SCALINGS.items():
        regret = final(result, label)
        exponent = power_fit(
            small, (regret.sel(epsilon=small) - regret.sel(epsilon=math.inf)).values
        )
        report.claim(
            f"under {notion} privacy the extra regret grows about as ε^{claimed}",
            abs(exponent - claimed) < 0.3,
            f"{label}: ε^{exponent:.2f} for ε from {small[0]} to {small[-1]}; we allow ±0.3",
        )


def _minimax(report: Report, policies: dict[str, jb.Policy]) -> None:
    horizon, runs = report.size((10**5, 200), (1000, 4))
    gaps = np.geomspace(0.004, 0.8, report.size(14, 3)).round(4).tolist()
    problems = {gap: bandit([0.5 + gap / 2] + [0.5 - gap / 2] * 3) for gap in gaps}
    # None of these policies reads the horizon, so a checkpoint is a run of that length.
    rounds = np.geomspace(100, horizon, 10).round().astype(int).tolist()
    table = curves(jb.simulate(policies, problems, horizon=horizon, runs=runs, checkpoints=rounds))
    worst = table.loc[table.groupby(["policy", "round"], sort=False)["mean"].idxmax()]
    report.table("minimax", worst.rename(columns={"problem": "worst_gap"}))
    caption = (
        f"The worst of {len(gaps)} gaps from 0.004 to 0.8, with four arms around 0.5; {runs} runs."
    )
    _against_horizon(report, "minimax", caption, worst)


def _bayesian(report: Report, policies: dict[str, jb.Policy]) -> None:
    horizon, runs = report.size((10**5, 1000), (1000, 4))
    prior = jb.Problem(jb.Prior(lambda rng: jb.Bernoulli(rng.uniform(size=4))))
    rounds = np.geomspace(100, horizon, 10).round().astype(int).tolist()
    table = curves(jb.simulate(policies, prior, horizon=horizon, runs=runs, checkpoints=rounds))
    report.table("bayesian", table)
    caption = f"Four means drawn uniformly from [0, 1] in each of {runs:,} runs."
    _against_horizon(report, "bayesian", caption, table)


def _against_horizon(report: Report, name: str, caption: str, table: pd.DataFrame) -> None:
    with report.figure(
        name, f"{caption} The policies are Thompson sampling, DP-KLUCB and LDP-TS."
    ) as ax:
        rounds = table["round"].unique()
        rate = [jb.bounds.minimax(MEDICINES, t) for t in rounds]
        ax.plot(rounds, rate, "--", color="#555555", label="the minimax rate, √((K − 1)T)")
        draw_bands(ax, table, "round")
        ax.set(xscale="log", yscale="log", xlabel="horizon T")
    rates = table.groupby("policy", sort=False).apply(
        lambda rows: power_fit(rows["round"], rows["mean"])
    )
    report.say(
        f"The {name} regret grows as " + "; ".join(f"T^{x:.2f} with {k}" for k, x in rates.items())
    )

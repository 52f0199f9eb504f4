"""Hu (2021), Figs. 4.1 to 4.16: three private bandit policies over seven values of ε."""

from collections.abc import Mapping

import pandas as pd

import jbandit as jb
from experiments.common import SETTINGS, bandit, curves
from experiments.report import Report

EPSILONS = [0.1, 0.25, 0.5, 1, 8, 64, 128]
# For each setting, the figures of regret against round by their ε, and the one against ε.
BY_ROUND: dict[str, Mapping[float, int]] = {
    "setting 1": {0.5: 1, 1: 2, 8: 3, 64: 4, 0.1: 9, 0.25: 10, 128: 11},
    "setting 2": {0.5: 6, 8: 7, 64: 8, 0.1: 13, 0.25: 14, 1: 15, 128: 16},
}
BY_EPSILON = {"setting 1": 5, "setting 2": 12}


def run(report: Report, hybrid_runs: int = 32) -> None:
    horizon, many, few = report.size((2**22, 1000, hybrid_runs), (2**12, 4, 4))
    problems = {name: bandit(means) for name, means in SETTINGS.items()}
    groups: list[tuple[list[jb.Policy], int]] = [
        ([jb.AnytimeLazyUCB(EPSILONS), jb.DPSE(EPSILONS)], many),
        ([jb.HybridUCB(EPSILONS)], few),  # which cannot leap
    ]
    result = jb.concat(jb.simulate(some, problems, horizon=horizon, runs=n) for some, n in groups)
    runs = f"{many:,} runs, and {few} of Hybrid-UCB"
    result.save(report.folder / "bandits.nc")
    summary = result.summary()
    report.table("bandits", summary)
    report.table("curves", curves(result))
    regret = summary.pivot(index=["problem", "epsilon"], columns="policy", values="mean")
    title = f"Mean regret after {horizon:,} rounds, over {runs}"
    report.table("final", regret.reset_index().rename_axis(columns=None), title)

    for name, means in SETTINGS.items():
        one, about = result.sel(problem=name), f"Means {means}; {runs} (15 in the thesis)."
        for epsilon, number in BY_ROUND[name].items():
            with report.figure(f"fig4.{number}", f"Fig. 4.{number}. ε = {epsilon}. {about}") as ax:
                jb.plot.regret(one.sel(epsilon=epsilon), ax=ax)
        with report.figure(f"fig4.{BY_EPSILON[name]}", f"Fig. 4.{BY_EPSILON[name]}. {about}") as ax:
            jb.plot.final_regret(one, ax=ax)
        _claims(report, name, regret.loc[name])


def _claims(report: Report, setting: str, regret: pd.DataFrame) -> None:
    def claim(text: str, holds: object, evidence: str) -> None:
        report.claim(f"{setting}: {text}", holds, evidence)

    def row(epsilon: float) -> str:
        return ", ".join(f"{name} {value:,.0f}" for name, value in regret.loc[epsilon].items())

    ratio = (regret["anytime-lazy-ucb"] / regret["dp-se"]).loc[[0.5, 1]]
    claim(
        "at ε = 0.5 and 1, Anytime-Lazy-UCB keeps up with DP-SE, within a factor of 2",
        (ratio <= 2).all(),
        "ratios " + " and ".join(f"{value:.2f}" for value in ratio),
    )
    smallest, largest = EPSILONS[0], EPSILONS[-1]
    claim("DP-SE wins at the smallest ε", regret.loc[smallest].idxmin() == "dp-se", row(smallest))
    claim(
        "Hybrid-UCB is the worst at small ε",
        regret.loc[smallest].idxmax() == "hybrid-ucb",
        row(smallest),
    )
    claim(
        "Hybrid-UCB is the best at large ε",
        regret.loc[largest].idxmin() == "hybrid-ucb",
        row(largest),
    )
    spread = regret.max() / regret.min()
    for name in ("anytime-lazy-ucb", "hybrid-ucb"):
        gain = regret[name].iloc[0] / regret[name].iloc[-1]
        claim(f"{name} improves with ε", gain > 1.5, f"by a factor of {gain:.1f}; we ask for 1.5")
    evidence = f"it varies by a factor of {spread['dp-se']:.2f}; we allow 1.5"
    claim("DP-SE stays nearly flat", spread["dp-se"] <= 1.5, evidence)

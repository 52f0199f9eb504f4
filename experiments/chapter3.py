"""Hu (2021), chapter 3: what side observations are worth. Figs. 3.1 and 3.2.

`published_chapter3.csv` holds values read from the plots of Hu, Mehta and Pan (UAI 2019).
"""

from pathlib import Path

import numpy as np
import pandas as pd

import jbandit as jb
from experiments.common import disjoint_cliques, draw_bands, line_fit, summaries
from experiments.report import Report

FIGURES = {"3.1": ["ucb-n", "ucb-ne", "ts-n", "ts-maxn"], "3.2": ["alpha-elimination"]}


def run(report: Report) -> None:
    sizes = report.size([2**power for power in range(1, 11)], [2, 4])
    horizon, many, few = report.size((35_000, 1000, 100), (500, 4, 4))
    policies = [jb.UCBN(), jb.UCBNE(), jb.UCBMaxN(), jb.TSN(), jb.TSMaxN(), jb.AlphaElimination()]
    results = {
        size: jb.simulate(
            policies,
            disjoint_cliques(2, size),
            horizon=horizon,
            runs=many if size <= 16 else few,  # a round's time grows with the arms
            checkpoints=[],
        )
        for size in sizes
    }
    published = pd.read_csv(Path(__file__).with_name("published_chapter3.csv"))
    table = summaries(results, "clique_size").merge(
        published.rename(columns={"regret": "published"}), how="left"
    )
    table["difference_percent"] = 100 * (table["mean"] / table.published - 1)
    report.table("final", table)
    for number, names in FIGURES.items():
        caption = (
            f"Fig. {number}. Two disjoint cliques, T = {horizon:,}, {many:,} runs, and {few} past "
            "16 arms. Crosses are the published values. The thesis does not state the means: 0.5 "
            "for the best arm and 0.05 for the rest are ours."
        )
        with report.figure(f"fig{number}", caption) as ax:
            rows = table[table.policy.isin(names)]
            for name, colour in draw_bands(ax, rows, "clique_size").items():
                theirs = rows[rows.policy == name]
                ax.plot(theirs.clique_size, theirs.published, "x", color=colour, markersize=8)
            ax.set_xscale("log", base=2)
            ax.set(xlabel="arms in each clique", ylabel="mean final regret")

    compared = table.dropna(subset="published")
    worst = compared.loc[compared.difference_percent.abs().groupby(compared.policy).idxmax()]
    columns = ["policy", "clique_size", "mean", "se", "published", "difference_percent"]
    report.table(
        "largest_differences", worst[columns], "Largest differences from the published values"
    )
    _claims(report, table.pivot(index="clique_size", columns="policy", values="mean"))
    same = []
    for size, result in results.items():
        pair = [jb.UCBN(), jb.UCBMaxN()]
        played = table[(table.clique_size == size) & table.policy.isin([p.name for p in pair])]
        if (played.engine == "leap").any():  # leaps of different lengths draw different rewards
            problem = disjoint_cliques(2, size)
            result = jb.simulate(pair, problem, horizon=horizon, runs=few, engine="rounds")
        same.append(np.array_equal(result["ucb-n"].pulls, result["ucb-maxn"].pulls))
    evidence = f"the same pulls in every run at {sum(same)} of {len(same)} sizes"
    report.claim("UCB-MaxN equals UCB-N on these graphs", all(same), evidence)


def _claims(report: Report, regret: pd.DataFrame) -> None:
    for name in ("ucb-ne", "ts-n"):
        slope, fit = line_fit(np.log2(regret.index), regret[name])
        evidence = f"{slope:.2f} a doubling, R² = {fit:.3f}; we ask for 0.98"
        report.claim(
            f"{name}'s regret is about linear in log c", slope > 0 and fit >= 0.98, evidence
        )
    ts, ucb = regret[["ts-n", "ts-maxn"]], regret[["ucb-n", "ucb-ne"]]
    orderings = {
        "UCB-N is below UCB-NE": (regret["ucb-n"], regret["ucb-ne"], 1),
        "both TS forms are below both UCB forms": (ts.max(axis=1), ucb.min(axis=1), 1),
        "TS-MaxN is below TS-N": (regret["ts-maxn"], regret["ts-n"], 1),
        "elimination is far above all, by which we mean ten times": (
            ucb.join(ts).max(axis=1),
            regret["alpha-elimination"],
            10,
        ),
    }
    for text, (lower, higher, factor) in orderings.items():
        ratio = higher / lower
        evidence = f"ratios from {ratio.min():.3g} to {ratio.max():.3g}"
        report.claim(text, (ratio > factor).all(), evidence)

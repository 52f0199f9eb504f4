"""How regret grows with the dimension: Shariff and Sheffet's (2018) first experiment."""

import numpy as np
import pandas as pd
from scipy import stats

import jbandit as jb
from experiments.common import draw_bands
from experiments.report import Report

# The noise, and the factor and the power of their fit.
PUBLISHED: dict[str, tuple[str | float, float, float]] = {
    "rewards of ±1": ("signs", 2.44, 1.99),
    "Gaussian noise": (1.0, 4.70, 1.85),
}


def run(report: Report) -> None:
    dimensions, horizon, runs = report.size(([4, 6, 8, 12, 16, 24], 10**5, 16), ([2, 4], 2000, 16))
    tables = []
    for name, (noise, *_) in PUBLISHED.items():
        problems = {
            d: jb.Linear(np.eye(d)[0], jb.Planted(d * d, gap=0.1), noise) for d in dimensions
        }
        summary = jb.simulate(jb.OFUL(), problems, horizon=horizon, runs=runs).summary()
        tables.append(summary.rename(columns={"problem": "d"}).assign(noise=name))
    report.table("final", table := pd.concat(tables))
    about = (
        f"OFUL on planted problems with K = d² and a gap of 0.1; {horizon:,} rounds, {runs} runs."
    )
    with report.figure("dimension", f"{about} Dashed lines are Shariff and Sheffet's fits.") as ax:
        for name, colour in draw_bands(ax, table, "d", by="noise").items():
            _, factor, power = PUBLISHED[name]
            ax.plot(dimensions, factor * np.power(dimensions, power), "--", color=colour)
        ax.set(xscale="log", yscale="log", xlabel="dimension d")
        ax.set_xticks(dimensions, map(str, dimensions))
        ax.set_xticks([], minor=True)
    for name, (_, factor, power) in PUBLISHED.items():
        ours = table[table.noise == name]["mean"]
        fit = stats.linregress(np.log(dimensions), np.log(ours))
        ratios = ours / (factor * np.power(dimensions, power))
        report.claim(
            f"with {name}, regret grows as they found, to within 0.2 in the power",
            abs(fit.slope - power) < 0.2,
            f"{np.exp(fit.intercept):.2f}·d^{fit.slope:.2f} against {factor}·d^{power}; "
            f"ours is {ratios.min():.2f} to {ratios.max():.2f} times their fit",
        )

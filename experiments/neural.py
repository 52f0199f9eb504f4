"""NeuralLinear against the linear policies, on the wheel."""

from typing import Any

import jbandit as jb
from experiments.common import summaries, wheel
from experiments.report import Report

RADII = [0.6, 0.9]  # the neural policy's defaults were chosen on other radii
WIDTHS = [1, 3, 10, 30, 100]


def run(report: Report) -> None:
    horizon, runs = report.size((20_000, 12), (100, 2))
    plain, helped = ({x: wheel(x, constant=constant) for x in RADII} for constant in (False, True))
    linear = [jb.LinUCB(), jb.LinTS(), jb.LinGreedy(), jb.SquareCB(), jb.OFUL()]
    linear, tuned = [*linear, jb.RarelySwitchingOFUL()], [jb.LinUCB(WIDTHS), jb.LinTS(WIDTHS)]
    entrants: dict[str, tuple[Any, dict[float, jb.Ratings], int]] = {
        "neural": (jb.NeuralLinear(), plain, runs),
        "linear, as it comes": (report.size(linear, linear[:1]), plain, 8 * runs),
        "linear, at its best width": (report.size(tuned, tuned[:1]), plain, 8 * runs),
        "the same, with a constant feature": (report.size(tuned, tuned[:1]), helped, 8 * runs),
    }
    tables = {
        kind: jb.simulate(policies, problems, horizon=horizon, runs=count, seed=1)
        for kind, (policies, problems, count) in entrants.items()
    }
    table = summaries(tables, "kind").rename(columns={"problem": "radius"})
    report.table("wheel", table := table[["radius", "kind", "policy", "width", "mean", "se"]])
    best = table.loc[table.groupby(["radius", "kind"], sort=False)["mean"].idxmin()]
    report.table("best", best, f"The least regret of each kind after {horizon:,} rounds")
    means = best.pivot(index="radius", columns="kind", values="mean")
    ratios = means.drop(columns="neural").rdiv(means["neural"], axis=0)
    report.table("ratios", ratios.reset_index(), "NeuralLinear's regret over those")
    plainly = ratios["linear, as it comes"]
    report.claim(
        "NeuralLinear beats every linear policy on the wheel, each at its defaults",
        (plainly < 1).all(),
        f"it has {plainly.min():.2f} to {plainly.max():.2f} of the least regret among them",
    )

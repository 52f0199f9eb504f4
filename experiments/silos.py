"""What trust costs as silos multiply, and when a silo gains by joining the others."""

from typing import Any

import numpy as np
import pandas as pd

import jbandit as jb
from experiments.report import Report

PROBLEM = jb.Linear([0.6, 0.8, 0, 0, 0], jb.Sphere(10))
EPSILON = 1


def run(report: Report) -> None:
    _trust(report)
    _joining(report)


def _trust(report: Report) -> None:
    counts, horizon, runs = report.size(([1, 2, 4, 8, 16, 32], 10**5, 32), ([1, 4], 1000, 8))
    policies = {
        "central: DP-LinTS": jb.PrivateLinTS(EPSILON),
        "silo: Fed-LinTS": jb.FedLinTS(EPSILON),
        "silo: Fed-LinUCB": jb.FedLinUCB(EPSILON),
        "local: DP-LinUCB": jb.PrivateLinUCB(EPSILON, local=True),
    }
    problems = {count: jb.Silos(PROBLEM, count) for count in counts}
    result = jb.simulate(policies, problems, horizon=horizon, runs=runs, checkpoints=[])
    report.table("trust", table := result.summary(), "Regret of all the silos together")
    about = f"Ten arms on the sphere, d = 5; {horizon:,} people in all, and {runs} runs."
    with report.figure("trust", about) as ax:
        jb.plot.final_regret(result, "problem", ax=ax)
        ax.set(xlabel="silos", xscale="log", yscale="log")
        ax.set_xticks(counts, list(map(str, counts)))
        ax.set_xticks([], minor=True)
    central, silo, _, local = (table[table.policy == x]["mean"].to_numpy() for x in policies)
    report.claim(
        "from two silos on, Fed-LinTS lies between central and local trust",
        ((central < silo) & (silo < local))[1:].all(),
        f"{central[-1]:,.0f}, {silo[-1]:,.0f} and {local[-1]:,.0f} with {counts[-1]} silos",
    )


def _joining(report: Report) -> None:
    """A silo that learns alone sends nothing, so it needs no noise."""
    counts, people, runs = report.size(([4, 16, 64], 2**13, 32), ([4], 256, 8))
    each, rows = np.unique(np.geomspace(1, people, 53).round().astype(int)), []
    request: dict[str, Any] = {"runs": runs, "progress": False}
    (alone,) = jb.simulate(
        jb.LinTS(), PROBLEM, horizon=people, checkpoints=each, runs=1000
    ).values()
    own = alone.regret.mean("run").to_numpy()
    about = f"The same problem; {runs} runs. A silo that learns alone uses LinTS with no noise."
    with report.panels("joining", about, (11, 4.4)) as figure:
        panels = dict(zip([EPSILON, 4], figure.subplots(1, 2, sharey=True), strict=True))
        for count in counts:
            rounds = {"horizon": people * count, "checkpoints": each * count}
            policy, problem = jb.FedLinTS(list(panels)), jb.Silos(PROBLEM, count)
            (joined,) = jb.simulate(policy, problem, **rounds, **request).values()
            for epsilon, ax in panels.items():
                ours = joined.regret_by_silo.sel(epsilon=epsilon).mean(["run", "silo"]).to_numpy()
                ax.loglog(each, ours, label=f"one of {count} silos, with Fed-LinTS")
                later = each[each > each[ours >= own].max(initial=0)]
                row = {"epsilon": epsilon, "silos": count, "ratio": ours[-1] / own[-1]}
                rows.append(row | {"gains_from": later[0] if later.size else np.nan})
        for epsilon, ax in panels.items():
            ax.loglog(each, own, "k--", label="alone")
            ax.set(title=f"ε = {epsilon}", xlabel="people in a silo")
        panels[EPSILON].set(ylabel="a silo's mean regret")
        panels[EPSILON].legend()
    title = "A silo's last regret over that alone, and from how many of its own people it gains"
    report.table("joining", pd.DataFrame(rows), title)

"""Hu (2021), chapter 2: the four classic policies side by side."""

import jbandit as jb
from experiments.common import SETTINGS, curves, final
from experiments.report import Report


def run(report: Report) -> None:
    means, horizon, runs = SETTINGS["setting 2"], report.size(10**5, 2000), report.size(1000, 8)
    problem = jb.Problem(jb.Bernoulli(means), full_information=True)
    policies = [jb.UCB1(), jb.Thompson(), jb.Elimination(), jb.FTL()]
    result = jb.simulate(policies, problem, horizon=horizon, runs=runs)
    report.table("final", result.summary(), f"Regret after {horizon:,} rounds")
    report.table("curves", curves(result))
    caption = (
        f"The classic policies on means {means}, over {runs:,} runs. The thesis has no such "
        "figure, so the setting is ours. Only FTL sees every arm's reward."
    )
    with report.figure("classic", caption) as ax:
        jb.plot.regret(result, ax=ax, log="xy", bounds=["lai_robbins", "ucb1_upper"])
    ours, bound = float(final(result, "ucb1")), jb.bounds.ucb1_upper(means, horizon)
    report.claim(
        "UCB1 stays under Theorem 1's bound", ours <= bound, f"{ours:.0f} against {bound:.0f}"
    )
    leader = result["ftl"].regret.mean("run")
    half, end = float(leader.sel(round=horizon // 2, method="nearest")), float(leader[-1])
    report.claim(
        "FTL's regret stops growing", end <= 1.01 * half, f"{half:.2f} at T/2, {end:.2f} at T"
    )

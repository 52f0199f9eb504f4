"""Hu (2021), chapter 4: the private bandits' figures, and ours for full information."""

import jbandit as jb
from experiments import sweep
from experiments.common import draw_bands, power_fit, summaries
from experiments.report import Report


def run(report: Report) -> None:
    sweep.run(report, hybrid_runs=256)
    _full_information(report)


def _full_information(report: Report) -> None:
    arms, epsilons = report.size([2, 8, 32, 128, 512], [2, 8]), [0.01, 0.03, 0.1, 0.3, 1, 3, 10]
    horizon, runs = report.size((2**18, 1000), (2**10, 4))

    def play(count: int) -> jb.Result:
        problem = jb.Problem(jb.Bernoulli([0.75] + [0.5] * (count - 1)), full_information=True)
        policies = jb.FTNL(epsilons), jb.NaiveFTNL(epsilons), jb.FTL()
        return jb.simulate(policies, problem, horizon=horizon, runs=runs)

    results = {count: play(count) for count in arms}
    report.table("ftnl", summaries(results, "arms"))
    table = summaries({count: result.sel(epsilon=1) for count, result in results.items()}, "arms")
    about = (
        f"The setting is ours: one arm at 0.75 and the rest at 0.5, T = {horizon:,}, {runs:,} runs."
    )
    with report.figure(
        "ftnl_arms", f"FTNL against its naive form and FTL, at ε = 1. {about}"
    ) as ax:
        draw_bands(ax, table, "arms")
        ax.set_xscale("log", base=2)
        ax.set_yscale("log")
    with report.figure("ftnl_epsilon", f"The same at K = {arms[1]}, as ε varies. {about}") as ax:
        jb.plot.final_regret(results[arms[1]], ax=ax)
    regret = table.pivot(index="arms", columns="policy", values="mean")
    ftnl, naive = (power_fit(arms, regret[name]) for name in ("ftnl", "naive-ftnl"))
    report.claim("FTNL's regret grows far slower than K", ftnl < 0.5, f"as K^{ftnl:.2f}")
    report.claim("the naive form's grows at least about as K", naive > 0.85, f"as K^{naive:.2f}")

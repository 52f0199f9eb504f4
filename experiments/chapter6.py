"""Hu (2021), chapter 6: private feedback graphs. The thesis has no experiment; these are ours."""

from typing import Any

import networkx as nx
import numpy as np

import jbandit as jb
from experiments.common import curves, disjoint_cliques, draw_bands, power_fit, summaries
from experiments.report import Report


def policies(report: Report, epsilon: Any) -> dict[str, jb.Policy]:
    every: dict[str, jb.Policy] = {
        "dp-ucb-n": jb.DPUCBN(epsilon),
        "dp-ucb-n, as printed": jb.DPUCBN(epsilon, as_printed=True),
        "lazy-ucb-n, ε/|N|": jb.LazyUCBN(epsilon),
        "lazy-ucb-n, ε/K": jb.LazyUCBN(epsilon, noise="arms"),
        "anytime-lazy-ucb": jb.AnytimeLazyUCB(epsilon),
    }
    return report.size(every, {"dp-ucb-n": every["dp-ucb-n"]})


def run(report: Report) -> None:
    horizon, runs = report.size((35_000, 100), (300, 4))
    about = (
        "The setting is ours: means 0.5 for one arm and 0.05 for the rest, "
        f"T = {horizon:,}, {runs} runs."
    )

    def play(count: int, size: int, chosen: dict[str, jb.Policy]) -> jb.Result:
        problem = disjoint_cliques(count, size)
        return jb.simulate(chosen, problem, horizon=horizon, runs=runs, checkpoints=[])

    sizes = report.size([2, 4, 16, 64, 256, 1024], [2, 4])
    by_size = summaries(
        {size: play(2, size, policies(report, 1)) for size in sizes}, "arms in each clique"
    )
    report.table("clique_size", by_size)
    with report.figure("clique_size", f"Two cliques at ε = 1. {about}") as ax:
        draw_bands(ax, by_size, "arms in each clique")
        ax.set_xscale("log", base=2)
        ax.set_yscale("log")

    arms, counts = report.size((64, [2, 4, 8, 16]), (4, [2, 4]))
    default: dict[str, jb.Policy] = {"dp-ucb-n": jb.DPUCBN(1)}
    by_count = summaries({n: play(n, arms // n, default) for n in counts}, "cliques")
    report.table("clique_count", by_count)
    with report.figure("clique_count", f"{arms} arms in ever more cliques at ε = 1. {about}") as ax:
        draw_bands(ax, by_count, "cliques")
    in_arms = power_fit(sizes, by_size[by_size.policy == "dp-ucb-n"]["mean"])
    in_cliques = power_fit(np.subtract(counts, 1), by_count["mean"])
    report.claim(
        "DP-UCB-N's regret follows the number of cliques, not the number of arms",
        in_arms < 0.25 and in_cliques > 0.75,
        f"it grows as (suboptimal cliques)^{in_cliques:.2f} and as (arms)^{in_arms:.2f}",
    )

    size = report.size(16, 2)
    by_epsilon = play(2, size, policies(report, report.size([0.1, 0.25, 0.5, 1, 2, 8, 64], [1])))
    report.table("epsilon", by_epsilon.summary())
    with report.figure("epsilon", f"Two cliques of {size}. {about}") as ax:
        jb.plot.final_regret(by_epsilon, ax=ax)
    _real_graph(report)


def _real_graph(report: Report) -> None:
    graph = nx.les_miserables_graph()
    drawn = np.random.default_rng(0).permutation(np.linspace(0.05, 0.75, len(graph) - 1))
    means = dict(zip(sorted(graph), [0.9, *drawn], strict=True))
    horizon, runs = report.size((10**6, 32), (300, 4))
    problem = jb.Problem(jb.Bernoulli(means), graph=graph)
    result = jb.simulate(policies(report, 1), problem, horizon=horizon, runs=runs)
    report.table("les_miserables", result.summary(), f"Les Misérables, after {horizon:,} rounds")
    report.table("les_miserables_curves", curves(result))
    caption = (
        f"The 77 characters of Les Misérables (Knuth 1993) at ε = 1, {runs} runs. The means are "
        "ours: one at 0.9, and the rest spread from 0.05 to 0.75 at random."
    )
    with report.figure("les_miserables", caption) as ax:
        jb.plot.regret(result, ax=ax)

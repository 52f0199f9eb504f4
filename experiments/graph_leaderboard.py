"""Every globally private policy on feedback graphs that none of them was tuned on."""

import networkx as nx
import numpy as np
import pandas as pd

import jbandit as jb
from experiments.common import draw_bands
from experiments.contest import at_best_setting, geometric_mean, published_bandits, standings
from experiments.report import Report

EPSILONS = [0.1, 1.0]
OURS = "dp-klucb-n"
SHOWN = [OURS, "paced-imed", "dp-klucb", "dp-ucb-n", "lazy-ucb-n", "anytime-lazy-ucb"]


def problem(graph: nx.Graph, best: int) -> jb.Problem:
    means = np.random.default_rng(len(graph)).permutation(np.linspace(0.15, 0.65, len(graph)))
    means[best] = 0.8
    return jb.Problem(jb.Bernoulli(means), graph=graph)


def problems() -> dict[str, jb.Problem]:
    """A union of n disjoint cliques has the independence number n."""
    cliques = [(3, 4), (3, 16), (3, 32), (1, 48), (8, 6), (24, 2)]
    return {f"{n} × {size}": problem(nx.caveman_graph(n, size), 1) for n, size in cliques} | {
        "star, best at a tip": problem(nx.star_graph(47), 1),
        "star, best at the centre": problem(nx.star_graph(47), 0),
        "geometric": problem(nx.random_geometric_graph(48, 0.3, seed=7), 1),
    }


def entrants() -> dict[str, jb.Policy]:
    kinds = jb.DPKLUCBN, jb.PacedIMED, jb.DPUCBN, jb.LazyUCBN
    every: dict[str, jb.Policy] = {kind.name: kind(EPSILONS) for kind in kinds}
    every |= published_bandits(EPSILONS, growths=[1.5, 2])
    # Those that play every round on every arm are too slow for both values of ε.
    return {k: p if p.leaps() else p.replace(epsilon=[1.0]) for k, p in every.items()}


def run(report: Report) -> None:
    horizon, runs = report.size((300_000, (1000, 1000, 8)), (300, (4, 4, 4)))
    policies, graphs = entrants(), problems()
    if report.quick:
        policies = {name: policies[name] for name in (OURS, "paced-imed")}
        graphs = {"3 × 4": graphs["3 × 4"]}
    frames = {}
    for name, graph in graphs.items():
        frames[name] = standings(policies, graph, horizon, runs)
        print(f"Played the graph {name!r}.", flush=True)
    table = pd.concat(frames, names=["graph"]).reset_index("graph").reset_index(drop=True)
    report.table("leaderboard", table)
    best = at_best_setting(table, ["graph", "epsilon"])
    about = (
        f"T = {horizon:,}, ε = 1; {runs[0]:,} runs, and {runs[2]} of Lazy-UCB-N. One mean is 0.8, "
        "and the rest spread from 0.15 to 0.65."
    )
    _draw(report, best[(best.epsilon == 1) & best.policy.isin(SHOWN)], about)
    regret = best.pivot_table("mean", ["epsilon", "graph"], "policy", sort=False).sort_index()
    for epsilon, rows in regret.groupby("epsilon"):
        wide = rows.droplevel("epsilon").T.dropna().reset_index()
        report.table(f"epsilon{epsilon:g}", wide, f"Mean regret at ε = {epsilon:g}")
    rival = regret.drop(columns=[OURS, "paced-imed"], errors="ignore").min(axis=1)
    ratios = pd.DataFrame({"over the best published": regret[OURS] / rival})
    ratios["over paced-imed"] = regret[OURS] / regret["paced-imed"]
    report.table("ratios", ratios.reset_index(), "The regret of DP-KLUCB-N")
    for text, ratio in ratios.items():
        evidence = f"under 1 in {(ratio < 1).sum()} of {len(ratio)}; at worst {ratio.max():.2f}"
        mean = geometric_mean(ratio)
        report.claim(f"the ratio {text!r} is under 1 overall", mean < 1, f"{mean:.2f}; {evidence}")


def _draw(report: Report, rows: pd.DataFrame, about: str) -> None:
    shape = rows.graph.str.extract(r"(\d+) × (\d+)").astype(float)
    rows = rows.assign(independence=shape[0], arms=shape[0] * shape[1])
    figures = {
        "arms": (rows[rows.independence == 3], "Three disjoint cliques.", "arms"),
        "independence": (rows[rows.arms == 48], "48 arms in cliques.", "independence number"),
    }
    for axis, (some, text, label) in figures.items():
        if len(some):
            with report.figure(axis, f"{text} {about}") as ax:
                draw_bands(ax, some.sort_values(axis, kind="stable"), axis)
                ax.set(xscale="log", yscale="log", xlabel=label)
                ax.set_xticks(ticks := some[axis].unique(), [f"{x:g}" for x in ticks])
                ax.set_xticks([], minor=True)

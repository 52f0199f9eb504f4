"""Kveton et al.'s table for cascades, and our private rules for sets against the published ones."""

from typing import Any

import jax.numpy as jnp
import networkx as nx
import numpy as np
import pandas as pd
from jax import Array

import jbandit as jb
from experiments.report import Report
from jbandit.parts import IndexPolicy, Tally, kl_upper, ln

# The list's length, the gap, and their regrets with UCB1 and KL-UCB.
KVETON = [(2, 0.15, 1290, 358), (8, 0.15, 575, 149), (2, 0.075, 2077, 766)]
EPSILONS = [0.1, 1, 10]
RIVALS: dict[Any, dict[str, list[float]]] = {
    jb.LazyCUCB: {"width": [0, 0.03, 0.1, 0.3, 1], "allowance": [0.05, 0.1, 0.2, 0.4, 1]},
    jb.CUCBDP: {"width": [0.02, 0.1, 0.4], "allowance": [1e-3, 3e-3, 1e-2, 0.03, 1]},
    jb.CUCBLDP: {"width": [0.02, 0.05, 0.1, 0.2, 0.4, 1]},
}


class CascadeUCB1(IndexPolicy):
    def index(self, state: Tally, t: Array) -> Array:
        return state.means + jnp.sqrt(1.5 * ln(t) / state.counts)


class CascadeKLUCB(IndexPolicy):
    def index(self, state: Tally, t: Array) -> Array:
        return kl_upper(state.means, (ln(t) + 3 * ln(ln(t.clip(3)))) / state.counts)


def problems() -> dict[str, jb.Environment]:
    """None of these had a part in the design of our rule."""
    rng, grid = np.random.default_rng(40), nx.DiGraph(nx.grid_2d_graph(3, 3).edges)
    routes, trees = jb.Paths(grid, (0, 0), (2, 2)), jb.SpanningTrees(nx.complete_graph(5))
    return {
        "top 4 of 12": jb.Sets(jb.Bernoulli(rng.uniform(0.1, 0.9, 12)), 4),
        "2 of 16, rare clicks": jb.Sets(jb.Bernoulli(rng.uniform(0.01, 0.15, 16)), 2),
        "paths on a grid": jb.Sets(jb.Bernoulli(rng.uniform(0.2, 0.8, 12)), oracle=routes),
        "spanning trees": jb.Sets(jb.Bernoulli(rng.uniform(0.2, 0.8, 10)), oracle=trees),
    }


def run(report: Report) -> None:
    _kveton(report)
    _contest(report)
    _private_cascades(report)


def _cascade(shown: int, gap: float) -> jb.Cascade:
    return jb.Cascade([0.2] * shown + [0.2 - gap] * (16 - shown), shown)


def _kveton(report: Report) -> None:
    (horizon, runs), rows = report.size((10**5, 96), (500, 8)), []
    policies = [CascadeUCB1(), CascadeKLUCB()][: report.size(2, 1)]
    for shown, gap, *published in report.size(KVETON, KVETON[:1]):
        found = jb.simulate(policies, _cascade(shown, gap), horizon=horizon, runs=runs).summary()
        found = found[["policy", "mean", "se"]].assign(published=published[: len(found)])
        rows.append(found.assign(shown=shown, gap=gap))
    table = pd.concat(rows).assign(ratio=lambda rows: rows["mean"] / rows.published)
    report.table("kveton", table, "Regret on 16 arms, beside Kveton et al.'s (2015) Table 1")
    report.claim(
        "we are within 7% of Kveton et al.'s table",
        (abs(table.ratio - 1) < 0.07).all(),
        f"our regret is {table.ratio.min():.2f} to {table.ratio.max():.2f} of theirs",
    )


def _contest(report: Report) -> None:
    """A rival gets the best, with hindsight, of its five most promising settings in each cell."""
    (horizon, runs), rows = report.size((200_000, 32), (500, 8)), []
    request: dict[str, Any] = {"horizon": horizon, "checkpoints": []}
    for name, problem in list(problems().items())[: report.size(None, 1)]:
        ours = jb.simulate(jb.DPCombKLUCB(EPSILONS), problem, runs=40 * runs, seed=1, **request)
        rows.append(ours.summary().assign(problem=name))
        for kind, grid in list(RIVALS.items())[: report.size(None, 1)]:
            tried = jb.simulate(kind(EPSILONS, **grid), problem, runs=8, **request).summary()
            best = tried.sort_values("mean").groupby("epsilon").head(5)[["epsilon", *grid]]
            tuned = kind(**jb.Together(**best.to_dict("list")))
            found = jb.simulate(tuned, problem, runs=runs, seed=1, **request).summary()
            rows.append(found.loc[found.groupby("epsilon")["mean"].idxmin()].assign(problem=name))
    table = pd.concat(rows)[["problem", "epsilon", "policy", "width", "allowance", "mean", "se"]]
    report.table("contest", table, f"Regret after {horizon:,} rounds, with each rival at its best")
    means = table.pivot(index=["problem", "epsilon"], columns="policy", values="mean")
    ratios = means["dp-comb-klucb"] / means.drop(columns="dp-comb-klucb").min(axis=1)
    report.table("ratios", means.assign(ratio=ratios).reset_index(), "Ours over the best rival's")
    report.say(f"DP-CombKLUCB has the least regret in {(ratios < 1).sum()} of {len(ratios)} cells.")


def _private_cascades(report: Report) -> None:
    horizon, runs = report.size((10**5, 32), (500, 8))
    epsilons = [0.1, 0.3, 1, 3, 10]
    policies = [jb.DPCascadeKLUCB(epsilons), jb.LDPCascadeKLUCB(epsilons), jb.KLUCB()]
    problem = _cascade(4, 0.1)
    result = jb.simulate(report.size(policies, policies[:1]), problem, horizon=horizon, runs=runs)
    report.table("cascades", table := result.summary(), "Regret on a cascade of 4 of 16 arms")
    about = f"Four arms of 0.2 and twelve of 0.1; {horizon:,} visitors, and {runs} runs."
    with report.figure("cascades", about) as ax:
        jb.plot.final_regret(result, "epsilon", ax=ax)
        ax.set(yscale="log")
    central = table[table.policy == "dp-cascade-klucb"]["mean"].to_numpy()
    evidence = f"from {central[0]:,.0f} to {central[-1]:,.0f}"
    report.claim("central regret falls as ε grows", central[0] > central[-1], evidence)

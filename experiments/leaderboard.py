"""Every globally private bandit policy on the same problems: which one should a user pick?"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

import jbandit as jb
from experiments.common import MEDICINES, SETTINGS, draw_bands
from experiments.report import Report

PROBLEMS = SETTINGS | {"medicines": MEDICINES}
FRESH_PROBLEMS = {
    "rare successes": [0.12, 0.08, 0.05, 0.03, 0.01],
    "close race": [0.55, 0.52, 0.45, 0.3, 0.3],
    "high rates": [0.9, 0.8, 0.8, 0.6],
}
EPSILONS = [0.01, 0.03, 0.1, 0.25, 1, 8]
GROWTHS = [1.1, 1.25, 1.5, 2, 3, 4]
CELL = ["horizon", "epsilon"]


def run(report: Report) -> None:
    table = _play(report, report.size(PROBLEMS, SETTINGS), seed=0)
    report.table("leaderboard", table)
    defaults = table[table.growth.isna() | (table.growth == 2)]
    for (problem, horizon), rows in defaults.groupby(["problem", "horizon"], sort=False):
        caption = (
            f"{problem.capitalize()}, means {PROBLEMS[problem]}, T = {horizon:,}. "
            f"{rows.runs.max():,} runs of the policies that leap and {rows.runs.min()} of the rest."
        )
        with report.figure(f"{problem.replace(' ', '')}_{horizon}", caption) as ax:
            bound = rows.groupby("epsilon").global_dp.first()
            ax.plot(bound, "--", color="#555555", label="global_dp bound (asymptotic)")
            draw_bands(ax, rows, "epsilon")
            ax.set(xscale="log", yscale="log", xlabel="ε")
        columns = ["policy", "epsilon", "mean", "low", "high", "q95", "ratio_to_bound"]
        leaders = rows.sort_values(["epsilon", "mean"]).groupby("epsilon").head(3)[columns]
        report.table(f"{problem.replace(' ', '')}_{horizon}", leaders, f"The best three: {caption}")
    _growth(report, table)
    fresh = _play(report, report.size(FRESH_PROBLEMS, SETTINGS), seed=1)
    report.table("fresh", fresh)
    _confirm(report, table, fresh)


def _play(report: Report, problems: Mapping[str, list[float]], seed: int) -> pd.DataFrame:
    others: list[Any] = [
        *(jb.AnytimeLazyUCB, jb.HybridUCB, jb.DPSE, jb.AdaPUCB, jb.AdaPKLUCB, jb.LazyDPTS, jb.DPTS),
        jb.DPTwoLevelElimination,  # with one group, it is a policy for plain bandits
    ]
    policies = [kind(EPSILONS) for kind in report.size(others, others[1:2])]
    policies += [jb.DPKLUCB(EPSILONS, growth=GROWTHS), jb.DPIMED(EPSILONS, growth=GROWTHS)]
    frames = []
    for name, means in problems.items():
        problem = jb.Problem(jb.Bernoulli(means), groups=[len(means)])
        for horizon in report.size([10**4, 10**6], [300]):
            for leaps, runs in report.size({True: 2000, False: 32}, {True: 4, False: 4}).items():
                chosen = [policy for policy in policies if policy.leaps() == leaps]
                result = jb.simulate(
                    chosen, problem, horizon=horizon, runs=runs, seed=seed, checkpoints=[]
                )
                frame = result.summary().assign(problem=name, horizon=horizon)
                bounds = [jb.bounds.global_dp(means, horizon, epsilon) for epsilon in frame.epsilon]
                frames.append(frame.assign(global_dp=bounds, ratio_to_bound=frame["mean"] / bounds))
    table = pd.concat(frames, ignore_index=True)
    suffix = table.growth.map(lambda growth: "" if np.isnan(growth) else f", growth {growth:g}")
    return table.assign(entrant=table.policy + suffix)


def _scores(table: pd.DataFrame, column: str = "mean") -> pd.Series:
    """The geometric mean over the problems, for each horizon, ε and entrant."""
    return np.exp(np.log(table[column]).groupby([table[key] for key in (*CELL, "entrant")]).mean())


def _growth(report: Report, table: pd.DataFrame) -> None:
    rows = table[table.growth.notna() & (table.horizon == table.horizon.max())]
    rows = rows[rows.epsilon.isin([0.01, 0.1, 1]) & (rows.problem == "setting 1")]
    caption = f"The batches' growth factor on setting 1, at T = {table.horizon.max():,}."
    with report.figure("growth", caption) as ax:
        draw_bands(
            ax,
            rows.assign(curve=rows.policy + ", ε = " + rows.epsilon.astype(str)),
            "growth",
            "curve",
        )
        ax.set(yscale="log")


def _confirm(report: Report, table: pd.DataFrame, fresh: pd.DataFrame) -> None:
    """Winners are picked among many entrants, so each is measured again on fresh problems."""
    scores, again, tails = _scores(table), _scores(fresh), _scores(fresh, "q95")
    default, rows = "dp-klucb, growth 2", []
    for cell, here in scores.groupby(level=CELL):
        winner, there = here.idxmin()[-1], again[cell]
        rows.append(
            dict(zip(CELL, cell, strict=True))
            | {
                "winner": winner,
                "fresh_winner": there.idxmin(),
                "winner_over_fresh_best": there[winner] / there.min(),
                "winner_over_default": there[winner] / there[default],
                "q95_over_default": tails[cell][winner] / tails[cell][default],
            }
        )
    winners = pd.DataFrame(rows)
    title = (
        f"Winners by geometric mean, and their ratios on fresh seeds and means (default: {default})"
    )
    report.table("winners", winners, title)
    close = winners.winner_over_fresh_best <= 1.1
    worst = winners.winner_over_fresh_best.max()
    evidence = f"{close.sum()} of {len(close)}; the worst is {worst:.2f} times"
    report.claim(
        "each winner is within 10% of the best on fresh seeds and means", close.all(), evidence
    )
    first = table[(table.problem == "setting 1") & (table.horizon == table.horizon.max())]
    regret = first.pivot(index="epsilon", columns="entrant", values="mean")
    if "dp-se" in regret:
        ratios = regret[default] / regret["dp-se"]
        evidence = ", ".join(f"{ratio:.2f} at ε = {epsilon:g}" for epsilon, ratio in ratios.items())
        report.claim(
            "on setting 1, DP-KLUCB has a tenth of DP-SE's regret or less",
            (ratios <= 0.1).all(),
            evidence,
        )

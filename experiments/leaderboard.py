"""Every globally private bandit policy, on problems that none of them was tuned on."""

import pandas as pd

import jbandit as jb
from experiments.common import bandit, draw_bands
from experiments.contest import at_best_setting, geometric_mean, published_bandits, standings
from experiments.report import Report

PROBLEMS = {
    "ladder": [0.83, 0.75, 0.67, 0.59, 0.51, 0.43, 0.35, 0.27],
    "rare": [0.06, 0.035, 0.02, 0.02],
    "nearly sure": [0.985, 0.96, 0.93, 0.7],
    "tiny gap": [0.613, 0.607, 0.55, 0.31],
}
EPSILONS = [0.01, 0.1, 1, 10]
OURS, CAUTIOUS = "paced-imed", "paced-imed, caution 1.5"
CELL = ["problem", "horizon", "epsilon"]


def run(report: Report) -> None:
    policies = published_bandits(EPSILONS, growths=[1.1, 1.5, 2, 3])
    policies = report.size(policies, {name: policies[name] for name in ("hybrid-ucb", "dp-imed")})
    policies = {
        OURS: jb.PacedIMED(EPSILONS),
        CAUTIOUS: jb.PacedIMED(EPSILONS, caution=1.5),
    } | policies
    sizes = report.size({10**4: (4000, 1000, 100), 10**6: (4000, 1000, 16)}, {300: (4, 4, 4)})
    frames = []
    for name in report.size(list(PROBLEMS), ["rare"]):
        for horizon, runs in sizes.items():
            frame = standings(policies, bandit(PROBLEMS[name]), horizon, runs)
            bound = [jb.bounds.global_dp(PROBLEMS[name], horizon, e) for e in frame.epsilon]
            frames.append(frame.assign(problem=name, horizon=horizon, bound=bound))
    table = pd.concat(frames, ignore_index=True)
    table["ratio_to_bound"] = table["mean"] / table.bound
    report.table("leaderboard", table)
    best = at_best_setting(table, CELL)
    for (name, horizon), rows in best.groupby(CELL[:2], sort=False):
        _draw(report, name, horizon, rows)
    _compare(report, table, best)


def _draw(report: Report, name: str, horizon: int, rows: pd.DataFrame) -> None:
    file = f"{name.replace(' ', '_')}_{horizon}"
    caption = (
        f"Means {PROBLEMS[name]}, T = {horizon:,}; from {rows.runs.min():,} to {rows.runs.max():,} "
        "runs. DP-KLUCB and DP-IMED have their best growth at each ε. The bound is a limit for "
        "long horizons, so a policy may lie below it."
    )
    with report.figure(file, caption) as ax:
        bound = rows.groupby("epsilon").bound.first()
        ax.plot(bound, "--", color="#555555", label="Global-DP bound (asymptotic)")
        draw_bands(ax, rows.sort_values("epsilon", kind="stable"), "epsilon")
        ax.set(xscale="log", yscale="log", xlabel="ε")
    columns = [
        "policy",
        "growth",
        "epsilon",
        "mean",
        "se",
        "unseen",
        "q95",
        "q999",
        "ratio_to_bound",
    ]
    leaders = rows.sort_values(["epsilon", "mean"]).groupby("epsilon").head(3)[columns]
    report.table(file, leaders, f"The best three on the problem {name!r} at T = {horizon:,}")


def _compare(report: Report, table: pd.DataFrame, best: pd.DataFrame) -> None:
    def of(rows: pd.DataFrame) -> pd.DataFrame:
        """The row with the lowest mean in each cell."""
        winners = rows.loc[rows.groupby(CELL)["mean"].idxmin()]
        return winners.set_index(CELL)[["mean", "q95", "q999"]]

    theirs = table[~table.policy.isin([OURS, CAUTIOUS])]
    ours = of(table[table.policy == OURS])
    ratios = {
        "over the best baseline at its default": ours / of(theirs[theirs.growth.fillna(2) == 2]),
        "over the best baseline at its best growth": ours / of(theirs),
        "with caution 1.5, over itself without": of(table[table.policy == CAUTIOUS]) / ours,
    }
    for number, (text, ratio) in enumerate(ratios.items(), start=1):
        report.table(f"ratios{number}", ratio.reset_index())
        means = ratio.groupby(CELL[1:]).agg(geometric_mean).reset_index()
        report.table(f"mean_ratios{number}", means, f"Paced-IMED {text}, as geometric means")
        worst = "; ".join(
            "{} {:.2f} on {!r} at T = {:,}, ε = {:g}".format(name, values.max(), *values.idxmax())
            for name, values in ratio.fillna(0).items()
        )
        report.say(
            f"Its mean is lower in {(ratio['mean'] < 1).sum()} of {len(ratio)} cells, with a "
            f"geometric mean of {geometric_mean(ratio['mean']):.2f}. The worst ratios: {worst}."
        )
    overall = best.groupby(["policy", "horizon"]).ratio_to_bound.agg(geometric_mean).unstack()
    overall = overall.sort_values(overall.columns[-1])
    report.table("overall", overall.reset_index(), "Regret over the lower bound, by horizon")
    report.claim(
        "Paced-IMED has the least regret overall at the longest horizon",
        overall.index[0] == OURS,
        f"the least is that of {overall.index[0]}",
    )

"""`worst_case` and `tune` turned on jbandit's own policies, and the runs that get stuck."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import jbandit as jb
from experiments.common import SETTINGS, bandit
from experiments.report import Report

CAUTIONS = [1, 1.1, 1.2, 1.3, 1.5]
# None of these is in a leaderboard.
PROBLEMS = {
    "close pair": [0.52, 0.5, 0.3],
    "crowd": [0.45] + [0.38] * 7,
    "high": [0.95, 0.9, 0.85, 0.85],
    "low": [0.12, 0.08, 0.05],
    "spread": [0.8, 0.72, 0.6, 0.4, 0.15],
    "wide": [0.65, 0.35],
}


def run(report: Report) -> None:
    _ucb1(report)
    _stuck_runs(report)
    _coverage(report)
    _attack(report)
    _tune(report)


def _ucb1(report: Report) -> None:
    rows = []
    sizes = [(arms, horizon) for arms in (2, 5, 10) for horizon in (10**3, 10**4, 10**5)]
    for arms, horizon in report.size(sizes, [(2, 300)]):
        found = jb.worst_case(jb.UCB1(), arms=arms, horizon=horizon, candidates=64, runs=1024)
        gaps, unit = found.means[0] - found.means[1:], np.sqrt(arms * np.log(horizon) / horizon)
        rows.append([arms, horizon, gaps.mean() / unit, found.regret.value / (unit * horizon)])
    table = pd.DataFrame(rows, columns=["arms", "horizon", "gap", "regret"])
    report.table(
        "ucb1", table, "UCB1's worst mean gap over √(K ln T/T), and regret over √(KT ln T)"
    )
    evidence = f"from {table.gap.min():.2f} to {table.gap.max():.2f} times"
    report.claim(
        "UCB1's worst gap is of order √(K ln T/T)", table.gap.between(0.5, 3).all(), evidence
    )


def _stuck_runs(report: Report) -> None:
    """A stuck run loses over half of what never pulling the best arm would."""
    horizon, runs = report.size((10**6, 200_000), (2000, 100))
    problems = {"setting 1": SETTINGS["setting 1"], "crowd": PROBLEMS["crowd"]}
    frames = []
    for name, means in report.size(list(problems.items()), list(problems.items())[:1]):
        policy = jb.PacedIMED(report.size([0.1, 1, 10], [1]), caution=CAUTIONS)
        result = jb.simulate(
            policy, bandit(means), horizon=horizon, runs=runs, seed=1, checkpoints=[]
        )
        stuck = result.summary(measure=jb.Above(horizon * (means[0] - means[1]) / 2))
        table = result.summary()[["epsilon", "caution", "mean", "se"]]
        frames.append(table.assign(problem=name, stuck=stuck.value * runs, at_most=stuck.high))
    report.table("stuck", pd.concat(frames), f"Paced-IMED's stuck runs, of {runs:,}")


def _coverage(report: Report) -> None:
    samples, horizon = report.size((1000, 10**6), (10, 2000))
    request: dict[str, Any] = {"horizon": horizon, "checkpoints": []}
    problem = bandit(SETTINGS["setting 1"])
    result = jb.simulate(jb.DPIMED(1), problem, runs=100 * samples, **request)
    truth, data, rows = result.summary()["mean"].item(), result["dp-imed"], []
    for first in range(0, 100 * samples, 100):
        some = {"dp-imed": data.isel(run=slice(first, first + 100))}
        row = jb.Result(some, result.experiment, result.problems).summary().iloc[0]
        rows.append([abs(row["mean"] - truth) < 2 * row.se, row.low < truth < row.high])
    shares = pd.DataFrame(rows, columns=["two standard errors", "the interval"]).mean()
    title = f"How often 100 runs of DP-IMED cover its mean of {truth:.0f}"
    report.table("coverage", shares.to_frame().T, title)
    least = stats.binom.ppf(0.001, samples, 0.95) / samples
    report.claim("the interval covers", shares.iloc[1] >= least, f"{shares.iloc[1]:.3f}")
    precise = jb.simulate_until(jb.DPIMED(1), problem, precision=0.1, seed=1, **request)
    report.table("precise", precise.summary()[["runs", "mean", "low", "high", "unseen"]], "To 10%")


def _attack(report: Report) -> None:
    def in_cliques(means: np.ndarray) -> jb.Problem:
        return jb.Problem(jb.Bernoulli(means), cliques=[4, 4])

    horizon, rows = report.size(10**6, 2000), []
    attacks: list[tuple[jb.Policy, jb.Policy | None, int, Any]] = [
        (jb.PacedIMED(1), None, 5, None),
        (jb.DPKLUCB(1), None, 5, None),
        *((jb.PacedIMED(e), jb.DPKLUCB(e), 5, None) for e in (0.01, 1, 10)),
        (jb.PacedIMED(1), jb.DPIMED(1), 5, None),
        (jb.DPKLUCBN(1), jb.PacedIMED(1), 8, in_cliques),
    ]
    for policy, rival, arms, problem in report.size(attacks, attacks[3:4]):
        size: dict[str, Any] = report.size({"runs": 8000}, {"candidates": 8, "runs": 16})
        found = jb.worst_case(
            policy, arms=arms, horizon=horizon, rival=rival, problem=problem, **size
        )
        rows.append([policy.label, vars(policy)["epsilon"], rival.label if rival else "", found])
    table = pd.DataFrame(rows, columns=["policy", "epsilon", "rival", "found"])
    report.table("attacks", table.astype(str))
    report.say("\n".join("- {} at ε = {}, against {!r}: {}".format(*row) for row in rows))


def _tune(report: Report) -> None:
    """Ours are judged against their defaults, and Paced-IMED's two closest rivals against it."""
    bandits = {name: bandit(means) for name, means in PROBLEMS.items()}
    linear = {d: jb.Linear(np.eye(d)[0], jb.Sphere(3 * d)).pool(2000) for d in (3, 4, 5)}
    budgets, rows = [0.1, 1, 10], []
    batches = {"first_batch": (1, 300), "growth": (1.05, 4)}
    searches: list[tuple[jb.Policy, dict[str, Any], Any, int, int]] = [
        (jb.PacedIMED(budgets), {"caution": (1, 3)}, bandits, 10**6, 8000),
        (jb.DPKLUCB(budgets), batches, bandits, 10**6, 2000),
        (jb.DPIMED(budgets), batches, bandits, 10**6, 8000),
        (jb.PrivateLinUCB([1, 10]), {"width": (0.05, 4)}, linear, 20_000, 256),
        (jb.PrivateLinTS([1, 10]), {"width": (0.05, 4)}, linear, 20_000, 256),
    ]
    for policy, ranges, problems, horizon, runs in report.size(searches, searches[:1]):
        horizon, settings, runs = report.size((horizon, 32, runs), (2000, 8, 16))
        size: dict[str, Any] = {"horizon": horizon, "settings": settings, "runs": runs}
        ours = jb.PacedIMED(budgets) if ranges is batches else None
        found = jb.tune(policy, ranges, problems, baseline=ours, **size)
        rows.append(found.comparison.assign(policy=policy.label, **found.parameters))
        report.say(f"- {found}")
    report.table("tuned", pd.concat(rows))

"""Policies that stop: adaptr's published trial, and what privacy adds to finding the best arm."""

import math
import time

import pandas as pd

import jbandit as jb
from experiments.common import bandit
from experiments.report import Report

DESIGN = jb.BayesianTrial(
    range(300, 2001, 100),
    delay=100,
    floor=0.2,
    superiority=0.9814318,
    inferiority=0.0185682,
    equivalence=0.9,
    margin=0.05,
)
SCENARIOS = {"no difference": bandit([0.75] * 3), "a difference": bandit([0.75, 0.8, 0.7])}
# From the README of adaptr (Granholm et al. 2022), over 1,000 runs.
PUBLISHED = [
    ("no difference", "size", "mean", 1749.6),
    ("no difference", "reason", "superiority", 0.048),
    ("no difference", "reason", "equivalence", 0.381),
    ("a difference", "size", "mean", 1242.3),
    ("a difference", "reason", "superiority", 0.731),
    ("a difference", "reason", "equivalence", 0.146),
    ("a difference", "chosen", "1", 0.962),
]
MEANS, RISK = [0.95, 0.9, 0.9, 0.9, 0.5], 0.01


def run(report: Report) -> None:
    _adaptr(report)
    _best_arm(report)


def _adaptr(report: Report) -> None:
    runs, results = report.size(10_000, 50), []
    designs = {"no privacy": DESIGN, "private": DESIGN.replace(epsilon=[1, 0.1])}
    for label in report.size(list(designs), ["no privacy"]):
        began, chosen = time.perf_counter(), {label: designs[label]}
        results.append(jb.simulate(chosen, SCENARIOS, horizon=2000, runs=runs, checkpoints=[]))
        seconds, trials = results[-1].experiment["seconds"], results[-1][label].chosen.size
        report.say(
            f"With the design {label!r}, {trials:,} trials took {time.perf_counter() - began:.1f} "
            f"s, of which {seconds['compile']:.1f} s went to compiling."
        )
    theirs = pd.DataFrame(PUBLISHED, columns=["problem", "quantity", "of", "published"])
    table = theirs.merge(results[0].decisions().drop(columns="policy"))
    report.table("adaptr", table, "adaptr's published values, and ours with 95% intervals")
    errors = (table.high - table.low) / 3.92 * math.sqrt(1 + runs / 1000)
    worst = ((table.value - table.published) / errors).abs().max()
    report.claim("we reproduce adaptr's table", worst < 4, f"within {worst:.1f} standard errors")
    result = jb.concat(results)
    report.table("decisions", result.decisions())
    caption = (
        f"adaptr's design, with its thresholds unchanged under privacy; {runs:,} trials a row."
    )
    with report.panels("decisions", caption, (11, 4.4)) as figure:
        jb.plot.decisions(result, figure=figure)


def _best_arm(report: Report) -> None:
    epsilons, runs = [0.001, 0.01, 0.1, 1, 10, math.inf], report.size(1000, 4)
    policies = [jb.DPTopTwo(epsilons, risk=RISK), jb.DPSE(epsilons, risk=RISK)]
    policies = report.size(policies, policies[1:])
    result = jb.simulate(policies, bandit(MEANS), horizon=10**9, runs=runs, checkpoints=[])
    report.table("best_arm", result.summary(measure="stopped_at"))
    report.say(result.to_markdown(columns="epsilon", measure="stopped_at"))
    with report.figure("best_arm", f"Naming the best of {MEANS}; {runs:,} runs.") as ax:
        jb.plot.final_regret(result, ax=ax, measure="stopped_at")
    # An error is likeliest where the gap is small and the risk that is allowed is large.
    daring = [policy.replace(risk=0.5) for policy in policies]
    close = bandit([0.52, 0.5, 0.5, 0.5, 0.5])
    tested = jb.simulate(daring, close, horizon=10**10, runs=runs, checkpoints=[])
    for risk, played in ((RISK, result), (0.5, tested)):
        error = max(float((data.chosen != 0).mean("run").max()) for data in played.values())
        report.claim(f"errors are rarer than a risk of {risk}", error <= risk, f"at most {error:g}")

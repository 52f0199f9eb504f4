"""How much an audit's bound varies with its seed, on seeds that its search was not tuned on."""

import pandas as pd

import jbandit as jb
from experiments.audit import LEAKY
from experiments.report import Report


def run(report: Report) -> None:
    seeds = report.size(range(101, 111), range(101, 103))
    policy, options = report.size(LEAKY[1], LEAKY[-1])  # DP-UCB-N's leak is the hardest to find
    options = options | report.size({}, {"horizon": 16, "runs": 300})
    rows = []
    for seed in seeds:
        found = jb.audit(policy, epsilon=1, seed=seed, **options)
        rows.append({"policy": found.policy, "seed": seed, "bound": found.epsilon_lower_bound})
        report.say(f"Seed {seed}: ε ≥ {found.epsilon_lower_bound:.2f}")
    table = pd.DataFrame(rows)
    report.table("bounds", table)
    spread = table.groupby("policy", sort=False).bound.agg(["min", "median", "max"]).reset_index()
    report.table("spread", spread, f"Lower bounds on ε over {len(seeds)} seeds")
    caught = table.bound > 1
    report.claim("every seed convicts the policy", caught.all(), f"{caught.sum()} of {len(table)}")

"""How much an audit's bound varies with its seed, on seeds that its search was not tuned on."""

import pandas as pd

import jbandit as jb
from experiments.audit import LEAKY
from experiments.report import Report


def run(report: Report) -> None:
    seeds = report.size(range(101, 111), range(101, 103))
    # The leak that is hardest to find, and the one with the lowest bound.
    leaky = report.size([LEAKY[1], LEAKY[3]], LEAKY[-1:])
    rows = []
    for policy, options in leaky:
        options = options | report.size({}, {"horizon": 16, "runs": 300})
        for seed in seeds:
            found = jb.audit(policy, epsilon=1, seed=seed, **options)
            rows.append({"policy": found.policy, "seed": seed, "bound": found.epsilon_lower_bound})
    table = pd.DataFrame(rows)
    report.table("bounds", table)
    spread = table.groupby("policy", sort=False).bound.agg(["min", "median", "max"]).reset_index()
    report.table("spread", spread, f"Lower bounds on ε over {len(seeds)} seeds")
    caught = table.bound > 1
    report.claim("every seed convicts every leak", caught.all(), f"{caught.sum()} of {len(table)}")

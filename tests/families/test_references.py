"""Regret against separate implementations'."""

import csv
import math
from pathlib import Path

import numpy as np
import pytest

import jbandit as jb

with (Path(__file__).parents[1] / "data" / "reference_families.csv").open() as file:
    ROWS = list(csv.DictReader(file))

PROBLEMS = {
    "top 3 of 10": lambda: jb.Sets(jb.Bernoulli(np.linspace(0.8, 0.2, 10)), 3),
    "4 paths of 5": lambda: jb.Sets(
        jb.Bernoulli([0.6] * 5 + [0.5] * 15), allowed=np.arange(20).reshape(4, 5)
    ),
    "cascade 2 of 16": lambda: jb.Cascade([0.2] * 2 + [0.05] * 14, 2),
    "river swim": jb.RiverSwim,
    "logistic sphere": lambda: jb.Linear([3, 0, 0], jb.Sphere(20), "logistic").pool(20_000),
}


@pytest.mark.slow
@pytest.mark.parametrize("row", ROWS, ids=lambda row: "-".join([*row.values()][:3]))
def test_agrees_with_the_reference(row):
    cautious = {"first_batch": 4, "doubt": 8} if row["policy"] == "dp-psrl" else {}
    policy = jb.POLICIES[row["policy"]](*map(float, row["epsilon"].split()), **cautious)
    runs = 2000 if policy.leaps() else 48 if row["epsilon"] else 200
    request = {"horizon": int(row["horizon"]), "runs": runs, "seed": 1, "checkpoints": []}
    ours = jb.simulate(policy, PROBLEMS[row["problem"]](), **request).summary().iloc[0]
    theirs, error = float(row["regret_mean"]), float(row["regret_sd"]) / int(row["runs"]) ** 0.5
    assert ours["mean"] == pytest.approx(theirs, abs=4 * math.hypot(ours.se, error) + theirs / 200)

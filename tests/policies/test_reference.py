"""Regret against a separate implementation's, and against published values."""

import csv
import math
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import jbandit as jb
from jbandit.simulation import tiles

pytestmark = pytest.mark.slow

with (Path(__file__).parents[1] / "data" / "reference_regret.csv").open() as file:
    ROWS = list(csv.DictReader(file))


def problem_of(row, feedback):
    structure = {
        name: [int(size) for size in row[name].split()]
        for name in ("cliques", "groups")
        if row[name]
    }
    if row["edges"]:
        structure["graph"] = nx.Graph(edge.split("-") for edge in row["edges"].split())
    means = jb.Bernoulli([float(mean) for mean in row["means"].split()])
    return jb.Problem(means, full_information=feedback == "full", **structure)


def compare(row, runs):
    """Our mean, the reference mean, and the tolerance: four standard errors and half a percent."""
    kind = jb.POLICIES[row["policy"]]
    options = {"epsilon": float(row["epsilon"])} if row["epsilon"] else {}
    options |= {"as_printed": True} if row["as_printed"] else {}
    problem, horizon = problem_of(row, kind.feedback), int(row["horizon"])
    request = {"horizon": horizon, "runs": runs, "seed": 1, "checkpoints": []}
    ours = jb.simulate(kind(**options), problem, **request).summary().iloc[0]
    theirs, their_error = (
        float(row["regret_mean"]),
        float(row["regret_sd"]) / int(row["runs"]) ** 0.5,
    )
    return ours["mean"], theirs, 4 * math.hypot(ours["se"], their_error) + 0.005 * theirs


@pytest.mark.parametrize("row", ROWS, ids=lambda row: "-".join(filter(None, [*row.values()][:4])))
def test_agrees_with_the_reference(row, monkeypatch):
    leaps = jb.POLICIES[row["policy"]].leaps()
    runs = 4000 if leaps else 8 if int(row["horizon"]) > 10**6 else 64
    monkeypatch.setattr(tiles, "usable_cores", lambda: 1)  # pytest has the other cores
    ours, theirs, tolerance = compare(row, runs)
    assert ours == pytest.approx(theirs, abs=tolerance)


def test_adap_ucb_reproduces_azize_and_basu():
    """They report 2,163 over 20 runs."""
    problem = jb.Problem(jb.Bernoulli([0.75, 0.625, 0.5, 0.375, 0.25]))
    final = jb.simulate(jb.AdaPUCB(1), problem, horizon=10**7, runs=8000).regret[0, :, -1].values
    assert final.mean() == pytest.approx(2163, abs=final.std() / math.sqrt(20))


def test_dp_se_can_give_the_value_of_hu_and_hegde():
    """They report 3,436.9, apparently from one run."""
    problem = jb.Problem(jb.Bernoulli([0.75, 0.625, 0.5, 0.375, 0.25]))
    final = jb.simulate(jb.DPSE(1), problem, horizon=10**5, runs=8000).regret[0, :, -1].values
    assert abs(final - 3436.9).min() < 0.05


def on_graph(graph):
    means = [0.1 + 0.07 * (3 * j % 11) for j in range(len(graph))]
    means[len(graph) // 2] = 0.9
    return jb.Problem(jb.Bernoulli(means), graph=nx.to_numpy_array(graph, weight=None))


SPREAD, CLOSE = (
    jb.Problem(jb.Bernoulli(means))
    for means in ([0.75, 0.625, 0.5, 0.375, 0.25], [0.75, 0.7, 0.7, 0.7, 0.7])
)
KARATE, CAVES = on_graph(nx.karate_club_graph()), on_graph(nx.caveman_graph(4, 16))


@pytest.mark.parametrize(
    ("kind", "problem", "their_runs", "theirs"),
    [
        (jb.AdaCUCB, SPREAD, 8000, {0.01: (597, 101), 0.1: (359, 77), math.inf: (303, 73)}),
        (jb.PacedIMED, SPREAD, 10**4, {0.03: (1589.5, 632), 1: (94.6, 28), math.inf: (64.5, 15)}),
        (jb.PacedIMED, CLOSE, 10**4, {1: (218.3, 146)}),
        (jb.DPKLUCBN, KARATE, 2000, {0.1: (5550, 2402), 1: (734.4, 128), 8: (455.2, 55)}),
        (jb.DPKLUCBN, CAVES, 2000, {1: (359.9, 252)}),
    ],
)
def test_newer_policies_agree_with_their_references(kind, problem, their_runs, theirs):
    """`theirs` has a separate implementation's mean and deviation at each budget, at T = 10⁶."""
    runs = their_runs // 4
    ours = jb.simulate(kind(list(theirs)), problem, horizon=10**6, runs=runs).summary()
    for row, (mean, sd) in zip(ours.itertuples(), theirs.values(), strict=True):
        error = math.hypot(row.se, sd / their_runs**0.5)
        assert row.mean == pytest.approx(mean, abs=4 * error + 0.005 * mean)


def test_dist_dp_se_at_its_authors_settings():
    """The values are from a separate simulation of their rule, to three digits."""
    policy = jb.DistDPSE([0.1, 0.3, 1], risk=0.1, growth=4)
    problem = jb.Problem(jb.Bernoulli(np.linspace(0.75, 0.25, 5)))
    found = jb.simulate(policy, problem, horizon=10**7, runs=500).summary()
    assert (abs(found["mean"] - [4470, 2160, 1320]) < 4 * found.se + 5).all()

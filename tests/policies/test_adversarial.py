import math

import numpy as np
import pytest

import jbandit as jb
from tests.transcriptions import RULES, World


def table_against_ucb1(rounds):
    """Each round pays 0 to the arm that UCB1 is about to pull in run 0, and 1 to the other."""
    rows, world = np.ones((rounds, 2)), World(np.ones((rounds, 2)), rounds, 0, 0)
    for t, arm in zip(range(rounds), RULES["ucb1"](world), strict=False):
        rows[t, arm] = world.table[t][arm] = 0
    return rows


def test_exp3_and_tsallis_inf_keep_their_bounds_where_ucb1_fails():
    rounds = 20_000
    problem = jb.Problem(jb.Table(table_against_ucb1(rounds)))
    result = jb.simulate([jb.UCB1(), jb.EXP3(), jb.TsallisINF()], problem, horizon=rounds, runs=30)
    ucb1, exp3, tsallis = (data.external_regret[:, -1] for data in result.values())
    assert ucb1[0] >= rounds / 2
    assert exp3.mean() < 2.63 * math.sqrt(rounds * 2 * math.log(2))
    assert tsallis.mean() < 4 * math.sqrt(2 * rounds) + 1


@pytest.mark.parametrize("engine", ["rounds", "leap"])
def test_held_pulls_what_a_transcription_pulls(engine):
    rows = (np.random.default_rng(0).random((600, 3)) < [0.3, 0.8, 0.5]) * 1.0
    inner, outer = World(np.zeros((150, 3)), 150, 0, 0), World(rows, 600, 0, 0)
    expected = []
    for hold, arm in zip(range(150), RULES["moss"](inner), strict=False):
        mean = (rows[4 * hold : 4 * hold + 4, arm].sum() + outer.laplace(1 / 0.3, 0, hold + 1)) / 4
        inner.table[hold][arm] = min(max(mean, 0), 1)
        expected += [arm] * 4
    result = jb.simulate(
        jb.Held(jb.MOSS(), 0.3),
        jb.Problem(jb.Table(rows)),
        horizon=600,
        runs=1,
        record_pulls=True,
        engine=engine,
    )
    assert result["held-moss"].choices.values[0].tolist() == expected


@pytest.mark.slow
def test_held_spends_its_budget():
    report = jb.ledger(jb.Held(jb.TsallisINF(), 0.3))
    assert (report.unexplained, report.epsilon_spent) == (False, pytest.approx(0.3))
    assert report.guarantee == jb.Guarantee("global", 0.3)

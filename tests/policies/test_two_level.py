import inspect
import math

import numpy as np
import pytest

import jbandit as jb
from jbandit.policies import two_level
from tests.transcriptions import World, transcribed_pulls

GROUPS = [[0, 1], [2]]


@pytest.fixture(scope="module")
def long_table():
    """Its gap of 0.7 lets the learner drop a group after epoch 6, near round 500,000."""
    return (np.random.default_rng(3).random((2_000_000, 3)) < [0.9, 0.6, 0.2]).astype(float)


@pytest.mark.parametrize("policy", [jb.DPTwoLevelElimination(0.5), jb.TwoLevelUCB(0.5)], ids=repr)
def test_engines_and_transcription_agree_until_a_group_is_left(policy, long_table):
    problem, horizon = jb.Problem(jb.Table(long_table), groups=GROUPS), len(long_table)
    rounds, leap = (
        jb.simulate(policy, problem, horizon=horizon, runs=1, engine=engine)[policy.name]
        for engine in ("rounds", "leap")
    )
    np.testing.assert_array_equal(rounds.regret, leap.regret)
    pulls = transcribed_pulls(
        policy.name, World(long_table, horizon, 0, 0, groups=GROUPS), epsilon=0.5
    )
    gaps = long_table.mean(axis=0).max() - long_table.mean(axis=0)
    np.testing.assert_allclose(leap.regret[0], gaps[pulls].cumsum()[leap["round"] - 1], rtol=1e-8)
    assert set(pulls[horizon // 2 :]) == {0}


def test_limits_are_the_simpler_policies():
    rewards = jb.Bernoulli([0.9, 0.8, 0.6, 0.5])
    policies = [jb.DPTwoLevelElimination(math.inf), jb.TwoLevelElimination(), jb.Elimination()]
    one, two = (
        jb.simulate(chosen, jb.Problem(rewards, groups=groups), horizon=10**8, runs=50)
        for chosen, groups in ((policies[1:], [4]), (policies[:2], [2, 2]))
    )
    np.testing.assert_array_equal(one["two-level-elimination"].regret, one["elimination"].regret)
    data = two["two-level-elimination"]
    np.testing.assert_array_equal(two["dp-two-level-elimination"].regret, data.regret)

    pulls = data.pulls.values
    np.testing.assert_array_equal(data.group_pulls, pulls.reshape(50, 2, 2).sum(axis=2))
    np.testing.assert_allclose(data.regret_between_groups[:, -1], pulls @ [0, 0, 0.3, 0.3])
    np.testing.assert_allclose(data.regret_within_groups[:, -1], pulls @ [0, 0.1, 0, 0.1])


def test_the_learner_sees_reports_alone():
    assert list(inspect.signature(two_level.Reports).parameters) == ["means", "arms"]
    for rule in (two_level.learner_index, two_level.learner_keeps):
        assert list(inspect.signature(rule).parameters) == ["reports", "width", "epsilon"]

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jbandit as jb
from jbandit.core.setting import Partition
from jbandit.parts import Epoch, Stream
from jbandit.policies import two_level
from jbandit.random.streams import RunStreams
from tests.transcriptions import World, transcribed_pulls

GROUPS = [[0, 1], [2]]


@pytest.fixture(scope="module")
def long_table():
    """Its gap of 0.7 lets the learner drop a group after epoch 6, near round 500,000."""
    return (np.random.default_rng(3).random((2_000_000, 3)) < [0.9, 0.6, 0.2]).astype(float)


@pytest.mark.parametrize("policy", [jb.DPTwoLevelElimination(0.5), jb.TwoLevelUCB(0.5)], ids=repr)
@pytest.mark.slow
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


@pytest.mark.slow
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


def decide(sums, epsilon, run):
    """What the groups [0, 1] and [2] keep and report after epoch 2, of 100 pulls an arm."""
    epoch = Epoch.start(jnp.array(2), jnp.ones(3, bool), jnp.array(100), jnp.arange(3))
    rng = RunStreams.of(Stream.from_seed(0), run).for_init()
    groups = Partition.of(np.array([0, 0, 1]))
    return two_level.groups_decide(epoch.replace(sums=jnp.array(sums)), groups, epsilon, rng)


def test_reports_hide_which_arm_of_a_group_earned(x64):
    (kept, reports), (other_kept, other_reports) = (
        decide(sums, 9.0, 0) for sums in ([99.0, 1, 40], [1.0, 99, 40])
    )
    assert (kept.tolist(), other_kept.tolist()) == ([True, False, True], [False, True, True])
    assert jax.tree.all(jax.tree.map(np.array_equal, reports, other_reports))
    assert reports.arms.tolist() == [2, 1]


def test_both_levels_carry_their_noise(x64):
    """Arm 1 trails by just the margin, 2·(w + 3w²/ε), and 4 more: one scale of the noise."""
    sums, runs = [130.0, 130 - 200 * (0.25 + 3 * 0.25**2 / 0.5) - 4, 40], 20_000
    kept, reports = jax.vmap(lambda run: decide(sums, 0.5, run))(jnp.arange(runs))
    chance = (2 + 1) / 4 * math.exp(-1)  # that two Laplace draws differ by more than their scale
    assert stats.binomtest(int(kept[:, 1].sum()), runs, chance).pvalue > 1e-3
    assert stats.kstest(100 * reports.means[:, 1], stats.laplace(40, 4).cdf).pvalue > 1e-3

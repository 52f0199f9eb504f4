import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jbandit as jb
from jbandit.engine import rounds
from jbandit.engine.lanes import Lanes
from jbandit.environments.fixed import FixedArms
from jbandit.limits import MAX_ROUNDS
from jbandit.parts import IndexPolicy, Plan, PlanPolicy, Record, Stream
from jbandit.simulation import driver

PROBLEM = jb.Problem(jb.Bernoulli([0.75, 0.6, 0.5]))


def play(policy, problem=PROBLEM, **request):
    return next(iter(jb.simulate(policy, problem, **{"runs": 8} | request).values()))


@pytest.mark.parametrize("horizon", [2**40, 2**50])
@pytest.mark.parametrize("policy", [jb.AnytimeLazyUCB(1), jb.DPSE(1)], ids=repr)
def test_leaps_to_huge_horizons_with_exact_counts(policy, horizon):
    data = play(policy, horizon=horizon)
    assert (data.pulls.sum("arm") == horizon).all()
    assert (data.regret[:, -1] < 20_000).all()


def test_rounds_count_exactly_up_to_their_limit(x64):
    """Start a run 100 rounds before the limit, as if it had pulled arm 0 until then."""
    t, checkpoints = MAX_ROUNDS - 100, np.array([MAX_ROUNDS])
    setting = PROBLEM.setting_for(jb.UCB1(), checkpoints[0])
    batch = Lanes(
        jb.UCB1(), np.arange(1), Stream.from_seed(0), setting, FixedArms(jb.Bernoulli([1, 0, 0]))
    )
    start, past = jax.jit(rounds.start)(batch, checkpoints), np.array([[t - 2000, 1000, 1000]])
    state = start.runs.state.replace(counts=1.0 * past, sums=past * [1.0, 0, 0])
    late = start.replace(t=np.int64(t), runs=start.runs.replace(pulls=past, state=state))
    end = jax.jit(rounds.advance)(batch, late, checkpoints, 1000)
    assert end.reading.pulls.tolist() == [[[2**32 - 2000, 1000, 1000]]]
    assert end.progress.runs.state.sums.tolist() == [[2**32 - 2000, 0, 0]]


def test_equal_means_cost_nothing_at_any_horizon():
    data = play(jb.AnytimeLazyUCB(1), jb.Problem(jb.Bernoulli([0.5] * 3)), horizon=2**50)
    assert not data.regret.any()


@pytest.mark.parametrize("engine", ["rounds", "leap"])
def test_checkpoints_and_slices_change_no_result(engine, monkeypatch):
    policy = jb.AnytimeLazyUCB(1)
    usual = play(policy, horizon=3000, engine=engine)
    monkeypatch.setattr(driver, "_SLICE_SECONDS", 0)  # one step a slice
    dense = play(
        policy,
        horizon=3000,
        engine=engine,
        checkpoints=[*usual["round"].values, *range(1, 3000, 7)],
    )
    np.testing.assert_array_equal(dense.regret.sel(round=usual["round"]), usual.regret)


@pytest.mark.parametrize(
    "rewards", [PROBLEM.rewards, jb.Log("aaabbccc", [1, 0.5, 0.8, 0.6, 0.4, 0, 1, 0.5])], ids=type
)
@pytest.mark.slow
def test_engines_agree_in_distribution_on_random_rewards(rewards):
    stepped, leapt = (
        play(
            jb.AnytimeLazyUCB(8),
            jb.Problem(rewards),
            horizon=3000,
            runs=2000,
            engine=engine,
            seed=seed,
        )
        for seed, engine in enumerate(["rounds", "leap"])
    )
    assert stats.ttest_ind(stepped.regret[:, -1], leapt.regret[:, -1]).pvalue > 1e-3


class Seen(Record):
    counts: jnp.ndarray
    sums: jnp.ndarray


class ProbesAGraph(PlanPolicy):
    """Plans of two arms whose order and length depend on all that was seen."""

    feedback = "graph"

    def init(self, setting, rng):
        return Seen(jnp.zeros(setting.arms, int), jnp.zeros(setting.arms)), jnp.zeros((), int)

    def plan(self, state, t):
        (_, shift), done = state, (t - 1) % 7
        return Plan((jnp.roll(jnp.array([0, 2]), done) + shift) % 4, jnp.asarray(2), 7 - done)

    def update(self, state, observation, rng):
        seen = Seen(state[0].counts + observation.counts, state[0].sums + observation.sums)
        digest = ((seen.counts + seen.sums) @ jnp.arange(1, 5)).astype(int)
        return seen, jnp.where(observation.t % 7 == 0, digest, state[1])


@pytest.mark.slow
def test_a_users_cyclic_plan_on_a_graph_leaps_exactly():
    problem = jb.Problem(jb.Table(np.random.default_rng(0).random((500, 4)) < 0.5), cliques=[3, 1])
    stepped, leapt = (
        play(ProbesAGraph(), problem, horizon=500, engine=engine, record_pulls=True).choices
        for engine in ("rounds", "leap")
    )
    assert len(np.unique(stepped)) == 4
    np.testing.assert_array_equal(stepped, leapt)


def test_overriding_select_voids_an_inherited_plan():
    class Restless(jb.AnytimeLazyUCB):
        def select(self, state, t, rng):
            return t % 3

    assert jb.AnytimeLazyUCB.leaps()
    assert not Restless.leaps()


class Uniform(jb.Rewards):
    def draw(self, arm, t, stream):
        return 2 * self.means[arm] * stream.uniform()


def test_a_users_reward_model_runs_and_is_held_to_the_range():
    data = play(jb.UCB1(), jb.Problem(Uniform([0.5, 0.1], names=["a", "b"])), horizon=2000)
    assert (data.pulls.sel(arm="a") > 1800).all()
    with pytest.raises(jb.InputError, match=r"Uniform paid a reward outside \[0, 1\]"):
        play(jb.UCB1(), jb.Problem(Uniform([0.9, 0.1], names=["a", "b"])), horizon=2000)


def test_beta_rewards_play_by_rounds():
    problem = jb.Problem(jb.Beta([8, 1], [2, 9]))
    data = play(jb.DPSE(1), problem, horizon=5000)
    assert data.attrs["engine"] == "rounds"
    assert (data.pulls[:, 1] < 1500).all()
    with pytest.raises(jb.InputError, match="Beta rewards cannot leap"):
        play(jb.DPSE(1), problem, horizon=5000, engine="leap")


def test_a_broken_index_is_reported():
    class Broken(IndexPolicy):
        def index(self, state, t):
            return state.means * jnp.nan

    with pytest.raises(jb.InputError, match="is its index NaN"):
        play(Broken(), horizon=10)


def test_an_agent_refuses_misuse_and_loses_nothing():
    agent = jb.Agent(jb.FTL(), arms=["a", "b"], horizon=1)
    with pytest.raises(jb.InputError, match=r"select\(\) before"):
        agent.update([0, 1])
    arm = agent.select()
    for reward, cause in [(1, "each of 2 arms"), ([0, 2], r"\[0, 1\]"), ([0, np.nan], r"\[0, 1\]")]:
        with pytest.raises(jb.InputError, match=cause):
            agent.update(reward)
    agent.update([0, 1])
    assert agent.pulls[arm] == agent.pulls.sum() == 1
    with pytest.raises(jb.InputError, match="have been played"):
        agent.select()

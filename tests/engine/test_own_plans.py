"""A user's policy leaps to what it would do by rounds, or else it plays by rounds."""

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jbandit as jb
from jbandit import parts
from jbandit.parts import Param, Plan, Stopping, Verdict, ln

PROBLEM = jb.Problem(jb.Bernoulli([0.75, 0.6, 0.5]))
TABLE = jb.Problem(jb.Table(np.random.default_rng(0).random((30_000, 3)) < [0.75, 0.6, 0.5]))


def play(policy, problem=PROBLEM, **request):
    (data,) = jb.simulate(policy, problem, **{"runs": 4, "horizon": 30_000} | request).values()
    return data


class Clipping(parts.EpisodicPolicy):
    """Its fields are not in alphabetical order, and with them shuffled its blocks are single."""

    width: Param = 1
    growth: Param = 2

    def block_size(self, number):
        return self.growth**number

    def index(self, state, t):
        return state.means + self.width * jnp.sqrt(ln(t) / state.counts)

    def update(self, state, observation, rng):
        return super().update(state, observation.replace(sums=observation.sums.clip(0, 1)), rng)


@pytest.mark.slow
def test_a_plan_is_tried_with_each_parameter_in_its_place():
    with pytest.warns(UserWarning, match="plan is false"):
        assert play(Clipping(3), horizon=2000).attrs["engine"] == "rounds"


class Revisiting(parts.LazyPolicy):
    """Its plan is true until long after both engines have been compared."""

    def index(self, state, t):
        x = 3 * ln(t) / state.counts
        usual = state.means + jnp.sqrt(x) + x / self.epsilon
        return jnp.where((t > 5000) & (t % 5000 < 500), -state.means, usual)


def test_a_plan_that_fails_late_does_not_leap_even_in_a_single_run():
    problem = jb.Problem(jb.Bernoulli([0.8, 0.3]))
    with pytest.warns(UserWarning, match="plan is false"):
        found = play(Revisiting(1), problem, horizon=200_000, runs=1)
    assert 0.5 * 39 * 500 < found.regret[0, -1] < 10_500


class Forgetful(parts.PlanPolicy):
    """It breaks its promise only where arm 0 has never paid, which no trial table shows."""

    def init(self, setting, rng):
        return jnp.zeros(())

    def plan(self, state, t):
        arm = (state == 0) & (t > 10_000) & (t % 100 < 10)
        return Plan.repeat(arm.astype(int), jnp.where(t < 10_000, 10_000 - t, t))

    def update(self, state, observation, rng):
        return state + observation.reward


def test_a_plan_that_fails_only_on_the_real_problem_is_refused_there():
    assert play(Forgetful(), jb.Problem(jb.Bernoulli([0.5, 1]))).attrs["engine"] == "leap"
    with pytest.raises(jb.InputError, match=r"false plan.*engine='rounds'"):
        play(Forgetful(), jb.Problem(jb.Bernoulli([0, 1])), horizon=10**5, runs=1)


class Pair(jb.Policy):
    """It wraps before it names its own parameter, and the name recurs two levels down."""

    base: jb.Policy
    epsilon: Param

    def init(self, setting, rng):
        return jnp.array([self.epsilon, self.base.policy.epsilon])

    def select(self, state, t, rng):
        return (state[0] < state[1]).astype(int)

    def update(self, state, observation, rng):
        return state


def test_parameters_of_one_name_stay_apart_at_any_depth():
    data = play(Pair(jb.BurnIn(jb.DPSE([1, 3]), 0), 2), horizon=5)
    assert data.pulls.sel(run=0, policy_epsilon=[1, 3]).values.tolist() == [[5, 0, 0], [0, 5, 0]]


def test_numbers_beside_named_means_go_by_name():
    a, b = pd.Series({"x": 1, "y": 3}), pd.Series({"y": 1, "x": 9})
    assert jb.Beta(a, b).means.tolist() == [0.1, 0.75]
    assert jb.Clipped(jb.Beta(a, b), 0, 1, means=b / 10).means.tolist() == [0.9, 0.1]


class Sociable(jb.LazyUCBN, parts.LazyPolicy):
    """Side observations fill other arms' blocks in the middle of its plans."""


@pytest.mark.slow
def test_a_plan_is_tried_again_on_another_graph():
    alone, joined = (
        jb.Problem(PROBLEM.rewards, graph=g(3)) for g in (nx.empty_graph, nx.path_graph)
    )
    assert play(Sociable(9), alone, horizon=2000).attrs["engine"] == "leap"
    with pytest.warns(UserWarning, match="plan is false"):
        assert play(Sociable(9), joined, horizon=2000).attrs["engine"] == "rounds"


class Budget(Stopping, jb.DPKLUCB):
    """Each point of the sweep has a stop that comes only after the trial of the plan is over."""

    rule: Param = 0

    def verdict(self, state):
        pulls = state.counts + state.filled
        rules = [
            pulls.max() >= 5000,
            pulls.sum() == 6001,  # for one round only
            state.secret.max() >= 2500,  # on the rewards of an open block
            state.counts.max() >= 5000,  # at the end of a plan
        ]
        return Verdict(jnp.array(rules)[self.rule.astype(int)], state.best(pulls))


@pytest.mark.slow
def test_a_leap_stops_in_the_round_in_which_rounds_stop():
    policy = Budget(1, rule=range(4))
    leapt, stepped = play(policy, TABLE), play(policy, TABLE, engine="rounds")
    assert leapt.attrs["engine"] == "leap"
    assert (leapt.pulls.sel(rule=0).max("arm") == 5000).all()
    assert (leapt.stopped_at.sel(rule=1) == 6001).all()
    assert leapt.drop_vars("leaps").equals(stepped.drop_vars("leaps"))


class Capped(Stopping, jb.UCB1):
    def verdict(self, state):
        return Verdict(state.counts.max() >= 5000)


class Weary(Stopping, jb.Elimination):
    def verdict(self, state):
        return Verdict(state.epoch.played >= 5000)


class Commit(Stopping, parts.PlanPolicy):
    """It counts in its own way, and its stop comes at the end of its one plan."""

    def init(self, setting, rng):
        return jnp.zeros(3, int), jnp.zeros(3)

    def plan(self, state, t):
        return Plan(jnp.roll(jnp.arange(3), 1 - t), 3, 9001 - t)

    def update(self, state, observation, rng):
        counts, sums = state[0] + observation.counts, state[1] + observation.sums
        return counts, jax.lax.cond(counts.sum() % 9000 == 0, lambda: sums / counts, lambda: sums)

    def verdict(self, state):
        return Verdict(state[0].sum() // 3 >= 3000, state[1].argmax())


@pytest.mark.slow
@pytest.mark.parametrize("policy", [Capped(), Weary()], ids=repr)
def test_other_ways_to_leap_honour_a_stop(policy):
    leapt, stepped = (play(policy, TABLE, engine=engine) for engine in ("leap", "rounds"))
    assert (stepped.stopped_at < 30_000).any()
    assert leapt.drop_vars("leaps").equals(stepped.drop_vars("leaps"))


@pytest.mark.slow
def test_a_plan_with_no_stop_inside_draws_what_it_draws_with_none():
    whole = play(Commit())
    assert (whole.stopped_at == 9000).all()
    assert whole.successes[0].values.tolist() == [2248.0, 1825.0, 1535.0]  # in release 0.2.0


class Rationed(jb.BayesianTrial):
    def verdict(self, state):
        return super().verdict(state).replace(done=state.secret.patients[0] >= 2500)


@pytest.mark.slow
def test_a_stop_among_randomised_pulls_has_its_true_distribution():
    data = play(Rationed([20_000]), runs=200, checkpoints=[])
    assert data.attrs["engine"] == "leap" and (data.pulls[:, 0] == 2500).all()
    others = data.stopped_at.values - 2500
    assert stats.kstest(others, stats.nbinom(2500, 1 / 3).cdf).pvalue > 1e-3

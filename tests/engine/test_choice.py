"""Which engine plays, and what is compiled."""

import math

import jax
import numpy as np
import pytest

import jbandit as jb
from jbandit.checks.choice import where_to_leap
from jbandit.core.sweeps import Sweep
from jbandit.simulation import estimates, tiles

FIVE = [0.75, 0.625, 0.5, 0.375, 0.25]


def first_leap(policy, means):
    """The first power of two at which "auto" leaps."""
    problem = jb.Problem(jb.Bernoulli(means), full_information=True)
    matches = [(problem.environment, problem.setting_for(policy, 2**n)) for n in range(34)]
    leaps = where_to_leap(Sweep.of(policy), matches, "auto", None)[:, 0]
    assert (leaps == where_to_leap(Sweep.of(policy), matches, "fastest", None)[:, 0]).all()
    assert leaps[leaps.argmax() :].all()
    return leaps.argmax()


@pytest.mark.parametrize(
    ("policy", "powers"),
    [
        (jb.UCB1(), [17, 21, 33]),
        (jb.Thompson(), [15, 19, 33]),
        (jb.LazyDPTS(1), [18, 21, 33]),
        (jb.LDPTS(1), [18, 22, 33]),
        (jb.FTL(), [13, 15, 15]),
        (jb.DPKLUCB(1), [0, 0, 0]),
    ],
    ids=repr,
)
def test_auto_leaps_sooner_the_clearer_the_best_arm_is(policy, powers):
    problems = FIVE, [0.75, 0.7, 0.7, 0.7, 0.7], [0.75, 0.75, 0.5]
    assert [first_leap(policy, means) for means in problems] == powers


@pytest.mark.slow
def test_auto_chooses_for_each_point_whatever_else_is_swept(tmp_path):
    problem, request = jb.Problem(jb.Bernoulli([0.95, 0.05])), {"horizon": 8000, "runs": 3}
    swept = jb.simulate(jb.LDPUCB([0.1, math.inf]), problem, **request)
    swept.save(tmp_path / "swept.nc")
    assert list(jb.load(tmp_path / "swept.nc").summary().engine) == ["rounds", "leap"]
    parts = []
    for epsilon, engine in {0.1: "rounds", math.inf: "leap"}.items():
        forced = jb.simulate(jb.LDPUCB(epsilon), problem, engine=engine, **request)
        np.testing.assert_array_equal(forced.regret[0], swept.regret.sel(epsilon=epsilon)[0])
        parts.append(jb.simulate(jb.LDPUCB(epsilon), problem, **request))
        assert parts[-1]["ldp-ucb"].attrs["engine"] == engine
    assert jb.concat(parts)["ldp-ucb"].identical(swept["ldp-ucb"])


def test_another_problem_in_the_sweep_changes_no_run():
    plain, wide = jb.Problem(jb.Bernoulli([0.7, 0.5])), jb.Problem(jb.Beta([2, 1], [1, 1]))
    alone, beside = (
        jb.simulate(jb.DPIMED(1), x, horizon=999, runs=16) for x in ([plain], [plain, wide])
    )
    assert beside.summary().engine.tolist() == ["leap", "rounds"]
    np.testing.assert_array_equal(alone["dp-imed"].pulls[0], beside["dp-imed"].pulls[0])


def test_a_rollout_under_a_prior_chooses_as_simulate_does():
    problem = jb.Problem(jb.Prior(lambda rng: jb.Bernoulli([0.9, rng.choice([0.1, 0.9])])))
    pulls = jb.simulate(jb.UCB1(), problem, horizon=10**5, runs=4)["ucb1"].pulls
    for run in range(4):
        trace = jb.rollout(jb.UCB1(), problem, 0, run, horizon=10**5)
        np.testing.assert_array_equal(trace.pulls[-1], pulls[run])


def test_with_traced_means_auto_plays_rounds_unless_the_policy_plans():
    def chosen(means):
        problem = jb.Problem(jb.Bernoulli(means))
        for policy in (jb.UCB1(), jb.DPIMED(1)):
            match = problem.environment, problem.setting_for(policy, 10**8)
            found.append(where_to_leap(Sweep.of(policy), [match], "auto", None).item())

    found = []
    with jax.enable_x64(True):
        jax.eval_shape(chosen, np.array(FIVE))
    assert found == [False, True]


def test_a_users_leap_that_no_single_pull_can_refute_waits_to_be_asked_for():
    class Own(jb.Thompson):
        leaps_by = jb.Thompson.leaps_by

    problem = jb.Problem(jb.Bernoulli(FIVE))
    match = problem.environment, problem.setting_for(Own(), 10**8)
    assert Own.leaps_by and not where_to_leap(Sweep.of(Own()), [match], "auto", None).item()


def test_a_new_number_of_runs_or_new_names_compile_nothing(compilations, monkeypatch, each_backend):
    monkeypatch.setattr(estimates, "_histories", type(estimates._histories)(estimates._History))
    jb.simulate(jb.UCB1(), jb.Problem(jb.Bernoulli(FIVE)), horizon=2000, runs=100)
    compilations.clear()
    for runs, names in ((1, "abcde"), (101, "vwxyz"), (3000, "12345")):
        result = jb.simulate(
            jb.UCB1(), jb.Problem(jb.Bernoulli(FIVE, names=names)), horizon=2000, runs=runs
        )
        assert list(result["ucb1"].arm) == list(names)
    assert compilations == []


@pytest.mark.parametrize(("policy", "expected"), [(jb.UCB1(), 64), (jb.Thompson(), 1)])
def test_one_run_is_padded_only_where_spare_lanes_are_cheap(policy, expected, monkeypatch, xla):
    """Sampling every arm costs about six times as much as an index."""
    chosen = []

    def choose(*request):
        chosen.append(estimates.tile_width(*request))
        return chosen[-1]

    monkeypatch.setattr(estimates, "_histories", type(estimates._histories)(estimates._History))
    monkeypatch.setattr(tiles, "tile_width", choose)
    jb.simulate(policy, jb.Problem(jb.Bernoulli(FIVE)), horizon=10_000, runs=1)
    assert chosen == [expected]


def test_a_width_that_keeps_losing_time_is_replaced():
    def width(lanes):
        return estimates.tile_width(lanes, 512, 1, "a program", lambda width: 0.1 + width / 700)

    assert [width(512), width(1), width(1), width(1), width(500)] == [512, 512, 512, 1, 512]


def test_a_users_policy_still_sees_the_names():
    class Loyal(jb.UCB1):
        def select(self, state, t, rng):
            return state.setting.names.index("drug")

    problem = jb.Problem(jb.Bernoulli({"placebo": 0.5, "drug": 0.4}))
    assert jb.simulate(Loyal(), problem, horizon=9, runs=1)["Loyal"].pulls.values.tolist() == [
        [0, 9]
    ]
    assert jb.rollout(jb.UCB1(), problem, 0, horizon=9).state.setting.names == problem.names


@pytest.mark.parametrize("policy", [jb.AnytimeLazyUCB(1), jb.UCB1()], ids=repr)
def test_auto_plays_rounds_where_the_sums_of_a_log_would_cost_more(policy):
    def leaps(rewards, horizon):
        problem = jb.Problem(jb.Log(np.arange(10**5) % 2, rewards))
        match = problem.environment, problem.setting_for(policy, horizon)
        return where_to_leap(Sweep.of(policy), [match], "auto", None).item()

    rewards = np.random.default_rng(0).random(10**5) ** (1 + 3 * (np.arange(10**5) % 2))
    assert leaps(rewards.round(1), 10**5) and leaps(rewards, 10**9)
    assert not leaps(rewards, 10**5)


@pytest.mark.parametrize(
    ("policy", "engine", "advice"),
    [
        (jb.HybridUCB(1), "auto", "has no plan, so it cannot leap"),
        (jb.UCB1(), "rounds", "engine='leap' goes further"),
    ],
)
def test_past_the_limit_of_rounds_only_a_policy_that_can_is_told_to_leap(policy, engine, advice):
    with pytest.raises(jb.InputError, match=f"round by round; [^']*{advice}$"):
        jb.simulate(policy, jb.Problem(jb.Bernoulli(FIVE)), horizon=2**33, engine=engine)

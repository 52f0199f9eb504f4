"""Which engine plays, and what is compiled."""

import math

import jax
import numpy as np
import pytest

import jbandit as jb
from jbandit.checks.choice import where_to_leap
from jbandit.core.sweeps import Sweep
from jbandit.simulation import estimates, simulate as simulation, tiles

FIVE = [0.75, 0.625, 0.5, 0.375, 0.25]


def first_leap(policy, means):
    """The first power of two at which "fastest" leaps."""
    problem = jb.Problem(jb.Bernoulli(means), full_information=True)
    matches = [(problem.environment, problem.setting_for(policy, 2**n)) for n in range(34)]
    leaps = where_to_leap(Sweep.of(policy), matches, "fastest", None)[:, 0]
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
def test_fastest_keeps_its_choices_because_seeds_rest_on_them(policy, powers):
    problems = FIVE, [0.75, 0.7, 0.7, 0.7, 0.7], [0.75, 0.75, 0.5]
    assert [first_leap(policy, means) for means in problems] == powers


@pytest.mark.slow
def test_fastest_chooses_for_each_point_whatever_else_is_swept(tmp_path):
    problem, request = jb.Problem(jb.Bernoulli([0.95, 0.05])), {"horizon": 8000, "runs": 3}
    swept = jb.simulate(jb.LDPUCB([0.1, math.inf]), problem, engine="fastest", **request)
    swept.save(tmp_path / "swept.nc")
    assert list(jb.load(tmp_path / "swept.nc").summary().engine) == ["rounds", "leap"]
    parts = []
    for epsilon, engine in {0.1: "rounds", math.inf: "leap"}.items():
        forced = jb.simulate(jb.LDPUCB(epsilon), problem, engine=engine, **request)
        np.testing.assert_array_equal(forced.regret[0], swept.regret.sel(epsilon=epsilon)[0])
        parts.append(jb.simulate(jb.LDPUCB(epsilon), problem, engine="fastest", **request))
        assert parts[-1]["ldp-ucb"].attrs["engine"] == engine
    assert jb.concat(parts)["ldp-ucb"].identical(swept["ldp-ucb"])


def test_fastest_refuses_to_guess_from_traced_means():
    def play(means):
        problem = jb.Problem(jb.Bernoulli(means))
        return jb.rollout(jb.UCB1(), problem, 0, horizon=10, engine="fastest")

    with pytest.raises(jb.InputError, match="traced here"):
        jax.jit(play)(np.array(FIVE))


@pytest.mark.parametrize(
    ("means", "engine", "warned"),
    [(FIVE, "auto", True), (FIVE, "rounds", False), ([0.5, 0.5], "auto", False)],
)
def test_auto_says_when_fastest_would_save_a_minute(means, engine, warned, monkeypatch, recwarn):
    monkeypatch.setattr(simulation, "_play", lambda *_: None)
    jb.simulate(jb.UCB1(), jb.Problem(jb.Bernoulli(means)), horizon=10**9, runs=999, engine=engine)
    assert any("engine='fastest'" in str(warning.message) for warning in recwarn) == warned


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
def test_fastest_plays_rounds_where_the_sums_of_a_log_would_cost_more(policy):
    def leaps(rewards, horizon):
        problem = jb.Problem(jb.Log(np.arange(10**5) % 2, rewards))
        match = problem.environment, problem.setting_for(policy, horizon)
        return where_to_leap(Sweep.of(policy), [match], "fastest", None).item()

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

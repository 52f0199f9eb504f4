import itertools
import math

import chex
import jax
import matplotlib
import numpy as np
import pytest
from hypothesis import given, strategies as st

import jbandit as jb
from jbandit.simulation import estimates, tiles

PROBLEM = jb.Problem(jb.Bernoulli([0.75, 0.6, 0.5]))


def test_a_sweep_is_compiled_once(compilations, xla):
    class Counted(jb.HybridUCB):
        @chex.assert_max_traces(n=2)  # for its digest, and for the engine
        def index(self, state, t):
            return super().index(state, t)

    result = jb.simulate(Counted([0.1, 1, 10, math.inf]), [PROBLEM] * 2, horizon=300, runs=700)
    assert compilations.count("jit(advance)") == 1
    assert result.regret.sizes["epsilon"] == 4


@pytest.mark.parametrize("policy", [jb.Thompson(), jb.AnytimeLazyUCB([1, 4])], ids=repr)
@pytest.mark.slow
def test_tiles_and_cores_change_no_run(policy, monkeypatch, each_backend):
    usual = jb.simulate(policy, PROBLEM, horizon=3000, runs=45).regret
    monkeypatch.setattr(tiles, "usable_cores", lambda: 3)
    monkeypatch.setattr(tiles, "widest_tile", lambda *_: 7)
    part = jb.simulate(policy, PROBLEM, horizon=3000, runs=range(20, 43)).regret
    np.testing.assert_array_equal(part, usual.sel(run=part.run))
    assert not np.array_equal(
        jb.simulate(policy, PROBLEM, horizon=3000, runs=range(20, 43), seed=1).regret, part
    )


@given(st.integers(1, 10**6), st.integers(1, 512), st.integers(1, 64))
def test_tiles_fit_and_waste_less_than_a_lane_each(lanes, widest, workers):
    width = estimates.even_width(lanes, widest, workers)
    assert 1 <= width <= widest
    assert -lanes % width < math.ceil(lanes / width) + workers


def test_an_accelerator_gets_one_wide_tile():
    assert estimates.even_width(100_000, estimates.widest_tile(200, "gpu"), workers=1) == 100_000


def test_the_order_of_the_arms_changes_no_expected_result():
    problems = [jb.Problem(jb.Bernoulli(means)) for means in ([0.9, 0.5, 0.1], [0.1, 0.5, 0.9])]
    regret = jb.simulate(jb.UCB1(), problems, horizon=8, runs=20_000).regret[0]
    difference = regret[0] - regret[1]
    assert (abs(difference.mean("run")) <= 4 * difference.std("run") / 20_000**0.5 + 1e-12).all()


def test_swept_problems_are_the_problems_alone():
    problems = {gap: jb.Problem(jb.Bernoulli([0.75, 0.75 - gap, 0.5])) for gap in (0.05, 0.15)}
    swept = jb.simulate(jb.UCB1(), problems, horizon=300, runs=8)["ucb1"]
    alone = jb.simulate(jb.UCB1(), problems[0.15], horizon=300, runs=8)["ucb1"]
    assert swept.sel(problem=0.15, drop=True).identical(alone)


def test_a_prior_gives_each_run_its_own_means():
    prior = jb.Problem(jb.Prior(lambda rng: jb.Bernoulli(rng.uniform(size=3))))
    data = jb.simulate(jb.UCB1(), prior, horizon=300, runs=range(5, 13))["ucb1"]
    assert len(np.unique(data.means)) == 24
    fixed = jb.Problem(jb.Bernoulli(data.means.sel(run=9).values))
    alone = jb.simulate(jb.UCB1(), fixed, horizon=300, runs=range(5, 13))["ucb1"]
    np.testing.assert_array_equal(data.regret.sel(run=9), alone.regret.sel(run=9))


def test_one_arm_and_one_round():
    result = jb.simulate(
        [jb.UCB1(), jb.DPSE(1)], jb.Problem(jb.Bernoulli([0.5])), horizon=1, runs=1
    )
    assert result.summary()["mean"].tolist() == [0, 0]


def test_settings_are_left_as_they_were():
    before = dict(jax.config.values), dict(matplotlib.rcParams)
    jb.plot.regret(jb.simulate(jb.UCB1(), PROBLEM, horizon=300, runs=8))
    assert (dict(jax.config.values), dict(matplotlib.rcParams)) == before
    assert jax.numpy.zeros(1).dtype == np.float32


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"horizon": 0}, "horizon must be at least 1"),
        ({"horizon": 1.5}, "whole number"),
        ({"horizon": math.inf}, "whole number"),
        ({"horizon": 2**33, "policies": jb.Gradient()}, "limit of 4,294,967,296 when gradient"),
        ({"horizon": [9, 2**33], "engine": "rounds"}, "ucb1 plays round by round; engine='leap'"),
        ({"horizon": 2**51, "policies": jb.DPSE(1)}, "past the limit"),
        ({"runs": 0}, "runs must be at least 1"),
        ({"runs": range(0)}, "runs must be at least 1"),
        ({"runs": 10**9}, r"limit of 10,000,000; split them"),
        ({"runs": 10**7, "horizon": 10**6}, "result would hold"),
        ({"horizon": 10**9, "record_pulls": True}, "fewer recorded rounds"),
        ({"horizon": 10**9, "checkpoints": range(1, 10**9)}, "more checkpoints than the limit"),
        ({"horizon": 10**9, "runs": 10**6, "checkpoints": itertools.count(1)}, "more checkpoints"),
        ({"horizon": range(1, 10**12)}, "more horizons"),
        ({"policies": jb.DPSE(range(1, 10**12))}, "more values of dp-se: epsilon"),
        ({"seed": -1}, "seed"),
        ({"checkpoints": [11]}, "checkpoint is 11"),
        ({"engine": "fast"}, "engine must be"),
        ({"policies": jb.DPSE(0)}, "epsilon must be positive"),
        ({"policies": jb.DPSE([1, math.nan])}, "NaN"),
        ({"policies": jb.DPSE([])}, "empty"),
        ({"policies": jb.DPSE([1, 1])}, "twice"),
        ({"policies": jb.DPSE("1")}, "must be a number"),
        ({"policies": jb.DPIMED(1, growth=0.5)}, "growth must be"),
        ({"policies": jb.UCB1}, "is a class"),
        ({"policies": "ucb1"}, "expected a policy"),
        ({"policies": []}, "no policies"),
        ({"policies": [jb.UCB1(), jb.UCB1()]}, "pass a dict"),
        ({"policies": jb.FTL()}, "needs full information"),
        ({"policies": jb.UCBN()}, "needs a feedback graph"),
        ({"policies": jb.NestedUCB()}, "needs arms in groups"),
        ({"problem": jb.Bernoulli([0.5])}, "expected a Problem"),
        ({"problem": [PROBLEM, jb.Problem(jb.Bernoulli([[0.5]]))]}, "all have groups"),
        ({"horizon": [10, 10.0]}, "listed twice"),
        ({"horizon": []}, "number of horizons"),
        ({"policies": jb.DPSE(jb.PerArm([1, 2, 3]))}, "cannot be PerArm"),
        ({"out": "no/such/folder.nc"}, "does not exist"),
        ({"resume": True}, "needs an output file"),
    ],
)
def test_a_mistake_is_named_before_any_work(change, cause, compilations):
    with pytest.raises(jb.InputError, match=cause) as caught:
        jb.simulate(**{"policies": jb.UCB1(), "problem": PROBLEM, "horizon": 10} | change)
    assert "\n" not in str(caught.value)
    assert compilations == []


def test_the_search_for_checkpoints_is_not_repeated_for_each_slice(monkeypatch):
    searched, isin = [], np.isin
    monkeypatch.setattr(np, "isin", lambda a, b: searched.append(np.size(b)) or isin(a, b))
    rounds, problem = range(7, 28_001, 7), jb.Problem(jb.Bernoulli([0.5, 0.4]))
    result = jb.simulate(jb.UCB1(), problem, horizon=28_000, runs=2, checkpoints=rounds)
    assert result.regret.sizes["round"] == len(rounds) >= sum(searched) / 4

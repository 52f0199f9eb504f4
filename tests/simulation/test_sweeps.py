"""Sweeps whose points differ in shape, and parameters with awkward shapes or names."""

import io

import numpy as np
import pytest

import jbandit as jb
from jbandit.parts import Param, static
from jbandit.results.join import difference

RECORD = {"n": lambda view: view.pulls}
PROBLEMS = {
    "two": jb.Problem(jb.Bernoulli({"a": 0.7, "b": 0.5})),
    "three": jb.Problem(jb.Bernoulli({"c": 0.4, "b": 0.8, "a": 0.5})),
}


def play(problem, horizon, policy=None, **request):
    request = {"runs": 4, "checkpoints": [10], "record": RECORD, "engine": "rounds"} | request
    return jb.simulate(policy or jb.DPKLUCB([1, 8]), problem, horizon=horizon, **request)


@pytest.fixture(scope="module")
def swept():
    return play(PROBLEMS, [200, 30], record_pulls=True)


@pytest.mark.slow
def test_each_point_of_a_sweep_is_that_point_alone(swept, tmp_path):
    swept.save(tmp_path / "r.nc")
    for name, problem in PROBLEMS.items():
        for horizon in (30, 200):
            alone = play(problem, horizon, record_pulls=True, checkpoints=[10, 30])
            chosen = jb.load(tmp_path / "r.nc").sel(problem=name, horizon=horizon)
            data = chosen["dp-klucb"].drop_vars(["problem", "horizon", "arms"])
            code = {"recording code": alone["dp-klucb"].attrs["recording code"]}
            assert data.assign_attrs(code).identical(alone["dp-klucb"])
            assert difference(data.attrs, alone["dp-klucb"].attrs) is None
            assert chosen.experiment["horizon"] == horizon
            assert chosen.problems[0].identical(alone.problems[0])
            rows = swept.summary().query("problem == @name and horizon == @horizon")
            assert rows["mean"].tolist() == alone.summary()["mean"].tolist()
            assert rows.arms.tolist() == [problem.arms] * 2


def test_padding_is_never_a_plausible_number(swept):
    data = swept["dp-klucb"]
    assert data.regret.dims == ("problem", "horizon", "epsilon", "run", "round")
    assert data.regret.sel(horizon=30, round=200).isnull().all()
    assert data.n.sel(problem="two", arm="c").isnull().all()
    assert data.means.sel(problem="two", arm="c").isnull()
    assert (data.pulls.sum("arm") == data.horizon).all()
    assert len(swept.to_pandas("n").dropna()) == len(swept.to_pandas("n")) == (2 + 3) ** 2 * 2 * 4
    assert swept.sel(arms=3)["dp-klucb"].arm.values.tolist() == ["c", "b", "a"]


def test_uneven_sweeps_join_and_compare(swept):
    halves = [play(PROBLEMS, [200, 30], jb.DPKLUCB(e), record_pulls=True) for e in (8, 1)]
    assert jb.concat(halves)["dp-klucb"].identical(swept["dp-klucb"])
    assert swept.compare("dp-klucb", "dp-klucb")["mean"].tolist() == [0] * 8
    assert "at each horizon" in repr(swept)


@pytest.mark.slow
def test_a_policy_that_knows_the_horizon_gets_each_one():
    problem, horizons = PROBLEMS["two"], [10**5, 10**9]
    result = jb.simulate(jb.DPSE(1), problem, horizon=horizons, runs=4)
    alone = [jb.simulate(jb.DPSE(1), problem, horizon=t, runs=4).summary() for t in horizons]
    assert result.summary()["mean"].tolist() == [table["mean"].item() for table in alone]
    assert result.regret.sel(round=10**5).mean("run")[0].diff("horizon") > 0


def test_plots_against_arms_and_horizons(swept):
    means = swept.summary().set_index(["arms", "horizon", "epsilon"])["mean"]
    ax = jb.plot.final_regret(swept.sel(horizon=200, epsilon=1), "arms").axes[0]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[k, means[k, 200, 1]] for k in (2, 3)])
    figure = jb.plot.final_regret(swept.sel(arms=2, epsilon=8), "horizon", bounds=["lai_robbins"])
    ours, bound = figure.axes[0].lines
    np.testing.assert_allclose(ours.get_xydata(), [[t, means[2, t, 8]] for t in (30, 200)])
    assert bound.get_ydata()[0] == jb.bounds.lai_robbins([0.7, 0.5], 30)
    for draw in (jb.plot.regret, jb.plot.pulls):
        draw(swept).savefig(io.BytesIO())


def test_problems_with_other_groups():
    problems = [
        jb.Problem(jb.Bernoulli(means)) for means in ([[0.7], [0.5]], [[0.7, 0.2], [0.5], [0.6]])
    ]
    result = play(problems, 50, jb.NestedUCB(), record=None)
    for number, problem in enumerate(problems):
        data = result.sel(problem=number)["nested-ucb"].drop_vars(["problem", "arms"])
        assert data.identical(play(problem, 50, jb.NestedUCB(), record=None)["nested-ucb"])
    assert len(result.to_pandas("group_pulls")) == (2 + 3) * 4


class Biased(jb.UCB1):
    bonus: Param
    scale: Param = 1

    def index(self, state, t):
        return super().index(state, t) + self.scale * self.bonus


class Declared(Biased):
    bonus: jb.PerArm


@pytest.mark.parametrize(
    "policy",
    [
        Biased(jb.PerArm([0, 0, 9]), [0, 1]),
        Declared([0, 0, 9], [0, 1]),
        Declared({"a": 9, "b": 0, "c": 0}, [0, 1]),
    ],
)
def test_a_parameter_with_a_value_for_each_arm(policy):
    (data,) = play(PROBLEMS["three"], 50, policy).values()
    assert data.pulls.dims == ("scale", "run", "arm")
    assert (data.pulls.sel(scale=1) == [1, 1, 48]).all()
    np.testing.assert_array_equal(
        data.pulls.sel(scale=0), play(PROBLEMS["three"], 50, jb.UCB1())["ucb1"].pulls
    )
    assert "9.0" in data.attrs["options"]
    trace = jb.rollout(policy.replace(scale=1), PROBLEMS["three"], 0, horizon=50)
    assert np.asarray(trace.pulls).tolist() == [[1, 1, 48]]


@pytest.mark.parametrize(
    ("bonus", "cause"), [([1, 2], "2 values for 3 arms"), ({"a": 1}, "'c', 'b'")]
)
def test_values_that_do_not_fit_the_arms(bonus, cause):
    with pytest.raises(jb.InputError, match=cause):
        play(PROBLEMS["three"], 50, Declared(bonus))


class Awkward(jb.UCB1):
    mean: Param = 1
    low: Param = 2
    d: Param = 3
    e: Param = 4
    runs: Param = 5
    engine: Param = 6
    horizon: Param = 7
    values: Param = 8


def test_a_parameter_may_share_its_name_with_a_column():
    result = play(PROBLEMS["two"], 50, [Awkward(mean=[1, 2], horizon=[7, 9]), jb.UCB1()])
    table = result.summary()
    assert table["mean (parameter)"][:4].tolist() == [1, 1, 2, 2]
    assert table["mean"].nunique() == 1
    assert (table.runs == 4).all()
    assert "low (parameter)" in str(result)
    assert result.sel(horizon=9).experiment["horizon"] == 50
    assert result.compare("Awkward", "ucb1")["mean"].tolist() == [0] * 4
    assert len(jb.plot.final_regret(result, "mean").axes[0].lines) == 3
    with pytest.raises(jb.InputError, match="use the name 'horizon'"):
        play(PROBLEMS["two"], [50, 60], Awkward())


def test_sel_keeps_a_baseline_and_tells_of_what_it_drops():
    policies = [jb.DPIMED([1, 8], growth=[2, 4]), jb.DPKLUCB(1)]
    result = play(PROBLEMS["two"], 50, policies)
    assert result.sel(growth=4).summary().growth.tolist() == [4, 4, 2]
    with pytest.warns(UserWarning, match="leaves out 'dp-klucb'"):
        assert list(result.sel(epsilon=8)) == ["dp-imed"]


class Shaped(jb.UCB1):
    shape: object = static()

    def index(self, state, t):
        return self.shape(super().index(state, t))


def scaled(factor):
    return lambda index: factor * index


def with_width(width):
    class Own(jb.UCB1):
        def index(self, state, t):
            return state.means + width / state.counts

    return Own()


def prior(high):
    """The first run's draw, which a result stores, is the same for every `high`."""
    return jb.Problem(
        jb.Prior(lambda rng: jb.Bernoulli([0.5, high if rng.random() < 0.5 else 0.1]))
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda x: (PROBLEMS["two"], 30, Shaped(scaled(x))),
        lambda x: (PROBLEMS["two"], 30, Shaped((lambda i: i + 1) if x == 1 else (lambda i: i - 1))),
        lambda x: (PROBLEMS["two"], 30, with_width(x)),
        lambda x: (prior(x), 30, jb.UCB1()),
    ],
    ids=["closure", "lambda", "class", "prior"],
)
@pytest.mark.slow
def test_other_code_under_the_same_name_neither_resumes_nor_joins(make, tmp_path):
    saved = {"out": tmp_path / "r.nc", "resume": True, "record": None}
    first = play(*make(1), **saved)
    assert play(*make(1), **saved).experiment == first.experiment
    with pytest.raises(jb.InputError, match="code: a function"):
        play(*make(0.5), **saved)
    with pytest.raises(jb.InputError, match="code: a function"):
        jb.concat([first, play(*make(0.5), runs=range(4, 8), record=None)])

import io

import jax.numpy as jnp
import numpy as np
import pytest

import jbandit as jb
from jbandit.simulation import journal

TABLE = np.random.default_rng(2).integers(0, 5, (400, 3)) / 4
PROBLEM = jb.Problem(jb.Table(TABLE, names="abc"))
RECORD = {
    "estimate": lambda view: view.state.means,
    "so_far": lambda view: view.earned.sum(),
    "ahead": lambda view: view.pulls[0] > view.pulls[1],
    "earned": jb.Recording(lambda view: view.earned, final=True),
    "range": jb.Recording(lambda v: jnp.outer(v.pulls, jnp.arange(3)), dims=("arm", "times")),
}


def play(policy=None, problem=PROBLEM, **request):
    request = {"horizon": 400, "runs": 4, "record": RECORD, "checkpoints": [5, 90]} | request
    return jb.simulate(policy or jb.UCB1(), problem, **request)


def test_records_are_labelled_and_follow_from_the_pulls():
    data = play(record_pulls=True)["ucb1"]
    assert data.estimate.dims == ("run", "round", "arm")
    assert (data.earned.dims, data.range.dims[2:]) == (("run", "arm"), ("arm", "times"))
    pulled = np.eye(3)[data.choices]
    pulls, earned = (x.cumsum(axis=1)[:, [4, 89, 399]] for x in (pulled, pulled * TABLE))
    np.testing.assert_allclose(data.estimate, earned / pulls)
    np.testing.assert_array_equal(data.so_far, earned.sum(axis=2))
    np.testing.assert_array_equal(data.ahead, pulls[..., 0] > pulls[..., 1])
    np.testing.assert_array_equal(data.earned, earned[:, -1])
    np.testing.assert_array_equal(data.range.sel(times=2), 2 * pulls)
    assert data.drop_vars(["choices", "step"]).identical(play()["ucb1"])


@pytest.mark.parametrize("policy", [jb.DPKLUCB(1), jb.DPSE(1), jb.DPUCBN(1)], ids=repr)
@pytest.mark.slow
def test_leaps_know_what_each_arm_earned_by_the_horizon(policy):
    problem, record = jb.Problem(PROBLEM.rewards, cliques=[2, 1]), {"earned": RECORD["earned"]}
    (leapt,) = play(policy, problem, record=record, record_pulls=True).values()
    assert leapt.attrs["engine"] == "leap"
    np.testing.assert_array_equal(leapt.earned, (np.eye(3)[leapt.choices] * TABLE).sum(axis=1))


@pytest.mark.slow
def test_a_record_changes_no_run_or_says_that_it_needs_rounds():
    policy, problem = jb.DPKLUCB(1), jb.Problem(jb.Bernoulli([0.7, 0.6, 0.5]))
    plain = play(policy, problem, record=None, checkpoints=[])
    at_the_end = play(policy, problem, checkpoints=[])
    np.testing.assert_array_equal(at_the_end.regret, plain.regret)
    assert at_the_end["dp-klucb"].estimate.shape == (4, 1, 3)
    with pytest.warns(UserWarning, match="cannot leap and record 'estimate'.*round by round"):
        recorded = play(policy, problem)
    assert recorded.regret.equals(play(policy, problem, record=None, engine="rounds").regret)
    with pytest.raises(jb.InputError, match="use the rounds engine"):
        play(policy, problem, engine="leap")


def test_records_save_resume_and_join(tmp_path, monkeypatch):
    whole, out = play(), tmp_path / "r.nc"
    with monkeypatch.context() as patch:
        patch.setattr(jb.Result, "save", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            play(out=out, resume=True)
    with pytest.raises(jb.InputError, match="recording code"):
        play(out=out, resume=True, record=RECORD | {"so_far": lambda view: view.earned.max()})
    monkeypatch.setattr(journal.Journal, "add", pytest.fail)
    for result in (play(out=out, resume=True), jb.load(out)):
        assert result["ucb1"].identical(whole["ucb1"])
        assert result["ucb1"].ahead.dtype == bool
    assert jb.concat([jb.load(out).sel(run=[0, 1]), play(runs=range(2, 4))])["ucb1"].identical(
        whole["ucb1"]
    )
    assert len(whole.to_pandas("estimate")) == 4 * 3 * 3
    with pytest.raises(jb.InputError, match="ucb1's records"):
        jb.concat([whole, play(runs=range(4, 8), record=None)])


def test_records_plot():
    result = play()
    data, ax = result["ucb1"], jb.plot.record(result, "estimate").axes[0]
    assert [line.get_label() for line in ax.lines] == ["arm a", "arm b", "arm c"]
    np.testing.assert_allclose(ax.lines[1].get_ydata(), data.estimate.sel(arm="b").mean("run"))
    line = jb.plot.record(result, "ahead").axes[0].lines[0]
    np.testing.assert_allclose(line.get_ydata(), data.ahead.mean("run"))
    figure = jb.plot.record(result, "earned")
    figure.savefig(io.BytesIO())
    heights = [bar.get_height() for bar in figure.axes[0].patches]
    np.testing.assert_allclose(heights, data.earned.mean("run"))
    with pytest.raises(jb.InputError, match="at most one more"):
        jb.plot.record(result, "range")


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"big": lambda view: jnp.zeros(10**8)}, "result would hold"),
        ({"pulls": lambda view: view.t}, "already use the name 'pulls'"),
        ({"a/b": lambda view: view.t}, "cannot hold the name"),
        ({"x": lambda view: view.state.secret}, "cannot record 'x' for ucb1.*secret"),
        ({"x": lambda view: view.state}, "one array"),
        ({"x": lambda view: jnp.eye(3)}, "which axis"),
        ({"x": jb.Recording(lambda view: jnp.zeros(2), dims="arm")}, "does not fit"),
        ({"x": 3}, "is a function"),
        (lambda view: view.t, "map names to functions"),
    ],
)
def test_a_mistake_is_named_before_any_work(record, cause, compilations):
    with pytest.raises(jb.InputError, match=cause):
        play(record=record)
    assert compilations == []

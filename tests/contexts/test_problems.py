import math
import tracemalloc

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jbandit as jb
from tests.contexts.recorded import choices

THETA = np.array([0.6, 0, 0.8])
POOL = np.random.default_rng(0).uniform(0, 0.7, (5, 4, 3))
FRAME = pd.DataFrame({"age": [30, 50, 70, 60], "dose": [0.1, 0.4, 0.2, 0.9], "state": [*"wiiw"]})


def test_regret_is_against_the_best_of_each_rounds_set():
    sets = [[[1], [0.2]], [[-0.5], [0.1]]]  # arm 0 loses 0.6 in the second, arm 1 0.8 in the first
    result = jb.simulate(
        jb.EqualAllocation(), jb.Problem(jb.Linear([1], sets)), horizon=1000, runs=64
    )
    regret = result.regret.values[0, :, -1]
    assert abs(regret.mean() - 1000 * (0.6 + 0.8) / 4) < 4 * stats.sem(regret)
    assert np.isnan(result["equal-allocation"].means).all()


@pytest.mark.parametrize(("noise", "variance"), [("signs", 0.91), ("bernoulli", 0.21), (2, 4)])
@pytest.mark.parametrize("engine", ["rounds", "leap"])
def test_rewards_have_the_mean_and_the_variance_of_their_noise(noise, variance, engine):
    record = {"earned": jb.Recording(lambda view: view.earned, final=True)}
    request = {"horizon": 50, "runs": 2000, "record": record, "engine": engine}
    sums = jb.simulate(jb.EqualAllocation(), jb.Linear([0.5], [[0.6]], noise), **request)[
        "equal-allocation"
    ].earned.values
    assert abs(sums.mean() - 50 * 0.3) < 4 * math.sqrt(50 * variance / 2000)
    assert sums.var() == pytest.approx(50 * variance, rel=4 * math.sqrt(2 / 2000))


@pytest.mark.parametrize("d", [2, 6])
def test_the_samplers_draw_what_they_say(d):
    theta = np.ones(d) / math.sqrt(d)
    cosine = stats.beta((d - 1) / 2, (d - 1) / 2, -1, 2)
    sphere, planted = (
        jb.Linear(theta, x).pool(2000).features for x in (jb.Sphere(5), jb.Planted(5, 0.25))
    )
    np.testing.assert_allclose(np.linalg.norm([sphere, planted], axis=-1), 1)
    assert stats.kstest(sphere[..., 0].ravel(), cosine.cdf).pvalue > 1e-4
    means = np.sort(planted @ theta, axis=1)
    np.testing.assert_allclose(means[:, -1], 0.75)
    low, high = cosine.cdf([-0.75, 0.5])
    assert (
        stats.kstest(means[:, :-1].ravel(), lambda x: (cosine.cdf(x) - low) / (high - low)).pvalue
        > 1e-4
    )
    best = (planted @ theta).argmax(axis=1)
    assert stats.chisquare(np.bincount(best)).pvalue > 1e-4
    across = planted[np.arange(2000), best] - 0.75 * theta
    assert (abs(across.mean(axis=0)) < 4 * stats.sem(across)).all()


def test_a_changed_copy_has_its_own_means_and_checks():
    problem = jb.Linear([0.5, 0.1], np.eye(2)).replace(theta=[0.2, 0.9])
    assert jb.simulate(jb.UCB1(), problem, horizon=9)["ucb1"].means.values.tolist() == [0.2, 0.9]
    assert problem.replace(noise=2).replace(theta=[5, 0]).sd == 2
    with pytest.raises(jb.InputError, match="cannot have the mean 5"):
        problem.replace(theta=[5, 0])


def test_a_function_is_a_sampler_and_its_means_are_checked_as_it_plays():
    def sphere(theta, stream):
        rows = stream.normal((4, len(theta)))
        return rows / jnp.linalg.norm(rows, axis=1, keepdims=True)

    own, ours = (choices(jb.LinUCB(), jb.Linear(THETA, x)) for x in (sphere, jb.Sphere(4)))
    np.testing.assert_array_equal(own, ours)
    rare = jb.Linear([1], lambda theta, stream: 2.0 * (stream.uniform((1, 1)) < 2e-6))
    with pytest.raises(jb.InputError, match="Linear paid a reward"):
        jb.simulate(jb.EqualAllocation(), rare, horizon=10**5, runs=64)


def test_a_prior_over_theta_holds_its_pool_once():
    pool = np.random.default_rng(0).uniform(-0.1, 0.1, (20_000, 5, 3)).astype(np.float32)
    prior = jb.Prior(lambda rng: jb.Linear(rng.normal(size=3), pool, noise=1))
    choices(jb.LinUCB(), jb.Problem(prior), 50, runs=16)  # which compiles
    tracemalloc.start()
    found = choices(jb.LinUCB(), jb.Problem(prior), 50, runs=100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * pool.nbytes
    np.testing.assert_array_equal(
        choices(jb.LinUCB(), prior.for_run(3, 7), 50, runs=range(7, 8))[0], found[7]
    )
    np.testing.assert_array_equal(
        choices(jb.LinUCB(), jb.Problem(prior), 50, runs=100, backend="xla"), found
    )


@pytest.mark.slow
def test_under_a_prior_each_run_plans_from_its_own_features():
    prior = jb.Prior(lambda rng: jb.Linear(rng.normal(size=2), rng.normal(size=(5, 2)), noise=0.1))
    together = choices(jb.PhasedElimination(0.1), jb.Problem(prior), runs=3)
    np.testing.assert_array_equal(
        choices(jb.PhasedElimination(0.1), prior.for_run(3, 2), runs=3)[2], together[2]
    )


def test_theta_may_be_traced_and_a_bad_one_is_not_valid():
    def trace(theta):
        return jb.rollout(jb.LinUCB(), jb.Linear(theta, POOL), 3, horizon=400)

    with jax.enable_x64(True):
        found = jax.jit(jax.vmap(trace))(np.array([THETA, 9 * THETA]))
    assert found.valid.tolist() == [True, False]
    np.testing.assert_array_equal(
        found.pulls[0, -1], np.bincount(choices(jb.LinUCB(), jb.Linear(THETA, POOL))[0])
    )


def test_a_classifications_regret_is_its_mistakes_and_a_policy_cannot_see_the_label():
    record = {"earned": jb.Recording(lambda view: view.earned, final=True)}
    policies = [jb.LinUCB(), jb.Thompson(), jb.DPKLUCB(1)]
    result = jb.simulate(
        policies, jb.Classification(np.eye(3), ["b", "a", "b"]), horizon=900, runs=32, record=record
    )
    for data in result.values():
        np.testing.assert_array_equal(data.regret[:, -1], 900 - data.earned.sum("arm"))
    assert result["linucb"].arm.values.tolist() == ["a", "b"]
    assert result["linucb"].regret.max() < 10 and result["thompson"].regret[:, -1].mean() > 290
    blind = jb.simulate(
        jb.LinUCB(), jb.Classification(np.ones((2, 3)), [0, 1]), horizon=900, runs=32
    )
    assert abs(blind.regret[..., -1].mean() - 450) < 4 * math.sqrt(900 / 4 / 32)


def test_a_dataframe_gives_what_its_arrays_give():
    named, plain = (
        jb.Classification(FRAME, "state"),
        jb.Classification(FRAME.iloc[:, :2].values, FRAME.state),
    )
    assert named.names == plain.names == ("i", "w") and named.labels.tolist() == [1, 0, 0, 1]
    np.testing.assert_array_equal(named.features, plain.features)
    assert jb.Classification(np.eye(3), [10.0, 9.0, 10.0]).names == ("9", "10")
    assert jb.Linear([0.01, 0.1], FRAME.iloc[:2, :2].set_axis(["x", "y"])).names == ("x", "y")
    rows = jb.Classification(FRAME.assign(site=7), "state", standardise=True).features
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), 1)
    np.testing.assert_allclose(rows[:, :2] / rows[:, 2:], stats.zscore(FRAME.iloc[:, :2]))


def test_results_save_resume_plot_and_print(tmp_path):
    problems = {"pool": jb.Linear(THETA, POOL), "fresh": jb.Linear(THETA, jb.Planted(4))}
    request = {"horizon": 100, "runs": 4, "out": tmp_path / "linear.nc", "resume": True}
    first = jb.simulate(jb.LinUCB([0.5, 1]), problems, **request)
    assert jb.simulate(jb.LinUCB([0.5, 1]), problems, **request).regret.equals(first.regret)
    assert jb.load(request["out"]).problems[0].attrs["features"].startswith(f"shape {POOL.shape}")
    assert (
        "LinUCB" in first.to_markdown()
        and jb.plot.regret(first).axes
        and jb.plot.pulls(first.sel(problem="pool")).axes
    )
    for other in (jb.Planted(4, 0.2), jb.Sphere(4)):
        with pytest.raises(jb.InputError):
            jb.simulate(
                jb.LinUCB([0.5, 1]), problems | {"fresh": jb.Linear(THETA, other)}, **request
            )


def with_cell(table, place, value):
    table = np.array(table, object if isinstance(value, str) else float)
    table[place] = value
    return table


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (
            lambda: jb.Linear(THETA, with_cell(POOL, (3, 1, 2), np.nan)),
            "set 3, row 1, column 2.*fill in",
        ),
        (
            lambda: jb.Linear(THETA, with_cell(POOL[0], (1, 2), "red")),
            "red in row 1, column 2.*get_dummies",
        ),
        (lambda: jb.Linear(THETA, [[1, 0, "0.5"]]), "0.5 in row 0, column 2.*not a number"),
        (
            lambda: jb.Linear(THETA, with_cell(POOL[0], (0, 1), np.inf)),
            "inf in row 0, column 1.*rescale",
        ),
        (lambda: jb.Linear(THETA, [[1, 0, 0], [1, 0]]), "equal length"),
        (lambda: jb.Linear(THETA[:2], POOL), "θ has 2 numbers"),
        (lambda: jb.Linear([np.nan], [[1]]), "θ have nan"),
        (lambda: jb.Linear(3 * THETA, POOL), "-1 or 1 cannot have the mean 2"),
        (lambda: jb.Linear(-THETA, POOL, "bernoulli"), "0 or 1 cannot have the mean -"),
        (lambda: jb.Linear(THETA, jb.Sphere(3), "bernoulli"), "cannot have the mean -1"),
        (lambda: jb.Linear(THETA, lambda theta, stream: stream.normal((2, 3))), "cannot have"),
        (lambda: jb.Linear(THETA, POOL, "gaussian"), "or a standard deviation"),
        (lambda: jb.Linear(THETA, POOL, -1), "or a standard deviation"),
        (lambda: jb.Linear(THETA, jb.Planted(3, 1)), "gap must be"),
        (lambda: jb.Linear([1], jb.Planted(3)), "at least two"),
        (lambda: jb.Linear(np.zeros(1000), jb.Sphere(10**5)), "arms times features"),
        (lambda: jb.Linear(np.zeros(1025), jb.Sphere(2)), "limit of 1,024"),
        (lambda: jb.Linear(THETA, jb.Sphere(2)).pool(10**9), "size of the pool"),
        (
            lambda: jb.Classification(FRAME.assign(age=pd.array([1, None, 2, 3])), "state"),
            "row 1, column 'age'.*fill in",
        ),
        (lambda: jb.Classification(FRAME, "stat"), "did you mean 'state'"),
        (lambda: jb.Classification(FRAME.iloc[:, :2], FRAME.state[::-1]), "another index"),
        (lambda: jb.Classification(np.eye(2), ["a", None]), "label in row 1"),
        (lambda: jb.Classification(np.eye(2), [1, "1"]), "both a number and text"),
        (lambda: jb.Classification(np.eye(2), [1]), "2 rows need as many labels"),
        (lambda: jb.Classification("rows.csv", "state"), "read_classification"),
    ],
)
def test_bad_input_is_refused_by_name(make, cause):
    with pytest.raises(jb.InputError, match=cause):
        make()

"""Sweeps in step, tuning, worst cases and precision, against cases with a known answer."""

import jax.numpy as jnp
import numpy as np
import pytest

import jbandit as jb
from jbandit import parts
from jbandit.studies import tuning

PROBLEM = jb.Problem(jb.Bernoulli([0.75, 0.5]))


class Bowl(parts.PlanPolicy):
    """It pulls arm 1 for a number of rounds that is least at x = 0.3 and y = 2, and then arm 0."""

    x: parts.Param = 1
    y: parts.Param = 0

    def init(self, setting, rng):
        return ()

    def plan(self, state, t):
        wasted = (100 + 200 * parts.ln(self.x / 0.3) ** 2 + 50 * (self.y - 2) ** 2).astype(int)
        return parts.Plan.repeat(
            1 * (t <= wasted), (t <= wasted) * (wasted - t - 10**5) + 10**5 + 1
        )

    def update(self, state, observation, rng):
        return state


class Paying(jb.Environment):
    def expected(self, state, t, context):
        return jnp.array([1.0, 0.0])

    def step(self, state, t, context, action, stream):
        return state, 1.0 - action

    def totals(self, state, t, context, action, reward):
        return {"reward": reward, "joy": reward}


def test_a_measure_knows_which_way_is_better():
    def tuned(measure):
        ranges, request = {"x": [0.1, 0.3, 1]}, {"horizon": 1000, "settings": 8, "runs": 16}
        return jb.tune(Bowl(), ranges, Paying(), measure=measure, **request)

    found = tuned("reward")
    assert found.parameters == {"x": 0.3} and found.ratio.value == pytest.approx(700 / 411)
    assert "of the reward of" in str(found) and "regret" not in str(found)
    assert tuned(jb.Mean(of="joy", better="higher")).parameters == {"x": 0.3}
    assert tuned(jb.Mean(of="joy", better="lower")).parameters == {"x": 1}
    with pytest.raises(jb.InputError, match="a lower or a higher 'joy'"):
        tuned("joy")
    for measure, best in (("reward", 700), ("regret", 300), (jb.Above(500, of="reward"), 1)):
        table = found.result.to_markdown(measure=measure, bold="best")
        assert table.count("**") == 2 and f"**{best}" in table.splitlines()[2]


@pytest.mark.parametrize("given", ["policy", "rival"])
def test_the_worst_case_of_a_policy_with_contexts_needs_a_problem(given):
    policies = {"policy": jb.UCB1()} | {given: jb.LinUCB()}
    with pytest.raises(jb.InputError, match="give problem="):
        jb.worst_case(**policies, arms=2, horizon=100)


def test_lists_in_step_play_the_diagonal_of_the_crossed_sweep(tmp_path):
    lists, request = {"growth": [1.5, 2, 3], "first_batch": [9, 1, 4]}, {"horizon": 5000, "runs": 6}
    crossed = jb.simulate(jb.DPIMED([1, 2], **lists), PROBLEM, **request)["dp-imed"]
    policy = jb.DPIMED([1, 2], **jb.Together(**lists))
    jb.simulate(policy, PROBLEM, out=tmp_path / "r.nc", **request)
    result = jb.load(tmp_path / "r.nc")
    assert result["dp-imed"].regret.dims == ("epsilon", "setting", "run", "round")
    for growth, first in zip(*lists.values(), strict=True):
        expected = crossed.pulls.sel(growth=growth, first_batch=first)
        np.testing.assert_array_equal(result.sel(growth=growth)["dp-imed"].pulls, expected)
    assert result.to_markdown().startswith("| policy | ε | first\\_batch | growth | regret |")
    assert jb.plot.final_regret(result, "first_batch").axes[0].lines[0].get_xdata().tolist() == [
        1,
        4,
        9,
    ]
    more = jb.simulate(policy, PROBLEM, horizon=5000, runs=range(6, 8))
    assert jb.concat([result, more]).regret.shape[:4] == (1, 2, 3, 8)
    halves = [result.sel(growth=some) for some in ([1.5], [2, 3])]
    assert sorted(jb.concat(halves).summary()["mean"]) == sorted(result.summary()["mean"])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: jb.Together(a=[1, 2], b=[1]), "2 of a, 1 of b"),
        (lambda: jb.Together(a=[1, 1], b=[2, 2]), "a setting twice"),
        (
            lambda: jb.simulate(Bowl(jb.Together(x=[1], y=[2])["x"]), PROBLEM, horizon=9),
            "every list",
        ),
        (lambda: jb.tune(Bowl(), {"z": (1, 2)}, PROBLEM, horizon=9), "no numeric parameter 'z'"),
        (lambda: jb.tune(Bowl(), {"x": (2, 1)}, PROBLEM, horizon=9), "finite .low, high"),
        (lambda: jb.tune(Bowl([1, 2]), {"x": (1, 2)}, PROBLEM, horizon=9), "one value of x"),
        (lambda: jb.worst_case(jb.DPSE([1, 2]), arms=2, horizon=9), "one value of epsilon"),
        (lambda: jb.simulate_until(jb.UCB1(), PROBLEM, horizon=9, precision=5), "such as 0.05"),
    ],
)
def test_a_request_that_cannot_work_is_refused(call, cause):
    with pytest.raises(jb.InputError, match=cause):
        call()


def test_tune_finds_the_bottom_on_one_compilation_and_reports_it_elsewhere(
    monkeypatch, compilations
):
    problems = {gap: jb.Problem(jb.Bernoulli([0.9, 0.9 - gap])) for gap in (0.1, 0.2, 0.4, 0.8)}
    calls = []

    def listen(policies, problems, runs, **request):
        result = jb.simulate(policies, problems, runs=runs, **request)
        calls.append((set(problems), set(result.regret.run.values.tolist()), len(compilations)))
        return result

    monkeypatch.setattr(tuning, "simulate", listen)
    found = jb.tune(Bowl(), {"x": (0.01, 4), "y": (-1, 3)}, problems, horizon=10**5, runs=256)
    assert found.policy.x == pytest.approx(0.3, rel=0.2) and abs(found.policy.y - 2) < 0.4
    given = int(300 + 200 * np.log(0.3) ** 2)
    assert 100 / given <= found.ratio.value < 110 / given
    *stages, (judged, seeds, compiled) = calls
    assert judged == {0.2} == set(found.held_out) and compiled == stages[0][2]
    assert all(tuned == {0.1, 0.4, 0.8} and not runs & seeds for tuned, runs, _ in stages)
    assert found.tried.groupby("stage").runs.first().tolist() == [4, 8, 16, 32]


def test_tune_reaches_inside_a_wrapper_and_scores_against_a_baseline():
    policy, ranges = jb.BurnIn(Bowl(0.3), 1), {"y": [0, 1, 2, 3]}
    found = jb.tune(policy, ranges, PROBLEM, horizon=1000, baseline=jb.EqualAllocation(), runs=128)
    assert found.parameters == {"y": 2} and found.held_out == []
    assert found.ratio.value == pytest.approx(100 / 500, abs=0.005) == found.tried.score.min()
    assert "the problems that it was tuned on" in str(found)


def test_the_worst_gap_for_ucb1_is_that_of_a_plain_scan():
    gaps = np.sqrt(3 * np.log(3000) / 3000) * np.geomspace(0.25, 4, 17)
    problems = {
        gap: jb.Problem(jb.Bernoulli([0.5 + gap / 2] + [0.5 - gap / 2] * 2)) for gap in gaps
    }
    scan = jb.simulate(jb.UCB1(), problems, horizon=3000, runs=500, seed=1).summary()
    found, top = jb.worst_case(jb.UCB1(), arms=3, horizon=3000), scan.loc[scan["mean"].idxmax()]
    assert found.regret.high > top.low - 4 * top.se
    np.testing.assert_allclose(found.means[0] - found.means[1:], top.problem, rtol=0.5)


def test_the_worst_ratio_to_a_rival():
    """Equal allocation is worst against UCB1 on the widest gap, which UCB1 tries about 12 times."""
    found = jb.worst_case(jb.EqualAllocation(), arms=2, horizon=1000, rival=jb.UCB1(), runs=512)
    assert found.means[0] - found.means[1] > 0.85 and 30 < found.ratio.value < 45


def test_a_precision_counts_the_runs_that_were_not_seen():
    policy, request = jb.DPIMED(1), {"horizon": 10**6, "checkpoints": []}
    problem = jb.Problem(jb.Bernoulli([0.75, 0.7, 0.7, 0.7, 0.7]))
    first = jb.simulate(policy, problem, **request).summary().iloc[0]
    assert first["mean"] + 4 * first.se < 400 < 420 < first.high  # the standard error misleads
    result = jb.simulate_until(policy, problem, precision=0.1, **request)
    row = result.summary().iloc[0]
    assert row.high <= 1.1 * row["mean"] and abs(row["mean"] - 420) < 4 * row.se
    whole = jb.simulate(policy, problem, runs=row.runs, **request)
    np.testing.assert_array_equal(result.regret, whole.regret)
    with pytest.warns(UserWarning, match="after 200 runs, the limit"):
        jb.simulate_until(policy, problem, precision=0.1, max_runs=200, **request)


@pytest.mark.parametrize("backend", ["native", "xla"])
def test_a_list_of_horizons_compiles_as_often_as_one(backend, compilations):
    counts = []
    for arms, horizon in ((4, 1000), (5, 1000), (6, [10, 30, 1000])):
        problem = jb.Problem(jb.Bernoulli(np.linspace(0, 1, arms)))
        jb.simulate(jb.UCB1(), problem, horizon=horizon, backend=backend)
        counts.append(len(compilations))
    assert counts[2] - counts[1] == counts[1] - counts[0] > 0

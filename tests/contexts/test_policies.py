"""Linear policies against fresh solves, another library and reference values."""

import math
from fractions import Fraction
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from mabwiser.mab import MAB, LearningPolicy
from scipy import stats

import jbandit as jb
from jbandit import parts
from jbandit.numerics.designs import g_optimal
from tests.contexts.recorded import ARMS, ROUNDS, SEED, TABLES, Recorded, choices
from tests.transcriptions import World, transcribed_pulls

CASES = {
    "linucb": {"width": 0.7, "ridge": 2},
    "lin-ts": {"width": 0.7, "ridge": 2},
    "lin-greedy": {"ridge": 0.5},
    "oful": {"sd": 0.5, "norm": 0.8, "ridge": 2, "risk": 0.1},
    "rs-oful": {"growth": 2},
    "square-cb": {"scale": 3},
}
REFERENCE = pd.read_csv(Path(__file__).parents[1] / "data" / "reference_linear.csv")
PROBLEMS = {
    "planted d=5 K=25 gap=0.1": lambda: jb.Linear(np.eye(5)[0], jb.Planted(25)).pool(20_000),
    "sphere d=6 K=4": lambda: jb.Linear(np.eye(6)[0], jb.Sphere(4)),
    "basis 0.7 0.55 0.4 -0.1": lambda: jb.Linear([0.7, 0.55, 0.4, -0.1], np.eye(4)),
}


@pytest.mark.parametrize("form", TABLES)
@pytest.mark.parametrize("name", CASES)
def test_pulls_what_fresh_solves_pull(name, form):
    table = TABLES[form]
    found = choices(jb.POLICIES[name](**CASES[name]), table)
    for run in range(2):
        world = World(table.rewards, ROUNDS, SEED, run, contexts=table.contexts)
        np.testing.assert_array_equal(found[run], transcribed_pulls(name, world, **CASES[name]))


def test_linucb_pulls_what_mabwiser_pulls():
    """Arms that have no pull tie, and MABWiser takes the first. So it gets the run's order."""
    table = TABLES["by arm"]
    order = World(table.rewards, ROUNDS, SEED, 0).in_order(range(ARMS))
    theirs, pulls = MAB(order, LearningPolicy.LinUCB(alpha=1.5, l2_lambda=2)), []
    theirs.fit(order, np.zeros(ARMS), np.zeros((ARMS, 3)))
    for context, rewards in zip(table.contexts, table.rewards, strict=True):
        pulls.append(theirs.predict([context]))
        theirs.partial_fit(pulls[-1:], rewards[pulls[-1:]], [context])
    np.testing.assert_array_equal(choices(jb.LinUCB(1.5, 2), table)[0], pulls)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_regret_agrees_with_a_separate_implementation(problem):
    rows = REFERENCE[(REFERENCE.problem == problem) & REFERENCE.epsilon.isna()].set_index("policy")
    result = jb.simulate(
        [jb.POLICIES[name]() for name in rows.index], PROBLEMS[problem](), horizon=20_000, runs=200
    )
    for name, row in rows.iterrows():
        ours = result[name].regret.values[:, -1]
        error = math.sqrt((ours.var() + row.regret_sd**2) / 200)
        assert abs(ours.mean() - row.regret_mean) < 4 * error + 0.02 * row.regret_mean, name


@pytest.mark.parametrize("policy", [jb.LinUCB(), jb.LinGreedy()], ids=lambda p: p.name)
def test_rounding_breaks_no_tie(policy):
    """All the rows have length 1, but by rounding the last is the longest."""
    rows = np.array([[1, 0], [0.6, 0.8], [0, 1 + 2**-52]])
    for backend in ("native", "xla"):
        first = choices(policy, jb.Linear([0.1, 0.1], rows), 1, runs=300, backend=backend)
        assert stats.chisquare(np.bincount(first[:, 0], minlength=3)).pvalue > 1e-4


def test_an_estimate_that_cancels_is_exactly_zero(x64):
    state = jb.Agent(jb.LinGreedy(), arms=1, horizon=9, context=np.zeros((1, 2))).state
    for reward in (1, 1, -1, 1, -1, -1):
        state = state.add(jnp.array([[0.3, 0.7]]), 0, reward)
    assert not state.theta.any()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["linucb", "lin-ts", "rs-oful"])
def test_a_run_is_the_same_on_each_backend_and_in_any_batch(name):
    policy, problem = jb.POLICIES[name](), jb.Linear([0.6, 0, 0.8], jb.Planted(14))
    native = choices(policy, problem, 2000, runs=24, backend="native")
    np.testing.assert_array_equal(choices(policy, problem, 2000, runs=24, backend="xla"), native)
    np.testing.assert_array_equal(
        choices(policy, problem, 2000, runs=range(5, 6), backend="xla")[0], native[5]
    )


class Bookkeeping(jb.LinUCB):
    """It also counts each arm's pulls and rewards, from which V and Σxy follow exactly."""

    def init(self, setting, rng):
        return super().init(setting, rng), parts.Tally.start(setting, rng)

    def select_in(self, state, t, context, rng):
        return (rng.draws.uniform() * len(context)).astype(int)

    def update(self, state, observation, rng):
        return super().update(state[0], observation, rng), state[1].add(
            observation.counts, observation.sums
        )

    takes_any_reward = True


def exact_solve(matrix, right):
    """Gauss and Jordan, in fractions."""
    rows = np.column_stack([matrix, right])
    for j in range(len(rows)):
        rows[j] = rows[j] / rows[j, j]
        rows -= np.outer(rows[:, j] * (np.arange(len(rows)) != j), rows[j])
    return rows[:, len(rows) :]


def awkward_features():
    plain = np.random.default_rng(1).normal(size=(8, 4))
    a, b, c, d = plain.T
    return {
        "plain": plain,
        "collinear": np.column_stack([a, b, a + b, 2 * a]),
        "nearly collinear": np.column_stack([a, b, c, c + 1e-7 * d]),
        "constant": np.column_stack([a, 1 + 0 * a, 5 + 0 * a, 0 * a]),
        "badly scaled": plain * [1e8, 1, 1e-6, 1e3],
        "dates and a constant": np.column_stack([1.7e9 + 1e5 * a, 1 + 0 * a, b, c]),
    }


@pytest.mark.slow
def test_ten_million_updates_agree_with_an_exact_solve():
    tables = awkward_features()
    problems = {name: jb.Linear(0.2 / (1 + abs(x).max(axis=0)), x) for name, x in tables.items()}
    wanted = {
        "theta": lambda view: view.state[0].theta,
        "root": lambda view: view.state[0].root,
        "sums": lambda view: view.state[1].sums,
    }
    record = {name: jb.Recording(read, final=True) for name, read in wanted.items()}
    (data,) = jb.simulate(Bookkeeping(), problems, horizon=10**7, runs=1, record=record).values()
    for name, features in tables.items():
        run, exact = data.sel(problem=name, run=0), np.vectorize(Fraction, otypes=[object])
        x, counts, sums = (
            exact(features),
            exact(run.pulls.values.astype(float)),
            exact(run.sums.values),
        )
        solved = exact_solve(
            exact(np.eye(4)) + x.T * counts @ x, np.column_stack([x.T @ sums, x.T])
        )
        means, variances = x @ solved[:, 0], (x * solved[:, 1:].T).sum(axis=1)
        errors = np.sqrt(variances.astype(float))
        assert (abs((x @ exact(run.theta.values) - means).astype(float)) < 1e-5 * errors).all(), (
            name
        )
        np.testing.assert_allclose(
            np.linalg.norm(features @ run.root.values.T, axis=1), errors, rtol=1e-7
        )
        np.testing.assert_allclose(run.theta, solved[:, 0].astype(float), rtol=1e-5, atol=1e-9)


def test_a_users_policy_needs_only_a_score_and_its_parameters_sweep():
    class Mine(parts.LinearPolicy):
        boldness: parts.Param

        def score(self, state, features, t, rng):
            return state.means(features) + self.boldness * state.errors(features)

    for table in TABLES.values():
        np.testing.assert_array_equal(
            choices(Mine([0, 2]), table), choices(jb.LinUCB([0, 2]), table)
        )


def test_rare_switches_grow_as_the_logarithm():
    record = {
        "switches": lambda view: view.state.switches,
        "volume": lambda view: view.state.log_det,
    }
    problem = jb.Linear([0.6, 0.8], jb.Sphere(4))
    (data,) = jb.simulate(
        jb.RarelySwitchingOFUL(), problem, horizon=10**4, runs=8, record=record
    ).values()
    assert (data.switches <= data.volume / math.log(2)).all()
    assert (data.switches[:, -1] >= 18).all() and (
        data.switches <= 2 * math.log2(1 + 10**4 / 2)
    ).all()


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 5), st.floats(0.2, 1))
def test_a_design_is_within_a_twentieth_of_the_best(seed, rank, share):
    rng = np.random.default_rng(seed)
    core, among = rng.normal(size=(30, rank)), (rng.random(30) < share) | (np.arange(30) == 0)
    rows = core @ rng.normal(size=(rank, 5)) * [1e6, 1, 1e-6, 1, 1]
    with jax.enable_x64(True):
        weights, worst = map(np.asarray, _design(rows, among))
    variances = np.diag(core @ np.linalg.pinv(core.T * weights @ core, rtol=1e-10) @ core.T)[among]
    assert weights.sum() == pytest.approx(1) and not weights[~among].any()
    assert variances.max() == pytest.approx(worst, rel=1e-6)
    assert worst <= 1.05 * min(rank, among.sum()) + 1e-9


_design = jax.jit(lambda rows, among: g_optimal(rows, among, jnp.argmax))


def test_phased_elimination_pulls_what_a_transcription_pulls_on_both_engines():
    """Without noise, a leap's sums are those of the rounds."""
    rng, horizon = np.random.default_rng(2), 6000
    features = rng.normal(size=(12, 3)) @ rng.normal(size=(3, 4)) / 3
    problem = jb.Linear(rng.normal(size=4), features, noise=0)
    table, contexts = np.tile(features @ problem.theta, (horizon, 1)), [features] * horizon
    expected = transcribed_pulls(
        "phased-elimination", World(table, horizon, SEED, 0, contexts=contexts), sd=0.3
    )
    for engine in ("rounds", "leap"):
        found = choices(jb.PhasedElimination(0.3), problem, horizon, engine=engine)
        np.testing.assert_array_equal(found[0], expected)
    assert len(set(expected)) > 3 and set(expected[-100:]) == {table[0].argmax()}


@pytest.mark.slow
@pytest.mark.parametrize("noise", ["signs", "bernoulli", 0.5])
def test_leaps_have_the_regret_of_rounds_and_go_far(noise):
    problem = jb.Linear([0.9, 0.1], [[1, 0], [0, 1], [0.7, 0.7], [0.5, 0]], noise)
    stepped, leapt, far = (
        jb.simulate(
            jb.PhasedElimination(0.2), problem, horizon=horizon, runs=1000, engine=engine
        ).regret.values[0, :, -1]
        for engine, horizon in (("rounds", 2000), ("leap", 2000), ("auto", 2**45))
    )
    assert stats.ks_2samp(stepped, leapt).pvalue > 1e-4
    assert np.median(far) < 1000


@pytest.mark.parametrize("features", [np.zeros((3, 2)), np.ones((3, 2))], ids=["none", "equal"])
def test_phased_elimination_copes_with_arms_that_it_cannot_tell_apart(features):
    result = jb.simulate(
        jb.PhasedElimination(), jb.Linear([0.2, 0.1], features), horizon=2**50, runs=30
    )
    assert (result["phased-elimination"].pulls.sum("run") > 0).all() and not result.regret.any()


@pytest.mark.parametrize(
    ("policy", "problem", "cause"),
    [
        (jb.LinUCB(ridge=0), TABLES["shared"], "ridge must be finite and at least 1e-06"),
        (jb.LinTS(-1), TABLES["shared"], "width must be"),
        (jb.OFUL(risk=2), TABLES["shared"], "risk must lie"),
        (jb.RarelySwitchingOFUL(growth=0.5), TABLES["shared"], "growth must be"),
        (jb.PhasedElimination(), TABLES["shared"], "needs fixed arms"),
        (jb.Held(jb.LinUCB(), 1), TABLES["shared"], "whose arm rests on a context"),
        (jb.Thompson(), jb.Linear([0.5], [[1], [-1]]), "noise='bernoulli'"),
        (jb.LinUCB(), Recorded(np.ones((9, 3, 2)), np.ones((9, 4))), r"each of 4 arms.*\(3, 2\)"),
        (jb.LinUCB(), Recorded(np.ones((9, 1025)), np.ones((9, 2))), "limit of 1,024"),
        (jb.LinUCB(), Recorded(np.ones((9, 1000)), np.ones((9, 17))), "features squared"),
        (jb.LinUCB(), Recorded(np.full((9, 2), np.nan), np.ones((9, 2))), "NaN"),
        (jb.LinUCB(), Recorded(np.full((9, 2), 1e17), np.ones((9, 2))), "NaN"),
        (jb.Delayed(jb.LinUCB(), delay=10**6), TABLES["shared"], "outcomes and features"),
    ],
)
def test_what_cannot_work_is_refused(policy, problem, cause):
    with pytest.raises(jb.InputError, match=cause):
        jb.simulate(policy, problem, horizon=5, runs=1)

"""Private linear policies: their rules, their regret, and what the ledger and the audit find."""

import math

import jax
import numpy as np
import pytest

import jbandit as jb
from jbandit.cli import main
from jbandit.core.sweeps import Sweep
from jbandit.random.streams import RunStreams, Stream
from tests.contexts import leaky
from tests.contexts.recorded import ROUNDS, SEED, TABLES, choices
from tests.contexts.test_policies import PROBLEMS, REFERENCE
from tests.transcriptions import World, transcribed_pulls

CASES = {
    "dp-linucb": {"epsilon": 4, "width": 0.5},
    "dp-linucb local": {"epsilon": 9, "local": True},
    "dp-lin-ts": {"epsilon": 9, "width": 0.5},
    "jdp-linucb": {"epsilon": 30, "width": 0.1, "shift": 0.1},
    "jdp-linucb exact": {"epsilon": 9, "exact_noise": True},
    "ldp-linucb": {"epsilon": 30, "width": 0.01, "shift": 0.5, "risk": 0.2},
    "adac-oful": {"rho": 2, "width": 0.2},
}


def policy_of(case, **changes):
    return jb.POLICIES[case.split()[0]](**CASES[case] | changes)


@pytest.mark.parametrize("form", ["shared", pytest.param("by arm", marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", CASES)
def test_pulls_what_a_transcription_pulls_on_data_past_its_bounds(case, form):
    table = TABLES[form]
    sizes = np.random.default_rng(0).uniform(0.5, 2, (*table.contexts.shape[:-1], 1))
    table = table.replace(contexts=table.contexts * sizes)
    world = World(table.rewards, ROUNDS, SEED, 0, contexts=table.contexts)
    expected = transcribed_pulls(case.split()[0], world, **CASES[case])
    np.testing.assert_array_equal(choices(policy_of(case), table)[0], expected)
    wider = table.replace(contexts=8 * table.contexts, rewards=4 * table.rewards)
    if case in ("dp-lin-ts", "adac-oful"):
        found = choices(policy_of(case, feature_bound=8, reward_bound=4), wider)
        np.testing.assert_array_equal(found[0], expected)


@pytest.mark.slow
@pytest.mark.parametrize("problem", PROBLEMS)
def test_regret_agrees_with_a_separate_implementation(problem):
    rows = REFERENCE[(REFERENCE.problem == problem) & REFERENCE.epsilon.notna()].set_index("policy")
    policies = {
        name: jb.POLICIES[name.split()[0]](2, 1e-6, *[True] * ("local" in name))
        for name in rows.index
    }
    result = jb.simulate(policies, PROBLEMS[problem](), horizon=20_000, runs=128)
    for name, row in rows.iterrows():
        ours = result[name].regret.values[:, -1]
        error = math.sqrt(ours.var() / 128 + row.regret_sd**2 / 200)
        assert abs(ours.mean() - row.regret_mean) < 4 * error + 0.02 * row.regret_mean, name


def first_state(policy, horizon):
    one = Sweep.of(policy).take(0)
    setting = jb.Problem(jb.Linear(np.eye(5)[0], jb.Planted(25))).setting_for(one, horizon)
    return one, one.init(setting, RunStreams.of(Stream.from_seed(0), 0).for_init())


def test_shariff_and_sheffets_bound_is_the_one_in_their_code(x64):
    policy, state = first_state(jb.JointLinUCB(1, 0.1), 5 * 10**7)
    assert policy._bounds(state)[0] == pytest.approx(92_208.7, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_the_ledger_counts_just_the_claim_or_less_for_printed_noise(case):
    report, budget = jb.ledger(policy_of(case), horizon=256), next(iter(CASES[case].values()))
    spent = report.rho_spent if case == "adac-oful" else report.epsilon_spent
    assert not report.overspent
    assert (
        0 < spent < budget / 2
        if case in ("jdp-linucb", "ldp-linucb")
        else spent == pytest.approx(budget)
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", [jb.JointLinUCB, jb.LocalLinUCB])
def test_printed_noise_is_raised_where_it_would_not_meet_a_huge_epsilon(kind):
    assert not jb.ledger(kind(3000, 0.1), horizon=32).overspent


@pytest.mark.slow
def test_by_default_the_ledger_also_tries_a_model_for_each_arm():
    class OnlyThePulledModel(jb.PrivateLinTS):
        def update(self, state, observation, rng):
            after = super().update(state, observation, rng)
            return after.replace(
                theta=after.theta + 1e-2 * observation.counts[:, None]
                if after.theta.ndim == 2
                else after.theta
            )

    assert jb.ledger(jb.PrivateLinTS(1)).epsilon_spent == pytest.approx(1)
    assert jb.ledger(OnlyThePulledModel(1)).unexplained


@pytest.mark.slow
@pytest.mark.parametrize("kind", [leaky.Sound, *leaky.LEAKY])
def test_the_ledger_catches_the_mistakes_of_published_code(kind):
    assert jb.ledger(kind(1), horizon=512).overspent == (kind is not leaky.Sound)


@pytest.mark.slow
def test_on_a_users_problem_a_neighbour_has_another_context():
    problem = jb.Classification(np.eye(3), [0, 1, 1])
    assert 0.5 < jb.ledger(jb.PrivateLinTS(1), environment=problem, horizon=256).epsilon_spent < 1
    signs = jb.Linear([0.6, 0.8], jb.Sphere(3))
    assert jb.ledger(leaky.BareGram(1), environment=signs, horizon=256).unexplained
    assert jb.ledger(jb.AdaCOFUL(1), environment=signs, horizon=256).rho_spent == pytest.approx(1)


class OwnPull(leaky.Sound):
    """Its pull shows the person's own context, which joint privacy allows."""

    def score(self, state, features, t, rng):
        return super().score(state, features, t, rng) + features[:, 1] * np.array([9, 0])


@pytest.mark.slow
@pytest.mark.parametrize("kind", [leaky.Unclipped, leaky.TimedByData, OwnPull, jb.PrivateLinTS])
def test_the_audit_convicts_from_everybody_elses_pulls(kind):
    report = jb.audit(kind(1), horizon=128, runs=2000)
    assert report.violated == report.ledger.overspent == (kind in leaky.LEAKY)
    if report.violated:
        contexts = report.pair.contexts(128)
        differ = (contexts[0] != contexts[1]).any(axis=(1, 2)) | (
            np.diff(report.tables, axis=0)[0]
        ).any(axis=1)
        assert np.flatnonzero(differ).tolist() == [report.pair.round - 1]
        assert "Its own pull does not count" in " ".join(str(report).split())


def test_a_result_says_what_each_guarantee_protects(tmp_path, capsys):
    flags = (
        "--theta 0.6,0.8 --features sphere:3 --horizon 20 --runs 2 --epsilon 1,inf --delta 0.001"
    )
    assert (
        main(
            [
                "run",
                "--policy",
                "dp-lin-ts,adac-oful",
                *flags.split(),
                "--out",
                str(tmp_path / "r.nc"),
            ]
        )
        == 0
    )
    assert "joint ε = 1, δ = 0.001, with contexts" in capsys.readouterr().out
    claims = jb.load(tmp_path / "r.nc").summary().guarantee.tolist()
    assert claims == [
        "joint ε = 1, δ = 0.001, with contexts",
        "none",
        "global ε = 1, δ = 0.001",
        "none",
    ]


@pytest.mark.slow
def test_either_budget_gives_the_same_pulls_and_may_be_traced(x64):
    table, rho = TABLES["shared"], float(jb.privacy.gaussian_rho(3, 1e-3))
    expected = choices(jb.PrivateLinTS(rho=rho), table)
    np.testing.assert_array_equal(
        choices(jb.PrivateLinTS([1, 3], [1e-3, 0.1]), table)[1, 0], expected
    )

    def trace(delta):
        return jb.rollout(jb.Delayed(jb.PrivateLinTS(3, delta)), table, SEED, horizon=ROUNDS)

    found = jax.jit(jax.vmap(trace))(np.array([1e-3, 2]))
    assert found.valid.tolist() == [True, False]
    np.testing.assert_array_equal(found.pulls[0, -1], np.bincount(expected[0]))
    coins = jb.Problem(jb.Bernoulli([0.6, 0.5]))
    np.testing.assert_array_equal(
        choices(jb.AdaCUCB(epsilon=3, delta=1e-3), coins), choices(jb.AdaCUCB(rho), coins)
    )


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (jb.PrivateLinUCB, "needs a budget"),
        (lambda: jb.PrivateLinUCB(0.1, rho=5), "has one budget"),
        (lambda: jb.PrivateLinUCB(1, 0), "delta must lie"),
        (lambda: jb.PrivateLinTS(-1), "epsilon must be positive"),
        (lambda: jb.AdaCOFUL(0), "rho must be positive"),
        (lambda: jb.JointLinUCB(1, feature_bound=0), "feature_bound must be"),
    ],
)
def test_a_bad_budget_or_bound_is_refused(make, cause):
    with pytest.raises(jb.InputError, match=cause):
        choices(make(), TABLES["shared"])

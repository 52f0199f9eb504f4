"""Leaps of policies that learn in every round, against the rounds engine and closed forms."""

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from scipy import stats

import jbandit as jb
from jbandit.core.policy import abilities
from jbandit.parts import BetaThinning, MonotoneIndex, Stream, Tally, ln
from jbandit.policies.leaps import thinning
from jbandit.random.beta import log_density
from jbandit.random.streams import RunStreams
from jbandit.simulation import tiles

GRAPH = nx.path_graph(4)
HARD_MEANS = {
    "apart": [0.5, 0.75, 0.6, 0.25],
    "near 0": [0.002, 0.03, 0, 0.01],
    "near 1": [0.998, 0.97, 1, 0.9],
    "nearly tied": [0.5, 0.51, 0.2, 0.5],
}


@pytest.fixture(autouse=True)
def one_worker(monkeypatch):
    monkeypatch.setattr(tiles, "usable_cores", lambda: 1)  # pytest has the other cores


def problem_for(policy, rewards):
    graph = GRAPH if policy.feedback == "graph" else None
    return jb.Problem(rewards, graph=graph, full_information=policy.feedback == "full")


def play(policy, problem, **request):
    (data,) = jb.simulate(policy, problem, **request).values()
    return data


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ucb1", "kl-ucb", "imed", "ucb-n", "ucb-ne", "ucb-maxn", "ftl"])
def test_a_safe_plan_pulls_the_same_on_long_tables_that_turn_against_the_leader(name):
    policy, rng, rows = jb.POLICIES[name](), np.random.default_rng(0), 30_000
    tables = [rng.random((rows, 4)) < means for means in HARD_MEANS.values()]
    tables.append(np.where(np.arange(rows)[:, None] < 6000, tables[0], [True, False, True, True]))
    problems = [problem_for(policy, jb.Table(table)) for table in tables]
    stepped, leapt = (
        play(policy, problems, horizon=rows, runs=2, record_pulls=True, engine=engine).choices
        for engine in ("rounds", "leap")
    )
    np.testing.assert_array_equal(leapt, stepped)


@pytest.mark.slow
@pytest.mark.parametrize(
    "policy",
    [
        jb.Thompson(),
        jb.TSN(),
        jb.TSMaxN(),
        jb.LazyDPTS(20),
        jb.LDPTS(2),
        jb.LocallyPrivate(jb.DPSE(9), 3),
    ],
    ids=lambda policy: policy.label,
)
def test_leaps_in_distribution_have_the_pulls_of_the_rounds_engine(policy):
    problems = [problem_for(policy, jb.Bernoulli(means)) for means in HARD_MEANS.values()]
    stepped, leapt = (
        play(
            policy, problems, horizon=1500, runs=500, checkpoints=[], engine=engine, seed=seed
        ).pulls.values
        for seed, engine in enumerate(["rounds", "leap"])
    )
    assert stats.ks_2samp(stepped, leapt, axis=1, method="asymp").pvalue.min() > 1e-3 / 16


@pytest.mark.parametrize(("a", "b"), [(1, 1), (1, 9), (2.5, 7.75), (8, 1), (700, 300), (1e6, 3)])
def test_the_beta_density(a, b, x64):
    x = stats.beta(a, b).ppf([1e-6, 0.3, 0.999])
    ours = log_density(jnp.array(x), jnp.full(3, float(a)), jnp.full(3, float(b)))
    np.testing.assert_allclose(ours, stats.beta(a, b).logpdf(x), atol=1e-8)


def rival_wins_and_rounds(counts, sums):
    """Over many plans of Thompson sampling, from a state that is held still."""
    policy, t = jb.Thompson(), jnp.array(1)
    setting = jb.Problem(jb.Bernoulli([0, 0])).setting_for(policy, 1)

    def run(number):
        streams = RunStreams.of(Stream.from_seed(0), number)
        state = Tally.start(setting, streams.for_init()).add(jnp.array(counts), jnp.array(sums))

        def step(carry):
            steps, t, wins, alarms = carry
            plan, alarms = policy.leaps_by.plan(policy, state, alarms, t, streams.for_select(t))
            return steps + 1, t + plan.rounds, wins + plan.arms[0], alarms

        start = 0, t, 0 * t, policy.leaps_by.start(policy, state)
        _, rounds, wins, _ = jax.lax.while_loop(lambda carry: carry[0] < 500, step, start)
        return wins, rounds - 1

    return [int(x.sum()) for x in jax.jit(jax.vmap(run))(jnp.arange(128))]


def chance_that_the_rival_wins(counts, sums):
    (a, c), (b, d) = np.add(sums, 1), np.subtract(counts, sums) + 1
    if counts[1] > 1e12:  # both posteriors are normal, to one part in a million
        variance = a * b / (a + b) ** 3 + c * d / (c + d) ** 3
        return stats.norm.sf((a / (a + b) - c / (c + d)) / variance**0.5)
    return stats.beta(c, d).sf(a / (a + b))  # the leader's is a point


STATES = {
    "both huge": ([2.0**50, 2.0**42], [0.75 * 2**50, 0.75 * 2**42 - 2.2e6]),
    "a rival seen little": ([2.0**24, 12.0], [0.75 * 2**24, 5.0]),
}


@pytest.mark.parametrize(
    ("state", "dropped"), [*((name, False) for name in STATES), ("both huge", True)]
)
@pytest.mark.slow
def test_thinning_lets_a_rival_win_at_its_true_rate_but_not_without_acceptance(
    state, dropped, x64, monkeypatch
):
    if dropped:
        monkeypatch.setattr(thinning, "_accepted", lambda stream, chance: True)
    wins, rounds = rival_wins_and_rounds(*STATES[state])
    assert rounds > 5 * 500 * 128  # it did leap
    expected = rounds * chance_that_the_rival_wins(*STATES[state])
    assert (abs(wins - expected) > 4 * expected**0.5) == dropped


@pytest.mark.slow
@pytest.mark.parametrize("policy", [jb.Thompson(), jb.UCB1()], ids=repr)
def test_auto_leaps_past_the_horizon_of_the_rounds_engine(policy):
    means = [0.9, 0.2]
    data = play(policy, jb.Problem(jb.Bernoulli(means)), horizon=2**50, runs=8)
    assert data.attrs["engine"] == "leap"
    assert (data.pulls.sum("arm") == 2**50).all()
    asymptote = (
        jb.bounds.lai_robbins(means, 2**50)
        if policy.name == "thompson"
        else 2 * 50 * np.log(2) / 0.7
    )
    assert data.regret[:, -1].mean() == pytest.approx(asymptote, rel=0.3)


class Wider(jb.UCB1):
    def index(self, state, t):
        return state.means + jnp.sqrt(3 * ln(t) / state.counts)


class WiderThatLeaps(Wider):
    leaps_by = MonotoneIndex()


class Restless(jb.UCB1):
    leaps_by = MonotoneIndex()

    def index(self, state, t):
        return super().index(state, t) + 0.1 * (t % 16 == 5 * jnp.arange(4))


class Overconfident(jb.Thompson):
    leaps_by = BetaThinning(
        lambda policy, state, t: (9 * state.sums + 1, 9 * (state.counts - state.sums) + 1)
    )


@pytest.mark.slow
def test_a_subclass_with_its_own_rule_must_opt_in_again():
    assert abilities(Wider()).leap is None
    assert abilities(jb.LocallyPrivate(Wider(), 1)).leap is None
    problem = jb.Problem(jb.Bernoulli([0.9, 0.5, 0.2, 0.2]))
    assert (
        play(WiderThatLeaps(), problem, horizon=500, runs=2, engine="leap").attrs["engine"]
        == "leap"
    )


@pytest.mark.slow
@pytest.mark.parametrize("policy", [Restless(), Overconfident()], ids=repr)
def test_a_method_that_does_not_fit_the_rule_is_found(policy):
    with pytest.raises(jb.InputError, match="plan is false"):
        play(
            policy,
            jb.Problem(jb.Bernoulli(HARD_MEANS["apart"])),
            horizon=1000,
            runs=2,
            engine="leap",
        )


@pytest.mark.slow
def test_solving_only_the_contenders_pulls_what_solving_every_arm_pulls():
    class Plain(jb.DPKLUCB):
        leaps_by = None

    problem = jb.Problem(jb.Bernoulli(np.linspace(0.9, 0.1, 600)))
    quick, plain = (
        play(kind([0.1, 3, np.inf]), problem, horizon=10**6, runs=2).regret
        for kind in (jb.DPKLUCB, Plain)
    )
    np.testing.assert_array_equal(quick, plain)


@pytest.mark.slow
def test_lanes_that_play_in_shifts_pull_what_they_pull_alone(monkeypatch, xla):
    problem = jb.Problem(jb.Prior(lambda rng: jb.Bernoulli(rng.uniform(size=3))))
    found = []
    for width in (200, 50):
        monkeypatch.setattr(tiles, "tile_width", lambda *_, width=width: width)
        found.append(play(jb.UCB1(), problem, horizon=20_000, runs=200, engine="leap").regret)
    np.testing.assert_array_equal(*found)

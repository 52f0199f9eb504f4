import math

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats

import jbandit as jb
from experiments.audit import DPSEWithHalfTheNoise, LazyUCBWithHalfTheNoise
from jbandit.auditing.empirical.events import Event, best_event
from jbandit.auditing.empirical.evidence import (
    Claim,
    epsilon_lower_bound,
    most_under_zcdp,
    rho_lower_bound,
)
from jbandit.parts import LazyPolicy, Param, when
from jbandit.results.statistics import clopper_pearson


class Responder(jb.Policy):
    """Pulls arm 0, and ever after the arm that a randomised response to its reward names."""

    epsilon: Param

    def init(self, setting, rng):
        return jnp.zeros(())

    def select(self, state, t, rng):
        return state.astype(int)

    def update(self, state, observation, rng):
        def answer(_):
            return jb.privacy.randomised_response(observation.reward, self.epsilon, rng.noise(0))

        return when(observation.t == 1, answer, state)


@pytest.mark.parametrize("epsilon", [1, 3])
@pytest.mark.slow
def test_comes_close_to_a_known_epsilon_from_below(epsilon):
    report = jb.audit(Responder(epsilon), horizon=4)
    assert 0.85 * epsilon < report.epsilon_lower_bound <= epsilon
    assert "no proof" in report.verdict


@pytest.mark.slow
def test_exceeds_a_known_epsilon_no_more_often_than_the_confidence_allows(monkeypatch):
    spent = jb.ledger(Responder(1), arms=2, horizon=4)  # which every audit would compile anew
    monkeypatch.setattr("jbandit.auditing.empirical.audit.count_spending", lambda *_, **__: spent)
    reports = [
        jb.audit(Responder(1), horizon=4, runs=300, confidence=0.5, seed=s) for s in range(60)
    ]
    wrong = sum(report.violated for report in reports)
    assert stats.binomtest(wrong, 60, 0.5, alternative="greater").pvalue > 1e-3
    assert np.median([report.epsilon_lower_bound for report in reports]) > 0.7


def test_the_bound_covers_at_its_confidence_exactly():
    runs, p = 60, math.e / (1 + math.e)
    chances = np.outer(*(stats.binom.pmf(range(runs + 1), runs, q) for q in (p, 1 - p)))
    above = [[epsilon_lower_bound((a, b), runs, 0.9, 0) > 1 for b in range(61)] for a in range(61)]
    assert 0 < chances[np.array(above)].sum() <= 0.1
    assert epsilon_lower_bound((499, 11), 10**5, 0.999, 0) == pytest.approx(2.78, abs=0.005)


@pytest.mark.parametrize(
    ("policy", "options", "at_least"),
    [
        (jb.FTNL(1, as_printed=True), {"arms": 16, "horizon": 64, "runs": 10_000}, 1.5),
        (jb.DPUCBN(1, as_printed=True), {"cliques": [8, 1], "runs": 20_000}, 1),
        (LazyUCBWithHalfTheNoise(1), {"runs": 10_000}, 1),
        (DPSEWithHalfTheNoise(1), {"runs": 20_000}, 1),
        (jb.UCB1(), {"runs": 2000, "horizon": 64}, 5),
    ],
    ids=lambda value: getattr(value, "label", ""),
)
@pytest.mark.slow
def test_convicts_a_leak(policy, options, at_least):
    report = jb.audit(policy, epsilon=1, **options)
    assert report.violated
    assert report.epsilon_lower_bound > at_least


@pytest.mark.parametrize(
    ("policy", "options"),
    [
        (jb.FTNL(1), {"arms": 16, "horizon": 64}),
        (jb.AnytimeLazyUCB(1), {}),
        (jb.DPIMED(1), {}),
    ],
    ids=lambda value: getattr(value, "label", ""),
)
@pytest.mark.slow
def test_measures_a_sound_policy_without_convicting_it(policy, options):
    assert 0 < jb.audit(policy, runs=5000, **options).epsilon_lower_bound <= 1


def test_the_witness_replays_through_simulate():
    report = jb.audit(jb.UCB1(), epsilon=1, runs=2000, horizon=64)
    assert np.count_nonzero((report.tables[0] != report.tables[1]).any(axis=1)) == 1
    problems = [jb.Problem(jb.Table(table)) for table in report.tables]
    choices = jb.simulate(jb.UCB1(), problems, horizon=64, runs=50, record_pulls=True)[
        "ucb1"
    ].choices
    counts = np.isin(choices, [int(arm) for arm in report.event.arms]).cumsum(axis=-1)
    seen = report.event.holds(report.event.statistic(counts, np.arange(1, 65))).mean(axis=1)
    np.testing.assert_allclose(seen, np.divide(report.hits, report.runs), atol=4 * 0.5 / 50**0.5)
    assert [line.get_label() for line in jb.plot.audit(report).axes[0].lines[:2]] == [
        "table A",
        "table B",
    ]


@pytest.mark.parametrize(("last", "words"), [(4, "in round 4"), (1200, "in rounds 4 to 1,200")])
def test_an_event_and_its_axis_name_the_same_rounds(last, words):
    event = Event(("0",), 4, last, 0, True, 1, None)
    assert str(event).endswith(words) and event.axis_label.endswith(words)


@pytest.mark.slow
def test_pulls_that_never_vary_are_inconclusive():
    report = jb.audit(DPSEWithHalfTheNoise(1), horizon=1000, runs=200)
    assert report.inconclusive
    assert not report.violated
    assert "inconclusive" in str(report)


@given(st.integers(0, 999), st.integers(1, 5))
def test_the_best_event_scores_what_its_own_counts_score(seed, odd_round):
    counts = (np.random.default_rng(seed).random((2, 40, 6)) < [[[0.3]], [[0.6]]]).cumsum(axis=2)
    checkpoints = np.arange(1, 7)
    score, event, table = best_event(counts, checkpoints, odd_round, ("0",), 2, Claim())
    hits = event.holds(event.statistic(counts, checkpoints)).sum(axis=1)
    first, second = (
        stats.binomtest(n, 40).proportion_ci(2 * stats.norm.cdf(2) - 1, "wilson")
        for n in (hits[table], hits[1 - table])
    )
    assert score == pytest.approx(math.log(first.low / second.high))


@pytest.mark.parametrize(
    ("policy", "options", "cause"),
    [
        (jb.DPSE([1, 2]), {}, "one value of epsilon"),
        (jb.DPSE(1), {"arms": 1}, "at least 2"),
        (jb.DPSE(1), {"confidence": 99.9}, "between 0 and 1"),
        (jb.DPUCBN(1), {"arms": 3}, "needs a feedback graph"),
    ],
)
def test_mistakes(policy, options, cause):
    with pytest.raises(jb.InputError, match=cause):
        jb.audit(policy, **options)


class Peeking(LazyPolicy):
    def index(self, state, t):
        return state.means + jnp.sqrt(jnp.log(t) / state.counts) - state.secret


class PeekingAtFractions(LazyPolicy):
    """Its plan is true on rewards of 0 and 1, and so passes the trial that `simulate` makes."""

    def index(self, state, t):
        return state.means + jnp.sqrt(jnp.log(t) / state.counts) - 9 * (state.secret % 1)


@pytest.mark.parametrize(("policy", "at_least"), [(Peeking(1), 2), (PeekingAtFractions(1), 0)])
@pytest.mark.slow
def test_a_false_plan_cannot_hide_a_leak(policy, at_least):
    with pytest.warns(UserWarning, match="plan is false"):
        report = jb.audit(policy, horizon=64, runs=2000)
    assert report.epsilon_lower_bound > at_least
    assert "on the rounds engine" in " ".join(str(report).split())


def test_equal_counts_are_inconclusive():
    report = jb.audit(Responder(0.02), horizon=4, runs=300)
    assert (report.varied, report.inconclusive) == (True, True)
    assert "no event told the tables apart" in report.verdict


def test_delta_comes_off_the_first_chance():
    low, high = stats.beta(499, 10**5 - 498).ppf(0.0005), stats.beta(12, 10**5 - 11).ppf(0.9995)
    assert epsilon_lower_bound((499, 11), 10**5, 0.999, 0.002) == pytest.approx(
        math.log((low - 0.002) / high)
    )


def test_the_search_passes_over_events_that_are_rarer_than_delta():
    """Table 0 has one pull in 3% of runs, where table 1 never has, and two pulls twice as often."""
    totals = np.array([[0] * 300 + [1] * 6000 + [2] * 3700, [1] * 3000 + [2] * 7000])
    counts, checkpoints = np.stack([0 * totals, totals], axis=-1), np.array([1, 3])
    for delta, threshold in [(0, 0), (0.05, 1)]:
        assert (
            best_event(counts, checkpoints, 1, ("0",), 2, Claim(1, delta))[1].threshold == threshold
        )


class Parity(jb.Policy):
    """Pulls at random, but rounds 2 and 5 agree or differ as a randomised response says."""

    epsilon: Param

    def init(self, setting, rng):
        return jnp.zeros(2, int)

    def select(self, state, t, rng):
        return jnp.where(t == 5, state.sum() % 2, rng.draws.uniform() < 0.5)

    def update(self, state, observation, rng):
        t = observation.t
        answer = jb.privacy.randomised_response(
            observation.reward * (t == 1), self.epsilon, rng.noise(t)
        )
        return jnp.where(t == jnp.array([1, 2]), jnp.array([answer, observation.arm], int), state)


@pytest.mark.slow
def test_a_learned_event_sees_what_no_count_shows():
    report = jb.audit(Parity(2), horizon=6, runs=20_000)
    assert "classifier" in str(report.event)
    assert 1.8 < report.epsilon_lower_bound <= report.epsilon_spent == pytest.approx(2)
    assert "claimed: 2 | spent: 2" in str(report)
    assert "score" in jb.plot.audit(report).axes[0].get_xlabel()


def test_the_bound_on_rho_is_the_best_renyi_order():
    hits, runs = (30_000, 9000), 10**5
    p, q = clopper_pearson(hits[0], runs, 0.999)[0], clopper_pearson(hits[1], runs, 0.999)[1]
    best = max(
        math.log(p**a * q ** (1 - a) + (1 - p) ** a * (1 - q) ** (1 - a)) / (a - 1) / a
        for a in np.arange(1.01, 30, 0.01)
    )
    assert rho_lower_bound(hits, runs, 0.999) == pytest.approx(best, rel=1e-3)
    assert most_under_zcdp(np.array([q]), best).item() == pytest.approx(p, rel=0.01)


class QuietAdaC(jb.AdaCUCB):
    def release(self, *arguments):
        return jb.AdaCUCB(9 * self.rho).release(*arguments)


@pytest.mark.slow
def test_an_audit_speaks_rho():
    sound, quiet = (
        jb.audit(kind(0.1), runs=10_000, horizon=64) for kind in (jb.AdaCUCB, QuietAdaC)
    )
    assert 0 < sound.rho_lower_bound < 0.1 < quiet.rho_lower_bound < 0.9
    assert (sound.violated, quiet.violated) == (False, True)
    assert sound.claimed_epsilon == pytest.approx(sound.epsilon_spent)
    assert sound.claimed_epsilon == jb.Guarantee.zcdp(0.1).at(1e-5).epsilon
    assert "claimed: 0.1 | spent: 0.9" in str(quiet)
    assert "ρ = 0.1" in jb.plot.audit(quiet).axes[0].lines[2].get_label()

"""Normal outcomes, shares, values for each look and privacy: against a transcription and adaptr."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats

import jbandit as jb
from jbandit import PerArm, PerLook, parts
from jbandit.trials.allocation import within
from jbandit.trials.chances import Chances
from jbandit.trials.outcomes import ClippedNormal
from tests.transcriptions import World, transcribed_pulls
from tests.transcriptions.trials import shared_out

LOOKS = (40, 80, 130, 200)
DESIGNS = {
    "normal, lower, sqrt": {
        "outcome": "normal",
        "lower_is_better": True,
        "control": 1,
        "control_share": "sqrt",
        "superiority": PerLook([0.999, 0.97, 0.95, 0.9]),
        "inferiority": PerLook([0.001, 0.05, 0.05, 0.1]),
        "floor": PerArm([0.2, 0.1, 0.05, 0.1]),
        "ceiling": 0.4,
        "futility": 0.9,
        "margin": 4,
        "first_control_only": True,
    },
    "clipped, rescaled": {
        "outcome": "normal",
        "outcome_range": (110, 135),
        "start_shares": PerArm([0.4, 0.2, 0.2, 0.2]),
        "fixed_shares": PerArm([0.2, 0, 0, 0]),
        "floor": 0.1,
        "ceiling": 0.7,
        "rescale": "both",
        "inferiority": 0.05,
        "softening": PerLook([0.2, 0.5, 1, 1]),
        "delay": PerLook([0, 30, 5, 0]),
    },
    "binary, lower, matched": {
        "prior": (2, 5),
        "lower_is_better": True,
        "control": 0,
        "control_share": "matched",
        "superiority": 0.93,
        "equivalence": PerLook([1, 0.7, 0.6, 0.6]),
        "margin": 0.2,
    },
}


class Rows(jb.Rewards):
    rows: jax.Array
    support = parts.Support.UNBOUNDED

    def draw(self, arm, t, stream):
        return jnp.asarray(self.rows)[t - 1, arm]


class Coins(Rows):
    support = parts.Support.COINS


def play(design, rewards, runs=2000, **request):
    problem = jb.Problem(rewards)
    return jb.simulate(design, problem, horizon=design.size, runs=runs, checkpoints=[], **request)


def found(result):
    return result.decisions().set_index(["quantity", "of"]).value.sort_index()


@pytest.mark.slow
@pytest.mark.parametrize("name", DESIGNS)
def test_pulls_and_concludes_as_a_transcription_does(name):
    design, rng, endings = DESIGNS[name], np.random.default_rng(0), set()
    for means in [(0, 0, 0, 0), (-0.5, 0, 0.4, -0.6), (0.5, 0.6, -0.4, -0.3)]:
        table = rng.normal(means, 1, (200, 4))
        table = 120 + 10 * table if "outcome" in design else 1.0 * (table > 0)
        rewards = (Rows if "outcome" in design else Coins)(table.mean(axis=0), table)
        (ours,) = play(jb.BayesianTrial(LOOKS, **design), rewards, 3, record_pulls=True).values()
        for run in range(3):
            world, one = World(table, 201, 0, run), ours.sel(run=run)
            np.testing.assert_array_equal(
                one.choices, transcribed_pulls("bayesian-trial", world, looks=LOOKS, **design)[:200]
            )
            assert (one.chosen, one.reason, one.looks_analysed) == (*world.verdict, world.looks)
            endings.add((world.verdict[1], world.looks))
    assert len(endings) > 1


ADAPTR = {  # its version 1.4.0: the design, the arms, the trials, the mean size, and how they ended
    "binary with a control": (
        jb.BayesianTrial(
            range(300, 2001, 100),
            control=1,
            floor=0.15,
            softening=0.5,
            equivalence=0.9,
            futility=0.95,
            margin=0.05,
        ),
        jb.Bernoulli([0.25, 0.2, 0.3]),
        (800, 774, 11),
        {"superiority": 0.19, "futility": 0.75, "equivalence": 0.03},
    ),
    "normal with fixed thirds": (
        jb.BayesianTrial(
            range(200, 1001, 200),
            outcome="normal",
            lower_is_better=True,
            control=1,
            fixed_shares=PerArm([1 / 3] * 3),
        ),
        jb.Gaussian([0.25, 0.25, 0.3]),
        (2000, 989.7, 1.7),
        {"superiority": 0.0265},
    ),
    "normal and adaptive": (
        jb.BayesianTrial(range(200, 1001, 200), outcome="normal", floor=0.15, softening=0.5),
        jb.Gaussian([0, 0.1, 0.25]),
        (2000, 854.6, 5.3),
        {"superiority": 0.425},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ADAPTR)
def test_agrees_with_adaptr(name):
    """It also says superiority when the first control outlasts its rivals."""
    design, rewards, (trials, size, error), endings = ADAPTR[name]
    ours, wider = found(play(design, rewards, 10_000)), math.sqrt(1 + trials / 10_000)
    ours["reason", "superiority"] += ours["reason", "inferiority"]
    print(name, ours["size", "mean"], ours["reason"].to_dict())
    assert abs(ours["size", "mean"] - size) < 4 * error * wider
    for reason, share in endings.items():
        assert abs(ours["reason", reason] - share) < 4 * wider * math.sqrt(
            (share - share**2) / trials
        )


_within = jax.jit(within)


@given(
    st.lists(
        st.tuples(st.floats(1e-6, 1), st.floats(0, 0.4), st.floats(0, 1)), min_size=4, max_size=4
    )
)
def test_shares_are_the_weights_clipped_to_their_bounds(arms):
    weights, low, room = np.array(arms).T
    expected = shared_out(dict(enumerate(weights)), low, high := low + 0.01 + room**3)
    with jax.enable_x64(True):
        np.testing.assert_allclose(_within(weights, low, high), list(expected.values()), atol=1e-9)


def test_normal_chances_have_their_closed_form_at_any_scale(x64):
    mean, deviation = np.array([5000, 5000.3, 4000]), np.array([0.1, 0.4, 1e5])
    chances = jax.jit(Chances.of)(parts.NormalPosterior(mean, deviation), 0.2)
    gain = stats.norm(mean[1:] - mean[0], np.hypot(deviation[1:], deviation[0]))
    np.testing.assert_allclose(chances.beats(0)[1:], gain.sf(0), atol=3e-4)
    np.testing.assert_allclose(chances.gains_little(0)[1:], gain.cdf(0.2), atol=3e-4)


def test_results_stay_in_the_users_terms_and_tell_how_trials_end():
    pilot = jb.Log([*"aabbcc"], [150, 170, 120, 140, 145, 165], unbounded=True)
    design = jb.BayesianTrial(
        [30, 60],
        outcome="normal",
        lower_is_better=True,
        control="a",
        softening=0,
        superiority=1,
        inferiority=0,
        without_winner="none",
    )
    result = play(design, pilot)
    ours, data = found(result), result[design.label]
    np.testing.assert_array_equal(data.regret[:, -1], data.pulls.values @ [30, 0, 25])
    np.testing.assert_allclose(data.final_estimate * data.pulls, data.successes)
    assert (
        abs(ours["effect bias", "b"]) < 4 * math.sqrt(10 / 2000) and "a" not in ours["effect bias"]
    )
    assert ours["effect rmse", "b"] == pytest.approx(
        math.sqrt(2 * 100 / 19.3), rel=4 / math.sqrt(4000)
    )
    assert ours["best arm", "share"] == pytest.approx(data.pulls.values[:, 1].mean() / 60)
    assert (ours["no arm", "chosen"], ours["last look", "2"], ours["chosen"].sum()) == (1, 1, 0)
    table = result.operating_characteristics()
    assert (
        "| Names no arm | 100.0% (99.8 to 100.0) |" in table
        and "| Bias of the effect of arm b |" in table
    )
    lines = jb.plot.allocation(result).axes[0].lines
    np.testing.assert_allclose(
        [line.get_ydata() for line in lines], np.full((3, 2), 1 / 3), rtol=1e-4
    )


@pytest.mark.slow
@pytest.mark.parametrize("choice", ["control", "none"])
def test_a_winner_is_always_named_and_otherwise_the_choice_holds(choice):
    design = jb.BayesianTrial([40, 80], control=1, without_winner=choice, superiority=0.9)
    (data,) = play(design, jb.Bernoulli([0.6, 0.5]), 500).values()
    undecided = data.reason == "horizon"
    assert set(data.chosen[undecided].values) == {1 if choice == "control" else -1}
    assert set(data.chosen[data.reason == "superiority"].values) == {0}


class Counts(parts.OutcomeModel):
    """Events at a rate, whose posterior is a Gamma."""

    def statistics(self, outcome):
        return outcome

    def posterior(self, patients, sums):
        return Gamma((1 + sums) / (1 + patients), jnp.sqrt(1 + sums) / (1 + patients))


class Gamma(parts.Posterior):
    def log_density(self, x):
        ratio, shape = x / self.mean[:, None], (self.mean / self.deviation)[:, None] ** 2
        return jnp.where(x > 0, (shape - 1) * parts.ln(ratio) - shape * (ratio - 1), -jnp.inf)


@pytest.mark.slow
def test_a_users_model_gives_its_own_chances_and_waits_under_a_delay():
    design = jb.BayesianTrial(
        [40], outcome=Counts(), lower_is_better=True, superiority=1, inferiority=0
    )
    log = jb.Log([*"aabb"], [1, 4, 0, 4], unbounded=True)
    record = {"best": jb.Recording(lambda view: view.state.analysis.best, final=True)}
    (data,) = play(design, log, 20, record=record).values()
    shapes, rates = 1 + data.successes.values, 1 + data.pulls.values
    exact = stats.beta.cdf(rates[:, 0] / rates.sum(axis=1), *shapes.T)
    np.testing.assert_allclose(data.best[:, 0], exact, atol=3e-4)
    early = jb.Delayed(jb.BayesianTrial([20, 90], outcome="normal", superiority=0.6), delay=9)
    (late,) = jb.simulate(early, jb.Problem(log), horizon=90).values()
    assert (late.stopped_at == 29).any()
    np.testing.assert_allclose(late.final_estimate * late.pulls, late.successes)


@given(st.floats(-9, 9), st.floats(-9, 9))
def test_one_patient_moves_the_private_statistics_by_at_most_one(first, second):
    with jax.enable_x64(True):
        moved = ClippedNormal(-3, 5).statistics(first) - ClippedNormal(-3, 5).statistics(second)
        assert abs(moved).sum() <= 1 + 1e-12


@pytest.mark.slow
def test_a_private_normal_trial_spends_just_its_budget_and_the_audit_sees_it():
    design = jb.BayesianTrial(
        [6, 12],
        outcome="normal",
        outcome_range=(2000, 5000),
        epsilon=3,
        delay=2,
        lower_is_better=True,
        superiority=0.8,
    )
    report = jb.audit(design, horizon=12, runs=3000)
    assert (report.ledger.unexplained, report.epsilon_spent) == (False, pytest.approx(3))
    assert 0.3 < report.epsilon_lower_bound < 3 and report.tables.min() >= 2000


@pytest.mark.slow
def test_the_private_normal_posterior_allows_for_the_noise():
    design = jb.BayesianTrial(
        [100, 200],
        outcome="normal",
        outcome_range=(-3, 3),
        superiority=1,
        inferiority=0,
        softening=0,
        epsilon=[0.3, 1, 5],
    )
    record = {"best": jb.Recording(lambda view: view.state.analysis.best, final=True)}
    (data,) = play(design, jb.Gaussian([0, 0]), 4000, record=record).values()
    sure = (data.best.max("arm") > 0.95).mean("run")
    assert (abs(sure - 0.1) < 0.01 + 4 * math.sqrt(0.09 / 4000)).all()


@pytest.mark.slow
def test_calibration_keeps_the_shape_of_the_thresholds_and_lower_may_be_better():
    design = jb.BayesianTrial(
        [30, 60],
        outcome="normal",
        lower_is_better=True,
        control=0,
        softening=0,
        superiority=PerLook([0.999, 0.99]),
    )
    null, effect = (jb.Problem(jb.Gaussian(means, 10)) for means in ([120, 120], [120, 115]))
    sized = jb.size_for_power(design, effect, 0.8, null=null, error=0.025, runs=4000)
    tails = 1 - sized.design.superiority.values
    assert tails[1] == pytest.approx(10 * tails[0])
    assert abs(sized.error.value - 0.025) < 4 * math.sqrt(2 * 0.025 / 4000)
    assert sized.design.size == pytest.approx(
        4 * (1.96 + 0.84) ** 2 * 4, rel=0.2
    )  # a z-test's size

"""What a trial reports: reasons and fates with a control, and estimates that count everyone."""

import numpy as np
import pytest
from scipy import stats

import jbandit as jb

DESIGN = jb.BayesianTrial(range(200, 1001, 200), softening=0, control="ctl")


def arms(*means):
    return jb.Problem(jb.Bernoulli(dict(zip(["B", "ctl", "C"], means, strict=True))))


def decided(design, problem, horizon, runs=2000, **request):
    result = jb.simulate(design, problem, horizon=horizon, runs=runs, checkpoints=[], **request)
    return next(iter(result.values())), result.decisions().set_index(["quantity", "of"]).value


def near(chance, *runs):
    return pytest.approx(chance, abs=4 * np.sqrt(chance * (1 - chance) * sum(1 / n for n in runs)))


@pytest.mark.slow
def test_the_reason_and_the_fates_say_who_won():
    data, found = decided(DESIGN, arms(0.5, 0.2, 0.35), 1000)
    assert found["reason", "inferiority"] == 0 and found["reason", "superiority"] > 0.9
    assert found["control", "beaten"] == found["inferior", "ctl"] == 1
    won = data.reason.values == "superiority"
    assert ((data.fate.values[won] == "superior") == np.eye(3, dtype=bool)[data.chosen[won]]).all()

    data, found = decided(DESIGN, arms(0.2, 0.5, 0.35), 1000)
    assert found["reason", "inferiority"] == found["superior", "ctl"] > 0.9
    assert found["control", "beaten"] == found["reason", "superiority"] == 0
    assert found["undecided", "C"] == found["reason", "horizon"] > 0


def peeking_chance(means, threshold, runs=20_000):
    """That a treatment beats the control at some look, by a normal approximation in NumPy."""
    rng, means = np.random.default_rng(0), np.array(means)
    patients, successes = np.zeros((2, runs, 3))
    active, beaten = np.ones((runs, 3), bool), np.zeros(runs, bool)
    for _ in range(5):
        new = rng.multinomial(200, active / active.sum(axis=1, keepdims=True))
        patients, successes = patients + new, successes + rng.binomial(new, means)
        rate = (successes + 1) / (patients + 2)
        variance = rate * (1 - rate) / (patients + 3)
        chance = stats.norm.cdf((rate - rate[:, 1:2]) / np.sqrt(variance + variance[:, 1:2]))
        beaten |= (active & (chance > threshold)).any(axis=1)
        active &= chance >= 1 - threshold
    return beaten.mean()


@pytest.mark.slow
def test_with_a_control_the_error_and_the_power_are_that_any_treatment_beats_it():
    null, both_work = (0.75, 0.75, 0.75), (0.85, 0.75, 0.85)
    calibrated = jb.calibrate(DESIGN, arms(*null), 0.05, runs=4000)
    assert calibrated.error.value == near(0.05, 4000, 4000)
    assert peeking_chance(null, calibrated.threshold) == near(0.05, 4000, 20_000)
    _, found = decided(DESIGN, arms(*both_work), 1000)
    assert found["control", "beaten"] == near(peeking_chance(both_work, 0.99), 2000, 20_000)
    sized = jb.size_for_power(DESIGN, arms(*both_work), 0.8, runs=2000)
    assert sized.power.value == near(0.8, 2000, 2000) and sized.design.size < 1000


@pytest.mark.parametrize(
    ("design", "horizon"),
    [
        (jb.BayesianTrial([150, 300], delay=70), 300),
        (jb.BayesianTrial([150, 300], delay=70), 299),
        pytest.param(
            jb.Delayed(jb.BayesianTrial([150, 300], epsilon=np.inf), cohort=7, delay=40),
            300,
            marks=pytest.mark.slow,
        ),
    ],
    ids=["whole", "short", "delayed"],
)
@pytest.mark.slow
def test_the_last_look_is_made_and_the_estimates_count_every_patient(design, horizon):
    data, found = decided(design, jb.Problem(jb.Bernoulli([0.3, 0.5])), horizon, runs=200)
    late = data.stopped_at.values == horizon
    assert 0.2 < late.mean() < 0.8 and (data.reason[late] == "superiority").mean() > 0.3
    np.testing.assert_allclose(data.final_estimate, (data.successes + 1) / (data.pulls + 2))
    assert sum(found["superior"]) == pytest.approx(found["reason", "superiority"])


@pytest.mark.slow
def test_the_patients_in_follow_up_are_released_once():
    design = jb.BayesianTrial([20, 40, 400], delay=15, superiority=0.6, epsilon=2)
    for policy in (design, jb.Delayed(design, delay=9)):
        assert jb.ledger(policy, arms=2, horizon=400).epsilon_spent == 2


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["switching", "table"])
def test_bias_is_against_the_means_of_the_rounds_played(kind):
    rows = np.repeat([[1, 0], [0, 1]], [100, 900], axis=0)
    rewards = jb.Table(rows) if kind == "table" else jb.Switching({1: [1, 0], 101: [0, 1]})
    data, found = decided(jb.BayesianTrial([100, 1000]), jb.Problem(rewards), 1000, runs=8)
    assert (data.stopped_at == 100).all()
    prior = (1 / (data.pulls + 2)).mean("run").values
    assert found["bias"].values == pytest.approx(prior * [-1, 1])

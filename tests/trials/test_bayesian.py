"""The Bayesian trial, against a transcription, closed forms and adaptr's published table."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import integrate, stats

import jbandit as jb
from jbandit.random.streams import Stream
from jbandit.trials.allocation import within
from jbandit.trials.chances import Chances
from jbandit.trials.looks import Shuffled
from jbandit.trials.posteriors import BetaPosterior
from tests.transcriptions import World, transcribed_pulls

ADAPTR = jb.BayesianTrial(
    range(300, 2001, 100),
    delay=100,
    floor=0.2,
    superiority=0.9814318,
    inferiority=0.0185682,
    equivalence=0.9,
    margin=0.05,
)


def bandit(*means):
    return jb.Problem(jb.Bernoulli(means))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([1, 1, 1], [1, 1, 1]),
        ([1, 3, 2], [400, 300, 20]),
        ([76, 81, 70], [26, 21, 32]),
        ([750_400, 750_000, 8], [249_600, 250_000, 3]),
        ([0.5, 0.5, 2.5], [10.5, 30.5, 0.5]),
        ([1.3, 40.5, 900], [1.1, 1.7, 1]),
    ],
)
@pytest.mark.slow
def test_the_chances_match_adaptive_quadrature(a, b, x64):
    arms = [stats.beta(*shapes) for shapes in zip(a, b, strict=True)]

    def exact(arm, others, low, high):
        def rest(u):
            x = arms[arm].ppf(u)
            return np.prod(
                [arms[j].cdf(x + high) - arms[j].cdf(x + low) for j in others if j != arm], 0
            )

        u = np.linspace(0, 1, 40_001)
        return integrate.trapezoid(rest(u), u)

    ours = jax.jit(Chances.of)(
        BetaPosterior(jnp.array(a, float), jnp.array(b, float), min(a) < 1), 0.05
    )
    every = jnp.ones(3, bool)
    found = [*ours.best(every), ours.all_within_margin(every), ours.gains_little(0)[1]]
    expected = [exact(j, range(3), -1, 0) for j in range(3)]
    expected += [sum(exact(j, range(3), 0, 0.05) for j in range(3)), exact(0, [1], -1, 0.05)]
    np.testing.assert_allclose(found, expected, atol=3e-4)


def test_floors_are_pinned_and_the_rest_is_shared_again(x64):
    shares = within(
        jnp.array([0.1, 0.3, 0.6, 0.9]), 0.15 * (jnp.arange(4) < 3), 1.0 * (jnp.arange(4) < 3)
    )
    np.testing.assert_allclose(shares, [0.15, 0.85 / 3, 1.7 / 3, 0])
    twice = within(jnp.array([0.01, 0.21, 0.78]), jnp.full(3, 0.2), jnp.ones(3))
    np.testing.assert_allclose(twice, [0.2, 0.2, 0.6])


@pytest.mark.parametrize(
    ("design", "reasons"),
    [
        (
            {"delay": 45, "floor": 0.1, "softening": 0.5, "equivalence": 0.8, "margin": 0.15},
            {"superiority", "equivalence", "horizon"},
        ),
        pytest.param(
            {
                "control": 1,
                "control_share": 0.4,
                "equivalence": 0.7,
                "futility": 0.9,
                "margin": 0.12,
            },
            {"superiority", "inferiority", "equivalence", "futility"},
            marks=pytest.mark.slow,
        ),
    ],
)
@pytest.mark.slow
def test_pulls_and_concludes_as_a_transcription_does(design, reasons):
    design = design | {"looks": (30, 60, 120, 200, 220), "superiority": 0.95, "inferiority": 0.05}
    rng, met = np.random.default_rng(0), set()
    for means in [(0.5, 0.5, 0.5), (0.4, 0.5, 0.7), (0.6, 0.75, 0.3), (0.88, 0.9, 0.9)]:
        table = 1.0 * (rng.random((230, 3)) < means)
        (ours,) = jb.simulate(
            jb.BayesianTrial(**design),
            jb.Problem(jb.Table(table)),
            horizon=230,
            runs=4,
            record_pulls=True,
        ).values()
        for run in range(4):
            world, one = World(table, 230, 0, run), ours.sel(run=run)
            np.testing.assert_array_equal(
                one.choices, transcribed_pulls("bayesian-trial", world, **design)
            )
            assert (one.chosen, one.reason, one.stopped_at) == (*world.verdict, world.t - 1)
            met.add(world.verdict[1])
    assert met >= reasons


@pytest.mark.slow
def test_reproduces_adaptrs_table():
    """Its README gives these over 1,000 runs: the mean size, its deviation, and three shares."""
    published = {
        "null": (1749.6, 374, 0.048, 0.381, None),
        "effect": (1242.3, 531, 0.731, 0.146, 0.962),
    }
    problems = {"null": bandit(0.75, 0.75, 0.75), "effect": bandit(0.75, 0.8, 0.7)}
    result = jb.simulate(ADAPTR, problems, horizon=2000, runs=2000, checkpoints=[])
    assert result["bayesian-trial"].attrs["engine"] == "leap"
    ours = result.decisions().set_index(["problem", "quantity", "of"]).value
    error = 4 * (1 / 1000 + 1 / 2000) ** 0.5
    for name, (size, deviation, *shares) in published.items():
        assert ours[name, "size", "mean"] == pytest.approx(size, abs=error * deviation)
        keys = ("reason", "superiority"), ("reason", "equivalence"), ("chosen", "1")
        for key, share in zip(keys, shares, strict=True):
            if share:
                assert ours[name, *key] == pytest.approx(
                    share, abs=error * (share - share**2) ** 0.5
                )


@pytest.mark.slow
def test_a_look_at_a_time_is_a_patient_at_a_time_at_every_checkpoint():
    design = jb.BayesianTrial([40, 90, 200], delay=25, epsilon=2, inferiority=0.1)
    stepped, leapt = (
        jb.simulate(
            design,
            bandit(0.3, 0.6, 0.5),
            horizon=170,
            runs=3000,
            checkpoints=[7, 77, 80],
            engine=engine,
        )["bayesian-trial"]
        for engine in ("rounds", "leap")
    )
    for name in ("regret", "pulls", "final_estimate", "successes", "stopped_at", "chosen"):
        pair = (data[name].values.round(9) for data in (stepped, leapt))
        assert np.min(stats.ks_2samp(*pair, method="asymp").pvalue) > 1e-4, name


@pytest.mark.slow
def test_a_shuffled_plan_gives_independent_draws(x64):
    def counts(number):
        plan = Shuffled.draw(jnp.array([0.2, 0.8, 0]), jnp.array(50), Stream.from_seed(number))
        return jax.vmap(plan.shares)(jnp.array([0, 10, 30, 50]))

    windows = np.diff(jax.jit(jax.vmap(counts))(jnp.arange(20_000)), axis=1)
    assert (windows.sum(axis=2) == [10, 20, 20]).all() and not windows[..., 2].any()
    np.testing.assert_allclose(
        np.cov(windows[..., 0].T), np.diag([1.6, 3.2, 3.2]), atol=4 * 3.2 / 100
    )


@pytest.mark.slow
def test_the_private_posterior_allows_for_the_noise():
    """With means from the prior, a right posterior's claims are true as often as it says."""
    prior = jb.Problem(jb.Prior(lambda rng: jb.Bernoulli(rng.uniform(size=2))))
    design = jb.BayesianTrial([20, 40, 60], superiority=1, inferiority=0, softening=0, epsilon=0.4)
    claim = {"claim": jb.Recording(lambda view: view.state.analysis.best.max(), final=True)}
    (data,) = jb.simulate(
        design, prior, horizon=60, runs=4000, record=claim, engine="rounds"
    ).values()
    right, sure = data.chosen == data.means.argmax("arm"), data.claim > 0.8
    assert sure.sum() > 500
    assert right[sure].mean() > data.claim[sure].mean() - 4 * (0.09 / sure.sum()) ** 0.5


def test_a_private_trial_spends_its_budget_on_its_pulls_and_its_verdict():
    report = jb.ledger(jb.BayesianTrial([8, 16, 40], delay=3, epsilon=0.7), horizon=50)
    assert (report.unexplained, report.epsilon_spent) == (False, pytest.approx(0.7))


@pytest.mark.slow
def test_an_audit_tries_a_trial_on_binary_tables():
    design = jb.BayesianTrial([4, 8], epsilon=3, superiority=0.8)
    report = jb.audit(design, horizon=8, runs=2000)
    assert 1 < report.epsilon_lower_bound < 3 and np.isin(report.tables, [0, 1]).all()


@pytest.mark.parametrize(
    ("design", "cause"),
    [
        ({"looks": [200, 100]}, "100 comes after 200"),
        ({"looks": []}, "at least one look"),
        ({"floor": [0.1, 0.4]}, "floors of 3 arms sum to 1.2"),
        ({"control": 0, "control_share": 0.7, "floor": 0.2}, "sum to 1.1"),
        ({"equivalence": 0.9}, "needs a margin"),
        ({"futility": 0.9, "margin": 0.1}, "needs a control"),
        ({"control": "placebo"}, "not an arm"),
        ({"inferiority": 0.4}, "under 1/3"),
        ({"superiority": 99}, "between 0.5 and 1"),
        ({"delay": 2.5}, "whole number"),
    ],
)
def test_a_design_that_cannot_work_is_refused(design, cause):
    with pytest.raises(jb.InputError, match=cause):
        jb.simulate(jb.BayesianTrial(**design), bandit(0.3, 0.4, 0.5), horizon=100)


def test_outcomes_must_be_binary():
    for rewards in (jb.Beta([1, 2], [2, 1]), jb.Log("ab", [0.5, 1]), jb.Gaussian([0, 1])):
        with pytest.raises(jb.InputError, match="0 or 1"):
            jb.simulate(jb.BayesianTrial(), jb.Problem(rewards), horizon=100)
    agent = jb.Agent(jb.BayesianTrial(), arms=2, horizon=100)
    agent.select()
    with pytest.raises(jb.InputError, match="binary"):
        agent.update(0.5)

"""Running sums, exact Gaussian noise, and guarantees that hide contexts."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import integrate, stats

import jbandit as jb
from jbandit import parts
from jbandit.numerics.matrices import inverse_root, positive_part
from jbandit.privacy import GaussianMechanism, SquareRootCounter, TreeCounter, gaussian_rho
from jbandit.privacy.calibration import gaussian_epsilon

COUNTERS = {
    "square root": lambda shape, n: SquareRootCounter.start(shape, n, 0.5, sensitivity=3),
    "Gaussian tree": lambda shape, n: TreeCounter.start(
        shape, n, GaussianMechanism(0.5), sensitivity=3
    ),
    "Laplace tree": lambda shape, n: TreeCounter.start(shape, n, 1, sensitivity=3),
}


def totals(counter, items):
    def add(counter, item):
        counter = counter.add(item, parts.Stream.from_seed(0).at(counter.count))
        return counter, (counter.total, counter.deviation)

    return map(np.asarray, jax.lax.scan(add, counter, items)[1])


@pytest.mark.parametrize("name", COUNTERS)
def test_a_total_is_the_sum_plus_the_noise_that_it_states(name, x64):
    items = np.random.default_rng(0).uniform(0, 100, (51, 100, 200))
    found, stated = totals(COUNTERS[name]((100, 200), 50), items)
    errors = ((found - items.cumsum(axis=0)) / stated[:, None, None])[:50].reshape(50, -1)
    assert abs(errors.mean(axis=1)).max() < 4.5 / math.sqrt(20_000)
    assert abs(errors.var(axis=1) - 1).max() < 4.5 * math.sqrt(5 / 20_000)
    assert np.isnan(found[50]).all()


@pytest.mark.parametrize("horizon", [1, 7, 200])
def test_the_square_root_counter_is_as_private_as_its_totals_covariance_says(horizon, x64):
    """With many elements as a sample, item i moves the totals by μ in their own metric."""
    samples = 40_000
    found, _ = totals(COUNTERS["square root"](samples, horizon), np.zeros((horizon, samples)))
    precision = np.linalg.inv(found @ found.T / (samples - horizon - 1))
    moves = 3 * np.tri(horizon)
    mu = np.sqrt(np.diag(moves.T @ precision @ moves))
    assert mu.max() == pytest.approx(1, abs=4 * math.sqrt(0.5 / samples))


@pytest.mark.parametrize("horizon", [100, 10**4, 10**6])
def test_its_error_is_near_the_exact_roots_and_far_below_the_trees(horizon, x64):
    root, tree = (
        list(totals(COUNTERS[k]((), horizon), np.zeros(horizon)))[1] for k in list(COUNTERS)[:2]
    )
    f = np.cumprod([1, *(1 - 0.5 / np.arange(1, horizon))])
    assert 0.99 < root.max() / (3 * f @ f) < 1.02
    assert 0.25 < root.max() / tree.max() < 0.4


class Counting(parts.GaussianBudget, parts.IndexPolicy):
    """A user's policy on one counter, with an element for each arm."""

    def init(self, setting, rng):
        return parts.Tally.start(setting, rng), SquareRootCounter.start(
            setting.arms, setting.horizon, self.rho
        )

    def select(self, state, t, rng):
        return state[0].best((state[1].total + 3 * state[1].deviation) / state[0].counts)

    def update(self, state, observation, rng):
        return state[0].add(observation.counts, 0), state[1].add(
            observation.sums, rng.noise(observation.t)
        )


@pytest.mark.slow
def test_the_ledger_prices_a_users_counter():
    assert jb.ledger(Counting(2, 1e-4), horizon=100).epsilon_spent == pytest.approx(2)


def test_the_least_gaussian_noise_has_its_published_values():
    noise = (2 * gaussian_rho(1, np.array([1e-6, 0.1]))) ** -0.5
    assert noise.round(4).tolist() == [4.2247, 1.0859]
    assert (
        gaussian_rho(math.inf, 0.1) == math.inf and np.isnan(gaussian_rho([0, 1], [0.1, 1])).all()
    )


@given(st.floats(0.01, 30), st.floats(-12, -0.5))
def test_that_noise_has_just_the_delta_by_integration(epsilon, power):
    mu = math.sqrt(2 * (rho := gaussian_rho(epsilon, 10**power)))
    start = epsilon / mu - mu / 2  # past which the privacy loss exceeds ε

    def excess(z):
        return stats.norm.pdf(z) * -math.expm1(mu * (start - z))

    assert integrate.quad(excess, start, start + 20, epsabs=0)[0] == pytest.approx(
        10**power, rel=1e-6
    )
    assert gaussian_epsilon(rho, 10**power) == pytest.approx(epsilon, rel=1e-9)


def test_only_the_joint_notion_keeps_contexts_hidden():
    local, plain = (
        jb.Guarantee("local", 1, protects="contexts and rewards"),
        jb.Guarantee("global", 2),
    )
    joint = local.implies("joint")
    assert joint == jb.Guarantee("joint", 1) and joint.hides_contexts
    assert local.implies("global") == joint.implies("global") == jb.Guarantee("global", 1)
    assert plain.implies("joint").epsilon == joint.implies("local").epsilon == math.inf
    assert str(joint.compose(local).for_group(2)) == "joint ε = 4, with contexts"
    assert str(joint.compose(plain)) == "global ε = 3"
    assert str(local.compose(jb.Guarantee("local", 1))) == "local ε = 2"
    assert local.compose(local).at(1e-6).hides_contexts


def test_the_normal_sampler_is_normal(x64):
    draws = np.asarray(parts.Stream.from_seed(0).normal(10**6))
    assert stats.kstest(draws, "norm").pvalue > 1e-4
    assert (
        stats.binomtest(int((abs(draws) > 3.5).sum()), 10**6, 2 * stats.norm.sf(3.5)).pvalue > 1e-4
    )


def test_matrix_functions_agree_with_lapack(x64):
    vectors = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 6, 6)))[0]
    values = np.array([1e6, 3, 1e-3, 0, -1e-3, -50])
    matrix, positive = (vectors * x @ vectors.mT for x in (values, values.clip(0)))
    np.testing.assert_allclose(positive_part(matrix), positive, atol=1e-8)
    factor = np.linalg.cholesky(positive + np.eye(6))
    np.testing.assert_allclose(
        inverse_root(jnp.array(positive + np.eye(6)), 0.5), np.linalg.inv(factor), atol=1e-9
    )
    noise = np.random.default_rng(0).normal(0, 1e3, (100, 30, 30))
    assert np.isfinite(inverse_root(jnp.array(noise + noise.mT + 3e3 * np.eye(30)), 0.5)).all()

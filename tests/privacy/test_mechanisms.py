import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import integrate, stats

from jbandit import privacy
from jbandit.parts import Stream

pytestmark = pytest.mark.usefixtures("x64")
N = 200_000


def many(mechanism):
    return np.asarray(
        jax.jit(jax.vmap(lambda i: mechanism(Stream.from_seed(4).at(i))))(jnp.arange(N))
    )


def test_laplace_gives_each_element_its_own_noise_of_the_right_scale():
    draws = many(lambda noise: privacy.laplace(jnp.array([1.0, 1.0]), 0.5, noise, sensitivity=3))
    assert stats.kstest(draws.ravel(), stats.laplace(1, 6).cdf).pvalue > 1e-3
    assert abs(np.corrcoef(draws.T)[0, 1]) < 4 / N**0.5


@pytest.mark.parametrize(("reward", "epsilon"), [(0, 1), (1, 1), (0.3, 0.2), (0.3, math.inf)])
def test_randomised_response(reward, epsilon):
    e = math.exp(epsilon)
    chance = reward if e == math.inf else (reward * e + 1 - reward) / (1 + e)
    ones = many(lambda noise: privacy.randomised_response(reward, epsilon, noise)).sum()
    assert stats.binomtest(int(ones), N, chance).pvalue > 1e-3


def chance_that_the_first_wins(lead, arms, scale):
    law = stats.laplace(scale=scale)

    def density(x):
        return law.pdf(x) * law.cdf(x + lead) ** (arms - 1)

    return integrate.quad(density, -60, 60, points=[-lead, 0], limit=200)[0]


@pytest.mark.parametrize(("arms", "printed"), [(5, 1.76), (16, 1.99)])
def test_the_ftnl_erratum_by_integration(arms, printed):
    """Sums (1, 0, …, 0) against (0, 1, …, 1) at ε = 1: scale 1 leaks nearly 2ε."""
    leak = {
        scale: math.log(
            chance_that_the_first_wins(1, arms, scale) / chance_that_the_first_wins(-1, arms, scale)
        )
        for scale in (1, 2)
    }
    assert leak[1] == pytest.approx(printed, abs=0.005)
    assert leak[2] <= 1


@pytest.mark.parametrize(("options", "scale"), [({}, 2), ({"monotone": True}, 1)])
def test_report_noisy_max_has_the_integrated_chances(options, scale):
    winners = many(lambda noise: privacy.report_noisy_max(jnp.eye(5)[0], 1.0, noise, **options))
    expected = chance_that_the_first_wins(1, 5, scale)
    assert stats.binomtest(int((winners == 0).sum()), N, expected).pvalue > 1e-3


def test_tree_counter_has_the_covariance_of_shared_nodes():
    values = np.linspace(0, 1, 11)
    errors = (
        many(lambda noise: privacy.tree_counter(jnp.array(values), 2.0, noise)) - values.cumsum()
    )
    nodes = [{p >> digit << digit for digit in range(4) if p >> digit & 1} for p in range(1, 12)]
    variance = 2 * (4 / 2.0) ** 2  # four levels, ε = 2
    expected = variance * np.array([[len(a & b) for b in nodes] for a in nodes])
    assert abs(errors.mean(axis=0)).max() < 4 * math.sqrt(3 * variance / N)
    np.testing.assert_allclose(np.cov(errors.T), expected, atol=4 * 3 * variance * math.sqrt(3 / N))


def test_gaussian_noise_has_the_variance_that_rho_asks_for():
    draws = many(lambda noise: privacy.gaussian(3.0, 0.125, noise, sensitivity=1.5))
    assert stats.kstest(draws, stats.norm(3, 3).cdf).pvalue > 1e-3


def test_a_gaussian_tree_splits_rho_among_its_levels():
    mechanism = privacy.GaussianMechanism(0.5)
    totals = many(lambda noise: privacy.tree_counter(jnp.ones(7), mechanism, noise))
    assert stats.kstest(totals[:, 6], stats.norm(7, math.sqrt(3 * 3)).cdf).pvalue > 1e-3

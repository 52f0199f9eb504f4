import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jbandit.random.beta import _log_remainder, beta
from jbandit.random.binomial import binomial
from jbandit.random.streams import Stream

pytestmark = pytest.mark.usefixtures("x64")
N = 200_000


@jax.jit
def binomials(n, p):
    return jax.vmap(lambda i: binomial(Stream.from_seed(1).at(i), n, p))(jnp.arange(N))


@jax.jit
def betas(lanes, a, b):
    return jax.vmap(lambda i: beta(Stream.from_seed(2).at(i), a, b))(lanes)


@pytest.mark.parametrize(
    ("n", "p"),
    [(1, 0.3), (19, 0.5), (20, 0.5), (45, 0.77), (1000, 0.011), (10**6, 0.999), (2**40, 3e-12)],
)
def test_binomial_has_the_exact_probabilities(n, p):
    law = stats.binom(n, p)
    edges = np.arange(law.ppf(1e-4), law.isf(1e-4))
    seen = np.bincount(np.searchsorted(edges, binomials(n, p)), minlength=len(edges) + 1)
    assert stats.chisquare(seen, N * np.diff([0, *law.cdf(edges), 1])).pvalue > 1e-3


@pytest.mark.parametrize("n", [2**30, 2**50])
def test_binomial_is_right_at_huge_counts(n):
    draws = np.asarray(binomials(n, 0.3))
    assert stats.kstest((draws - 0.3 * n) / np.sqrt(0.21 * n), "norm").pvalue > 1e-3
    assert (draws % 2).mean() == pytest.approx(0.5, abs=4 * 0.5 / N**0.5)


@pytest.mark.parametrize(("n", "p", "only"), [(0, 0.5, 0), (2**50, 0.0, 0), (2**50, 1.0, 2**50)])
def test_binomial_at_its_ends(n, p, only):
    assert (binomials(n, p) == only).all()


def test_beta_has_the_exact_distribution_at_every_size():
    a = np.array([1, 1, 1.5, 2, 7, 300, 1e7, 1, 4e9, 1, 1, 1, 1])
    b = np.array([1, 5, 1.2, 40, 7, 100, 3e7, 1e9, 2e9, 1, 1, 1, 1])
    draws = np.asarray(betas(jnp.arange(N), a, b))
    for column, law in enumerate(map(stats.beta, a, b)):
        assert stats.kstest(draws[:, column], law.cdf).pvalue > 1e-3 / len(a)
    assert abs(np.corrcoef(draws.T) - np.eye(len(a))).max() < 4.5 / N**0.5


def test_a_beta_draw_does_not_depend_on_its_batch():
    ones = np.ones(40)
    alone = jax.jit(beta)(Stream.from_seed(2).at(77), ones, ones)
    np.testing.assert_allclose(betas(jnp.arange(100), ones, ones)[77], alone, rtol=1e-5)


def test_the_acceptance_test_does_not_cancel():
    y = np.concatenate([-np.geomspace(1e-5, 0.9, 50), np.geomspace(1e-5, 2, 50)])
    series = -sum((-y) ** power / power for power in range(4, 60))
    exact = np.where(abs(y) < 0.3, series, np.log1p(y) - y + y**2 / 2 - y**3 / 3)
    np.testing.assert_allclose(_log_remainder(jnp.float32(y)), exact, rtol=2e-4)


def test_bad_arguments_end_the_rejection_loops():
    bad = jnp.array([jnp.nan, -1, 0.2, 2])
    assert np.isnan(jax.jit(beta)(Stream.from_seed(0), bad, bad)).tolist() == [True] * 3 + [False]
    for p in (np.nan, np.inf, -1.0):
        assert set(np.unique(binomials(2**40, p))) <= {0, 2**40}

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import brentq, minimize_scalar
from scipy.special import rel_entr

from jbandit._jax.fusion import stored_together
from jbandit.numerics.logarithms import ln1p
from jbandit.parts import Order, Stream, d_epsilon, d_epsilon_upper, kl, kl_upper, ln, log2, when

pytestmark = pytest.mark.usefixtures("x64")
MEANS = [0, 1e-9, 1e-4, 0.01, 0.2, 0.5, 0.75, 0.99, 1 - 1e-6, 1]
LEVELS = [1e-14, 1e-9, 1e-5, 1e-3, 0.03, 0.3, 1, 3, 10, 100]


def test_logarithms_match_numpy_to_the_last_bits():
    x = np.concatenate([np.geomspace(1e-300, 1e300, 9999), np.linspace(0.5, 2, 9999)])
    np.testing.assert_allclose(ln(x), np.log(x), rtol=7e-16)
    np.testing.assert_allclose(log2(x), np.log2(x), rtol=9e-16)
    small = np.concatenate([x, -x[x < 1]])
    np.testing.assert_allclose(ln1p(small), np.log1p(small), rtol=9e-16)
    np.testing.assert_array_equal(
        ln(np.array([0, np.inf, -1, np.nan])), [-np.inf, np.inf, np.nan, np.nan]
    )
    np.testing.assert_array_equal(log2(2.0 ** np.arange(60)), np.arange(60))


def test_together_changes_no_value():
    x = jnp.array([0, -1.5, jnp.inf, jnp.nan])
    np.testing.assert_array_equal(jax.jit(stored_together)(x, jnp.arange(4)), [x, np.arange(4)])


def test_when_changes_only_the_lanes_that_ask():
    doubled = jax.vmap(lambda x: when(x > 1, lambda y: 2 * y, x))(jnp.arange(4))
    assert doubled.tolist() == [0, 1, 4, 6]


@pytest.mark.parametrize("arms", [1, 5, 131, 1000])
def test_best_is_the_earliest_of_the_highest(arms):
    order = Order.draw(Stream.from_seed(arms), arms)
    values = np.random.default_rng(arms).integers(0, 3, arms).astype(float)
    assert order.best(values) == max(order.lineup().tolist(), key=values.__getitem__)
    assert order.best(jnp.full(arms, -jnp.inf)) == order.lineup()[0]


def scipy_kl(p, q):
    return rel_entr(p, q) + rel_entr(1 - p, 1 - q)


def test_kl_matches_scipy():
    p, q = np.meshgrid(MEANS, MEANS)
    np.testing.assert_allclose(kl(p, q), scipy_kl(p, q), rtol=1e-6)


def root(divergence, p, level):
    top = 1 - 1e-16
    if p == 1 or divergence(top) <= level:
        return 1.0
    return brentq(lambda q: divergence(q) - level, p, top, xtol=1e-18, maxiter=500)


def test_kl_upper_matches_scipy():
    ours = np.asarray(kl_upper(np.array(MEANS)[:, None], np.array(LEVELS)))
    for p, row in zip(MEANS, ours, strict=True):
        theirs = [root(lambda q, p=p: scipy_kl(p, q), p, level) for level in LEVELS]
        # At the two lowest levels, SciPy's kl is itself mostly rounding error.
        np.testing.assert_allclose(row[2:], theirs[2:], rtol=1e-9)
        np.testing.assert_allclose(row[:2], theirs[:2], atol=1e-9)


def test_kl_upper_at_large_counts_and_at_its_ends():
    assert kl_upper(0.3, 1e-18) - 0.3 == pytest.approx(math.sqrt(2 * 0.21 * 1e-18), rel=1e-6)
    assert kl_upper(0.0, 1e-18) == pytest.approx(1e-18, rel=1e-12, abs=0)
    assert kl_upper(np.array([0, 0.3, 1]), 0.0).tolist() == [0, 0.3, 1]
    assert kl_upper(np.array([0, 0.3, 1]), np.inf).tolist() == [1, 1, 1]


@pytest.mark.parametrize("epsilon", [0.01, 1, 8])
def test_d_epsilon_is_its_minimum_and_inverts(epsilon):
    def by_search(x, y):
        def cost(z):
            return epsilon * (z - x) + scipy_kl(z, y)

        if y == 1:  # where kl is infinite for every z but 1
            return cost(y)
        found = minimize_scalar(cost, bounds=(x, y), method="bounded", options={"xatol": 1e-13})
        return min(found.fun, cost(x), cost(y))

    for x in (0.0, 0.2, 0.75):
        for y in (0.8, 0.999, 1.0):
            assert d_epsilon(x, y, epsilon) == pytest.approx(by_search(x, y), rel=1e-8)
        for level in (1e-6, 1e-3, 0.1, 2):
            expected = root(lambda y, x=x: by_search(x, y), x, level)
            assert d_epsilon_upper(x, level, epsilon) == pytest.approx(expected, rel=1e-7)


def test_without_privacy_d_epsilon_is_kl():
    p, q = np.meshgrid(MEANS, MEANS)
    np.testing.assert_array_equal(d_epsilon(p, q, np.inf), np.where(p < q, kl(p, q), 0))
    np.testing.assert_array_equal(d_epsilon_upper(p, q, np.inf), kl_upper(p, q))

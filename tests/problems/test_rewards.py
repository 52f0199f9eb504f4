import math

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy import stats

import jbandit as jb
from jbandit.core.plan import Rounds
from jbandit.parts import Stream

N = 100_000
LOG = jb.Log(list("abaabba"), [0.5, 1, 0, 0.5, 1, 0.25, 1])


def sample(method, *arguments):
    def one(i):
        return method(*arguments, Stream.from_seed(6).at(i))

    with jax.enable_x64(True):
        return np.asarray(jax.jit(jax.vmap(one))(jnp.arange(N)), float)


def on_device(rewards):
    with jax.enable_x64(True):
        return jax.device_put(rewards)


@pytest.mark.parametrize(("a", "b"), [(0.4, 0.7), (2, 5)])
@pytest.mark.slow
def test_beta_rewards(a, b):
    draws = sample(on_device(jb.Beta([1, a], [1, b])).draw, 1, 1)
    assert stats.kstest(draws, stats.beta(a, b).cdf).pvalue > 1e-3


def test_a_log_resamples_the_arms_own_rows():
    values, counts = np.unique(sample(on_device(LOG).draw, 0, 1), return_counts=True)
    assert values.tolist() == [0, 0.5, 1]
    assert stats.chisquare(counts, [N / 4, N / 2, N / 4]).pvalue > 1e-3


def test_a_logs_total_is_a_sum_of_draws():
    """Arm a pays half of a Binomial(2, ½), so 30 pulls pay half of a Binomial(60, ½)."""
    totals = sample(on_device(LOG).total, 0, Rounds(1, 1, np.int64(30)))
    edges = np.arange(18, 42)
    expected = N * np.diff([0, *stats.binom(60, 0.5).cdf(edges), 1])
    assert stats.chisquare(np.bincount(np.searchsorted(edges, 2 * totals)), expected).pvalue > 1e-3


TABLE = np.random.default_rng(0).random((1000, 2))
table_total = jax.jit(jb.Table.total)


@given(st.integers(1, 100), st.integers(1, 6), st.integers(0, 150))
def test_a_tables_total_is_the_exact_sum_of_its_rows(first, stride, count):
    rows = np.round(TABLE[first - 1 :: stride, 1][:count] * 2**24) / 2**24
    with jax.enable_x64(True):
        assert table_total(jb.Table(TABLE), 1, Rounds(first, stride, count), None) == math.fsum(
            rows
        )


def test_names_come_from_mappings_series_and_frames():
    assert jb.Bernoulli(pd.Series({"x": 0.1, "y": 0.2})).names == ("x", "y")
    table = jb.Table(pd.DataFrame({"x": [0, 1, 1], "y": [1, 1, 1]}))
    assert table.names == ("x", "y")
    assert table.expected(2).tolist() == [0.5, 1]


def test_a_stated_range_is_rescaled():
    assert jb.Log("aab", [1, 6, 2], reward_range=(1, 6)).means.tolist() == [0.5, 0.2]


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: jb.Bernoulli([0.5, 1.2]), r"\[0, 1\], but arm 1 has 1.2"),
        (lambda: jb.Bernoulli({"x": math.nan}), "arm 'x' has nan"),
        (lambda: jb.Bernoulli([]), "no arms"),
        (lambda: jb.Bernoulli(0.5), "flat list"),
        (lambda: jb.Bernoulli(["high"]), "must be numbers"),
        (lambda: jb.Bernoulli([0.1, 0.2], names="aa"), "two arms are named 'a'"),
        (lambda: jb.Bernoulli([0.1, 0.2], names="a"), "1 names for 2 arms"),
        (lambda: jb.Beta([1, 0], [1, 1]), "positive"),
        (lambda: jb.Table([[0, 2]]), "state their range"),
        (lambda: jb.Table([[0, math.nan]]), "missing"),
        (lambda: jb.Table([[0, 1]]).expected(2), "only 1 rows"),
        (lambda: jb.Log("ab", [1, 7], reward_range=(1, 6)), r"\[1, 6\], not 7"),
        (lambda: jb.Log("ab", [1, 1], reward_range=(6, 1)), "low first"),
        (lambda: jb.Log(["a", None], [1, 1]), "no arm"),
        (lambda: jb.Problem([0.5, 0.4]), "expected rewards such as Bernoulli"),
    ],
)
def test_mistakes(attempt, cause):
    with pytest.raises(jb.InputError, match=cause):
        attempt()

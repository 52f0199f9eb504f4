import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import jbandit as jb
from jbandit import bounds
from tests.transcriptions.world import d_epsilon, kl

MEANS, T = [0.75, 0.625, 0.5, 0.25], 10**5
GAPS = [0.125, 0.25, 0.5]
LN_T, C = math.log(T), sum((0.75 - m) / kl(m, 0.75) for m in MEANS[1:])
PAIRS = nx.Graph([(0, 1), (2, 3)])


def test_every_formula():
    e = 0.3
    l2 = 1 / (min(4, math.exp(2 * e)) * math.expm1(e) ** 2)
    g = math.log(e**2 + 1) / (math.exp(6 * e) * e ** (1 + 2 / e))
    report = [(m * math.exp(e) + 1 - m) / (1 + math.exp(e)) for m in MEANS]
    cliques = [(0.125, 0.125), (0.25, 0.5)]
    expected = {
        "lai_robbins": C * LN_T,
        "minimax": math.sqrt(3 * T),
        "minimax_proven": math.sqrt(3 * T) / 27,
        "global_dp": LN_T * sum((0.75 - m) / d_epsilon(m, 0.75, e) for m in MEANS[1:]),
        "global_dp_minimax": max(math.sqrt(3 * T) / 27, 3 / (22 * e)),
        "local_dp": LN_T * sum(d / kl(r, report[0]) for d, r in zip(GAPS, report[1:], strict=True)),
        "graph": LN_T * 0.25 / kl(0.5, 0.75),
        "basu_global_minimax": math.sqrt(g * 3 * T),
        "basu_global": C * LN_T / (1 + e),
        "basu_global_conjecture": (C + 1 / e) * LN_T,
        "basu_local_minimax": math.sqrt(l2 * 3 * T),
        "basu_local": l2 * C * LN_T,
        "ucb1_upper": sum(8 * LN_T / d + (1 + math.pi**2 / 3) * d for d in GAPS),
        "ucb_ne_upper": sum(
            8 * hi * math.log(T * 2**0.25) / lo**2 + (1 + math.pi**2 / 3) * hi for lo, hi in cliques
        ),
        "ucb_n_upper": sum(
            hi * (8 * LN_T / lo**2 + min(8 * math.log(2) / lo**2, 16) + 8) for lo, hi in cliques
        ),
    }
    assert bounds.evaluate(MEANS, T, epsilon=e, graph=PAIRS) == pytest.approx(expected, rel=1e-9)
    assert bounds.global_dp_minimax(MEANS, 1, 0.01) == pytest.approx(3 / 0.22)


some_means = st.lists(
    st.sampled_from([0, 1, 0.5, 0.5 + 1e-9]) | st.floats(1e-6, 1), min_size=1, max_size=4
)


@settings(max_examples=60)
@given(some_means, st.sampled_from([1e-12, 1e-3, 1, 800, math.inf]), st.sampled_from([1, 2**50]))
def test_no_bound_is_nan_or_negative(means, epsilon, horizon):
    values = bounds.evaluate(means, horizon, epsilon=epsilon, graph=nx.path_graph(len(means)))
    assert values.keys() == bounds.BOUNDS.keys() - {"top_m"}
    assert all(value >= 0 for value in values.values())


@given(some_means)
def test_limits_are_lai_and_robbins(means):
    expected = pytest.approx(bounds.lai_robbins(means, T), rel=1e-6)
    assert bounds.graph(means, T, nx.empty_graph(len(means))) == expected
    assert bounds.local_dp(means, T, math.inf) == expected


def test_simulated_regret_is_under_each_upper_bound():
    problem = jb.Problem(jb.Bernoulli(MEANS), graph=PAIRS)
    summary = jb.simulate([jb.UCB1(), jb.UCBNE(), jb.UCBN()], problem, horizon=T, runs=64).summary()
    limits = bounds.evaluate(MEANS, T, graph=PAIRS)
    highest = [limits[f"{name}_upper"] for name in ("ucb1", "ucb_ne", "ucb_n")]
    assert np.less(summary["mean"] + 4 * summary.se, highest).all()


def test_the_other_side_of_each_choice_in_a_bound():
    means, graph = [1, 0, 0.1, 0.2], nx.Graph([(0, 1), (2, 3), (1, 2), (1, 3)])
    # The cliques are {0, 1} and {2, 3}, and arm 1's neighbourhood is the widest.
    assert bounds.ucb_ne_upper(means, T, graph) == pytest.approx(
        8 * math.log(T * 4**0.25)
        + 8 * 0.9 * math.log(T * 3**0.25) / 0.64
        + 1.9 * (1 + math.pi**2 / 3)
    )
    assert bounds.ucb_n_upper(means, T, graph) == pytest.approx(
        8 * (LN_T + math.log(2) + 1) + 8 * 0.9 * ((LN_T + math.log(2)) / 0.64 + 1)
    )
    assert bounds.basu_local_minimax(MEANS, T, 2) == pytest.approx(
        math.sqrt(3 * T / 4) / math.expm1(2)
    )

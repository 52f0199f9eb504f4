import io
import math

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats

import jbandit as jb

MEANS = {"$^$": 0.75, "_b": 0.6, "c": 0.5}


@pytest.fixture(scope="module")
def result():
    policies = {"_$^$": jb.HybridUCB([0.1, 10, math.inf]), "ucb1": jb.UCB1()}
    yield jb.simulate(
        policies, jb.Problem(jb.Bernoulli(MEANS), cliques=[2, 1]), horizon=500, runs=6
    )
    plt.close("all")


def drawn(figure):
    figure.savefig(io.BytesIO())  # names that were read as mathematics would fail here
    return figure.axes[0]


def test_regret_draws_means_bands_and_bounds(result):
    ax = drawn(jb.plot.regret(result, bounds=["lai_robbins", "graph"], log=True))
    curves = result["ucb1"].regret.values
    np.testing.assert_allclose(ax.lines[3].get_ydata(), curves.mean(axis=0))
    top = ax.collections[3].get_paths()[0].vertices[:, 1].max()
    assert top == pytest.approx(stats.ttest_1samp(curves[:, -1], 0).confidence_interval().high)
    assert ax.lines[4].get_ydata()[-1] == jb.bounds.lai_robbins(MEANS, 500)
    assert ax.lines[5].get_ydata()[-1] == pytest.approx(jb.bounds.lai_robbins([0.75, 0.5], 500))
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert len(labels) == 6
    assert labels[4] == "lai_robbins bound (asymptotic)"
    assert len({(line.get_color(), line.get_linestyle()) for line in ax.lines}) == 6


def test_final_regret_places_infinity_and_level_lines(result):
    _, own = plt.subplots()
    ax = drawn(jb.plot.final_regret(result, ax=own, bounds=["global_dp"]))
    assert ax is own
    assert [text.get_text() for text in ax.get_xticklabels()] == ["0.1", "10", "∞"]
    means = result.summary()["mean"]
    np.testing.assert_allclose(ax.lines[0].get_ydata(), means[:3])
    np.testing.assert_allclose(ax.lines[1].get_ydata(), [means[3]] * 3)
    assert ax.lines[2].get_ydata()[0] == jb.bounds.global_dp(MEANS, 500, 0.1)


def test_pulls_names_the_arms(result):
    ax = drawn(jb.plot.pulls(result.sel(policy="ucb1")))
    np.testing.assert_allclose(
        [bar.get_height() for bar in ax.patches], result["ucb1"].pulls.mean("run")
    )
    assert ax.get_xticklabels()[0].get_text() == r"\$^\$"


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda result: jb.plot.final_regret(result, "growth"), "parameter 'growth'"),
        (lambda result: jb.plot.regret(result, bounds=["lai_robins"]), "'lai_robbins'"),
        (lambda result: jb.plot.pulls(result, by="group"), "problem with groups"),
    ],
)
def test_mistakes(result, draw, cause):
    with pytest.raises(jb.InputError, match=cause):
        draw(result)

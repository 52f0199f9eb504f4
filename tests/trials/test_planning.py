"""Calibration, sizing, and the tables and commands that a planner reads."""

import json

import numpy as np
import pytest
from scipy import stats

import jbandit as jb
from jbandit.cli import main
from jbandit.results.statistics import quantile_of, share_of

# With one look and equal shares, a trial is a two-sided test of two proportions.
ONE_LOOK = jb.BayesianTrial([400], softening=0)
NULL, EFFECT = (jb.Problem(jb.Bernoulli([0.5, rate])) for rate in (0.5, 0.6))


@pytest.mark.slow
def test_calibration_and_size_meet_the_textbook_values():
    found = jb.calibrate(ONE_LOOK, NULL, 0.05, runs=20_000)
    assert found.threshold == pytest.approx(0.975, abs=4 * (0.05 / 20_000) ** 0.5 / 2)
    assert found.error.value == pytest.approx(0.05, abs=4 * (2 * 0.05 / 20_000) ** 0.5)
    sized = jb.size_for_power(ONE_LOOK, EFFECT, 0.8, null=NULL, runs=20_000)
    textbook = 2 * 0.49 * (stats.norm.ppf([0.975, 0.8]).sum() / 0.1) ** 2
    assert sized.design.size == sized.mean_size == pytest.approx(textbook, rel=0.06)
    assert sized.power.value == pytest.approx(0.8, abs=4 * (2 * 0.16 / 20_000) ** 0.5)


@pytest.mark.parametrize(
    ("search", "cause"),
    [
        (lambda: jb.calibrate(ONE_LOOK, EFFECT), "a null needs"),
        (lambda: jb.calibrate(ONE_LOOK, NULL, 0.001, runs=100), "at least 10,000"),
        (lambda: jb.calibrate(ONE_LOOK.replace(epsilon=[1, 2]), NULL), "one value of epsilon"),
        (lambda: jb.size_for_power(ONE_LOOK, NULL), "one mean"),
        (lambda: jb.calibrate(jb.UCB1(), NULL), "expected a BayesianTrial"),
    ],
)
def test_a_search_that_cannot_work_is_refused(search, cause):
    with pytest.raises(jb.InputError, match=cause):
        search()


def test_intervals_match_scipys():
    values = np.random.default_rng(0).exponential(size=400)
    for happened in (values > 2, values > 99):
        exact = stats.binomtest(happened.sum(), 400).proportion_ci()
        assert share_of(happened)[1:] == pytest.approx(exact)
    assert quantile_of(values, 0.25)[1:] == tuple(
        stats.quantile_test(values, p=0.25).confidence_interval()
    )


@pytest.mark.slow
def test_the_command_reports_what_the_result_holds(tmp_path, capsys):
    out, plot = tmp_path / "trial.nc", tmp_path / "trial.png"
    command = "trial --means 0.3,0.5 --looks 50:220:50 --control 0 --epsilon 0.5,inf --runs 500"
    assert main([*command.split(), "--json", "--out", str(out), "--plot", str(plot)]) == 0
    rows, result = json.loads(capsys.readouterr().out)["results"], jb.load(out)
    assert [row["epsilon"] for row in rows] == [0.5, "inf"] and plot.stat().st_size
    for row, data in zip(rows, result.values(), strict=True):
        assert row["size_mean"] == pytest.approx(data.stopped_at.mean()) == sum(row["pulls_mean"])
        assert row["reasons"]["superiority"] == (data.reason == "superiority").mean()
        assert row["chosen"][1] == (data.chosen == 1).mean()
        errors = data.final_estimate - [0.3, 0.5]
        assert row["bias"] == pytest.approx(errors.mean("run").values)
        assert row["rmse"] == pytest.approx((errors**2).mean("run").values ** 0.5)
        assert data.stopped_at.max() == 220
    assert main([*command.split(), "--calibrate", "0.1"]) == 0
    assert capsys.readouterr().out.count("gives a type-I error of") == 2
    assert main([*command.split(), "--floor", "0.6"]) == 2

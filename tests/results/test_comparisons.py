"""Measures, rare runs, comparisons and tables, on arrays whose truth is known."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import jbandit as jb

PROBLEM = jb.Problem(jb.Bernoulli([0.75, 0.5, 0.25]))


def of(finals, **axes):
    """A result from each label's final regrets, whose last axis is the run."""
    dims = (*axes, "run", "round")
    arrays = {k: xr.DataArray(np.array(x)[..., None], axes, dims) for k, x in finals.items()}
    return jb.Result.from_arrays(arrays, [1000])


def within(share, expected, count):
    return abs(share - expected) < 4 * np.sqrt(expected * (1 - expected) / count)


def test_a_quantile_and_a_chance_have_scipys_intervals():
    values = np.random.default_rng(0).uniform(0, 100, (2, 400))
    result = of({"a": values}, epsilon=[1, 2])
    row = result.summary(measure=jb.Quantile(0.9), confidence=0.9).iloc[1]
    assert (row.value, row.measure) == (np.sort(values[1])[359], "90% quantile of regret")
    assert (row.low, row.high) == stats.quantile_test(values[1], p=0.9).confidence_interval(0.9)
    row, hits = result.summary(measure=jb.Above(70)).iloc[1], int((values[1] > 70).sum())
    expected = (
        hits / 400,
        *stats.beta.ppf([0.025, 0.975], [hits, hits + 1], [401 - hits, 400 - hits]),
    )
    assert (row.value, row.low, row.high) == pytest.approx(expected)
    assert "to ∞)" in result.to_markdown(measure=jb.Quantile(0.999))
    (line,) = jb.plot.final_regret(result, measure=jb.Above(70)).axes[0].lines
    np.testing.assert_allclose(line.get_ydata(), (values > 70).mean(axis=1))
    with pytest.raises(jb.InputError, match="bounds are on the mean"):
        jb.plot.regret(result, measure=jb.Quantile(0.5), bounds=["minimax"])


def test_unseen_runs_are_bounded_by_the_horizon_and_the_widest_gap():
    prior = jb.Problem(jb.Prior(lambda rng: jb.Bernoulli(rng.uniform(0.4, 0.6, 3))))
    gaussian = jb.Problem(jb.Gaussian([3, 1, 0]))
    for problem, widest in ((PROBLEM, 0.5), (prior, 1), (gaussian, 3)):
        table = jb.simulate(jb.EqualAllocation(), problem, horizon=[30, 300], runs=50).summary()
        chance = stats.beta.ppf(0.95, 1, 50)
        np.testing.assert_allclose(table.unseen, chance * (widest * table.horizon - table["mean"]))
    assert np.isnan(of({"a": [1, 2]}).summary().unseen.item())


def test_intervals_cover_though_most_samples_miss_the_stuck_runs():
    """One run in 400 loses all that it can, which is 50,000."""
    rng, samples = np.random.default_rng(0), 500
    usual, rival = rng.gamma(9, 100 / 3, (2, samples, 100))
    finals = {"a": np.where(rng.random(usual.shape) < 1 / 400, 50_000, usual), "b": rival}
    like = jb.simulate(
        jb.DPSE(1), jb.Problem(jb.Bernoulli([0.75, 0.7])), horizon=10**6, runs=1, checkpoints=[]
    )
    axes = {"sample": range(samples)}
    arrays = {
        k: xr.DataArray(x[..., None], axes, ("sample", "run", "round")) for k, x in finals.items()
    }
    result, truth = jb.Result.from_arrays(arrays, [10**6], like=like), 300 + 49_700 / 400
    own, paired = result.sel(policy="a").summary(), result.compare("a", "b")
    assert (abs(own["mean"] - truth) < 2 * own.se).mean() < 0.5
    for low, true, high in (
        (own.low, truth, own.high),
        (paired.low, truth - 300, paired.high),
        (paired.ratio_low, truth / 300, paired.ratio_high),
    ):
        assert ((low < true) & (true < high)).mean() >= 0.95


def test_the_mean_on_a_table_is_one_number_wherever_it_is_shown():
    table = jb.Problem(jb.Table([[1, 0], [0, 1], [1, 0], [0, 0]] * 4))
    result = jb.simulate([jb.EqualAllocation(), jb.UCB1()], table, horizon=16, runs=20)
    first, second = (data.external_regret[:, -1].mean().item() for data in result.values())
    assert first != result["equal-allocation"].regret[:, -1].mean()
    assert result.summary()["mean"].tolist() == pytest.approx([first, second])
    assert f" {first:g} " in repr(result) and f"| {first:.1f}" in result.to_markdown()
    assert result.compare(*result)["mean"].item() == pytest.approx(first - second)


def test_ratios_cover_the_truth_and_tests_keep_their_level():
    rng, cases = np.random.default_rng(1), 2000
    shared = rng.gamma(4, size=(cases, 3, 200)) + 3 * rng.gamma(4, size=(cases, 1, 200))
    scales = np.array([1, 10, 100])[:, None]
    base, same = ((shared + rng.gamma(4, size=shared.shape)) * scales for _ in range(2))
    finals = {"base": base, "same": same, "worse": same * np.array([1, 2, 4])[:, None]}
    result = of(finals, case=np.arange(cases), problem=list("abc"))
    pooled = result.compare("worse", "base", pool="problem")
    assert within((result.compare("same", "base", pool="problem").p < 0.05).mean(), 0.05, cases)
    each = result.compare("worse", "base").query("problem == 'c'")
    for rows, truth in ((pooled, 2), (each, 4)):
        near = abs(rows.ratio - truth) < 1.97 * rows.ratio_se
        assert within(near.mean(), 0.95, cases)
        assert ((rows.ratio_low < truth) & (truth < rows.ratio_high))[near].all()
    np.testing.assert_allclose(each.ratio, 4 * same[:, 2].mean(1) / base[:, 2].mean(1))
    table = result.sel(case=0).compare(["same", "worse"], "base")
    np.testing.assert_allclose(table.p[:3], stats.ttest_rel(same[0], base[0], axis=1).pvalue)
    ranked = sorted(table.p)
    holm = [min(max((6 - n) * q for n, q in enumerate(ranked) if q <= p), 1) for p in table.p]
    np.testing.assert_allclose(table.p_holm, holm)


def test_two_points_of_one_sweep():
    values = np.random.default_rng(2).uniform(1, 2, (2, 30))
    result = of({"a": values}, epsilon=[1, 2])
    by_dict = result.compare({"epsilon": 2}, {"policy": "a", "epsilon": 1})
    assert by_dict["mean"].item() == pytest.approx(np.mean(values[1] - values[0]))
    assert by_dict.equals(result.compare(result.sel(epsilon=2), result.sel(epsilon=1)))
    assert result.compare("a", "a").p.tolist() == [1, 1]


def test_your_own_arrays_join_a_result_and_are_saved(tmp_path):
    ours = jb.simulate(jb.UCB1(), [PROBLEM, PROBLEM], horizon=[200, 300], runs=8)
    ours = ours.sel(problem=1, horizon=200)
    theirs = jb.Result.from_arrays({"loop": np.ones((8, 200)).cumsum(axis=1) / 4}, like=ours)
    jb.concat([ours, theirs]).save(tmp_path / "r.nc")
    both = jb.load(tmp_path / "r.nc")
    assert both.compare("ucb1", "loop").ratio.item() == pytest.approx(
        ours.regret[..., -1].mean() / 50
    )
    np.testing.assert_array_equal(
        jb.plot.regret(both).axes[0].lines[1].get_ydata(), ours.regret["round"] / 4
    )
    times = both.timings().set_index("policy")
    assert (
        times.backend["ucb1"] == "native"
        and times.run["ucb1"] > 0
        and times.loc["loop"].isna().all()
    )
    for arrays, rounds, cause in (
        ({"a": [1, 2]}, None, "a row for each run"),
        ({"a": [[1, 2]]}, [5], "2 columns"),
        ({"a": [[1, np.nan]]}, None, "not all finite"),
        ({"a": [[1, 2]], "b": [[1, 2, 3]]}, None, "must end in round 2"),
    ):
        with pytest.raises(jb.InputError, match=cause):
            jb.Result.from_arrays(arrays, rounds)


def rows(text):
    return [line[2:-2].split(" | ") for line in text.splitlines() if line.startswith("| ")]


def test_a_table_against_the_arms_is_full_and_has_no_idle_column():
    problems = [jb.Problem(jb.Bernoulli([1] + [0] * (arms - 1))) for arms in (2, 3)]
    policies = {r"$\alpha=2$": jb.AdaPUCB(1, alpha=2), "$5-$10": jb.AdaPUCB(1, alpha=9)}
    result = jb.simulate(policies, problems, horizon=1000, runs=4)
    head, first, second = rows(result.to_markdown(columns="arms", bold="lowest"))
    assert head == ["policy (ε = 1)", "arms = 2", "arms = 3", "unseen", "guarantee"]
    assert (first[0], second[0]) == (r"$\alpha=2$", r"\$5-\$10")
    assert [cell.startswith("**") for cell in first[1:3] + second[1:3]] == [
        True,
        True,
        False,
        False,
    ]
    latex = result.to_latex(bold="highest").splitlines()
    assert latex[2] == r"policy ($\varepsilon$ = 1) & problem & regret & unseen & guarantee \\"
    assert ["textbf" in line for line in latex[4:8]] == [False, False, True, True]
    assert jb.plot.regret(result.sel(problem=0)).axes[0].lines[0].get_label() == r"$\alpha=2$"


def test_a_table_and_a_figure_say_whose_guarantee_is_whose():
    policies = [
        jb.PrivateLinTS([1, 9], 1e-5),
        jb.AdaCOFUL(epsilon=[1, 9]),
        jb.LDPUCB([1, 9]),
        jb.UCB1(),
    ]
    problem = jb.Linear([0.9, 0.1], np.eye(2), "bernoulli")
    result = jb.simulate(policies, problem, horizon=500, runs=8)
    text = result.to_markdown(columns="epsilon", bold="best")
    assert [row[-1] for row in rows(text)[1:]] == [
        "joint ε, δ = 1e-05, with contexts",
        "global ε, δ = 1e-06",
        "local ε",
        "none",
    ]
    assert text.count("**") == 4 and "**" not in "".join(rows(text)[-1])
    assert "± gives the standard error" in text and "standard error" in result.to_latex()
    (ax,) = jb.plot.regret(result.sel(epsilon=1)).axes
    assert ax.get_title("left") == "ε = 1" and ax.lines[0].get_label() == "DP-LinTS, δ = 1e-05"
    assert ax.get_legend().get_title().get_text() == "± 1.96 standard errors"


def test_a_guarantee_that_is_not_the_budget_is_shown_in_full():
    problem = jb.Problem(jb.Bernoulli([0.7, 0.5]), full_information=True)
    result = jb.simulate(jb.FTNL([1, 3], as_printed=True), problem, horizon=9, runs=2)
    assert rows(result.to_markdown(columns="epsilon"))[1][-1] == "global ε = 2; global ε = 6"


def test_a_formula_brings_no_html_or_link_into_markdown():
    labels = [row[0] for row in rows(of({"$a<b>c$": [1, 2], "$[a](b)$": [1, 2]}).to_markdown())]
    assert labels[1:] == [r"$a\lt b\gt c$", "$[a] (b)$"]


def test_a_parameter_called_setting_keeps_its_rows():
    table = rows(of({"a": [[1, 1], [5, 5]]}, setting=[1, 2]).to_markdown())
    assert [(row[1], row[2][0]) for row in table[1:]] == [("1", "1"), ("2", "5")]


def test_only_mathematics_passes_into_latex():
    text = of({r"$\input{x}$": [1, 2], "US$/AU$": [1, 2], "$x_1$ & y": [1, 2]}).to_latex()
    assert r"\input" not in text and r"US\$/AU\$" in text and r"$x_1$ \& y" in text


def test_panels_share_a_legend_and_their_colours():
    values = np.random.default_rng(3).uniform(1, 2, (4, 2, 30))
    result = of({k: values + n for n, k in enumerate("abcd")}, problem=list("wxyz"), epsilon=[1, 2])
    with jb.plot.paper("page"):
        ours = jb.plot.final_regret(result, panels="problem")
        theirs = jb.plot.canvas.new_figure()
        for ax, name in zip(theirs.subplots(1, 4), "wxyz", strict=True):
            jb.plot.final_regret(result.sel(problem=name), ax=ax)
    assert [ax.get_title() for ax in ours.axes] == list("wxyz")
    for figure in (ours, theirs):
        figure.draw_without_rendering()
        (legend,) = figure.legends
        assert [text.get_text() for text in legend.texts] == list("abcd")
        assert all(ax.get_position().width > 0.15 and not ax.get_legend() for ax in figure.axes)
        np.testing.assert_allclose(figure.axes[2].lines[1].get_ydata(), values[2].mean(axis=1) + 1)
    points = jb.plot.ratios(result.sel(epsilon=1), "a").axes[0].containers[0].lines[0].get_xdata()
    ratios = 1 + 1 / values[:, 0].mean(axis=1)
    np.testing.assert_allclose(points.astype(float), [*ratios, stats.gmean(ratios)])

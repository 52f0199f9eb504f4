import io
import math

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats

import jbandit as jb
from jbandit.plot import fonts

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
    assert top == pytest.approx(curves[:, -1].mean() + 1.959964 * stats.sem(curves[:, -1]))
    assert ax.lines[4].get_ydata()[-1] == jb.bounds.lai_robbins(MEANS, 500)
    assert ax.lines[5].get_ydata()[-1] == pytest.approx(jb.bounds.lai_robbins([0.75, 0.5], 500))
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert len(labels) == 6
    assert labels[4] == "Lai–Robbins bound (asymptotic)"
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
        (lambda result: jb.plot.regret(result, log="z"), "log must be"),
        (lambda result: jb.plot.paper("narrow").__enter__(), "width must be"),
        (lambda result: result.to_latex(columns="growth"), "no axis 'growth'"),
        (lambda result: jb.plot.pulls(result, by="group"), "problem with groups"),
    ],
)
def test_mistakes(result, draw, cause):
    with pytest.raises(jb.InputError, match=cause):
        draw(result)


def legend_of(owner):
    return [text.get_text() for text in owner.get_texts()]


def test_a_pdf_has_no_type_3_font_and_the_settings_stay(result):
    def pdf(figure):
        figure.savefig(file := io.BytesIO(), format="pdf")
        return file.getvalue()

    before = dict(matplotlib.rcParams)
    own = jb.plot.regret(result, ax=plt.subplots()[1])
    assert b"/Type3" in pdf(own) and b"/Type3" not in pdf(jb.plot.regret(result))
    with jb.plot.paper():
        assert b"/Type3" not in pdf(own)
        narrow = drawn(jb.plot.regret(result, bounds=["lai_robbins"]))
    assert narrow.figure.get_figwidth() == 3.25 and narrow.get_position().width > 0.7
    assert dict(matplotlib.rcParams) == before


def test_a_figure_uses_the_literatures_names_and_states_what_is_fixed(result):
    ax = jb.plot.regret(result.sel(epsilon=10)).axes[0]
    assert legend_of(ax.get_legend())[1] == "UCB1" and ax.get_title("left") == "ε = 10"
    titles = [jb.plot.title_of(name) for name in ("adap-klucb", "ldp-ts", "held-tsallis-inf")]
    assert titles == ["AdaP-KLUCB", "LDP-TS", "Held-Tsallis-INF"]


@pytest.mark.slow
def test_a_figure_leaves_out_the_defaults_of_a_wrapped_policy():
    policies = [jb.Held(jb.DiscountedUCB(), 1), jb.LocallyPrivate(jb.DiscountedUCB(xi=2), 1)]
    problems = {"easy": jb.Problem(jb.Bernoulli(MEANS))}
    wrapped = jb.simulate(policies, problems, horizon=5, runs=2).sel(problem="easy")
    ax = jb.plot.regret(wrapped).axes[0]
    assert legend_of(ax.get_legend()) == ["Held-Discounted-UCB", "LDP-Discounted-UCB, xi = 2"]
    assert ax.get_title("left") == "easy, ε = 1"


def test_many_curves_get_panels_or_shades():
    policies = {name: jb.HybridUCB([0.1, 0.3, 1, 3, 10, 30]) for name in "abcdef"}
    problem = jb.Problem(jb.Bernoulli(MEANS))
    many = jb.simulate(policies, problem, horizon=500, runs=6)
    figure = jb.plot.regret(many, bounds=["global_dp"])
    assert [len(ax.lines) for ax in figure.axes] == [7] * 6
    assert figure.axes[2].get_title() == "ε = 1" and len(legend_of(figure.legends[0])) == 7
    np.testing.assert_allclose(figure.axes[2].lines[0].get_ydata(), many["a"].regret[2].mean("run"))
    assert figure.axes[2].lines[6].get_ydata()[-1] == jb.bounds.global_dp(MEANS, 500, 1)
    ax = drawn(jb.plot.regret(many, ax=plt.subplots(layout="constrained")[1]))
    assert len({line.get_color() for line in ax.lines}) == 36
    assert len(legend_of(ax.get_legend())) == 12 and ax.get_position().width > 0.65


def test_an_axis_that_must_reach_zero_says_where_it_turns_linear(result):
    ax = drawn(jb.plot.regret(result, log="xy", bounds=["lai_robbins"]))  # which is 0 in round 1
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "symlog")
    assert "linear below" in ax.get_ylabel() and ax.get_ylim()[0] == 0
    assert jb.plot.regret(result, log=None).axes[0].get_xscale() == "linear"  # as in 0.1.0
    assert drawn(jb.plot.final_regret(result, log="y")).get_xscale() == "linear"
    assert [drawn(jb.plot.pulls(result, log=log)).get_ylim()[0] for log in (False, True)] == [0, 0]


@pytest.mark.parametrize(("over", "places"), [("gap", [0.01, 0.2]), ("arms", [2, 3])])
def test_a_bound_follows_swept_problems_and_a_curve_below_it_is_explained(over, places):
    means = {"wide": [0.7, 0.5, 0.1], "narrow": [0.51, 0.5]}
    problems = {name: jb.Problem(jb.Bernoulli(some)) for name, some in means.items()}
    swept = jb.simulate(jb.UCB1(), problems, horizon=500, runs=6)
    ax = drawn(jb.plot.final_regret(swept, over, bounds=["lai_robbins"]))
    expected = [jb.bounds.lai_robbins(means[name], 500) for name in ("narrow", "wide")]
    np.testing.assert_allclose(ax.lines[1].get_data(), [places, expected])
    assert "may lie below" in ax.get_title("left")
    above = jb.plot.regret(swept.sel(problem="wide"), bounds=["lai_robbins"])
    assert "may lie below" not in above.axes[0].get_title("left")


def test_a_name_takes_a_font_that_has_it_or_gets_one_warning(result, monkeypatch, recwarn):
    def named(*names):
        data = result["ucb1"].assign_coords(arm=list(names))
        return drawn(jb.plot.pulls(jb.Result({"ucb1": data}, result.experiment, result.problems)))

    label = named("\u2900", "b", "c").get_xticklabels()[0]  # an arrow that only STIX has
    assert label.get_text() == "\u2900" and len(label.get_fontfamily()) == 2 and not recwarn
    monkeypatch.setattr(fonts, "_family_with", lambda letter: None)
    assert named("药", "安慰剂", "c").get_xticklabels()[1].get_text() == "???"
    assert ["'药', '安慰剂'" in str(warning.message) for warning in recwarn] == [True]


def test_tables_round_at_the_margin_and_escape_their_labels(result):
    def with_regret(data, values):
        return data.assign(regret=0 * data.regret + np.array(values)[:, None])

    datasets = {
        "a_b & 5%|": with_regret(result["_$^$"], [0.5, 0.6, 0.7, 0.5, 0.6, 0.7]),
        "ucb1": with_regret(result["ucb1"], [12_345, 13_345, 14_345] * 2),
    }
    made = jb.Result(datasets, result.experiment, result.problems)
    latex = made.to_latex().splitlines()
    assert latex[6] == r"a\_b \& 5\%$|$ & $\infty$ & 0.600 $\pm$ 0.037 & 49 & none \\"
    assert latex[7].startswith(r"UCB1 &  & 13,340 $\pm$ 370 &")
    head, _, private, plain, *_ = made.to_markdown(columns="epsilon").splitlines()
    assert head.startswith("| policy | ε = 0.1 | ε = 10 | ε = ∞ |")
    assert private.startswith(r"| a\_b \& 5%\| | 0.600 ± 0.037 |") and plain.count("± 370") == 3

"""Hu (2021), chapter 5: bi-level bandits. Figs. 5.2 to 5.8, and a comparison of our own."""

from collections.abc import Mapping

import pandas as pd

import jbandit as jb
from experiments.common import curves, draw_bands, final, line_fit
from experiments.report import Report

PRIVATE = "dp-two-level-elimination"
HORIZON = 2**24  # every curve is flat by then


def equal_gaps(groups: int, size: int) -> jb.Problem:
    best, other = [0.9] + [0.55] * (size - 1), [0.55] + [0.2] * (size - 1)
    return jb.Problem(jb.Bernoulli([best] + [other] * (groups - 1)))


def graded_gaps(size: int) -> jb.Problem:
    def group(top: float, middle: float, bottom: float) -> list[float]:
        return [top] + [middle] * (size // 2) + [bottom] * (size // 2)

    return jb.Problem(jb.Bernoulli([group(0.9, 0.65, 0.4)] + [group(0.65, 0.4, 0.15)] * 3))


def run(report: Report) -> None:
    runs, played = report.size(1000, 4), []

    def play(problem: jb.Problem, epsilons: list[float]) -> jb.Result:
        policy = jb.DPTwoLevelElimination(epsilons)
        played.append(jb.simulate(policy, problem, horizon=HORIZON, runs=runs))
        return played[-1]

    def draw(number: int, about: str, results: Mapping[str, jb.Result]) -> None:
        frames = {label: curves(result) for label, result in results.items()}
        table = pd.concat(frames, names=["curve"]).reset_index("curve")
        report.table(f"fig5.{number}", table)
        caption = f"Fig. 5.{number}. {about} {runs:,} runs (10 in the thesis). T = 2²⁴ is ours."
        with report.figure(f"fig5.{number}", caption) as ax:
            draw_bands(ax, table, "round", "curve")

    def linear(name: str, where: str, results: Mapping[int, jb.Result]) -> None:
        slope, fit = line_fit(list(results), [final(r, PRIVATE).item() for r in results.values()])
        evidence = f"slope {slope:,.0f}, R² = {fit:.4f}; we ask for 0.98"
        report.claim(f"regret is linear in {name} ({where})", slope > 0 and fit >= 0.98, evidence)

    steps, ours = report.size([2, 4, 6, 8], [1, 2]), "Every gap is 0.35; the means are ours."
    by_groups = {m: play(equal_gaps(m, 2), [0.35]) for m in steps}
    draw(2, f"k = 2, ε = 0.35. {ours}", {f"m = {m}": r for m, r in by_groups.items()})
    linear("m", "Fig. 5.2", by_groups)
    by_size = {k: play(equal_gaps(2, k), [0.35]) for k in steps}
    draw(3, f"m = 2, ε = 0.35. {ours}", {f"k = {k}": r for k, r in by_size.items()})
    linear("k", "Fig. 5.3", by_size)

    m, k = report.size((4, 8), (2, 2))
    by_epsilon = play(equal_gaps(m, k), [0.05, 0.35, 100, float("inf")])
    draw(
        4,
        f"m = {m}, k = {k}. {ours}",
        {f"ε = {e}": by_epsilon.sel(epsilon=e) for e in (0.05, 0.35, 100)},
    )
    strict, mild, loose, free = final(by_epsilon, PRIVATE).values
    report.claim(
        "ε = 0.05 costs more than ε = 0.35", strict > mild, f"{strict:,.0f} against {mild:,.0f}"
    )
    evidence = f"{loose:,.0f} against {free:,.0f}; we allow 1%"
    report.claim("ε = 100 is about the non-private regret", abs(loose / free - 1) < 0.01, evidence)

    epsilons = [0.1, 0.25, 0.5, 1]
    graded = {k: play(graded_gaps(k), epsilons) for k in report.size([5, 9, 13], [1, 3])}
    for number, epsilon in enumerate(epsilons, start=5):
        chosen = {k: result.sel(epsilon=epsilon) for k, result in graded.items()}
        draw(number, f"m = 4, ε = {epsilon}.", {f"k = {k}": r for k, r in chosen.items()})
        linear("k", f"Fig. 5.{number}", chosen)

    late = max(float(r[PRIVATE].regret.diff("round").isel(round=-1).max()) for r in played)
    report.claim(
        "every curve has gone flat by 2²⁴ rounds", late == 0, f"the last step adds {late:g}"
    )
    seconds = pd.DataFrame([result.experiment["seconds"] for result in played]).sum()
    report.say(
        f"Figs. 5.2 to 5.8 took {seconds['run']:.1f} s, and {seconds['compile']:.0f} s to compile."
    )
    _comparison(report)


def _comparison(report: Report) -> None:
    problem, horizon = equal_gaps(4, 2), report.size(2**23, 2**12)
    leaping = [jb.TwoLevelElimination(), jb.TwoLevelUCB(), jb.Elimination()]
    many, few = report.size((1000, 32), (4, 4))
    result = jb.concat(
        [
            jb.simulate(report.size(leaping, leaping[1:2]), problem, horizon=horizon, runs=many),
            jb.simulate(jb.NestedUCB(), problem, horizon=horizon, runs=few),
        ]
    )
    table = result.summary()[["policy", "mean", "se", "runs"]]
    for part in ("regret_between_groups", "regret_within_groups"):
        table[part] = [float(data[part].isel(round=-1).mean()) for data in result.values()]
    report.table("comparison", table, f"Regret after {horizon:,} rounds at m = 4, k = 2")
    report.table("comparison_curves", curves(result))
    caption = (
        f"Our comparison at m = 4, k = 2, without privacy: {many:,} runs; {few} for nested-ucb. "
        "Flat elimination sees every arm, which the bi-level learner may not."
    )
    with report.figure("comparison", caption) as ax:
        jb.plot.regret(result, ax=ax, log="xy")

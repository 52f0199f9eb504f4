"""Each policy's regret over a baseline's, case by case and pooled."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from jbandit.errors import InputError
from jbandit.plot.canvas import axes
from jbandit.plot.fonts import typeset
from jbandit.plot.layout import Panel, finished
from jbandit.plot.series import COLOURS, MARKERS, fixed_in_all
from jbandit.results.axes import swept
from jbandit.results.measures import Mean
from jbandit.results.result import Result
from jbandit.results.statistics import errors_in
from jbandit.results.titles import settings_text, title_of


def ratios(
    result: Result,
    baseline: str,
    *,
    ax: Axes | None = None,
    confidence: float = 0.95,
    measure: str | None = None,
) -> Figure:
    """The ratios of `Result.compare`, with a row for each case and one for their geometric mean.

    Args:
        baseline: the label of the policy that the others are measured against.
        measure: by default, the regret that fits the problem.
    """
    rivals = [label for label in result if label != baseline]
    cases = {tuple(dict.fromkeys(swept(result[baseline]) + swept(result[x]))) for x in rivals}
    if len(cases) != 1:
        raise InputError("ratios need other policies, all swept alike; narrow the result with sel")
    pool = list(cases.pop())
    each, pooled = (
        result.compare(rivals, baseline, confidence=confidence, measure=measure, pool=over)
        for over in ([], pool)
    )
    names = [settings_text({dim: row[dim] for dim in pool}) for row in each.to_dict("records")]
    table = pd.concat([each.assign(case=names), *[pooled.assign(case="pooled")] * bool(pool)])
    ax, order = axes(ax), list(table.case.unique())
    for hue, label in enumerate(result):
        if label != baseline:
            rows, shift = (
                table[table.policy == label],
                (rivals.index(label) + 1) / (len(rivals) + 1),
            )
            factor = np.exp(errors_in(confidence) * rows.ratio_se / rows.ratio)
            ax.errorbar(
                rows.ratio,
                rows.case.map(order.index) + 0.7 * (shift - 0.5),
                xerr=np.nan_to_num([rows.ratio * (1 - 1 / factor), rows.ratio * (factor - 1)]),
                fmt=MARKERS[hue % len(MARKERS)],
                markersize=4,
                color=COLOURS[hue % len(COLOURS)],
                label=typeset(title_of(label)),
            )
    ax.axvline(1, color="#555555", linewidth=0.8)
    ax.set_yticks(range(len(order)), list(map(typeset, order)))
    ax.set(xscale="log", ylim=(len(order) - 0.5, -0.5))
    ax.set_xlabel(typeset(f"ratio to {title_of(baseline)}"))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set_xticks([], minor=True)
    notes = [settings_text(fixed_in_all(result))]
    return finished([Panel(ax, [], {})], notes, Mean().spread(confidence), inside=0)

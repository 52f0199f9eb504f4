"""The evidence behind an audit."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from jbandit.auditing.empirical.evidence import most_under_zcdp
from jbandit.auditing.empirical.report import AuditReport
from jbandit.plot.canvas import axes
from jbandit.plot.layout import Panel, finished
from jbandit.plot.series import COLOURS
from jbandit.results.titles import title_of


def audit(report: AuditReport, *, ax: Axes | None = None) -> Figure:
    """The chance of the event on each table as its threshold moves, against the most allowed.

    Under the claim, table A's chance cannot pass the dashed line: e^ε times table B's, plus
    δ, or the most that ρ allows.
    """
    ax, event = axes(ax), report.event
    seen = np.union1d(report.statistics[report.statistics >= 0], [event.threshold])
    thresholds = np.concatenate([[seen[0] - 1], seen, [seen[-1] + 1]])
    for name, colour, values in zip("AB", COLOURS[1::-1], report.statistics, strict=True):
        kept = np.sort(values[values >= 0])
        below = np.searchsorted(kept, thresholds, "right")
        chance = (below if event.at_most else len(kept) - below) / report.runs
        ax.step(thresholds - 0.5, chance, where="post", color=colour, label=f"table {name}")
    if report.claimed_epsilon < 700:
        allowed = np.exp(report.claimed_epsilon) * chance + report.delta
        label = f"the most that ε = {report.claimed_epsilon:g} allows A"
        if report.claimed_rho < np.inf:
            allowed = most_under_zcdp(chance, report.claimed_rho)
            label = f"the most that ρ = {report.claimed_rho:g} allows A"
        ax.step(
            thresholds - 0.5, allowed.clip(max=1), "--", where="post", color="#555555", label=label
        )
    ax.axvline(event.threshold, color="#999999", linestyle=":", label="the event's threshold")
    ax.set_ylim(0.5 / report.runs, 1.5)
    ax.set(
        xlabel=event.axis_label,
        ylabel="share of fresh runs",
        yscale="log",
    )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    notes = f"{title_of(report.policy)}: {report.verdict}", f"Event: {event}."
    return finished([Panel(ax, [], {})], notes)

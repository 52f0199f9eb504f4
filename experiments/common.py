"""Problems and arithmetic that several experiments share."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from scipy import stats

import jbandit as jb
from jbandit.parts import ArmSet, OneArm, Ranking

SETTINGS = {
    "setting 1": [0.75, 0.7, 0.7, 0.7, 0.7],
    "setting 2": [0.75, 0.625, 0.5, 0.375, 0.25],
}
MEDICINES = [0.75, 0.95, 0.9, 0.5]


def budget_of(kind: type) -> list[str]:
    """The name of a policy's first privacy budget, if it has one."""
    return [name for name in inspect.signature(kind).parameters if name in ("epsilon", "rho")][:1]


def played_by(policy: jb.Policy, means: list[float]) -> jb.Environment:
    """A problem on these means with the actions and feedback that a policy needs, or a river."""
    if OneArm not in (spaces := policy.action_spaces):
        if ArmSet in spaces:
            return jb.Sets(jb.Bernoulli(means), 2)
        return jb.Cascade(means, 2) if Ranking in spaces else jb.RiverSwim(3, 5)
    half = len(means) // 2
    structure: dict[str, Any] = {
        "full": {"full_information": True},
        "graph": {"cliques": [2] * half + [1] * (len(means) % 2)},
        "groups": {"groups": [len(means) - half, half]},
    }
    return jb.Problem(jb.Bernoulli(means), **structure.get(policy.feedback, {}))


def bandit(means: Iterable[float]) -> jb.Problem:
    return jb.Problem(jb.Bernoulli(list(means)))


def disjoint_cliques(count: int, size: int) -> jb.Problem:
    """Chapter 3's graph. The thesis does not state its means; these fit its curves best."""
    means = [0.5] + [0.05] * (count * size - 1)
    return jb.Problem(jb.Bernoulli(means), cliques=[size] * count)


def final(result: jb.Result, label: str) -> xr.DataArray:
    """A policy's mean regret at the horizon."""
    return result[label].regret.isel(round=-1, drop=True).mean("run")


def summaries(results: Mapping[Any, jb.Result], name: str) -> pd.DataFrame:
    """The summaries of results that differ in shape, with a column that tells them apart."""
    frames = {key: result.summary() for key, result in results.items()}
    return pd.concat(frames, names=[name]).reset_index(name).reset_index(drop=True)


def curves(result: jb.Result) -> pd.DataFrame:
    """The mean regret at each checkpoint, with its standard error."""
    table = result.to_pandas()
    keys = [column for column in table if column not in ("run", "regret")]
    runs = table.groupby(keys, sort=False, dropna=False).regret
    return runs.agg(mean="mean", se="sem").reset_index()


def line_fit(x: Any, y: Any) -> tuple[float, float]:
    """The slope and R² of the least-squares line."""
    fit = stats.linregress(np.asarray(x, float), np.asarray(y, float))
    return fit.slope, fit.rvalue**2


def power_fit(x: Any, y: Any) -> float:
    """The exponent of the power law that fits best; NaN unless every y is positive."""
    return line_fit(np.log(x), np.log(y))[0] if np.min(y) > 0 else np.nan


def draw_bands(ax: Axes, table: pd.DataFrame, x: str, by: str = "policy") -> dict[str, Any]:
    """Draw `mean` give or take twice `se` for each value of `by`, and return the colours."""
    colours = {}
    for number, (label, rows) in enumerate(table.groupby(by, sort=False)):
        colour = colours[label] = jb.plot.COLOURS[number % len(jb.plot.COLOURS)]
        marker = "osD^vP*X<>h"[number % 11] if len(rows) < 20 else ""
        dash = "-" if number < len(jb.plot.COLOURS) else ":"
        ax.plot(
            rows[x],
            rows["mean"],
            marker + dash,
            label=jb.plot.title_of(label),
            color=colour,
            markersize=4.5,
        )
        ends = rows["mean"] - 2 * rows["se"], rows["mean"] + 2 * rows["se"]
        ax.fill_between(rows[x], *ends, color=colour, alpha=0.2, linewidth=0)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25, linewidth=0.6)
    ax.set(xlabel=x, ylabel="mean regret")
    ax.legend(
        title="± 2 standard errors",
        title_fontsize="x-small",
        fontsize="small",
        frameon=False,
        loc="upper left",
        bbox_to_anchor=(1, 1),
    )
    return colours


def wheel(radius: float, people: int = 50_000, *, constant: bool = False) -> jb.Ratings:
    """Riquelme et al.'s (2018) wheel, without its slight noise. `constant` adds such a feature.

    One arm always pays 1.2 and four pay 1. Outside the radius, the arm of the quadrant pays 50.
    """
    rng = np.random.default_rng(0)
    far, turn = np.sqrt(rng.uniform(size=people)), rng.uniform(size=people)
    x, y = far * np.cos(2 * np.pi * turn), far * np.sin(2 * np.pi * turn)
    rewards = np.tile([1.2, 1, 1, 1, 1], (people, 1))
    rewards[far > radius, 1 + (4 * turn[far > radius]).astype(int)] = 50
    return jb.Ratings(
        np.column_stack([x, y, *[np.ones(people)] * constant]), rewards, unbounded=True
    )

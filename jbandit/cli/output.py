"""Results as text, JSON and pictures."""

import json
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from jbandit.results.result import Result

_MOST_ARMS = 8


def print_json(value: Any) -> None:
    """Strict JSON: ∞ is the string "inf", and an undefined number is null."""

    def strict(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: strict(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [strict(item) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            return None if math.isnan(value) else str(value)
        return value

    print(json.dumps(strict(value), allow_nan=False))


def print_table(rows: Sequence[Sequence[str]], numeric: range = range(0)) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.rjust(width) if column in numeric else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print("  ".join(cells).rstrip())


def figure_text(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:,.1f}" if 10 <= abs(value) < 1e15 else f"{value:.3g}"


def records(result: "Result") -> list[dict[str, Any]]:
    """One record for each policy and ε."""
    found = []
    for row in result.summary().to_dict("records"):
        data = result[row["policy"]]
        epsilon = row["epsilon"] if "epsilon" in data.coords else None
        means = (data.sel(epsilon=epsilon) if "epsilon" in data.dims else data).mean("run")
        record = {
            "policy": row["policy"],
            "epsilon": epsilon,
            "horizon": result.experiment["horizon"],
            "runs": row["runs"],
            "regret_mean": row["mean"],
            "regret_se": row["se"],
            "pulls_mean": means.pulls.values.tolist(),
            "engine": row["engine"],
            "guarantee": row["guarantee"],
        }
        if "group_pulls" in means:
            record["group_pulls_mean"] = means.group_pulls.values.tolist()
            for part in ("regret_between_groups", "regret_within_groups"):
                record[f"{part}_mean"] = float(means[part][-1])
        found.append(record)
    return found


def print_result(result: "Result") -> None:
    rows, data = records(result), next(iter(result.values()))
    print(f"Regret after {rows[0]['horizon']:,} rounds, over {rows[0]['runs']:,} runs")
    if (scale := result.problems[0].attrs.get("reward_range", "[0.0, 1.0]")) != "[0.0, 1.0]":
        print(f"Rewards, means and regret are rescaled from {scale} to [0, 1]")
    columns = {"regret_mean": "regret", "regret_se": "std. error"}
    if "group_pulls" in data:
        columns |= {
            "regret_between_groups_mean": "wrong group",
            "regret_within_groups_mean": "in group",
        }
    table = [["policy", "ε", *columns.values(), "engine", "guarantee"]]
    table += [
        [
            *_heading(row),
            *(figure_text(row[key]) for key in columns),
            row["engine"],
            row["guarantee"],
        ]
        for row in rows
    ]
    print_table(table, range(1, 2 + len(columns)))
    _print_pulls(rows, "pulls_mean", "arm", data.arm.values, data.means.values)
    if "group_pulls" in data:
        _print_pulls(rows, "group_pulls_mean", "group", data.group.values, None)


def _heading(row: dict[str, Any]) -> list[str]:
    return [row["policy"], "" if row["epsilon"] is None else f"{row['epsilon']:g}"]


def _print_pulls(
    rows: list[dict[str, Any]], key: str, kind: str, names: np.ndarray, means: np.ndarray | None
) -> None:
    pulls = np.array([row[key] for row in rows])
    shown = np.sort(np.argsort(-pulls.sum(axis=0), kind="stable")[:_MOST_ARMS])
    most = f" (the {len(shown)} most pulled of {len(names):,})" * (len(shown) < len(names))
    print(f"\nMean pulls of each {kind}{most}")
    table = [["policy", "ε", *map(str, names[shown])]]
    if means is not None:
        table.append(["(true mean)", "", *(f"{mean:.4g}" for mean in means[shown])])
    table += [
        [*_heading(row), *map(figure_text, p[shown])] for row, p in zip(rows, pulls, strict=True)
    ]
    print_table(table, range(1, 2 + len(shown)))


def new_figure(width: float) -> "Figure":
    from matplotlib.figure import Figure  # no pyplot, so no screen is needed

    return Figure(figsize=(width, 4.6), dpi=150, layout="constrained")

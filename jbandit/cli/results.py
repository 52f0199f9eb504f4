"""A result as the command line prints it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from jbandit.cli.output import figure_text, print_table
from jbandit.errors import counted
from jbandit.results.axes import at_horizon, chosen_measure, engines, parameters, points
from jbandit.results.decisions import values_at_one_point
from jbandit.results.outputs import BUILT_IN, Output
from jbandit.results.result import Result, after_rounds
from jbandit.results.statistics import interval
from jbandit.results.tables import guarantees
from jbandit.results.titles import measure_words, symbol
from jbandit.results.unseen import unseen

_MOST_ARMS = 8


def _printed(data: xr.Dataset) -> list[Output]:
    return [output for output in BUILT_IN if output.heading and output.name in data]


def result_rows(result: Result) -> list[dict[str, Any]]:
    """One row for each policy and point of its sweep."""
    found, measure = [], chosen_measure(result)
    for label, data in result.items():
        means = {o.name: interval(at_horizon(data, o.name)) for o in _printed(data)}
        claims, rare = guarantees(data), unseen(data, result.problems, measure, 0.95).more
        for point in points(data):
            values = {k: point[k] if k in point else data[k].item() for k in parameters(data)}
            found.append(
                {
                    "policy": label,
                    "epsilon": values.get("epsilon"),
                    "rho": values.get("rho"),
                    "parameters": values,
                    "horizon": point.get("horizon", result.experiment["horizon"]),
                    "runs": data.sizes["run"],
                    **{f"{k}_mean": v.mean.sel(point).values.tolist() for k, v in means.items()},
                    **{f"{k}_se": means[k].se.sel(point).item() for k in ("regret", measure)},
                    "unseen": rare.sel(point).item(),
                    "engine": engines(data).sel(point).item(),
                    "guarantee": claims.sel(point).item(),
                    **(_ending(data.sel(point)) if "reason" in data else {}),
                }
            )
    return found


def _ending(data: xr.Dataset) -> dict[str, Any]:
    found = values_at_one_point(data)
    chosen = list(found["chosen"].values())
    return {"size_mean": found["size"]["mean"], "reasons": found["reason"], "chosen": chosen}


def print_result(result: Result, named: Sequence[str] = ()) -> None:
    """`named` are the parameters to show beside ε."""
    rows, data = result_rows(result), next(iter(result.values()))
    horizon = result.experiment["horizon"]
    what = measure_words(measure := chosen_measure(result)).capitalize()
    print(f"{what} {after_rounds(horizon)}, over {counted(rows[0]['runs'], 'run')}")
    if (scale := result.problems[0].attrs.get("reward_range", "[0.0, 1.0]")) != "[0.0, 1.0]":
        print(f"Rewards, means and regret are rescaled from {scale} to [0, 1]")
    labels = _labels(rows, named, by_horizon=isinstance(horizon, list))

    columns = {f"{measure}_mean": "", f"{measure}_se": "std. error", "unseen": "unseen"}
    columns |= {f"{o.name}_mean": o.heading for o in _printed(data) if o.clock}
    table = [[*columns.values(), "engine", "guarantee"]]
    table += [
        [*(figure_text(row[key]) for key in columns), row["engine"], row["guarantee"]]
        for row in rows
    ]
    _print_beside(labels, table, len(columns))
    for output in _printed(data):
        if not output.clock:
            _print_by_arm(
                labels, np.array([row[f"{output.name}_mean"] for row in rows]), output, data
            )
    if stopping := [number for number, row in enumerate(rows) if "reasons" in row]:
        print("\nHow the runs ended")
        table = [["mean rounds", "reasons", "arm named most"]]
        table += [_ending_text(rows[number], data) for number in stopping]
        _print_beside([labels[0], *(labels[number + 1] for number in stopping)], table, 1)


def _ending_text(row: dict[str, Any], data: xr.Dataset) -> list[str]:
    reasons = ", ".join(f"{name} {share:.1%}" for name, share in row["reasons"].items() if share)
    arm, share = data["arm"].values[np.argmax(row["chosen"])], max(row["chosen"])
    return [figure_text(row["size_mean"]), reasons, f"{arm} {share:.1%}" if share else "none"]


def _labels(rows: list[dict[str, Any]], named: Sequence[str], by_horizon: bool) -> list[list[str]]:
    """The first columns of every table, under their headings."""
    present = [name for name in named if any(name in row["parameters"] for row in rows)]
    columns = {"policy": [row["policy"] for row in rows]}
    for name in ("epsilon", *present):
        values = (row["parameters"].get(name) for row in rows)
        columns[symbol(name)] = ["" if value is None else f"{value:g}" for value in values]
    if by_horizon:
        columns["horizon"] = [f"{row['horizon']:,}" for row in rows]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _print_beside(labels: list[list[str]], table: list[list[str]], numeric: int) -> None:
    rows = [left + right for left, right in zip(labels, table, strict=True)]
    print_table(rows, range(1, len(labels[0]) + numeric))


def _print_by_arm(
    labels: list[list[str]], values: np.ndarray, output: Output, data: xr.Dataset
) -> None:
    (kind,) = output.dims
    shown = np.sort(np.argsort(-values.sum(axis=0), kind="stable")[:_MOST_ARMS])
    most = f" (the {len(shown)} most pulled of {values.shape[1]:,})" * (
        len(shown) < values.shape[1]
    )
    print(f"\nMean {output.heading} of each {kind}{most}")
    table = [list(map(str, data[kind].values[shown]))]
    table += [list(map(figure_text, row[shown])) for row in values]
    if data["means"].dims == (kind,) and data["means"].notnull().any():
        labels = [labels[0], ["(true mean)", *[""] * len(labels[0][1:])], *labels[1:]]
        table.insert(1, [f"{mean:.4g}" for mean in data["means"].values[shown]])
    _print_beside(labels, table, len(shown))

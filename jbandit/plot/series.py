"""Splitting a result into curves, and giving each its name and look."""

import dataclasses
import json
from typing import Any

import matplotlib
import numpy as np
import xarray as xr
from matplotlib.colors import to_hex, to_rgb

from jbandit.catalogue import POLICIES
from jbandit.errors import InputError, suggestion
from jbandit.plot.fonts import typeset
from jbandit.pytree import fields_of
from jbandit.results.axes import axis_of, has_axis, parameters, points
from jbandit.results.result import Result
from jbandit.results.tables import guarantees
from jbandit.results.titles import settings_text, title_of

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
"""Okabe and Ito's palette, which people with any common colour blindness can tell apart."""

DASHES: tuple[Any, ...] = (
    *("-", "--", ":", "-."),
    *((0, (8, 2)), (0, (3, 1, 1, 1, 1, 1)), (0, (1, 3)), (0, (8, 2, 1, 2))),
)
MARKERS = "osD^vP*X"


@dataclasses.dataclass(frozen=True)
class Series:
    """One policy at one point of its sweep."""

    name: str  # the policy's
    point: dict[str, Any]
    data: xr.Dataset
    hue: int
    variant: int = 0  # which picks its dashes
    depth: float | None = None  # among many curves, its point's place from 0 to 1 picks its shade
    alone: bool = False  # whether it is of the only policy
    panel: dict[str, Any] = dataclasses.field(default_factory=dict)  # empty to be in every one

    @property
    def text(self) -> str:
        return ", ".join(filter(None, (self.name, settings_text(self.point))))

    @property
    def label(self) -> str:
        return typeset(self.text)

    @property
    def colour(self) -> str:
        return self.shaded(COLOURS[self.hue % len(COLOURS)])

    def shaded(self, colour: str) -> str:
        if self.depth is None:
            return colour
        if self.alone:
            return to_hex(matplotlib.colormaps["viridis"](0.9 - 0.9 * self.depth))
        return to_hex(tuple(1 - (0.3 + 0.7 * self.depth) * (1 - np.array(to_rgb(colour)))))

    @property
    def dash(self) -> Any:
        return DASHES[(self.variant + self.hue // len(COLOURS)) % len(DASHES)]

    @property
    def marker(self) -> str:
        return MARKERS[(self.hue + self.hue // len(COLOURS)) % len(MARKERS)]


def series(result: Result, keep: str | None = None, panels: str | None = None) -> list[Series]:
    """Split along every swept dimension but `keep`. Of several policies, each has a colour.

    Curves that differ in the axis `panels` alone look alike.
    """
    shared, alone = fixed_in_all(result, keep), len(result) == 1
    found = []
    for hue, (label, data) in enumerate(result.items()):
        own = {k: v for k, v in _fixed(data, keep).items() if k not in shared}
        # A label of the user's own is left to say what sets the policy apart, but for its δ.
        named = title_of(label) != label or label == data.attrs["policy"]
        said = {k: v for k, v in own.items() if named or k == "delta"}
        name = ", ".join(filter(None, (title_of(label), settings_text(said))))
        across = panels and axis_of(data, panels)
        for at in points(data, keep):
            point = {dim: value for dim, value in at.items() if dim != across}
            panel = {across: at[across]} if across in at else {}
            found.append(Series(name, point, data.sel(at), hue, alone=alone, panel=panel))
    if panels and not any(one.panel for one in found):
        axes = dict.fromkeys(dim for one in found for dim in one.point)
        advice = suggestion(panels, axes) if axes else "nothing else is swept"
        raise InputError(f"there is no axis {panels!r} to give panels; {advice}")
    swept, count = distinct_points(found), len({(one.hue, one.text) for one in found})

    def styled(one: Series) -> Series:
        place = swept.index(one.point) if one.point else 0
        if count > len(COLOURS) and len(swept) > (3 if count <= 12 else 1) and one.point:
            return dataclasses.replace(one, depth=place / (len(swept) - 1))
        return (
            dataclasses.replace(one, hue=place)
            if alone
            else dataclasses.replace(one, variant=place)
        )

    return list(map(styled, found))


def distinct_points(curves: list[Series]) -> list[dict[str, Any]]:
    return list({settings_text(one.point): one.point for one in curves if one.point}.values())


def fixed_in_all(result: Result, keep: str | None = None) -> dict[str, Any]:
    """What has one value in every policy, and so belongs in the figure's heading.

    A baseline with no privacy does not keep a budget out of it.
    """
    fixed = [(data, _fixed(data, keep)) for data in result.values()]

    def exempt(data: xr.Dataset, name: str) -> bool:
        private = name in data.coords or (guarantees(data) != "none").any()
        return name in ("epsilon", "rho") and not private

    return {
        name: value
        for _, own in fixed
        for name, value in own.items()
        if all(other.get(name) == value or exempt(data, name) for data, other in fixed)
    }


def _fixed(data: xr.Dataset, keep: str | None) -> dict[str, Any]:
    """A chosen problem, and the parameters with one value, unless that is a built-in default."""
    defaults = _defaults(data.attrs["policy"], json.loads(data.attrs["options"]))
    names = ["problem"] * has_axis(data, "problem") + parameters(data)
    values = {name: data[name].item() for name in names if not data[name].ndim and name != keep}
    return {name: value for name, value in values.items() if value != defaults.get(name)}


def _defaults(policy: str, options: dict[str, Any]) -> dict[str, Any]:
    """Those of a built-in policy, and of any that it wraps."""
    defaults: dict[str, Any] = {}
    for value in options.values():
        if isinstance(value, dict) and isinstance(value.get("options"), dict):
            defaults |= _defaults(**value)
    kind = POLICIES.get(policy)
    return defaults | {field.name: field.default for field in (fields_of(kind) if kind else ())}

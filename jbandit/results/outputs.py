"""Every number that a run can give, each declared once.

A declaration drives the limits, the allocation, the labels, joining and printing.
"""

import dataclasses
import functools
import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from jbandit.core.rounds import cost, regret_of


@dataclasses.dataclass(frozen=True)
class Played:
    """What some lanes gave at some checkpoints. Arrays are lane × checkpoint × …."""

    pulls: np.ndarray
    earlier: np.ndarray  # the pulls at the checkpoint before these
    records: Mapping[str, np.ndarray]
    means: np.ndarray  # lane × arm
    best_sets: np.ndarray | None  # likewise, where regret is against one
    rounds: np.ndarray  # the checkpoints
    group_of: np.ndarray  # each arm's group
    totals: Mapping[str, np.ndarray]
    means_until: Callable[[np.ndarray], np.ndarray]  # lane × arm, from each lane's last round

    @property
    def best(self) -> np.ndarray:
        return self.means.max(axis=1, keepdims=True)

    @functools.cached_property
    def best_in_group(self) -> np.ndarray:
        """For each arm, the best mean in its group."""
        return self.by_group(np.maximum, self.means)[:, self.group_of]

    def by_group(self, combine: np.ufunc, values: np.ndarray) -> np.ndarray:
        order, sizes = np.argsort(self.group_of), np.bincount(self.group_of)
        return combine.reduceat(values[..., order], sizes.cumsum() - sizes, axis=-1)


@dataclasses.dataclass(frozen=True)
class Output:
    """One variable of a result.

    Its first dimension says when it is computed: "round" at each checkpoint, "step" in every
    round, and any other at the horizon. `compute` always gives lane × checkpoint × the rest.
    """

    name: str
    dims: tuple[str, ...]
    dtype: np.dtype | type
    compute: Callable[[Played], np.ndarray]
    heading: str = ""  # under which the command line prints it, if it does
    absent: float = np.nan  # for an arm that a swept problem lacks, or a round past the horizon
    own_axes: Mapping[str, int] = dataclasses.field(default_factory=dict)  # and their lengths
    labels: tuple[str, ...] = ()  # the words that its numbers stand for in the result
    attributes: Mapping[str, str] = dataclasses.field(default_factory=dict)

    @property
    def clock(self) -> str | None:
        return self.dims[0] if self.dims[:1] in (("round",), ("step",)) else None

    def shape(self, sizes: Mapping[str, int]) -> tuple[int, ...]:
        """Its shape in one run, given the number of checkpoints, arms and so on."""
        return tuple({**sizes, **self.own_axes}[dim] for dim in self.dims)


def _choices(played: Played) -> np.ndarray:
    pulled = np.diff(played.pulls, axis=1, prepend=played.earlier)
    return np.where(pulled.any(axis=2), pulled.argmax(axis=2), -1)


def _regret(played: Played) -> np.ndarray:
    return regret_of(played.pulls, played.totals, played.means, played.best_sets, played.rounds)


def running_total(name: str, heading: str = "", *dims: str, **own_axes: int) -> Output:
    """One that an environment lacks is a dynamic regret, or one silo's. Either is the plain one."""

    def compute(played: Played) -> np.ndarray:
        return played.totals[name] if name in played.totals else _regret(played)

    return Output(name, ("round", *dims, *own_axes), float, compute, heading, own_axes=own_axes)


def read_off(name: str, dims: tuple[str, ...], dtype: np.dtype | type, **more: Any) -> Output:
    """An output that the engine reads from the run itself."""
    return Output(name, dims, dtype, lambda played: played.records[name], **more)


def of_a_stop(reasons: tuple[str, ...], fates: tuple[str, ...]) -> tuple[Output, ...]:
    fate = read_off(
        "fate",
        ("arm",),
        np.int16,
        labels=(*fates, ""),
        absent=-1,
        attributes={"fates": json.dumps(fates)},
    )
    return (
        *[fate] * bool(fates),
        read_off("stopped_at", (), np.int64),
        read_off("chosen", (), np.int32),
        read_off("reason", (), np.int16, labels=reasons),
        read_off("final_estimate", ("arm",), float),
        read_off("successes", ("arm",), float, absent=0),
    )


def of_looks(looks: int, arms: int, lanes: int) -> tuple[Output, ...]:
    """The shares are left out where they would be most of a large result."""
    shares = read_off(
        "shares_by_look", ("look_number", "arm"), np.float32, own_axes={"look_number": looks}
    )
    return read_off("looks_analysed", (), np.int32), *[shares] * (looks * arms * lanes <= 2**25)


PLAYED_MEANS = Output(
    "played_means", ("arm",), float, lambda e: e.means_until(e.records["stopped_at"][:, 0])[:, None]
)
TIMED_REGRETS = {
    name: running_total(name, name.replace("_", " "))
    for name in ("dynamic_regret", "external_regret")
}
ALWAYS = (
    Output("regret", ("round",), float, _regret, "regret"),
    Output("pulls", ("arm",), np.int64, lambda e: e.pulls, "pulls", absent=0),
)
WITH_GROUPS = (
    Output(
        "regret_between_groups",
        ("round",),
        float,
        lambda e: cost(e.pulls, e.best - e.best_in_group),
        "wrong group",
    ),
    Output(
        "regret_within_groups",
        ("round",),
        float,
        lambda e: cost(e.pulls, e.best_in_group - e.means),
        "in group",
    ),
    Output(
        "group_pulls",
        ("group",),
        np.int64,
        lambda e: e.by_group(np.add, e.pulls),
        "pulls",
        absent=0,
    ),
)
CHOICES = Output(
    "choices",
    ("step",),
    np.int32,
    _choices,
    absent=-1,
)
BUILT_IN = (*TIMED_REGRETS.values(), *ALWAYS, *WITH_GROUPS, CHOICES)

"""A log of past rounds: from arrays, a DataFrame or a file, and checked."""

import dataclasses
import os
from typing import Any

import numpy as np
import pandas as pd

from jbandit.environments.arms import rescaled, split_names
from jbandit.environments.classification import as_labels, column_of, features_of, require_same_rows
from jbandit.environments.features import as_features
from jbandit.errors import InputError, counted, listing
from jbandit.limits import MAX_ARMS, at_most, whole_number
from jbandit.readers.cells import gist
from jbandit.readers.features import read_columns
from jbandit.readers.numbers import ANY_SIZE, Scale


@dataclasses.dataclass(frozen=True)
class Logged:
    names: tuple[str, ...]
    actions: np.ndarray  # positions among the names
    rewards: np.ndarray
    chances: np.ndarray
    contexts: np.ndarray | None

    @classmethod
    def of(
        cls,
        contexts: Any,
        actions: Any,
        rewards: Any,
        chances: Any,
        arms: Any,
        to_judge: bool = True,
    ) -> "Logged":
        if chances is None:
            raise InputError(
                "the log needs the chance that each logged action had; if the actions were "
                "uniformly random, give chances=1/K"
            )
        for what, given in (("contexts", contexts), ("actions", actions), ("chances", chances)):
            require_same_rows(rewards, given, what)
        rewards = _column(rewards, "reward")
        if (rows := len(rewards)) < 2 and to_judge:
            raise InputError("a log needs at least two rows")
        chances = _column(np.full(rows, chances) if np.ndim(chances) == 0 else chances, "chance")
        contexts = features_of(contexts) if hasattr(contexts, "columns") else contexts
        contexts = None if contexts is None else np.asarray(as_features(contexts, 2, 3))
        for what, found in (("chances", chances), ("contexts", contexts)):
            if found is not None and len(found) != rows:
                raise InputError(f"there are {len(found):,} {what} for {rows:,} rewards")
        if (bad := (chances <= 0) | (chances > 1)).any():
            raise InputError(
                f"the chance in row {bad.argmax()} (counting from 0) is {chances[bad][0]:g}, but "
                "that of an action which was taken is above 0 and at most 1"
                + "; are these percentages?"
                * bool(chances.max() > 1)
            )
        by_arm = to_judge and contexts is not None and contexts.ndim == 3
        arms = np.shape(contexts)[1] if by_arm and arms is None else arms
        names, actions = _arms(*as_labels(actions, rows, "action"), arms)
        if by_arm and np.shape(contexts)[1] != len(names):
            raise InputError(f"a context has {np.shape(contexts)[1]} rows for {len(names)} arms")
        return cls(names, actions, rewards, chances, contexts)

    def take(self, rows: np.ndarray) -> "Logged":
        columns = (None if x is None else x[rows] for x in list(vars(self).values())[1:])
        return Logged(self.names, *columns)  # type: ignore[arg-type]

    def on_arms(self, names: tuple[str, ...]) -> "Logged":
        """With its actions among these arms. If none is a name of theirs, they are positions."""
        arms = (
            len(names) if set(names).isdisjoint(self.names) and self.names[0].isdecimal() else names
        )
        return dataclasses.replace(
            self, names=names, actions=_arms(self.actions, self.names, arms)[1]
        )

    @property
    def ends(self) -> tuple[float, float]:
        """What a reward can be: from 0 to 1, or further if the log has gone further."""
        return min(self.rewards.min(), 0), max(self.rewards.max(), 1)


def in_order(log: Logged, table: np.ndarray, headings: list[str], what: str) -> np.ndarray:
    """A user's table with a number for each row and arm, whose headings may be the arms."""
    if table.shape != (shape := (len(log.actions), len(log.names))):
        raise InputError(f"{what} must have the shape rows × arms, {shape}, not {table.shape}")
    named = sorted(headings) == sorted(log.names)
    return table[:, [headings.index(name) for name in log.names]] if named else table


def _column(given: Any, what: str) -> np.ndarray:
    cells = np.asarray(given)
    if cells.ndim != 1 and cells.shape[1:] != (1,):
        raise InputError(f"the {what}s must be one number a row, not {given!r:.40}")
    return np.asarray(as_features(cells.reshape(-1, 1), 2, what=f"the {what}s"))[:, 0]


def _arms(
    positions: np.ndarray, labels: tuple[str, ...], arms: Any
) -> tuple[tuple[str, ...], np.ndarray]:
    if arms is None:
        return labels, positions
    if not np.iterable(arms):
        arms = range(whole_number("the number of arms", arms, 1, MAX_ARMS))
    names = split_names(None, at_most(MAX_ARMS, "arms", arms))[1]
    place = {name: number for number, name in enumerate(names)}
    if unknown := [label for label in labels if label not in place]:
        raise InputError(
            f"the log has the action {unknown[0]!r}, but the arms are {listing(names)}; "
            "give their names, in the order of any columns, as arms="
        )
    return names, np.array([place[label] for label in labels])[positions]


def as_rewards(given: Any, scale: Scale) -> Any:
    """Outcomes on their scale, as rewards in [0, 1]. With no option set, they stay as they are."""
    if scale == Scale():
        return given
    if successes := scale.successes:
        positions, names = as_labels(given, len(given), "reward")
        if absent := successes.keys() - set(map(gist, names)):
            raise InputError(
                f"no reward is {successes[min(absent)]!r}; they are {listing(names, 8)}"
            )
        values = np.array([gist(name) in successes for name in names], float)[positions]
    else:
        values = rescaled(_column(given, "reward"), scale.reward_range)
    values = 1 - values if scale.lower_is_better else values
    return pd.Series(values, given.index) if isinstance(given, pd.Series) else values


def named_columns(
    data: Any, policy: list[Any], given: dict[str, Any], scale: Scale, options: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """The policy's columns, and the log's in the place of their names if there is `data`."""
    if data is not None:
        read = _from_file if isinstance(data, str | os.PathLike) else _from_frame
        return read(data, policy, given, scale, options)
    if options:
        raise TypeError(f"there is no argument {next(iter(options))!r} without a file")
    return None, given | {"rewards": as_rewards(given["rewards"], scale)}


def _from_file(
    path: Any, policy: list[Any], named: dict[str, Any], scale: Scale, options: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    plain, contexts, chances = Scale(ANY_SIZE), named["contexts"], named["chances"]
    further: list[tuple[Any, Any]] = [(named["rewards"], plain if scale == Scale() else scale)]
    further += [(chances, plain)] * isinstance(chances, str | int)
    further += [(name, plain if len(policy) > 1 else None) for name in policy]
    found = read_columns(path, named["actions"], contexts or (), further, **options)
    rewards, *rest = found.further
    if scale != Scale():
        rewards = rescaled(
            scale.oriented(rewards.to_numpy(), found.sheet.notes), scale.reward_range
        )
    found.sheet.finished(found, counted(len(rewards), "row"), {"rows": len(rewards)}, **found.used)
    log = {"contexts": found.features if contexts else None, "actions": found.arms}
    log["chances"] = np.asarray(rest.pop(0)) if isinstance(chances, str | int) else chances
    return pd.concat(rest, axis=1) if rest else None, log | {"rewards": np.asarray(rewards)}


def _from_frame(
    frame: Any, policy: list[Any], named: dict[str, Any], scale: Scale, options: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    if not hasattr(frame, "columns"):
        raise InputError(f"the data must be a DataFrame or a file, not {frame!r:.40}")
    if options:
        raise TypeError(f"{next(iter(options))} is an option for reading a file")

    def table(names: Any) -> Any:
        names = [names] if isinstance(names, str) else list(() if names is None else names)
        return pd.concat([column_of(frame, name) for name in names], axis=1) if names else None

    log = {name: column_of(frame, named[name]) for name in ("actions", "rewards")}
    chances = named["chances"]
    is_column = isinstance(chances, str) or (isinstance(chances, int) and chances in frame.columns)
    log["chances"] = column_of(frame, chances) if is_column else chances
    log["rewards"] = as_rewards(log["rewards"], scale)
    return table(policy), log | {"contexts": table(named["contexts"])}

"""A log of past rounds: from arrays, a DataFrame or a file, and checked."""

import dataclasses
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from jbandit.environments.arms import split_names
from jbandit.environments.classification import as_labels, column_of, require_same_rows
from jbandit.environments.features import as_features
from jbandit.errors import InputError, counted, listing
from jbandit.limits import MAX_ARMS, at_most, whole_number
from jbandit.readers.features import read_columns

_ROUNDING = 1e-3  # by which the chances of a row may miss 1, as when they are saved to 4 places


@dataclasses.dataclass(frozen=True)
class Logged:
    names: tuple[str, ...]
    actions: np.ndarray  # positions among the names
    rewards: np.ndarray
    chances: np.ndarray
    contexts: np.ndarray | None

    @classmethod
    def of(cls, contexts: Any, actions: Any, rewards: Any, chances: Any, arms: Any) -> "Logged":
        if chances is None:
            raise InputError(
                "the log needs the chance that each logged action had; if the actions were "
                "uniformly random, give chances=1/K"
            )
        for what, given in (("contexts", contexts), ("actions", actions), ("chances", chances)):
            require_same_rows(rewards, given, what)
        rewards = _column(rewards, "reward")
        if (rows := len(rewards)) < 2:
            raise InputError("a log needs at least two rows")
        chances = _column(np.full(rows, chances) if np.ndim(chances) == 0 else chances, "chance")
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
        by_arm = contexts is not None and contexts.ndim == 3
        arms = np.shape(contexts)[1] if by_arm and arms is None else arms
        names, actions = _arms(*as_labels(actions, rows, "action"), arms)
        if by_arm and np.shape(contexts)[1] != len(names):
            raise InputError(f"a context has {np.shape(contexts)[1]} rows for {len(names)} arms")
        return cls(names, actions, rewards, chances, contexts)

    def by_arm(self, given: Any, what: str) -> np.ndarray:
        """A user's table with a number for each row and arm."""
        table = np.asarray(as_features(given, 2, what=what, most=MAX_ARMS))
        if table.shape != (shape := (len(self.actions), len(self.names))):
            raise InputError(f"{what} must have the shape rows × arms, {shape}, not {table.shape}")
        headings = [str(heading) for heading in getattr(given, "columns", ())]
        named = sorted(headings) == sorted(self.names)
        return table[:, [headings.index(name) for name in self.names]] if named else table

    def fixed_policy(self, given: Any) -> np.ndarray:
        table = self.by_arm(given, "the policy's chances")
        if (bad := (table < 0).any(axis=1) | (abs(table.sum(axis=1) - 1) > _ROUNDING)).any():
            raise InputError(
                f"the policy's chances in row {bad.argmax()} (counting from 0) are "
                f"{listing(table[bad][0].tolist())}; they must be at least 0, and add up to 1"
            )
        return table / table.sum(axis=1, keepdims=True)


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
            "give their names, in the order of the columns, as arms="
        )
    return names, np.array([place[label] for label in labels])[positions]


def columns_of(
    data: Any, actions: Any, contexts: Any, numbers: Sequence[Any], options: dict[str, Any]
) -> tuple[Any, Any, list[Any]]:
    """The actions, the contexts, and the columns of numbers with these names."""
    contexts = [contexts] if isinstance(contexts, str) else contexts
    if isinstance(data, str | os.PathLike):
        skip, spellings = options.pop("skip_missing", False), options.pop("spellings", None)
        found = read_columns(data, actions, contexts or (), numbers, skip, spellings, options)  # type: ignore[arg-type]
        rows = len(found.arms)
        found.sheet.finished(found, counted(rows, "row"), {"rows": rows}, **found.used)
        return found.arms, found.features if contexts else None, list(found.numbers.T)
    if not hasattr(data, "columns"):
        raise InputError(f"the data must be a DataFrame or a file, not {data!r:.40}")
    if options:
        raise TypeError(f"{next(iter(options))} is an option for reading a file")
    for name in contexts or ():
        column_of(data, name)
    table = None if contexts is None else data[list(contexts)]
    return column_of(data, actions), table, [column_of(data, name) for name in numbers]

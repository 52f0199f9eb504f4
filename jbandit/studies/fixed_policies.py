"""The forms in which a fixed policy is given: a table, a vector of shares, or one column."""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from jbandit.environments.classification import as_labels
from jbandit.environments.features import as_features
from jbandit.errors import InputError, flag, listing
from jbandit.limits import MAX_ARMS
from jbandit.readers.cells import key
from jbandit.studies.logged import Logged, in_order

_ROUNDING = 1e-3  # by which the chances of a row may miss 1, as when they are saved to 4 places
_FORMS = (None, "arms", "chances", "shares")


class Fixed(NamedTuple):
    logged: np.ndarray  # its chance of each row's own action
    table: np.ndarray | None = None  # row × arm, if all its chances are known


def arms_of(policy: Any, actions: Any) -> Any:
    """The arms that a table or some named shares give: by their headings, or else by number."""
    if (headings := _headings(policy, len(actions))) is None:
        return np.shape(policy)[1] if np.ndim(policy) == 2 and np.shape(policy)[1] > 1 else None
    labels = set(as_labels(actions, len(actions), "action")[1])
    return next(
        (names for names in _readings(headings, labels) if labels <= set(names)), len(headings)
    )


def fixed_policy(log: Logged, policy: Any, gives: str | None) -> Fixed:
    rows = len(log.actions)
    if gives not in _FORMS:
        raise InputError(f"policy_gives must be one of {listing(_FORMS[1:])}, not {gives!r}")
    if np.ndim(policy) == 2 and np.shape(policy)[1] == 1 and len(log.names) > 1:
        policy = np.asarray(policy)[:, 0]
    headings = _headings(policy, rows)
    if np.ndim(policy) == 1 and headings is None and (gives or _form(log, policy)) != "shares":
        return _of_a_column(log, np.asarray(policy), gives or _form(log, policy))
    table = np.asarray(as_features(policy, 1, 2, what="the policy's chances", most=MAX_ARMS))
    table = np.broadcast_to(table, (rows, len(table))) if table.ndim == 1 else table
    named = (x for x in _readings(headings or [], log.names) if sorted(x) == sorted(log.names))
    table = in_order(log, table, next(named, []), "the policy's chances")
    if (bad := (table < 0).any(axis=1) | (abs(table.sum(axis=1) - 1) > _ROUNDING)).any():
        raise InputError(
            f"the policy's chances in row {bad.argmax()} (counting from 0) are "
            f"{listing(table[bad][0].tolist())}; they must be at least 0, and add up to 1"
        )
    table = table / table.sum(axis=1, keepdims=True)
    return Fixed(table[np.arange(rows), log.actions], table)


def _headings(policy: Any, rows: int) -> list[str] | None:
    """Those of a DataFrame, or the index of a Series that is too short to be a column."""
    if hasattr(policy, "columns"):
        return list(map(str, policy.columns)) if len(policy.columns) > 1 else None
    return list(map(str, policy.index)) if hasattr(policy, "iloc") and len(policy) != rows else None


def _readings(headings: list[str], arms: Iterable[str]) -> list[list[str]]:
    """The headings, and what is left of them without what they share, as of p_old and p_new."""
    shared = map(os.path.commonprefix, (headings, [x[::-1] for x in headings]))
    start, end = (len(letters.rstrip("0123456789")) for letters in shared)
    found = [headings, *([x[start : len(x) - cut] for x in headings] for cut in (0, end))]
    spelt = {key(arm): arm for arm in arms}
    return found + [[spelt.get(key(x), x) for x in reading] for reading in found]


def _form(log: Logged, values: Any) -> str:
    if len(values := np.asarray(values)) != len(log.actions):
        return "shares"
    names = as_labels(values, len(values), "policy's value")[1]
    numbers = values.dtype.kind in "biuf" and bool(((values >= 0) & (values <= 1)).all())
    fits = {"arms": set(names) <= set(log.names) or not numbers, "chances": numbers}
    fits["shares"] = numbers and len(values) == len(log.names)
    if len(forms := [form for form in fits if fits[form]]) > 1:
        ways = " or ".join(flag("policy_gives", form) for form in forms)
        raise InputError(f"the policy could be its {' or its '.join(forms)}; say which with {ways}")
    return forms[0]


def _of_a_column(log: Logged, values: np.ndarray, gives: str) -> Fixed:
    if len(values) != (rows := len(log.actions)):
        raise InputError(f"the policy has {len(values):,} {gives} for {rows:,} rows")
    if gives == "chances":
        chances = np.asarray(as_features(values[:, None], 2, what="the policy's chances"))[:, 0]
        if (bad := (chances < 0) | (chances > 1)).any():
            raise InputError(f"the policy's chance in row {bad.argmax()} (from 0) is not in [0, 1]")
        return Fixed(chances)
    positions, names = as_labels(values, rows, "policy's arm")
    if unknown := [name for name in names if name not in log.names]:
        raise InputError(
            f"the policy takes the arm {unknown[0]!r}, but the log's are {listing(log.names)}; "
            "if that is an arm too, list them all as arms="
        )
    chosen = np.array(list(map(log.names.index, names)))[positions]
    return Fixed(1.0 * (chosen == log.actions), chosen[:, None] == np.arange(len(log.names)))

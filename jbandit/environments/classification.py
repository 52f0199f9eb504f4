"""A labelled table as a bandit."""

import os
import sys
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core.environment import Environment
from jbandit.core.plan import State
from jbandit.core.setting import Support
from jbandit.core.traits import Traits
from jbandit.environments.arms import check_arms, is_no_name
from jbandit.environments.features import as_features
from jbandit.environments.words import with_dummies
from jbandit.errors import InputError, suggestion, warn
from jbandit.random.streams import Stream


class DrawsRows(Environment):
    """Each round draws a row, and shows its features. An arm pays just what is `expected`."""

    features: Any

    def context(self, state: State, t: Array, stream: Stream) -> Array:
        return (stream.uniform() * len(self.features)).astype(int)

    def shown(self, context: Array) -> Array:
        return jnp.asarray(self.features)[context]

    def step(
        self, state: State, t: Array, context: Array, action: Array, stream: Stream
    ) -> tuple[State, Array]:
        return state, self.expected(state, t, context)[action]


class Classification(DrawsRows):
    """Each round draws a row of a table, and the arm that names its label pays 1.

    The arms are the distinct labels, in sorted order, and regret is the number of mistakes. A
    policy sees the row's features, and a linear one gives each arm a model of its own.

    Args:
        X: the features, as rows × d or as a DataFrame. For a file, see `read_classification`.
            Each word in a DataFrame's column of words gets a column, and stderr says so.
        labels: a label for each row, or the name of their column in a DataFrame.
        standardise: give each column the mean 0 and the variance 1, add a constant column, and
            then give each row the length 1. Policies' defaults suit that scale.

    Examples:
        >>> Classification([[0.2, 1], [0.9, 1], [0.8, 1]], ["well", "ill", "ill"]).names
        ('ill', 'well')
    """

    labels: Any  # as positions among the arms

    support = Support.COINS

    def __init__(self, X: Any, labels: Any, *, standardise: bool = False) -> None:
        if isinstance(X, str | os.PathLike):
            raise InputError("for a file, use jbandit.read_classification(path, label_column=...)")
        if hasattr(X, "columns") and np.ndim(labels) == 0:
            X, labels = X.drop(columns=column_of(X, labels).name), X[labels]
        features = features_of(X) if hasattr(X, "columns") else np.asarray(as_features(X, 2))
        require_same_rows(X, labels, "labels")
        labels, names = as_labels(labels, len(features), "label")
        if len(names) > max(len(labels) / 2, 20):
            warn(f"{len(labels):,} rows have {len(names):,} labels; is that the right column?")
        features = standardised(features) if standardise else features
        self.assign(features=features, labels=labels, names=names)

    def expected(self, state: State, t: Array, context: Array) -> Array:
        return jnp.arange(len(self.names)) == jnp.asarray(self.labels)[context]

    def _traits(self) -> Traits:
        return super()._traits().but(trusted=type(self) is Classification)


def features_of(frame: Any) -> np.ndarray:
    features, notes = with_dummies(frame, "the DataFrame")
    for note in notes:
        print(f"jbandit: {note}", file=sys.stderr)
    return features


def standardised(features: np.ndarray) -> np.ndarray:
    varying = features[:, np.ptp(features, axis=0) > 0]
    scores = (varying - varying.mean(axis=0)) / varying.std(axis=0)
    rows = np.column_stack([scores, np.ones(len(features))])
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def column_of(frame: Any, name: object) -> Any:
    found = list(frame.columns).count(name)
    if found != 1:
        advice = "rename all but one" if found else suggestion(str(name), map(str, frame.columns))
        raise InputError(f"{found or 'no'} columns are called {name!r}; {advice}")
    return frame[name]


def require_same_rows(first: Any, second: Any, what: str) -> None:
    """Rows are matched by position, which is wrong for pandas objects in different orders."""
    ours, theirs = (getattr(x, "index", None) for x in (first, second))
    if hasattr(ours, "equals") and hasattr(theirs, "equals") and not ours.equals(theirs):  # type: ignore[union-attr]
        raise InputError(f"the {what} have another index than the rest; align them, or use .values")


def as_labels(given: Any, rows: int, what: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each row's position among the distinct labels, and their names in sorted order."""
    import pandas as pd  # slow to import

    if np.shape(given) not in ((rows,), (rows, 1)):
        raise InputError(f"{rows:,} rows need as many {what}s, not shape {np.shape(given)}")
    positions, labels = pd.factorize(np.asarray(given, object).ravel(), sort=True)
    absent = np.array([isinstance(x, str) and is_no_name(x, labels) for x in labels] + [True])
    if (missing := absent[positions]).any():
        raise InputError(f"the {what} in row {missing.argmax()} (counting from 0) is missing")
    names = tuple(str(int(x) if isinstance(x, float) and x.is_integer() else x) for x in labels)
    if len(set(names)) < len(names):
        raise InputError(f"some {what}s are both a number and text, as 1 and '1'; make them alike")
    check_arms(len(names), names)
    return positions.astype(np.int64), names

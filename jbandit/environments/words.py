"""Features that are words. Each word of a column gets a column of its own."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from jbandit.environments.arms import NO_NAME
from jbandit.environments.features import as_features, check_width
from jbandit.errors import InputError, flag, listing
from jbandit.limits import check_size

_MOST_WORDS = 200  # in one column
_LIKE_A_NUMBER = re.compile(r"[-+−$€£]?[\d.,\s'’]*\d[\d.,\s'’]*([eE][-+]?\d+)?[%€]?")


def holds_words(cells: Iterable[object]) -> bool:
    """Whether most of a column is words. One word among numbers is a mistake, and no feature."""
    given = [cell for cell in cells if not (isinstance(cell, str) and cell in NO_NAME)]
    kinds = Counter(isinstance(x, str) and not _LIKE_A_NUMBER.fullmatch(x) for x in given)
    return kinds[True] > kinds[False]


def with_dummies(frame: Any, source: object) -> tuple[np.ndarray, list[str]]:
    """A DataFrame's features as numbers, and a note of any words. A missing word is a word too."""
    import pandas as pd  # slow to import

    pieces, said = [], []
    for name, cells in frame.items():
        if cells.dtype == "category" or (cells.dtype.kind == "O" and holds_words(cells.dropna())):
            words = cells.astype(object).where(cells.notna(), "").map(str)
            if (count := words.nunique()) > min(max(len(words) / 2, 10), _MOST_WORDS):
                raise InputError(
                    f"{source}: the column {name!r} has {count:,} different words in "
                    f"{len(words):,} rows, like an identifier; leave it out, as by listing the "
                    f"others in {flag('feature_columns')}, or first merge its rare words"
                )
            cells = pd.get_dummies(words, prefix=name)
            said.append(f"{name} ({count})")
        pieces.append(cells)
    if not pieces:
        return np.empty(frame.shape), []
    table = pd.concat(pieces, axis=1)
    check_width(table.shape[1])
    check_size(table.size, "use fewer rows or columns of features")
    plain = all(kind.kind in "biuf" and isinstance(kind, np.dtype) for kind in table.dtypes)
    features = np.asarray(as_features(table.astype(float) if plain else table, 2))
    return features, [f"gave each word a column in {listing(said, 12)}"] * bool(said)

"""Taking features from a user: as finite numbers, within the limits, or not at all."""

from numbers import Real
from typing import Any

import jax.numpy as jnp
import numpy as np

from jbandit._jax.settings import is_traced, own_settings
from jbandit.core.parameters import Numbers
from jbandit.errors import InputError
from jbandit.limits import MAX_FEATURE_SIZE, MAX_FEATURES, whole_number


def as_features(
    given: Any, *dimensions: int, what: str = "the features", most: int = MAX_FEATURES
) -> Numbers:
    """A float64 array with one of these numbers of dimensions. The last axis is the columns."""
    if is_traced(given):
        with own_settings():
            cells: Any = jnp.asarray(given, float)
    else:
        try:
            cells = np.asarray(given.toarray() if hasattr(given, "toarray") else given)
        except ValueError:
            raise InputError(f"{what} must have rows of equal length") from None
    if cells.ndim not in dimensions or not cells.size:
        forms = " or ".join(
            ("a flat list", "a table", "a stack of tables")[n - 1] for n in dimensions
        )
        raise InputError(f"{what} must be {forms} of numbers, but have shape {cells.shape}")
    check_width(cells.shape[-1], most)
    if is_traced(cells):
        return cells

    def refuse(bad: np.ndarray, cause: str) -> None:
        if bad.any():
            *rows, column = place = np.unravel_index(bad.argmax(), bad.shape)
            heading = repr(given.columns[column]) if hasattr(given, "columns") else column
            where = [
                f"{name} {n}" for name, n in zip(("set", "row")[-len(rows) :], rows, strict=False)
            ]
            raise InputError(
                f"{what} have {cells[place]!s:.40} in {', '.join([*where, f'column {heading}'])} "
                f"(counting from 0); {cause}"
            )

    if cells.dtype.kind not in "biuf":
        cells = np.asarray(given, object)
        refuse(np.vectorize(_is_missing)(cells), _FOR_MISSING)
        refuse(~np.vectorize(lambda cell: isinstance(cell, Real | np.bool_))(cells), _FOR_TEXT)
    cells = np.asarray(cells, float)
    if not max(cells.max(), -cells.min()) <= MAX_FEATURE_SIZE:
        refuse(np.isnan(cells), _FOR_MISSING)
        refuse(abs(cells) > MAX_FEATURE_SIZE, f"rescale it to under {MAX_FEATURE_SIZE:g}")
    return cells


def split_by_arm(features: np.ndarray, arms: int) -> np.ndarray:
    """Rows that hold each arm's features in turn, as rows × arms × d."""
    if features.ndim == 2 and features.shape[1] % arms:
        raise InputError(f"{features.shape[1]} features cannot be split evenly among {arms} arms")
    return features.reshape(len(features), arms, -1) if features.ndim == 2 else features


_FOR_MISSING = "fill in what is missing, or drop those rows"
_FOR_TEXT = (
    "that is not a number, so mend it, or give each word a column, as pandas.get_dummies does"
)


def _is_missing(cell: object) -> bool:
    return cell is None or str(cell) in ("nan", "<NA>", "NaT")


def check_width(features: int, most: int = MAX_FEATURES) -> None:
    advice = "; keep the strongest, or project them on fewer, as by PCA"
    whole_number("the number of features", features, 1, most, advice)

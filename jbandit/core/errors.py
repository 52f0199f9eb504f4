"""Telling users that something is wrong."""

import difflib
import inspect
import warnings
from collections.abc import Iterable


class InputError(ValueError):
    """The request or one of its files is wrong. The message says why, in one line."""


def warn(message: str) -> None:
    """Warn at the user's own line, however deep in jbandit the cause was found."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("jbandit."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)


def suggestion(name: str, known: Iterable[str]) -> str:
    """Finish a complaint about `name` with the nearest known name, or with all of them."""
    known = list(known)
    nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.5)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {listing(known, 12)}"


def listing(names: Iterable[object], most: int = 5) -> str:
    """Quote the first few names, and count the rest."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest

"""The error for a user's mistake, and the checks that several entry points share."""

import difflib
import numbers
import os
from collections.abc import Iterable
from pathlib import Path

MAX_ARMS = 1_000_000
MAX_HORIZON = 2**50


class InputError(ValueError):
    """The request or one of its files is wrong. The message says why, in one line."""


def whole_number(what: str, value: object, low: int, high: int, advice: str = "") -> int:
    """Return `value` as an int in [low, high]. A float such as 1e5 is accepted."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value % 1 != 0:
        raise InputError(f"{what} must be a whole number, not {value!r}")
    number = int(value)  # type: ignore[call-overload]
    if number < low:
        raise InputError(f"{what} must be at least {low:,}, not {number:,}")
    if number > high:
        raise InputError(f"{what} is {number:,}, past the limit of {high:,}{advice}")
    return number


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


def writable(path: str | os.PathLike[str]) -> Path:
    """Check that a file could be created at `path`, before any work is spent on its contents."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder; give a file name")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {path.parent} does not exist")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: the folder {path.parent} is read-only")
    return path

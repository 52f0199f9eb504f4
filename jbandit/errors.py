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
    """Finish a complaint about `name` with every near name, or else with all the known ones."""
    known = list(known)
    likeness = {k: difflib.SequenceMatcher(None, name.lower(), k.lower()).ratio() for k in known}
    enough = max(max(likeness.values(), default=0) - 0.15, 0.5)
    near = sorted((k for k in known if likeness[k] >= enough), key=lambda k: -likeness[k])
    return (
        f"did you mean {' or '.join(map(repr, near[:6]))}?"
        if near
        else f"choose from {listing(known, 12)}"
    )


def listing(names: Iterable[object], most: int = 5) -> str:
    """Quote the first few names, and count the rest."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def flag(option: str, value: object = None) -> str:
    """An option as it is written on the command line and in Python."""
    if value is None:
        return f"--{option.replace('_', '-')} ({option}=)"
    word = {True: "yes", False: "no"}[value] if isinstance(value, bool) else value
    return f"--{option.replace('_', '-')} {word} ({option}={value!r})"

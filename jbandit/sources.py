"""Whether jbandit's code is still what its files held when it was first imported."""

import inspect
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import is_dataclass
from functools import cached_property
from typing import Any

_TRACED = "_jax _native core engine environments numerics policies privacy random trials auditing"
_LIBRARIES = {"jbandit", "jax", "jaxlib", "numpy", "scipy", "chex", *sys.stdlib_module_names}
_LIBRARIES -= {"functools", "unittest"}  # whose objects stand for somebody else's code


def _files(folder: str) -> Iterator[tuple[str, int, int, int]]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            facts = entry.stat()
            yield entry.path, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _files(entry.path)


def _on_disk() -> list[Any]:
    folder = __file__.rpartition(os.sep)[0]
    return list(_files(folder)) if os.access(folder, os.R_OK) else []  # or it is in an archive


_AT_FIRST = _on_disk()
_described: dict[tuple[int, ...], tuple[str | None, object]] = {}


def fingerprint() -> str | None:
    """What tells this code from any other. None if a file has changed, or a function is patched."""
    if not _AT_FIRST or _on_disk() != _AT_FIRST:
        return None
    prefixes, owners = tuple(f"jbandit.{part}" for part in _TRACED.split()), []
    for name in sorted(name for name in list(sys.modules) if name.startswith(prefixes)):
        values = list(vars(module := sys.modules[name]).values())
        owners += [module, *(x for x in values if isinstance(x, type) and x.__module__ == name)]
    members = [item for owner in owners for item in list(vars(owner).items())]
    if (places := tuple(id(value) for _, value in members)) not in _described:
        _described[places] = _describe(members), members  # which keeps those places taken
    return _described[places][0]


def _describe(members: list[tuple[str, Any]]) -> str | None:
    found = [repr(_AT_FIRST)]
    for key, value in members:
        if key == "__new__" or (key.startswith("__") and not callable(value)):  # Python's own
            continue
        homes = list(_homes(value))
        if not _LIBRARIES.issuperset(home.partition(".")[0] for home in homes):
            return None
        plain = isinstance(value, int | float | str | tuple) or is_dataclass(value)
        found.append(f"{key} {homes} {value if plain else getattr(value, '__qualname__', None)}")
    return re.sub(r" at 0x\w+", "", "\n".join(found))


def _homes(value: Any) -> Iterator[str]:
    """The modules in which a value's code was written, and the code of all that it wraps."""
    inner = getattr(value, "__dict__", {})
    if isinstance(value, property | cached_property | classmethod | staticmethod):
        yield from _homes(inner.get("func") or getattr(value, "fget", None) or value.__func__)  # type: ignore[union-attr]
    elif inspect.isfunction(value):
        yield value.__globals__.get("__name__", "")
    else:
        kind = value if callable(value) else type(value)
        yield getattr(kind, "__module__", None) or "builtins"
    if callable(value) and "__wrapped__" in inner:
        yield from _homes(inner["__wrapped__"])

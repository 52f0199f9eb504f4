"""Keeping compiled programs from one command to the next."""

import contextlib
import os
import re
import sys
from pathlib import Path

_FAILURE = re.compile(r"Error (?:reading|writing) persistent compilation cache entry for '(\w+)'")


def turn_on() -> Path | None:
    """Start JAX's persistent cache, unless the user has set it up or JAX is already loaded."""
    if "jax" in sys.modules or "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return None
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jbandit"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    if not os.access(folder, os.W_OK):
        return None
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    os.environ["JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES"] = "-1"
    return folder


def heal(folder: Path, warning: str) -> bool:
    """If JAX warns of an entry that was cut short, delete it, and return True.

    JAX never replaces an entry, and names only its function. So all of that function's entries go.
    """
    if not (failure := _FAILURE.match(warning)):
        return False
    for entry in folder.glob(f"{failure[1]}-*"):
        with contextlib.suppress(OSError):
            entry.unlink()
    return True

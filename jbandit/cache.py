"""Where compiled code is kept. The command line needs to know before it loads JAX."""

import os
from pathlib import Path


def cache_folder() -> Path | None:
    """The folder, made if need be, or None if this user cannot write there."""
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jbandit"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return folder if os.access(folder, os.W_OK) else None

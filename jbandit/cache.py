"""Keeping compiled code on disk. The command line needs the folder before it loads JAX."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path

MOST_BYTES = 2**28


def cache_folder() -> Path | None:
    """The folder, made if need be, or None if this user cannot write there."""
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jbandit"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return folder if os.access(folder, os.W_OK) else None


def kept(folder: Path | None, key: bytes, make: Callable[[], bytes]) -> bytes:
    """What `make` gave for this key, now or earlier.

    An entry starts with a digest of its name and its content, so a bad one is never used.
    """
    if folder is None:
        return make()
    path = folder / hashlib.sha256(key).hexdigest()

    def sealed(content: bytes) -> bytes:
        return hashlib.sha256(path.name.encode() + content).digest() + content

    with contextlib.suppress(OSError):
        if (entry := path.read_bytes()) == sealed(entry[32:]):
            os.utime(path)
            return entry[32:]
    content = make()
    with contextlib.suppress(OSError):  # a full or read-only disk costs only time
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_bytes(sealed(content))
        trim(folder)
    return content


def trim(folder: Path) -> None:
    """Delete a folder's oldest files, until the rest come to the limit."""
    with contextlib.suppress(OSError):  # another process may be trimming too
        files, total = [(x.stat(), x.path) for x in os.scandir(folder) if x.is_file()], 0
        for facts, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
            if (total := total + facts.st_size) > MOST_BYTES:
                Path(path).unlink()

"""Writing files without losing anything."""

import os
import uuid
from pathlib import Path

from jbandit.core.errors import InputError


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


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    """Replace the file in one step, so that a crash or a full disk leaves the old one whole."""
    path = path.resolve()
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)

"""Starting and ending the process, and keeping its compilations for the next."""

import atexit
import contextlib
import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from jbandit.cache import cache_folder, trim
from jbandit.cli.arguments import parse
from jbandit.errors import InputError

_FAILURE = re.compile(r"Error (?:reading|writing) persistent compilation cache entry for '(\w+)'")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 2 for a mistake in the request, 1 for I/O."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a console may lack ε
    atexit.register(gc.freeze)  # collecting JAX's objects on the way out takes half a second
    if "jax" not in sys.modules:  # the process is ours, and importing and tracing make many objects
        gc.set_threshold(100_000, 50, 100)
    resumable = False
    try:
        arguments = parse(sys.argv[1:] if argv is None else argv)
        resumable = arguments.command == "run" and arguments.resume
        folder = _turn_on_cache()
        from jbandit.cli import commands  # loads JAX, which --help should not wait for

        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _on_warning(str(message), folder)
            commands.COMMANDS[arguments.command](arguments)
        sys.stdout.flush()
    except InputError as error:
        _complain(f"error: {error}")
        return 2
    except BrokenPipeError:
        os._exit(1)
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        _complain(f"error: {error.strerror or error}{where}", resumable)
        return 1
    except KeyboardInterrupt:
        _complain("interrupted", resumable)
        os._exit(130)  # without waiting for a compilation; every file is written atomically
    return 0


def _on_warning(message: str, cache_folder: Path | None) -> None:
    if not (cache_folder and _heal_cache(cache_folder, message)):
        _complain(f"warning: {message}")


def _complain(message: str, resumable: bool = False) -> None:
    advice = "; finished work is kept, and the same command goes on" * resumable
    print(f"jbandit: {' '.join(message.split())}{advice}", file=sys.stderr, flush=True)


def _turn_on_cache() -> Path | None:
    """Start JAX's persistent cache, unless the user has set it up or JAX is already loaded."""
    if "jax" in sys.modules or "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return None
    if (folder := cache_folder()) is None:
        return None
    trim(folder)
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    os.environ["JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES"] = "-1"
    return folder


def _heal_cache(folder: Path, warning: str) -> bool:
    """If JAX warns of an entry that was cut short, delete it, and return True.

    JAX never replaces an entry, and names only its function. So all of that function's entries go.
    """
    if not (failure := _FAILURE.match(warning)):
        return False
    for entry in folder.glob(f"{failure[1]}-*"):
        with contextlib.suppress(OSError):
            entry.unlink()
    return True

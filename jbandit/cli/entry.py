"""Starting and ending the process."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from jbandit.cli import cache
from jbandit.cli.arguments import parse
from jbandit.errors import InputError


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 2 for a mistake in the request, 1 for I/O."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a console may lack ε
    atexit.register(gc.freeze)  # collecting JAX's objects on the way out takes half a second
    resumable = False
    try:
        arguments = parse(sys.argv[1:] if argv is None else argv)
        resumable = arguments.command == "run" and arguments.resume
        folder = cache.turn_on()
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
    if not (cache_folder and cache.heal(cache_folder, message)):
        _complain(f"warning: {message}")


def _complain(message: str, resumable: bool = False) -> None:
    advice = "; finished work is kept, and the same command goes on" * resumable
    print(f"jbandit: {' '.join(message.split())}{advice}", file=sys.stderr, flush=True)

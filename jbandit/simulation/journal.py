"""Keeping tiles on disk, so that a long simulation can go on after a break."""

import contextlib
import io
import json
import shutil
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from jbandit import __version__
from jbandit.errors import InputError
from jbandit.results.files import write_atomically
from jbandit.results.join import difference
from jbandit.simulation.driver import Way


class Journal:
    """The folder FILE.partial beside a result file: the settings, and a file for each tile.

    Tiles are stored by lane, so a resume may use other cores, devices or hosts.
    """

    def __init__(self, out: Path, settings: dict[str, str]) -> None:
        self._out, self._settings = out, settings
        self._folder = out.with_name(out.name + ".partial")
        self._manifest = self._folder / "settings.json"
        if self._folder.is_file():
            raise InputError(f"cannot resume: {self._folder} is a file; move it away")

    @property
    def finished(self) -> bool:
        """Whether the result is saved. An empty file, as mktemp makes, only holds its place."""
        return self._out.exists() and self._out.stat().st_size > 0

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Wait for any other command on this folder, and clear it away once there is a result."""
        lock, told = filelock.FileLock(self._folder / "lock"), False
        while not self.finished:
            try:
                self._folder.mkdir(exist_ok=True)
                lock.acquire(timeout=1)
                break
            except NotImplementedError:  # a file system with no locks
                break
            except FileNotFoundError:  # the other command has just finished
                continue
            except filelock.Timeout:
                if not told:
                    self._check_settings()
                    print(
                        f"jbandit: waiting for another command that works on {self._out}",
                        file=sys.stderr,
                    )
                told = True
        ours = lock.is_locked or told or not self.finished
        try:
            yield
        finally:
            lock.release()
        if ours:
            self.discard()

    def begin(self) -> None:
        """Check the folder's settings, or write ours in a new one."""
        if not self._check_settings():
            self._folder.mkdir(exist_ok=True)
            write_atomically(self._manifest, json.dumps(self._settings, indent=1).encode())

    def add(self, job: int, lanes: np.ndarray, arrays: dict[str, np.ndarray]) -> None:
        self._write(".npz", job, lanes, arrays)
        (self._folder / f"{job}-{lanes[0]}.paused").unlink(missing_ok=True)

    def pause(self, job: int, lanes: np.ndarray, way: Way) -> None:
        state = {f"state {number}": x[: len(lanes)] for number, x in enumerate(way.state)}
        state |= {} if way.pulls is None else {"pulls": way.pulls[: len(lanes)]}
        place = {"row": way.row, "passed": way.passed, "version": __version__}
        self._write(".paused", job, lanes, way.outputs, **state, **place)

    def __iter__(self) -> Iterator[tuple[int, np.ndarray, dict[str, np.ndarray]]]:
        """The finished tiles."""
        return (tile[:3] for tile in self._read("*.npz"))

    def paused(self) -> Iterator[tuple[int, np.ndarray, Way]]:
        """The tiles that were under way. Another version's state may mean something else."""
        for job, lanes, outputs, more in self._read("*.paused"):
            if more["version"] == __version__:
                state = [array for name, array in more.items() if name.startswith("state ")]
                row, passed = int(more["row"]), int(more["passed"])
                yield job, lanes, Way(row, passed, [outputs], more.get("pulls"), state)

    def _write(self, kind: str, job: int, lanes: np.ndarray, outputs: Any, **more: Any) -> None:
        # Outputs have the user's names, which could be those of savez's own arguments.
        more |= {f"output {name}": array[: len(lanes)] for name, array in outputs.items()}
        np.savez(content := io.BytesIO(), job=job, lanes=lanes, **more)
        write_atomically(self._folder / f"{job}-{lanes[0]}{kind}", _with_crc(content.getvalue()))

    def _read(self, pattern: str) -> Iterator[tuple[int, np.ndarray, Any, Any]]:
        for path in self._folder.glob(pattern):
            content = b""
            with contextlib.suppress(OSError):
                content = path.read_bytes()
            if len(content) <= 4 or content != _with_crc(content[:-4]):
                continue  # a damaged tile is played again
            more = dict(np.load(io.BytesIO(content[:-4])))
            job, lanes = int(more["job"]), more["lanes"]
            names = (name for name in more if name.startswith("output "))
            yield job, lanes, {name.removeprefix("output "): more[name] for name in names}, more

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _check_settings(self) -> bool:
        """Refuse a folder of another request. Return whether it has settings at all."""
        try:
            kept = {str(k): str(v) for k, v in json.loads(self._manifest.read_bytes()).items()}
        except (FileNotFoundError, ValueError, AttributeError):
            if any(self._folder.glob("*-*.*")):
                raise InputError(
                    f"cannot resume: {self._manifest} is missing or damaged, so the work beside it "
                    "cannot be matched to a request; delete that folder to start again"
                ) from None
            return False
        require_same_settings(self._folder, kept, self._settings)
        return True


def _with_crc(content: bytes) -> bytes:
    """The archive's own sums leave out its headers, and NumPy does not always read up to them."""
    return content + zlib.crc32(content).to_bytes(4)


def require_same_settings(source: Path, old: dict[str, str], new: dict[str, str]) -> None:
    if found := difference(old, new):
        raise InputError(
            f"cannot resume: {source} differs from this request in {found}; "
            "restore that setting, or choose another output file"
        )

"""Keeping finished tiles on disk, so that a long simulation can go on after a break."""

import io
import json
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from jbandit.core.errors import InputError
from jbandit.core.files import write_atomically
from jbandit.results.settings import difference


class Journal:
    """The folder FILE.partial beside a result file: the settings, and a file for each tile.

    Tiles are stored by lane, so a resume may use other cores, devices or hosts.
    """

    def __init__(self, out: Path, settings: dict[str, str]) -> None:
        self.folder = out.with_name(out.name + ".partial")
        manifest = self.folder / "settings.json"
        if manifest.exists():
            kept = json.loads(manifest.read_bytes())
            kept.pop("jbandit's version", None)  # which 0.1.0 wrote; seeds outlast versions
            require_same_settings(self.folder, kept, settings)
        else:
            self.folder.mkdir(exist_ok=True)
            write_atomically(manifest, json.dumps(settings, indent=1).encode())

    def add(self, job: int, lanes: np.ndarray, arrays: dict[str, np.ndarray]) -> None:
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, job=job, lanes=lanes, **arrays)
        write_atomically(self.folder / f"{job}-{lanes[0]}.npz", content.getbuffer())

    def __iter__(self) -> Iterator[tuple[int, np.ndarray, dict[str, np.ndarray]]]:
        for path in self.folder.glob("*.npz"):
            try:
                with np.load(path) as stored:
                    arrays = dict(stored)
            except (OSError, ValueError, EOFError, zipfile.BadZipFile):
                continue  # a damaged tile is played again
            yield int(arrays.pop("job")), arrays.pop("lanes"), arrays

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def require_same_settings(source: Path, old: dict[str, str], new: dict[str, str]) -> None:
    if found := difference(old, new):
        raise InputError(
            f"cannot resume: {source} differs from this request in {found}; "
            "restore that setting, or choose another output file"
        )

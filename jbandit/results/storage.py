"""The result file: netCDF-4, with no pickle. docs/results.md describes the formats."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr

from jbandit.errors import InputError
from jbandit.results.files import writable, write_atomically

FORMAT_VERSION = 2

# HDF5 ignores what follows its own end. Its checksum for arrays covers neither names nor scalars,
# and passes a block that is zeroed together with its sum.
_SEAL = b"\njbandit sha256 "
_SEAL_SIZE = len(_SEAL) + 64
_DAMAGE = (OSError, ValueError, LookupError, TypeError, RuntimeError, AttributeError)

Contents = tuple[dict[str, xr.Dataset], dict[str, Any], list[xr.Dataset]]


def writable_result(path: str | os.PathLike[str]) -> Path:
    """Check that a result could be saved at `path`, replacing nothing but another result."""
    path = writable(path)
    if path.exists() and path.stat().st_size and _format_of(path) is None:
        raise InputError(
            f"{path} exists and is not a jbandit result, so it is not replaced; "
            "choose another name, such as result.nc, or delete it first"
        )
    return path


def write(path: str | os.PathLike[str], contents: Contents) -> None:
    datasets, experiment, problems = contents
    path = writable_result(path)
    # Labels go in attributes, because a group's name cannot hold every character.
    attributes = {
        "jbandit_format": FORMAT_VERSION,
        "experiment": json.dumps(experiment),
        "labels": json.dumps(list(datasets)),
        "problems": len(problems),
    }
    groups = {"/": xr.Dataset(attrs=attributes)}
    groups |= {f"policy{number}": data for number, data in enumerate(datasets.values())}
    groups |= {f"problem{number}": data for number, data in enumerate(problems)}
    # HDF5 does not recover from a failed write, so it writes to memory.
    content = xr.DataTree.from_dict(groups).to_netcdf(engine="h5netcdf")
    write_atomically(path, content, _SEAL + hashlib.sha256(content).hexdigest().encode())


def read(path: str | os.PathLike[str], verify: bool) -> Contents:
    path = Path(path)
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    if (version := _format_of(path)) is None:
        raise InputError(f"{path} is not a jbandit result, or is damaged")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, which needs a newer jbandit; upgrade it")
    if verify and version > 1 and not _is_intact(path):
        raise InputError(
            f"{path} is damaged: it does not match its checksum. If you changed it on purpose, "
            "open it with load(path, verify=False)"
        )
    try:
        with xr.open_datatree(path, engine="h5netcdf") as opened:
            tree = opened.load()
        groups = {name: child.to_dataset().drop_encoding() for name, child in tree.children.items()}
        labels, experiment = (json.loads(tree.attrs[name]) for name in ("labels", "experiment"))
        datasets = {label: groups[f"policy{number}"] for number, label in enumerate(labels)}
        problems = [groups[f"problem{number}"] for number in range(tree.attrs["problems"])]
        if not (datasets and {"horizon", "seed"} <= experiment.keys()):
            raise ValueError("it describes no experiment")
    except _DAMAGE as error:
        raise InputError(f"{path} is a damaged result ({type(error).__name__}: {error})") from None
    return datasets, experiment, problems


def _format_of(path: Path) -> int | None:
    try:
        with h5py.File(path, "r", locking=False) as file:
            return int(np.ravel(file.attrs["jbandit_format"])[0])
    except _DAMAGE:
        return None


def _is_intact(path: Path) -> bool:
    digest, left = hashlib.sha256(), path.stat().st_size - _SEAL_SIZE
    with path.open("rb") as file:
        while left > 0 and (block := file.read(min(left, 2**20))):
            digest.update(block)
            left -= len(block)
        return file.read() == _SEAL + digest.hexdigest().encode()

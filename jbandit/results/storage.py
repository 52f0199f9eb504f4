"""The result file: netCDF-4, with no pickle. docs/reference/results.md describes the formats."""

import io
import json
import os
from pathlib import Path
from typing import Any

import h5netcdf
import h5py
import numpy as np
import xarray as xr
from xarray.backends import H5NetCDFStore

from jbandit.errors import InputError
from jbandit.results.files import writable, write_atomically
from jbandit.results.heaps import heaps_are_whole

FORMAT_VERSION = 4

# Fletcher's sum passes a block that is zeroed together with it, but zlib does not.
_CHECKED = {"fletcher32": True, "zlib": True, "complevel": 1, "shuffle": True}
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
    content = io.BytesIO()  # HDF5 does not recover from a failed write, so it writes to memory
    with h5netcdf.File(content, "w", libver="v110") as file:  # whose indexes have checksums too
        for name, data in groups.items():
            _write_group(file, name, data)
    with h5py.File(content, "r+", libver="v110") as file:
        for group in file.values():
            _keep_scalars_in_headers(group)
    write_atomically(path, content.getvalue())


def _write_group(file: Any, name: str, data: xr.Dataset) -> None:
    """HDF5 has no checksum for text of free length, so text is saved as arrays of bytes."""
    data, encoding = data.copy(), {}
    for key, variable in data.variables.items():
        is_text = variable.dtype.kind in "OU"
        checked = _CHECKED if variable.ndim or is_text else {}
        encoding[key] = checked | ({"dtype": "S1"} if is_text else {})
    for owner in list[Any]([data, *data.variables.values()]):
        words = {k: np.bytes_(x.encode()) for k, x in owner.attrs.items() if isinstance(x, str)}
        owner.attrs = owner.attrs | words
    data.dump_to_store(H5NetCDFStore(file, group=name, mode="w"), encoding=encoding)


def _keep_scalars_in_headers(group: h5py.Group) -> None:
    """A single number cannot have a checksum of its own, but its header has one."""
    for name in [name for name, variable in group.items() if not variable.shape]:
        value, attributes = group[name][()], dict(group[name].attrs)
        del group[name]
        (compact := h5py.h5p.create(h5py.h5p.DATASET_CREATE)).set_layout(h5py.h5d.COMPACT)
        group.create_dataset(name, data=value, dcpl=compact).attrs.update(attributes)


def read(path: str | os.PathLike[str], verify: bool) -> Contents:
    path = Path(path)
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    if (version := _format_of(path)) is None:
        raise InputError(f"{path} is not a jbandit result, or is damaged")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, which needs a newer jbandit; upgrade it")
    if verify and not heaps_are_whole(path.read_bytes()):
        raise InputError(f"{path} is a damaged result: its table of axes and texts is broken")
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

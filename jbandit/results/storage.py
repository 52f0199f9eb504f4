"""The result file: netCDF-4, with no pickle. docs/results.md describes the formats."""

import json
import os
from pathlib import Path
from typing import Any

import xarray as xr

from jbandit.core.errors import InputError
from jbandit.core.files import writable, write_atomically

FORMAT_VERSION = 2

Contents = tuple[dict[str, xr.Dataset], dict[str, Any], list[xr.Dataset]]


def write(path: str | os.PathLike[str], contents: Contents) -> None:
    datasets, experiment, problems = contents
    path = writable(path)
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
    write_atomically(path, xr.DataTree.from_dict(groups).to_netcdf(engine="h5netcdf"))


def read(path: str | os.PathLike[str]) -> Contents:
    if not Path(path).is_file():
        raise InputError(f"there is no file {path}")
    try:
        with xr.open_datatree(path, engine="h5netcdf") as opened:
            tree = opened.load()
        version = tree.attrs["jbandit_format"]
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path} is not a jbandit result, or is damaged ({error})") from None
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, which needs a newer jbandit; upgrade it")
    groups = {name: child.to_dataset().drop_encoding() for name, child in tree.children.items()}
    labels = json.loads(tree.attrs["labels"])
    return (
        {label: groups[f"policy{number}"] for number, label in enumerate(labels)},
        json.loads(tree.attrs["experiment"]),
        [groups[f"problem{number}"] for number in range(tree.attrs["problems"])],
    )

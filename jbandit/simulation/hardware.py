"""The devices, cores and hosts that play. Of several hosts, each takes every n-th lane."""

import contextlib
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np
from jax.experimental import multihost_utils

from jbandit._jax.settings import fallback_device, own_settings


def usable_devices() -> list[jax.Device]:
    """All the local ones, unless `jax.default_device` names a device or a platform."""
    chosen = "cpu" if fallback_device() else jax.config.values["jax_default_device"]
    return [chosen] if isinstance(chosen, jax.Device) else jax.local_devices(backend=chosen)


def usable_cores(root: Path = Path("/")) -> int:
    """The cores that this process may run on, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min([cores, *(max(math.ceil(quota), 1) for quota in _quotas(root))])


def _quotas(root: Path) -> Iterator[float]:
    """In cores: of this process's control groups and those above them, in version 2 or 1."""
    for line in _words(root / "proc/self/cgroup"):
        _, controllers, group = [*line.split(":", 2), "", ""][:3]
        if controllers and "cpu" not in controllers.split(","):
            continue
        inner = Path(group.lstrip("/"))
        for place in (inner, *inner.parents):
            folder = root / "sys/fs/cgroup" / ("cpu" if controllers else "") / place
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            words = [word for name in files for word in _words(folder / name)]
            if len(words) == 2 and all(map(str.isdecimal, words)):  # not "max" or −1
                yield int(words[0]) / int(words[1])


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def my_lanes(lanes: int) -> np.ndarray:
    """Which of a job's lanes this process plays, as booleans."""
    return np.arange(lanes) % jax.process_count() == jax.process_index()


def gather(arrays: list[np.ndarray]) -> None:
    """Fill in the other processes' lanes of each array, in one collective call."""
    count = jax.process_count()
    if count == 1:
        return

    def my_share(array: np.ndarray) -> np.ndarray:
        lanes = np.arange(jax.process_index(), len(array) + -len(array) % count, count)
        return array.take(lanes, axis=0, mode="clip")

    # JAX does not promise that a gather's rows come in the order of the processes.
    senders, *gathered = _from_all([np.array(jax.process_index()), *map(my_share, arrays)])
    for array, shares in zip(arrays, gathered, strict=True):
        in_order = shares[np.argsort(senders)].swapaxes(0, 1)
        array[:] = in_order.reshape(-1, *array.shape[1:])[: len(array)]


def all_agree(flag: bool) -> bool:
    """Whether the flag is set in every process. It waits for all of them."""
    return flag if jax.process_count() == 1 else bool(_from_all([np.array(flag)])[0].all())


def _from_all(arrays: list[np.ndarray]) -> list[np.ndarray]:
    """Every process's arrays, however late the last one comes.

    Gloo waits 30 seconds to connect and XLA 30 minutes for a collective, and then both give up.
    So the processes first meet at the coordinator, which waits as long as all of them are alive.
    JAX offers no stable way to meet there. If it drops this one, only those time limits return.
    """
    meeting = getattr(multihost_utils, "live_devices", contextlib.nullcontext)
    with meeting(jax.devices()), own_settings():
        return multihost_utils.process_allgather(arrays)

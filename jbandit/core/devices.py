"""The devices and cores that jbandit may use."""

import functools
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np

from jbandit.core.errors import warn


@functools.cache
def fallback_device() -> jax.Device | None:
    """The CPU, if JAX's default device cannot compute in float64, as Apple's GPUs cannot."""
    device = jax.local_devices()[0]
    if device.platform == "cpu" or _has_float64(device):
        return None
    warn(f"{device.device_kind} has no float64, which jbandit needs; it uses the CPU instead")
    return jax.local_devices(backend="cpu")[0]


def usable_devices() -> list[jax.Device]:
    return jax.local_devices(backend="cpu") if fallback_device() else jax.local_devices()


def _has_float64(device: jax.Device) -> bool:
    """Try the last bit and the range, both of which an emulation from two floats lacks."""
    numbers = np.array([1 + 2.0**-52, 1e300])
    try:
        with jax.enable_x64(True), jax.ensure_compile_time_eval():
            return np.array_equal(jax.device_put(numbers, device) * 2, numbers * 2)
    except (RuntimeError, TypeError, ValueError):
        return False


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

"""Speed, as ratios within one run. It needs the `benchmark` extra, and runs unchanged on a GPU."""

import os
import platform
import tempfile
from unittest import mock

import jax

from experiments.benchmark import (
    accelerator,
    backends,
    contexts,
    families,
    leaps,
    overheads,
    races,
    scaling,
    waits,
)
from experiments.report import Report


def run(report: Report) -> None:
    devices = ", ".join(device.device_kind for device in jax.local_devices())
    report.say(
        f"JAX {jax.__version__} on {devices}; Python {platform.python_version()} on "
        f"{platform.machine()} with {os.cpu_count()} cores. Numba and river always use the CPU."
    )
    # An empty cache of kernels, so that compiling is timed.
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, XDG_CACHE_HOME=cache):
        for part in (
            accelerator,
            backends,
            waits,
            races,
            leaps,
            contexts,
            families,
            overheads,
            scaling,
        ):
            part.run(report)

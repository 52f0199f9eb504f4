"""Speed, as ratios within one run. It needs the `benchmark` extra, and runs unchanged on a GPU."""

import os
import platform

import jax

from experiments.benchmark import leaps, races, scaling
from experiments.report import Report


def run(report: Report) -> None:
    devices = ", ".join(device.device_kind for device in jax.local_devices())
    report.say(
        f"JAX {jax.__version__} on {devices}; Python {platform.python_version()} on "
        f"{platform.machine()} with {os.cpu_count()} cores. Numba and river always use the CPU."
    )
    races.run(report)
    leaps.run(report)
    scaling.run(report)

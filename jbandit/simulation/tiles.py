"""Cutting lanes into tiles: the one unit of work for cores, devices and resuming."""

import dataclasses
import functools
import math
from collections.abc import Iterable
from typing import Protocol, TypeAlias

import jax
import numpy as np

from jbandit._native import Unsupported
from jbandit.engine.backends import XLA, Native
from jbandit.engine.engines import Engine
from jbandit.engine.lanes import Lanes, Reading, shapes
from jbandit.errors import InputError
from jbandit.simulation.driver import Driver
from jbandit.simulation.estimates import even_width, tile_seconds, tile_width, widest_tile
from jbandit.simulation.hardware import usable_cores, usable_devices

Arrays: TypeAlias = dict[str, np.ndarray]

_STEADY_LANES = 2**15
_ARMS_A_LANE = 12
_ROUNDS_FOR_WIDE_VECTORS = 2**26


class Work(Protocol):
    """Lanes that share one compiled program."""

    @property
    def engine(self) -> Engine: ...
    @property
    def checkpoints(self) -> np.ndarray: ...
    def in_lanes(self, lanes: np.ndarray) -> Lanes: ...
    def collect(self, lanes: np.ndarray, readings: Iterable[Reading]) -> Arrays: ...


@dataclasses.dataclass
class Tile:
    number: int  # of its work
    work: Work
    lanes: np.ndarray
    width: int
    driver: Driver
    done: float = 0.0

    @property
    def padded(self) -> np.ndarray:
        """The last tile repeats a lane, so that all tiles of a job share a compilation."""
        return np.pad(self.lanes, (0, self.width - len(self.lanes)), "edge")


def tiles_of(number: int, work: Work, lanes: np.ndarray, backend: str, steady: bool) -> list[Tile]:
    """Cut up these lanes of a work, on the backend that was asked for, and deal them to devices."""
    drivers, width = _native(work, lanes, backend) or _xla(work, lanes, steady)
    pieces = [lanes[first : first + width] for first in range(0, len(lanes), width)]
    return [
        Tile(number, work, piece, width, drivers[(number + turn) % len(drivers)])
        for turn, piece in enumerate(pieces)
    ]


def _suits_native(arms: int, lanes: int, widest: int) -> bool:
    """The kernel's vectors lie across the runs. XLA's lie across the arms, if there are many."""
    filled = min(math.ceil(lanes / worker_count("native")), 8)
    if usable_devices()[0].platform != "cpu" or jax.config.values["jax_disable_jit"]:
        return False
    return widest >= 8 and arms <= _ARMS_A_LANE * filled


def _native(work: Work, lanes: np.ndarray, backend: str) -> tuple[list[Driver], int] | None:
    if backend == "xla":
        return None
    lone = work.in_lanes(lanes[:1])
    widest, reading_size = _sizes(lone, "cpu")
    if backend == "auto" and not _suits_native(lone.setting.arms, len(lanes), widest):
        return None
    width = even_width(len(lanes), widest, worker_count("native"))
    # Twice the lanes hide some of a round's waits, but take longer to compile.
    long = width > 8 and len(lanes) * int(work.checkpoints[-1]) >= _ROUNDS_FOR_WIDE_VECTORS
    vector = 16 if long and work.engine.in_step else 8
    driver = Driver(Native(work.engine, vector), widest * reading_size)
    try:
        driver.warm_up(lone, work.checkpoints)
    except Unsupported as cause:
        if backend == "auto":
            return None
        raise InputError(
            f"the native kernel cannot play {lone.policy.label}, since {cause}; use the xla backend"
        ) from None
    return [driver], width + -width % vector


def _xla(work: Work, lanes: np.ndarray, steady: bool) -> tuple[list[Driver], int]:
    devices = usable_devices()
    lone = work.in_lanes(lanes[:1]).on(devices[0].platform)
    widest, reading_size = _sizes(lone, devices[0].platform)
    if steady:
        width = min(widest, _STEADY_LANES)
    else:
        leaves, structure = jax.tree.flatten(lone)
        program = work.engine, structure, tuple(map(np.shape, leaves))
        seconds = functools.partial(tile_seconds, work.engine, lone, work.checkpoints)
        width = tile_width(len(lanes), widest, worker_count("xla"), program, seconds)
    return [Driver(XLA(work.engine, device), width * reading_size) for device in devices], width


def _sizes(lone: Lanes, platform: str) -> tuple[int, int]:
    """The most lanes in a tile, and the numbers in one lane's reading."""
    run, reading, final = shapes(lone.on(platform).take(0))
    held = sum(x.size * x.dtype.itemsize for x in jax.tree.leaves((run, reading.records, final)))
    return widest_tile(held, platform), sum(x.size for x in jax.tree.leaves(reading))


def worker_count(backend: str) -> int:
    """A compiled loop keeps to one core, so a CPU gets a thread for each core that we may use."""
    if backend == "native":
        return usable_cores()
    devices = usable_devices()
    return max(usable_cores() * (devices[0].platform == "cpu"), len(devices))

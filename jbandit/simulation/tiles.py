"""Cutting lanes into tiles: the one unit of work for cores, devices and resuming."""

import dataclasses
import functools
from collections.abc import Hashable, Sequence
from typing import Any, Protocol, TypeAlias

import jax
import numpy as np

from jbandit._jax.tracing import is_users
from jbandit._native import Unsupported
from jbandit.engine.backends import XLA, Native
from jbandit.engine.engines import Engine
from jbandit.engine.lanes import Lanes, Reading, shapes
from jbandit.errors import InputError
from jbandit.simulation.driver import Driver, Way
from jbandit.simulation.estimates import even_width, tile_seconds, tile_width, widest_tile
from jbandit.simulation.hardware import usable_cores, usable_devices

Arrays: TypeAlias = dict[str, np.ndarray]

_STEADY_LANES = 2**15
_MOST_ARMS = 96
_LONG = {"rounds": 2, "leap": 8}  # seconds on one core, as estimated for XLA


class Work(Protocol):
    """Lanes that share one compiled program."""

    @property
    def engine(self) -> Engine: ...
    @property
    def checkpoints(self) -> np.ndarray: ...
    def in_lanes(self, lanes: np.ndarray) -> Lanes: ...
    def outputs(self, lanes: np.ndarray, reading: Reading, way: Way) -> Arrays:
        """What is kept of a reading that follows this much of the way, as lane × checkpoint × …."""


@dataclasses.dataclass
class Tile:
    """Some lanes of a work. `tiles_of` cuts it into smaller ones, which have a driver."""

    number: int  # of its work
    work: Work
    lanes: np.ndarray
    paused: Way | None = None  # if it was under way
    width: int = 0
    driver: Any = None
    done: float = 0.0
    compiling: float = 0.0  # seconds, which overlap with those of other threads
    playing: float = 0.0

    @property
    def padded(self) -> np.ndarray:
        """The last tile repeats a lane, so that all tiles of a job share a compilation."""
        return np.pad(self.lanes, (0, self.width - len(self.lanes)), "edge")

    @property
    def first(self) -> Lanes:
        return self.work.in_lanes(self.lanes[:1])

    @property
    def program(self) -> Hashable:
        """Parts that are alike in this can share a compilation."""
        leaves, structure = jax.tree.flatten(self.first.on("cpu"))
        tile = self.paused and (self.paused.row, len(self.lanes))
        return self.work.engine, structure, tuple(map(np.shape, leaves)), tile


def tiles_of(parts: Sequence[Tile], backend: str, steady: bool) -> list[Tile]:
    """Compile the program of these parts, cut them up, and deal the tiles to the devices.

    All are laid out as the longest is, so that a list of horizons takes one compilation.
    """
    longest = max(parts, key=lambda part: (part.work.checkpoints[-1], len(part.lanes)))
    drivers, width = _native(longest, backend) or _xla(longest, steady)
    if longest.paused:
        drivers = [dataclasses.replace(driver, row=longest.paused.row) for driver in drivers]
        width = len(longest.lanes)
    tiles = []
    for part in parts:
        own = [dataclasses.replace(driver) for driver in drivers]  # each learns its own pace
        for turn, first in enumerate(range(0, len(part.lanes), width)):
            lanes, driver = part.lanes[first : first + width], own[(part.number + turn) % len(own)]
            tiles.append(dataclasses.replace(part, lanes=lanes, width=width, driver=driver))
    return tiles


def _suits_native(first: Lanes, alone: bool) -> bool:
    """The kernel's vectors lie across the runs. XLA's lie across the arms, if there are many.

    Runs too large to share a core's cache play `alone`, which a user's code may do far slower than
    on XLA. The backend is part of what decides a run, so the number of runs must have no say in it.
    """
    if usable_devices()[0].platform != "cpu" or jax.config.values["jax_disable_jit"]:
        return False
    return first.setting.arms <= _MOST_ARMS and not (alone and is_users(first.policy))


def _native(part: Tile, backend: str) -> tuple[list[Driver], int] | None:
    if backend == "xla":
        return None
    work, lanes, first = part.work, part.lanes, part.first
    widest, reading_size = _sizes(first, "cpu")
    alone = widest < 8
    if backend == "auto" and not _suits_native(first, alone):
        return None
    width = even_width(len(lanes), widest, worker_count("native"))
    # Twice the lanes hide some of a round's waits, but take longer to compile. A leap has so much
    # code that it is worth optimising only for a long job. Neither changes a result.
    long = tile_seconds(work.engine, first, work.checkpoints, len(lanes)) > _LONG[work.engine.name]
    vector = 1 if alone else 16 if long and width > 8 and work.engine.in_step else 8
    hasty, users = not (alone or long or work.engine.in_step), bool(first.setting._code)
    native = Native(work.engine, vector, hasty, only_if_quick=backend == "auto" and users)
    driver = Driver.of(native, widest * reading_size, len(work.checkpoints))
    try:
        driver.warm_up(first, work.checkpoints)
    except Unsupported as cause:
        if backend == "auto":
            return None
        raise InputError(
            f"the native kernel cannot play {first.policy.label}, since {cause}; "
            "use the xla backend"
        ) from None
    return [driver], width + -width % vector


def _xla(part: Tile, steady: bool) -> tuple[list[Driver], int]:
    work, devices = part.work, usable_devices()
    first = part.first.on(devices[0].platform)
    widest, reading_size = _sizes(first, devices[0].platform)
    if steady:
        width = min(widest, _STEADY_LANES)
    else:
        program = part.program, devices[0].platform
        seconds = functools.partial(tile_seconds, work.engine, first, work.checkpoints)
        width = tile_width(len(part.lanes), widest, worker_count("xla"), program, seconds)
    sizes = width * reading_size, len(work.checkpoints)
    return [Driver.of(XLA(work.engine, device), *sizes) for device in devices], width


def _sizes(first: Lanes, platform: str) -> tuple[int, int]:
    """The most lanes in a tile, and the numbers in one lane's reading."""
    run, reading, final = shapes(first.on(platform).take(0))
    held = sum(x.size * x.dtype.itemsize for x in jax.tree.leaves((run, reading.records, final)))
    return widest_tile(held, platform), sum(x.size for x in jax.tree.leaves(reading))


def worker_count(backend: str) -> int:
    """A compiled loop keeps to one core, so a CPU gets a thread for each core that we may use."""
    if backend == "native":
        return usable_cores()
    devices = usable_devices()
    return max(usable_cores() * (devices[0].platform == "cpu"), len(devices))

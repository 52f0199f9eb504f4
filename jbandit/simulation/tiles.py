"""Cutting lanes into tiles: the one unit of work for cores, devices and resuming."""

import dataclasses
import functools
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Protocol, TypeAlias

import jax
import numpy as np

from jbandit._native import Unsupported
from jbandit.core.policy import abilities
from jbandit.engine.backends import XLA, Native
from jbandit.engine.engines import Engine
from jbandit.engine.lanes import Lanes, Reading, shapes
from jbandit.errors import InputError
from jbandit.simulation.driver import Driver, Way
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
    def collect(self, lanes: np.ndarray, readings: Iterable[Reading], way: Way) -> Arrays: ...


@dataclasses.dataclass
class Tile:
    number: int  # of its work
    work: Work
    lanes: np.ndarray
    width: int
    driver: Driver
    paused: Way | None = None
    done: float = 0.0

    @property
    def padded(self) -> np.ndarray:
        """The last tile repeats a lane, so that all tiles of a job share a compilation."""
        return np.pad(self.lanes, (0, self.width - len(self.lanes)), "edge")


@dataclasses.dataclass(frozen=True)
class Part:
    """The lanes of a work that are to be played."""

    number: int
    work: Work
    lanes: np.ndarray
    paused: Way | None = None  # if they are one tile that was under way

    @property
    def first(self) -> Lanes:
        return self.work.in_lanes(self.lanes[:1])

    @property
    def program(self) -> Hashable:
        """Parts that are alike in this can share a compilation."""
        leaves, structure = jax.tree.flatten(self.first.on("cpu"))
        tile = self.paused and (self.paused.row, len(self.lanes))
        return self.work.engine, structure, tuple(map(np.shape, leaves)), tile


def tiles_of(parts: Sequence[Part], backend: str, steady: bool) -> list[Tile]:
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
            tiles.append(Tile(part.number, part.work, lanes, width, driver, part.paused))
    return tiles


def _suits_native(arms: int, lanes: int, widest: int) -> bool:
    """The kernel's vectors lie across the runs. XLA's lie across the arms, if there are many."""
    filled = min(math.ceil(lanes / worker_count("native")), 8)
    if usable_devices()[0].platform != "cpu" or jax.config.values["jax_disable_jit"]:
        return False
    return widest >= 8 and arms <= _ARMS_A_LANE * filled


def _native(part: Part, backend: str) -> tuple[list[Driver], int] | None:
    if backend == "xla":
        return None
    work, lanes, first = part.work, part.lanes, part.first
    widest, reading_size = _sizes(first, "cpu")
    if backend == "auto" and not _suits_native(first.setting.arms, len(lanes), widest):
        return None
    width = even_width(len(lanes), widest, worker_count("native"))
    # Twice the lanes hide some of a round's waits, but take longer to compile.
    long = width > 8 and len(lanes) * int(work.checkpoints[-1]) >= _ROUNDS_FOR_WIDE_VECTORS
    vector = 16 if long and work.engine.in_step else 8
    driver = Driver.of(Native(work.engine, vector), widest * reading_size, len(work.checkpoints))
    try:
        if abilities(first.policy).amplifies_rounding:
            raise Unsupported("its importance weights let a last bit grow into other pulls")
        driver.warm_up(first, work.checkpoints)
    except Unsupported as cause:
        if backend == "auto":
            return None
        raise InputError(
            f"the native kernel cannot play {first.policy.label}, since {cause}; "
            "use the xla backend"
        ) from None
    return [driver], width + -width % vector


def _xla(part: Part, steady: bool) -> tuple[list[Driver], int]:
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

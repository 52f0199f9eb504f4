"""Cutting lanes into tiles: the one unit of work for cores, devices and resuming."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import Protocol, TypeAlias

import jax
import numpy as np

from jbandit.engine.engines import Engine
from jbandit.engine.lanes import Lanes, Reading, shapes
from jbandit.simulation.driver import Driver
from jbandit.simulation.estimates import tile_seconds, tile_width, widest_tile
from jbandit.simulation.hardware import usable_cores, usable_devices

Arrays: TypeAlias = dict[str, np.ndarray]

_STEADY_LANES = 2**15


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


def lay_out(works: Sequence[tuple[Work, np.ndarray]], steady: bool) -> tuple[list[Tile], int]:
    """Tiles for these lanes of each work, dealt to the local devices, and the threads to use."""
    devices = usable_devices()
    platform, workers, tiles = devices[0].platform, worker_count(devices), list[Tile]()
    for number, (work, lanes) in enumerate(works):
        if not len(lanes):
            continue
        lone = work.in_lanes(lanes[:1]).on(platform)
        run, reading, final = shapes(lone)
        held = jax.tree.leaves((run, reading.records, final))
        widest = widest_tile(sum(x.size * x.dtype.itemsize for x in held), platform)
        if steady:
            width = min(widest, _STEADY_LANES)
        else:
            leaves, structure = jax.tree.flatten(lone)
            program = work.engine, structure, tuple(map(np.shape, leaves))
            seconds = functools.partial(tile_seconds, work.engine, lone, work.checkpoints)
            width = tile_width(len(lanes), widest, workers, program, seconds)
        reading_size = sum(x.size for x in jax.tree.leaves(reading))
        drivers = [Driver(work.engine, device, reading_size) for device in devices]
        for first in range(0, len(lanes), width):
            driver = drivers[len(tiles) % len(drivers)]
            tiles.append(Tile(number, work, lanes[first : first + width], width, driver))
    return tiles, workers


def worker_count(devices: Sequence[jax.Device]) -> int:
    """A compiled loop keeps to one core, so a CPU gets a thread for each core that we may use."""
    if devices[0].platform != "cpu":
        return len(devices)
    return max(usable_cores(), len(devices))

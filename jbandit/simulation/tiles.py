"""Cutting lanes into tiles: the one unit of work for cores, devices and resuming."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import Protocol, TypeAlias

import jax
import numpy as np

from jbandit.core.devices import usable_cores, usable_devices
from jbandit.engine.batch import Batch, Reading, shapes
from jbandit.engine.engines import Engine
from jbandit.engine.player import Player

Arrays: TypeAlias = dict[str, np.ndarray]

# The most lanes and the most bytes of state in a tile. A CPU core wants its tile in cache, and an
# accelerator wants one wide batch.
_TILE_LIMITS = {"cpu": (512, 2**20), "other": (2**20, 2**29)}
_STEADY_LANES = 2**15


class Work(Protocol):
    """Lanes that share one compiled program."""

    @property
    def engine(self) -> Engine: ...
    @property
    def checkpoints(self) -> np.ndarray: ...
    def batch(self, lanes: np.ndarray) -> Batch: ...
    def collect(self, lanes: np.ndarray, readings: Iterable[Reading]) -> Arrays: ...


@dataclasses.dataclass
class Tile:
    number: int  # of its work
    work: Work
    lanes: np.ndarray
    width: int
    player: Player
    done: float = 0.0

    @property
    def padded(self) -> np.ndarray:
        """The last tile repeats a lane, so that all tiles of a job share a compilation."""
        return np.pad(self.lanes, (0, self.width - len(self.lanes)), "edge")


def lay_out(works: Sequence[tuple[Work, np.ndarray]], steady: bool) -> tuple[list[Tile], int]:
    """Tiles for these lanes of each work, dealt to the local devices, and the threads to use."""
    devices = usable_devices()
    workers, tiles = worker_count(devices), list[Tile]()
    for number, (work, lanes) in enumerate(works):
        if not len(lanes):
            continue
        run, reading, final = shapes(work.batch(lanes[:1]))
        held = jax.tree.leaves((run, reading.records, final.records))
        widest = widest_tile(sum(x.size * x.dtype.itemsize for x in held), devices[0].platform)
        width = min(widest, _STEADY_LANES) if steady else tile_width(len(lanes), widest, workers)
        reading_size = sum(x.size for x in jax.tree.leaves(reading))
        players = [Player(work.engine, device, reading_size) for device in devices]
        for first in range(0, len(lanes), width):
            player = players[len(tiles) % len(players)]
            tiles.append(Tile(number, work, lanes[first : first + width], width, player))
    return tiles, workers


def worker_count(devices: Sequence[jax.Device]) -> int:
    """A compiled loop keeps to one core, so a CPU gets a thread for each core that we may use."""
    if devices[0].platform != "cpu":
        return len(devices)
    return max(usable_cores(), len(devices))


def widest_tile(lane_bytes: int, platform: str) -> int:
    most_lanes, most_bytes = _TILE_LIMITS.get(platform, _TILE_LIMITS["other"])
    return max(min(most_lanes, most_bytes // lane_bytes), 1)


def tile_width(lanes: int, widest: int, workers: int) -> int:
    """The width of equal tiles that keep every worker busy, with under a lane of padding each."""
    return math.ceil(lanes / (math.ceil(lanes / (widest * workers)) * workers))

"""Playing lanes in tiles: the one unit of work for cores, devices and resuming."""

import concurrent.futures
import contextlib
import dataclasses
import functools
import math
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol

import jax
import numpy as np

from jbandit.engine.game import Batch, Game
from jbandit.engine.player import Player

# The most lanes and the most bytes of state in a tile. A CPU core wants its tile in cache, and an
# accelerator wants one wide batch.
_TILE_LIMITS = {"cpu": (512, 2**20), "other": (2**20, 2**29)}
_STEADY_LANES = 2**15


class Work(Protocol):
    """Lanes that share one compiled program."""

    @property
    def engine(self) -> str: ...
    @property
    def stops(self) -> np.ndarray: ...
    def batch(self, lanes: np.ndarray) -> Batch: ...
    def collect(self, lanes: np.ndarray, counts: Iterable[np.ndarray]) -> dict[str, np.ndarray]: ...


@dataclasses.dataclass
class _Tile:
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


Keep = Callable[[int, np.ndarray, dict[str, np.ndarray]], None]


def play_tiles(
    works: Sequence[tuple[Work, np.ndarray]],
    keep: Keep,
    *,
    progress: bool = False,
    steady: bool = False,
) -> dict[str, float]:
    """Play these lanes of each work on all local devices, and return the seconds taken.

    `keep` gets each finished tile: its work's position in `works`, its lanes and its arrays.
    `steady` makes every tile full width, so that calls of any size share one compilation.
    """
    began, devices = time.perf_counter(), jax.local_devices()
    workers = worker_count(devices)
    tiles = list(_lay_out(works, devices, workers, steady))
    stopping = threading.Event()

    def warm_up(tile: _Tile) -> None:
        tile.player.warm_up(tile.work.batch(tile.padded), tile.work.stops)

    def play(tile: _Tile) -> None:
        def report(done: float) -> None:
            tile.done = done
            if stopping.is_set():
                raise concurrent.futures.CancelledError

        counts = tile.player.play(tile.work.batch(tile.padded), tile.work.stops, report)
        arrays = tile.work.collect(tile.padded, counts)
        keep(tile.number, tile.lanes, {k: v[: len(tile.lanes)] for k, v in arrays.items()})

    pool = concurrent.futures.ThreadPoolExecutor(workers, thread_name_prefix="jbandit")
    compiled = None
    try:
        with _progress_bar(tiles, progress) as refresh:
            _run_all(pool, warm_up, {id(tile.player): tile for tile in tiles}.values(), refresh)
            compiled = time.perf_counter()
            _run_all(pool, play, tiles, refresh)
    finally:
        stopping.set()
        # A slice ends within moments, but a compilation cannot be stopped: leave it behind.
        pool.shutdown(wait=compiled is not None, cancel_futures=True)
    return {"compile": compiled - began, "run": time.perf_counter() - compiled}


def worker_count(devices: Sequence[Any]) -> int:
    """A compiled loop keeps to one core, so a CPU gets a thread for each core that we may use."""
    if devices[0].platform != "cpu":
        return len(devices)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(cores or 1, len(devices))


def widest_tile(lane_bytes: int, platform: str) -> int:
    most_lanes, most_bytes = _TILE_LIMITS.get(platform, _TILE_LIMITS["other"])
    return max(min(most_lanes, most_bytes // lane_bytes), 1)


def tile_width(lanes: int, widest: int, workers: int) -> int:
    """The width of equal tiles that keep every worker busy, with under a lane of padding each."""
    return math.ceil(lanes / (math.ceil(lanes / (widest * workers)) * workers))


def _lay_out(
    works: Sequence[tuple[Work, np.ndarray]], devices: Sequence[Any], workers: int, steady: bool
) -> Iterator[_Tile]:
    dealt = 0
    for number, (work, lanes) in enumerate(works):
        if not len(lanes):
            continue
        with jax.enable_x64(True):
            state = jax.tree.leaves(_one_run.eval_shape(work.batch(lanes[:1])))
        lane_bytes = sum(leaf.size * leaf.dtype.itemsize for leaf in state)
        widest = widest_tile(lane_bytes, devices[0].platform)
        width = min(widest, _STEADY_LANES) if steady else tile_width(len(lanes), widest, workers)
        players = [Player(work.engine, device) for device in devices]
        for first in range(0, len(lanes), width):
            yield _Tile(
                number, work, lanes[first : first + width], width, players[dealt % len(players)]
            )
            dealt += 1


@jax.jit
def _one_run(batch: Batch) -> Any:
    return batch.mapper()(Game.start)


def _run_all(
    pool: concurrent.futures.Executor,
    task: Callable[[_Tile], None],
    tiles: Iterable[_Tile],
    refresh: Callable[[], None],
) -> None:
    """Wait in short steps, so that the main thread sees Ctrl-C and the first error at once."""
    pending = {pool.submit(functools.partial(_in_64_bits, task), tile) for tile in tiles}
    while pending:
        finished, pending = concurrent.futures.wait(pending, 0.2, "FIRST_EXCEPTION")
        for future in finished:
            future.result()
        refresh()


def _in_64_bits(task: Callable[[_Tile], None], tile: _Tile) -> None:
    with jax.enable_x64(True):  # which holds for this thread only
        task(tile)


@contextlib.contextmanager
def _progress_bar(tiles: list[_Tile], wanted: bool) -> Iterator[Callable[[], None]]:
    """A bar on a terminal or in a notebook, and nothing elsewhere."""
    if not wanted:
        yield lambda: None
        return
    with warnings.catch_warnings(action="ignore"):  # of missing notebook widgets
        from tqdm.auto import tqdm
    total = sum(len(tile.lanes) for tile in tiles)
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(
        total=total, disable=None, leave=False, delay=1, bar_format=layout, miniters=0
    ) as bar:
        yield lambda: bar.update(int(sum(t.done * len(t.lanes) for t in tiles)) - bar.n)

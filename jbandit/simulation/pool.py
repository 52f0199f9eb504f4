"""Playing tiles on a pool of threads."""

import concurrent.futures
import contextlib
import sys
import threading
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

import jax
import numpy as np

from jbandit._jax.settings import for_another_thread
from jbandit.engine.lanes import Progress
from jbandit.simulation.driver import Way
from jbandit.simulation.hardware import usable_cores
from jbandit.simulation.tiles import Arrays, Tile, tiles_of, worker_count

Item = TypeVar("Item")

_SECONDS_BETWEEN_PAUSES = 20
_SECONDS_TO_END = 10
_SECONDS_WITH_NO_BAR = 1


def play_tiles(
    parts: Sequence[Tile],
    keep: Callable[[int, np.ndarray, Arrays], None],
    *,
    pause: Callable[[int, np.ndarray, Way], None] | None = None,
    progress: bool = False,
    steady: bool = False,
    backend: str = "auto",
) -> tuple[dict[str, float], list[Tile]]:
    """Play these parts on all local devices. Return the seconds in all, and the tiles.

    `keep` gets each finished tile: its part's number, its lanes and its arrays. `pause` gets each
    tile that is under way, every so often and on Ctrl-C.
    `steady` makes every tile full width, so that calls of any size share one compilation.
    """
    began, tiles = time.perf_counter(), list[Tile]()
    lanes, cancelled = sum(len(part.lanes) for part in parts), threading.Event()
    programs = defaultdict[Hashable, list[Tile]](list)
    for part in (part for part in parts if len(part.lanes)):
        programs[part.program].append(part)

    def lay_out(alike: list[Tile]) -> None:
        start, made = time.perf_counter(), tiles_of(alike, backend, steady)
        made[0].compiling = time.perf_counter() - start
        tiles.extend(made)

    def warm_up(tile: Tile) -> None:
        start = time.perf_counter()
        tile.driver.warm_up(tile.work.in_lanes(tile.padded), tile.work.checkpoints)
        tile.compiling += time.perf_counter() - start

    def play(tile: Tile) -> None:
        start, arrays = time.perf_counter(), _played(tile, cancelled, pause)
        keep(tile.number, tile.lanes, {k: v[: len(tile.lanes)] for k, v in arrays.items()})
        tile.playing = time.perf_counter() - start

    compilers, players = (
        concurrent.futures.ThreadPoolExecutor(count, thread_name_prefix="jbandit")
        for count in (usable_cores(), worker_count(backend))
    )
    try:
        with progress_bar(progress) as show:

            def refresh() -> None:
                show(sum(tile.done * len(tile.lanes) for tile in tiles) / lanes)

            _run_all(compilers, lay_out, programs.values(), refresh)
            tiles.sort(key=lambda tile: tile.number)
            program_of = {p.number: n for n, alike in enumerate(programs.values()) for p in alike}
            cold = {(program_of[tile.number], tile.driver.backend): tile for tile in tiles[::-1]}
            _run_all(compilers, warm_up, cold.values(), refresh)
            compiled = time.perf_counter()
            _run_all(players, play, tiles, refresh)
    finally:
        cancelled.set()
        # A slice ends within moments, but a compilation cannot be stopped: leave it behind.
        compilers.shutdown(wait=False, cancel_futures=True)
        # So is a slice that never ends, as with a user's endless loop.
        ending = threading.Thread(target=lambda: players.shutdown(cancel_futures=True), daemon=True)
        ending.start()
        ending.join(_SECONDS_TO_END)
    return {"compile": compiled - began, "run": time.perf_counter() - compiled}, tiles


def _played(tile: Tile, cancelled: threading.Event, pause: Callable[..., None] | None) -> Arrays:
    driver, lanes, checkpoints = tile.driver, tile.work.in_lanes(tile.padded), tile.work.checkpoints
    start = driver.restored(lanes, checkpoints, tile.paused) if tile.paused else None
    way, paused_at = tile.paused if tile.paused and start else Way(driver.row), time.monotonic()

    def report(progress: Progress) -> None:
        nonlocal paused_at
        tile.done = np.array(progress.t).mean() / checkpoints[-1]
        if pause and (cancelled.is_set() or time.monotonic() > paused_at + _SECONDS_BETWEEN_PAUSES):
            state = list(map(np.array, jax.tree.leaves(driver.backend.by_lane(progress))))
            pause(tile.number, tile.lanes, way._replace(state=state))
            paused_at = time.monotonic()
        if cancelled.is_set():
            raise concurrent.futures.CancelledError

    for reading in driver.play(lanes, checkpoints, report, start, way.passed):
        way = way.after(reading, tile.work.outputs(tile.padded, reading, way))
    return way.outputs


def _run_all(
    pool: concurrent.futures.Executor,
    task: Callable[[Item], None],
    items: Iterable[Item],
    refresh: Callable[[], None],
) -> None:
    """It waits in short steps, so that the main thread sees Ctrl-C and the first error at once."""
    pending = {pool.submit(for_another_thread(task), item) for item in items}
    while pending:
        finished, pending = concurrent.futures.wait(pending, 0.2, "FIRST_EXCEPTION")
        for future in finished:
            future.result()
        refresh()


@contextlib.contextmanager
def progress_bar(wanted: bool) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal or in a notebook, and nothing elsewhere. Tell it the share done."""
    if not wanted:
        yield lambda _: None
        return
    with warnings.catch_warnings(action="ignore"):  # of missing notebook widgets
        from tqdm.auto import tqdm
    # A notebook's stderr is no terminal. With no widgets, it can still show a bar in text.
    hidden = False if "ipykernel.zmqshell" in sys.modules else None
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(
        total=1000,
        disable=hidden,
        leave=False,
        delay=_SECONDS_WITH_NO_BAR,
        bar_format=layout,
        miniters=0,
    ) as bar:
        yield lambda share: bar.update(int(1000 * share) - bar.n)

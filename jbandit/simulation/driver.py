"""Driving an engine from the host, in slices short enough for progress bars and Ctrl-C."""

import dataclasses
import time
from collections.abc import Callable, Iterator

import jax
import numpy as np

from jbandit._jax.fusion import compiled
from jbandit.core.parameters import Numbers
from jbandit.engine.engines import Engine
from jbandit.engine.faults import Fault, explain
from jbandit.engine.game import Run
from jbandit.engine.lanes import Lanes, Progress, Reading, Slice
from jbandit.errors import InputError

_SLICE_SECONDS = 0.2
# In the readings of one call. On a CPU, more cost more in page faults than they save in calls.
_NUMBERS_AT_ONCE = {"cpu": 2**19, "other": 2**26}


@dataclasses.dataclass
class Driver:
    """An engine on a device. Use it inside `own_settings`, which each thread must enter."""

    engine: Engine
    device: jax.Device
    reading_size: int  # the numbers that one lane gives at one checkpoint
    budget: int = 4  # steps in a slice, tuned as tiles are played

    def warm_up(self, lanes: Lanes, checkpoints: np.ndarray) -> None:
        """Compile for tiles of this shape."""
        lanes, first = self._place(lanes), self._in_rows(lanes, checkpoints)[0]
        progress = self._advance(lanes, self._start(lanes, first), first, 0).progress
        jax.block_until_ready((progress, self._final_records(lanes, progress.runs)))

    def play(
        self,
        lanes: Lanes,
        checkpoints: np.ndarray,
        report: Callable[[float], None] = lambda _: None,
    ) -> Iterator[Reading]:
        """Yield the readings (lane × checkpoint × …), a few checkpoints at a time.

        The last also holds the records of the horizon. `report` hears the share of the work that
        is done after every slice, and may raise.
        """
        lanes, rows = self._place(lanes), self._in_rows(lanes, checkpoints)
        progress = self._start(lanes, rows[0])
        for number, row in enumerate(rows):
            finished = False
            while not finished:
                began, budget = time.perf_counter(), self.budget
                piece = self._advance(lanes, progress, row, budget)
                progress, finished = piece.progress, bool(piece.finished)
                room = _SLICE_SECONDS / (time.perf_counter() - began)
                if room < 1 or not finished:
                    self.budget = max(int(budget * min(room, 16)), 1)
                report(np.array(progress.t).mean() / checkpoints[-1])
            count = min(len(checkpoints) - number * len(row), len(row))
            reading = jax.tree.map(lambda x, n=count: np.asarray(x)[:, :n], piece.reading)
            _verify(lanes, reading.pulls[:, -1], row[-1], progress.runs)
            if number == len(rows) - 1:
                for name, value in self._final_records(lanes, progress.runs).items():
                    shape = len(value), count, *value.shape[1:]
                    reading.records[name] = np.broadcast_to(np.asarray(value)[:, None], shape)
            yield reading

    def _place(self, lanes: Lanes) -> Lanes:
        return jax.device_put(lanes.on(self.device.platform), self.device)

    def _start(self, lanes: Lanes, checkpoints: np.ndarray) -> Progress:
        return compiled(self.engine.start, self.device.platform)(lanes, checkpoints)

    def _advance(self, lanes: Lanes, progress: Progress, row: np.ndarray, budget: int) -> Slice:
        advance = compiled(self.engine.advance, self.device.platform, ("progress",))
        return advance(lanes, progress, row, np.int64(budget))

    def _final_records(self, lanes: Lanes, runs: Run) -> dict[str, jax.Array]:
        if not lanes.recorder.names(final=True) and runs.stopped_at is None:
            return {}
        return compiled(Lanes.read_at_horizon, self.device.platform)(lanes, runs)

    def _in_rows(self, lanes: Lanes, checkpoints: np.ndarray) -> np.ndarray:
        """Cut the checkpoints into rows whose readings fit in memory, padded with the last one.

        A row's length is a power of two, so that most lists of checkpoints share a compilation.
        """
        numbers = _NUMBERS_AT_ONCE.get(self.device.platform, _NUMBERS_AT_ONCE["other"])
        room = max(numbers // (len(lanes.runs) * self.reading_size), 1)
        length = min(1 << (len(checkpoints) - 1).bit_length(), 1 << room.bit_length() - 1, 128)
        return np.pad(checkpoints, (0, -len(checkpoints) % length), "edge").reshape(-1, length)


def _verify(lanes: Lanes, pulls: Numbers, t: int, runs: Run) -> None:
    stopped_at = np.array(0 if runs.stopped_at is None else runs.stopped_at)
    lost = pulls.sum(axis=1) != np.where(stopped_at > 0, stopped_at, t)
    found = int(np.bitwise_or.reduce(np.array(runs.faults))) or Fault.ARM * bool(lost.any())
    if found:
        raise InputError(explain(found, lanes.policy.label, lanes.environment._label))

"""Driving an engine from the host, in slices short enough for progress bars and Ctrl-C."""

import dataclasses
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np

from jbandit.core.parameters import Numbers
from jbandit.core.traits import traits
from jbandit.engine.backends import Backend
from jbandit.engine.faults import Fault, explain
from jbandit.engine.game import Run
from jbandit.engine.lanes import Lanes, Progress, Reading
from jbandit.errors import InputError

_SLICE_SECONDS = 0.2
# In the readings of one call. On a CPU, more cost more in page faults than they save in calls.
_NUMBERS_AT_ONCE = {"cpu": 2**19, "other": 2**26}


class Way(NamedTuple):
    """How far a tile has come. In every array, the first axis is the lanes'."""

    row: int  # of its driver
    passed: int = 0  # checkpoints
    pieces: Sequence[dict[str, np.ndarray]] = ()  # of the outputs
    pulls: np.ndarray | None = None  # at the last of those checkpoints
    state: Sequence[np.ndarray] = ()  # the engine's, when paused

    def after(self, reading: Reading, outputs: dict[str, np.ndarray]) -> "Way":
        pulls = np.asarray(reading.pulls)
        return Way(self.row, self.passed + pulls.shape[1], [*self.pieces, outputs], pulls[:, -1:])

    @property
    def outputs(self) -> dict[str, np.ndarray]:
        names = {name for piece in self.pieces for name in piece}
        return {k: np.concatenate([x[k] for x in self.pieces if k in x], axis=1) for k in names}


@dataclasses.dataclass
class Driver:
    """An engine on a backend. Use it inside `own_settings`, which each thread must enter."""

    backend: Backend
    row: int  # how many checkpoints one call reads
    budget: int = 4  # steps in a slice, tuned as tiles are played

    @classmethod
    def of(cls, backend: Backend, reading_size: int, checkpoints: int) -> "Driver":
        """For up to so many checkpoints, at each of which a tile gives so many numbers.

        A row's readings fit in memory. Its length is a power of two, so that most lists of
        checkpoints share a compilation.
        """
        numbers = _NUMBERS_AT_ONCE.get(backend.platform, _NUMBERS_AT_ONCE["other"])
        room = max(numbers // reading_size, 1)
        return cls(
            backend, min(1 << (checkpoints - 1).bit_length(), 1 << room.bit_length() - 1, 128)
        )

    def warm_up(self, lanes: Lanes, checkpoints: np.ndarray) -> None:
        """Compile for tiles of this shape."""
        backend, first = self.backend, self._in_rows(checkpoints)[0]
        lanes = backend.place(lanes)
        progress = backend.advance(lanes, backend.start(lanes, first), first, 0).progress
        jax.block_until_ready((progress, self._final_records(lanes, progress.runs)))

    def restored(self, lanes: Lanes, checkpoints: np.ndarray, way: Way) -> Progress | None:
        """Where a tile had come to, unless its state is not of the form that this code has."""
        fresh = self.backend.start(self.backend.place(lanes), self._in_rows(checkpoints)[0])
        leaves, structure = jax.tree.flatten(self.backend.by_lane(fresh))
        if [(x.shape, x.dtype) for x in leaves] != [(x.shape, x.dtype) for x in way.state]:
            return None
        return self.backend.from_lanes(jax.tree.unflatten(structure, way.state))

    def play(
        self,
        lanes: Lanes,
        checkpoints: np.ndarray,
        report: Callable[[Progress], None],
        progress: Progress | None = None,
        passed: int = 0,
    ) -> Iterator[Reading]:
        """Yield the readings (lane × checkpoint × …), a few checkpoints at a time.

        The last also holds the records of the horizon. `report` hears of every slice, and may
        raise. With `progress`, it goes on from there, once so many checkpoints have been yielded.
        """
        lanes, rows = self.backend.place(lanes), self._in_rows(checkpoints)
        progress = progress or self.backend.start(lanes, rows[0])
        for number, row in itertools.islice(enumerate(rows), passed // self.row, None):
            finished = False
            while not finished:
                began, budget = time.perf_counter(), self.budget
                piece = self.backend.advance(lanes, progress, row, budget)
                progress, finished = piece.progress, bool(np.asarray(piece.finished).all())
                room = _SLICE_SECONDS / (time.perf_counter() - began)
                if room < 1 or not finished:
                    self.budget = max(int(budget * min(room, 64)), 1)
                report(progress)
            count = min(len(checkpoints) - number * len(row), len(row))
            reading = jax.tree.map(
                lambda x, n=count: np.ascontiguousarray(np.asarray(x)[:, :n]), piece.reading
            )
            _verify(lanes, reading.pulls[:, -1], row[-1], progress.runs)
            if number == len(rows) - 1:
                for name, value in self._final_records(lanes, progress.runs).items():
                    shape = len(value), count, *value.shape[1:]
                    reading.records[name] = np.broadcast_to(np.asarray(value)[:, None], shape)
            yield reading

    def _final_records(self, lanes: Lanes, runs: Run) -> dict[str, jax.Array]:
        if not lanes.recorder.names(final=True) and runs.stopped_at is None:
            return {}
        return self.backend.read_at_horizon(lanes, runs)

    def _in_rows(self, checkpoints: np.ndarray) -> np.ndarray:
        """The last is padded with the last checkpoint."""
        return np.pad(checkpoints, (0, -len(checkpoints) % self.row), "edge").reshape(-1, self.row)


def _verify(lanes: Lanes, pulls: Numbers, t: int, runs: Run) -> None:
    stopped_at = np.array(0 if runs.stopped_at is None else runs.stopped_at)
    short = pulls.sum(axis=1) != np.where(stopped_at > 0, stopped_at, t)
    lost = short & (lanes.setting._space is None)
    found = int(np.bitwise_or.reduce(np.array(runs.faults))) or Fault.ARM * bool(lost.any())
    if found:
        raise InputError(explain(found, lanes.policy.label, traits(lanes.environment).label))

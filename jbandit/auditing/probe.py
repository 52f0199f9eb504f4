"""Running a policy on many tables at once, and keeping only what an observer of pulls has."""

import dataclasses
from collections.abc import Iterable, Sequence

import jax
import numpy as np

from jbandit.auditing.pairs import Pair, SteadyTable, odd_rounds
from jbandit.core.protocol import Policy
from jbandit.core.setting import Setting
from jbandit.core.streams import Stream
from jbandit.engine.game import Batch
from jbandit.simulation.tiles import play_tiles


def observed_rounds(horizon: int) -> np.ndarray:
    """Where pulls are counted: around each odd round, in the first rounds, and on a log grid."""
    odd = odd_rounds(horizon)
    grid = np.geomspace(min(16, horizon), horizon, 72).round().astype(int)
    rounds = np.unique(np.concatenate([odd - 1, odd, odd + 1, np.arange(16), grid[::-1]]))
    return rounds[(rounds >= 1) & (rounds <= horizon)]


@dataclasses.dataclass
class Probe:
    """Plays one policy. No two calls share a run, so every measurement is fresh."""

    policy: Policy
    setting: Setting
    engine: str
    seed: int
    sets: np.ndarray
    stops: np.ndarray
    runs_used: int = 0

    def counts(self, pairs: Sequence[Pair], runs: int, sides: int = 2) -> np.ndarray:
        """Each watched set's pulls so far: pair × table × run × set × stop.

        The tables share their runs' random numbers, so pulls differ only through the odd round.
        """
        tables = SteadyTable(
            np.repeat([pair.background for pair in pairs], sides, axis=0),
            np.repeat([pair.round for pair in pairs], sides),
            np.concatenate([pair.rows[:sides] for pair in pairs]),
        )
        work = _Tables(self, tables, self.runs_used + np.arange(runs))
        self.runs_used += runs
        kind = np.min_scalar_type(-self.stops[-1] - 1)
        counts = np.empty((len(pairs) * sides * runs, len(self.sets), len(self.stops)), kind)

        def keep(_: int, lanes: np.ndarray, arrays: dict[str, np.ndarray]) -> None:
            counts[lanes] = arrays["counts"]

        play_tiles([(work, np.arange(len(counts)))], keep, steady=True)
        return counts.reshape(len(pairs), sides, runs, *counts.shape[1:])


@dataclasses.dataclass(frozen=True)
class _Tables:
    probe: Probe
    tables: SteadyTable
    runs: np.ndarray

    @property
    def engine(self) -> str:
        return self.probe.engine

    @property
    def stops(self) -> np.ndarray:
        return self.probe.stops

    def batch(self, lanes: np.ndarray) -> Batch:
        table, run = np.divmod(lanes, len(self.runs))
        return Batch(
            policy=jax.tree.map(lambda value: np.full(len(lanes), value), self.probe.policy),
            runs=self.runs[run],
            root=Stream.from_seed(self.probe.seed),
            setting=self.probe.setting,
            rewards=jax.tree.map(lambda leaf: leaf[table], self.tables),
            rewards_by_lane=True,
        )

    def collect(self, lanes: np.ndarray, counts: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
        by_set = [
            np.stack(
                [sum(pulls[..., arm] for arm in np.flatnonzero(s)) for s in self.probe.sets], 1
            )
            for pulls in counts
        ]
        return {"counts": np.concatenate(by_set, axis=2)}

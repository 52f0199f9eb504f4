"""One policy in one scenario, as lanes: one for each parameter point and run."""

import dataclasses
import functools
from collections.abc import Iterable

import jax
import numpy as np

from jbandit.core.setting import Setting
from jbandit.core.streams import Stream
from jbandit.engine.batch import Batch, Reading
from jbandit.engine.engines import LEAP, ROUNDS, Engine
from jbandit.results.outputs import Played
from jbandit.simulation.grid import Scenario
from jbandit.simulation.request import Entry, Request
from jbandit.simulation.tiles import Arrays


@dataclasses.dataclass(frozen=True)
class Job:
    """Makes the batch for any of its lanes, and turns their readings into outputs."""

    request: Request
    entry: Entry
    scenario: Scenario
    setting: Setting
    arrays: Arrays  # lane × …, for each output; filled in place
    leaps: np.ndarray  # for each point of the sweep
    engine: Engine = ROUNDS

    def by_engine(self, wanted: np.ndarray) -> list[tuple["Job", np.ndarray]]:
        """The job on each engine, with those of the wanted lanes that the engine plays."""
        leaps = np.repeat(self.leaps, len(self.request.runs))
        return [
            (dataclasses.replace(self, engine=engine), np.flatnonzero(wanted & mine))
            for engine, mine in ((ROUNDS, ~leaps), (LEAP, leaps))
        ]

    @property
    def lanes(self) -> int:
        return self.entry.sweep.size * len(self.request.runs)

    @property
    def checkpoints(self) -> np.ndarray:
        """Where the engine reads the runs, which is every round if an output needs that."""
        scenario, every_round = self.scenario, self.request.grid.every_round
        return np.arange(1, scenario.horizon + 1) if every_round else scenario.checkpoints

    def batch(self, lanes: np.ndarray) -> Batch:
        points, runs = np.divmod(lanes, len(self.request.runs))
        rewards, by_run = self.scenario.rewards, self.scenario.by_run
        return Batch(
            policy=self.entry.sweep.take(points, self.setting.names),
            runs=self.request.runs[runs],
            root=Stream.from_seed(self.request.seed),
            setting=self.setting,
            rewards=jax.tree.map(lambda x: x[runs], rewards) if by_run else rewards,
            rewards_by_lane=by_run,
            recorder=self.request.recorder,
        )

    def collect(self, lanes: np.ndarray, readings: Iterable[Reading]) -> Arrays:
        """Reduce the readings as they arrive, so that they are never all in memory."""
        means, groups = np.atleast_2d(self.scenario.means), self.scenario.problem.groups
        group_of = np.asarray(groups.part) if groups else np.zeros(means.shape[1], int)
        means, earlier = means[lanes % len(means)], np.zeros((len(lanes), 1, means.shape[1]), int)
        pieces: dict[str, list[np.ndarray]] = {output.name: [] for output in self.entry.outputs}
        rounds = self.checkpoints
        saved = np.isin(rounds, self.scenario.checkpoints)
        for reading in readings:
            here, rounds = np.split(rounds, [reading.pulls.shape[1]])
            saved_here, saved = np.split(saved, [len(here)])
            wanted = {
                "step": np.ones(len(here), bool),
                "round": saved_here,
                None: here == self.scenario.horizon,
            }
            for output in self.entry.outputs:
                if (kept := wanted[output.clock]).any():
                    some = (
                        reading if kept.all() else jax.tree.map(lambda x, k=kept: x[:, k], reading)
                    )
                    played = Played(
                        np.asarray(some.pulls),
                        earlier,
                        some.records,
                        means,
                        group_of,
                        some.timed_regret,
                        functools.partial(
                            self.scenario.means_until, lanes % len(self.request.runs)
                        ),
                    )
                    pieces[output.name].append(output.compute(played))
            earlier = np.asarray(reading.pulls[:, -1:])
        return {
            name: np.concatenate(pieces[name], axis=1).reshape(len(lanes), *array.shape[1:])
            for name, array in self.arrays.items()
        }

    def keep(self, lanes: np.ndarray, arrays: Arrays) -> None:
        for name, array in self.arrays.items():
            array[lanes] = arrays[name]


def jobs_of(request: Request, entry: Entry) -> list[Job]:
    lanes = entry.sweep.size * len(request.runs)

    def job(scenario: Scenario, setting: Setting, leaps: np.ndarray) -> Job:
        arrays = {
            o.name: np.zeros((lanes, *o.shape(scenario.sizes)), o.dtype) for o in entry.outputs
        }
        return Job(request, entry, scenario, setting, arrays, leaps)

    return list(map(job, request.scenarios, entry.settings, entry.leaps))

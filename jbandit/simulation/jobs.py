"""One policy in one scenario, as lanes, and putting their outputs on the axes of a result."""

import dataclasses
import functools
from collections.abc import Sequence

import jax
import numpy as np
import xarray as xr

from jbandit.core.policy import abilities
from jbandit.core.setting import Setting
from jbandit.engine.engines import LEAP, ROUNDS, Engine
from jbandit.engine.lanes import Lanes, Reading
from jbandit.random.streams import Stream
from jbandit.results.outputs import Output, Played
from jbandit.simulation.driver import Way
from jbandit.simulation.grid import Scenario
from jbandit.simulation.request import Entry, Request
from jbandit.simulation.tiles import Arrays


@dataclasses.dataclass(frozen=True)
class Job:
    """Sets up any of its lanes, and turns their readings into outputs."""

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

    @functools.cached_property
    def checkpoints(self) -> np.ndarray:
        """Where the engine reads the runs, which is every round if an output needs that."""
        scenario, every_round = self.scenario, self.request.grid.every_round
        return np.arange(1, scenario.horizon + 1) if every_round else scenario.checkpoints

    @functools.cached_property
    def _clocks(self) -> dict[str | None, np.ndarray]:
        """At which of those each kind of output is due."""
        rounds, saved = self.checkpoints, np.isin(self.checkpoints, self.scenario.checkpoints)
        return {"step": rounds > 0, "round": saved, None: rounds == self.scenario.horizon}

    def in_lanes(self, lanes: np.ndarray) -> Lanes:
        points, runs = np.divmod(lanes, len(self.request.runs))
        environment, shared = self.scenario.environment_in(runs)
        return Lanes(
            policy=self.entry.sweep.take(points, self.setting.names),
            runs=self.request.runs[runs],
            root=Stream.from_seed(self.request.seed),
            setting=self.setting,
            environment=environment,
            by_lane=self.scenario.by_run,
            shared=shared,
            recorder=self.request.recorder,
        )

    def outputs(self, lanes: np.ndarray, reading: Reading, way: Way) -> Arrays:
        means, groups = np.atleast_2d(self.scenario.means), self.scenario.problem.groups
        means = -means if abilities(self.entry.sweep.policy).minimises else means
        group_of = np.asarray(groups.part) if groups else np.zeros(means.shape[1], int)
        earlier = np.zeros((len(lanes), 1, means.shape[1]), int) if way.pulls is None else way.pulls
        until = functools.partial(self.scenario.means_until, lanes % len(self.request.runs))
        here = slice(way.passed, way.passed + reading.pulls.shape[1])
        best, found = self.scenario.best_sets, Arrays()
        for clock, due in self._clocks.items():
            wanted = [output for output in self.entry.outputs if output.clock == clock]
            if wanted and (kept := due[here]).any():
                some = reading if kept.all() else jax.tree.map(lambda x, k=kept: x[:, k], reading)
                played = Played(
                    **vars(some),
                    earlier=earlier,
                    means=means[lanes % len(means)],
                    best_sets=None if best is None else best[lanes % len(best)],
                    rounds=self.checkpoints[here][kept],
                    group_of=group_of,
                    means_until=until,
                )
                found |= {output.name: output.compute(played) for output in wanted}
        return found

    def keep(self, lanes: np.ndarray, arrays: Arrays) -> None:
        for name, array in self.arrays.items():
            array[lanes] = arrays[name].reshape(len(lanes), *array.shape[1:])


def jobs_of(request: Request, entry: Entry) -> list[Job]:
    lanes = entry.sweep.size * len(request.runs)

    def job(scenario: Scenario, setting: Setting, leaps: np.ndarray) -> Job:
        arrays = {
            o.name: np.zeros((lanes, *o.shape(scenario.sizes)), o.dtype) for o in entry.outputs
        }
        return Job(request, entry, scenario, setting, arrays, leaps)

    return list(map(job, request.scenarios, entry.settings, entry.leaps))


def with_outputs(description: xr.Dataset, jobs: Sequence[Job]) -> xr.Dataset:
    """One policy's Dataset. Its jobs give up their arrays."""
    request, entry = jobs[0].request, jobs[0].entry
    dims = *request.grid.swept, *entry.sweep.axes, "run"
    shape = [description.sizes[dim] for dim in dims]
    variables = {}
    for output in entry.outputs:
        array = _side_by_side(output, jobs)
        array = np.array(output.labels, object)[array] if output.labels else array
        array = array.reshape(*shape, *array.shape[2:])
        variables[output.name] = (*dims, *output.dims), array, output.attributes
    return description.assign(variables)


def _side_by_side(output: Output, jobs: Sequence[Job]) -> np.ndarray:
    """Scenario × lane × …, padded where a scenario lacks an arm, a group or a round."""
    grid = jobs[0].request.grid
    if len(jobs) == 1:
        return jobs[0].arrays.pop(output.name)[None]
    shape = jobs[0].lanes, *output.shape(grid.sizes)
    if all(job.arrays[output.name].shape == shape for job in jobs):
        joined = np.empty((len(jobs), *shape), output.dtype)
    else:
        kind = float if np.isnan(output.absent) else output.dtype
        joined = np.full((len(jobs), *shape), output.absent, kind)
    for row, job in zip(joined, jobs, strict=True):
        array, places = job.arrays.pop(output.name), grid.places(job.scenario.problem)
        axes = (
            places.get(dim, range(n)) for dim, n in zip(output.dims, array.shape[1:], strict=True)
        )
        row[:, *np.ix_(*axes)] = array
    return joined

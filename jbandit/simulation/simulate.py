"""The entry point for experiments."""

import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jbandit._jax.settings import own_settings
from jbandit.core.environment import Environment
from jbandit.core.policy import Policy
from jbandit.engine.recording import Wanted
from jbandit.errors import InputError
from jbandit.results.join import all_settings, joined_notes
from jbandit.results.result import Result, load
from jbandit.results.storage import writable_result
from jbandit.simulation import hardware
from jbandit.simulation.description import described
from jbandit.simulation.driver import Way
from jbandit.simulation.jobs import Job, jobs_of, with_outputs
from jbandit.simulation.journal import Journal, require_same_settings
from jbandit.simulation.pool import play_tiles
from jbandit.simulation.request import Request, checked_request
from jbandit.simulation.tiles import Arrays, Tile


def simulate(
    policies: Policy | Iterable[Policy] | Mapping[str, Policy],
    problem: Environment | Sequence[Environment] | Mapping[Any, Environment],
    *,
    horizon: int | float | Iterable[int | float],
    runs: int | float | range = 100,
    seed: int = 0,
    checkpoints: Iterable[int] | None = None,
    engine: str = "auto",
    backend: str = "auto",
    record: Wanted | None = None,
    record_pulls: bool = False,
    progress: bool = True,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
) -> Result:
    """Play every policy on the problem, many times, on all local cores or devices.

    Run i depends only on the seed, i, the policy, the problem, the horizon, the engine and the
    backend.

    Args:
        policies: one policy, several, or a mapping from labels to policies. A parameter given
            as a list is swept.
        problem: a `Problem` or another `Environment`, or a list or mapping of them to sweep.
        horizon: the number of rounds in a run, or a list of them to sweep.
        runs: how many runs, or which: `range(1000, 2000)` extends an experiment of 1,000.
        seed: any whole number from 0.
        checkpoints: the rounds at which regret is recorded; by default about a hundred.
        engine: "rounds", "leap", or "auto" for the one that should be faster for each policy,
            problem and horizon. "fastest" means the same.
        backend: what compiles the engine: "native" for jbandit's own kernel on the CPU, "xla" for
            JAX's compiler, or "auto" for the one that should be faster.
        record: more to keep, as functions of a `View` or as `Recording`s, by name. They are read
            at each checkpoint, which takes the rounds engine unless they are final.
        record_pulls: also keep the arm of every round, as `choices`.
        progress: show a bar on a terminal or in a notebook.
        out: a file to save the result in. If that fails, the error holds it as `result`.
        resume: keep the work beside `out` as it goes, and go on from what is there.

    Examples:
        >>> import jbandit as jb
        >>> problem = jb.Problem(jb.Bernoulli([0.75, 0.5]))
        >>> result = jb.simulate(jb.DPSE([0.1, 1]), problem, horizon=2**40, runs=8)
        >>> result.regret.dims
        ('policy', 'epsilon', 'run', 'round')
    """
    if resume and out is None:
        raise InputError("resume needs an output file to resume from: give out=, or --out")
    path = None if out is None else writable_result(out)
    # The kernel is for the CPU, so nothing that it needs may take a GPU's memory.
    device = "cpu" if backend == "native" else jax.config.values["jax_default_device"]
    with jax.default_device(device), own_settings():
        request = checked_request(
            policies,
            problem,
            horizon,
            runs,
            seed,
            checkpoints,
            engine,
            backend,
            record,
            record_pulls,
        )
        description = described(request)
    with jax.default_device(device):
        if path and resume:
            return _resumed(request, description, path, engine, progress)
        hardware.all_agree(True)  # hosts that cannot reach each other should fail before they play
        return _play(request, description, path, None, progress)


def _resumed(
    request: Request, description: Result, path: Path, engine: str, progress: bool
) -> Result:
    settings = all_settings(description)
    journal = Journal(path, settings)
    with journal.locked() if jax.process_index() == 0 else contextlib.nullcontext():
        hardware.all_agree(True)  # the first has the lock
        if hardware.all_agree(journal.finished):
            finished = load(path)
            found = all_settings(finished)
            if engine in ("auto", "fastest"):  # which either engine answers
                found |= {name: x for name, x in settings.items() if name.endswith("'s engine")}
            require_same_settings(path, found, settings)
            return finished
        journal.begin()
        result = _play(request, description, path, journal, progress)
        hardware.all_agree(True)  # the file is saved
    journal.discard()  # each host's, if they share no disk
    return result


def _play(
    request: Request,
    description: Result,
    path: Path | None,
    journal: Journal | None,
    progress: bool,
) -> Result:
    jobs = {entry.label: jobs_of(request, entry) for entry in request.entries}
    notes = _fill([job for some in jobs.values() for job in some], journal, progress)
    datasets = {label: with_outputs(description[label], jobs[label]) for label in jobs}
    result = Result(datasets, description.experiment | notes, description.problems)
    if path and jax.process_index() == 0:
        try:
            result.save(path)
        except Exception as error:
            vars(error)["result"] = result
            error.add_note("The finished result is this error's `result`; save that elsewhere.")
            raise
    return result


def _fill(jobs: list[Job], journal: Journal | None, progress: bool) -> dict[str, Any]:
    """Fill the jobs' outputs: from the journal, by playing, and from the other hosts.

    Return the seconds taken, and each policy's backend and times.
    """
    found = [
        (number, work, lanes, way)
        for number, wanted, way in _unplayed(jobs, journal)
        for work, lanes in jobs[number].by_engine(wanted)
    ]
    job_of = [number for number, *_ in found]

    def keep(part: int, lanes: np.ndarray, arrays: Arrays) -> None:
        jobs[job_of[part]].keep(lanes, arrays)
        if journal:
            journal.add(job_of[part], lanes, arrays)

    def pause(part: int, lanes: np.ndarray, way: Way) -> None:
        if journal:
            journal.pause(job_of[part], lanes, way)

    seconds, tiles = play_tiles(
        [Tile(n, work, lanes, way) for n, (_, work, lanes, way) in enumerate(found)],
        keep,
        pause=pause if journal else None,
        progress=progress,
        backend=jobs[0].request.backend,
    )
    hardware.gather([output for job in jobs for output in job.arrays.values()])
    notes = (
        {
            "backends": {label: x.driver.backend.name},
            "timings": {label: {"compile": x.compiling, "run": x.playing}},
        }
        for label, x in ((jobs[job_of[tile.number]].entry.label, tile) for tile in tiles)
    )
    return joined_notes([{"seconds": seconds}, *notes])


def _unplayed(jobs: list[Job], journal: Journal | None) -> list[tuple[int, np.ndarray, Way | None]]:
    """Keep the journal's finished tiles, and list this host's other lanes, as masks by job.

    A tile that was under way comes first, with the state that it had reached.
    """
    wanted = [hardware.my_lanes(job.lanes) for job in jobs]
    for number, lanes, arrays in journal or ():
        if arrays.keys() >= jobs[number].arrays.keys():
            jobs[number].keep(lanes, arrays)
            wanted[number][lanes] = False
    paused = []
    for number, lanes, way in journal.paused() if journal else ():
        if wanted[number][lanes].all():
            wanted[number][lanes] = False
            paused.append((number, np.isin(np.arange(jobs[number].lanes), lanes), way))
    return [*paused, *((number, lanes, None) for number, lanes in enumerate(wanted))]

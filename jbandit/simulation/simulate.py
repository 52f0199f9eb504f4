"""The entry point for experiments."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from jbandit import __version__
from jbandit.core.errors import InputError, writable
from jbandit.core.protocol import Policy
from jbandit.problems.problem import Problem
from jbandit.results.result import Result, load
from jbandit.results.settings import all_settings
from jbandit.simulation import hosts
from jbandit.simulation.jobs import Arrays, Job, World, output_layout
from jbandit.simulation.journal import Journal, require_same_settings
from jbandit.simulation.labelling import add_group_pulls, labelled
from jbandit.simulation.request import Entry, Request, checked_request
from jbandit.simulation.tiles import play_tiles


def simulate(
    policies: Policy | Iterable[Policy] | Mapping[str, Policy],
    problem: Problem | Sequence[Problem] | Mapping[Any, Problem],
    *,
    horizon: int | float,
    runs: int | float | range = 100,
    seed: int = 0,
    checkpoints: Iterable[int] | None = None,
    engine: str = "auto",
    record_pulls: bool = False,
    progress: bool = True,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
) -> Result:
    """Play every policy on the problem, many times, on all local cores or devices.

    Run i depends only on the seed, i, the policy, the problem and the engine.

    Args:
        policies: one policy, several, or a mapping from labels to policies. A parameter given
            as a list is swept.
        problem: one problem, or a list or mapping of problems with the same arms, to sweep.
        horizon: the number of rounds in a run.
        runs: how many runs, or which: `range(1000, 2000)` extends an experiment of 1,000.
        seed: any whole number from 0.
        checkpoints: the rounds at which regret is recorded; by default about a hundred.
        engine: "rounds", "leap", or "auto" to leap where possible.
        record_pulls: also keep the arm of every round, as `choices`.
        progress: show a bar on a terminal or in a notebook.
        out: a file to save the result in.
        resume: keep finished work beside `out` as it completes, and reuse what is there.

    >>> import jbandit as jb
    >>> problem = jb.Problem(jb.Bernoulli([0.75, 0.5]))
    >>> result = jb.simulate(jb.DPSE([0.1, 1]), problem, horizon=2**40, runs=8)
    >>> result.regret.dims
    ('policy', 'epsilon', 'run', 'round')
    """
    if resume and out is None:
        raise InputError("resume needs an output file to resume from: give out=, or --out")
    path = None if out is None else writable(out)
    request = checked_request(
        policies, problem, horizon, runs, seed, checkpoints, engine, record_pulls
    )
    worlds = [World.of(problem.rewards, request) for problem in request.problems]
    outputs = [_allocate(request, entry) for entry in request.entries]
    result = labelled(request, worlds, outputs)

    journal = None
    if path and resume:
        settings = all_settings(result)
        if hosts.all_agree(path.exists()):
            finished = load(path)
            require_same_settings(path, all_settings(finished), settings)
            return finished
        journal = Journal(path, settings | {"jbandit's version": __version__})

    jobs = [
        Job(request, entry, number, world, {name: array[number] for name, array in arrays.items()})
        for entry, arrays in zip(request.entries, outputs, strict=True)
        for number, world in enumerate(worlds)
    ]
    result.experiment["seconds"] = _fill(jobs, journal, progress)
    add_group_pulls(result, request.problems[0])
    if path and jax.process_index() == 0:
        result.save(path)
    if journal and hosts.all_agree(True):
        journal.discard()
    return result


def _allocate(request: Request, entry: Entry) -> Arrays:
    leading = len(request.problems), entry.sweep.size * len(request.runs)
    layout = output_layout(request)
    return {name: np.zeros((*leading, size), kind) for name, (_, size, kind) in layout.items()}


def _fill(jobs: list[Job], journal: Journal | None, progress: bool) -> dict[str, float]:
    """Fill the jobs' outputs: from the journal, by playing, and from the other hosts."""
    wanted = [hosts.my_lanes(job.lanes) for job in jobs]
    for number, lanes, arrays in journal or ():
        jobs[number].keep(lanes, arrays)
        wanted[number][lanes] = False

    def keep(number: int, lanes: np.ndarray, arrays: Arrays) -> None:
        jobs[number].keep(lanes, arrays)
        if journal:
            journal.add(number, lanes, arrays)

    work = [(job, np.flatnonzero(lanes)) for job, lanes in zip(jobs, wanted, strict=True)]
    seconds = play_tiles(work, keep, progress=progress)
    hosts.gather([output for job in jobs for output in job.outputs.values()])
    return seconds

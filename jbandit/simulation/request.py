"""Checking what a user asks of `simulate`, before anything long or large begins."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from jbandit._jax.settings import is_traced
from jbandit._jax.tracing import Moment
from jbandit.checks.admission import checked_checkpoints, checked_horizon, checked_setting
from jbandit.checks.choice import where_to_leap
from jbandit.checks.rewards import check_rewards
from jbandit.core.environment import BY_SILO
from jbandit.core.policy import Policy, abilities, stops
from jbandit.core.rounds import first_round
from jbandit.core.setting import Setting
from jbandit.core.sweeps import Sweep
from jbandit.core.traits import traits
from jbandit.engine.recording import Recorder, Wanted
from jbandit.environments.problem import Problem, as_problem
from jbandit.environments.rewards import Rewards
from jbandit.errors import InputError
from jbandit.limits import (
    MAX_HORIZONS,
    MAX_RUN_NUMBER,
    MAX_RUNS,
    MAX_SEED,
    at_most,
    check_size,
    whole_number,
)
from jbandit.results.outputs import (
    ALWAYS,
    CHOICES,
    PLAYED_MEANS,
    WITH_GROUPS,
    Output,
    of_a_stop,
    of_looks,
    running_total,
)
from jbandit.simulation.grid import Grid, Scenario
from jbandit.simulation.recordings import recorded_outputs, total_outputs


@dataclasses.dataclass(frozen=True)
class Entry:
    """One policy of a request."""

    label: str
    sweep: Sweep
    leaps: np.ndarray  # scenario × point of the sweep
    settings: list[Setting]  # one for each scenario
    outputs: tuple[Output, ...]


@dataclasses.dataclass(frozen=True)
class Request:
    entries: list[Entry]
    grid: Grid
    scenarios: list[Scenario]  # the grid's, row by row
    runs: np.ndarray
    seed: int
    recorder: Recorder
    backend: str


def checked_request(
    policies: object,
    problem: object,
    horizon: object,
    runs: object,
    seed: object,
    checkpoints: Iterable[int] | None,
    engine: str,
    backend: str,
    record: Wanted | None,
    record_pulls: bool,
) -> Request:
    if backend not in ("auto", "native", "xla"):
        raise InputError(f"backend must be 'auto', 'native' or 'xla', not {backend!r}")
    horizons, seed = _horizons(horizon), whole_number("the seed", seed, 0, MAX_SEED)
    numbers, (problems, labels), sweeps = _runs(runs), _problems(problem), _sweeps(policies)
    if is_traced([[p.example for p in problems], [s.parameters for s in sweeps.values()]]):
        raise InputError("simulate cannot be traced; under `jit` and `vmap`, use rollout")
    lanes = len(numbers) * len(problems) * len(horizons)
    all_lanes = lanes * sum(sweep.size for sweep in sweeps.values())
    rounds = checked_checkpoints(
        _spaced(max(horizons)) if checkpoints is None else checkpoints, horizons, all_lanes
    )
    grid = Grid(problems, labels, horizons, np.iterable(horizon), rounds, record_pulls)
    recorder = Recorder.of(record, len(rounds))
    shared = (*ALWAYS, *WITH_GROUPS * bool(problems[0].groups), *[CHOICES] * record_pulls)
    shared += tuple(total_outputs([problem.environment for problem in problems]))
    shared += (running_total(BY_SILO, "", "silo"),) * (grid.silos > 1)
    if record_pulls and any(first_round(p.environment).space.example().ndim for p in problems):
        raise InputError("record_pulls is for actions that are one arm; record view.pulls instead")
    _check_size(grid, [(lanes * sweep.size, shared) for sweep in sweeps.values()])

    entries, moment = [], Moment()
    for label, sweep in sweeps.items():
        games = [
            (p.environment, checked_setting(sweep, p, t, recorder, moment))
            for p, t in itertools.product(problems, horizons)
        ]
        outputs = (
            *shared,
            *_ending(sweep.policy, problems, lanes * sweep.size),
            *recorded_outputs(sweep, games, recorder),
        )
        _check_names(label, sweep, grid, outputs)
        leaps = where_to_leap(sweep, games, engine, recorder)
        entries.append(Entry(label, sweep, leaps, [setting for _, setting in games], outputs))
    _check_size(grid, [(lanes * entry.sweep.size, entry.outputs) for entry in entries])
    for one in problems:
        check_rewards(one, max(horizons))
    scenarios = grid.scenarios(seed, np.array(numbers))
    return Request(entries, grid, scenarios, np.array(numbers), seed, recorder, backend)


def _ending(policy: Policy, problems: list[Problem], lanes: int) -> tuple[Output, ...]:
    if not (can := abilities(policy)).reasons:
        return ()
    fixed = filter(None, (traits(problem.environment).fixed_means for problem in problems))
    vary = any(type(model).expected is not Rewards.expected for model in fixed)
    looks = of_looks(can.looks, max(p.arms for p in problems), lanes) if can.looks else ()
    return *of_a_stop(can.reasons, can.fates), *looks, *[PLAYED_MEANS] * vary


def _check_size(grid: Grid, wanted: Sequence[tuple[int, Sequence[Output]]]) -> None:
    """`wanted` has the lanes and outputs of each policy."""
    sizes = grid.sizes
    numbers = sum(lanes * math.prod(o.shape(sizes)) for lanes, outputs in wanted for o in outputs)
    saved = "recorded rounds" if grid.every_round else "checkpoints"
    check_size(numbers, f"ask for fewer {saved}, or split the runs")


def _check_names(label: str, sweep: Sweep, grid: Grid, outputs: Sequence[Output]) -> None:
    """Parameters, variables and coordinates all share one Dataset."""
    taken = {"policy", "problem", "run", "step", "group", "means", *grid.names}
    taken |= {"guarantee_epsilon", "guarantee_delta", "guarantee_rho", "guarantee_claimed", "leaps"}
    taken |= {"control_arm"} if stops(sweep.policy) else set()
    for name in (
        *(output.name for output in outputs),
        *dict.fromkeys(axis for o in outputs for axis in o.own_axes),
    ):
        if name in taken:
            raise InputError(
                f"results already use the name {name!r}; rename that recording or total"
            )
        taken.add(name)
    if clash := taken & {*sweep.values, *sweep.axes}:
        raise InputError(f"{label}: results use the name {clash.pop()!r}; rename that parameter")


def _sweeps(policies: object) -> dict[str, Sweep]:
    if isinstance(policies, Mapping):
        pairs = [(str(label), Sweep.of(policy)) for label, policy in policies.items()]
    elif isinstance(policies, Iterable) and not isinstance(policies, str | Policy):
        pairs = [(sweep.policy.label, sweep) for sweep in map(Sweep.of, policies)]
    else:
        return _sweeps([policies])
    if not pairs:
        raise InputError("there are no policies to simulate")
    labels = [label for label, _ in pairs]
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise InputError(f"{repeated[0]} appears twice; pass a dict to give each its own label")
    return dict(pairs)


def _problems(given: object) -> tuple[list[Problem], list[Any] | None]:
    if isinstance(given, Mapping):
        problems, labels = list(given.values()), list(given)
        if np.asarray(labels, object).ndim > 1 or np.asarray(labels).dtype.kind not in "iuf":
            labels = [str(label) for label in labels]
    elif isinstance(given, list | tuple):
        problems, labels = list(given), list(range(len(given)))
    else:
        problems, labels = [given], None
    if not (problems := list(map(as_problem, problems))):
        raise InputError("expected a Problem, as in Problem(Bernoulli([0.5, 0.4])), or several")
    if len({problem.groups is None for problem in problems}) > 1:
        raise InputError("swept problems must all have groups, or none; simulate each kind alone")
    return problems, labels


def _horizons(given: object) -> list[int]:
    if isinstance(given, str) or not np.iterable(given):
        return [checked_horizon(given)]
    horizons = [
        checked_horizon(t) for t in at_most(MAX_HORIZONS, "horizons", given, "; use checkpoints")
    ]
    whole_number("the number of horizons", len(horizons), 1, MAX_HORIZONS)
    if len(set(horizons)) < len(horizons):
        raise InputError("a horizon is listed twice")
    return horizons


def _runs(runs: object) -> range:
    advice = "; split them with runs=range(start, stop)"
    if not isinstance(runs, range):
        return range(whole_number("the number of runs", runs, 1, MAX_RUNS, advice))
    for end in (*runs[:1], *runs[-1:]):
        whole_number("a run's number", end, 0, MAX_RUN_NUMBER)
    whole_number("the number of runs", len(runs), 1, MAX_RUNS, advice)
    return runs


def _spaced(horizon: int) -> np.ndarray:
    """About a hundred rounds, which suit both linear and logarithmic axes."""
    spaced = np.append(np.geomspace(1, horizon, 50), np.linspace(0, horizon, 51))
    return np.clip(np.round(spaced), 1, horizon)

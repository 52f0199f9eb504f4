"""Checking what a user asks of `simulate`, before anything long or large begins."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from jbandit.core.errors import MAX_HORIZON, InputError, whole_number
from jbandit.core.protocol import Policy
from jbandit.core.setting import Setting
from jbandit.core.streams import Stream
from jbandit.core.sweeps import Sweep
from jbandit.engine.player import HORIZON_LIMITS, choose_engine
from jbandit.problems.problem import Problem

MAX_RUNS = 10_000_000
MAX_NUMBERS = 2**28
_RESERVED = {
    "policy",
    "problem",
    "run",
    "round",
    "step",
    "arm",
    "group",
    "regret",
    "pulls",
    "means",
}


@dataclasses.dataclass(frozen=True)
class Entry:
    """One policy of a request."""

    label: str
    sweep: Sweep
    engine: str
    settings: list[Setting]  # one for each problem


@dataclasses.dataclass(frozen=True)
class Request:
    entries: list[Entry]
    problems: list[Problem]
    problem_labels: list[Any] | None  # None for a single problem
    horizon: int
    runs: np.ndarray
    seed: int
    checkpoints: np.ndarray
    record_pulls: bool


def checked_request(
    policies: Any,
    problem: Any,
    horizon: Any,
    runs: Any,
    seed: Any,
    checkpoints: Any,
    engine: str,
    record_pulls: bool,
) -> Request:
    horizon = whole_number("the horizon", horizon, 1, MAX_HORIZON)
    Stream.from_seed(seed)
    runs = _runs(runs)
    problems, problem_labels = _problems(problem)
    sweeps = _sweeps(policies)
    stops = _checkpoints(checkpoints, horizon)

    first = problems[0]
    per_run = len(stops) * (3 if first.groups else 1) + first.arms + horizon * record_pulls
    numbers = len(runs) * len(problems) * sum(sweep.size for sweep in sweeps.values()) * per_run
    if numbers > MAX_NUMBERS:
        saved = "recorded rounds" if record_pulls else "checkpoints"
        raise InputError(
            f"the result would hold {numbers:,} numbers, past the limit of {MAX_NUMBERS:,}; "
            f"ask for fewer {saved}, or split the runs"
        )
    entries = [_entry(label, sweep, problems, horizon, engine) for label, sweep in sweeps.items()]
    return Request(
        entries, problems, problem_labels, horizon, np.array(runs), int(seed), stops, record_pulls
    )


def _entry(label: str, sweep: Sweep, problems: list[Problem], horizon: int, wanted: str) -> Entry:
    if clash := _RESERVED & sweep.values.keys():
        raise InputError(f"{label}: results use the name {clash.pop()!r}; rename that parameter")
    sweep.check()
    policy = sweep.take(0)
    settings = [problem.setting_for(policy, horizon) for problem in problems]
    engines = {choose_engine(policy, problem.example, wanted) for problem in problems}
    engine = "rounds" if "rounds" in engines else "leap"
    advice = f" when {label} plays round by round; only policies that leap go further"
    whole_number("the horizon", horizon, 1, HORIZON_LIMITS[engine], advice)
    return Entry(label, sweep, engine, settings)


def _sweeps(policies: Any) -> dict[str, Sweep]:
    if isinstance(policies, Mapping):
        pairs = [(str(label), Sweep.of(policy)) for label, policy in policies.items()]
    else:
        many = isinstance(policies, Iterable) and not isinstance(policies, str | Policy)
        pairs = [(s.policy.label, s) for s in map(Sweep.of, policies if many else [policies])]
    if not pairs:
        raise InputError("there are no policies to simulate")
    labels = [label for label, _ in pairs]
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise InputError(f"{repeated[0]} appears twice; pass a dict to give each its own label")
    return dict(pairs)


def _problems(given: Any) -> tuple[list[Problem], list[Any] | None]:
    if isinstance(given, Mapping):
        problems, labels = list(given.values()), list(given)
        if np.asarray(labels, object).ndim > 1 or np.asarray(labels).dtype.kind not in "iuf":
            labels = [str(label) for label in labels]
    elif isinstance(given, list | tuple):
        problems, labels = list(given), list(range(len(given)))
    else:
        problems, labels = [given], None
    if not problems or not all(isinstance(problem, Problem) for problem in problems):
        raise InputError("expected a Problem, as in Problem(Bernoulli([0.5, 0.4])), or several")
    shapes = {(p.names, p.group_names, p.groups and tuple(p.groups.part)) for p in problems}
    if len(shapes) > 1:
        raise InputError("swept problems must have the same arms and groups; simulate each alone")
    return problems, labels


def _runs(runs: Any) -> range:
    advice = "; split them with runs=range(start, stop)"
    if not isinstance(runs, range):
        return range(whole_number("the number of runs", runs, 1, MAX_RUNS, advice))
    for end in (*runs[:1], *runs[-1:]):
        whole_number("a run's number", end, 0, 2**32)
    whole_number("the number of runs", len(runs), 1, MAX_RUNS, advice)
    return runs


def _checkpoints(given: Any, horizon: int) -> np.ndarray:
    """The user's rounds, or about a hundred that suit linear and log axes. The last is T."""
    if given is None:
        spaced = np.append(np.geomspace(1, horizon, 50), np.linspace(0, horizon, 51))
        given = np.clip(np.round(spaced), 1, horizon)
    elif not np.iterable(given) or isinstance(given, str):
        raise InputError(f"checkpoints must be a list of rounds, not {given!r}")
    rounds = [whole_number("a checkpoint", t, 1, horizon, " (the horizon)") for t in given]
    return np.unique([*rounds, horizon])

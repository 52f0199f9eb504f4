"""From parsed arguments to problems and files."""

import argparse
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np

from jbandit.cli.contexts import with_contexts
from jbandit.cli.episodes import with_episodes
from jbandit.cli.file_options import for_graph, graph_options, reward_options
from jbandit.environments.arms import checked_range, rescaled
from jbandit.environments.changing import Switching
from jbandit.environments.corrupted import Corrupted
from jbandit.environments.gaussian import Clipped, Gaussian
from jbandit.environments.heavy import Pareto, Student
from jbandit.environments.problem import Problem
from jbandit.environments.rewards import Bernoulli, Rewards, attach, source_of
from jbandit.environments.sets import Cascade, Sets
from jbandit.errors import InputError
from jbandit.readers.logs import read_log
from jbandit.readers.means import read_means
from jbandit.readers.options import Layout
from jbandit.readers.tables import read_table
from jbandit.results.files import writable


def problem(arguments: argparse.Namespace) -> Problem:
    """The problem of a command. It says on stderr what was read."""
    given = vars(arguments)
    rewards: Any = with_contexts(arguments) or with_episodes(arguments) or _rewards(arguments)
    options = (
        graph_options(arguments, only_file=source_of(rewards) is None) if "graph" in given else {}
    )
    graph = None
    if given.get("graph") is not None:
        from jbandit.readers.graphs import read_graph  # networkx is slow to import

        try:
            graph = read_graph(arguments.graph, quiet=True, **options)
        except InputError as error:
            raise InputError(for_graph(str(error)) if source_of(rewards) else str(error)) from None
    structure = {k: given[k] for k in ("cliques", "groups", "full_information") if k in given}
    source = source_of(rewards)
    rewards = _changed(rewards, given) if isinstance(rewards, Rewards) else rewards
    if corrupt := given.get("corrupt"):
        rewards = Corrupted(
            rewards, corrupt[0], corrupt[1] if len(corrupt) == 2 else corrupt[1:] or None
        )
    rewards = _several(rewards, given)
    problem = Problem(attach(rewards, source) if source else rewards, graph=graph, **structure)
    for source in problem.sources:
        print(f"jbandit: {source}", file=sys.stderr)
    return problem


def _several(rewards: Any, given: dict[str, Any]) -> Any:
    """The same arms, several at a time if the flags say so."""
    if given.get("shown") is not None:
        return Cascade(rewards, given["shown"])
    if given.get("allowed") is not None:
        sets = [[arm.strip() for arm in members.split("+")] for members in given["allowed"]]
        return Sets(rewards, allowed=sets)
    return rewards if given.get("choose") is None else Sets(rewards, given["choose"])


def _changed(rewards: Rewards, given: dict[str, Any]) -> Rewards:
    """The rewards as the flags for their distribution make them."""
    sd, phases, clip, shape, df = map(given.get, ("sd", "switch", "clip", "pareto", "student"))
    kinds = sum((bool(sd) or df is not None, bool(phases), shape is not None))
    if kinds > (given["means"] is not None):
        raise InputError(
            "--sd, --pareto and --switch each go with --means, and not with each other"
        )
    names, scale = rewards.names or None, 1.0 if not sd else sd if len(sd) > 1 else sd[0]
    if shape is not None:
        rewards = Pareto(rewards.means, shape, names=names)
    elif df is not None:
        rewards = Student(rewards.means, df, scale, names=names)
    elif sd:
        rewards = Gaussian(rewards.means, scale, names=names)
    if phases:
        if len(by_round := dict([(1, rewards.means), *phases])) <= len(phases):
            raise InputError("each --switch needs a round of its own, after round 1")
        if given["lower_is_better"] or given["reward_range"]:
            raise InputError("--switch takes plain means in [0, 1], where higher is better")
        rewards = Switching(by_round, names=names)
    if clip:
        rewards = Clipped(rewards, *checked_range(clip))
    return rewards


def _rewards(arguments: argparse.Namespace) -> Rewards:
    given = vars(arguments)
    if given.get("log") is not None:
        if None in (arguments.arm_column, arguments.reward_column):
            raise InputError("--log needs --arm-column and --reward-column")
        in_own_units = given.get("outcome") == "normal"
        return read_log(
            arguments.log, quiet=True, unbounded=in_own_units, **reward_options(arguments, "--log")
        )
    if given.get("rewards") is not None:
        return read_table(arguments.rewards, quiet=True, **reward_options(arguments, "--rewards"))
    text, options = arguments.means, reward_options(arguments, "--means")
    heavy = any(given.get(flag) is not None for flag in ("pareto", "student"))
    try:
        means = np.array([float(item) for item in text.split(",")] if text.strip() else [])
    except ValueError:
        if "," in text and not re.search(r"[/\\]|\.[a-z]{2,4}$", text) and not Path(text).exists():
            raise InputError(f"--means {text} is neither a list of numbers nor a file") from None
        sd = 1 if heavy or given.get("outcome") == "normal" else None  # replaced later
        return read_means(text, quiet=True, sd=sd, **options)
    reward_range, lower = options.pop("reward_range", None), options.pop("lower_is_better", False)
    stray = options.keys() - (Layout.__annotations__.keys() if given.get("graph") else set())
    if stray and not given.get("start_from"):
        raise InputError(f"--{stray.pop().replace('_', '-')} needs a file, not a list of means")
    if heavy or given.get("sd") is not None:
        if reward_range:
            raise InputError("unbounded rewards have no range; to give them one, use --clip")
        return Gaussian(-means if lower else means)
    means = Bernoulli(rescaled(means, reward_range) if reward_range else means).means
    return Bernoulli(1 - means if lower else means)


def check_outputs(arguments: argparse.Namespace) -> None:
    """Refuse a file that cannot be written, or that would replace an input or another output."""
    given = {k.replace("_", "-"): v for k, v in vars(arguments).items() if v is not None}
    files = {flag: Path(given[flag]) for flag in (*_INPUTS, *_OUTPUTS) if flag in given}
    for flag, endings in _OUTPUTS.items():
        if flag not in files:
            continue
        path = writable(files[flag]).resolve()
        if same := [other for other in files if other != flag and files[other].resolve() == path]:
            raise InputError(
                f"--{flag} and --{same[0]} both name {files[flag]}; choose another file"
            )
        if endings and files[flag].suffix.lower() not in endings:
            raise InputError(f"--{flag} {files[flag]} must end in one of {', '.join(endings)}")
    if "out" in files:
        from jbandit.results.storage import writable_result  # xarray is slow to import

        writable_result(files["out"])


_INPUTS = (
    "means",
    "rewards",
    "log",
    "classification",
    "features",
    "graph",
    "mdp",
    "ratings",
    "start-from",
)
_PLOTS = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".eps")
_OUTPUTS = {"out": (), "plot": _PLOTS, "plot-allocation": _PLOTS, "table": (".md", ".tex")}

"""From parsed arguments to problems and files."""

import argparse
import re
import sys
from pathlib import Path

import numpy as np

from jbandit.cli.file_options import for_graph, graph_options, reward_options
from jbandit.core.errors import InputError
from jbandit.core.files import writable
from jbandit.problems.arms import rescaled
from jbandit.problems.problem import Problem
from jbandit.problems.rewards import Bernoulli, Rewards
from jbandit.problems.source import source_of
from jbandit.readers.logs import read_log
from jbandit.readers.means import read_means
from jbandit.readers.options import Layout
from jbandit.readers.tables import read_table


def problem(arguments: argparse.Namespace) -> Problem:
    """The problem of `run` or `bounds`. It says on stderr what was read."""
    given, rewards = vars(arguments), _rewards(arguments)
    options = graph_options(arguments, only_file=source_of(rewards) is None)
    graph = None
    if arguments.graph is not None:
        from jbandit.readers.graphs import read_graph  # networkx is slow to import

        try:
            graph = read_graph(arguments.graph, quiet=True, **options)
        except InputError as error:
            raise InputError(for_graph(str(error)) if source_of(rewards) else str(error)) from None
    structure = {k: given[k] for k in ("cliques", "groups", "full_information") if k in given}
    problem = Problem(rewards, graph=graph, **structure)
    for source in problem.sources:
        print(f"jbandit: {source}", file=sys.stderr)
    return problem


def _rewards(arguments: argparse.Namespace) -> Rewards:
    given = vars(arguments)
    if given.get("log") is not None:
        if None in (arguments.arm_column, arguments.reward_column):
            raise InputError("--log needs --arm-column and --reward-column")
        return read_log(arguments.log, quiet=True, **reward_options(arguments, "--log"))
    if given.get("rewards") is not None:
        return read_table(arguments.rewards, quiet=True, **reward_options(arguments, "--rewards"))
    text, options = arguments.means, reward_options(arguments, "--means")
    try:
        means = np.array([float(item) for item in text.split(",")] if text.strip() else [])
    except ValueError:
        if "," in text and not re.search(r"[/\\]|\.[a-z]{2,4}$", text) and not Path(text).exists():
            raise InputError(f"--means {text} is neither a list of numbers nor a file") from None
        return read_means(text, quiet=True, **options)
    reward_range, lower = options.pop("reward_range", None), options.pop("lower_is_better", False)
    if stray := options.keys() - (Layout.__annotations__.keys() if arguments.graph else set()):
        raise InputError(f"--{stray.pop().replace('_', '-')} needs a file, not a list of means")
    means = Bernoulli(rescaled(means, reward_range) if reward_range else means).means
    return Bernoulli(1 - means if lower else means)


def check_outputs(arguments: argparse.Namespace) -> None:
    """Refuse a file that cannot be written, or that would replace an input or the other output."""
    given = {k: Path(v) for k, v in vars(arguments).items() if k in _FILE_FLAGS and v is not None}
    for flag in given.keys() & {"out", "plot"}:
        path = writable(given[flag]).resolve()
        if same := [other for other in given if other != flag and given[other].resolve() == path]:
            raise InputError(
                f"--{flag} and --{same[0]} both name {given[flag]}; choose another file"
            )
    if "out" in given:
        from jbandit.results.storage import writable_result  # xarray is slow to import

        writable_result(given["out"])
    if "plot" in given and given["plot"].suffix.lower() not in _PLOT_KINDS:
        raise InputError(f"--plot {given['plot']} must end in one of {', '.join(_PLOT_KINDS)}")


_FILE_FLAGS = ("means", "rewards", "log", "graph", "out", "plot")
_PLOT_KINDS = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".eps")

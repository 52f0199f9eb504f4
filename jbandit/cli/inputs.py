"""From parsed arguments to problems and files."""

import argparse
import re
from pathlib import Path
from typing import Any

from jbandit.core.errors import InputError
from jbandit.core.files import writable
from jbandit.problems.problem import Problem
from jbandit.problems.rewards import Bernoulli, Rewards
from jbandit.readers.rewards import read_log, read_means, read_table


def means(text: str) -> Bernoulli:
    """A list of numbers, or else the name of a file."""
    items = [item.strip() for item in text.split(",")] if text.strip() else []
    try:
        values = [float(item) for item in items]
    except ValueError:
        if (
            re.fullmatch(r"[^/\\]*,[^/\\]*(?<!\.[a-z]{3})(?<!\.xlsx)", text)
            and not Path(text).exists()
        ):
            raise InputError(f"--means {text} is neither a list of numbers nor a file") from None
        return read_means(text)
    return Bernoulli(values)


def graph(path: str | None) -> Any:
    if path is None:
        return None
    from jbandit.readers.graphs import read_graph  # networkx is slow to import

    return read_graph(path)


def problem(arguments: argparse.Namespace) -> Problem:
    return Problem(
        _rewards(arguments),
        graph=graph(arguments.graph),
        cliques=arguments.cliques,
        groups=arguments.groups,
        full_information=arguments.full_information,
    )


def _rewards(arguments: argparse.Namespace) -> Rewards:
    columns = {"arm_column": arguments.arm_column, "reward_column": arguments.reward_column}
    if arguments.log is not None:
        if None in columns.values():
            raise InputError("--log needs --arm-column and --reward-column")
        return read_log(arguments.log, **columns, reward_range=arguments.reward_range)
    if any(columns.values()):
        raise InputError("--arm-column and --reward-column go with --log")
    if arguments.rewards is not None:
        return read_table(arguments.rewards, reward_range=arguments.reward_range)
    if arguments.reward_range:
        raise InputError("--reward-range goes with --rewards or --log; means lie in [0, 1]")
    return means(arguments.means)


def check_outputs(arguments: argparse.Namespace) -> None:
    """Refuse a file that cannot be written, or that would replace an input or the other output."""
    given = {k: Path(v) for k, v in vars(arguments).items() if k in _FILE_FLAGS and v is not None}
    for flag in given.keys() & {"out", "plot"}:
        path = writable(given[flag]).resolve()
        if same := [other for other in given if other != flag and given[other].resolve() == path]:
            raise InputError(
                f"--{flag} and --{same[0]} both name {given[flag]}; choose another file"
            )
    if "plot" in given and given["plot"].suffix.lower() not in _PLOT_KINDS:
        raise InputError(f"--plot {given['plot']} must end in one of {', '.join(_PLOT_KINDS)}")


_FILE_FLAGS = ("means", "rewards", "log", "graph", "out", "plot")
_PLOT_KINDS = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".eps")

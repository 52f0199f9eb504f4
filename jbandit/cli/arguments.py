"""The grammar of the command line. It imports nothing slow."""

import argparse
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from jbandit import __version__
from jbandit.cli.file_options import add_file_options
from jbandit.cli.values import (
    assignment,
    count,
    looks,
    number_or_word,
    numbers,
    phase,
    sizes,
    words,
)
from jbandit.errors import InputError


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)  # a later flag must not break a script

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="jbandit",
        description="Simulate and audit bandits with privacy, contexts, graphs and groups.",
        epilog="A number N may be written 100000, 1e6 or 2**22. Lists have commas.",
    )
    parser.add_argument("--version", action="version", version=f"jbandit {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    _add_run(commands.add_parser("run", help="simulate policies and print their regret"))
    _add_audit(
        commands.add_parser("audit", help="measure how much a policy leaks, and what it spends")
    )
    _add_trial(
        commands.add_parser("trial", help="simulate an adaptive trial, and print how it ends")
    )
    _add_evaluate(commands.add_parser("evaluate", help="judge a policy on a log of past rounds"))
    _add_bounds(commands.add_parser("bounds", help="print published bounds on regret"))
    commands.add_parser("policies", help="list the policies")
    # argparse would take the value in `--means -0.1,0.5` for a flag.
    joined: list[str] = []
    for word in argv:
        if re.match(r"-([\d.]|inf)", word) and joined and joined[-1].startswith("--"):
            word = f"{joined.pop()}={word}"
        joined.append(word)
    return parser.parse_args(joined)


_SHARED: dict[str, dict[str, Any]] = {
    "--horizon": {
        "type": count,
        "metavar": "N",
        "help": "rounds in a run, as 100000, 1e6 or 2**22",
    },
    "--seed": {"type": count, "default": 0, "metavar": "N", "help": "default 0"},
    "--as-printed": {"action": "store_true", "help": "the thesis's leakier form of a policy"},
    "--disjoint": {"action": "store_true", "help": "a model for each arm, on its own features"},
    "--set": {
        "type": assignment,
        "action": "append",
        "default": [],
        "metavar": "NAME=VALUE[,VALUE...]",
        "help": "any parameter of the policies, such as growth=1.5,2; may be repeated",
    },
    "--means": {"metavar": "LIST|FILE", "help": "Bernoulli means, or a file of name and mean"},
    "--graph": {
        "metavar": "FILE",
        "help": "edges, adjacency lists, a matrix, GraphML, GEXF, GML, Pajek or JSON",
    },
    "--cliques": {"type": sizes, "metavar": "SIZES", "help": "disjoint cliques, such as 4,4"},
    "--groups": {"type": sizes, "metavar": "SIZES", "help": "the arms' groups, such as 2,2"},
    "--log": {"metavar": "FILE", "help": "a row a pull, resampled arm by arm"},
    "--sd": {"type": numbers, "metavar": "S[,S...]", "help": "make the rewards Gaussian"},
    "--out": {"metavar": "FILE.nc", "help": "save the result"},
    "--json": {"action": "store_true", "help": "print one JSON object"},
}


def _shared(parser: Any, *flags: str, **more: Any) -> None:
    for flag in flags:
        parser.add_argument(flag, **_SHARED[flag], **more)


def _add_run(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--policy", required=True, metavar="NAME[,NAME...]", help="see `jbandit policies`")
    add("--horizon", type=sizes, required=True, metavar="N[,N...]", help="rounds in a run")
    add("--runs", type=count, default=100, metavar="N", help="default 100")
    add(
        "--precision",
        type=float,
        metavar="P",
        help="add runs until each mean is known to, say, 0.05",
    )
    add("--epsilon", type=numbers, metavar="E[,E...]", help="privacy budgets; inf for no privacy")
    add("--delta", type=numbers, metavar="D[,D...]", help="for Gaussian noise; default 1e-6")
    add("--rho", type=numbers, metavar="R[,R...]", help="budgets of zCDP, for Gaussian noise")
    _shared(parser, "--set", "--seed", "--as-printed", "--disjoint")
    add("--start-from", metavar="FILE", help="a log, whose rows the policies take in first")
    rewards = parser.add_mutually_exclusive_group(required=True)
    _shared(rewards, "--means")
    rewards.add_argument("--rewards", metavar="FILE", help="a column an arm, replayed row by row")
    _shared(rewards, "--log")
    rewards.add_argument("--classification", metavar="FILE", help="rows of features with a label")
    rewards.add_argument(
        "--ratings", metavar="FILE", help="rows of features and --columns of rewards"
    )
    rewards.add_argument(
        "--features",
        metavar="FILE|sphere:K|planted:K[:GAP]",
        help="of a linear problem: a named row for each arm, or K fresh ones in every round",
    )
    rewards.add_argument(
        "--mdp", metavar="river-swim[:S]|random:S:A|FILE.npz", help="a round is an episode of this"
    )
    add("--steps", type=count, metavar="H", help="in an episode; default 20")
    add("--theta", type=numbers, metavar="LIST", help="an arm's mean is its features times these")
    add(
        "--noise",
        type=number_or_word,
        metavar="signs|bernoulli|logistic|SD",
        help="of a linear problem; default signs, or ±1",
    )
    _shared(parser, "--sd")
    add("--pareto", type=float, metavar="SHAPE", help="make the rewards Pareto")
    add("--student", type=float, metavar="DF", help="give them Student's t, with --sd as its scale")
    add("--corrupt", type=numbers, metavar="P[,BY]", help="flip or replace this share of rewards")
    add("--clip", type=numbers, metavar="LOW,HIGH", help="clip rewards, and rescale them to [0, 1]")
    add(
        "--switch",
        type=phase,
        action="append",
        metavar="ROUND:LIST",
        help="new means; may be repeated",
    )
    feedback = parser.add_mutually_exclusive_group()
    _shared(feedback, "--graph", "--cliques", "--groups")
    feedback.add_argument("--full-information", action="store_true", help="a pull shows every arm")
    feedback.add_argument("--choose", type=count, metavar="M", help="play a set of so many arms")
    feedback.add_argument(
        "--allowed", type=words, metavar="A+B,C+D", help="play one of these sets of arms"
    )
    feedback.add_argument(
        "--shown", type=count, metavar="M", help="play a list, which is read down to a click"
    )
    add(
        "--engine",
        choices=["auto", "fastest", "rounds", "leap"],
        default="auto",
        help="auto, or fastest, leaps wherever that should be faster",
    )
    add(
        "--backend",
        choices=["auto", "native", "xla"],
        default="auto",
        help="jbandit's own kernel for the CPU, or JAX's compiler",
    )
    _shared(parser, "--out")
    add("--resume", action="store_true", help="keep the work as it goes, and go on after a break")
    add("--plot", metavar="FILE", help="draw regret and pulls, as .png, .pdf or .svg")
    _shared(parser, "--json")
    files = (
        "--means",
        "--rewards",
        "--log",
        "--graph",
        "--classification",
        "--ratings",
        "--features",
    )
    add_file_options(parser, *files, "--start-from")


def _add_evaluate(parser: argparse.ArgumentParser) -> None:
    add, policy = parser.add_argument, parser.add_mutually_exclusive_group(required=True)
    add("--data", required=True, metavar="FILE", help="a row for each logged round")
    policy.add_argument("--policy", metavar="NAME", help="one that learns, which is replayed")
    policy.add_argument(
        "--policy-columns",
        type=words,
        metavar="NAME,...",
        help="a fixed policy's chance of each arm; or one column, as --policy-gives says",
    )
    policy.add_argument(
        "--policy-shares", type=numbers, metavar="P,...", help="the same in all rows"
    )
    add("--policy-gives", choices=["arms", "chances"], help="its arms, or chances for those logged")
    add("--arms", type=words, metavar="NAME,...", help="in that order, unless they count from 0")
    add("--chance", type=float, metavar="P", help="if every row's arm had the same")
    add("--epsilon", type=float, metavar="E", help="the policy's privacy budget")
    add("--delta", type=float, metavar="D", help="for Gaussian noise; default 1e-6")
    add("--rho", type=float, metavar="R", help="a budget of zCDP")
    add("--runs", type=count, default=20, metavar="N", help="replays to average; default 20")
    add("--start-from", type=float, metavar="SHARE", help="of the rows, to take in before a replay")
    _shared(parser, "--horizon", "--set", "--disjoint", "--seed", "--json")
    parser.set_defaults(as_printed=False)
    add_file_options(parser, "--data")


_CHANCES = {"type": numbers, "metavar": "P[,P...]"}
DESIGN: dict[str, tuple[str, dict[str, Any]]] = {
    "delay": ("patients randomised while a look waits", {"type": sizes, "metavar": "N[,N...]"}),
    "superiority": ("the chance above which an arm wins; default 0.99", _CHANCES),
    "inferiority": ("the chance below which an arm is dropped; default 0.01", _CHANCES),
    "equivalence": ("the chance above which arms count as within the margin", _CHANCES),
    "futility": ("the same, for gaining less than the margin on the control", _CHANCES),
    "softening": ("the power on each arm's chance of being best; default 1, 0 for equal", _CHANCES),
    "floor": ("the least share of an active arm; default 0", _CHANCES),
    "ceiling": ("the greatest share of an arm", _CHANCES),
    "fixed_shares": ("for each arm, with 0 for one that adapts", _CHANCES),
    "start_shares": ("for each arm, before the first analysis", _CHANCES),
    "rescale": ("what grows as arms drop out", {"choices": ["fixed", "limits", "both"]}),
    "margin": ("the largest difference that does not matter", {"type": float, "metavar": "D"}),
    "control": ("its name; unnamed arms count from 0", {"metavar": "ARM"}),
    "control_share": (
        "its share of patients",
        {"type": number_or_word, "metavar": "P|sqrt|matched"},
    ),
    "first_control_only": (
        "for equivalence and futility",
        {"action": "store_const", "const": True},
    ),
    "without_winner": (
        "the arm to name then; default best",
        {"choices": ["best", "control", "none"]},
    ),
    "outcome": ("default binary, or normal with --sd", {"choices": ["binary", "normal"]}),
    "prior": ("of a binary outcome; default 1,1", {"type": numbers, "metavar": "A,B"}),
    "outcome_range": (
        "clip normal outcomes, for privacy",
        {"type": numbers, "metavar": "LOW,HIGH"},
    ),
}
"""The fields of `BayesianTrial` that have a flag of their name, with its help and its parsing."""


def _add_trial(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _shared(parser.add_mutually_exclusive_group(required=True), "--means", "--log")
    _shared(parser, "--sd")
    add("--looks", type=looks, required=True, metavar="FIRST:LAST:STEP|LIST", help="in patients")
    design = parser.add_argument_group(
        "the design", "A list has a value for each look, or for each arm."
    )
    for name, (help_text, parsing) in DESIGN.items():
        design.add_argument("--" + name.replace("_", "-"), help=help_text, **parsing)
    add(
        "--calibrate",
        type=float,
        metavar="ERROR",
        help="set both thresholds to give this type-I error when arms are equal",
    )
    add("--power", type=float, metavar="P", help="stretch the looks until it has this power")
    add("--epsilon", type=numbers, metavar="E[,E...]", help="privacy budgets; inf for no privacy")
    add("--runs", type=count, default=2000, metavar="N", help="default 2000")
    add("--plot", metavar="FILE", help="draw how the trials end, as .png, .pdf or .svg")
    add("--plot-allocation", metavar="FILE", help="draw how the arms' shares move")
    add("--table", metavar="FILE", help="write the operating characteristics, as .md or .tex")
    _shared(parser, "--seed", "--out", "--json")
    add_file_options(parser, "--means", "--log")


def _add_audit(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--policy", required=True, metavar="NAME", help="see `jbandit policies`")
    add("--epsilon", type=float, metavar="E", help="the budget, and claim to test")
    add("--rho", type=float, metavar="R", help="the same, for zCDP")
    add("--delta", type=float, metavar="D", help="the claim's δ; with --rho, 1e-5 by default")
    feedback = parser.add_mutually_exclusive_group()
    feedback.add_argument("--arms", type=count, metavar="K", help="the number of arms")
    _shared(feedback, "--cliques", "--groups")
    _shared(parser, "--horizon", "--set", "--as-printed", "--seed")
    add("--runs", type=count, metavar="N", help="fresh runs on each table")
    add("--plot", metavar="FILE", help="draw the evidence")
    _shared(parser, "--json")


def _add_bounds(parser: argparse.ArgumentParser) -> None:
    _shared(parser, "--means", "--horizon", required=True)
    _shared(parser, "--sd")
    parser.add_argument("--epsilon", type=float, metavar="E", help="add the bounds under privacy")
    _shared(feedback := parser.add_mutually_exclusive_group(), "--graph", "--cliques")
    feedback.add_argument(
        "--choose", dest="top", type=count, metavar="M", help="for sets of M arms"
    )
    _shared(parser, "--json")
    add_file_options(parser, "--means", "--graph")

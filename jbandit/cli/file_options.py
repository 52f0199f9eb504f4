"""The flags that say how to read a file. Each is the reader's option of the same name."""

import argparse
import re
from typing import Any

from jbandit.cli.values import count, numbers, truth, words
from jbandit.errors import InputError
from jbandit.readers.options import GRAPH_FORMATS

_MEANS, _TABLE, _LOG, _GRAPH = ("--means",), ("--rewards",), ("--log",), ("--graph",)
_ARM_ROWS, _LABELS, _RATINGS = ("--features",), ("--classification",), ("--ratings",)
_EXAMPLES, _DECISIONS = _LABELS + _RATINGS, ("--data", "--start-from")
_REWARDS, _FEATURES = _MEANS + _TABLE + _LOG, _ARM_ROWS + _EXAMPLES + _DECISIONS
_ANY = _REWARDS + _FEATURES
_SWITCH = {"action": "store_const", "const": True}

# For each option: the files that it applies to, what it does, and how it is parsed.
_OPTIONS: dict[str, tuple[tuple[str, ...], str, dict[str, Any]]] = {
    "arm_column": (
        _LOG + _MEANS + _ARM_ROWS + _DECISIONS,
        "the column of arms, by heading or number",
        {"metavar": "NAME"},
    ),
    "reward_column": (_LOG + _DECISIONS, "the log's column of rewards", {"metavar": "NAME"}),
    "mean_column": (_MEANS, "the column of means", {"metavar": "NAME"}),
    "successes_column": (_MEANS, "with --trials-column, for counts", {"metavar": "NAME"}),
    "trials_column": (_MEANS, "with --successes-column", {"metavar": "NAME"}),
    "failures_column": (_MEANS, "in the place of --trials-column", {"metavar": "NAME"}),
    "count_column": (_LOG, "the pulls that a row stands for; 0 for none", {"metavar": "NAME"}),
    "columns": (_TABLE + _RATINGS, "the table's arms", {"type": words, "metavar": "NAME,..."}),
    "label_column": (_LABELS, "the column of labels", {"metavar": "NAME"}),
    "chance_column": (("--data",), "the chance that each row's arm had", {"metavar": "NAME"}),
    "feature_columns": (_FEATURES, "the features", {"type": words, "metavar": "NAME,..."}),
    "word_columns": (
        _FEATURES,
        "features whose numbers are words",
        {"type": words, "metavar": "NAME,..."},
    ),
    "standardise": (_EXAMPLES, "centre and scale the features, and add a constant", _SWITCH),
    "by_arm": (_RATINGS + _DECISIONS, "the features are each arm's in turn", _SWITCH),
    "reward_range": (
        _REWARDS + _RATINGS + _DECISIONS,
        "the range, if not 0,1",
        {"type": numbers, "metavar": "LOW,HIGH"},
    ),
    "lower_is_better": (_REWARDS + _RATINGS + _DECISIONS, "the numbers are losses", _SWITCH),
    "success": (
        _LOG + _TABLE + _RATINGS + _DECISIONS,
        "the outcome that pays 1; may be repeated",
        {"action": "append", "metavar": "VALUE"},
    ),
    "skip_missing": (_ANY, "drop rows with a missing value", _SWITCH),
    "spellings": (
        _LOG + _MEANS + _EXAMPLES + _DECISIONS,
        "for arms such as Drug and drug",
        {"choices": ["merge", "keep"]},
    ),
    "decimal": (_ANY, "the decimal mark", {"choices": [".", ","], "metavar": "MARK"}),
    "sheet": (_ANY + _GRAPH, "the workbook's sheet, or * for all", {"metavar": "NAME"}),
    "encoding": (_ANY + _GRAPH, "of the text, such as cp1251", {"metavar": "NAME"}),
    "delimiter": (_ANY + _GRAPH, "one character, tab or space", {"metavar": "MARK"}),
    "comments": (_ANY + _GRAPH, "whether # starts one", {"type": truth, "metavar": "yes|no"}),
    "header": (_ANY + _GRAPH, "whether there is one", {"type": truth, "metavar": "yes|no"}),
    "footer": (_ANY + _GRAPH, "rows to skip at the end", {"type": count, "metavar": "N"}),
    "graph_format": (_GRAPH, "if the contents leave it open", {"choices": GRAPH_FORMATS}),
    "graph_columns": (
        _GRAPH,
        "an edge's ends and any weight",
        {"type": words, "metavar": "A,B[,W]"},
    ),
    "undirected": (_GRAPH, "take directed edges to go both ways", _SWITCH),
}
# With two files, these go to the rewards, and their twins such as --graph-sheet to the graph.
_TWINS = [name for name, (files, *_) in _OPTIONS.items() if files == _ANY + _GRAPH]


def add_file_options(parser: argparse.ArgumentParser, *files: str) -> None:
    group = parser.add_argument_group("reading files")
    for name, (applies, help_text, parsing) in _OPTIONS.items():
        if set(files) & set(applies):
            group.add_argument(_flag(name), help=help_text, **parsing)
    for name in _TWINS * ("--graph" in files):
        group.add_argument(
            _flag(f"graph_{name}"), help=f"{_flag(name)} for the graph", **_OPTIONS[name][2]
        )


def reward_options(arguments: argparse.Namespace, file: str) -> dict[str, Any]:
    """The options for the file of this flag. One that belongs to another kind is refused."""
    given = {k: v for k, v in vars(arguments).items() if k in _OPTIONS and v is not None}
    second = {_flag(name) for name in ("graph", "start_from") if vars(arguments).get(name)}
    for name in given:
        if {file, *second}.isdisjoint(applies := _OPTIONS[name][0]) and file != "--start-from":
            raise InputError(f"{_flag(name)} goes with {' or '.join(applies)}")
    return {name: value for name, value in given.items() if file in _OPTIONS[name][0]}


def graph_options(arguments: argparse.Namespace, *, only_file: bool) -> dict[str, Any]:
    given = vars(arguments)
    names = [name for name, (files, *_) in _OPTIONS.items() if files == _GRAPH] + _TWINS * only_file
    options = {name: given[name] for name in names if given[name] is not None}
    twins = {name: given[f"graph_{name}"] for name in _TWINS if given[f"graph_{name}"] is not None}
    if twins and not arguments.graph:
        raise InputError(f"{_flag(f'graph_{next(iter(twins))}')} goes with --graph")
    return options | twins


def for_graph(message: str) -> str:
    """A graph reader's message, with the flags that reach the graph when there are two files."""
    return re.sub(rf"--({'|'.join(_TWINS)})\b", r"--graph-\1", message)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")

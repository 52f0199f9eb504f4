"""`python -m experiments NAME` writes an experiment's figures, numbers and claims."""

import argparse
import importlib
from collections.abc import Sequence
from pathlib import Path

import jax

from experiments.report import Report

FIGURES = (
    *("chapter2", "chapter3", "chapter4", "chapter5", "chapter6"),
    *("privacy_cost", "leaderboard", "graph_leaderboard", "trials", "changing", "audit"),
    *("dimension", "private_contexts", "context_leaderboard", "context_widths", "stress", "trust"),
    *("silos", "sets", "episodes", "neural"),
)
EXPERIMENTS = (*FIGURES, "sweep", "benchmark", "audit_seeds")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments", description=__doc__)
    parser.add_argument(
        "name",
        choices=[*EXPERIMENTS, "all"],
        help="sweep is a first look at chapter 4; all is every figure, without the last two",
    )
    parser.add_argument("--quick", action="store_true", help="the same code at a token size")
    parser.add_argument("--out", type=Path, default=Path("figures"), help="default: figures")
    arguments = parser.parse_args(argv)
    if not arguments.out.parent.is_dir() or arguments.out.is_file():
        parser.exit(2, f"error: cannot make the folder {arguments.out}; does its parent exist?\n")
    for name in FIGURES if arguments.name == "all" else [arguments.name]:
        folder = arguments.out / (f"{name}-quick" if arguments.quick else name)
        with Report(folder, arguments.quick) as report:
            importlib.import_module(f"experiments.{name}").run(report)
        jax.clear_caches()  # compiled programs would otherwise pile up to gigabytes


if __name__ == "__main__":
    main()

"""From parsed arguments to a problem with contexts."""

import argparse
import re

from jbandit.cli.file_options import reward_options
from jbandit.core.environment import Environment
from jbandit.environments.linear import Linear
from jbandit.environments.samplers import Planted, Sphere
from jbandit.errors import InputError, counted
from jbandit.readers.features import read_classification, read_columns, read_ratings

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?"


def with_contexts(arguments: argparse.Namespace) -> Environment | None:
    """None if the command asks for another kind of problem."""
    given = {name for name, value in vars(arguments).items() if value is not None}
    if ("features" in given) != ("theta" in given) or ("noise" in given and "theta" not in given):
        raise InputError("--features and --theta go together, and --noise goes with them")
    if not given & {"features", "classification", "ratings"}:
        return None
    if stray := given & {"sd", "switch", "clip"}:
        raise InputError(f"--{min(stray)} does not apply to a problem with features")
    if "features" in given:
        return _linear(arguments)
    if "ratings" in given:
        if "columns" not in given:
            raise InputError("--ratings needs --columns, which lists the columns of rewards")
        return read_ratings(arguments.ratings, quiet=True, **reward_options(arguments, "--ratings"))
    if "label_column" not in given:
        raise InputError("--classification needs --label-column")
    options = reward_options(arguments, "--classification")
    return read_classification(arguments.classification, quiet=True, **options)


def _linear(arguments: argparse.Namespace) -> Linear:
    text, options = arguments.features, reward_options(arguments, "--features")
    noise = "signs" if arguments.noise is None else arguments.noise
    if not text.startswith(("sphere:", "planted:")):
        found = read_columns(text, spellings="keep", quiet=True, **options)
        problem = Linear(arguments.theta, found.features, noise, names=found.arms)
        arms = len(found.arms)
        return found.sheet.finished(problem, counted(arms, "arm"), {"arms": arms}, **found.used)
    if options and not arguments.start_from:
        raise InputError(f"--{min(options).replace('_', '-')} needs a file of features")
    if match := re.fullmatch(r"sphere:(\d+)", text):
        return Linear(arguments.theta, Sphere(int(match[1])), noise)
    if match := re.fullmatch(rf"planted:(\d+)(?::({_NUMBER}))?", text):
        return Linear(
            arguments.theta, Planted(int(match[1]), float(match[2] or Planted.gap)), noise
        )
    raise InputError(f"--features {text} is not like sphere:4, planted:25 or planted:25:0.1")

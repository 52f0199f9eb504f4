"""From parsed arguments to an MDP."""

import argparse
import re
import zipfile
from typing import Any

import numpy as np

from jbandit.environments.mdp import MDP, RiverSwim
from jbandit.environments.rewards import Prior
from jbandit.errors import InputError

_FOR_ARMS = "sd", "switch", "clip", "pareto", "student", "corrupt", "choose", "allowed", "shown"


def with_episodes(arguments: argparse.Namespace) -> MDP | Prior | None:
    """None if the command asks for another kind of problem."""
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    if "mdp" not in given:
        if "steps" in given:
            raise InputError("--steps goes with --mdp")
        return None
    if stray := [
        name for name in (*_FOR_ARMS, "reward_range", "lower_is_better") if given.get(name)
    ]:
        raise InputError(f"--{stray[0].replace('_', '-')} does not apply to an MDP")
    text, steps = given["mdp"], given.get("steps", 20)
    if match := re.fullmatch(r"river-swim(?::(\d+))?", text):
        return RiverSwim(int(match[1] or 6), steps)
    if sizes := re.fullmatch(r"random:(\d+):(\d+)", text):
        return Prior(lambda rng: MDP.random(rng, int(sizes[1]), int(sizes[2]), steps))
    try:
        with np.lib.npyio.NpzFile(text) as file:
            arrays: dict[str, Any] = dict(file)
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"--mdp {text} is not like river-swim:6 or random:5:3, nor a file from numpy.savez "
            f"({error})"
        ) from None
    if not {"transitions", "rewards"} <= arrays.keys() <= {"transitions", "rewards", "start"}:
        raise InputError(f"{text} must hold transitions, rewards and any start, not {list(arrays)}")
    return MDP(
        arrays["transitions"], arrays["rewards"], steps, arrays.get("start", np.int64(0))[()]
    )

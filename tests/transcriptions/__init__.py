"""Each policy's rule in plain Python, sharing nothing with jbandit but the random numbers.

A rule is a generator over a `World`. It yields the arm of each round, and reads that round's
rewards from `world.row`.
"""

import itertools

from tests.transcriptions import (
    adversarial,
    bandits,
    graphs,
    groups,
    linear,
    models,
    private,
    private_linear,
    sets,
    trials,
)
from tests.transcriptions.world import RULES, World

__all__ = [
    "RULES",
    "World",
    "adversarial",
    "bandits",
    "graphs",
    "groups",
    "linear",
    "models",
    "private",
    "private_linear",
    "sets",
    "transcribed_pulls",
    "trials",
]


def transcribed_pulls(name, world, **parameters):
    """With −1 for the rounds after a stop."""
    pulls = itertools.chain(RULES[name](world, **parameters), itertools.repeat(-1))
    return list(itertools.islice(pulls, world.horizon))

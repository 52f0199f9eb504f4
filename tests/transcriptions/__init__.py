"""Each policy's rule in plain Python, sharing nothing with jbandit but the random numbers.

A rule is a generator over a `World`. It yields the arm of each round, and reads that round's
rewards from `world.row`.
"""

import itertools

from tests.transcriptions import bandits, graphs, groups, private
from tests.transcriptions.world import RULES, World

__all__ = ["RULES", "World", "bandits", "graphs", "groups", "private", "transcribed_pulls"]


def transcribed_pulls(name, world, **parameters):
    return list(itertools.islice(RULES[name](world, **parameters), world.horizon))

"""Rough times on one CPU core. They decide widths and advice, and never a result."""

from collections.abc import Sequence

import jax
import numpy as np

from jbandit.core.errors import listing, warn
from jbandit.core.leap import Leap, leap_of
from jbandit.core.sweeps import Sweep
from jbandit.engine.batch import Batch
from jbandit.engine.choice import Match, rounds_saved
from jbandit.engine.engines import LEAP, Engine

_A_TILE = 3e-3
_A_ROUND = 5e-7
_AN_ARM = 7e-9  # in one round of one lane, or in one reading
_A_DRAW = 4e-8  # the same, for a policy that samples every arm
_WORTH_SAYING = 60


def tile_seconds(engine: Engine, lone: Batch, checkpoints: np.ndarray, width: int) -> float:
    """The time of a tile whose lanes are all like the one in `lone`."""
    rounds, leap = float(checkpoints[-1]), leap_of(lone.policy)
    if engine is LEAP and leap:
        policy = jax.tree.map(lambda values: values[0], lone.policy)
        means = np.ravel(lone.rewards.means)
        rounds = min(leap.cost(policy, means, lone.setting), 10 * rounds)
    arms = width * lone.setting.arms
    readings = 4 * len(checkpoints) * arms * _AN_ARM
    return _A_TILE + rounds * (_A_ROUND + arms * _arm_seconds(leap)) + readings


def seconds_forgone(sweep: Sweep, matches: Sequence[Match], leaps: np.ndarray) -> float:
    """What `engine="fastest"` would save on one run of every point and match that plays rounds."""
    if (leap := leap_of(sweep.policy)) is None or leap.by_default or leaps.all():
        return 0.0
    an_arm = _arm_seconds(leap)
    return sum(rounds_saved(sweep, match).sum() * match[1].arms * an_arm for match in matches)


def _arm_seconds(leap: Leap | None) -> float:
    """A policy whose leaps agree with its rounds only in distribution is one that samples."""
    return _A_DRAW if leap and not leap.same_pulls else _AN_ARM


def advise_fastest(seconds: dict[str, float]) -> None:
    """Warn if the policies with these labels could save a minute between them."""
    if (total := sum(seconds.values())) >= _WORTH_SAYING:
        warn(
            f"engine='fastest' (--engine fastest) would save about {total / 60:,.0f} min here, by "
            f"letting {listing(label for label in seconds if seconds[label])} leap. That is exact, "
            "but a seed then gives other runs; engine='rounds' keeps these without this warning"
        )

"""Rough times on one CPU core, and the widths of tiles that follow. They never decide a result."""

import collections
import dataclasses
import math
from collections.abc import Callable, Hashable
from typing import Any

import jax
import numpy as np

from jbandit.core.plan import Leap
from jbandit.core.policy import abilities
from jbandit.core.traits import traits
from jbandit.engine.engines import LEAP, Engine
from jbandit.engine.lanes import Lanes

_A_TILE = 3e-3
_A_ROUND = 5e-7
_AN_ARM = 7e-9  # in one round of one lane, or in one reading
_A_DRAW = 4e-8  # the same, for a policy that samples every arm
# The most lanes and the most bytes of state in a tile. A CPU core wants its tile in cache, and an
# accelerator wants one wide batch.
_LIMITS = {"cpu": (512, 2**20), "other": (2**20, 2**29)}
_COMPILING_SECONDS = 2.0
_UNNOTICED_SECONDS = 0.05


def tile_seconds(engine: Engine, lone: Lanes, checkpoints: np.ndarray, width: int) -> float:
    """The time of a tile whose lanes are all like the one in `lone`."""
    rounds, leap = float(checkpoints[-1]), abilities(lone.policy).leap
    if engine is LEAP and leap and (fixed := traits(lone.environment).fixed_means):
        policy, means = jax.tree.map(lambda values: values[0], lone.policy), np.ravel(fixed.means)
        rounds = min(leap.cost(policy, means, lone.setting), 10 * rounds)
    arms = width * lone.setting.arms
    entries = arms * lone.setting.action_space.pulls_a_round
    readings = 4 * len(checkpoints) * arms * _AN_ARM
    return _A_TILE + rounds * (_A_ROUND + entries * _arm_seconds(leap)) + readings


def _arm_seconds(leap: Leap[Any] | None) -> float:
    """A policy whose leaps agree with its rounds only in distribution is one that samples."""
    return _A_DRAW if leap and not leap.same_pulls else _AN_ARM


@dataclasses.dataclass
class _History:
    widths: set[int] = dataclasses.field(default_factory=set)
    seconds_lost: float = 0.0  # to widths that fitted badly, since the last compilation


_histories: dict[Hashable, _History] = collections.defaultdict(_History)


def widest_tile(lane_bytes: int, platform: str) -> int:
    most_lanes, most_bytes = _LIMITS.get(platform, _LIMITS["other"])
    return max(min(most_lanes, most_bytes // lane_bytes), 1)


def even_width(lanes: int, widest: int, workers: int) -> int:
    """The width of equal tiles that keep every worker busy, with under a lane of padding each."""
    return math.ceil(lanes / (math.ceil(lanes / (widest * workers)) * workers))


def tile_width(
    lanes: int, widest: int, workers: int, program: Hashable, seconds: Callable[[int], float]
) -> int:
    """A width that this program is compiled for, until that has lost more time than compiling.

    `seconds` estimates the time of one tile from its width.
    """
    history, even = _histories[program], even_width(lanes, widest, workers)

    def loss(width: int) -> float:
        ours, best = (math.ceil(lanes / (w * workers)) * seconds(w) for w in (width, even))
        return max(ours - best, 0)

    width = min(history.widths, key=loss, default=None)
    if width is not None and history.seconds_lost + loss(width) < _COMPILING_SECONDS:
        history.seconds_lost += loss(width)
        return width
    # A wider tile suits more of the calls to come, but the estimate is low for a costly rule.
    width = widest // 8 if widest >= 8 and loss(widest // 8) < _UNNOTICED_SECONDS else 0
    history.widths.add(width := max(width, even))
    history.seconds_lost = 0.0
    return width

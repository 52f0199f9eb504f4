"""How many lanes go in a tile. That changes no result, but each width is compiled anew."""

import collections
import dataclasses
import math
from collections.abc import Callable, Hashable

# The most lanes and the most bytes of state in a tile. A CPU core wants its tile in cache, and an
# accelerator wants one wide batch.
_LIMITS = {"cpu": (512, 2**20), "other": (2**20, 2**29)}
_COMPILING_SECONDS = 2.0
_UNNOTICED_SECONDS = 0.05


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
    # A wide tile suits more of the calls to come.
    width = max((w for w in (widest, widest // 8) if w and loss(w) < _UNNOTICED_SECONDS), default=0)
    history.widths.add(width := max(width, even))
    history.seconds_lost = 0.0
    return width

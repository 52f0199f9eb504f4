"""Looking for a pair of tables and an event that tell each other apart."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from jbandit.auditing.events import Event, best_event
from jbandit.auditing.pairs import Pair, behind, candidate_pairs
from jbandit.auditing.probe import Probe

_FLIP_SHARES = (0.05, 0.25, 0.5, 0.75, 0.95)
_KEPT_SHARE = 4  # each stage keeps one pair in this many
_LANES_AT_ONCE = 2**16


@dataclasses.dataclass(frozen=True)
class Lead:
    """An event that seems likelier on the pair's first table."""

    score: float
    pair: Pair
    watched: int  # which set the event is about
    event: Event
    varied: bool  # whether any run pulled differently on the two tables


def search(probe: Probe, runs: int, show: Callable[[float], None]) -> Lead:
    """Successive halving: each stage gives more runs to the best of the pairs still in."""
    pairs = candidate_pairs(probe.sets, _flips(probe), int(probe.checkpoints[-1]))
    # The strongest leaks lie in events as rare as one run in a hundred. Even the first stage
    # needs enough runs to see those, and the early stages must not demand much certainty.
    varied, each = False, max(runs // 500, 12)
    stages = math.ceil(math.log(len(pairs), _KEPT_SHARE))
    for stage in itertools.count():
        last = len(pairs) <= _KEPT_SHARE
        each = max(runs // len(pairs), 2 * each)
        leads = []
        for lead in _leads(probe, pairs, each, caution=3.0 if last else 1.5):
            leads.append(lead)
            show((stage + len(leads) / len(pairs)) / (stages + 1))
        leads.sort(key=lambda lead: (lead.varied, lead.score), reverse=True)
        varied |= leads[0].varied
        if last:
            break
        pairs = [lead.pair for lead in leads[: math.ceil(len(pairs) / _KEPT_SHARE)]]
    return dataclasses.replace(leads[0], varied=varied)


def _leads(probe: Probe, pairs: Sequence[Pair], runs: int, caution: float) -> Iterator[Lead]:
    def lead(pair: Pair, counts: np.ndarray) -> Lead:
        varied, leads = bool((counts[0] != counts[1]).any()), []
        for watched, members in enumerate(probe.sets):
            arms = tuple(itertools.compress(probe.setting.names, members))
            score, event, table = best_event(
                counts[:, :, watched], probe.checkpoints, pair.round, arms, caution
            )
            leads.append(Lead(score, pair.swapped() if table else pair, watched, event, varied))
        return max(leads, key=lambda lead: lead.score)

    step = max(_LANES_AT_ONCE // (2 * runs), 1)
    with ThreadPoolExecutor(4) as pool:
        for first in range(0, len(pairs), step):
            some = pairs[first : first + step]
            yield from pool.map(lead, some, probe.counts(some, runs))


def _flips(probe: Probe) -> list[tuple[float, ...]]:
    """Backgrounds whose gap is bisected to where a set's pulls fall from their level at no gap.

    An elimination policy reacts to one reward only within a sliver of the gap at which it starts
    to drop an arm.
    """
    watched = np.repeat(np.arange(len(probe.sets)), len(_FLIP_SHARES))

    def backgrounds(gaps: np.ndarray) -> list[tuple[float, ...]]:
        return [behind(probe.sets[s], gap) for s, gap in zip(watched, gaps, strict=True)]

    def pulls(gaps: np.ndarray) -> np.ndarray:
        steady = [Pair(row, 1, (row, row)) for row in backgrounds(gaps)]
        finals = probe.counts(steady, 200, sides=1)[:, 0, :, :, -1].mean(axis=1)
        return finals[np.arange(len(watched)), watched]

    low, high = np.zeros(len(watched)), np.ones(len(watched))
    level, trailing = pulls(low), pulls(high)
    target = level + np.tile(_FLIP_SHARES, len(probe.sets)) * (trailing - level)
    # The sliver is about one reward in a horizon wide. Dyadic gaps also keep sums exact.
    for _ in range(int(probe.checkpoints[-1]).bit_length() + 2):
        middle = (low + high) / 2
        above = pulls(middle) > target
        low, high = np.where(above, middle, low), np.where(above, high, middle)
    return backgrounds(high)

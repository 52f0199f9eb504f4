"""Looking for a pair of tables and an event that tell each other apart."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from jbandit.auditing.empirical.events import Event, best_event
from jbandit.auditing.empirical.evidence import Claim, wilson
from jbandit.auditing.empirical.learned import learn, with_best_threshold
from jbandit.auditing.empirical.pairs import (
    Pair,
    behind,
    candidate_pairs,
    pairs_of_people,
    pairs_of_persons,
)
from jbandit.auditing.empirical.probe import Probe
from jbandit.auditing.ledger.report import Neighbours
from jbandit.auditing.people import extreme_rewards
from jbandit.core.policy import abilities
from jbandit.core.setting import Support

_FLIP_SHARES = (0.05, 0.25, 0.5, 0.75, 0.95)
_KEPT_SHARE = 4  # each stage keeps one pair in this many
_LAST_CAUTION = 3.0
_WORTH_LEARNING = 1.03
_LANES_AT_ONCE = 2**16


@dataclasses.dataclass(frozen=True)
class Lead:
    """An event that seems likelier on the pair's first table."""

    score: float
    pair: Pair
    watched: int  # which set the event is about
    event: Event
    varied: bool  # whether any run pulled differently on the two tables


def candidates(probe: Probe, hint: Neighbours | None) -> list[Any]:
    """The pairs to try, of the rewards that the policy accepts."""
    if probe.environment:
        return pairs_of_persons(probe.environment, int(probe.setting.horizon))
    if abilities(probe.policy).sees_context:
        rewards, horizon = extreme_rewards(probe.policy), int(probe.setting.horizon)
        return pairs_of_people(probe.setting.arms, rewards, horizon, probe.joint)
    coins = abilities(probe.policy).accepts is Support.COINS
    flips = [] if coins else _flips(probe)
    ends = abilities(probe.policy).clips  # the ledger's rewards then lie outside the range
    pairs = candidate_pairs(probe.sets, flips, int(probe.setting.horizon), None if ends else hint)
    pairs = [pair for pair in pairs if not coins or set(pair.background) <= {0, 1}]
    return [pair.within(ends) for pair in pairs]


def search(
    probe: Probe, pairs: list[Pair], claim: Claim, runs: int, show: Callable[[float], None]
) -> Lead:
    """Successive halving: each stage gives more runs to the best of the pairs still in."""
    # The strongest leaks lie in events as rare as one run in a hundred. Even the first stage
    # needs enough runs to see those, and the early stages must not demand much certainty.
    varied, each = False, max(runs // 500, 12)
    stages = math.ceil(math.log(len(pairs), _KEPT_SHARE))
    for stage in itertools.count():
        last = len(pairs) <= _KEPT_SHARE
        each = max(runs // len(pairs), 2 * each)
        found = []
        for lead, counts in _leads(
            probe, pairs, claim, each, caution=_LAST_CAUTION if last else 1.5
        ):
            found.append((lead, counts if last else None))
            show((stage + len(found) / len(pairs)) / (stages + 2))
        found.sort(key=lambda entry: (entry[0].varied, entry[0].score), reverse=True)
        varied |= found[0][0].varied
        if last:
            break
        pairs = [lead.pair for lead, _ in found[: math.ceil(len(pairs) / _KEPT_SHARE)]]
    lead, seen = found[0]
    assert seen is not None
    return dataclasses.replace(_or_learned(probe, lead, seen, claim, runs), varied=varied)


def _or_learned(probe: Probe, lead: Lead, counts: np.ndarray, claim: Claim, runs: int) -> Lead:
    """Learn an event from the lead's runs, and keep it if new runs show it to be the better."""
    if not lead.varied:
        return lead
    learned = learn(counts, probe.checkpoints, lead.event)
    runs = -(-runs // 2)
    counts = probe.counts([lead.pair], runs)[0, :, :, lead.watched]
    score, event, table = with_best_threshold(learned, counts, _LAST_CAUTION, claim)
    low, high = wilson(
        lead.event.holds(lead.event.statistic(counts, probe.checkpoints)).sum(axis=1),
        runs,
        _LAST_CAUTION,
    )
    # Words are worth a little, and the learned threshold was picked on these same runs.
    if score <= max(_WORTH_LEARNING * claim.score(low[:1], high[1:])[0], 0):
        return lead
    return Lead(score, lead.pair.swapped() if table else lead.pair, lead.watched, event, True)


def _leads(
    probe: Probe, pairs: Sequence[Pair], claim: Claim, runs: int, caution: float
) -> Iterator[tuple[Lead, np.ndarray]]:
    """Each pair's best lead, and the counts of its set with the likelier table first."""

    def best(pair: Pair, counts: np.ndarray) -> tuple[Lead, np.ndarray]:
        varied, leads = bool((counts[0] != counts[1]).any()), []
        for watched, members in enumerate(probe.sets):
            arms, own = (
                tuple(itertools.compress(probe.setting.names, members)),
                counts[:, :, watched],
            )
            score, event, table = best_event(
                own, probe.checkpoints, pair.round, arms, caution, claim
            )
            lead = Lead(score, pair.swapped() if table else pair, watched, event, varied)
            leads.append((lead, own[::-1] if table else own))
        return max(leads, key=lambda entry: entry[0].score)

    step = max(_LANES_AT_ONCE // (2 * runs), 1)
    with ThreadPoolExecutor(4) as pool:
        for first in range(0, len(pairs), step):
            some = pairs[first : first + step]
            yield from pool.map(best, some, probe.counts(some, runs))


def _flips(probe: Probe) -> list[tuple[float, ...]]:
    """Backgrounds whose gap is bisected to where a set's pulls fall from their level at no gap.

    An elimination policy reacts to one reward only within a sliver of the gap at which it starts
    to drop an arm.
    """
    watched = np.repeat(np.arange(len(probe.sets)), len(_FLIP_SHARES))

    def backgrounds(gaps: np.ndarray) -> list[tuple[float, ...]]:
        return [behind(probe.sets[s], gap) for s, gap in zip(watched, gaps, strict=True)]

    def pulls(gaps: np.ndarray) -> np.ndarray:
        steady = [
            Pair(row, 1, (row, row)).within(abilities(probe.policy).clips)
            for row in backgrounds(gaps)
        ]
        finals = probe.counts(steady, 200, sides=1)[:, 0, :, :, -1].mean(axis=1)
        return finals[np.arange(len(watched)), watched]

    low, high = np.zeros(len(watched)), np.ones(len(watched))
    level, trailing = pulls(low), pulls(high)
    target = level + np.tile(_FLIP_SHARES, len(probe.sets)) * (trailing - level)
    # The sliver is about one reward in a horizon wide. Dyadic gaps also keep sums exact.
    for _ in range(int(probe.setting.horizon).bit_length() + 2):
        middle = (low + high) / 2
        above = pulls(middle) > target
        low, high = np.where(above, middle, low), np.where(above, high, middle)
    return backgrounds(high)

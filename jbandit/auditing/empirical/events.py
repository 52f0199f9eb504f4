"""Events about the pulls, and the search for the one that best separates two tables.

An event bounds the pulls of a set of arms in a window of rounds. That covers who is pulled in a
round (a window of one), counts, and the time of a switch (a set's n-th pull comes after round t
exactly when it has fewer than n by then). It may also say whether the set is pulled in the round
that differs, which removes the runs in which the policy never saw the difference.
"""

import dataclasses

import numpy as np

from jbandit.auditing.empirical.evidence import Claim, wilson
from jbandit.errors import listing

# Each run is one of four kinds: 2 × its table + whether the set is pulled in the odd round.
_KINDS = 4


@dataclasses.dataclass(frozen=True)
class Event:
    """`arms` get at most (or more than) `threshold` pulls from round `first` to round `last`."""

    arms: tuple[str, ...]
    first: int
    last: int
    threshold: int
    at_most: bool
    odd_round: int
    pulled_in_odd_round: bool | None  # None if that does not matter

    @property
    def who(self) -> str:
        many = len(self.arms) > 1
        return f"the set of arms {listing(self.arms, 8)}" if many else f"arm {self.arms[0]!r}"

    @property
    def _when(self) -> str:
        if self.first == self.last:
            return f"in round {self.last:,}"
        return f"in rounds {self.first:,} to {self.last:,}"

    @property
    def axis_label(self) -> str:
        limit = "at most" if self.at_most else "more than"
        return f"n, for {limit} n pulls {self._when}"

    def __str__(self) -> str:
        if self.first == self.last and not self.threshold:
            what = f"is {'not ' * self.at_most}pulled {self._when}"
        else:
            limit = (
                f"at most {self.threshold:,}" if self.at_most else f"more than {self.threshold:,}"
            )
            what = f"is pulled {limit} times {self._when}"
        if self.pulled_in_odd_round is not None:
            verb = "is" if self.pulled_in_odd_round else "is not"
            what = f"{verb} pulled in round {self.odd_round:,}, and {what}"
        return f"{self.who} {what}"

    def statistic(self, counts: np.ndarray, checkpoints: np.ndarray) -> np.ndarray:
        """The pulls in the window, from the set's counts; −1 in runs that miss the condition."""
        pulls = _window(counts, checkpoints, self.first, self.last)
        if self.pulled_in_odd_round is None:
            return pulls
        pulled = _window(counts, checkpoints, self.odd_round, self.odd_round) > 0
        return np.where(pulled == self.pulled_in_odd_round, pulls, -1)

    def holds(self, statistic: np.ndarray) -> np.ndarray:
        return (statistic >= 0) & ((statistic <= self.threshold) == self.at_most)


def _window(counts: np.ndarray, checkpoints: np.ndarray, first: int, last: int) -> np.ndarray:
    before = counts[..., np.searchsorted(checkpoints, first - 1)] if first > 1 else 0
    return counts[..., np.searchsorted(checkpoints, last)] - before


def best_event(
    counts: np.ndarray,
    checkpoints: np.ndarray,
    odd_round: int,
    arms: tuple[str, ...],
    caution: float,
    claim: Claim,
) -> tuple[float, Event, int]:
    """A set's best event, its score and likelier table, from counts by table × run × checkpoint.

    The score is the bound that its two chances would give, each moved `caution` standard errors
    toward the other. It only guides the search, and no conclusion rests on it.
    """
    runs = counts.shape[1]
    later = np.flatnonzero(checkpoints >= odd_round)
    firsts = np.concatenate([np.ones_like(later), checkpoints[later[:-1]] + 1])
    lasts = np.concatenate([checkpoints[later], checkpoints[later[1:]]])
    kind = 2 * np.arange(2)[:, None] + (_window(counts, checkpoints, odd_round, odd_round) > 0)
    totals = counts.reshape(2 * runs, -1)[:, later[0] :].T
    window, threshold, below = _cumulative(np.concatenate([totals, np.diff(totals, axis=0)]), kind)

    both_ways = np.stack([below, np.bincount(kind.ravel(), minlength=_KINDS) - below])
    by_condition = both_ways.reshape(2, -1, 2, 2)  # direction × cut × table × pulled
    hits = np.concatenate([by_condition.sum(axis=3, keepdims=True), by_condition], axis=3)
    low, high = wilson(np.arange(runs + 1), runs, caution)
    ratios = claim.score(low[hits], high[hits[:, :, ::-1]])
    direction, cut, table, condition = np.unravel_index(ratios.argmax(), ratios.shape)
    event = Event(
        arms,
        int(firsts[window[cut]]),
        int(lasts[window[cut]]),
        int(threshold[cut]),
        bool(direction == 0),
        odd_round,
        (None, False, True)[condition],
    )
    return float(ratios.max()), event, int(table)


def _cumulative(values: np.ndarray, kind: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row and each value in it: the row, the value, and the runs of each kind up to it."""
    dtype = np.promote_types(values.dtype, np.int16) if values.max() < 2**13 else np.int64
    keys = values.astype(dtype, order="C") * _KINDS + kind.ravel().astype(dtype)
    keys.sort(axis=1)
    is_last = np.ones(keys.shape, bool)
    is_last[:, :-1] = keys[:, 1:] != keys[:, :-1]
    ends = np.flatnonzero(is_last)
    row, (value, its_kind) = ends // keys.shape[1], np.divmod(keys.ravel()[ends], _KINDS)
    tally = np.zeros((len(ends), _KINDS), np.int64)
    tally[np.arange(len(ends)), its_kind] = np.diff(ends, prepend=-1)
    below = tally.cumsum(axis=0) - row[:, None] * np.bincount(kind.ravel(), minlength=_KINDS)
    cuts = np.append((row[1:] != row[:-1]) | (value[1:] != value[:-1]), True)
    return row[cuts], value[cuts], below[cuts]

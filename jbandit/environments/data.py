"""Rewards that come from data: a table replayed in order, or a log resampled."""

import math
from collections.abc import Iterable
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit._jax.settings import is_traced
from jbandit.core.parameters import Named, as_numbers
from jbandit.core.plan import Rounds
from jbandit.core.setting import Support
from jbandit.environments.arms import check_arms, checked_range, rescaled, split_names
from jbandit.environments.rewards import Rewards
from jbandit.errors import InputError
from jbandit.pytree import static
from jbandit.random.binomial import binomial
from jbandit.random.streams import Stream

NO_RANGE = (-math.inf, math.inf)
_GRID = 2.0**24
_ROWS_AT_ONCE = 64


class Table(Rewards):
    """Row t holds every arm's reward in round t. A DataFrame or a mapping names the columns.

    Gaps are those of the column means over the rows played. Rewards are rounded to multiples of
    2⁻²⁴, so that their sums are exact in any order and both engines see the same numbers.

    Examples:
        >>> Table([[1, 5], [3, 5]], reward_range=(1, 5)).means
        array([0.25, 1.  ])
    """

    running: Any  # row t is the sum of the first t rows
    reward_range: tuple[float, float] = static()

    def __init__(
        self,
        rows: Any,
        *,
        names: Iterable[Any] | None = None,
        reward_range: tuple[float, float] | None = None,
    ) -> None:
        by_column = isinstance(rows, Named)
        rows, names = split_names(rows, names)
        rows = as_numbers("a table's rewards", rows, dimensions=2)
        rows = rows.T if by_column else rows
        check_arms(rows.shape[1], names)
        if len(rows) == 0:
            raise InputError("the table has no rows")
        rows = np.round(rescaled(rows, reward_range) * _GRID) / _GRID
        self.assign(
            means=rows.mean(axis=0),
            running=np.pad(rows, ((1, 0), (0, 0))).cumsum(axis=0),
            reward_range=checked_range(reward_range),
            names=names,
        )

    def expected(self, horizon: int) -> np.ndarray:
        rows = self.running.shape[-2] - 1
        if horizon > rows:
            raise InputError(f"the horizon is {horizon:,}, but the table has only {rows:,} rows")
        return self.running[..., horizon, :] / horizon

    @property
    def support(self) -> Support:
        return _support_of(self.running)

    def describe(self) -> dict[str, Any]:
        return {"rows": np.diff(self.running, axis=0), "reward_range": self.reward_range}

    def draw(self, arm: Array, t: Array, stream: Stream) -> Array:
        return self.running[t, arm] - self.running[t - 1, arm]

    def total(self, arm: Array, rounds: Rounds, stream: Stream) -> Array:
        return self._sum(arm, rounds)

    def _sum(self, arm: Array, rounds: Rounds) -> Array:
        def add_rows(chunk: Array, total: Array) -> Array:
            turn = chunk * _ROWS_AT_ONCE + jnp.arange(_ROWS_AT_ONCE)
            t = rounds.first + turn * rounds.stride
            rewards = self.running[t, arm] - self.running[t - 1, arm]
            return total + jnp.where(turn < rounds.count, rewards, 0).sum()

        before = rounds.first - 1
        unbroken = self.running[before + rounds.count, arm] - self.running[before, arm]
        chunks = jnp.where(rounds.stride == 1, 0, -(-rounds.count // _ROWS_AT_ONCE))
        return lax.fori_loop(0, chunks, add_rows, jnp.where(rounds.stride == 1, unbroken, 0))


class Log(Rewards):
    """Past pulls, as two columns. An arm's rewards are resampled from its own rows.

    Arms are listed in order of first appearance. With `unbounded`, the rewards may be any numbers,
    and stay in their own units.

    Examples:
        >>> log = Log(["drug", "placebo", "drug"], [1, 0, 0])
        >>> log.names, log.means
        (('drug', 'placebo'), array([0.5, 0. ]))
    """

    values: Any  # each arm's distinct rewards, arm after arm
    rows_before: Any  # how many rows hold the values before each of those; one more at the end
    starts: Any  # where each arm's values start; one more at the end
    reward_range: tuple[float, float] = static()

    def __init__(
        self,
        arms: Iterable[Any],
        rewards: Any,
        *,
        reward_range: tuple[float, float] | None = None,
        unbounded: bool = False,
    ) -> None:
        arms, reward_range = list(arms), range_of(reward_range, unbounded)
        if any(arm is None or str(arm) in ("nan", "<NA>") for arm in arms):
            raise InputError("a row of the log has no arm")
        number: dict[str, int] = {}
        pulled = np.array([number.setdefault(str(arm), len(number)) for arm in arms], np.int32)
        self._tabulate(pulled, tuple(number), as_numbers("a log's rewards", rewards), reward_range)

    @classmethod
    def from_positions(
        cls,
        arms: np.ndarray,
        names: Iterable[str],
        rewards: np.ndarray,
        *,
        reward_range: tuple[float, float] | None = None,
        counts: np.ndarray | None = None,
    ) -> Self:
        """A long log, whose arms are positions in `names`. A row may stand for `counts` rows."""
        log, names = object.__new__(cls), split_names(None, names)[1]
        if np.min(arms, initial=0) < 0 or np.max(arms, initial=-1) != len(names) - 1:
            raise InputError("every name needs a row, and every row the position of a name")
        log._tabulate(np.asarray(arms), names, np.asarray(rewards, float), reward_range, counts)
        return log

    def _tabulate(
        self,
        arms: np.ndarray,
        names: tuple[str, ...],
        rewards: np.ndarray,
        reward_range: tuple[float, float] | None,
        counts: np.ndarray | None = None,
    ) -> None:
        if reward_range is not NO_RANGE:
            rewards, reward_range = rescaled(rewards, reward_range), checked_range(reward_range)
        elif not np.isfinite(rewards).all():
            raise InputError("a reward is missing (NaN) or infinite")
        if len(arms) != len(rewards):
            raise InputError(f"the log has {len(arms)} arms for {len(rewards)} rewards")
        check_arms(len(names), ())
        # Sorting by arm, and then each arm's rewards in place, is ten times as fast as `lexsort`.
        few = arms.astype(np.min_scalar_type(len(names)))
        order = np.argsort(few, kind="stable") if counts is None else np.lexsort((rewards, arms))
        arms, rewards = few[order], rewards[order]
        firsts = np.searchsorted(arms, np.arange(len(names), dtype=arms.dtype))
        if not np.diff(firsts).all():
            raise InputError("every name needs a row, and every row the position of a name")
        for some in np.split(rewards, firsts[1:]):
            some.sort()
        new = np.flatnonzero(
            np.append(True, (arms[1:] != arms[:-1]) | (rewards[1:] != rewards[:-1]))
        )
        ends = np.append(new, len(rewards))
        rows_before = ends if counts is None else np.append(0, counts[order].cumsum())[ends]
        arms, values, rows = arms[new], rewards[new], np.diff(rows_before)
        self.assign(
            means=np.bincount(arms, values * rows) / np.bincount(arms, rows),
            values=values,
            rows_before=rows_before,
            starts=np.searchsorted(arms, np.arange(len(names) + 1)),
            reward_range=reward_range,
            names=names,
        )

    @property
    def support(self) -> Support:
        return Support.UNBOUNDED if self.reward_range == NO_RANGE else _support_of(self.values)

    def _rows(self, arm: Any = None) -> np.ndarray:
        """The rewards in one arm's rows, or in all of them."""
        first, end = (0, len(self.values)) if arm is None else self.starts[arm : arm + 2]
        return np.repeat(self.values[first:end], np.diff(self.rows_before[first : end + 1]))

    def _most_values(self) -> int:
        return 1 if is_traced(self.starts) else int(np.diff(self.starts).max())

    def draw(self, arm: Array, t: Array, stream: Stream) -> Array:
        first, end = self.rows_before[self.starts[arm]], self.rows_before[self.starts[arm + 1]]
        row = first + (stream.uniform() * (end - first)).astype(int)
        method = "compare_all" if len(self.values) <= 32 else "scan"
        return self.values[jnp.searchsorted(self.rows_before, row, "right", method=method) - 1]

    def total(self, arm: Array, rounds: Rounds, stream: Stream) -> Array:
        """A multinomial draw over the arm's values, as one binomial for each."""
        end, stream = self.starts[arm + 1], stream.take()

        def take_value(value: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
            left, total = carry
            here = self.rows_before[value]
            chance = (self.rows_before[value + 1] - here) / (self.rows_before[end] - here)
            taken = binomial(stream.at(value), left, chance)
            return left - taken, total + taken * self.values[value]

        start = rounds.count.astype(float), jnp.zeros(())
        return lax.fori_loop(self.starts[arm], end, take_value, start)[1]


class Tosses(Rewards):
    """A table of coin tosses that is computed instead of stored, for trying a policy on."""

    coins: Stream
    support = Support.COINS

    def draw(self, arm: Array, t: Array, stream: Stream) -> Array:
        return self.coins.at(t, arm).uniform() < self.means[arm]

    def total(self, arm: Array, rounds: Rounds, stream: Stream) -> Array:
        def add(turn: Array, total: Array) -> Array:
            return total + self.draw(arm, rounds.first + turn * rounds.stride, stream)

        return lax.fori_loop(0, rounds.count, add, jnp.zeros(()))


def range_of(given: Any, unbounded: bool) -> tuple[float, float] | None:
    if unbounded and given is not None:
        raise InputError("unbounded rewards have no range, so give one or the other")
    return NO_RANGE if unbounded else given


def _support_of(numbers: np.ndarray) -> Support:
    return Support.UNIT if is_traced(numbers) or (numbers % 1).any() else Support.COINS

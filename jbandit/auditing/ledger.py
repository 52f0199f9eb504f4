"""Counting the privacy that a policy's code spends.

Play a table, and note each mechanism's last input under each name. Then play a neighbour with the
same seed, with each mechanism answering from the first table's input. If rewards reach the policy
only through mechanisms, it must now behave just as before, and the pair costs the sum of what the
changed inputs cost.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from jbandit.auditing.book import Book
from jbandit.auditing.ledger_report import LedgerReport, Neighbours
from jbandit.auditing.replay import Replayer, Stretch, Tosses
from jbandit.auditing.stage import staged
from jbandit.core.limits import MAX_SEED, whole_number
from jbandit.core.protocol import Policy
from jbandit.core.setting import Setting
from jbandit.core.streams import Stream
from jbandit.core.sweeps import Sweep
from jbandit.core.tracing import own_settings
from jbandit.engine.admission import checked_setting
from jbandit.problems.problem import Problem

MAX_WORK = 2**24  # rounds × arms

_SHORTEST, _LONG_ENOUGH = 64, 2**16
_MOST_CALLS = 2000  # of the mechanisms in one run, while the horizon is sought
_PAIRS, _FEWEST_PAIRS = 16, 4  # on each table
_ROUNDS_IN_ALL = 2**19


def ledger(
    policy: Policy,
    *,
    arms: Any = None,
    graph: Any = None,
    cliques: Any = None,
    groups: Any = None,
    horizon: int | None = None,
    seed: int = 0,
) -> LedgerReport:
    """Add up what one round's rewards cost in the mechanisms that they enter.

    It needs no extra code in a policy whose noise goes through `jbandit.privacy`. It covers only
    the tables and paths that it tries, so it is no proof. Overspending is no conviction either,
    since a tighter argument may exist.

    Args:
        arms, graph, cliques, groups: as for `audit`, but with 3 arms by default.
        horizon: by default, one that is long enough for two releases for each arm.

    Examples:
        >>> import jbandit as jb
        >>> jb.ledger(jb.FTNL(1, as_printed=True)).epsilon_spent
        2.0
    """
    sweep = Sweep.single(policy, "the ledger")
    problem = staged(policy, arms, graph, cliques, groups, usual_arms=3)
    return count_spending(sweep, problem, horizon, seed)


def count_spending(sweep: Sweep, problem: Problem, horizon: int | None, seed: int) -> LedgerReport:
    seed = whole_number("the seed", seed, 0, MAX_SEED)
    policy, longest = sweep.take(0, problem.names), MAX_WORK // problem.arms
    rng, replayer = np.random.default_rng(seed), Replayer(policy, seed)
    with own_settings():
        # Fair coins give rows that rise and fall at once, and unequal ones make arms drop out.
        chances = np.full(problem.arms, 0.5), rng.permutation(np.linspace(0.1, 0.9, problem.arms))
        tables = [
            Tosses(p, Stream(*rng.integers(2**32, size=2, dtype=np.uint32)), np.int64(0))
            for p in chances
        ]
        if horizon is None:
            horizon = _horizon(
                replayer, lambda t: checked_setting(sweep, problem, t), tables[0], longest
            )
        horizon = whole_number("the ledger's horizon", horizon, 2, longest, " for this many arms")
        setting = checked_setting(sweep, problem, horizon)
        tried = [_try_table(replayer, setting, table, run) for run, table in enumerate(tables)]
        guarantee = policy.guarantee(setting)
    pairs, desk = [pair for _, some in tried for pair in some], replayer.desk
    return LedgerReport(
        policy=policy.label,
        guarantee=guarantee,
        horizon=horizon,
        arms=problem.names,
        releases=max(releases for releases, _ in tried),
        outside=_outside_the_mechanisms(desk.mechanisms, desk.raw_noise),
        pairs=tuple(pairs),
    )


def _outside_the_mechanisms(mechanisms: int, raw_noise: bool) -> str | None:
    if raw_noise:
        return "it draws privacy noise by itself, outside the mechanisms of jbandit.privacy"
    return None if mechanisms else "it calls no mechanism of jbandit.privacy"


def _horizon(
    replayer: Replayer, setting_at: Callable[[int], Setting], table: Tosses, longest: int
) -> int:
    """The shortest with two names for each arm, or else with as many as any has."""
    names: dict[int, int] = {}
    arms = len(table.means)
    horizon = max(_SHORTEST, 8 * arms)
    while horizon <= longest:
        book = Book()
        for _ in replayer.play(setting_at(horizon), table, 0, book):
            if book.calls > 4 * _MOST_CALLS and names:
                return max(names, key=names.__getitem__)
        names[horizon] = len(book.lines)
        enough = len(book.lines) >= 2 * arms or (book.lines and horizon >= _LONG_ENOUGH)
        if enough or book.calls > _MOST_CALLS or not replayer.desk.mechanisms:
            break
        horizon *= 2
    return max(names, key=names.__getitem__)


def _try_table(
    replayer: Replayer, setting: Setting, table: Tosses, run: int
) -> tuple[int, list[Neighbours]]:
    book = Book()
    original = list(replayer.play(setting, table, run, book))
    count = max(
        min(_PAIRS, _ROUNDS_IN_ALL // int(setting.horizon), 16 * _MOST_CALLS // (book.calls + 1)),
        _FEWEST_PAIRS,
    )
    pairs = []
    for t in _odd_rounds(np.concatenate([stretch.arms for stretch in original]), count):
        neighbour, second = table.replace(odd_round=np.int64(t)), Book(answers=book)
        difference = _difference(original, replayer.play(setting, neighbour, run, second))
        witness = min(filter(None, (book.clash, second.clash, difference)), default=None)
        pairs.append(
            Neighbours(t, (table.row(t), neighbour.row(t)), tuple(second.charges()), witness)
        )
    return len(book.lines), pairs


def _odd_rounds(arms: np.ndarray, count: int) -> list[int]:
    """Early pulls, where trees are shallow and every clique has its turn, and then deeper ones."""
    arms = arms[arms >= 0]
    ordinal = [np.flatnonzero(arms == arm)[:4] + 1 for arm in np.unique(arms)]
    early = [int(rounds[n]) for n in (0, 1, 3) for rounds in ordinal if len(rounds) > n]
    deep = (
        np.geomspace(max(0.7 * len(arms), 1), 1, count, endpoint=False).round().astype(int).tolist()
    )
    return sorted(list(dict.fromkeys([*early[: count * 5 // 8], *deep]))[:count])


def _difference(original: list[Stretch], replayed: Iterable[Stretch]) -> tuple[int, str] | None:
    first = 1
    for old, new in zip(original, replayed, strict=True):
        same = (
            np.isclose(a, b, rtol=1e-9, atol=1e-9, equal_nan=True).all(axis=tuple(range(1, a.ndim)))
            for a, b in zip(old, new, strict=True)
        )
        if (differs := np.argwhere(~np.column_stack(list(same)))).size:
            step, what = differs[0]
            return first + int(step), f"the {('pull', 'index', 'verdict')[what]} changes"
        first += len(old.arms)
    return None

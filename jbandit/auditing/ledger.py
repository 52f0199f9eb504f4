"""Counting the privacy that a policy's code spends.

Play a table, and note each mechanism's last input under each name. Then play a neighbour with the
same seed, with each mechanism answering from the first table's input. If rewards reach the policy
only through mechanisms, it must now behave just as before, and the pair costs the sum of what the
changed inputs cost. One changed reward seldom changes a pull, so the same is asked of a table in
which every reward is changed.
"""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from jbandit.auditing.book import Book
from jbandit.auditing.ledger_report import LedgerReport, Neighbours, Witness
from jbandit.auditing.replay import EVERY_ROUND, Replayer, Stretch, Tosses
from jbandit.auditing.stage import staged
from jbandit.core.confirmed import note_ledger
from jbandit.core.limits import MAX_SEED, whole_number
from jbandit.core.protocol import Policy
from jbandit.core.setting import Setting
from jbandit.core.streams import Stream
from jbandit.core.sweeps import Sweep
from jbandit.core.tracing import own_settings
from jbandit.engine.admission import checked_setting
from jbandit.problems.problem import Problem

MAX_WORK = 2**24  # rounds × arms
USUAL_HORIZON = 4096
_MANY = (8, 5, 2, 1)  # the cliques or groups of a second count, or else that many arms
_SHORTEST, _LONG_ENOUGH = 64, 2**16
_MOST_CALLS = 4096  # of the mechanisms in one run, while the horizon is sought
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

    Once it has confirmed a policy of your own, at the default horizon, results no longer mark that
    policy's guarantee as claimed.

    Args:
        arms, graph, cliques, groups: as for `audit`. By default it counts on 3 arms, and then
            on 16 unless a horizon is given, and reports the worse.
        horizon: by default 4,096, or 1,024 on over 8 arms, or as many more as two releases for
            each arm take.

    Examples:
        >>> import jbandit as jb
        >>> jb.ledger(jb.FTNL(1, as_printed=True)).epsilon_spent
        2.0
    """
    sweep = Sweep.single(policy, "the ledger")
    problem = staged(policy, arms, graph, cliques, groups, usual_arms=3)
    reports = [count_spending(sweep, problem, horizon, seed)]
    notes = []
    by_default = all(given is None for given in (arms, graph, cliques, groups, horizon))
    if by_default and not reports[0].unexplained:
        structure = (_MANY if policy.feedback == kind else None for kind in ("graph", "groups"))
        try:
            many = staged(policy, sum(_MANY), None, *structure, usual_arms=3)
            reports.append(count_spending(sweep, many, None, seed))
        except Exception as error:  # whatever a policy raises that was written for three arms
            notes.append(f"It could not be tried on {sum(_MANY)} arms: {error!s:.200}")
    for report in reports:
        covers = report.tested and horizon is None and report.guarantee.notion != "local"
        if report.overspent or covers:
            note_ledger(sweep.take(0, report.arms), len(report.arms), confirms=not report.overspent)
    worst = max(reports, key=lambda report: report.severity)
    notes += [f"Also: {report.finding}." for report in reports if report is not worst]
    return dataclasses.replace(worst, notes=tuple(notes))


def count_spending(
    sweep: Sweep, problem: Problem, horizon: int | None, seed: int, least: int = USUAL_HORIZON
) -> LedgerReport:
    """Without a horizon, it takes at least `least` rounds."""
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
                replayer, lambda t: checked_setting(sweep, problem, t), tables[0], least, longest
            )
        horizon = whole_number("the ledger's horizon", horizon, 2, longest, " for this many arms")
        setting = checked_setting(sweep, problem, horizon)
        tried = [_try_table(replayer, setting, table, run) for run, table in enumerate(tables)]
        guarantee = policy.guarantee(setting)
    pairs, desk = [pair for _, some, _ in tried for pair in some], replayer.desk
    return LedgerReport(
        policy=policy.label,
        guarantee=guarantee,
        horizon=horizon,
        arms=problem.names,
        releases=max(releases for releases, *_ in tried),
        outside=_outside_the_mechanisms(desk.mechanisms, desk.raw_noise),
        pairs=tuple(pairs),
        detour=min((detour for *_, detour in tried if detour), default=None),
    )


def _outside_the_mechanisms(mechanisms: int, raw_noise: bool) -> str | None:
    if raw_noise:
        return "it draws privacy noise by itself, outside the mechanisms of jbandit.privacy"
    return None if mechanisms else "it calls no mechanism of jbandit.privacy"


def _horizon(
    replayer: Replayer,
    setting_at: Callable[[int], Setting],
    table: Tosses,
    least: int,
    longest: int,
) -> int:
    """The shortest with two names for each arm, or else with as many as any has."""
    names: dict[int, int] = {}
    arms = len(table.means)
    horizon = max(_SHORTEST, 8 * arms, least if arms <= 8 else least // 4)
    while horizon <= longest:
        book = Book()
        for _ in replayer.play(setting_at(horizon), table, 0, book):
            if book.calls > 4 * _MOST_CALLS and names:
                return max(names, key=names.__getitem__)
        names[horizon] = len(book.lines)
        enough = len(book.lines) >= 2 * arms or (book.lines and horizon >= _LONG_ENOUGH)
        if enough or book.calls >= _MOST_CALLS or not replayer.desk.mechanisms:
            break
        horizon *= 2
    return max(names, key=names.__getitem__)


def _try_table(
    replayer: Replayer, setting: Setting, table: Tosses, run: int
) -> tuple[int, list[Neighbours], Witness | None]:
    """The number of names, the pairs, and what is unexplained when every round changes."""
    book = Book()
    original = list(replayer.play(setting, table, run, book))

    def replay(odd_round: int) -> tuple[Tosses, Book, Witness | None]:
        other, second = table.replace(odd_round=np.int64(odd_round)), Book(answers=book)
        difference = _difference(original, replayer.play(setting, other, run, second))
        return (
            other,
            second,
            min(filter(None, (book.clash, second.clash, difference)), default=None),
        )

    def pair(t: int) -> Neighbours:
        other, second, witness = replay(t)
        return Neighbours(t, (table.row(t), other.row(t)), tuple(second.charges()), witness)

    most = _PAIRS + setting.arms * (8 < setting.arms <= sum(_MANY))
    affordable = _ROUNDS_IN_ALL // int(setting.horizon), _PAIRS * _MOST_CALLS // max(book.calls, 1)
    count = max(min(most, *affordable), _FEWEST_PAIRS)
    rounds = _odd_rounds(np.concatenate([stretch.arms for stretch in original]), count)
    return len(book.lines), list(map(pair, rounds)), replay(EVERY_ROUND)[2]


def _odd_rounds(arms: np.ndarray, count: int) -> list[int]:
    """Early pulls, where trees are shallow and every clique has its turn, and then deeper ones."""
    arms = arms[arms >= 0]
    ordinal = [np.flatnonzero(arms == arm)[:4] + 1 for arm in np.unique(arms)]
    early = [int(rounds[n]) for n in (0, 1, 3) for rounds in ordinal if len(rounds) > n]
    early = early[: count * 5 // 8]
    deep = np.geomspace(max(0.7 * len(arms), 1), len(early), count - len(early), endpoint=False)
    return sorted({*early, *deep.round().astype(int).tolist()})


def _difference(original: list[Stretch], replayed: Iterable[Stretch]) -> Witness | None:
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

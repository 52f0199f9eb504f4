"""Counting the privacy that a policy's code spends.

Play a table, and note each mechanism's last input under each name. Then play a neighbour with the
same seed, with each mechanism answering from the first table's input. If rewards reach the policy
only through mechanisms, it must now behave just as before, and the pair costs the sum of what the
changed inputs cost. One changed reward seldom changes a pull, so the same is asked of a table in
which every reward is changed.

Where contexts are private too, a neighbour also has another context, and that person's own pull is
no output. So what is compared is the pull that the policy would give the first table's context.
Under the silo notion, no pull of that person's silo is an output, and every message is.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Callable
from typing import Any

from jbandit._jax.settings import own_settings
from jbandit._jax.tracing import Moment
from jbandit.auditing.common import examined_problem
from jbandit.auditing.ledger.accounts import Accounts
from jbandit.auditing.ledger.replay import Replayer
from jbandit.auditing.ledger.report import LedgerReport
from jbandit.auditing.ledger.tables import MANY, MOST_CALLS, try_table
from jbandit.auditing.people import People, tables_for
from jbandit.checks.admission import checked_setting
from jbandit.checks.claims import Count, for_each_person, note_ledger
from jbandit.core.environment import Environment
from jbandit.core.policy import Policy, abilities
from jbandit.core.setting import Setting
from jbandit.core.sweeps import Sweep
from jbandit.environments.census import census
from jbandit.environments.problem import Problem
from jbandit.errors import InputError
from jbandit.limits import MAX_SEED, whole_number

MAX_WORK = 2**24  # rounds × arms
USUAL_HORIZON = 4096
_SHORTEST, _LONG_ENOUGH = 64, 2**16


def ledger(
    policy: Policy,
    *,
    arms: Any = None,
    graph: Any = None,
    cliques: Any = None,
    groups: Any = None,
    horizon: int | None = None,
    seed: int = 0,
    environment: Environment | None = None,
) -> LedgerReport:
    """Add up what one person's data cost in the mechanisms that they enter.

    It needs no extra code in a policy whose noise goes through `jbandit.privacy`. It covers only
    the tables and paths that it tries, so it is no proof. Overspending is no conviction either,
    since a tighter argument may exist.

    Once it has confirmed a policy of your own, at the default horizon, results no longer mark that
    policy's guarantee as claimed: on the sizes that were played, or on the `environment` alone.

    Args:
        arms, graph, cliques, groups: as for `audit`. By default it counts on 3 arms, and then
            on 16 unless a horizon is given, and reports the worse. A policy with contexts gets
            shared features, and then a model for each arm. A federated one gets three silos.
            One that plays only sets or cascades gets 3 of 5 arms, and one for episodes a small MDP.
        horizon: by default 4,096, or 1,024 on over 8 arms, or as many more as two releases for
            each arm take.
        environment: count on this and its `neighbour`s, in place of tables of coin tosses.

    Examples:
        >>> import jbandit as jb
        >>> jb.ledger(jb.FTNL(1, as_printed=True)).epsilon_spent
        2.0
    """
    sweep = Sweep.single(policy, "the ledger")
    problem = examined_problem(policy, arms, graph, cliques, groups, environment, usual_arms=3)
    own = problem.environment if environment or problem.action_space() else None
    reports = [_count_and_note(sweep, problem, horizon, seed, own)]
    notes = []
    by_default = all(given is None for given in (arms, graph, cliques, groups, horizon, own))
    if by_default and not reports[0].unexplained:
        other, how = _second_problem(policy, problem)
        try:
            reports.append(_count_and_note(sweep, other, None, seed))
        except Exception as error:  # whatever a policy raises that was written for the first
            notes.append(f"It could not be tried {how}: {error!s:.200}")
    worst = max(reports, key=lambda report: report.severity)
    notes += [f"Also: {report.finding}." for report in reports if report is not worst]
    return dataclasses.replace(worst, notes=tuple(notes))


def _count_and_note(
    sweep: Sweep, problem: Problem, horizon: int | None, seed: int, own: Environment | None = None
) -> LedgerReport:
    """Count, and let results know what that confirms or refutes."""

    def again(other: Problem) -> None:
        with contextlib.suppress(InputError):  # and the guarantee stays a claim
            _count_and_note(sweep, other, None, seed)

    report = count_spending(sweep, problem, horizon, seed, environment=own)
    can, notion = abilities(sweep.policy), report.guarantee.notion
    central = notion not in ("local", "shuffle") and (notion != "silo" or can.federated)
    general = own is not None or can.rounds_protected == 1  # others' rounds may lie anywhere
    if report.overspent or (report.tested and horizon is None and central and general):
        with own_settings():
            setting = checked_setting(sweep, problem, report.horizon)
        on_coins = own is None and setting.context_form is None
        claim = (policy := sweep.take(0, problem.names)).guarantee(setting)
        note_ledger(
            policy, Count(setting, claim, not report.overspent, own, again if on_coins else None)
        )
    return report


def _second_problem(policy: Policy, first: Problem) -> tuple[Problem, str]:
    if abilities(policy).sees_context:
        table = first.environment.replace(environment=People(2, by_arm=True))
        two = first.replace(names=first.names[:2], environment=table)
        return two, "with a model for each arm"
    structure = (MANY if policy.feedback == kind else None for kind in ("graph", "groups"))
    return examined_problem(
        policy, sum(MANY), None, *structure, usual_arms=3
    ), f"on {sum(MANY)} arms"


def count_spending(
    sweep: Sweep,
    problem: Problem,
    horizon: int | None,
    seed: int,
    least: int = USUAL_HORIZON,
    environment: Environment | None = None,
) -> LedgerReport:
    """Without a horizon, it takes at least `least` rounds."""
    seed = whole_number("the seed", seed, 0, MAX_SEED)
    policy, longest = sweep.take(0, problem.names), MAX_WORK // problem.arms
    setting_at = functools.partial(checked_setting, sweep, problem, moment=Moment())
    with own_settings():
        joint = policy.guarantee(setting_at(horizon or least)).hides_contexts
        replayer = Replayer(policy, seed, joint)
        tables = tables_for(policy, problem, seed, joint) if environment is None else [environment]
        if horizon is None:
            horizon = _horizon(replayer, setting_at, tables[0], problem.arms, least)
        horizon = whole_number("the ledger's horizon", horizon, 2, longest, " for this many arms")
        setting = setting_at(horizon)
        guarantee = for_each_person(policy, setting, census(tables[0], horizon).rounds)
        by_silo = guarantee.notion == "silo"
        tried = [try_table(replayer, setting, x, run, by_silo) for run, x in enumerate(tables)]
    pairs, watch = [pair for one in tried for pair in one.pairs], replayer.watch
    unchanged = None if environment is None else tried[0].unchanged
    if all(pair.rows[0] == pair.rows[1] for pair in pairs):
        unchanged = "the rewards"
    return LedgerReport(
        policy=policy.label,
        guarantee=guarantee,
        horizon=horizon,
        arms=problem.names,
        releases=max(one.releases for one in tried),
        outside=_outside_the_mechanisms(watch.mechanisms, watch.raw_noise),
        pairs=tuple(pairs),
        detour=min((one.detour for one in tried if one.detour), default=None),
        unchanged=unchanged,
    )


def _outside_the_mechanisms(mechanisms: int, raw_noise: bool) -> str | None:
    if raw_noise:
        return "it draws privacy noise by itself, outside the mechanisms of jbandit.privacy"
    return None if mechanisms else "it calls no mechanism of jbandit.privacy"


def _horizon(
    replayer: Replayer,
    setting_at: Callable[[int], Setting],
    table: Environment,
    arms: int,
    least: int,
) -> int:
    """The shortest with two names for each arm, or else with as many as any has."""
    names: dict[int, int] = {}
    horizon = max(_SHORTEST, 8 * arms, least if arms <= 8 else least // 4)
    while horizon <= MAX_WORK // arms:
        accounts = Accounts()
        for _ in replayer.play(setting_at(horizon), table, 0, accounts):
            if accounts.calls > 4 * MOST_CALLS and names:
                return max(names, key=names.__getitem__)
        names[horizon] = len(accounts.entries)
        enough = len(accounts.entries) >= 2 * arms or (accounts.entries and horizon >= _LONG_ENOUGH)
        if enough or accounts.calls >= MOST_CALLS or not replayer.watch.mechanisms:
            break
        horizon *= 2
    return max(names, key=names.__getitem__)

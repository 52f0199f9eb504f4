"""Which engine plays what."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from jbandit._jax.settings import is_traced
from jbandit.checks.vetting import plan_failure
from jbandit.core.environment import Environment
from jbandit.core.plan import OwnPlan
from jbandit.core.policy import abilities
from jbandit.core.setting import Setting, Support
from jbandit.core.sweeps import Sweep
from jbandit.core.traits import traits
from jbandit.engine.engines import LEAP, ROUNDS
from jbandit.engine.recording import Recorder
from jbandit.errors import InputError, listing, warn
from jbandit.limits import whole_number

Match: TypeAlias = tuple[Environment, Setting]


def where_to_leap(
    sweep: Sweep, matches: Sequence[Match], wanted: str, recorder: Recorder | None
) -> np.ndarray:
    """Whether each point of a sweep leaps in each match, as match × point."""
    if wanted not in ("auto", "fastest", "rounds", "leap"):
        raise InputError(
            f"engine must be 'auto' (or 'fastest'), 'rounds' or 'leap', not {wanted!r}"
        )
    leaps = np.zeros((len(matches), sweep.size), bool)
    if wanted == "leap":
        leaps[:] = can_leap(sweep, matches, recorder, insist=True)
    elif wanted != "rounds":
        for row, match in zip(leaps, matches, strict=True):
            pays = _pays(sweep, match)
            row[:] = pays & (pays.any() and can_leap(sweep, [match], recorder))
    for row, (environment, setting) in zip(leaps, matches, strict=True):
        further = _obstacle(sweep, environment) or "engine='leap' goes further"
        advice = f" when {sweep.policy.label} plays round by round; {further}" * (not row.all())
        limit = (LEAP if row.all() else ROUNDS).max_horizon
        whole_number("the horizon", int(setting.horizon), 1, limit, advice)
    return leaps


def _pays(sweep: Sweep, match: Match) -> np.ndarray:
    """For each point, whether leaping should be faster. Nothing else in the request has a say."""
    (environment, setting), can = match, abilities(sweep.policy)
    horizon, sums, fixed = (
        float(setting.horizon),
        traits(environment).sums,
        traits(environment).fixed_means,
    )
    if can.leap is None or sums is None or fixed is None or _obstacle(sweep, environment):
        return np.zeros(sweep.size, bool)
    if horizon > ROUNDS.max_horizon:
        return np.ones(sweep.size, bool)
    unchecked = not (can.built_in or can.leap.same_pulls)  # as only single pulls can be checked
    if is_traced([environment, sweep.parameters]) or unchecked:
        return np.full(sweep.size, can.leap.planned)
    means = fixed.expected(int(horizon))
    costs = np.array([can.leap.cost(one, means, setting) for one in sweep.points(setting.names)])
    # A plan costs about ten rounds, and each step of its sum two. On a log of many values, those
    # alone can take four times as long as all the rounds.
    quick_sums = (sums.steps <= 256) | (costs / 10 * 2 * sums.steps < 4 * horizon)
    return quick_sums & ((costs < horizon) | isinstance(can.leap, OwnPlan))


def _obstacle(sweep: Sweep, environment: Environment) -> str | None:
    label, leap, sums = sweep.policy.label, abilities(sweep.policy).leap, traits(environment).sums
    if leap is None:
        return f"{label} has no plan, so it cannot leap"
    if environment.action_space() and not leap.planned:
        return f"{label} cannot leap unless an action is one arm"
    if environment.support > leap.accepts:
        return f"{label} cannot leap unless all rewards are {leap.accepts!s}"
    if environment.support is Support.UNBOUNDED and abilities(sweep.policy).clips:
        return f"{label} cannot leap on unbounded rewards, since it must clip them one by one"
    if leap.needs_steady_rewards and not (sums and sums.steady):
        return f"{label} cannot leap but on Bernoulli rewards or a log"
    return None if sums else f"{traits(environment).label} rewards cannot leap"


def can_leap(
    sweep: Sweep,
    matches: Sequence[Match],
    recorder: Recorder | None = None,
    *,
    insist: bool = False,
) -> bool:
    label = sweep.policy.label

    def cannot(cause: str, *, surprising: bool) -> bool:
        if insist:
            raise InputError(f"{cause}; use the rounds engine")
        if surprising:
            warn(
                f"{cause}. It plays round by round instead, which is slower and draws other "
                "random rewards than a leap; engine='rounds' asks for that without this warning"
            )
        return False

    for environment, _ in matches:
        if cause := _obstacle(sweep, environment):
            return cannot(cause, surprising=False)
    if recorder and (names := recorder.names(final=False)):
        cause = f"{label} cannot leap and record {listing(names)} before the horizon"
        return cannot(f"{cause} (Recording(..., final=True) can)", surprising=True)
    for _, setting in matches:
        if failure := plan_failure(sweep, setting):
            return cannot(f"{label} cannot leap, because {failure}", surprising=True)
    return True

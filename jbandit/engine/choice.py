"""Which engine plays what."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from jbandit.core.errors import InputError, listing, warn
from jbandit.core.leap import OwnPlan, leap_of, leaps_by_default
from jbandit.core.limits import whole_number
from jbandit.core.setting import Setting
from jbandit.core.support import support_of
from jbandit.core.sweeps import Sweep
from jbandit.core.tracing import is_traced
from jbandit.engine.engines import LEAP, ROUNDS, Engine
from jbandit.engine.recording import Recorder
from jbandit.engine.vetting import plan_failure
from jbandit.problems.recorded import Log
from jbandit.problems.rewards import Bernoulli, Rewards, sums
from jbandit.problems.scores import scores_plans

Match: TypeAlias = tuple[Rewards, Setting]


def choose_engine(
    sweep: Sweep, match: Match, wanted: str = "auto", recorder: Recorder | None = None
) -> Engine:
    """The engine of one policy on one problem."""
    return LEAP if where_to_leap(sweep, [match], wanted, recorder).all() else ROUNDS


def where_to_leap(
    sweep: Sweep, matches: Sequence[Match], wanted: str, recorder: Recorder | None
) -> np.ndarray:
    """Whether each point of a sweep leaps in each match, as match × point."""
    if wanted not in ("auto", "fastest", "rounds", "leap"):
        raise InputError(f"engine must be 'auto', 'fastest', 'rounds' or 'leap', not {wanted!r}")
    leaps = np.zeros((len(matches), sweep.size), bool)
    if wanted == "fastest":
        for row, match in zip(leaps, matches, strict=True):
            pays = rounds_saved(sweep, match) > 0
            row[:] = pays & (pays.any() and _can_leap(sweep, [match], recorder))
    elif wanted == "leap":
        leaps[:] = _can_leap(sweep, matches, recorder, insist=True)
    elif wanted == "auto":
        past_rounds = all(setting.horizon > ROUNDS.max_horizon for _, setting in matches)
        tries = leaps_by_default(sweep.policy) or past_rounds
        leaps[:] = tries and _can_leap(sweep, matches, recorder)
    advice = f" when {sweep.policy.label} plays round by round; only engine='leap' goes further"
    for row, (_, setting) in zip(leaps, matches, strict=True):
        limit = (LEAP if row.all() else ROUNDS).max_horizon
        whole_number("the horizon", int(setting.horizon), 1, limit, advice)
    return leaps


def rounds_saved(sweep: Sweep, match: Match) -> np.ndarray:
    """For each point, about how many rounds' time a run saves by leaping; 0 if it would not."""
    (rewards, setting), leap = match, leap_of(sweep.policy)
    horizon = float(setting.horizon)
    if leap is None or _obstacle(sweep, rewards):
        return np.zeros(sweep.size)
    steps = rewards._steps_of_a_total()
    if horizon > ROUNDS.max_horizon:
        return np.full(sweep.size, horizon)
    if isinstance(leap, OwnPlan):
        cost = leap.cost(sweep.policy, rewards.means, setting)
        return np.full(sweep.size, horizon * _sums_pay(cost, steps, horizon))
    if is_traced([rewards, sweep.parameters]):
        raise InputError(
            f"engine='fastest' chooses for {sweep.policy.label} from the means and parameters, "
            "which are traced here; ask for 'leap' or 'rounds'"
        )
    means = rewards.expected(int(horizon))
    costs = np.array([leap.cost(point, means, setting) for point in sweep.points(setting.names)])
    return np.maximum(horizon - costs, 0) * _sums_pay(costs, steps, horizon)


def _sums_pay(cost: Any, steps: int, horizon: float) -> Any:
    """False where the sums alone take four times as long as the rounds, as on a log of many values.

    A plan costs about ten rounds, and each step of its sum two.
    """
    return (steps <= 256) | (cost / 10 * 2 * steps < 4 * horizon)


def _obstacle(sweep: Sweep, rewards: Rewards) -> str | None:
    if (leap := leap_of(sweep.policy)) is None:
        return f"{sweep.policy.label} has no plan, so it cannot leap"
    if support_of(rewards) > leap.accepts:
        return f"{sweep.policy.label} cannot leap unless all rewards are {leap.accepts!s}"
    if leap.needs_steady_rewards and type(rewards) not in (Bernoulli, Log):
        return f"{sweep.policy.label} cannot leap but on Bernoulli rewards or a log"
    leaps = sums(rewards) and scores_plans(rewards)
    return None if leaps else f"{type(rewards).__name__} rewards cannot leap"


def _can_leap(
    sweep: Sweep, matches: Sequence[Match], recorder: Recorder | None, *, insist: bool = False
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

    for rewards, _ in matches:
        if cause := _obstacle(sweep, rewards):
            return cannot(cause, surprising=False)
    if recorder and (names := recorder.names(final=False)):
        cause = f"{label} cannot leap and record {listing(names)} before the horizon"
        return cannot(f"{cause} (Recording(..., final=True) can)", surprising=True)
    for _, setting in matches:
        if failure := plan_failure(sweep, setting):
            return cannot(f"{label} cannot leap, because {failure}", surprising=True)
    return True

"""What every way of playing settles first: the setting, the checkpoints and the engine."""

from collections.abc import Iterable, Iterator, Sequence

import jax
import numpy as np

from jbandit.core.errors import InputError, listing, warn
from jbandit.core.leap import leap_of
from jbandit.core.limits import MAX_HORIZON, MAX_NUMBERS, at_most, check_epsilon, whole_number
from jbandit.core.parameters import Numbers, PerArm
from jbandit.core.protocol import budget_name, with_inner
from jbandit.core.setting import Setting
from jbandit.core.sweeps import Sweep
from jbandit.core.tracing import is_traced, require_untraced
from jbandit.engine.engines import LEAP, ROUNDS, Engine
from jbandit.engine.recording import Recorder
from jbandit.engine.vetting import check_draws, plan_failure
from jbandit.problems.problem import Problem
from jbandit.problems.recorded import pays_coins
from jbandit.problems.rewards import Rewards, sums


def checked_horizon(horizon: object, most: int = MAX_HORIZON) -> int:
    require_untraced("the horizon", horizon)
    return whole_number("the horizon", horizon, 1, most)


def checked_checkpoints(
    given: Iterable[int], horizons: Sequence[int], lanes: int = 1
) -> np.ndarray:
    """The user's rounds in order, with the horizons among them."""
    if not np.iterable(given) or isinstance(given, str):
        raise InputError(f"checkpoints must be a list of rounds, not {given!r}")
    require_untraced("the checkpoints", given)
    given = given.tolist() if isinstance(given, jax.Array) else given
    advice = f" for {lanes:,} runs, as a result holds {MAX_NUMBERS:,} numbers; ask for fewer"
    given = (
        at_most(MAX_NUMBERS // lanes, "checkpoints", given, advice)
        if isinstance(given, range | Iterator)
        else given
    )
    rounds = [whole_number("a checkpoint", t, 1, max(horizons), " (the horizon)") for t in given]
    return np.unique([*rounds, *horizons])


def checked_setting(sweep: Sweep, problem: Problem, horizon: int) -> Setting:
    """What a policy may know of a problem, once its parameters have passed their checks."""
    sweep.check(problem.names)
    setting = problem.setting_for(sweep.take(0, problem.names), horizon)
    for name, values in budgets(sweep, setting):
        if not is_traced(values):
            check_epsilon(float(np.min(values)), name)
    return setting


def budgets(sweep: Sweep, setting: Setting) -> list[tuple[str, Numbers]]:
    """The name and values of every privacy budget in a sweep, and in the policies it wraps."""
    pairs = zip(with_inner(sweep.take(0, setting.names)), with_inner(sweep.policy), strict=True)
    found = [
        (name, getattr(swept, name)) for one, swept in pairs if (name := budget_name(one, setting))
    ]
    if any(isinstance(values, PerArm) for _, values in found):
        raise InputError("a privacy budget is one number for all the arms, and cannot be PerArm")
    return found


def choose_engine(
    sweep: Sweep,
    games: Sequence[tuple[Rewards, Setting]],
    wanted: str = "auto",
    recorder: Recorder | None = None,
) -> Engine:
    """One engine for all these games: leap where that is possible and right, unless told not to."""
    if wanted not in ("auto", "rounds", "leap"):
        raise InputError(f"engine must be 'auto', 'rounds' or 'leap', not {wanted!r}")
    engine = LEAP if wanted != "rounds" and _leaps(sweep, games, wanted, recorder) else ROUNDS
    advice = f" when {sweep.policy.label} plays round by round; only engine='leap' goes further"
    longest = max(int(setting.horizon) for _, setting in games)
    whole_number("the horizon", longest, 1, engine.max_horizon, advice)
    return engine


def _leaps(
    sweep: Sweep, games: Sequence[tuple[Rewards, Setting]], wanted: str, recorder: Recorder | None
) -> bool:
    label = sweep.policy.label

    def cannot(cause: str, *, surprising: bool) -> bool:
        if wanted == "leap":
            raise InputError(f"{cause}; use the rounds engine")
        if surprising:
            warn(
                f"{cause}. It plays round by round instead, which is slower and draws other "
                "random rewards than a leap; engine='rounds' asks for that without this warning"
            )
        return False

    if (leap := leap_of(sweep.policy)) is None:
        return cannot(f"{label} has no plan, so it cannot leap", surprising=False)
    # Release 0.1.0 played every other policy by rounds, and its seeds must keep their pulls.
    past_rounds = all(setting.horizon > ROUNDS.max_horizon for _, setting in games)
    if wanted == "auto" and not (sweep.policy.leaps() or past_rounds):
        return False
    for rewards, _ in games:
        if leap.needs_coins and not pays_coins(rewards):
            return cannot(f"{label} cannot leap unless all rewards are 0 or 1", surprising=False)
        if not sums(rewards):
            return cannot(f"{type(rewards).__name__} rewards cannot leap", surprising=False)
    if recorder and (names := recorder.names(final=False)):
        cause = f"{label} cannot leap and record {listing(names)} before the horizon"
        return cannot(f"{cause} (Recording(..., final=True) can)", surprising=True)
    for rewards, setting in games:
        if failure := plan_failure(sweep, setting):
            return cannot(f"{label} cannot leap, because {failure}", surprising=True)
        check_draws(rewards, int(setting.horizon))
    return True

"""What every way of playing settles first: the setting, the checkpoints and the engine."""

from collections.abc import Iterable, Iterator, Sequence

import jax
import numpy as np

from jbandit.core.errors import InputError
from jbandit.core.limits import MAX_HORIZON, MAX_NUMBERS, at_most, check_epsilon, whole_number
from jbandit.core.parameters import Numbers, PerArm
from jbandit.core.protocol import budget_name, with_inner
from jbandit.core.setting import Setting
from jbandit.core.support import Support, accepted_by, support_of
from jbandit.core.sweeps import Sweep
from jbandit.core.tracing import is_traced, require_untraced
from jbandit.problems.problem import Problem
from jbandit.problems.rewards import Rewards, trusted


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
    sweep.check(problem.names, lambda point: point.check())
    setting = problem.setting_for(sweep.take(0, problem.names), horizon)
    sweep.check(problem.names, lambda point: point._check_in(setting))
    check_support(sweep, setting, problem.example)
    for name, values in budgets(sweep, setting):
        if not is_traced(values):
            check_epsilon(float(np.min(values)), name)
    return setting


def check_support(sweep: Sweep, setting: Setting, rewards: Rewards) -> None:
    """Refuse rewards that the policy's rule, or its proof of privacy, does not cover."""
    label, name, support = sweep.policy.label, type(rewards).__name__, support_of(rewards)
    if support is Support.UNBOUNDED and budgets(sweep, setting):
        raise InputError(
            f"{label} is private only on rewards in [0, 1], and {name} rewards are unbounded; "
            "use jbandit.Clipped(rewards, low, high), or --clip LOW,HIGH"
        )
    accepted = accepted_by(sweep.policy)
    # A user's model in [0, 1] may pay only 0 and 1 without saying so. Its run will show that.
    if support > accepted and (trusted(rewards) or support is Support.UNBOUNDED):
        advice = (
            "turn each outcome into a success or a failure first"
            if accepted is Support.COINS
            else "use jbandit.Clipped(rewards, low, high), or a policy such as gaussian-ts"
        )
        raise InputError(
            f"{label} needs rewards that are {accepted!s}, and these {name} rewards are not; "
            + advice
        )


def budgets(sweep: Sweep, setting: Setting) -> list[tuple[str, Numbers]]:
    """The name and values of every privacy budget in a sweep, and in the policies it wraps."""
    pairs = zip(with_inner(sweep.take(0, setting.names)), with_inner(sweep.policy), strict=True)
    found = [
        (name, getattr(swept, name)) for one, swept in pairs if (name := budget_name(one, setting))
    ]
    if any(isinstance(values, PerArm) for _, values in found):
        raise InputError("a privacy budget is one number for all the arms, and cannot be PerArm")
    return found

"""What every way of playing settles first. Under a user's `jit`, what cannot raise is a fault."""

from collections.abc import Iterable, Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit._jax.settings import is_traced, require_untraced
from jbandit._jax.tracing import Moment
from jbandit.checks.code import with_code
from jbandit.core.environment import Environment
from jbandit.core.parameters import Numbers, PerArm
from jbandit.core.policy import abilities, budget_name, with_inner
from jbandit.core.rounds import first_round
from jbandit.core.setting import Setting, Support
from jbandit.core.sweeps import Sweep
from jbandit.core.traits import traits
from jbandit.engine.faults import Fault
from jbandit.engine.recording import Recorder
from jbandit.environments.problem import Problem
from jbandit.errors import InputError
from jbandit.limits import (
    MAX_HORIZON,
    MAX_NUMBERS,
    MAX_RUN_NUMBER,
    MIN_EPSILON,
    at_most,
    check_epsilon,
    whole_number,
)
from jbandit.random.seeds import Key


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


def checked_setting(
    sweep: Sweep,
    problem: Problem,
    horizon: int,
    recorder: Recorder | None = None,
    moment: Moment | None = None,
) -> Setting:
    """What a policy may know of a problem, once its parameters have passed their checks."""
    sweep.check(problem.names, lambda point: point.check())
    setting = problem.setting_for(policy := sweep.take(0, problem.names), horizon)
    sweep.check(problem.names, lambda point: point.check_in(setting))
    setting = with_code(setting, policy, problem.environment, recorder, moment)
    check_support(sweep, setting, problem.environment)
    for name, values in budgets(sweep, setting):
        if not is_traced(values):
            check_epsilon(float(np.min(values)), name)
    return setting


def check_support(sweep: Sweep, setting: Setting, environment: Environment) -> None:
    """Refuse rewards that the policy's rule, or its proof of privacy, does not cover."""
    label, support = sweep.policy.label, environment.support
    can, has = abilities(sweep.policy), traits(environment)
    if support is Support.UNBOUNDED and not can.clips and budgets(sweep, setting):
        raise InputError(
            f"{label} is private only on rewards in [0, 1], and {has.label} rewards are unbounded; "
            f"{has.how_to_bound}. A policy that bounds each reward itself says so, as in "
            "clips_to = (low, high)"
        )
    # A user's model in [0, 1] may pay only 0 and 1 without saying so. Its run will show that.
    if support > can.accepts and (has.trusted or support is Support.UNBOUNDED):
        advice = f"{has.how_to_bound}, or pick a policy such as gaussian-ts"
        if can.accepts is Support.COINS:
            advice = "use outcome='normal' (--outcome normal), or " * bool(can.looks)
            advice += "turn each outcome into a success or a failure first"
        raise InputError(
            f"{label} needs rewards that are {can.accepts!s}, and these {has.label} rewards are "
            f"not; {advice}"
        )
    if can.in_own_units and has.rescaled:
        raise InputError(
            "a trial takes outcomes in their own units, and these are rescaled to [0, 1]; give "
            "a log unbounded=True in the place of a range, and clip with outcome_range"
        )
    if can.minimises and (
        not has.fixed_means or first_round(environment).totals or setting.silos > 1
    ):
        raise InputError("lower_is_better needs steady means and one silo; or negate the outcomes")


def budgets(sweep: Sweep, setting: Setting) -> list[tuple[str, Numbers]]:
    """The name and values of every privacy budget in a sweep, and in the policies it wraps."""
    pairs = zip(with_inner(sweep.take(0, setting.names)), with_inner(sweep.policy), strict=True)
    found = [
        (name, getattr(swept, name)) for one, swept in pairs if (name := budget_name(one, setting))
    ]
    if any(isinstance(values, PerArm) for _, values in found):
        raise InputError("a privacy budget is one number for all the arms, and cannot be PerArm")
    return found


def run_number(run: Key) -> Array:
    if not is_traced(run):
        plain = run.item() if isinstance(run, jax.Array) and not run.ndim else run
        return jnp.asarray(whole_number("run", plain, 0, MAX_RUN_NUMBER))
    if jnp.ndim(run) or not jnp.issubdtype(jnp.result_type(run), jnp.integer):
        raise InputError("run must be one whole number; vmap over jnp.arange(runs) for more")
    return jnp.asarray(run, int)


def input_faults(sweep: Sweep, setting: Setting, key: Key, run: Array) -> Array:
    """What the checks on the host would have refused."""
    fine = [(run >= 0) & (run <= MAX_RUN_NUMBER)]
    fine += [jnp.all(value >= MIN_EPSILON) for _, value in budgets(sweep, setting)]
    fine += [~jnp.isnan(value).any() for value in jax.tree.leaves(sweep.take(0, setting.names))]
    if is_traced(key) and jnp.issubdtype(jnp.result_type(key), jnp.signedinteger):
        fine.append(jnp.asarray(key) >= 0)
    return Fault.PARAMETER.unless(jnp.stack(fine).all())

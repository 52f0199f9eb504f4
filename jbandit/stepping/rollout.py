"""One whole run as a pure function."""

import functools
from collections.abc import Iterable
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit._jax.in_64_bits import in_64_bits
from jbandit._jax.settings import default_platform, has_float64, is_traced, own_settings
from jbandit._jax.tracing import jit_by_code
from jbandit.checks.admission import (
    checked_checkpoints,
    checked_horizon,
    checked_setting,
    input_faults,
    run_number,
)
from jbandit.checks.choice import where_to_leap
from jbandit.checks.rewards import check_rewards
from jbandit.core.environment import EARNED, Environment
from jbandit.core.plan import State
from jbandit.core.policy import Policy, Verdict, abilities, stops
from jbandit.core.rounds import best_sets, regret_of
from jbandit.core.setting import Support
from jbandit.core.sweeps import Sweep
from jbandit.core.traits import traits
from jbandit.engine.engines import LEAP, ROUNDS, Engine, play_through
from jbandit.engine.faults import Fault, explain
from jbandit.engine.game import Game
from jbandit.engine.lanes import Lanes, shapes
from jbandit.engine.recording import Recorder, Wanted
from jbandit.engine.state import unpack, with_names
from jbandit.environments.fixed import environment_of
from jbandit.environments.problem import Problem, as_problem
from jbandit.environments.rewards import Prior
from jbandit.errors import InputError, warn
from jbandit.limits import check_size
from jbandit.pytree import Record
from jbandit.random.seeds import Key
from jbandit.random.streams import Stream


class Trace(Record):
    """One run, as a pytree of 64-bit arrays.

    Attributes:
        checkpoints: the rounds at which the run was read. The last is the horizon.
        regret: the regret at each checkpoint, or NaN if the run is not valid.
        pulls: the pulls so far, as checkpoint × arm.
        earned: each arm's rewards by the horizon.
        state: the policy's state at the horizon.
        records: what `record` asked for, by name. The checkpoints are each value's first axis,
            unless the recording is final.
        valid: False after a NaN index, a reward out of range or a bad traced value.
        dynamic_regret: at each checkpoint, if the means change.
        external_regret: at each checkpoint, on a table.
        stopped_at: the rounds that were played, if the policy can stop.
        verdict: what such a policy concluded.
        totals: an environment's own running totals at each checkpoint, by name.
    """

    checkpoints: Array
    regret: Array
    pulls: Array
    earned: Array
    state: State
    records: dict[str, Any]
    valid: Array
    dynamic_regret: Array | None
    external_regret: Array | None
    stopped_at: Array | None
    verdict: Verdict | None
    totals: dict[str, Array] | None = None


def rollout(
    policy: Policy,
    problem: Environment,
    key: Key,
    run: Key = 0,
    *,
    horizon: int | float,
    checkpoints: Iterable[int] | None = None,
    record: Wanted | None = None,
    engine: str = "auto",
) -> Trace:
    """Play one run, as a pure function for your own `jit` and `vmap`.

    The policy's parameters, the problem's means, `key` and `run` may be traced. With a whole
    number for `key`, this pulls what `simulate` pulls with that seed, run and engine.

    Args:
        key: a seed, or a JAX key.
        checkpoints: the rounds at which the run is read; by default the horizon alone.
        record, engine: as for `simulate`. Here a recording may return any pytree. With traced means
            or parameters, "auto" leaps only if the policy plans its pulls.

    Examples:
        >>> import jbandit as jb
        >>> problem = jb.Problem(jb.Bernoulli([0.75, 0.5]))
        >>> def regret(epsilon):
        ...     return jb.rollout(jb.DPKLUCB(epsilon), problem, 0, horizon=10**6).regret[-1]
        >>> jax.jit(jax.vmap(regret))(jnp.array([0.1, 1, 10])).shape
        (3,)
    """
    problem, horizon = as_problem(problem), checked_horizon(horizon)
    rounds = checked_checkpoints(() if checkpoints is None else checkpoints, [horizon])
    recorder = Recorder.of(record, len(rounds), keeps_earned=True)
    caller_has_64_bits = has_float64()
    with own_settings():
        sweep, number = Sweep.single(policy, "rollout"), run_number(run)
        setting = checked_setting(sweep, problem, horizon, recorder)
        environment = _drawn(problem, key, run)
        means = (fixed := traits(environment).fixed_means) and jnp.asarray(fixed.expected(horizon))
        check_rewards(problem, horizon)
        leaps = where_to_leap(sweep, [(problem.environment, setting)], engine, recorder).all()
        support = max(environment.support, Support.UNIT)  # of the means
        in_one_lane = jax.tree.map(lambda value: value[None], sweep.take(0, problem.names))
        lanes = Lanes(
            in_one_lane,
            number[None],
            Stream.from_seed(key),
            setting,
            environment,
            recorder=recorder,
        ).on(default_platform())
        size = sum(leaf.size for leaf in jax.tree.leaves(shapes(lanes)[1]))
        check_size(size * len(rounds), "ask for fewer checkpoints")
        faults = input_faults(sweep, setting, key, number)
        play = functools.partial(_play, engine=LEAP if leaps else ROUNDS, support=support)
        inputs = _without_gradient((lanes, rounds, means, faults))
        trace, faults = play(*inputs) if caller_has_64_bits else in_64_bits(play, *inputs)
        if not is_traced(faults) and faults:
            cause = explain(int(faults), policy.label, traits(environment).label)
            warn(f"this run is not valid: {cause}")
    return trace.replace(state=with_names(trace.state, setting))


def _drawn(problem: Problem, key: Key, run: Key) -> Environment:
    if not isinstance(problem.rewards, Prior):
        return problem.environment
    if not isinstance(key, int | np.integer) or is_traced(run):
        raise InputError(
            "a Prior draws in NumPy, so it needs a plain seed and run; "
            "or draw the means in JAX, and pass Problem(Bernoulli(means))"
        )
    return environment_of(problem.rewards.for_run(int(key), int(run)))


@jax.custom_jvp
def _without_gradient(inputs: Any) -> Any:
    return inputs


@_without_gradient.defjvp
def _refuse(inputs: Any, changes: Any) -> NoReturn:
    raise InputError(
        "a rollout has no useful gradient, because its pulls are discrete; "
        "take differences of mean regret over runs with the same seed"
    )


@functools.partial(jit_by_code, static_argnames=("engine", "support"))
def _play(
    lanes: Lanes, checkpoints: Array, means: Any, faults: Array, *, engine: Engine, support: Support
) -> tuple[Trace, Array]:
    played = play_through(engine, lanes, checkpoints, horizon := checkpoints[-1])
    runs, recordings = played.progress.runs, dict(lanes.recorder.recordings)
    final = {k: v for k, v in lanes.read_at_horizon(runs).items() if k in recordings}
    if lanes.recorder.one_checkpoint:
        by_round = [name for name, recording in recordings.items() if not recording.final]
        final |= {name: jax.tree.map(lambda x: x[:, None], final[name]) for name in by_round}
    verdict = lanes.mapper()(Game.verdict, runs) if stops(lanes.policy) else None
    run, reading, final, verdict = jax.tree.map(
        lambda x: x[0], (runs, played.reading, final, verdict)
    )
    faults, totals = faults | run.faults_after(horizon, lanes.setting), reading.totals
    if means is not None:
        faults |= Fault.PARAMETER.unless(support.holds(means).all())
        means = (-means if abilities(lanes.policy).minimises else means)[None]
        best = best_sets(lanes.environment, means)
        regret = regret_of(reading.pulls[None], played.reading.totals, means, best, checkpoints)
        totals = totals | {"regret": regret[0]}
    totals = jax.tree.map(lambda total: jnp.where(faults == 0, total, jnp.nan), totals)
    trace = Trace(
        checkpoints=checkpoints,
        regret=totals.pop("regret"),
        pulls=reading.pulls,
        earned=run.totals[EARNED],
        state=unpack(run.state, lanes.setting),
        records=reading.records | final,
        valid=faults == 0,
        dynamic_regret=totals.pop("dynamic_regret", None),
        external_regret=totals.pop("external_regret", None),
        stopped_at=None if verdict is None else run.rounds_by(horizon),
        verdict=verdict,
        totals=totals,
    )
    return trace, faults

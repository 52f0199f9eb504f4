"""Holding a sample of a user's rewards to what the model declares, before a run rests on it."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit._jax.branching import choose
from jbandit._jax.settings import is_traced, outside_any_trace
from jbandit._jax.tracing import jit_afresh
from jbandit.core.environment import Environment
from jbandit.core.plan import State
from jbandit.core.rounds import paid, pinned
from jbandit.core.setting import Support
from jbandit.core.traits import traits
from jbandit.engine.faults import Fault, explain
from jbandit.environments.changing import Changing
from jbandit.environments.gaussian import Clipped
from jbandit.environments.problem import Problem
from jbandit.errors import InputError, warn
from jbandit.random.streams import Stream

_ARMS, _PARTS, _DRAWS = 16, 4, 1024  # draws of each arm in each part of the horizon
_SHORTEST = 256  # a horizon under which a fixed sequence may fairly differ from its means
_ADVICE = "; if they change over time, subclass jbandit.Changing and define means_at(t)"
_EVIDENCE = 20  # in nats; a true model passes it in under one check in a million


def check_rewards(problem: Problem, horizon: int) -> None:
    """Refuse draws that lie outside the model's support, or stray from its means.

    Unbounded draws that stray only get a warning, as a rare large reward could make up for them.
    """
    environment = traits(problem.environment).clean
    model, names = traits(environment).fixed_means or environment, problem.example.names
    if environment.action_space():  # whose rewards are still checked as they are paid
        return
    if is_traced(model) or (traits(environment).trusted and not isinstance(model, Clipped)):
        return
    rng, name, support = np.random.default_rng(0), traits(environment).label, environment.support
    arms = np.resize(rng.permutation(problem.arms), _ARMS)
    fixed, shape = traits(environment).fixed_means, (_ARMS, _PARTS, _DRAWS)
    if fixed:  # any round can be drawn by itself
        starts = (np.arange(_PARTS + 1) * horizon // _PARTS)[:, None]
        rounds = 1 + rng.integers(starts[:-1], np.maximum(starts[1:], 1), shape)
    else:
        rounds = np.broadcast_to(1 + np.arange(_PARTS * _DRAWS).reshape(shape[1:]) % horizon, shape)
    actions = rng.integers(problem.arms, size=(_ARMS, _PARTS * _DRAWS))

    def sample() -> list[np.ndarray]:
        draws, means = _draw(environment, arms, rounds.reshape(_ARMS, -1), actions)
        if not (support.holds(draws) & max(support, Support.UNIT).holds(means)).all():
            raise InputError(explain(Fault.of_support(support), "", name))
        return [np.asarray(x).reshape(shape) for x in (draws, means)]

    draws, means = outside_any_trace(sample)
    if fixed and not isinstance(model, Changing):
        means = np.broadcast_to(fixed.expected(horizon)[arms, None, None], draws.shape)
    evidence = _evidence(draws, means, support)
    if (horizon >= _SHORTEST or not fixed) and evidence.max() > _EVIDENCE:
        where = np.unravel_index(evidence.argmax(), evidence.shape)
        arm = repr(names[arms[where[0]]]) if names else arms[where[0]]
        cause = (
            f"{name} declares a mean of {means[where].mean():.3g} for arm {arm}, but its draws "
            f"average {draws[where].mean():.3g} in rounds {rounds[where].min():,} to "
            f"{rounds[where].max():,}. Regret rests on the declared means{_ADVICE * bool(fixed)}"
        )
        if support is not Support.UNBOUNDED:
            raise InputError(cause)
        warn(cause)


def _evidence(draws: np.ndarray, means: np.ndarray, support: Support) -> np.ndarray:
    """Chernoff's exponent against the declared mean of each arm in each part."""
    from scipy.special import rel_entr  # slow to import

    found, declared = draws.mean(axis=2), means.mean(axis=2)
    if support is Support.UNBOUNDED:
        variance = (draws - means).var(axis=2) + 1e-12 * (1 + declared**2)
        return _DRAWS * (found - declared) ** 2 / (3 * variance)  # 2 if the variance were known
    declared = declared.clip(1e-12, 1 - 1e-12)
    return _DRAWS * (rel_entr(found, declared) + rel_entr(1 - found, 1 - declared))


@jit_afresh
def _draw(environment: Environment, arms: Array, rounds: Array, actions: Array) -> Any:
    """Take these actions in these rounds, and note what each row's own arm would have paid."""

    def in_row(row: Array, arm: Array, rounds: Array, actions: Array) -> Any:
        def play(state: State, entry: tuple[Array, ...]) -> Any:
            (number, t, action), stream = entry, Stream.from_seed(0).at(row).rekeyed()
            state = choose(t == 1, pinned(environment.init(stream.at(number, 0).fresh())), state)
            context = environment.context(state, t, stream.at(number, 1).fresh())
            reward = paid(environment, state, t, context, arm, stream.at(number, 2))[1].reward
            mean = jnp.asarray(environment.expected(state, t, context), float)[arm]
            state = paid(environment, state, t, context, action, stream.at(number, 3))[0]
            return state, (reward, mean)

        start = pinned(environment.init(Stream.from_seed(0)))
        return lax.scan(play, start, (jnp.arange(len(rounds)), rounds, actions))[1]

    return jax.vmap(in_row)(jnp.arange(len(arms)), arms, rounds, actions)

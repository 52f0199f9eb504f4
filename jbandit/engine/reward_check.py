"""Holding a sample of a user's rewards to what the model declares, before a run rests on it."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core.errors import InputError, warn
from jbandit.core.streams import Stream
from jbandit.core.support import Support, support_of
from jbandit.core.tracing import is_traced, outside_any_trace
from jbandit.engine.faults import Fault, explain
from jbandit.problems.changing import Changing
from jbandit.problems.gaussian import Clipped
from jbandit.problems.rewards import Rewards, trusted

_ARMS, _PARTS, _DRAWS = 16, 4, 1024  # draws of each arm in each part of the horizon
_SHORTEST = 256  # a horizon under which a fixed sequence may fairly differ from its means
_EVIDENCE = 20  # in nats; a true model passes it in under one check in a million


def check_rewards(rewards: Rewards, horizon: int) -> None:
    """Refuse draws outside the model's support, and warn of draws that stray from its means."""
    if is_traced(rewards) or (trusted(rewards) and not isinstance(rewards, Clipped)):
        return
    rng, name, support = np.random.default_rng(0), type(rewards).__name__, support_of(rewards)
    arms = np.resize(rng.permutation(len(rewards.means)), _ARMS)
    starts = np.arange(_PARTS + 1) * horizon // _PARTS
    rounds = 1 + rng.integers(starts[:-1], np.maximum(starts[1:], 1), (_ARMS, _DRAWS, _PARTS))

    def sample() -> list[np.ndarray]:
        draws, means = _draw(rewards, arms, rounds.reshape(_ARMS, -1))
        if not (support.holds(draws) & max(support, Support.UNIT).holds(means)).all():
            raise InputError(explain(Fault.of_support(support), "", name))
        return [np.reshape(x, rounds.shape) for x in (draws, means)]

    draws, means = outside_any_trace(sample)
    if not isinstance(rewards, Changing):
        means = np.broadcast_to(rewards.expected(horizon)[arms, None, None], draws.shape)
    evidence = _evidence(draws, means, support)
    if horizon >= _SHORTEST and evidence.max() > _EVIDENCE:
        row, part = np.unravel_index(evidence.argmax(), evidence.shape)
        arm = repr(rewards.names[arms[row]]) if rewards.names else arms[row]
        warn(
            f"{name} declares a mean of {means[row, :, part].mean():.3g} for arm {arm}, but its "
            f"draws average {draws[row, :, part].mean():.3g} in rounds {starts[part] + 1:,} to "
            f"{starts[part + 1]:,}. Regret rests on the declared means; if they change over time, "
            "subclass jbandit.Changing and define means_at(t)"
        )


def _evidence(draws: np.ndarray, means: np.ndarray, support: Support) -> np.ndarray:
    """Chernoff's exponent against the declared mean of each arm in each part."""
    from scipy.special import rel_entr  # slow to import

    found, declared = draws.mean(axis=1), means.mean(axis=1)
    if support is Support.UNBOUNDED:
        variance = (draws - means).var(axis=1) + 1e-12 * (1 + declared**2)
        return _DRAWS * (found - declared) ** 2 / (3 * variance)  # 2 if the variance were known
    declared = declared.clip(1e-12, 1 - 1e-12)
    return _DRAWS * (rel_entr(found, declared) + rel_entr(1 - found, 1 - declared))


@jax.jit
def _draw(rewards: Rewards, arms: Array, rounds: Array) -> tuple[Array, Array]:
    def draw(number: Array, arm: Array, t: Array) -> tuple[Array, Array]:
        means = rewards.means_at(t) if isinstance(rewards, Changing) else rewards.means
        reward = rewards.draw(arm, t, Stream.from_seed(0).at(number, arm))
        return jnp.asarray(reward, float), jnp.asarray(means, float)[arm]

    numbers = jnp.arange(rounds.size).reshape(rounds.shape)
    return jax.vmap(jax.vmap(draw, (0, None, 0)))(numbers, arms, rounds)

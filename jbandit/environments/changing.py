"""Rewards whose means change from round to round."""

import abc
from collections.abc import Iterable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit._jax.settings import is_traced, outside_any_trace, own_settings
from jbandit._jax.tracing import jit_afresh
from jbandit.core.plan import Rounds
from jbandit.core.setting import Support
from jbandit.environments.rewards import Bernoulli, Rewards
from jbandit.errors import InputError
from jbandit.limits import MAX_HORIZON, MAX_ROUNDS, whole_number
from jbandit.random.binomial import binomial
from jbandit.random.streams import Stream

_NUMBERS_AT_ONCE = 2**16


class Changing(Rewards):
    """A model that gives its means in round t, so that results have `dynamic_regret`.

    `means` only sets the number of arms, unless `means_at` reads it. An arm pays 1 with its mean
    as the chance, unless a subclass has its own `draw`.

    Examples:
        >>> class Fading(Changing):
        ...     def means_at(self, t):
        ...         return self.means * 0.999**t
    """

    support = Support.COINS

    @abc.abstractmethod
    def means_at(self, t: Array) -> Array:
        """Every arm's mean in round t."""

    def draw(self, arm: Array, t: Array, stream: Stream) -> Array:
        return stream.uniform() < self.means_at(t)[arm]

    def expected(self, horizon: int) -> np.ndarray:
        """Each arm's mean over all the rounds."""
        whole_number("the horizon", horizon, 1, MAX_ROUNDS, f" for {type(self).__name__} rewards")

        def average() -> Any:
            with own_settings():
                return _average(self, np.int64(horizon))

        return average() if is_traced(self) else np.asarray(outside_any_trace(average))


@jit_afresh
def _average(rewards: Changing, horizon: Array) -> Array:
    if rewards.means.ndim == 2:  # a model for each run, from a prior
        return jax.vmap(_average, (0, None))(rewards, horizon)
    step = max(_NUMBERS_AT_ONCE // len(rewards.means), 1)

    def add(chunk: Array, total: Array) -> Array:
        rounds = 1 + chunk * step + jnp.arange(step)
        means = jax.vmap(rewards.means_at)(jnp.minimum(rounds, horizon))
        if means.shape[1:] != total.shape:
            raise InputError(f"means_at must give one mean for each of {len(total)} arms")
        return total + jnp.where(rounds[:, None] <= horizon, means, 0).sum(axis=0)

    return lax.fori_loop(0, -(-horizon // step), add, jnp.zeros(len(rewards.means))) / horizon


class Switching(Changing):
    """Bernoulli rewards whose means change at given rounds. The first phase starts in round 1.

    Examples:
        >>> Switching({1: [0.9, 0.1], 501: [0.1, 0.9]}).expected(1000)
        array([0.5, 0.5])
    """

    firsts: Any  # each phase's first round, and one past every horizon
    phases: Any  # phase × arm

    support = Support.COINS

    def __init__(self, phases: Mapping[Any, Any], *, names: Iterable[Any] | None = None) -> None:
        if not isinstance(phases, Mapping) or not phases:
            raise InputError("Switching takes {first round: means}, as {1: [0.9, 0.1], 501: …}")
        names = None if names is None else list(names)
        models = {
            whole_number("a phase's first round", t, 1, MAX_HORIZON): Bernoulli(means, names=names)
            for t, means in phases.items()
        }
        if (first := models.get(1)) is None:
            raise InputError(f"the first phase must start in round 1, not {min(models):,}")
        rows = []
        for t, model in sorted(models.items()):
            if len(model.means) != len(first.means) or set(model.names) != set(first.names):
                raise InputError(f"the phase from round {t:,} has other arms than the first phase")
            place = {name: arm for arm, name in enumerate(model.names)}
            rows.append(model.means[[place[name] for name in first.names] or slice(None)])
        firsts = np.array([*sorted(models), 2 * MAX_HORIZON])
        self.assign(means=first.means, names=first.names, firsts=firsts, phases=np.array(rows))

    def means_at(self, t: Array) -> Array:
        return self.phases[self._phase(t)]

    def expected(self, horizon: int) -> np.ndarray:
        lengths = np.diff(np.minimum(self.firsts, horizon + 1))
        return (lengths[..., None] * self.phases).sum(axis=-2) / horizon

    def total(self, arm: Array, rounds: Rounds, stream: Stream) -> Array:
        def add(phase: Array, total: Array) -> Array:
            return total + binomial(stream.at(phase), counts[phase], self.phases[phase, arm])

        stream = stream.take()
        counts, last = self.counts(rounds), rounds.first + (rounds.count - 1) * rounds.stride
        return lax.fori_loop(self._phase(rounds.first), self._phase(last) + 1, add, jnp.zeros(()))

    def counts(self, rounds: Rounds) -> Array:
        """How many of these rounds lie in each phase."""
        return jnp.diff(jnp.clip(-((rounds.first - self.firsts) // rounds.stride), 0, rounds.count))

    def _phase(self, t: Array) -> Array:
        return (self.firsts[1:] <= t).sum()

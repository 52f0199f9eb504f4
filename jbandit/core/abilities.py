"""What a policy or a reward model can do. Its class declares that, and is read here, once."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jbandit._jax.settings import own_settings
from jbandit._jax.tracing import jit_by_code
from jbandit.core.plan import Leap
from jbandit.core.setting import Observation, Setting, Support
from jbandit.core.spaces import Space
from jbandit.random.streams import Release, Rng, Stream, Watcher


@dataclasses.dataclass(frozen=True)
class Abilities:
    """All that the engines, the checks and the wrappers may assume of a policy."""

    built_in: bool  # it and all that it wraps are jbandit's own, and held to account by its tests
    proved: bool  # its guarantee rests on such code alone
    accepts: Support
    leap: Leap[Any] | None
    spaces: tuple[type[Space], ...]
    rounds_protected: int
    revision: int
    budget: str = "epsilon"  # the parameter that is its privacy budget, if it draws noise
    clips: tuple[float, float] | None = None  # so that its privacy holds on any rewards
    sees_context: bool = False
    sees_features: bool = False  # of arms that never change, in its setting
    follows_plan: bool = False  # it counts on seeing just the pulls that it planned
    off_policy: bool = False  # it learns rightly from pulls that it did not choose
    holds_a_log: bool = False  # from which it starts
    tries_each_arm: bool = False  # it pulls an arm until it has seen an outcome of it
    reasons: tuple[str, ...] = ()  # for which a run can end; none unless it can stop
    fates: tuple[str, ...] = ()  # of the arms, if its verdict gives them
    looks: int = 0  # if its verdict gives the shares at each
    minimises: bool = False  # its regret is against the lowest mean
    in_own_units: bool = False  # it would misread rewards that were rescaled
    federated: bool = False


class Declared(NamedTuple):
    """Whether a class is jbandit's own, and which of its declarations still hold."""

    built_in: bool
    plan: bool
    leaps_by: bool
    accepts: bool
    action_spaces: bool
    total: bool
    support: bool


_RULE = ("init", "select", "plan", "update", "index", "feedback")
_RESTS_ON = {
    "plan": ("select",),
    "leaps_by": _RULE,
    "accepts": _RULE,
    "action_spaces": ("update", "feedback", "guarantee", "epsilon", "rho"),
    "total": ("draw", "means_at"),
    "support": ("draw", "total"),
}


def _read(kind: type) -> Declared:
    """A subclass voids a declaration by overriding what it rests on. No flag makes it built in."""

    def holds(name: str) -> bool:
        defined = ({*vars(base), *inspect.get_annotations(base)} for base in kind.__mro__)
        return name in next((own for own in defined if own & {name, *_RESTS_ON[name]}), ())

    return Declared(kind.__module__.startswith("jbandit."), **{k: holds(k) for k in _RESTS_ON})


declared: Callable[[type], Declared] = functools.cache(_read)


def act(policy: Any, state: Any, t: Array, context: Any, rng: Rng) -> Array:
    """A policy's action, in a round that shows it this context or none."""
    if context is None:
        return policy.select(state, t, rng)
    return policy.select_in(state, t, context, rng)


def draws_noise(policy: Any, setting: Setting) -> bool:
    """Whether a policy draws from the privacy stream, or calls a mechanism with any stream."""
    with own_settings():
        return _one_round.eval_shape(policy, setting, Stream.from_seed(0)) is not None


@dataclasses.dataclass(eq=False)
class _Listener(Watcher):
    heard: list[bool]
    private: bool

    def drawn(self) -> None:
        self.heard.append(self.private)

    def released(self, release: Release) -> tuple[Array, Array]:
        self.heard.append(True)
        return super().released(release)


@jit_by_code  # only ever traced; the answer is the form of its result, which JAX remembers
def _one_round(policy: Any, setting: Setting, stream: Stream) -> tuple[()] | None:
    heard: list[bool] = []
    rng = Rng(*(stream.replace(watcher=_Listener(heard, private)) for private in (False, True)))
    state, one = policy.init(setting, rng), jnp.ones((), int)
    seen = jax.tree.map(jnp.asarray, Observation.blank(setting))
    policy.update(state, seen, rng)
    if not any(heard):
        act(policy, state, one, seen.context, rng)
    if policy._abilities().federated:
        policy.send(state, one, rng)
    return () if any(heard) else None

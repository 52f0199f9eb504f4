"""The one protocol that every policy follows."""

import abc
import math
from collections.abc import Iterator
from typing import Any, ClassVar, Literal, Protocol, TypeAlias, TypeGuard

import jax.numpy as jnp
from jax import Array

from jbandit.core.abilities import built_in, keeps
from jbandit.core.guarantee import Guarantee
from jbandit.core.noise_check import draws_noise
from jbandit.core.observation import Observation
from jbandit.core.parameters import Param
from jbandit.core.plan import Plan
from jbandit.core.record import Record, fields_of
from jbandit.core.setting import Setting
from jbandit.core.streams import Rng

Feedback: TypeAlias = Literal["bandit", "full", "graph", "groups"]
State: TypeAlias = Any  # a pytree of arrays, whose form each policy chooses


class Policy(Record, abc.ABC):
    """A rule for one run: frozen parameters, and pure functions over a separate state.

    Fields are parameters. Any numeric one (annotate it `Param`) can be given as a list, to sweep
    it. A private policy calls its budget `epsilon`.

    A subclass may also define `plan(state, t) -> Plan`, a promise about the coming rounds that
    holds whatever they pay. It can then leap: one `update` covers the whole plan. A policy
    that learns in every round can name a way to leap instead, as in `leaps_by = MonotoneIndex()`.

    Attributes:
        name: what results call it; by default the name of its class.
        feedback: what a pull shows it: "bandit" (the default), "full", "graph" or "groups".
        takes_any_reward: whether the rule stays valid on rewards of any size and tail, such as
            reports with Laplace noise. For Gaussian rewards alone, a subclass sets `accepts =
            Support.UNBOUNDED`.
    """

    name: ClassVar[str]
    feedback: ClassVar[Feedback] = "bandit"
    takes_any_reward: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.name = vars(cls).get("name", cls.__name__)

    @abc.abstractmethod
    def init(self, setting: Setting, rng: Rng) -> State:
        """The state before round 1."""

    @abc.abstractmethod
    def select(self, state: State, t: Array, rng: Rng) -> Array:
        """The arm to pull in round t, counting from 1."""

    @abc.abstractmethod
    def update(self, state: State, observation: Observation, rng: Rng) -> State:
        """The state after an observation."""

    def guarantee(self, setting: Setting) -> Guarantee:
        """The privacy that the policy claims.

        By default that is global at its `epsilon` if it draws privacy noise, and otherwise none.
        """
        name = budget_name(self, setting)
        return Guarantee("global", float(getattr(self, name)) if name else math.inf)

    def check(self) -> None:
        """Raise `InputError` for bad parameters. Called for each point of a sweep, untraced."""

    def _check_in(self, setting: Setting) -> None:
        """The same, for parameters that may not suit the problem."""

    def _guarantors(self) -> tuple["Policy", ...]:
        """The policies inside it whose guarantees its own rests on."""
        return ()

    def prepare(self, setting: Setting) -> Setting:
        """Add to the setting what all runs share. Called once, untraced."""
        return setting

    @property
    def label(self) -> str:
        """What results call this policy, unless the user names it."""
        return self.name + "-as-printed" * getattr(self, "as_printed", False)

    @classmethod
    def leaps(cls) -> bool:
        """Whether the policy has a plan. Overriding `select` voids an inherited one."""
        return keeps(cls, "plan", "select")


class PlanPolicy(Policy):
    """A policy that is defined by its plan."""

    @abc.abstractmethod
    def plan(self, state: State, t: Array) -> Plan:
        """The pulls from round t on that no reward can change."""

    def select(self, state: State, t: Array, rng: Rng) -> Array:
        return self.plan(state, t).arms[0]


class GaussianNoise(Policy):
    """List this first among a policy's bases, and its budget is the ρ of zCDP instead of an ε.

    The block and tree parts then release their sums with Gaussian noise.

    Attributes:
        rho: the privacy budget.
    """

    rho: Param
    epsilon: ClassVar[None] = None  # which takes the place of a base's field

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "epsilon" in (field.name for field in fields_of(cls)):
            raise TypeError(f"{cls.__name__} has both epsilon and rho; list GaussianNoise first")

    def guarantee(self, setting: Setting) -> Guarantee:
        return Guarantee.zcdp(self.rho if budget_name(self, setting) else math.inf)


class Planner(Protocol):
    def plan(self, state: State, t: Array) -> Plan: ...


def plans(policy: Policy) -> TypeGuard[Planner]:
    return policy.leaps()


def budget_name(policy: Policy, setting: Setting) -> str | None:
    """The parameter that is a policy's privacy budget, if one is. ε-greedy's `epsilon` is not."""
    name = "rho" if isinstance(policy, GaussianNoise) else "epsilon"
    has_one = getattr(policy, name, None) is not None
    return name if has_one and (built_in(type(policy)) or draws_noise(policy, setting)) else None


def with_inner(policy: Policy) -> Iterator[Policy]:
    """A policy, and then those that it wraps."""
    yield policy
    for field in fields_of(policy):
        if isinstance(value := vars(policy)[field.name], Policy):
            yield from with_inner(value)


def own_claim(policy: Policy) -> bool:
    """Whether the policy's guarantee rests on a user's code."""
    return not built_in(type(policy)) or any(map(own_claim, policy._guarantors()))


def all_built_in(policy: Policy) -> bool:
    return all(built_in(type(inner)) for inner in with_inner(policy))


def shown_by(policy: Policy, setting: Setting, arm: Array) -> Array:
    """Which arms' rewards a pull shows to this policy."""
    if policy.feedback == "graph":
        return setting.graph.neighbourhood(arm)
    return (jnp.arange(setting.arms) == arm) | (policy.feedback == "full")

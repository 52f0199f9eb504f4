"""The protocol that every policy follows, and the bases that each add one ability to it."""

import abc
import dataclasses
import math
from collections.abc import Iterator
from typing import Any, ClassVar, Literal, Self, TypeAlias, TypeGuard

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jbandit.core.abilities import Abilities, declared, draws_noise
from jbandit.core.parameters import PerLook
from jbandit.core.plan import Leap, OwnPlan, Plan, State
from jbandit.core.setting import Observation, Setting, Support, declared_support
from jbandit.core.spaces import NO_ARM, OneArm, Space
from jbandit.errors import InputError
from jbandit.privacy.guarantee import Guarantee
from jbandit.pytree import Record, fields_of
from jbandit.random.streams import Rng

FeedbackKind: TypeAlias = Literal["bandit", "full", "graph", "groups"]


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
        action_spaces: the kinds of action that it takes; by default `(OneArm,)`. A subclass
            that changes `update` or adds a budget keeps single arms alone, unless it says so again.
        rounds_protected: how many rounds of one person its guarantee hides together; by default 1.
        takes_any_reward: whether the rule stays valid on rewards of any size and tail, such as
            reports with Laplace noise. For Gaussian rewards alone, a subclass sets `accepts =
            Support.UNBOUNDED`.
        clips_to: the range (low, high) to which it clips or truncates each reward itself, if it
            does. It may then play any rewards, and the ledger tries some at and past those ends.
    """

    name: ClassVar[str]
    title: ClassVar[str]  # of a built-in policy, as a paper prints it
    action_spaces: ClassVar[tuple[type[Space], ...]] = (OneArm,)
    rounds_protected: ClassVar[int] = 1
    feedback: ClassVar[FeedbackKind] = "bandit"
    takes_any_reward: ClassVar[bool] = False
    clips_to: ClassVar[tuple[float, float] | None] = None
    _revision: ClassVar[int] = 0  # of a built-in rule, so that its older runs join no newer ones

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.name = vars(cls).get("name", cls.__name__)

    @abc.abstractmethod
    def init(self, setting: Setting, rng: Rng) -> State:
        """The state before round 1."""

    @abc.abstractmethod
    def select(self, state: State, t: Array, rng: Rng) -> Array:
        """The arm to pull in round t, counting from 1."""

    def select_in(self, state: State, t: Array, context: Any, rng: Rng) -> Array:
        """The same, in a round that shows this context. A `ContextualPolicy` gives its own."""
        return self.select(state, t, rng)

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

    def check_in(self, setting: Setting) -> None:
        """Likewise, for parameters that may not suit the prepared setting."""

    def in_usual_form(self) -> Self:
        """The policy in its usual form. Called before its values are turned into arrays."""
        for name, value in vars(self).items():
            if isinstance(value, PerLook):
                raise InputError(f"{self.name} has no looks, so {name} cannot be PerLook")
        return self

    def chance_of_pull(self, state: State, t: Array, arm: Array) -> Array | None:
        """The chance that it gives this arm now, if it will want that beside a late outcome."""
        return None

    def index_for_ledger(self, state: State, t: Array) -> Array | None:
        """The index that its choice rests on. A leak shows there long before it changes a pull."""
        return None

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
        return declared(cls).plan

    def _abilities(self) -> Abilities:
        """A base that adds an ability extends this. Ask through `abilities`."""
        holds, named = declared(type(self)), getattr(type(self), "leaps_by", None)
        leap = named.of(self) if holds.leaps_by and isinstance(named, Leap) else None
        widest = Support.UNBOUNDED if holds.accepts else Support.UNIT
        accepts = min(declared_support(self, "accepts"), widest)
        narrowed = OneArm in self.action_spaces and not holds.action_spaces
        return Abilities(
            built_in=holds.built_in,
            proved=holds.built_in,
            accepts=Support.UNBOUNDED if self.takes_any_reward or self.clips_to else accepts,
            clips=self.clips_to,
            spaces=(OneArm,) if narrowed else self.action_spaces,
            rounds_protected=self.rounds_protected,
            revision=self._revision,
            leap=leap or (OwnPlan() if self.leaps() else None),
        )


class PlanPolicy(Policy):
    """A policy that is defined by its plan."""

    @abc.abstractmethod
    def plan(self, state: State, t: Array) -> Plan:
        """The pulls from round t on that no reward can change."""

    def select(self, state: State, t: Array, rng: Rng) -> Array:
        return self.plan(state, t).arms[0]

    def _abilities(self) -> Abilities:
        return dataclasses.replace(super()._abilities(), follows_plan=True, off_policy=False)


class ContextualPolicy(Policy):
    """A policy that sees the environment's context before it acts, and in each observation."""

    @abc.abstractmethod
    def select_in(self, state: State, t: Array, context: Any, rng: Rng) -> Array:
        """The arm to pull in round t, which shows this context."""

    def select(self, state: State, t: Array, rng: Rng) -> Array:
        raise InputError(f"{self.label} needs contexts, and this problem has none")

    def _abilities(self) -> Abilities:
        return dataclasses.replace(
            super()._abilities(), sees_context=True, off_policy=True, leap=None
        )


class Federated(Policy):
    """List this first among a policy's bases, and each silo plays a copy with a state of its own.

    A copy sees only its own silo's rounds, and has its own privacy noise. After a round in which
    any copy is `due`, all of them `send` a message, and then `receive` the sum of those. The
    messages and their times are public. `setting.silos` is the number of silos.
    """

    @abc.abstractmethod
    def due(self, state: State, t: Array) -> Array:
        """Whether this silo calls for an exchange after round t."""

    @abc.abstractmethod
    def send(self, state: State, t: Array, rng: Rng) -> tuple[State, Any]:
        """The next state, and this silo's message, which may be any pytree."""

    @abc.abstractmethod
    def receive(self, state: State, total: Any, t: Array) -> State:
        """The state after hearing the sum of all the silos' messages."""

    def guarantee(self, setting: Setting) -> Guarantee:
        hidden: Any = "contexts and rewards" if abilities(self).sees_context else "rewards"
        return dataclasses.replace(super().guarantee(setting), notion="silo", protects=hidden)

    def _abilities(self) -> Abilities:
        return dataclasses.replace(super()._abilities(), federated=True, leap=None)


class Verdict(Record):
    """What a policy concludes from its state.

    Attributes:
        done: whether the run stops here.
        chosen: the position of the arm that it names, or −1 for none.
        reason: why it stops, as a position in the policy's `reasons`.
        estimates: each arm's mean as the policy reports it, if it does.
        fates: what became of each arm, as positions among its policy's fates, for a trial.
        shares: a trial's allocation before each analysis, as look × arm; NaN for those to come.
    """

    done: ArrayLike
    chosen: ArrayLike = NO_ARM
    reason: ArrayLike = 0
    estimates: Array | None = None
    fates: Array | None = None
    shares: Array | None = None


class Stopping(Policy):
    """List this first among a policy's bases, and the run ends once its `verdict` is done.

    A verdict is public, so a private policy must base it on its releases alone. A leap ends in
    the round in which the verdict comes.

    Examples:
        >>> from jbandit import UCB1
        >>> class Impatient(Stopping, UCB1):
        ...     reasons = ("one arm has 100 pulls",)
        ...     def verdict(self, state):
        ...         return Verdict(state.counts.max() >= 100, state.best(state.counts))
    """

    @property
    def reasons(self) -> tuple[str, ...]:
        """The names of the reasons for stopping. A subclass sets its own as a tuple."""
        return ("stopped",)

    @abc.abstractmethod
    def verdict(self, state: State) -> Verdict:
        """It is asked after every update."""

    def _abilities(self) -> Abilities:
        """A run that does not stop ends for the reason "horizon"."""
        reasons = (*self.reasons, *["horizon"] * ("horizon" not in self.reasons))
        return dataclasses.replace(super()._abilities(), reasons=reasons)

    def followed_up(self, state: State, pulled: Array, rewards: Array, rng: Rng) -> State:
        """The state once rewards that were late at the stop have come; `pulled` is row × arm."""
        return state


def abilities(policy: Policy) -> Abilities:
    return policy._abilities()


def stops(policy: Policy) -> TypeGuard[Stopping]:
    return bool(abilities(policy).reasons)


def budget_name(policy: Policy, setting: Setting) -> str | None:
    """The parameter that is a policy's privacy budget, if one is. ε-greedy's `epsilon` is not."""
    can = abilities(policy)
    if getattr(policy, can.budget, None) is None:
        return None
    return can.budget if can.proved or draws_noise(policy, setting) else None


def with_inner(policy: Policy) -> Iterator[Policy]:
    """A policy, and then those that it wraps."""
    yield policy
    for field in fields_of(policy):
        if isinstance(value := vars(policy)[field.name], Policy):
            yield from with_inner(value)


def shown_by(policy: Policy, setting: Setting, arm: Array) -> Array:
    """Which arms' rewards a pull shows to this policy."""
    if policy.feedback == "graph":
        return setting.graph.neighbourhood(arm)
    return (jnp.arange(setting.arms) == arm) | (policy.feedback == "full")

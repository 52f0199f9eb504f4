"""The one protocol that every policy follows."""

import abc
import math
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

import jax.numpy as jnp
from jax import Array

from jbandit.core.guarantee import Guarantee
from jbandit.core.record import Record
from jbandit.core.setting import Setting
from jbandit.core.streams import Rng

Param: TypeAlias = Annotated[Any, "a number, or a list of numbers to sweep"]
Feedback: TypeAlias = Literal["bandit", "full", "graph", "groups"]

FOREVER = 2**52  # a number of rounds that is past every horizon, and still exact as a float


class Observation(Record):
    """What a policy saw in one round, or in all the rounds of a plan."""

    t: Array  # the last round covered
    rounds: Array
    arm: Array  # the first arm pulled
    reward: Array  # what the pulls earned in all
    counts: Array  # for each arm, how many of its rewards were seen
    sums: Array  # and their sum


class Plan(Record):
    """A promise to pull the first `size` of these distinct arms in turn, for some rounds."""

    arms: Array
    size: Array
    rounds: Array

    @classmethod
    def repeat(cls, arm: Array, rounds: Array) -> "Plan":
        """Pull one arm for this many rounds."""
        return cls(jnp.reshape(arm, 1), jnp.asarray(1), jnp.asarray(rounds, int))

    def shares(self, rounds: Array) -> Array:
        """How often each of `arms` is pulled in the plan's first rounds."""
        if len(self.arms) == 1:
            return jnp.reshape(rounds, 1)
        turn = jnp.arange(len(self.arms))
        return jnp.where(turn < self.size, rounds // self.size + (turn < rounds % self.size), 0)

    def per_arm(self, values: Array, arms: int) -> Array:
        """Move values from the order of `arms` to the order of the problem's arms."""
        if len(self.arms) == 1:
            return jnp.where(jnp.arange(arms) == self.arms[0], values[0], 0)
        return jnp.zeros(arms, values.dtype).at[self.arms].add(values)


class Policy(Record, abc.ABC):
    """A rule for one run: frozen parameters, and pure functions over a separate state.

    Fields are parameters. Any numeric one (annotate it `Param`) can be given as a list, to sweep
    it. A private policy calls its budget `epsilon`.

    A subclass may also define `plan(state, t) -> Plan`, a promise about the coming rounds that
    holds whatever they pay. It can then leap: one `update` covers the whole plan.
    """

    name: ClassVar[str]
    feedback: ClassVar[Feedback] = "bandit"
    # Whether the rule stays valid on rewards outside [0, 1], such as Laplace reports.
    takes_any_reward: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.name = vars(cls).get("name", cls.__name__)

    @abc.abstractmethod
    def init(self, setting: Setting, rng: Rng) -> Any:
        """The state before round 1."""

    @abc.abstractmethod
    def select(self, state: Any, t: Array, rng: Rng) -> Array:
        """The arm to pull in round t, counting from 1."""

    @abc.abstractmethod
    def update(self, state: Any, observation: Observation, rng: Rng) -> Any:
        """The state after an observation."""

    def guarantee(self, setting: Setting) -> Guarantee:
        """The privacy that the policy claims: by default, global at its `epsilon`, or none."""
        return Guarantee("global", float(getattr(self, "epsilon", math.inf)))

    def check(self) -> None:
        """Raise `InputError` for bad parameters. Called for each point of a sweep, untraced."""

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
        for base in cls.__mro__:
            if "plan" in vars(base) or "select" in vars(base):
                return "plan" in vars(base)
        return False


class PlanPolicy(Policy):
    """A policy that is defined by its plan."""

    @abc.abstractmethod
    def plan(self, state: Any, t: Array) -> Plan:
        """The pulls from round t on that no reward can change."""

    def select(self, state: Any, t: Array, rng: Rng) -> Array:
        return self.plan(state, t).arms[0]

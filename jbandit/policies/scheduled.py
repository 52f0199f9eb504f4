"""Wrappers that change when a policy pulls freely, and when it learns."""

import abc
from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from jbandit.core.branching import when
from jbandit.core.errors import InputError
from jbandit.core.guarantee import Guarantee
from jbandit.core.limits import MAX_ROUNDS, whole_number
from jbandit.core.observation import Observation
from jbandit.core.protocol import Policy, State
from jbandit.core.record import Record, static
from jbandit.core.setting import Setting
from jbandit.core.stopping import Stopping, Verdict, stops
from jbandit.core.streams import Rng
from jbandit.core.support import Support, accepted_by
from jbandit.policies.waiting import Room, Waiting, one_pull

MAX_PENDING = 2**22  # outcomes that one run may hold


class Schedule(Record):
    room: Waiting
    arms: Array  # of the rounds whose outcomes are on their way, in a ring
    rewards: Array
    horizon: Array


class Scheduled(Stopping):
    """It has the feedback, the guarantee and the stop of the policy inside."""

    policy: Policy

    @abc.abstractmethod
    def _timing(self) -> dict[str, int]:
        """Some of `cohort`, `delay`, `burn_in` and `pending`."""

    @property
    def timing(self) -> dict[str, int]:
        """Wrappers around wrappers act as one, because each must know of every pending pull."""
        inside = self.policy.timing if isinstance(self.policy, Scheduled) else {}
        return inside | {name: int(value) for name, value in self._timing().items()}

    @property
    def room(self) -> Room:
        inner = self.policy.room.policy if isinstance(self.policy, Scheduled) else self.policy
        timing = self.timing
        return Room(inner, timing.get("pending", self._lag or 1), timing.get("burn_in", 0))

    @property
    def _lag(self) -> int:
        return self.timing.get("cohort", 0) + self.timing.get("delay", 0)

    @property
    def feedback(self) -> Any:  # type: ignore[override]
        return self.policy.feedback

    @property
    def accepts(self) -> Support:
        return accepted_by(self.policy)

    @property
    def reasons(self) -> tuple[str, ...]:
        return self.policy.reasons if stops(self.policy) else ()

    def _can_stop(self) -> bool:
        return stops(self.policy)

    def _fates(self) -> tuple[str, ...]:
        return self.policy._fates() if stops(self.policy) else ()

    def check(self) -> None:
        kind = type(self).__name__
        if not isinstance(self.policy, Policy):
            raise InputError(f"{kind} takes a policy first, such as jbandit.Thompson()")
        for name, value in self._timing().items():
            if isinstance(value, tuple):
                raise InputError(
                    f"{name} cannot be swept; pass a dict with a policy for each value"
                )
            whole_number(name, value, int(name in ("cohort", "pending")), MAX_ROUNDS)
        self.policy.check()
        inside = self.policy.timing if isinstance(self.policy, Scheduled) else {}
        if twice := inside.keys() & self._timing().keys():
            raise InputError(f"{min(twice)} is set by two wrappers; keep one")
        if self._lag and "pending" in self.timing:
            raise InputError("with pending=, you delay the outcomes yourself; drop Delayed")
        sees_others = self.feedback in ("graph", "full")
        if sees_others and (self._lag or ("pending" in self.timing and self.room.follows_plan)):
            raise InputError(f"{self.policy.label} sees other arms, so its outcomes cannot wait")

    def _check_in(self, setting: Setting) -> None:
        held = self.room.capacity + setting.arms * self.room.places(setting.arms)
        whole_number("the number of outcomes that a run holds", held, 0, MAX_PENDING, "; wait less")
        self.policy._check_in(setting)

    def prepare(self, setting: Setting) -> Setting:
        return self.policy.prepare(setting)

    def guarantee(self, setting: Setting) -> Guarantee:
        return self.policy.guarantee(setting)

    def _guarantors(self) -> tuple[Policy, ...]:
        return (self.policy,)

    def init(self, setting: Setting, rng: Rng) -> Schedule:
        ring = jnp.zeros(self._lag)
        return Schedule(
            self.room.start(setting, rng), ring.astype(int), ring, jnp.asarray(setting.horizon)
        )

    def select(self, state: Schedule, t: Array, rng: Rng) -> Array:
        return self.room.select(state.room, t, rng)

    def update(self, state: Schedule, observation: Observation, rng: Rng) -> Schedule:
        room, t, lag = self.room, observation.t, self._lag
        waiting = room.allocate(state.room, observation.arm)
        if not lag:
            return state.replace(room=room.deliver(waiting, observation, rng))
        arms = state.arms.at[t % lag].set(observation.arm)
        rewards = state.rewards.at[t % lag].set(observation.reward)

        def deliver(then: Array, waiting: Waiting) -> Waiting:
            outcome = one_pull(then, arms[then % lag], rewards[then % lag], len(waiting.seen))
            return room.deliver(waiting, outcome, rng)

        known = self._known_after(t)
        if stops(self.policy):  # its verdict at the horizon waits for every outcome
            known = jnp.where(t == state.horizon, t, known)
        waiting = lax.fori_loop(self._known_after(t - 1) + 1, known + 1, deliver, waiting)
        state = state.replace(room=waiting, arms=arms, rewards=rewards)
        if not stops(room.policy):
            return state

        def follow_up(inner: State) -> State:
            assert stops(room.policy)
            late = (t - jnp.arange(lag)) % lag < t - known
            by_arm = late[:, None] & (arms[:, None] == jnp.arange(len(waiting.seen)))
            return room.policy._followed_up(inner, by_arm.sum(0), rewards @ by_arm, rng)

        inner = when(jnp.asarray(self.verdict(state).done), follow_up, waiting.inner)
        return state.replace(room=waiting.replace(inner=inner))

    def _known_after(self, t: Array) -> Array:
        """How many outcomes have come by the end of round t."""
        cohort = self.timing["cohort"]
        return jnp.maximum(t - self.timing["delay"], 0) // cohort * cohort

    def verdict(self, state: Schedule) -> Verdict:
        room = self.room
        assert stops(room.policy)
        verdict = room.policy.verdict(state.room.inner)
        return verdict.replace(done=verdict.done & (state.room.assigned.sum() >= room.burn_in))


class Delayed(Scheduled):
    """Any bandit policy, whose outcomes come a cohort at a time, `delay` rounds after it is full.

    It keeps the policy's guarantee. With a cohort of 1 and no delay it changes nothing.

    Examples:
        >>> from jbandit import Thompson
        >>> Delayed(Thompson(), cohort=20, delay=50).label
        'delayed-thompson'
    """

    _: KW_ONLY
    cohort: int = static(default=1)
    delay: int = static(default=0)

    @property
    def label(self) -> str:
        return f"delayed-{self.policy.label}"

    def _timing(self) -> dict[str, int]:
        return {"cohort": self.cohort, "delay": self.delay}


class BurnIn(Scheduled):
    """Any policy, after some rounds in which the arms take turns.

    Examples:
        >>> from jbandit import Thompson
        >>> BurnIn(Thompson(), 60).label
        'thompson-after-60'
    """

    rounds: int = static()

    @property
    def label(self) -> str:
        return f"{self.policy.label}-after-{self.rounds}"

    def _timing(self) -> dict[str, int]:
        return {"burn_in": self.rounds}


class Pending(Scheduled):
    """For a `Learner` whose caller assigns pulls and brings their outcomes apart."""

    pending: int = static()

    @property
    def label(self) -> str:
        return self.policy.label

    def _timing(self) -> dict[str, int]:
        return {"pending": self.pending}

    def assigned(self, state: Schedule, arm: Array) -> Schedule:
        return state.replace(room=self.room.allocate(state.room, arm))

    def update(self, state: Schedule, observation: Observation, rng: Rng) -> Schedule:
        return state.replace(room=self.room.deliver(state.room, observation, rng))

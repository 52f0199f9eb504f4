"""Wrappers that change when a policy pulls freely, and when it learns."""

import abc
import dataclasses
from dataclasses import KW_ONLY
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jbandit._jax.branching import rarely
from jbandit.core.abilities import Abilities
from jbandit.core.plan import State
from jbandit.core.policy import Policy, Stopping, Verdict, stops
from jbandit.core.setting import Observation, Setting
from jbandit.errors import InputError
from jbandit.limits import MAX_ROUNDS, whole_number
from jbandit.policies.wrappers.base import Wrapper
from jbandit.policies.wrappers.queues import Queued, QueuedState
from jbandit.pytree import Record, static
from jbandit.random.streams import Rng

MAX_PENDING = 2**22  # outcomes that one run may hold


class ScheduledState(Record):
    room: QueuedState
    arms: Array  # of the rounds whose outcomes are on their way, in a ring
    rewards: Array
    chances: Array
    horizon: Array
    contexts: Any = None


class Scheduled(Stopping, Wrapper):
    """It has the feedback, the guarantee and the stop of the policy inside."""

    policy: Policy
    accepts = Wrapper.accepts

    @abc.abstractmethod
    def _timing(self) -> dict[str, int]:
        """Some of `cohort`, `delay`, `burn_in` and `pending`."""

    @property
    def timing(self) -> dict[str, int]:
        """Wrappers around wrappers act as one, because each must know of every pending pull."""
        inside = self.policy.timing if isinstance(self.policy, Scheduled) else {}
        return inside | {name: int(value) for name, value in self._timing().items()}

    @property
    def room(self) -> Queued:
        inner = self.policy.room.policy if isinstance(self.policy, Scheduled) else self.policy
        timing = self.timing
        return Queued(inner, timing.get("pending", self._lag or 1), timing.get("burn_in", 0))

    @property
    def _lag(self) -> int:
        return self.timing.get("cohort", 0) + self.timing.get("delay", 0)

    @property
    def _inner(self) -> Policy:
        return self.policy

    def _inner_state(self, state: ScheduledState) -> State:
        """Wrappers around wrappers share one state."""
        return state if isinstance(self.policy, Scheduled) else state.room.inner

    @property
    def reasons(self) -> tuple[str, ...]:
        return self.policy.reasons if stops(self.policy) else ()

    def _abilities(self) -> Abilities:
        """It takes any pull, and itself looks after the habits of the policy inside."""
        can = super()._abilities()
        reasons = can.reasons if stops(self.policy) else ()
        return dataclasses.replace(can, reasons=reasons, follows_plan=False, tries_each_arm=False)

    def check(self) -> None:
        for name, value in self._timing().items():
            if isinstance(value, tuple):
                raise InputError(
                    f"{name} cannot be swept; pass a dict with a policy for each value"
                )
            whole_number(name, value, int(name in ("cohort", "pending")), MAX_ROUNDS)
        super().check()
        inside = self.policy.timing if isinstance(self.policy, Scheduled) else {}
        if twice := inside.keys() & self._timing().keys():
            raise InputError(f"{min(twice)} is set by two wrappers; keep one")
        if self._lag and "pending" in self.timing:
            raise InputError("with pending=, you delay the outcomes yourself; drop Delayed")
        sees_others = self.feedback in ("graph", "full")
        if sees_others and (self._lag or ("pending" in self.timing and self.room.follows_plan)):
            raise InputError(f"{self.policy.label} sees other arms, so its outcomes cannot wait")

    def _check_in(self, setting: Setting) -> None:
        each = 1 + sum(x.size for x in jax.tree.leaves(setting.blank_context()))
        held = self.room.capacity * each + setting.arms * self.room.places(setting.arms)
        what = "the number of outcomes" + " and features" * (each > 1)
        whole_number(f"{what} that a run holds", held, 0, MAX_PENDING, "; wait less")
        super()._check_in(setting)

    def init(self, setting: Setting, rng: Rng) -> ScheduledState:
        ring = jnp.zeros(self._lag)
        room, horizon = self.room.start(setting, rng), jnp.asarray(setting.horizon)
        contexts = jax.tree.map(jnp.zeros_like, setting.blank_context(self._lag))
        return ScheduledState(room, ring.astype(int), ring, ring, horizon, contexts)

    def select(self, state: ScheduledState, t: Array, rng: Rng) -> Array:
        return self.room.select(state.room, t, None, rng)

    def _act(self, state: ScheduledState, t: Array, context: Any, rng: Rng) -> Array:
        if context is None:
            return self.select(state, t, rng)
        return self.room.select(state.room, t, context, rng)

    def update(self, state: ScheduledState, observation: Observation, rng: Rng) -> ScheduledState:
        room, t, lag = self.room, observation.t, self._lag
        waiting = room.allocate(state.room, observation.arm)
        if not lag:
            return state.replace(room=room.deliver(waiting, observation, rng))
        arms = state.arms.at[t % lag].set(observation.arm)
        rewards = state.rewards.at[t % lag].set(observation.reward)
        if observation.context is not None:
            contexts = jax.tree.map(
                lambda ring, new: ring.at[t % lag].set(new), state.contexts, observation.context
            )
            state = state.replace(contexts=contexts)
        # With a lag of 1 the outcome arrives in its own round, so the policy has the chance itself.
        chance = self._chance_of_pull(state, t, observation.arm) if lag > 1 else None
        chances = state.chances if chance is None else state.chances.at[t % lag].set(chance)

        def deliver(then: Array, waiting: QueuedState) -> QueuedState:
            slot = then % lag
            outcome = Observation.of_pull(then, arms[slot], rewards[slot], len(waiting.seen))
            outcome = outcome.replace(chance=None if chance is None else chances[slot])
            if observation.context is not None:
                outcome = outcome.replace(context=jax.tree.map(lambda x: x[slot], state.contexts))
            return room.deliver(waiting, outcome, rng)

        known = self._known_after(t)
        if stops(self.policy):  # its verdict at the horizon waits for every outcome
            known = jnp.where(t == state.horizon, t, known)
        waiting = lax.fori_loop(self._known_after(t - 1) + 1, known + 1, deliver, waiting)
        state = state.replace(room=waiting, arms=arms, rewards=rewards, chances=chances)
        if not stops(room.policy):
            return state

        def follow_up(inner: State) -> State:
            assert stops(room.policy)
            late = (t - jnp.arange(lag)) % lag < t - known
            by_arm = late[:, None] & (arms[:, None] == jnp.arange(len(waiting.seen)))
            return room.policy._followed_up(inner, by_arm, rewards, rng)

        inner = rarely(jnp.asarray(self.verdict(state).done), follow_up, waiting.inner)
        return state.replace(room=waiting.replace(inner=inner))

    def _known_after(self, t: Array) -> Array:
        """How many outcomes have come by the end of round t."""
        cohort = self.timing["cohort"]
        return jnp.maximum(t - self.timing["delay"], 0) // cohort * cohort

    def verdict(self, state: ScheduledState) -> Verdict:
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
    accepts = Wrapper.accepts

    @property
    def label(self) -> str:
        return self.policy.label

    def _timing(self) -> dict[str, int]:
        return {"pending": self.pending}

    def assigned(self, state: ScheduledState, arm: Array) -> ScheduledState:
        return state.replace(room=self.room.allocate(state.room, arm))

    def update(self, state: ScheduledState, observation: Observation, rng: Rng) -> ScheduledState:
        return state.replace(room=self.room.deliver(state.room, observation, rng))

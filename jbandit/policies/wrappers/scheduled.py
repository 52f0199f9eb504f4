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
from jbandit.core.policy import Policy, Verdict, abilities, stops
from jbandit.core.setting import Observation, Setting
from jbandit.core.spaces import Space
from jbandit.errors import InputError
from jbandit.limits import MAX_ROUNDS, whole_number
from jbandit.policies.wrappers.base import Wrapper
from jbandit.policies.wrappers.queues import Queued, QueuedState
from jbandit.pytree import Record, static
from jbandit.random.streams import Rng

MAX_PENDING = 2**22  # outcomes that one run may hold


class ScheduledState(Record):
    room: QueuedState
    waiting: Observation  # a slot for each outcome on its way, with round 0 in a free one
    horizon: Array

    def holding(self, slot: Array, outcome: Observation) -> "ScheduledState":
        held = jax.tree.map(lambda x, new: x.at[slot].set(new), self.waiting, _brief(outcome))
        return self.replace(waiting=held)

    def held(self, slot: Array) -> Observation:
        one = jax.tree.map(lambda x: x[slot], self.waiting)
        if one.counts is not None:
            return one.replace(rounds=jnp.ones((), int))
        whole = Observation.of_pull(one.t, one.arm, one.reward, len(self.room.seen))
        return whole.replace(chance=one.chance, context=one.context, details=one.details)


def _brief(outcome: Observation) -> Observation:
    """The counts and sums of one arm follow from its reward."""
    brief = outcome.replace(rounds=None)
    return brief if jnp.ndim(outcome.arm) else brief.replace(counts=None, sums=None)


class Scheduled(Wrapper):
    """It has the feedback, the guarantee and the stop of the policy inside."""

    policy: Policy
    accepts = Wrapper.accepts
    action_spaces = (Space,)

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

    def _inner_state(self, state: ScheduledState) -> State:
        """Wrappers around wrappers share one state."""
        return state if isinstance(self.policy, Scheduled) else state.room.inner

    def _abilities(self) -> Abilities:
        """It takes any pull, and itself looks after the habits of the policy inside."""
        return dataclasses.replace(super()._abilities(), follows_plan=False, tries_each_arm=False)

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

    def check_in(self, setting: Setting) -> None:
        blank = self._blank(setting)
        if blank.details is not None and self.room.follows_plan and not abilities(self).built_in:
            raise InputError(f"{self.policy.label} follows a plan, so only bare rewards can wait")
        if setting._space and self.room.follows_plan:
            raise InputError(f"{self.policy.label} follows a plan, so only single arms can wait")
        more = _brief(blank).replace(t=None, arm=blank.arm if setting._space else None, reward=None)
        each = 1 + sum(x.size for x in jax.tree.leaves(more))
        held = self.room.capacity * each + setting.arms * self.room.places(setting.arms)
        what = "the number of outcomes" + " and features" * (each > 1)
        whole_number(f"{what} that a run holds", held, 0, MAX_PENDING, "; wait less")
        super().check_in(setting)

    def _blank(self, setting: Setting) -> Observation:
        """A policy that plans from fixed features knows their form, but is shown no context."""
        blank = Observation.blank(setting)
        return blank if abilities(self).sees_context else blank.replace(context=None)

    def init(self, setting: Setting, rng: Rng) -> ScheduledState:
        blank, slots = _brief(self._blank(setting)), self.timing.get("pending", self._lag)
        state = ScheduledState(self.room.start(setting, rng), blank, jnp.asarray(setting.horizon))
        blank = self._with_chance(state, jax.tree.map(jnp.asarray, blank))
        return state.replace(
            waiting=jax.tree.map(lambda x: jnp.zeros((slots, *x.shape), x.dtype), blank)
        )

    def _with_chance(self, state: ScheduledState, outcome: Observation) -> Observation:
        """With a lag of 1 the outcome arrives in its own round, so the policy has the chance."""
        late = self._lag > 1 or "pending" in self.timing
        return outcome.replace(
            chance=self.chance_of_pull(state, outcome.t, outcome.arm) if late else None
        )

    def select(self, state: ScheduledState, t: Array, rng: Rng) -> Array:
        return self.room.select(state.room, t, None, rng)

    def select_in(self, state: ScheduledState, t: Array, context: Any, rng: Rng) -> Array:
        return self.room.select(state.room, t, context, rng)

    def update(self, state: ScheduledState, observation: Observation, rng: Rng) -> ScheduledState:
        room, t, lag = self.room, observation.t, self._lag
        queued = room.allocate(state.room, observation.arm)
        if not lag:
            return state.replace(room=room.deliver(queued, observation, rng))
        state = state.holding(t % lag, self._with_chance(state, observation))

        def deliver(then: Array, queued: QueuedState) -> QueuedState:
            return room.deliver(queued, state.held(then % lag).replace(t=then), rng)

        known = self._known_after(t)
        if stops(self.policy):  # its verdict at the horizon waits for every outcome
            known = jnp.where(t == state.horizon, t, known)
        queued = lax.fori_loop(self._known_after(t - 1) + 1, known + 1, deliver, queued)
        state = state.replace(room=queued)
        if not stops(room.policy):
            return state

        def follow_up(inner: State) -> State:
            assert stops(room.policy)
            late = (state.waiting.t > known)[:, None]
            by_arm = late & (state.waiting.arm[:, None] == jnp.arange(len(queued.seen)))
            return room.policy.followed_up(inner, by_arm, state.waiting.reward, rng)

        inner = rarely(jnp.asarray(self.verdict(state).done), follow_up, queued.inner)
        return state.replace(room=queued.replace(inner=inner))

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

    def assigned(self, state: ScheduledState, pull: Observation) -> ScheduledState:
        """With this pull in a free slot, and its reward still to come."""
        state = state.holding(state.waiting.t.argmin(), self._with_chance(state, pull))
        return state.replace(room=self.room.allocate(state.room, pull.arm))

    def update(self, state: ScheduledState, observation: Observation, rng: Rng) -> ScheduledState:
        slot = (state.waiting.t == observation.t).argmax()
        outcome = observation.replace(chance=state.held(slot).chance)
        waiting = state.waiting.replace(t=state.waiting.t.at[slot].set(0))
        return state.replace(room=self.room.deliver(state.room, outcome, rng), waiting=waiting)

"""Running a policy while some of its pulls have no outcome yet.

Most policies can be shown each outcome when it comes, with its own round and random draws. A
policy that follows a plan counts on seeing just the pulls that it planned. Its outcomes wait in a
queue for each arm, and it takes them at its own pace (after Joulani, György and Szepesvári 2013).
Either way it sees a reward at most once, and all else is post-processing, so its privacy holds.
"""

from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from jbandit._jax.branching import choose
from jbandit.core.abilities import act
from jbandit.core.plan import Plan, State
from jbandit.core.policy import Policy, abilities, stops
from jbandit.core.setting import Observation, Setting
from jbandit.core.spaces import Space
from jbandit.pytree import Record, static
from jbandit.random.order import Order
from jbandit.random.streams import Rng


class QueuedState(Record):
    inner: State
    space: Space
    order: Order
    assigned: Array  # the pulls of each arm
    outstanding: Array  # those that the policy has yet to see
    seen: Array
    queues: Array  # arm × place: outcomes that have come and wait for the policy
    queued: Array


class Queued(Record):
    """A policy, with up to `capacity` pulls pending, whose first `burn_in` pulls go in turn."""

    policy: Policy
    capacity: int = static()
    burn_in: int = static()

    @property
    def follows_plan(self) -> bool:
        return abilities(self.policy).follows_plan

    @property
    def _queues(self) -> bool:
        return self.follows_plan and self.policy.feedback in ("bandit", "groups")

    @property
    def _hidden(self) -> int:
        """A plan with side observations can neither queue them nor take others in their place."""
        return self.burn_in if self.follows_plan and not self._queues else 0

    def places(self, arms: int) -> int:
        return (self.capacity + -(-self.burn_in // arms)) * self._queues

    def start(self, setting: Setting, rng: Rng) -> QueuedState:
        order = Order.draw(rng.draws.at(0), setting.arms)
        zeros, queues = (
            jnp.zeros(setting.arms, int),
            jnp.zeros((setting.arms, self.places(setting.arms))),
        )
        inner = self.policy.init(setting, rng)
        return QueuedState(inner, setting.action_space, order, zeros, zeros, zeros, queues, zeros)

    def select(self, state: QueuedState, t: Array, context: Any, rng: Rng) -> Array:
        in_turn, stuck = t <= self.burn_in, None
        if self._queues:
            arm = self._needed(state, rng)
        else:
            arm = act(self.policy, state.inner, jnp.maximum(t - self._hidden, 1), context, rng)
            if abilities(self.policy).tries_each_arm and self.policy.feedback == "bandit":
                # It would give an arm that it has never seen every pull until an outcome came.
                unseen = (state.seen == 0) & (state.space.pulls(arm) > 0 if jnp.ndim(arm) else True)
                stuck = unseen.any() & state.outstanding.any()
        if not self.burn_in and stuck is None:
            return arm
        least_pulled = state.space.best(1 / (1.0 + state.assigned), state.order)
        return jnp.where(in_turn if stuck is None else in_turn | stuck, least_pulled, arm)

    def allocate(self, state: QueuedState, arm: Array) -> QueuedState:
        pulled = state.space.pulls(arm)
        return state.replace(
            assigned=state.assigned + pulled, outstanding=state.outstanding + pulled
        )

    def deliver(self, state: QueuedState, outcome: Observation, rng: Rng) -> QueuedState:
        """Take in what came of the one round `outcome.t`."""
        if not self._queues:
            t = jnp.maximum(outcome.t - self._hidden, 1)
            after = self._show(state, outcome.replace(t=t), rng)
            inner = choose(outcome.t > self._hidden, after.inner, state.inner)
            return after.replace(inner=inner) if self._hidden else after
        arm, places = outcome.arm, state.queues.shape[1]
        fits = state.queued[arm] < places  # an outcome that finds its queue full is never shown
        place = jnp.where(fits, (state.seen[arm] + state.queued[arm]) % places, places)
        state = state.replace(
            queues=state.queues.at[arm, place].set(outcome.reward, mode="drop"),
            queued=state.queued.at[arm].add(fits),
            outstanding=state.outstanding.at[arm].add(fits - 1),
        )
        return self._catch_up(state, rng)

    def _show(self, state: QueuedState, outcome: Observation, rng: Rng) -> QueuedState:
        pulled = state.space.pulls(outcome.arm)
        inner = self.policy.update(state.inner, outcome, rng.in_round(outcome.t))
        return state.replace(
            inner=inner, seen=state.seen + pulled, outstanding=state.outstanding - pulled
        )

    def _catch_up(self, state: QueuedState, rng: Rng) -> QueuedState:
        def with_wish(state: QueuedState) -> tuple[QueuedState, Array, Array]:
            arm = self._plan(state, rng).arms[0]
            done = stops(self.policy) and self.policy.verdict(state.inner).done
            return state, arm, (state.queued[arm] > 0) & jnp.logical_not(done)

        def show_next(carry: Any) -> tuple[QueuedState, Array, Array]:
            state, arm, _ = carry
            reward = state.queues[arm, state.seen[arm] % state.queues.shape[1]]
            outcome = Observation.of_pull(state.seen.sum() + 1, arm, reward, len(state.seen))
            return with_wish(
                self._show(state.replace(queued=state.queued - outcome.counts), outcome, rng)
            )

        return lax.while_loop(lambda carry: carry[2], show_next, with_wish(state))[0]

    def _plan(self, state: QueuedState, rng: Rng) -> Plan:
        t = state.seen.sum() + 1
        if leap := abilities(self.policy).leap:
            return leap.plan(self.policy, state.inner, None, t, rng.in_round(t))[0]
        return Plan.repeat(self.policy.select(state.inner, t, rng.in_round(t)), jnp.ones((), int))

    def _needed(self, state: QueuedState, rng: Rng) -> Array:
        """The plan's next pull. If all are made, stock up on the arms as it has used them."""
        plan = self._plan(state, rng)
        made, turn = state.outstanding[plan.arms], jnp.arange(len(plan.arms))
        short = made < plan.shares(plan.rounds)
        planned = plan.arms[jnp.where(short, made * plan.size + turn, jnp.inf).argmin()]
        scarcity = (state.seen + 1) / (state.outstanding + 1) * (state.outstanding < self.capacity)
        return jnp.where(short.any(), planned, state.order.best(scarcity))

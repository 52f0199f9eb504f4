"""A private policy for feedback graphs that needs no clique cover."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jbandit._jax.branching import rarely
from jbandit._jax.haste import loop
from jbandit.core.parameters import Param
from jbandit.core.plan import Plan
from jbandit.core.policy import PlanPolicy
from jbandit.core.setting import Graph, Observation, Setting
from jbandit.numerics.divergences import d_epsilon
from jbandit.numerics.logarithms import ln
from jbandit.privacy import laplace, report_noisy_max
from jbandit.pytree import Record
from jbandit.random.order import Order
from jbandit.random.streams import Rng

_HALVINGS = 48
_NOBODY = -1


class NoisySums(Record):
    """For each arm, how many rewards some releases covered, and their noisy total."""

    counts: Array
    sums: Array

    def add(self, members: Array, length: Array, total: Array) -> "NoisySums":
        return NoisySums(self.counts + members * length, self.sums + jnp.where(members, total, 0))

    def evidence(self, q: Array, epsilon: Array) -> Array:
        means = jnp.clip(self.sums / self.counts.clip(min=1), 0, 1)
        return jnp.where(self.counts > 0, self.counts * d_epsilon(means, q, epsilon), 0)


class PublicArms(Record):
    """All that is public about each arm."""

    solo: NoisySums
    shared: NoisySums
    size: Array  # of its batches
    host: Array  # the arm that is pulled to see it
    winner: Array  # of its last group


class OpenBatch(Record):
    number: Array
    host: Array
    length: Array
    group: Array
    index: Array  # of the arm that it targets
    played: Array
    secret: Array  # every arm's true sum


class HostedState(Record):
    setting: Setting
    order: Order
    arms: PublicArms
    batch: OpenBatch


class DPKLUCBN(PlanPolicy):
    """DP-KLUCB on a graph: the arms that one pull shows share a release, and its winner hosts.

    Target the highest q with n_solo·d_ε(solo mean, q) + n_shared·d_{2ε/3}(shared mean, q) ≤ ln t.
    If its last group's winner still has its batch size, that winner becomes the host of its own
    neighbours, at twice the size. Pull the target's host. The group is the host's neighbours of
    that size. A group of one releases its sum. A larger one spends 2ε/3 on its largest sum, and
    ε/3 on naming a winner.

    The rule is jbandit's own. Its privacy is proved, and no bound on its regret is.
    """

    epsilon: Param

    name, title = "dp-klucb-n", "DP-KLUCB-N"
    feedback = "graph"

    def init(self, setting: Setting, rng: Rng) -> HostedState:
        order, arms = Order.draw(rng.draws, setting.arms), jnp.arange(setting.arms)
        nothing = NoisySums(0.0 * arms, 0.0 * arms)
        standing = PublicArms(nothing, nothing, 1 + 0 * arms, arms, _NOBODY + 0 * arms)
        target, first = order.best(nothing.counts), jnp.zeros((), int)
        return HostedState(
            setting, order, standing, _batch(first, standing, setting.graph, target, 1)
        )

    def plan(self, state: HostedState, t: Array) -> Plan:
        return Plan.repeat(state.batch.host, state.batch.length - state.batch.played)

    def update(self, state: HostedState, observation: Observation, rng: Rng) -> HostedState:
        graph, order, batch = state.setting.graph, state.order, state.batch

        def following(carry: tuple[PublicArms, OpenBatch]) -> tuple[PublicArms, OpenBatch]:
            arms = self._release(*carry, order, rng)
            target, index = self._target(arms, order, observation.t + 1, near=batch.index)
            arms = _promote(arms, graph, target)
            return arms, _batch(batch.number + 1, arms, graph, target, index)

        batch = batch.replace(
            played=batch.played + observation.rounds, secret=batch.secret + observation.sums
        )
        arms, batch = rarely(batch.played == batch.length, following, (state.arms, batch))
        return state.replace(arms=arms, batch=batch)

    def _release(self, arms: PublicArms, batch: OpenBatch, order: Order, rng: Rng) -> PublicArms:
        group, count = batch.group, len(batch.group)
        alone, largest = group.sum() == 1, jnp.where(group, batch.secret, 0).max()
        budget = jnp.where(alone, self.epsilon, 2 * self.epsilon / 3)
        total = laplace(largest, budget, rng.noise(batch.number, count))
        ballot = rng.noise(batch.number, jnp.arange(count))
        winner = report_noisy_max(
            batch.secret,
            self.epsilon / 3,
            ballot,
            order=order,
            among=group & ~alone,
            one_sided=True,
        )
        # Without this optimism about arms that have lost before, a few runs on a star blow up.
        repeated = jnp.where(arms.winner == _NOBODY, 0, 3 / (4 * self.epsilon))
        return arms.replace(
            solo=arms.solo.add(group & alone, batch.length, total),
            shared=arms.shared.add(group & ~alone, batch.length, total + repeated),
            winner=jnp.where(group, jnp.where(alone, jnp.arange(count), winner), arms.winner),
        )

    def _target(self, arms: PublicArms, order: Order, t: Array, near: Array) -> tuple[Array, Array]:
        """The arm with the highest index, and that index, which is solved for few arms.

        An arm can beat an index q only if the evidence against it at q is under ln t.
        """
        unseen, top = arms.solo.counts + arms.shared.counts == 0, 1 - 2.0**-_HALVINGS

        def slack(some: PublicArms, q: Array) -> Array:
            solo, shared = (self.epsilon, 2 * self.epsilon / 3)
            return ln(t) - some.solo.evidence(q, solo) - some.shared.evidence(q, shared)

        def roomiest(q: Array) -> Array:
            room = jnp.minimum(slack(arms, q), jnp.where(q < top, jnp.inf, 0))  # all at 1 are tied
            return order.best(jnp.where(unseen, jnp.inf, room))

        def solve(arm: Array) -> Array:
            def narrow(_: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
                low, step = carry
                return jnp.where(slack(one, low + step) >= 0, low + step, low), step / 2

            one = jax.tree.map(lambda x: x[arm], arms)
            return lax.fori_loop(0, _HALVINGS, narrow, (0 * near, 0 * near + 0.5))[0]

        def improve(carry: Any) -> Any:
            arm, old, _ = carry
            better = roomiest(index := solve(arm))
            return better, index, (better != arm) & (index > old)

        start = roomiest(near), 0 * near, ~unseen.any()
        return loop(lambda carry: carry[2], improve, start, passes=4)[:2]


def _promote(arms: PublicArms, graph: Graph, target: Array) -> PublicArms:
    winner, size = arms.winner[target], arms.size[target]
    due = (winner != _NOBODY) & (arms.size[winner] == size)
    moved = due & graph.neighbourhood(winner) & (arms.size <= size)
    return arms.replace(
        size=jnp.where(moved, 2 * size, arms.size),
        host=jnp.where(moved, winner, arms.host),
        winner=jnp.where(moved, _NOBODY, arms.winner),
    )


def _batch(number: Array, arms: PublicArms, graph: Graph, target: Array, index: Any) -> OpenBatch:
    host, length = arms.host[target], arms.size[target]
    group = graph.neighbourhood(host) & (arms.size == length)
    return OpenBatch(
        number, host, length, group, jnp.asarray(index, float), 0 * number, 0.0 * group
    )

"""Bi-level policies: a learner picks groups, and each group picks its own arms (Hu 2021, ch. 5).

The learner's rules, `group_index` and `groups_kept`, take `Reports` and nothing else that
depends on a reward. They never learn which arm a group pulled.
"""

import math

import jax.numpy as jnp
from jax import Array

from jbandit._jax.branching import when
from jbandit.core.parameters import Param
from jbandit.core.plan import Plan
from jbandit.core.policy import PlanPolicy, Policy
from jbandit.core.setting import Observation, Partition, Setting, Support
from jbandit.policies.bases.epochs import Epoch
from jbandit.policies.bases.tally import Tally
from jbandit.policies.stochastic.classic import UCB1, Elimination
from jbandit.privacy import laplace
from jbandit.pytree import Record
from jbandit.random.order import Order
from jbandit.random.streams import Rng


class Reports(Record):
    """All that the groups tell the learner after an epoch."""

    means: Array
    arms: Array  # how many each group played; 0 for one that sat out


def groups_decide(
    epoch: Epoch, groups: Partition, epsilon: Array | float, rng: Rng
) -> tuple[Array, Reports]:
    """Inside the groups: which arms each keeps, and what each reports. Each gets half of ε."""
    arms = len(epoch.sums)
    sums = laplace(epoch.sums, epsilon / 2, rng.noise(epoch.number), among=epoch.playing)
    best = groups.max(sums)[groups.part]
    margin = 2 * (epoch.width + _privacy_width(epoch.width, epsilon))
    kept = epoch.playing & (best - sums <= margin * epoch.length)

    noise = rng.noise(epoch.number, arms + jnp.arange(groups.count))
    played = groups.sum(epoch.playing.astype(int))
    totals = laplace(groups.sum(epoch.sums), epsilon / 2, noise, among=played > 0)
    return kept, Reports(totals / (jnp.maximum(played, 1) * epoch.length), played)


def group_index(reports: Reports, width: Array, epsilon: Array | float) -> Array:
    """An upper bound on each group's best mean: θ + 16w + 16p + p/a."""
    privacy = _privacy_width(width, epsilon)
    return reports.means + 16 * width + 16 * privacy + privacy / jnp.maximum(reports.arms, 1)


def groups_kept(reports: Reports, width: Array, epsilon: Array | float) -> Array:
    """The groups whose index reaches the highest lower bound, θ − 8w − p/a."""
    lower = reports.means - 8 * width - _privacy_width(width, epsilon) / reports.arms
    highest = jnp.where(reports.arms > 0, lower, -jnp.inf).max()
    return group_index(reports, width, epsilon) >= highest


def _privacy_width(width: Array, epsilon: Array | float) -> Array:
    """p = 3/(ε·4^r), for w = 2^−r."""
    return 3 * width**2 / epsilon


class TwoLevelElimination(Elimination):
    """Elimination's epochs; groups drop arms 2w behind, and the learner drops groups 24w behind.

    Hu (2021), Algorithm 12.
    """

    name, title = "two-level-elimination", "Two-Level-Elimination"
    accepts = Support.UNBOUNDED
    feedback = "groups"

    def survivors(self, epoch: Epoch, setting: Setting, rng: Rng) -> Array:
        epsilon = vars(self).get("epsilon", math.inf)  # a subclass with a budget is private
        kept, reports = groups_decide(epoch, setting.groups, epsilon, rng)
        return kept & groups_kept(reports, epoch.width, epsilon)[setting.groups.part]


class DPTwoLevelElimination(TwoLevelElimination):
    """Two-level elimination with Lap(2/ε) on each arm's and each group's sum, and wider margins.

    Hu (2021), Algorithm 13.
    """

    epsilon: Param

    name, title = "dp-two-level-elimination", "DP-Two-Level-Elimination"


class Standings(Record):
    epoch: Epoch
    survivors: Array
    epochs: Array  # how many each group has finished
    index: Array


class GroupEpochs(Record):
    setting: Setting
    arm_order: Array
    group_order: Order
    standings: Standings


class TwoLevelUCB(PlanPolicy):
    """Give the next epoch to the group with the highest index; each counts its own epochs.

    Groups drop arms as in two-level elimination, and no group is ever dropped. Suggested in
    Hu (2021), section 5.6.
    """

    epsilon: Param = math.inf

    name, title = "two-level-ucb", "Two-Level-UCB"
    feedback = "groups"

    def init(self, setting: Setting, rng: Rng) -> GroupEpochs:
        groups = setting.groups.count
        arm_order = Order.draw(rng.draws, setting.arms).lineup()
        orders = setting, arm_order, Order.draw(rng.draws, groups)
        everyone, untried = jnp.ones(setting.arms, bool), jnp.full(groups, jnp.inf)
        return GroupEpochs(*orders, _standings(*orders, everyone, jnp.zeros(groups, int), untried))

    def plan(self, state: GroupEpochs, t: Array) -> Plan:
        return state.standings.epoch.plan()

    def update(self, state: GroupEpochs, observation: Observation, rng: Rng) -> GroupEpochs:
        def following(old: Standings) -> Standings:
            kept, reports = groups_decide(old.epoch, state.setting.groups, self.epsilon, rng)
            played = reports.arms > 0
            return _standings(
                state.setting,
                state.arm_order,
                state.group_order,
                jnp.where(old.epoch.playing, kept, old.survivors),
                old.epochs + played,
                jnp.where(played, group_index(reports, old.epoch.width, self.epsilon), old.index),
            )

        standings = state.standings.replace(epoch=state.standings.epoch.record(observation))
        return state.replace(standings=when(standings.epoch.rounds_left == 0, following, standings))


def _standings(
    setting: Setting,
    arm_order: Array,
    group_order: Order,
    survivors: Array,
    epochs: Array,
    index: Array,
) -> Standings:
    """Start the next epoch of the group with the highest index."""
    group = group_order.best(index)
    playing, number = survivors & (setting.groups.part == group), epochs[group] + 1
    length = Elimination().epoch_length(number, playing.sum(), setting)
    return Standings(Epoch.start(number, playing, length, arm_order), survivors, epochs, index)


class NestedState(Record):
    learner: Tally  # over the groups
    groups: Tally  # over all the arms; each group reads its own


class NestedUCB(Policy):
    """UCB1 over the groups' rewards, and UCB1 inside each group on that group's own clock.

    The baseline of Hu (2021), section 5.2.2.
    """

    name, title = "nested-ucb", "Nested-UCB"
    accepts = Support.UNBOUNDED
    feedback = "groups"

    def init(self, setting: Setting, rng: Rng) -> NestedState:
        arms, zeros = Tally.start(setting, rng), jnp.zeros(setting.groups.count)
        return NestedState(Tally(setting, Order.draw(rng.draws, len(zeros)), zeros, zeros), arms)

    def select(self, state: NestedState, t: Array, rng: Rng) -> Array:
        group = UCB1().select(state.learner, t, rng)
        index = UCB1().index(state.groups, state.learner.counts[group] + 1)
        return state.groups.best(index, among=state.groups.setting.groups.part == group)

    def update(self, state: NestedState, observation: Observation, rng: Rng) -> NestedState:
        groups = state.groups.setting.groups
        picked = jnp.arange(groups.count) == groups.part[observation.arm]
        return NestedState(
            state.learner.add(picked, picked * observation.reward),
            state.groups.add(observation.counts, observation.sums),
        )

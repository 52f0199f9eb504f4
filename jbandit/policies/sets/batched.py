"""Our own private rules, which hold one list of arms for a batch. The manual has the proofs."""

import abc
from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array

from jbandit._jax.branching import when
from jbandit.core.parameters import Param
from jbandit.core.plan import Plan
from jbandit.core.policy import Policy
from jbandit.core.setting import Observation, Setting
from jbandit.core.spaces import NO_ARM, ArmSet, Ranking
from jbandit.limits import check_at_least
from jbandit.numerics.divergences import d_epsilon_upper, kl_upper
from jbandit.numerics.logarithms import ln
from jbandit.policies.bases.blocks import whole_size
from jbandit.policies.bases.tally import IndexPolicy, Tally
from jbandit.policies.sets.published import members_rewards
from jbandit.privacy import laplace, randomised_response
from jbandit.privacy.guarantee import Guarantee
from jbandit.privacy.mechanisms import response_probability
from jbandit.pytree import Record
from jbandit.random.streams import Rng


class Batch(Record):
    """A tally of what has been released, and the open batch."""

    tally: Any
    action: Array
    length: Array
    played: Array
    secret: Array  # the true sum of each arm of the list


class HeldList(Policy):
    """Play the best list for one round more than its least count, and then release some sums.

    An outcome of any other action, as may come under a delay, is thrown away.
    """

    epsilon: Param

    @abc.abstractmethod
    def empty(self, setting: Setting, rng: Rng) -> Tally: ...

    @abc.abstractmethod
    def index(self, tally: Any, t: Array) -> Array: ...

    @abc.abstractmethod
    def paid(self, batch: Batch, observation: Observation) -> tuple[Array, Array]:
        """Whether the action is the batch's, and what each arm of the batch's list then paid."""

    @abc.abstractmethod
    def released(self, batch: Batch, rng: Rng) -> Tally:
        """The tally with what a full batch adds to it."""

    def init(self, setting: Setting, rng: Rng) -> Batch:
        return self._opened(self.empty(setting, rng), jnp.ones((), int))

    def select(self, state: Batch, t: Array, rng: Rng) -> Array:
        return state.action

    def update(self, state: Batch, observation: Observation, rng: Rng) -> Batch:
        same, paid = self.paid(state, observation)
        state = state.replace(
            played=state.played + jnp.where(same, observation.rounds, 0),
            secret=state.secret + jnp.where(same, paid, 0),
        )
        return when(
            state.played == state.length,
            lambda full: self._opened(self.released(full, rng), observation.t + 1),
            state,
        )

    def index_for_ledger(self, state: Batch, t: Array) -> Array:
        return jnp.where(state.tally.counts > 0, self.index(state.tally, t), 0)

    def _opened(self, tally: Tally, t: Array) -> Batch:
        action = tally.best(self.index(tally, t))
        length = whole_size(jnp.maximum(1 + _counts_of(action, tally).min(), self._shortest))
        return Batch(tally, action, length, 0 * length, jnp.zeros(len(action)))

    @property
    def _shortest(self) -> Array | int:
        return 1


def _counts_of(action: Array, tally: Tally) -> Array:
    return jnp.where(action == NO_ARM, jnp.inf, tally.counts[action])


class Shared(Tally):
    shared_by: Array  # for each arm, the most sums that one of its releases shared ε with


class DPCombKLUCB(HeldList):
    """Hold the top set by DP-KLUCB's index, and release the sums of its least known members.

    A set is played for L = 1 + its least count rounds. Then r = ⌊ε√L/4⌋ members, but from one to
    all, each gain L and their sum + Lap(r/ε). An arm's index is the highest q with
    n·d_{ε/w}(μ̃, q) ≤ ln t, where w is the largest r among its releases.

    The rule is jbandit's own. Its privacy is proved, and no bound on its regret is.

    Examples:
        >>> import jbandit as jb
        >>> problem = jb.Sets(jb.Bernoulli([0.8, 0.7, 0.4, 0.2]), choose=2)
        >>> result = jb.simulate(DPCombKLUCB([0.1, 1]), problem, horizon=10**7)
    """

    name, title = "dp-comb-klucb", "DP-CombKLUCB"
    action_spaces = (ArmSet,)

    def empty(self, setting: Setting, rng: Rng) -> Shared:
        return Shared.start(setting, rng, shared_by=jnp.ones(setting.arms))

    def index(self, tally: Shared, t: Array) -> Array:
        level = ln(t) / tally.counts
        return d_epsilon_upper(tally.means.clip(0, 1), level, self.epsilon / tally.shared_by)

    def plan(self, state: Batch, t: Array) -> Plan:
        return Plan.repeat(state.action, state.length - state.played)

    def paid(self, batch: Batch, observation: Observation) -> tuple[Array, Array]:
        """The set may be listed in another order."""
        same = (batch.action[:, None] == observation.arm).any(axis=1).all()
        return same, members_rewards(observation.replace(arm=batch.action))

    def released(self, batch: Batch, rng: Rng) -> Shared:
        tally, members = batch.tally, batch.action
        counts, tickets = _counts_of(members, tally), tally.order.tickets[members]
        shares = jnp.floor(self.epsilon * jnp.sqrt(1.0 * batch.length) / 4)
        shares = shares.clip(1, (members != NO_ARM).sum())
        ahead = jnp.where(
            counts == counts[:, None], tickets < tickets[:, None], counts < counts[:, None]
        )
        chosen = ahead.sum(axis=1) < shares
        noise = rng.noise(tally.counts[members].astype(int), members)
        sums = laplace(batch.secret, self.epsilon, noise, sensitivity=shares, among=chosen)

        def by_arm(values: Array) -> Array:
            return tally.setting.action_space.by_arm(members, jnp.where(chosen, values, 0.0))

        tally = tally.add(by_arm(batch.length), by_arm(sums))
        return tally.replace(shared_by=jnp.maximum(tally.shared_by, by_arm(shares)))


class Clicks(Tally):
    """`counts` are the times shown, which are public, and `sums` are the noisy clicks."""

    views: Array  # the times shown, less the noisy clicks further up
    variance: Array  # of the noise on clicks less attraction times views

    @classmethod
    def empty(cls, setting: Setting, rng: Rng) -> "Clicks":
        zeros = jnp.zeros(setting.arms)
        return cls.start(setting, rng, views=zeros, variance=zeros)

    @property
    def means(self) -> Array:
        return (self.sums / self.views.clip(min=1)).clip(0, 1)

    def shown(self, action: Array, times: Array, clicks: Array, variance: Array) -> "Clicks":
        """With these noisy clicks on each place of a list, each of which has this variance."""
        by_arm, places = self.setting.action_space.by_arm, jnp.arange(len(action))
        views = times - (jnp.cumsum(clicks) - clicks)
        variance = variance * (1 + places * self.means[action] ** 2)
        return self.add(by_arm(action, times + 0.0 * places), by_arm(action, clicks)).replace(
            views=self.views + by_arm(action, views),
            variance=self.variance + by_arm(action, variance),
        )

    def upper(self, t: Array, width: Array) -> Array:
        """KL-UCB's index, whose bonus and that of the noise add as their squares."""
        level, views = width**2 * ln(t), self.views.clip(min=1)
        sampling = kl_upper(self.means, level / views) - self.means
        return self.means + jnp.sqrt(sampling**2 + 2 * level * self.variance / views**2)


def _clicks(observation: Observation) -> Array:
    """One person has at most one, in any user's environment."""
    clicks = members_rewards(observation)
    return clicks / jnp.maximum(clicks.sum(), 1)


class DPCascadeKLUCB(HeldList):
    """Hold the top list for a batch, and release its clicks on each place under Lap(2/ε).

    A batch lasts one round more than its least shown arm has been shown, and at least 32/ε. An
    arm's views are the batch's length less the noisy clicks above it. Its index is KL-UCB's on
    those clicks and views, with √(2v·ln t)/views added in squares. v is their noise's variance.

    The rule is jbandit's own. Its privacy is proved, and no bound on its regret is.

    Args:
        width: a factor on √(ln t).
    """

    _: KW_ONLY
    width: Param = 1

    name, title = "dp-cascade-klucb", "DP-CascadeKLUCB"
    action_spaces = (Ranking,)

    def check(self) -> None:
        check_at_least("width", self.width, 0)

    @property
    def _shortest(self) -> Array:
        """After fewer, the noise alone would keep every index near 1."""
        return 32 / self.epsilon

    def empty(self, setting: Setting, rng: Rng) -> Clicks:
        return Clicks.empty(setting, rng)

    def index(self, tally: Clicks, t: Array) -> Array:
        return tally.upper(t, self.width)

    def paid(self, batch: Batch, observation: Observation) -> tuple[Array, Array]:
        return (batch.action == observation.arm).all(), _clicks(observation)

    def released(self, batch: Batch, rng: Rng) -> Clicks:
        tally, moved = batch.tally, min(len(batch.action), 2)
        noise = rng.noise(tally.counts[batch.action].astype(int), batch.action)
        clicks = laplace(batch.secret, self.epsilon, noise, sensitivity=moved)
        return tally.shown(batch.action, batch.length, clicks, 2 * (moved / self.epsilon) ** 2)


class LDPCascadeKLUCB(IndexPolicy):
    """Each visitor reports for each place whether they clicked it, by randomised response at ε/2.

    The reports are freed of their bias, and the index is that of `DPCascadeKLUCB`, in every round.
    The rule is jbandit's own. Its privacy is proved, and no bound on its regret is.

    Args:
        width: a factor on √(ln t).
    """

    epsilon: Param
    _: KW_ONLY
    width: Param = 1

    name, title = "ldp-cascade-klucb", "LDP-CascadeKLUCB"
    action_spaces = (Ranking,)

    def check(self) -> None:
        check_at_least("width", self.width, 0)

    def init(self, setting: Setting, rng: Rng) -> Clicks:
        return Clicks.empty(setting, rng)

    def index(self, state: Clicks, t: Array) -> Array:
        return state.upper(t, self.width)

    def update(self, state: Clicks, observation: Observation, rng: Rng) -> Clicks:
        share = self.epsilon / min(len(observation.arm), 2)
        reports = randomised_response(_clicks(observation), share, rng.noise(observation.t))
        lie = response_probability(0, share)
        clicks, variance = (reports - lie) / (1 - 2 * lie), lie * (1 - lie) / (1 - 2 * lie) ** 2
        return state.shown(observation.arm, observation.rounds, clicks, variance)

    def guarantee(self, setting: Setting) -> Guarantee:
        return Guarantee("local", float(self.epsilon))

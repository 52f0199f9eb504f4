"""Rules that hide a person's whole episode.

Another episode moves the counts by up to 2H in all, and the reward sums by 2H. So every cell of
both, visited or not, gets noise for a sensitivity of 4H.
"""

import abc
import math
from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from jbandit._jax.branching import rarely
from jbandit.core.parameters import Param
from jbandit.core.setting import Observation, Setting
from jbandit.limits import check_at_least
from jbandit.policies.bases.blocks import whole_size
from jbandit.policies.bases.mdp import MDPPolicy, Visits
from jbandit.privacy import TreeCounter, laplace
from jbandit.privacy.guarantee import Guarantee
from jbandit.pytree import Record
from jbandit.random.streams import Rng


class NoisyVisits(Visits):
    variance: Array  # of the noise on each cell of a state and action
    secret: Any  # the open batch, or the counter


class _Batch(Record):
    sums: Array  # the moves, with the wins as one more column
    opened: Array  # after so many episodes
    played: Array
    closes: Array


class HidesEpisodes(MDPPolicy):
    """Release each batch's sums once. Under local privacy, each person adds the noise instead."""

    epsilon: Param
    _: KW_ONLY
    local: bool = False
    first_batch: Param = 20

    def batch_after(self, played: Array, setting: Setting) -> Array:
        """The size of the batch that follows so many episodes."""
        cells = setting.arms * setting.action_space.states**1.5
        return jnp.maximum(self.first_batch * cells / self.epsilon, played)

    @abc.abstractmethod
    def trust(self, counts: Array, scale: Array, setting: Setting) -> Array:
        """The weight on each row of a batch, whose noise is as large as that of Lap(scale)."""

    @property
    def label(self) -> str:
        return self.name + "-local" * self.local

    def check(self) -> None:
        check_at_least("first_batch", self.first_batch, 0)

    def guarantee(self, setting: Setting) -> Guarantee:
        return Guarantee("local" if self.local else "global", float(self.epsilon))

    def init(self, setting: Setting, rng: Rng) -> NoisyVisits:
        empty, zero = Visits.start(setting), jnp.zeros((), int)
        batch = _Batch(_packed(empty), zero, zero, whole_size(self.batch_after(zero, setting)))
        return NoisyVisits.start(setting, variance=empty.wins, secret=batch)

    def update(self, state: NoisyVisits, observation: Observation, rng: Rng) -> NoisyVisits:
        batch, own = state.secret, _own_sums(state, observation)
        own = self._noisy(own, state, batch.played + 1, rng) if self.local else own
        batch = batch.replace(sums=batch.sums + own, played=batch.played + 1)
        full = batch.played == batch.closes
        return rarely(full, lambda state: self._closed(state, rng), state.replace(secret=batch))

    def _noisy(self, sums: Array, state: Visits, name: Array, rng: Rng) -> Array:
        return laplace(sums, self.epsilon, rng.noise(name), sensitivity=_sensitivity(state.setting))

    def _closed(self, state: NoisyVisits, rng: Rng) -> NoisyVisits:
        batch, setting = state.secret, state.setting
        sums = batch.sums if self.local else self._noisy(batch.sums, state, batch.played, rng)
        noises = batch.played - batch.opened if self.local else 1
        scale = _sensitivity(setting) / self.epsilon * jnp.sqrt(1.0 * noises)
        trust = self.trust(sums[..., :-1].sum(axis=2), scale, setting)
        closes = batch.played + whole_size(self.batch_after(batch.played, setting))
        return state.replace(
            moves=state.moves + trust[..., None] * sums[..., :-1],
            wins=state.wins + trust * sums[..., -1],
            variance=state.variance + 2 * (trust * scale) ** 2,
            secret=_Batch(jnp.zeros_like(sums), batch.played, batch.played, closes),
        )


def _sensitivity(setting: Setting) -> int:
    return 4 * setting.action_space.steps


def _packed(visits: Visits) -> Array:
    return jnp.concatenate([visits.moves, visits.wins[..., None]], axis=2)


def _own_sums(state: Visits, observation: Observation) -> Array:
    """The clip keeps the sensitivity in any user's environment."""
    path = observation.details
    clipped = observation.replace(details=path.replace(rewards=path.rewards.clip(0, 1)))
    return _packed(Visits.start(state.setting).add(clipped))


class PrivateUCBVI(HidesEpisodes):
    """UCBVI on noisy sums, whose bonus gains allowance·b·√ℓ/n.

    The sums come from a tree of ℓ = ⌊log₂T⌋ + 1 levels, with Lap(b) at a node and b = 4Hℓ/ε. After
    Chowdhury and Zhou (2022).

    Args:
        width: as for `UCBVI`.
        allowance: the factor on the bonus for the noise.
        local: let each person add Lap(4H/ε) to their own sums, so that nobody need be trusted.
        batches: take the sums from the batches of `PrivatePSRL`, which `first_batch` sizes. In that
            case and the last, b is 4H/ε, and ℓ is the number of noises on a sum.
    """

    width: Param = 1
    allowance: Param = 0.5
    _: KW_ONLY
    batches: bool = False

    name, title = "dp-ucbvi", "DP-UCBVI"

    @property
    def label(self) -> str:
        return self.name + "-in-batches" * self.batches + "-local" * self.local

    def check(self) -> None:
        super().check()
        check_at_least("width", self.width, 0)
        check_at_least("allowance", self.allowance, 0)

    def model(self, state: NoisyVisits, t: Array, rng: Rng) -> tuple[Array, Array]:
        privacy = self.allowance * jnp.sqrt(state.variance / 2) / state.counts
        return state.transitions, state.means + self.width * lax.rsqrt(state.counts) + privacy

    def batch_after(self, played: Array, setting: Setting) -> Array:
        return super().batch_after(played, setting) if self.batches else jnp.ones(())

    def trust(self, counts: Array, scale: Array, setting: Setting) -> Array:
        return jnp.ones_like(counts)

    def init(self, setting: Setting, rng: Rng) -> NoisyVisits:
        state = super().init(setting, rng)
        if self.local or self.batches:
            return state
        shape, sensitivity = state.secret.sums.shape, _sensitivity(setting)
        tree = TreeCounter.start(shape, setting.horizon, self.epsilon, sensitivity=sensitivity)
        variance = state.variance + tree.levels * tree.node_deviation**2
        return state.replace(variance=variance, secret=tree)

    def update(self, state: NoisyVisits, observation: Observation, rng: Rng) -> NoisyVisits:
        if self.local or self.batches:
            return super().update(state, observation, rng)
        tree = state.secret.add(_own_sums(state, observation), rng.noise(state.secret.count + 1))
        return state.replace(moves=tree.total[..., :-1], wins=tree.total[..., -1], secret=tree)


class PrivatePSRL(HidesEpisodes):
    """PSRL on a posterior that knows the noise, which each batch's sums get once.

    With b = 4H/ε, a batch's counts and reward sums get Lap(b). A row whose noisy counts add up to
    n is kept with the weight w = max(n − 2b√(2S), 0)/(n + doubt·b²). Each episode adds normal noise
    to the kept sums, with the variance Σ2(wb)² of the noise in them, and draws as PSRL does.

    The rule is jbandit's own. Its privacy is proved, and no bound on its regret is.

    Args:
        local: let each person add Lap(b) to their own sums, so that nobody need be trusted. In the
            rule, b² then grows by the size of the batch.
        first_batch: after t episodes, the next batch has ⌈max(first_batch·S·A·√S/ε, t)⌉.
        doubt: with more, the posterior narrows more slowly. By default it is 0.2, or 8 under local
            privacy, where less lets some runs settle on a wrong table.

    Examples:
        >>> import jbandit as jb
        >>> result = jb.simulate(PrivatePSRL([1, 10]), jb.RiverSwim(), horizon=500, runs=8)
    """

    _: KW_ONLY
    doubt: Param = None

    name, title = "dp-psrl", "DP-PSRL"

    def check(self) -> None:
        super().check()
        check_at_least("doubt", self._doubt, 0)

    def model(self, state: NoisyVisits, t: Array, rng: Rng) -> tuple[Array, Array]:
        sums = _packed(state)
        sums = sums + jnp.sqrt(state.variance)[..., None] * rng.draws.normal(sums.shape)
        moves = sums[..., :-1].clip(min=0)
        wins = sums[..., -1].clip(0, moves.sum(axis=2))
        return state.replace(moves=moves, wins=wins).sampled(rng.draws)

    def trust(self, counts: Array, scale: Array, setting: Setting) -> Array:
        clear = counts - 2 * scale * math.sqrt(2 * setting.action_space.states)
        return jnp.where(clear > 0, clear / (counts + self._doubt * scale**2), 0)

    @property
    def _doubt(self) -> Param:
        return (8 if self.local else 0.2) if self.doubt is None else self.doubt

"""Private policies for feedback graphs (Hu 2021, chapter 6)."""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array

from jbandit.core.setting import Observation, Setting
from jbandit.environments.arms import clique_partition
from jbandit.errors import InputError
from jbandit.numerics.logarithms import log2
from jbandit.policies.bases.blocks import BlockPolicy, Blocks, LazyPolicy
from jbandit.policies.private.lazy import lazy_index
from jbandit.privacy import laplace, report_noisy_max
from jbandit.privacy.guarantee import Guarantee
from jbandit.pytree import static
from jbandit.random.streams import Rng


class DPUCBN(LazyPolicy):
    """Anytime-Lazy-UCB over cliques: each block privately names a clique's leader and its mean m.

    Pull the leader with the highest m + √(3 log₂(|C|t) / λ) + 6 log₂(|C|t) / (ελ). Half of ε
    names the leader and half releases its sum. `cliques` lists sizes or lists of arms; by default
    they are found greedily. Hu (2021), Algorithm 14. `as_printed` releases the noisy maximum
    itself, as the thesis does, which is only (|C|·ε/2)-DP.
    """

    _: KW_ONLY
    cliques: Any = static(default=None)
    as_printed: bool = False

    name, title = "dp-ucb-n", "DP-UCB-N"
    feedback = "graph"

    def prepare(self, setting: Setting) -> Setting:
        return setting.replace(cliques=clique_partition(setting.graph, setting.names, self.cliques))

    def guarantee(self, setting: Setting) -> Guarantee:
        factor = max(setting.cliques.sizes.max() / 2, 1) if self.as_printed else 1
        return Guarantee("global", float(super().guarantee(setting).epsilon * factor))

    def update(self, state: Blocks, observation: Observation, rng: Rng) -> Blocks:
        clique = state.setting.cliques.beside(observation.arm)
        inside = observation.replace(
            counts=observation.counts * clique, sums=observation.sums * clique
        )
        return super().update(state, inside, rng)

    def release(self, state: Blocks, arm: Array, rng: Rng) -> Array:
        """The leader's noisy sum, and −∞ for the other arms, which rules them out."""
        arms, half = jnp.arange(state.setting.arms), self.epsilon / 2
        clique, block = state.setting.cliques.beside(arm), state.number[arm]
        if self.as_printed:
            noisy = laplace(state.secret, half, rng.noise(block, arms), among=clique)
            return jnp.where(arms == state.order.best(noisy), noisy, -jnp.inf)
        ballot = rng.noise(block, len(arms) + arms)
        leader = report_noisy_max(state.secret, half, ballot, order=state.order, among=clique)
        return laplace(state.secret, half, rng.noise(block, arms), among=arms == leader)

    def index(self, state: Blocks, t: Array) -> Array:
        cliques = state.setting.cliques
        confidence = 3 * (log2(cliques.sizes)[cliques.part] + log2(t)) / state.counts
        return state.means + jnp.sqrt(confidence) + 2 * confidence / self.epsilon

    def steady_rounds(self, state: Blocks, leader: Array, t: Array) -> Array:
        # With unequal cliques, differences of indices are monotone once t passes the largest size.
        sizes = state.setting.cliques.sizes
        return jnp.where((t > sizes.max()) | (sizes.min() == sizes.max()), state.room(leader), 1)


class LazyUCBN(BlockPolicy):
    """Anytime-Lazy-UCB with side observations filling the blocks, and ε/m for each arm's ε.

    With `noise="neighbourhood"`, m is the size of the largest neighbourhood that holds the arm;
    with `noise="arms"`, it is K. These are the two scales of Hu (2021), section 6.3.
    """

    _: KW_ONLY
    noise: str = "neighbourhood"

    name, title = "lazy-ucb-n", "Lazy-UCB-N"
    feedback = "graph"

    def check(self) -> None:
        if self.noise not in ("neighbourhood", "arms"):
            raise InputError(f"noise must be 'neighbourhood' or 'arms', not {self.noise!r}")

    def release(self, state: Blocks, arm: Array, rng: Rng) -> Array:
        noise = rng.noise(state.number, jnp.arange(state.setting.arms))
        return laplace(state.secret, self._budget(state.setting), noise)

    def index(self, state: Blocks, t: Array) -> Array:
        return lazy_index(state, t, self._budget(state.setting))

    def _budget(self, setting: Setting) -> Array:
        return self.epsilon / (setting.arms if self.noise == "arms" else setting.graph.crowds)

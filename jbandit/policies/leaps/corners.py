"""The worst that some more rounds can do to a leader, and about how often rivals get their turn."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core.setting import Setting
from jbandit.policies.bases.tally import Tally

# A lead must exceed this share of the leader's value, or else rounding could decide it.
_ROUNDING = 1e-13


def lead(values: Array, leader: Array, among: Array | bool = True) -> Array:
    """How far the leader's value is surely above all the others."""
    leading = jnp.arange(len(values)) == leader
    own = jnp.where(leading, values, -jnp.inf).max()
    return (
        own
        - jnp.where(leading | ~jnp.asarray(among), -jnp.inf, values).max()
        - _ROUNDING * abs(own)
    )


def best_nearby(state: Tally, arm: Array) -> Array:
    """The arm with the highest mean in this one's neighbourhood."""
    best = state.order.best(state.means, among=state.setting.graph.neighbourhood(arm))
    return jnp.where(arm < state.setting.arms, best, arm)  # do not hide a NaN index


def lead_nearby(state: Tally, centre: Array, best: Array, rounds: Array) -> Array:
    """The lead of `best_nearby(centre)`, after rounds in which it pays 0 and all others 1."""
    graph = state.setting.graph
    seen = rounds * graph.neighbourhood(best)
    won = jnp.where(jnp.arange(len(seen)) == best, 0, seen)
    return lead(state.add(seen, won).means, best, graph.neighbourhood(centre))


def rivals(means: np.ndarray) -> np.ndarray:
    """Which arms are not the first of the best."""
    return np.arange(len(means)) != means.argmax()


def exploration(evidence: np.ndarray, means: np.ndarray, setting: Setting) -> float:
    """The pulls of worse arms, if each needs ln T over its `evidence` observations."""
    pulls = np.log(setting.horizon + 1.0) / np.maximum(evidence, 1e-30) * rivals(means)
    shared_by = setting.graph.sizes if setting.graph else 1
    return float(max((pulls / shared_by).sum(), pulls.max())) + setting.arms

"""Sharing the coming patients among the arms that are still in."""

import jax.numpy as jnp
from jax import Array, lax

from jbandit.pytree import Record, static
from jbandit.trials.rules import ActiveArms

CONTROL_RULES = ("sqrt", "matched")
RESCALINGS = ("fixed", "limits", "both")


class Allocation(Record):
    """Each bound is one number, or one for each arm."""

    floor: Array
    ceiling: Array | None
    fixed: Array | None  # 0 for an arm whose share adapts
    control_share: Array | None
    control_rule: str | None = static()
    rescale: str | None = static()

    def shares(self, field: ActiveArms, weights: Array) -> Array:
        """In proportion to the weights, as far as the bounds allow."""
        if self.control_rule == "matched":
            rivals = field.active & (jnp.arange(len(weights)) != field.control)
            weights = weights.at[field.control].set(jnp.where(rivals, weights, 0).max())
        return within(weights, *self.bounds(field))

    def bounds(self, field: ActiveArms) -> tuple[Array, Array]:
        """Each arm's least and greatest share: equal if it is fixed, and 0 if it is out."""
        active, low, high = field.active, self.floor, 1.0 if self.ceiling is None else self.ceiling
        factor = len(active) / active.sum()
        if self.rescale in ("limits", "both"):
            low, high = low * factor, jnp.maximum(1 - (1 - high) * factor, low * factor)
        fixed = jnp.zeros(len(active)) + (0 if self.fixed is None else self.fixed)
        fixed *= factor if self.rescale in ("fixed", "both") else 1
        if self.control_rule == "sqrt":
            fixed = fixed.at[field.control].set(1 / (1 + jnp.sqrt(active.sum() - 1.0)))
        elif self.control_share is not None:
            fixed = fixed.at[field.control].set(self.control_share)
        return active * jnp.where(fixed > 0, fixed, low), active * jnp.where(fixed > 0, fixed, high)


def within(weights: Array, low: Array, high: Array) -> Array:
    """The shares clip(λ·weights, low, high) that sum to 1, or else the nearest bounds, rescaled.

    Each pass pins the arms on the side that is passed by more (Bitran and Hax 1981).
    """

    def filled(pinned: Array) -> Array:
        free = jnp.where(jnp.isnan(pinned), weights.clip(min=1e-300), 0)
        rest = (1 - jnp.nansum(pinned)) * free / free.sum().clip(min=1e-300)
        return jnp.where(jnp.isnan(pinned), rest, pinned)

    def pin(_: Array, pinned: Array) -> Array:
        shares = filled(pinned)
        short, over = (low - shares).clip(min=0), (shares - high).clip(min=0)
        strays = jnp.where(short.sum() >= over.sum(), short, over) > 0
        return jnp.where(strays, shares.clip(low, high), pinned)

    shares = filled(lax.fori_loop(0, len(weights), pin, jnp.where(low == high, low, jnp.nan)))
    return shares / shares.sum()

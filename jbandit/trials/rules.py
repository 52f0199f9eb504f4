"""What a trial does at a look, given the chances."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jbandit._jax.haste import loop
from jbandit.pytree import Record
from jbandit.random.order import Order
from jbandit.trials.chances import Chances

REASONS = ("superiority", "inferiority", "equivalence", "futility", "horizon")
SUPERIORITY, INFERIORITY, EQUIVALENCE, FUTILITY, HORIZON = range(len(REASONS))
FATES = ("superior", "inferior", "equivalent", "futile", "undecided")  # each goes with a reason


class Thresholds(Record):
    superiority: Array
    inferiority: Array
    equivalence: Array | None
    futility: Array | None
    first_control_only: bool


class ActiveArms(Record):
    """The arms that are still in, and why the trial stops; for HORIZON, it goes on if it can."""

    active: Array
    control: Array | None
    reason: Array
    fates: Array


def among_all(field: ActiveArms, chances: Chances, limits: Thresholds) -> ActiveArms:
    def drop(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        active = carry[0] & (carry[1] >= limits.inferiority)
        return active, chances.best(active)

    active, best = loop(
        lambda carry: (carry[0] & (carry[1] < limits.inferiority)).any(),
        drop,
        (field.active, chances.best(field.active)),
        passes=2,
    )
    reason = jnp.asarray(HORIZON)
    if limits.equivalence is not None:
        alike = chances.all_within_margin(active) > limits.equivalence
        reason = jnp.where(alike, EQUIVALENCE, reason)
    superior = (best.max() > limits.superiority) | (active.sum() == 1)
    reason = jnp.where(superior, SUPERIORITY, reason)
    fates = jnp.where(superior & (best < best.max()), INFERIORITY, reason)
    return ActiveArms(active, None, reason, jnp.where(active, fates, INFERIORITY))


def against_control(
    field: ActiveArms, first_control: Array, chances: Chances, limits: Thresholds, order: Order
) -> ActiveArms:
    arms = jnp.arange(len(field.active))

    def without(field: ActiveArms, arms_out: Array, cause: int) -> ActiveArms:
        dropped = field.active & arms_out & (arms != field.control)
        active, fates = field.active & ~dropped, jnp.where(dropped, cause, field.fates)
        last, reason = dropped.any() & (active.sum() == 1), jnp.asarray(cause)
        if cause == INFERIORITY:  # so the arm that is left has won
            reason = jnp.where(field.control == first_control, INFERIORITY, SUPERIORITY)
            fates = jnp.where(last & active, SUPERIORITY, fates)
        return ActiveArms(active, field.control, jnp.where(last, reason, field.reason), fates)

    def challenge(carry: Any) -> tuple[ActiveArms, Array]:
        field, old = carry[0], carry[0].control
        beats = jnp.where(arms == old, -1, chances.beats(old))
        field = without(field, beats < limits.inferiority, INFERIORITY)
        best = order.best(beats, field.active)
        wins = beats[best] > limits.superiority
        fates = jnp.where(wins & (arms == best), SUPERIORITY, field.fates)
        field = field.replace(control=jnp.where(wins, best, old), fates=fates)
        return without(field, arms == old, INFERIORITY), wins

    field = loop(lambda carry: carry[1], challenge, (field, jnp.array(True)), passes=2)[0]
    assert field.control is not None
    judged = (field.control == first_control) | (not limits.first_control_only)
    small_gain = chances.gains_little(field.control)
    if limits.equivalence is not None:
        alike = small_gain + chances.loses_little(field.control) - 1
        field = without(field, judged & (alike > limits.equivalence), EQUIVALENCE)
    if limits.futility is not None:
        field = without(field, judged & (small_gain > limits.futility), FUTILITY)
    return field

"""Backward induction on S × A × S transitions and S × A rewards."""

import jax.numpy as jnp
from jax import Array, lax


def best_table(transitions: Array, rewards: Array, lots: Array) -> tuple[Array, Array]:
    """The best action for each step and state, and each state's value at the start.

    No value may exceed the steps that are left, whatever bonus the rewards hold. `lots` has a
    number in [0, 1) for each step and state, which picks among ties. A NaN gives no actions.
    """

    def step(values: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
        left, lots = row
        worth = jnp.minimum(rewards + transitions @ values, left)
        values = worth.max(axis=1)
        tied = jnp.cumsum(worth == values[:, None], axis=1).astype(float)
        return values, (tied[:, :-1] <= (lots * tied[:, -1])[:, None]).sum(axis=1)

    left = jnp.arange(len(lots), 0, -1.0)
    values, table = lax.scan(step, jnp.zeros(len(rewards)), (left, lots), reverse=True)
    return jnp.where(jnp.isnan(values).any(), -1, table), values


def values_of(table: Array, transitions: Array, rewards: Array) -> Array:
    """What a table earns on average from each state."""

    def step(values: Array, actions: Array) -> tuple[Array, None]:
        taken = actions[:, None] == jnp.arange(rewards.shape[1])
        return jnp.where(taken, rewards + transitions @ values, 0).sum(axis=1), None

    return lax.scan(step, jnp.zeros(len(rewards)), table, reverse=True)[0]

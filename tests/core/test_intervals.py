"""A condition that some point of a box meets is never ruled out, and plain ones are decided."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jbandit.numerics.intervals import can_hold
from jbandit.parts import when

STEPS = np.array([0, 2, 4, 9])
TIGHT = [
    lambda a, b: a + b > 4,
    lambda a, b: a - b <= -3,
    lambda a, b: a * b < -5,
    lambda a, b: ~(a != b),
    lambda a, b: (a >= 2) & (b < 0) | (a < -2),
    lambda a, b: jnp.asarray(STEPS).at[1].add(a)[1] == 5,
    lambda a, b: jnp.stack([a, -b]).max() >= 3,
    lambda a, b: (a + 3) // 4 >= 1,
    lambda a, b: a.astype(bool),
    lambda a, b: (jnp.stack([a, b]) > 0).all() | (jnp.stack([a, b]) < -2).any(),
    lambda a, b: lax.cond(a > 1, lambda: b, lambda: 0 * b) > 0,
]
LOOSE = [
    lambda a, b: 1.0 * a / b > 2,
    lambda a, b: (a + 3) % (b + 4) == 1,
    lambda a, b: jnp.asarray(STEPS)[a % 4] == 4,
    lambda a, b: jnp.sqrt(1.0 * a) > 1.2,
    lambda a, b: (100 * a).astype(jnp.int8) < -50,
    lambda a, b: when(a > 1, lambda b: b + 7, b) > 6,
    lambda a, b: (a ^ b) == 3,
    lambda a, b: jnp.stack([a, b]).argmax() == 1,
]


@pytest.mark.parametrize("rule", TIGHT + LOOSE)
def test_against_trying_every_point(rule, x64, unoptimised):
    spans = list(itertools.combinations_with_replacement(range(-3, 4), 2))
    boxes = np.array(list(itertools.product(spans, spans))).transpose(2, 0, 1)
    points = np.array(list(itertools.product(range(-3, 4), repeat=2)))
    inside = ((boxes[0][:, None] <= points) & (points <= boxes[1][:, None])).all(axis=2)
    truth = (inside & np.asarray(jax.vmap(rule)(*points.T))).any(axis=1)

    def bound(low, high):
        return can_hold(lambda x: rule(*x), tuple(low), tuple(high), tuple(low))

    found = np.asarray(jax.jit(jax.vmap(bound))(*boxes))
    assert truth.any() and (found >= truth).all()
    decided = slice(None) if rule in TIGHT else (boxes[0] == boxes[1]).all(axis=1)
    np.testing.assert_array_equal(found[decided], truth[decided])

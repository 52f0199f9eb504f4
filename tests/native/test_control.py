"""Loops and branches that lanes take differently, and arrays that change in place."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jbandit._native import Unsupported
from tests.native.compare import Both

pytestmark = pytest.mark.usefixtures("x64")


def test_each_lane_leaves_a_loop_in_its_own_time():
    def steps_to_one(n):
        def step(carry):
            n, count = carry
            return lax.cond(n % 2, lambda: 3 * n + 1, lambda: n // 2), count + 1

        return lax.while_loop(lambda carry: carry[0] != 1, step, (n, 0))[1]

    starts = np.array([1, 6, 7, 27, 97, 871, 6171, 77031, 837799])
    found = Both(steps_to_one, starts).native(starts)
    assert found.tolist() == [0, 8, 16, 111, 118, 178, 261, 350, 524]  # OEIS A006577
    rows = starts.reshape(3, 3)
    np.testing.assert_array_equal(Both(jax.vmap(steps_to_one), rows).native(rows).ravel(), found)


def test_a_lane_that_skips_a_branch_does_not_spin_in_its_loop():
    def halvings(n):
        def count():
            return lax.while_loop(lambda c: c[0] != 1, lambda c: (c[0] // 2, c[1] + 1), (n, 0))[1]

        return lax.cond(n > 0, count, lambda: -1)

    starts = np.array([8, 0, -5, 1])
    assert Both(halvings, starts).native(starts).tolist() == [3, -1, -1, 0]


def random_program(rng, depth):
    """A function from three arrays and a number to the same. It keeps and swaps old arrays."""
    moves = [random_move(rng, depth) for _ in range(rng.integers(2, 5))]

    def program(state):
        for move in moves:
            state = move(*state)
        return state

    return program


def random_move(rng, depth):
    plain = [
        lambda a, b, c, k: (a.at[k % len(a)].add(k), b, c, k + 1),
        lambda a, b, c, k: (a.at[k % len(a)].set(b[0]), a, c, k),
        lambda a, b, c, k: (a.at[k % len(a)].set(7), a + 1, c, k),
        lambda a, b, c, k: (a.at[b % len(a)].add(a[::-1]), b, c, k),
        lambda a, b, c, k: (lax.dynamic_update_slice(a, a[:3], (k % 5,)), b, c, k),
        lambda a, b, c, k: (b, c, a, k),
        lambda a, b, c, k: (a, a, c, k),
        lambda a, b, c, k: (a[::-1], b + a, c, k),
        lambda a, b, c, k: (a, b, c, k + a[k % len(a)] + c.sum()),
    ]
    if depth == 0 or rng.random() < 0.5:
        return plain[rng.integers(len(plain))]
    one, other = random_program(rng, depth - 1), random_program(rng, depth - 1)

    def reading_the_start(*state):
        def body(_, inner):
            a, b, c, k = one(inner)
            return a, b + state[0], c, k

        return lax.fori_loop(0, 2, body, state)

    def scanning(*state):
        def body(inner, x):
            return (after := one((*inner[:3], inner[3] + x))), after[0][0]

        (a, b, _, k), seen = lax.scan(body, state, state[2], reverse=True)
        return a, b, seen, k

    nested = [
        lambda *state: lax.fori_loop(0, state[3] % 3, lambda _, inner: one(inner), state),
        lambda *state: lax.fori_loop(0, state[0][0] % 3, lambda _, inner: one(inner), state),
        lambda *state: lax.switch(state[3] % 5 - 1, [one, other, lambda same: same], state),
        reading_the_start,
        scanning,
    ]
    return nested[rng.integers(len(nested))]


@pytest.mark.parametrize("seed", range(24))
def test_a_random_program_gives_what_xla_gives(seed):
    rng = np.random.default_rng(seed)
    program, shared = random_program(rng, 2), [(), (0, 3), (1,)][seed % 3]
    state = [*rng.integers(99, size=(3, 19, 23 if seed % 4 else 4)), rng.integers(99, size=19)]
    state = [x[0] if n in shared else x for n, x in enumerate(state)]
    before = [x.copy() for x in state]
    Both(lambda *state: program(state), *state, shared=shared).agree(*state)
    np.testing.assert_equal(state, before)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lax.lgamma, "no lgamma of float64"),
        (lambda x: jnp.exp(x.astype("float32")), "no exp of float32"),
        (lambda x: x.astype("float16") + 1, "type float16"),
        (lambda x: jax.random.normal(jax.random.key(x.astype(int))), "no random_seed"),
        (lambda x: jax.debug.print("{}", x), "print or call back"),
        (lambda x: lax.concatenate([x[None]] * 2000, 0), "nested too deeply"),
        (lambda x: jnp.sort(x * jnp.arange(10**7)), "256 MiB"),
    ],
)
def test_it_says_what_it_lacks(function, cause):
    with pytest.raises(Unsupported, match=cause):
        Both(function, np.ones(3))


def test_an_argument_of_another_shape_or_type_never_reaches_the_code():
    both = Both(jnp.sum, np.ones((3, 50)))
    for wrong in (np.ones((3, 49)), np.ones((3, 50), np.float32)):
        with pytest.raises(TypeError, match="expected"):
            both.native(wrong)


def test_subnormal_numbers_are_zero_inside_and_only_there():
    x = np.array([1e-300])
    assert Both(lambda x, y: x * y, x, x).native(x, np.array([1e-10])) == 0
    assert x * 1e-10 > 0

"""Changing one entry, and keeping what a loop computes entry by entry."""

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from jbandit._native.algebra import Rewriter
from tests.native.compare import LANES, Both

pytestmark = pytest.mark.usefixtures("x64")

# Each gives the next counts and sums, from those, the places, an arm and a reward.
CHANGES = {
    "one arm": lambda n, s, k, i, r: (n + (k == i), s + jnp.where(i == k, r, 0)),
    "a choice": lambda n, s, k, i, r: (jnp.where(k == i, n + 1, n), jnp.where(k == i, r * k, s)),
    "two arms": lambda n, s, k, i, r: (n + (k == i), s + (k == i + 1) * r),
    "all others": lambda n, s, k, i, r: (n + (k != i), s + (k == i) + (k == 0 * i)),
    "swapped": lambda n, s, k, i, r: (s + (k == i), n + (k == i)),
    "all decay": lambda n, s, k, i, r: (n + (k == i), s / 2 + (k == i) * r),
}


def played(change, counts, sums, scales, arms, rounds):
    def step(t, carry):
        n, s, total = carry
        index = s / (n * scales + 1) + jnp.sqrt(t / 4.0) * lax.rsqrt(n + 1)
        return *change(n, s, jnp.arange(len(n)), arms[t], t % 3), total + index

    return lax.fori_loop(0, rounds, step, (counts, sums, 0 * sums))


def arguments(length):
    rng = np.random.default_rng(length)
    arrays = rng.integers(1, 9, (3, LANES, length)) * np.array([1, 1, 0.3])[:, None, None]
    return *arrays, rng.integers(-2, length + 2, (LANES, 30)), rng.integers(0, 30, LANES)


@pytest.mark.parametrize("length", [3, 20])
def test_loops_agree_with_xla(length):
    def program(*given):
        return {name: played(change, *given) for name, change in CHANGES.items()}

    Both(program, *arguments(length)).agree(*arguments(length), ulps=64)


@pytest.mark.parametrize("length", [3, 20])
def test_where_a_loop_is_cut_changes_no_bit(length):
    def whole_and_cut(counts, sums, scales, arms, rounds):
        scale = scales[0]  # its product could be fused into an entry, but not into the array

        def play(first, end, carry):
            def step(t, carry):
                n, s, _ = carry
                pulled = jnp.arange(length) == arms[t]
                return n + pulled, s + jnp.where(pulled, 0.1 * t, 0), s / (scale * 3.7 - n)

            return lax.fori_loop(first, end, step, carry)

        start, end = (counts, sums, sums), rounds + 1
        return play(0, end, start), play(rounds, end, play(0, rounds, start))

    np.testing.assert_array_equal(
        *Both(whole_and_cut, *arguments(length)).native(*arguments(length))
    )


def test_a_pass_neither_divides_nor_adds_for_every_arm(monkeypatch):
    programs, finished = [], Rewriter.finished
    monkeypatch.setattr(
        Rewriter, "finished", lambda *given: programs.append(finished(*given)) or programs[-1]
    )
    Both(lambda *given: played(CHANGES["one arm"], *given), *arguments(20))
    (body,) = (step.params["body"] for step in programs[-1].steps if step.name == "while")
    for_all = [step.name for step in body.steps if step.outputs[0].size == 20]
    assert sorted(for_all) == ["add", "mul_add", *["set_entry"] * 4]  # just the index and its total

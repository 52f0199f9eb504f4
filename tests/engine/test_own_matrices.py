"""A user's policy may call LAPACK, on any number of cores."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np

from jbandit._jax.lapack import one_matrix_at_a_time

TEXTBOOK = """
import jax.numpy as jnp, numpy as np, jbandit as jb

class Textbook(jb.parts.ContextualPolicy):
    clips_to = -1, 1
    def init(self, setting, rng):
        return jnp.eye(20), jnp.zeros(20)
    def select_in(self, state, t, rows, rng):
        scaled = rows @ jnp.linalg.inv(state[0])
        return jnp.argmax(scaled @ state[1] + jnp.sqrt((scaled * rows).sum(1)))
    def update(self, state, seen, rng):
        x = seen.context[seen.arm]
        return state[0] + jnp.outer(x, x), state[1] + x * seen.reward

result = jb.simulate(Textbook(), jb.Linear(np.eye(20)[0], jb.Sphere(5)), horizon=200, runs=200)
print(float(result.regret[0, :, -1].mean()))
"""


def test_tiles_that_invert_matrices_side_by_side_finish():
    """Choosing at random loses about 52 there."""
    assert 25 < float(subprocess.check_output([sys.executable, "-c", TEXTBOOK], timeout=120)) < 40


def test_no_routine_gets_a_batch_and_each_gives_the_same_answer(x64):
    def routines(a):
        a = a @ a.T + jnp.eye(3)
        found = jnp.linalg.solve(a, a[0]), jnp.linalg.cholesky(a), jnp.linalg.eigvalsh(a)
        return *found, jnp.linalg.svdvals(a), jax.lax.map(lambda x: jnp.linalg.qr(x * a)[1], a[0])

    batched, a = jax.vmap(jax.vmap(routines)), np.random.default_rng(0).normal(size=(7, 11, 3, 3))
    looped = jax.jit(lambda a: one_matrix_at_a_time(lambda: batched(a)))
    for ours, theirs in zip(looped(a), batched(a), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12)
    calls = [line for line in looped.lower(a).as_text().splitlines() if "@lapack" in line]
    assert len(calls) >= 6 and not any("7x11" in line for line in calls)

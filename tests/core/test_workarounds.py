"""Each piece of `jbandit._jax` is still needed. When one of these fails, that piece can go."""

import jax
import jax.numpy as jnp
import pytest
from jax import lax

from jbandit._jax.fusion import cpu_options, stored


@pytest.mark.skipif(jax.__version_info__ >= (0, 11), reason="the lowest supported JAX decides")
def test_xla_still_copies_work_past_a_barrier_into_each_consumer(x64):
    def copies(keep):
        def twice(x):
            shared = keep(x ^ 12345)
            return shared + 1, (shared * 3)[::2]

        return jax.jit(twice).lower(jnp.arange(64)).compile().as_text().count(" xor(")

    assert copies(lax.optimization_barrier) > copies(stored) == 1


def test_xla_still_has_the_options_that_we_set():
    assert cpu_options()


def test_vmap_still_computes_both_branches_of_a_cond():
    halved = jax.vmap(lambda x: lax.cond(x > 0, lambda: x / 2, lambda: x))
    assert "cond[" not in str(jax.make_jaxpr(halved)(jnp.ones(2)))


@pytest.mark.filterwarnings("ignore:Explicitly requested dtype")
def test_64_bits_while_tracing_are_still_not_enough():
    def best(x):
        with jax.enable_x64(True):
            return jnp.argmax(jax.jit(lambda x: x.astype(float) * jnp.arange(2))(x))

    with pytest.raises(Exception, match=r"64"):
        jax.jit(jax.vmap(best))(jnp.ones((2, 2)))

"""Steering how XLA cuts a loop into kernels on a CPU. This changes speed, and never a result."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jbandit._jax.tracing import jit_by_code

STORED = "jbandit.stored"  # its name in a jaxpr, which no function of a user's can have


def _stored_together(*arrays: Array) -> tuple[Array, ...]:
    """Return these arrays of one shape, computed in one kernel and stored before any use.

    XLA on CPU otherwise copies cheap arithmetic into each consumer, a whole random generator
    included, and builds loops too long to pipeline. In JAX 0.10 it discards
    `lax.optimization_barrier` before it decides that, but it never fuses past a reduction with
    several results.
    """
    doubled = tuple(jnp.broadcast_to(x, (2, *x.shape)) for x in arrays)
    start = tuple(jnp.zeros((), x.dtype) for x in arrays)
    return lax.reduce(doubled, start, _either, (0,))


_stored_together.__name__ = STORED
stored_together = jax.jit(_stored_together)  # traced once for each shape, not at every use


def _either(a: tuple[Array, ...], b: tuple[Array, ...]) -> tuple[Array, ...]:
    # No `jnp.where` in any reducer: it lowers to a call, and JAX 0.10 then crashes while compiling
    # a reduction whose results go unused.
    return tuple(lax.select(x == 0, y, x) for x, y in zip(a, b, strict=True))


def stored(x: Array) -> Array:
    """Return x, computed once and stored; see `stored_together`."""
    return stored_together(x, jnp.zeros(x.shape, jnp.int8))[0]


@functools.cache
def compiled(function: Callable[..., Any], platform: str, consumes: tuple[str, ...] = ()) -> Any:
    """The jitted function. Options are per function, so JAX's own settings stay as they are."""
    options = cpu_options() if platform == "cpu" else None
    return jit_by_code(function, platform, donate_argnames=consumes, compiler_options=options)


@functools.cache
def cpu_options() -> dict[str, Any] | None:
    """Use wide vectors, and leave the cores to the tiles."""
    options = {
        "xla_cpu_prefer_vector_width": 512,
        "xla_cpu_experimental_ynn_fusion_type": "",  # its reductions are slow over a few arms
        "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    }
    try:
        jax.jit(lambda: 0, compiler_options=options).lower().compile()
    except jax.errors.JaxRuntimeError:  # a version of XLA that has dropped one of them
        return None
    return options

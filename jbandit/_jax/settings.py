"""Working inside a user's JAX program, whatever its settings and transformations."""

import concurrent.futures
import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import ParamSpec, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from jbandit.errors import InputError, warn

Given = ParamSpec("Given")
Value = TypeVar("Value")


@contextlib.contextmanager
def own_settings() -> Iterator[None]:
    """The JAX settings that jbandit is written for. They hold in this thread and block only.

    NaN and ∞ are ordinary values here: the index of an unobserved arm, or ε with no privacy.
    """
    with (
        jax.enable_x64(True),
        jax.numpy_dtype_promotion("standard"),
        jax.numpy_rank_promotion("allow"),
        jax.debug_nans(False),
        jax.debug_infs(False),
        jax.transfer_guard("allow"),
        jax.default_device(cpu) if (cpu := fallback_device()) else contextlib.nullcontext(),
    ):
        yield


def default_platform() -> str:
    """Where arrays are made now, which `jax.default_device` may have changed."""
    chosen = jax.config.values["jax_default_device"]
    return str(getattr(chosen, "platform", chosen) or jax.default_backend())


def has_float64() -> bool:
    return jnp.result_type(float) == jnp.float64


def require_float64(what: str = "call this") -> None:
    if not has_float64():
        raise InputError(f"jbandit computes in 64 bits: {what} inside `with jax.enable_x64(True)`")


def is_traced(tree: object) -> bool:
    """Whether some part of a pytree has no value yet, under `jit`, `vmap`, `scan` or `grad`."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def require_untraced(what: str, value: object) -> None:
    if is_traced(value):
        raise InputError(
            f"{what} cannot be traced: give plain Python numbers, from outside `jit` and `vmap` "
            "or through static_argnums, and loop over several values"
        )


def for_another_thread(work: Callable[Given, Value]) -> Callable[Given, Value]:
    """The work under `own_settings`, on the default device of the thread that asks."""
    device = jax.config.values["jax_default_device"]

    def run(*arguments: Given.args, **keywords: Given.kwargs) -> Value:
        with jax.default_device(device), own_settings():
            return work(*arguments, **keywords)

    return run


def outside_any_trace(work: Callable[[], Value]) -> Value:
    """Compute something now, even under a user's `jit`. JAX traces within one thread only."""
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        return pool.submit(for_another_thread(work)).result()


@functools.cache
def fallback_device() -> jax.Device | None:
    """The CPU, if JAX's default device cannot compute in float64, as Apple's GPUs cannot."""
    device = jax.local_devices()[0]
    # Trying a GPU would take most of its memory, even for a call that asks for the CPU.
    if device.platform in ("cpu", "gpu") or _has_float64(device):
        return None
    warn(f"{device.device_kind} has no float64, which jbandit needs; it uses the CPU instead")
    return jax.local_devices(backend="cpu")[0]


def _has_float64(device: jax.Device) -> bool:
    """Try the last bit and the range, both of which an emulation from two floats lacks."""
    numbers = np.array([1 + 2.0**-52, 1e300])
    try:
        with jax.enable_x64(True), jax.ensure_compile_time_eval():
            return np.array_equal(jax.device_put(numbers, device) * 2, numbers * 2)
    except (RuntimeError, TypeError, ValueError):
        return False

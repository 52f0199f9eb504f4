"""The order in which XLA adds floats up, as functions made of sums that go from first to last."""

import functools
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from jbandit._native.program import Variable

_WINDOW = 32  # of a sum
_BLOCK = 16  # of a running sum


def in_order(name: str, inputs: Sequence[Variable], params: dict[str, Any]) -> Any:
    """A function and its operands, to take the place of a step that needs another order."""
    if name in ("reduce_sum", "reduce_prod"):
        (x,), axes = inputs, params["axes"]
        if any(x.shape[axis] > _WINDOW for axis in axes):
            return functools.partial(_by_windows, name, axes), x
        if name == "reduce_sum" and x.step and x.step.name == "mul":
            return functools.partial(_of_products, axes), *x.step.inputs
    if name == "dot_general" and params["dimension_numbers"] == (((0,), (0,)), ((), ())):
        long = inputs[0].shape == inputs[1].shape == (inputs[0].size,) and inputs[0].size > _WINDOW
        return long and (lambda a, b: (a * b).sum(), *inputs)
    if name == "cumsum" and inputs[0].shape[params["axis"]] > _BLOCK and not params["reverse"]:
        return functools.partial(_by_blocks, params["axis"]), inputs[0]
    return None


def _by_windows(name: str, axes: Sequence[int], x: Array) -> Array:
    """Each window first. The axes are padded evenly at both ends."""
    windows = [min(n, _WINDOW) if axis in axes else 1 for axis, n in enumerate(x.shape)]
    spare = [-n % window for n, window in zip(x.shape, windows, strict=True)]
    x = jnp.pad(x, [(n // 2, n - n // 2) for n in spare], constant_values=int(name != "reduce_sum"))
    x = x.reshape([k for n, size in zip(x.shape, windows, strict=True) for k in (n // size, size)])
    reduce = getattr(lax, name)
    return reduce(reduce(x, tuple(range(1, x.ndim, 2))), axes)


def _of_products(axes: Sequence[int], a: Array, b: Array) -> Array:
    """Each product is rounded only with the sum."""
    a, b = jnp.broadcast_arrays(a, b)
    others = [axis for axis in range(a.ndim) if axis not in axes]
    return lax.dot_general(a, b, ((sorted(axes),) * 2, (others, others)))


def _by_blocks(axis: int, x: Array) -> Array:
    """The running sum within each block, plus that of the blocks before it."""
    x = jnp.moveaxis(x, axis, 0)
    flat = jnp.pad(x, [(0, -len(x) % _BLOCK)] + [(0, 0)] * (x.ndim - 1))
    within = lax.cumsum(flat.reshape(-1, _BLOCK, *x.shape[1:]), 1)
    before = jnp.concatenate([jnp.zeros_like(within[:1, -1]), lax.cumsum(within[:-1, -1], 0)])
    return jnp.moveaxis((within + before[:, None]).reshape(flat.shape)[: len(x)], 0, axis)

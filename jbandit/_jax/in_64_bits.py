"""A 64-bit computation inside a user's 32-bit program.

Entering `enable_x64` while tracing is not enough. JAX lowers and batches a program later, under
the user's setting, and some operations, `argmax` for one, are traced again then. A primitive of
our own gets to enter our settings at each of those stages.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
from jax import Array
from jax.extend.core import ClosedJaxpr, Jaxpr, Primitive, jaxpr_as_fun
from jax.interpreters import batching, mlir

from jbandit._jax.settings import own_settings

Value = TypeVar("Value")


class _In64Bits(Primitive):
    multiple_results = True

    def is_high(self, *_: object, **__: object) -> bool:
        """It has a lowering of its own, so JAX must not expand it under the user's setting."""
        return False


_primitive = _In64Bits("jbandit_in_64_bits")


def in_64_bits(function: Callable[..., Value], *arguments: Any) -> Value:
    """Call a function of pytrees, so that it stays in 64 bits under `jit` and `vmap`."""
    with own_settings():
        closed, shape = jax.make_jaxpr(function, return_shape=True)(*arguments)
        leaves = _primitive.bind(*closed.consts, *jax.tree.leaves(arguments), jaxpr=closed.jaxpr)
    return jax.tree.unflatten(jax.tree.structure(shape), leaves)


def _evaluate(*operands: Array, jaxpr: Jaxpr) -> list[Array]:
    constants = len(jaxpr.constvars)
    with own_settings():
        return jaxpr_as_fun(ClosedJaxpr(jaxpr, operands[:constants]))(*operands[constants:])


def _lower(context: Any, *operands: Any, jaxpr: Jaxpr) -> Any:
    with own_settings():
        return mlir.lower_fun(_evaluate)(context, *operands, jaxpr=jaxpr)


def _batch(operands: Sequence[Array], axes: Sequence[int | None], jaxpr: Jaxpr) -> Any:
    batched = jax.vmap(lambda *operands: _evaluate(*operands, jaxpr=jaxpr), tuple(axes))
    results = in_64_bits(batched, *operands)
    return results, [0] * len(results)


_primitive.def_impl(_evaluate)
_primitive.def_effectful_abstract_eval(
    lambda *_, jaxpr: ([result.aval for result in jaxpr.outvars], jaxpr.effects)
)
mlir.register_lowering(_primitive, _lower)
batching.primitive_batchers[_primitive] = _batch

"""Keeping batches of matrices from LAPACK, where they can hang the process.

On a CPU, jaxlib deals a large batch out to XLA's threads and waits for them, on one of those very
threads. Once as many such calls are under way as there are threads, none is left to do the work.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import jax
from jax import Array, lax
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, jaxpr_as_fun

Value = TypeVar("Value")

# Each with the number of axes that one entry of its first operand's batch has.
_ROUTINES = {"tridiagonal_solve": 1} | dict.fromkeys(
    ("cholesky", "eig", "eigh", "geqp3", "geqrf", "hessenberg", "householder_product", "lu"), 2
)
_ROUTINES |= dict.fromkeys(("ormqr", "qr", "schur", "svd", "triangular_solve", "tridiagonal"), 2)


def one_matrix_at_a_time(function: Callable[[], Value]) -> Value:
    """The function's value, with a loop in the place of each batched call."""
    closed, shape = jax.make_jaxpr(function, return_shape=True)()
    return jax.tree.unflatten(jax.tree.structure(shape), jaxpr_as_fun(_rewritten(closed))())


def _rewritten(thing: Any) -> Any:
    """The very same object, if it is no jaxpr or holds no such call."""
    if isinstance(thing, Jaxpr):
        steps = list(map(_step, thing.eqns))
        return thing if _same(steps, thing.eqns) else thing.replace(eqns=steps)
    if isinstance(thing, ClosedJaxpr) and (jaxpr := _rewritten(thing.jaxpr)) is not thing.jaxpr:
        return ClosedJaxpr(jaxpr, thing.consts)
    return thing


def _step(step: JaxprEqn) -> JaxprEqn:
    shapes = [x.aval for x in step.invars]
    if (rank := _ROUTINES.get(step.primitive.name)) is None:
        old, structure = jax.tree.flatten(step.params)
        new = list(map(_rewritten, old))
        return step if _same(new, old) else step.replace(params=jax.tree.unflatten(structure, new))
    if not (batch := len(shapes[0].shape) - rank):  # type: ignore[attr-defined]
        return step

    def looped(axes: int, operands: list[Array]) -> Any:
        if axes:
            return lax.map(functools.partial(looped, axes - 1), operands)
        return step.primitive.bind(*operands, **step.params)

    (call,) = jax.make_jaxpr(jax.jit(lambda *operands: looped(batch, list(operands))))(*shapes).eqns
    return step.replace(primitive=call.primitive, params=call.params)


def _same(first: list[Any], second: list[Any]) -> bool:
    return all(a is b for a, b in zip(first, second, strict=True))

"""Choosing between pytrees inside a batch of runs."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import custom_vmap

Tree = TypeVar("Tree")

_straight = contextvars.ContextVar("straight", default=False)


def choose(condition: Array, yes: Tree, no: Tree) -> Tree:
    """`jnp.where` over two pytrees."""
    return jax.tree.map(lambda a, b: a if a is b else jnp.where(condition, a, b), yes, no)


def when(condition: Array, change: Callable[[Tree], Tree], tree: Tree) -> Tree:
    """`change(tree)` if the condition holds, else `tree`: for work that is rarely needed.

    Under `vmap`, `lax.cond` computes both branches for every run in every round. A loop of at
    most one pass is skipped unless some run needs it.
    """
    if _straight.get():
        return choose(condition, change(tree), tree)
    return _once_if(condition, change, tree)


def rarely(condition: Array, change: Callable[[Tree], Tree], tree: Tree) -> Tree:
    """As `when`, for work so heavy that even a GPU does well to ask the host whether to skip it.

    The work must read its inputs from the tree. XLA moves what it finds to be the same in every
    pass out of the loop, where it is never skipped, and the barrier hides that from it.
    """
    return _once_if(condition, lambda tree: change(lax.optimization_barrier(tree)), tree)


def _once_if(condition: Array, change: Callable[[Tree], Tree], tree: Tree) -> Tree:
    return lax.while_loop(
        lambda carry: carry[0],
        lambda carry: (jnp.zeros_like(condition), change(carry[1])),
        (condition, tree),
    )[1]


def when_any(condition: Array, change: Callable[[Tree], Tree], tree: Tree) -> Tree:
    """`change(tree)` in every run of a batch, if any needs it. It must do the others no harm."""
    return lax.cond(_in_any_run(condition), change, lambda tree: tree, tree)


@custom_vmap
def _in_any_run(condition: Array) -> Array:
    return condition.any()


_in_any_run.def_vmap(lambda lanes, batched, condition: (_in_any_run(condition), False))


@contextlib.contextmanager
def without_skipping() -> Iterator[None]:
    """Trace `when` as straight code. To skip work, a GPU must ask the host, which costs more."""
    token = _straight.set(True)
    try:
        yield
    finally:
        _straight.reset(token)

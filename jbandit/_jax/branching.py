"""Choosing between pytrees inside a batch of runs."""

import inspect
import traceback
from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import custom_vmap

from jbandit._jax.haste import loop

Tree = TypeVar("Tree")


def choose(condition: Array, yes: Tree, no: Tree) -> Tree:
    """`jnp.where` over two pytrees."""
    return jax.tree.map(lambda a, b: a if a is b else jnp.where(condition, a, b), yes, no)


def when(condition: Array, change: Callable[[Tree], Tree], tree: Tree) -> Tree:
    """`change(tree)` if the condition holds, else `tree`: for work that is rarely needed.

    Under `vmap`, `lax.cond` computes both branches for every run in every round. A loop of at
    most one pass is skipped unless some run needs it.
    """
    return _once_if(condition, change, tree, rare=False)


def rarely(condition: Array, change: Callable[[Tree], Tree], tree: Tree) -> Tree:
    """As `when`, for work so heavy that a GPU does it only now and then, for the runs that wait.

    The work must read its inputs from the tree. XLA moves what it finds to be the same in every
    pass out of the loop, where it is never skipped, and the barrier hides that from it.
    """
    return _once_if(condition, lambda tree: change(lax.optimization_barrier(tree)), tree, rare=True)


def _once_if(condition: Array, change: Callable[[Tree], Tree], tree: Tree, rare: bool) -> Tree:
    return loop(
        lambda carry: carry[0],
        lambda carry: (jnp.zeros_like(condition), change(carry[1])),
        (condition, tree),
        passes=0 if rare else 1,
        at_most=1,
    )[1]


def when_any(condition: Array, change: Callable[[Tree], Tree], tree: Tree) -> Tree:
    """`change(tree)` in every run of a batch, if any needs it. It must do the others no harm."""
    return lax.cond(_in_any_run(condition), change, lambda tree: tree, tree)


@custom_vmap
def _in_any_run(condition: Array) -> Array:
    return condition.any()


_in_any_run.def_vmap(lambda lanes, batched, condition: (_in_any_run(condition), False))


def enclosing_loops() -> int:
    """How many of JAX's loops and maps are tracing the caller, not counting those of one pass."""
    count = 0
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code.co_name in ("scan", "while_loop", "vmap_f"):
            count += frame.f_globals["__name__"].startswith("jax.")
        count -= frame.f_code is _once_if.__code__
    return count

"""Running a function with no loop whose length depends on data.

A GPU asks the host before each pass of such a loop. So a loop may say how many passes are nearly
always enough. `hastily` makes just those, and says whether they were. Where they were not, its
result must be thrown away, so nothing that is kept depends on that number.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.extend.core import JaxprEqn, Literal, jaxprs_in_params

Tree = TypeVar("Tree")

# Each primitive that only calls a jaxpr, and the parameter that holds it.
CALLS = {
    "jit": "jaxpr",
    "closed_call": "call_jaxpr",
    "custom_jvp_call": "call_jaxpr",
    "custom_vjp_call": "call_jaxpr",
    "custom_vmap_call": "call",
}


def loop(
    test: Callable[[Tree], Array],
    body: Callable[[Tree], Tree],
    start: Tree,
    *,
    passes: int,
    at_most: int | None = None,
) -> Tree:
    """`lax.while_loop`, which mostly ends within `passes`, and all but always within `at_most`."""
    with jax.named_scope(f"loop_of_{passes}_to_{at_most or passes}"):  # which `vmap` keeps
        return lax.while_loop(test, body, start)


def counted(
    times: Array | int, body: Callable[[Array, Tree], Tree], start: Tree, *, passes: int
) -> Tree:
    """`lax.fori_loop` from 0, likewise."""

    def step(carry: tuple[Array, Tree]) -> tuple[Array, Tree]:
        return carry[0] + 1, body(*carry)

    return loop(
        lambda carry: carry[0] < times, step, (jnp.zeros_like(times), start), passes=passes
    )[1]


def hastily(function: Callable[[], Tree], *, thorough: bool) -> tuple[Tree, Array]:
    """The function's value, and whether that is right. `thorough` loops make more passes."""
    closed, shape = jax.make_jaxpr(function, return_shape=True)()
    results, sure = _run(closed, [], thorough)
    return jax.tree.unflatten(jax.tree.structure(shape), results), sure


def _run(closed: Any, inputs: Sequence[Any], thorough: bool) -> tuple[list[Any], Array]:
    jaxpr, sure = getattr(closed, "jaxpr", closed), jnp.array(True)
    given = [*getattr(closed, "consts", ()), *inputs]
    found = dict(zip([*jaxpr.constvars, *jaxpr.invars], given, strict=True))

    def read(atom: Any) -> Any:
        return atom.val if isinstance(atom, Literal) else found[atom]

    for step in jaxpr.eqns:
        operands, name, right = list(map(read, step.invars)), step.primitive.name, None
        if name in CALLS:
            results, right = _run(step.params[CALLS[name]], operands, thorough)
        elif name == "cond":
            branches = [_run(one, operands[1:], thorough) for one in step.params["branches"]]
            results, right = jax.tree.map(lambda *x, n=operands[0]: lax.select_n(n, *x), *branches)
        elif _mark(step) and not _waits(step):
            results, right = _passes(step, operands, thorough)
        else:
            results = step.primitive.bind(*operands, **step.params)
            results = results if step.primitive.multiple_results else [results]
        found.update(zip(step.outvars, results, strict=True))
        sure = sure if right is None else sure & right
    return list(map(read, jaxpr.outvars)), sure


def _mark(step: JaxprEqn) -> tuple[int, ...]:
    found = re.search(r"loop_of_(\d+)_to_(\d+)", str(step.source_info.name_stack))
    return tuple(map(int, found.groups())) if found and step.primitive.name == "while" else ()


def _waits(step: JaxprEqn) -> bool:
    """Whether it is or holds a loop with no mark. Such a loop is better left to skip its work."""
    inner = (x for jaxpr in jaxprs_in_params(step.params) for x in jaxpr.eqns)
    return (step.primitive.name == "while" and not _mark(step)) or any(map(_waits, inner))


def _passes(step: JaxprEqn, operands: list[Any], thorough: bool) -> tuple[list[Any], Array]:
    params, passes = step.params, _mark(step)[thorough]
    split, end = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]

    def goes_on(carry: list[Any]) -> tuple[Array, Array]:
        """Under `vmap`, that is a flag for each entry of the carry's first axes."""
        (flags,), right = _run(params["cond_jaxpr"], operands[:split] + carry, thorough)
        return jnp.asarray(flags), right

    def one_pass(_: Any, carry: tuple[list[Any], Array]) -> tuple[list[Any], Array]:
        (before, sure), (flags, known) = carry, goes_on(carry[0])
        after, right = _run(params["body_jaxpr"], operands[split:end] + before, thorough)
        pairs = zip(map(jnp.asarray, after), before, strict=True)
        kept = [jnp.where(flags.T, a.T, b.T).T for a, b in pairs]
        return kept, sure & known & (right | ~flags.any())

    carry = list(map(jnp.asarray, operands[end:])), jnp.array(True)
    if passes:
        carry = one_pass(0, carry) if passes == 1 else lax.fori_loop(0, passes, one_pass, carry)
    flags, known = goes_on(carry[0])
    return carry[0], carry[1] & known & ~flags.any()

"""Small random programs give XLA's answer in the kernel, or are refused."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.extend.core import ClosedJaxpr

from jbandit._native import Kernel, Unsupported
from tests.native.compare import LANES, Both

pytestmark = pytest.mark.usefixtures("x64")

# Each takes two rows of small whole numbers and an index, so that no rounding can differ.
STEPS = [
    lambda a, b, i: a * b - a,
    lambda a, b, i: jnp.where(a > b, a, -b) * (a != 0),
    lambda a, b, i: a // (abs(b) + 1) + a**2,
    lambda a, b, i: a.at[i].set(b[0]),
    lambda a, b, i: a.at[i].apply(lambda x: 3 * x + 1),
    lambda a, b, i: a.at[b.astype(int)].apply(jnp.negative),
    lambda a, b, i: a.at[b.astype(int)].add(a, mode="clip"),
    lambda a, b, i: a.at[i].max(b[i]).at[1::2].multiply(2),
    lambda a, b, i: a.at[b.astype(int)].get(mode="fill", fill_value=7),
    lambda a, b, i: jnp.roll(a, i)[::-1],
    lambda a, b, i: jnp.sort(a, descending=True) + jnp.argsort(b),
    lambda a, b, i: lax.cumsum(a, reverse=True) + lax.cummax(b),
    lambda a, b, i: a - a.argmax() + b.min() * (a @ b),
    lambda a, b, i: jnp.outer(a, b).T.sum(0) + jnp.tril(jnp.outer(b, b)).max(1),
    lambda a, b, i: jnp.pad(jnp.diff(a), (1, 0), constant_values=2),
    lambda a, b, i: lax.dynamic_update_slice(a, b[:2], (i,)),
    lambda a, b, i: jnp.bincount(abs(a).astype(int), b, length=len(a)),
    lambda a, b, i: lax.cond(i > 1, jnp.add, lambda a, b: b[::-1], a, b),
    lambda a, b, i: lax.fori_loop(0, i, lambda n, x: x.at[n].add(b[n]), a),
    lambda a, b, i: lax.scan(lambda c, x: (c + x, c), b[0], a, reverse=True)[1],
    lambda a, b, i: lax.switch(i, [jnp.sign, jnp.abs, jnp.flip], a),
]


@pytest.mark.parametrize("seed", range(10))
def test_a_random_program_agrees_with_xla(seed):
    rng = np.random.default_rng(seed)
    chosen, length = rng.permutation(len(STEPS))[:9], (5, 17)[seed % 2]
    sources = [rng.integers(n + 2, size=2) for n in range(len(chosen))]

    def program(a, b, i):
        rows = [a, b]
        for step, (first, second) in zip(chosen, sources, strict=True):
            rows.append(lax.rem(STEPS[step](rows[first], rows[second], i), 11.0))
        return rows

    rows = rng.integers(-6, 7, (2, LANES, length)).astype(float)
    arguments = *rows, rng.integers(-2, length + 2, LANES)
    Both(program, *arguments, width=1 if seed % 4 == 1 else 8).agree(*arguments)


def test_products_of_a_lone_lane_agree_with_xla():
    def products(a, b, i):
        window = a[i] - jnp.outer(b[0], b[1] @ a[i])
        return a @ b[0], a @ a, a.mT @ b[0], jnp.einsum("kij,ki->kj", a, b), a.at[i].set(window)

    rng = np.random.default_rng(0)
    a, b = rng.integers(-6, 7, (LANES, 3, 19, 19)), rng.integers(-6, 7, (LANES, 3, 19))
    arguments = 1.0 * a, 1.0 * b, rng.integers(-1, 5, LANES)
    Both(products, *arguments, width=1).agree(*arguments)


def test_every_rule_refuses_a_parameter_that_it_does_not_know():
    row, tried = jnp.ones(5), set()
    for step in STEPS:
        closed = jax.make_jaxpr(step)(row, row, 1)
        for place, equation in enumerate(closed.eqns):
            if (name := equation.primitive.name) not in ("jit", *tried):
                tried.add(name)
                steps = list(closed.eqns)
                steps[place] = equation.replace(params=equation.params | {"novel": 1})
                changed = ClosedJaxpr(closed.jaxpr.replace(eqns=steps), closed.consts)
                with pytest.raises(Unsupported, match=f"{name} with the parameter novel"):
                    Kernel(changed, [True] * 3)
    assert {"scatter", "gather", "mul", "while", "scan", "cond", "dot_general"} <= tried

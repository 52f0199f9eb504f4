"""Each primitive of the kernel gives XLA's answer, but for rounding."""

import itertools
import operator

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from jax import lax
from jax.extend.core import jaxprs_in_params

from jbandit._native import arithmetic, functions, indexing, reductions
from tests.native.compare import LANES, Both, edges, numbers

pytestmark = pytest.mark.usefixtures("x64")

TYPES = [
    "bool",
    "int8",
    "uint8",
    "int16",
    "int32",
    "uint32",
    "int64",
    "uint64",
    "float32",
    "float64",
]


def elementwise(a, b):
    kind, two = a.dtype.kind, "eq ne lt le gt ge max min"
    one = {"f": "neg abs sign floor ceil round is_finite square", "b": "bitwise_not"}.get(
        kind, "sign bitwise_not population_count" + " neg abs" * (kind == "i")
    )
    two += " add sub mul div rem" * (kind != "b")
    two += " bitwise_and bitwise_or bitwise_xor" * (kind != "f")
    two += " shift_left shift_right_logical shift_right_arithmetic" * (kind in "iu")
    found = {name: getattr(lax, name)(a) for name in one.split()}
    found |= {name: getattr(lax, name)(a, b) for name in two.split()}
    found |= {f"to {other}": lax.convert_element_type(a, other) for other in TYPES}
    found["where"] = jnp.where(a > b, a, b)
    found["of three"] = lax.select_n((a > b).astype("int32") + (a >= b), a, b, lax.min(a, b))
    if kind != "b":
        found["clamp"] = lax.clamp(a, b, a * a)
    if kind == "f":
        found["to even"] = jnp.round(a)
        found["sign of zero"] = jnp.signbit(jnp.where(a == b, lax.max(a, b), 0))
        found["total order"] = [p.bind(a, b) for p in (lax.lt_to_p, lax.le_to_p, lax.eq_to_p)]
    elif kind != "b":
        found["powers"] = a**0, a**3, a**6, a // b, a % b
    return found


@pytest.mark.parametrize("dtype", TYPES)
def test_elementwise(dtype):
    a, b = np.array(list(itertools.product(edges(dtype), repeat=2)), dtype).T
    both = Both(elementwise, a, b)
    both.agree(a, b)

    @given(numbers(dtype), numbers(dtype))
    def holds(a, b):
        both.agree(*(np.resize(x, len(edges(dtype)) ** 2) for x in (a, b)))

    holds()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_functions(dtype):
    names = [k for k, (types, _) in functions.FUNCTIONS.items() if np.dtype(dtype).char in types]
    rng = np.random.default_rng(0)
    spread = (
        rng.uniform(-1, 1, 30_000),
        rng.normal(0, 300, 9000),
        1 - 10 ** rng.uniform(-16, 0, 9000),
    )
    x = np.concatenate([*spread, edges(dtype)]).astype(dtype)
    for name in names:
        operands = [x, rng.permutation(x)][: 1 + (name == "pow")]
        Both(getattr(lax, name), *operands).agree(*operands, ulps=1024)


FORMULAS = {
    "products in sums": lambda a, b, c: (a * b + c, a * b - c, c - a * a, a * c + b * b),
    "product used twice": lambda a, b, c: (a * b + c) / (a * b),
    "powers": lambda a, b, c: (a**2.0, b**-1.0, c**3.0, a**5, b**-2, a**0.5, 2.0**c),
    "times a flag": lambda a, b, c: a * (b > c),
    "gradient": jax.grad(lambda a, b, c: jnp.maximum(a * b, a) + jnp.abs(a) * c),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_a_formula_keeps_its_value_when_it_is_rewritten(name):
    operands = np.random.default_rng(0).normal(size=(3, 2000))
    if name == "times a flag":
        operands[0, ::2] = np.inf
    Both(FORMULAS[name], *operands).agree(*operands, ulps=1024, within=1e-11)


TABLES = [(np.arange(90).reshape(6, 3, 5) % 7).astype(kind) for kind in (float, np.int32, bool)]


def moved(x, i):
    """`x` is a matrix, and `i` has three indices that may be anything."""
    (rows, columns), row = x.shape, x[0]
    found = {
        "reshape": (x.reshape(columns, rows), x.reshape(-1, order="F"), x[None, :, None].squeeze()),
        "transpose": jnp.stack([x, -x], 1).transpose(2, 0, 1),
        "slice": (x[1:, ::2], x[::-1], x[:0]),
        "broadcast": (jnp.broadcast_to(x[:, :1], (3, rows, columns)), jnp.tile(x, (2, 1))),
        "iota": (jnp.arange(columns) + x, jnp.eye(rows, columns)),
        "joined": (jnp.concatenate([x, x[:0], x[:1]]), jnp.roll(row, i[0] % 7)),
        "parted": (jnp.split(x, [1], axis=1), jnp.unstack(x)),
        "pad": lax.pad(x, x[0, 0], [(1, -1, 0), (-1, 2, 1)]),
        "dynamic slice": lax.dynamic_slice(x, (i[0], i[1]), (1, 2)),
        "dynamic update": lax.dynamic_update_slice(x, x[:1, :2], (i[0], i[1])),
        "along": jnp.take_along_axis(x, jnp.resize(i, (rows, 1)), 1),
        "table": (np.arange(300.0).reshape(3, 100)[0] * 2 + jnp.zeros(()))[i],
        "table's rows": [jnp.asarray(table)[i[0]] for table in TABLES],
        "many from few": (row[:3][np.arange(20) % 3], x.diagonal()),
        "barrier": lax.optimization_barrier(x + 1),
    }
    for mode in ("clip", "fill"):
        found[mode] = [x.at[at].get(mode=mode) for at in (i[0], (i[0], i[1]), np.s_[:, i], (i, i))]
    for mode, how in itertools.product(
        ("clip", "drop"), ("set", "add", "subtract", "multiply", "min", "max")
    ):
        places = (i[0], i[1]), i[2], np.s_[:, i]
        found[f"{how} {mode}"] = [getattr(x.at[at], how)(row[1], mode=mode) for at in places]
    found["apply"] = x.at[i[0]].apply(lambda y: 2 * y + 1), x.at[i[0], i[1]].apply(jnp.negative)
    return found


@pytest.mark.parametrize(
    ("shape", "index"), [((2, 3), "int64"), ((4, 9), "int32"), ((5, 30), "int64")]
)
def test_indexing(shape, index):
    x, i = np.zeros((LANES, *shape), np.int32), np.zeros((LANES, 3), index)
    both = Both(moved, x, i)

    @settings(max_examples=50)
    @given(numbers(index, (3,), near=shape[1] + 2))
    def holds(i):
        both.agree(np.random.default_rng(0).integers(-99, 99, x.shape, x.dtype), i)

    holds()


def combined(x):
    found = {
        how: [getattr(x, how)(), getattr(x, how)(1)] for how in ("max", "min", "argmax", "argmin")
    }
    found |= {how: getattr(x, how)(1) for how in ("sum", "prod", "cumsum", "sort", "argsort")}
    found["running"] = lax.cummax(x, 1, reverse=True), lax.cummin(x, 1), lax.cumprod(x, 0)
    found["flags"] = (x > 0).any(0), (x > 0).all(1), lax.reduce_xor(x > 0, (1,))
    found["two keys"] = lax.sort((x[0] > 0, x[1], jnp.arange(x.shape[1])), num_keys=2)
    found["own"] = lax.reduce((x > 0, x < 0), (False, True), _or_and, (1,))
    found["searched"] = jnp.searchsorted(jnp.arange(9), x[0, :2])
    return found


def _or_and(a, b):
    return operator.or_(a[0], b[0]), operator.and_(a[1], b[1])


@pytest.mark.parametrize(
    ("dtype", "shape"), [("float64", (2, 5)), ("int64", (2, 5)), ("float64", (3, 40))]
)
def test_reductions(dtype, shape):
    x = np.random.default_rng(0).normal(0, 3, (LANES, *shape)).astype(dtype)
    both = Both(combined, x)
    both.agree(x, ulps=64, within=1e-12)

    @settings(max_examples=50)
    @given(numbers(dtype, shape, near=2))
    def holds(x):
        small = np.where(abs(x) < 3, x.round(), x)  # whose sums are exact in any order
        both.agree(np.where(np.isfinite(x) & (abs(x) >= 3), 1, small) if dtype == "float64" else x)

    holds()


def products(a, b):
    whole = (9 * a).astype(int)
    return (
        a[0] @ b[0].T,
        jnp.einsum("bik,bjk->bij", a, b),
        whole[0].T @ whole[1],
        (a[0] > 0.9) @ (b[0, 0] > 0.9),
    )


def test_matrix_products_agree_but_for_the_order_of_their_sums():
    a, b = np.random.default_rng(0).uniform(size=(2, LANES, 2, 4, 7))
    Both(products, a, b).agree(a, b, ulps=7)


def test_these_tests_reach_every_rule():
    def names(jaxpr):
        for equation in jaxpr.eqns:
            yield equation.primitive.name
            for inner in jaxprs_in_params(equation.params):
                yield from names(inner)

    x, cube = jnp.ones((2, 3)), jnp.ones((2, 2, 2))
    calls = [(elementwise, 1.0, 1.0), (elementwise, 1, 1), (moved, x, jnp.arange(3)), (combined, x)]
    calls += [(products, cube, cube), (FORMULAS["gradient"], 1.0, 1.0, 1.0)]
    reached = {name for f, *given in calls for name in names(jax.make_jaxpr(f)(*given))}
    rules = {*arithmetic.OPERATIONS, *indexing.RULES, *indexing.UPDATES, *reductions.RULES}
    assert rules - reached == {"mul_add", "mul_sub", "sub_mul", "set_entry"}  # made by rewriting

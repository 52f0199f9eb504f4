"""Running one function under XLA and in the kernel, on inputs that include every edge."""

import jax
import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from jbandit._jax.fusion import cpu_options
from jbandit._native import Kernel

LANES = 11  # not a whole number of vectors


def edges(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        sizes = [0, 0.5, 1, 1.5, 2.5, 709.7, 2.0**31, 2.0**63, 2.0**64, info.tiny, info.max, np.inf]
        return np.array([*sizes, *np.negative(sizes), np.nan], dtype)
    info = np.iinfo(dtype)
    some = [0, 1, 2, -1, -2, info.bits - 1, info.bits, info.min, info.max, info.max // 2 + 1]
    return np.array([x for x in some if info.min <= x <= info.max], dtype)


def numbers(dtype, shape=(), near=None):
    """Arrays for all lanes. `near` favours small whole numbers, such as indices."""
    more = {"allow_subnormal": False} if np.dtype(dtype).kind == "f" else {}
    each = arrays.from_dtype(np.dtype(dtype), **more) | st.sampled_from(edges(dtype).tolist())
    if near:
        each = st.one_of(*[st.integers(-near * (np.dtype(dtype).kind != "u"), near)] * 2, each)
    return arrays.arrays(dtype, (LANES, *shape), elements=each, fill=each)


class Both:
    """`function` for each lane. The arguments at the positions in `shared` have no lane axis."""

    def __init__(self, function, *example, shared=(), **options):
        self.mapped = [n not in shared for n in range(len(example))]
        axes = [0 if own else None for own in self.mapped]
        lone = [x[0] if own else x for x, own in zip(example, self.mapped, strict=True)]
        traced = jax.jit(function).trace(*lone)
        jaxpr, self.structure = traced.lojax.jaxpr, traced.out_tree
        self.kernel = Kernel(jaxpr, self.mapped, **options)
        self.xla = jax.jit(jax.vmap(function, axes), compiler_options=cpu_options())

    def native(self, *arguments):
        lanes = len(arguments[self.mapped.index(True)])
        return jax.tree.unflatten(self.structure, self.kernel(lanes, *arguments))

    def agree(self, *arguments, ulps=0, within=0):
        expected = jax.tree.leaves_with_path(self.xla(*arguments))
        for (name, theirs), ours in zip(
            expected, jax.tree.leaves(self.native(*arguments)), strict=True
        ):
            assert ours.dtype == theirs.dtype, name
            if ulps and ours.dtype.kind == "f":
                tolerance = ulps * np.finfo(ours.dtype).eps
                np.testing.assert_allclose(ours, theirs, tolerance, within, err_msg=str(name))
            else:
                np.testing.assert_array_equal(ours, theirs, str(name))

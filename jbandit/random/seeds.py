"""From a seed or a JAX key to the two words that all of an experiment's randomness comes from."""

import itertools
from collections.abc import Iterator
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit._jax.settings import is_traced
from jbandit.errors import InputError
from jbandit.limits import MAX_SEED, whole_number

Key: TypeAlias = int | np.integer | Array


def root_words(key: Key) -> tuple[Array, Array]:
    """A whole number gives the same words whether or not it is traced."""
    if isinstance(key, jax.Array | np.ndarray):
        typed = jax.dtypes.issubdtype(key.dtype, jax.dtypes.prng_key)
        if key.shape == () if typed else (key.shape, key.dtype) == ((2,), np.uint32):
            first, second = jax.random.bits(key, (2,), jnp.uint32)
            return first, second
        if typed or key.shape or not jnp.issubdtype(key.dtype, jnp.integer):
            raise InputError(f"expected one seed or one JAX key, not {key.dtype}{list(key.shape)}")
        if is_traced(key):
            return _seed_sequence(jnp.asarray(key, jnp.uint64))
        key = key.item()
    first, second = np.random.SeedSequence(
        whole_number("the seed", key, 0, MAX_SEED)
    ).generate_state(2)
    return first, second


def _seed_sequence(seed: Array) -> tuple[Array, Array]:
    """NumPy's `SeedSequence(seed).generate_state(2)`, which is O'Neill's seed_seq, for a tracer."""

    def constants(value: int, factor: int) -> Iterator[tuple[np.uint32, np.uint32]]:
        while True:
            yield np.uint32(value), np.uint32(value := value * factor % 2**32)

    def fold(word: Array) -> Array:
        return word ^ word >> 16

    def hashed(word: Array, source: Iterator[tuple[np.uint32, np.uint32]]) -> Array:
        mask, factor = next(source)
        return fold((word ^ mask) * factor)

    entering, leaving = constants(0x43B0D7E5, 0x931E8875), constants(0x8B51F9DD, 0x58F38DED)
    words = seed, seed >> 32, 0 * seed, 0 * seed
    pool = [hashed(word.astype(jnp.uint32), entering) for word in words]
    for source, target in itertools.permutations(range(4), 2):
        stirred = np.uint32(0x4973F715) * hashed(pool[source], entering)
        pool[target] = fold(np.uint32(0xCA01F9DD) * pool[target] - stirred)
    return hashed(pool[0], leaving), hashed(pool[1], leaving)

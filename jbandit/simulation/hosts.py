"""Sharing lanes among the processes of `jax.distributed`: each takes every n-th lane."""

import jax
import numpy as np
from jax.experimental import multihost_utils

from jbandit.core.tracing import own_settings


def my_lanes(lanes: int) -> np.ndarray:
    """Which of a job's lanes this process plays, as booleans."""
    return np.arange(lanes) % jax.process_count() == jax.process_index()


def gather(arrays: list[np.ndarray]) -> None:
    """Fill in the other processes' lanes of each array, in one collective call."""
    count = jax.process_count()
    if count == 1:
        return

    def my_share(array: np.ndarray) -> np.ndarray:
        lanes = np.arange(jax.process_index(), len(array) + -len(array) % count, count)
        return array.take(lanes, axis=0, mode="clip")

    with own_settings():
        gathered = multihost_utils.process_allgather([my_share(array) for array in arrays])
    for array, shares in zip(arrays, gathered, strict=True):
        array[:] = shares.swapaxes(0, 1).reshape(-1, *array.shape[1:])[: len(array)]


def all_agree(flag: bool) -> bool:
    """Whether the flag is set in every process. It waits for all of them."""
    return flag if jax.process_count() == 1 else bool(multihost_utils.process_allgather(flag).all())

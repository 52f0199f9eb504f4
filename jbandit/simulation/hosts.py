"""Sharing lanes among the processes of `jax.distributed`: each takes every n-th lane."""

import itertools

import jax
import numpy as np
from jax.experimental import multihost_utils

from jbandit.core.tracing import own_settings

_PATIENCE_MS = 2**31 - 1  # 24 days
_meetings = itertools.count()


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

    for array, shares in zip(arrays, _from_all(list(map(my_share, arrays))), strict=True):
        array[:] = shares.swapaxes(0, 1).reshape(-1, *array.shape[1:])[: len(array)]


def all_agree(flag: bool) -> bool:
    """Whether the flag is set in every process. It waits for all of them."""
    return flag if jax.process_count() == 1 else bool(_from_all([np.array(flag)])[0].all())


def _from_all(arrays: list[np.ndarray]) -> list[np.ndarray]:
    """Every process's arrays, however late the last one comes.

    Gloo waits 30 seconds to connect and XLA 30 minutes for a collective, and then both give up.
    So the processes first meet at the coordinator, which waits as long as all of them are alive.
    """
    from jax._src.distributed import global_state  # JAX has no public barrier with a timeout

    if global_state.client:
        global_state.client.wait_at_barrier(f"jbandit-{next(_meetings)}", _PATIENCE_MS)
    with own_settings():
        return multihost_utils.process_allgather(arrays)

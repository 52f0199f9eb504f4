"""The two engines."""

import dataclasses
import functools
from collections.abc import Callable

import jax
from jax import Array

from jbandit.core.limits import MAX_HORIZON, MAX_ROUNDS
from jbandit.engine import leap, rounds
from jbandit.engine.batch import Batch, Progress, Slice


@dataclasses.dataclass(frozen=True)
class Engine:
    name: str
    start: Callable[[Batch, Array], Progress]
    advance: Callable[[Batch, Progress, Array, Array], Slice]
    max_horizon: int


ROUNDS = Engine("rounds", rounds.start, rounds.advance, MAX_ROUNDS)
LEAP = Engine("leap", leap.start, leap.advance, MAX_HORIZON)


@functools.partial(jax.jit, static_argnames="engine")
def play_through(engine: Engine, batch: Batch, checkpoints: Array) -> Slice:
    """Play to the last checkpoint in one go, as a pure function."""
    return engine.advance(batch, engine.start(batch, checkpoints), checkpoints, checkpoints[-1])

"""The two engines."""

import dataclasses
import functools
from collections.abc import Callable

import jax
from jax import Array

from jbandit.engine import leaps, rounds
from jbandit.engine.lanes import Lanes, Progress, Slice
from jbandit.limits import MAX_HORIZON, MAX_ROUNDS


@dataclasses.dataclass(frozen=True)
class Engine:
    name: str
    start: Callable[[Lanes, Array], Progress]
    advance: Callable[[Lanes, Progress, Array, Array], Slice]
    max_horizon: int


ROUNDS = Engine("rounds", rounds.start, rounds.advance, MAX_ROUNDS)
LEAP = Engine("leap", leaps.start, leaps.advance, MAX_HORIZON)


@functools.partial(jax.jit, static_argnames="engine")
def play_through(engine: Engine, lanes: Lanes, checkpoints: Array) -> Slice:
    """Play to the last checkpoint in one go, as a pure function."""
    return engine.advance(lanes, engine.start(lanes, checkpoints), checkpoints, checkpoints[-1])

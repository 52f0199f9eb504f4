"""The two engines."""

import dataclasses
import functools
from collections.abc import Callable

from jax import Array

from jbandit._jax.tracing import jit_by_code
from jbandit.engine import leaps, rounds
from jbandit.engine.lanes import Lanes, Progress, Slice
from jbandit.limits import MAX_HORIZON, MAX_ROUNDS


@dataclasses.dataclass(frozen=True)
class Engine:
    name: str
    start: Callable[[Lanes, Array], Progress]
    advance: Callable[[Lanes, Progress, Array, Array], Slice]
    max_horizon: int
    in_step: bool  # whether all lanes are always in the same round


ROUNDS = Engine("rounds", rounds.start, rounds.advance, MAX_ROUNDS, in_step=True)
LEAP = Engine("leap", leaps.start, leaps.advance, MAX_HORIZON, in_step=False)


@functools.partial(jit_by_code, static_argnames="engine")
def play_through(engine: Engine, lanes: Lanes, checkpoints: Array, budget: Array) -> Slice:
    """Play to the last checkpoint in one go, as a pure function, but for at most so many steps."""
    return engine.advance(lanes, engine.start(lanes, checkpoints), checkpoints, budget)

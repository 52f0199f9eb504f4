"""What an engine hands back after each slice of work."""

from typing import Any

from jax import Array

from jbandit.core.record import Record
from jbandit.engine.game import Run


class Progress(Record):
    """A batch on its way through a list of stops: the rounds at which pulls are counted."""

    t: Array  # rounds played, by all lanes or by each
    runs: Run
    notes: Any  # the engine's record of the stops that it has passed


class Slice(Record):
    progress: Progress
    finished: Array  # whether the last stop is reached
    pulls: Array  # lane × stop × arm; complete once finished

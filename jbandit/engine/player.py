"""Driving an engine from the host, in slices short enough for progress bars and Ctrl-C."""

import dataclasses
import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from jbandit.core.errors import MAX_HORIZON, InputError
from jbandit.core.protocol import Policy
from jbandit.engine import leap, rounds
from jbandit.engine.game import Batch
from jbandit.problems.rewards import Rewards

ENGINES = {"rounds": rounds, "leap": leap}
HORIZON_LIMITS = {"rounds": rounds.MAX_HORIZON, "leap": MAX_HORIZON}

_SLICE_SECONDS = 0.2
# Lanes × stops × arms. On a CPU, larger buffers cost more in page faults than they save in calls.
_COUNTS_AT_ONCE = {"cpu": 2**19, "other": 2**26}


def choose_engine(policy: Policy, rewards: Rewards, wanted: str = "auto") -> str:
    """Leap if the policy and the rewards both can, unless the user says otherwise."""
    if wanted not in ("auto", *ENGINES):
        raise InputError(f"engine must be 'auto', 'rounds' or 'leap', not {wanted!r}")
    if wanted == "leap" and not policy.leaps():
        raise InputError(f"{policy.label} has no plan, so it cannot leap; use the rounds engine")
    if wanted == "leap" and not hasattr(rewards, "total"):
        raise InputError(f"{type(rewards).__name__} rewards cannot leap; use the rounds engine")
    can_leap = policy.leaps() and hasattr(rewards, "total")
    return "leap" if can_leap and wanted != "rounds" else "rounds"


@functools.cache
def compiled(function: Callable[..., Any], platform: str, consumes: tuple[str, ...] = ()) -> Any:
    """The jitted function. Options are per function, so JAX's own settings stay as they are."""
    options = _cpu_options() if platform == "cpu" else None
    return jax.jit(function, donate_argnames=consumes, compiler_options=options)


@functools.cache
def _cpu_options() -> dict[str, Any] | None:
    """Use wide vectors, and leave the cores to the tiles. These change speed, never results."""
    options = {
        "xla_cpu_prefer_vector_width": 512,
        "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    }
    try:
        jax.jit(lambda: 0, compiler_options=options).lower().compile()
    except jax.errors.JaxRuntimeError:  # a version of XLA that has dropped one of them
        return None
    return options


@dataclasses.dataclass
class Player:
    """An engine on a device. Use it inside `jax.enable_x64`, which each thread must enter."""

    engine: str
    device: Any
    budget: int = 4  # steps in a slice, tuned as batches are played

    def warm_up(self, batch: Batch, stops: np.ndarray) -> None:
        """Compile for batches of this shape."""
        batch, legs = self._place(batch), self._legs(batch, stops)
        jax.block_until_ready(self._advance(batch, self._start(batch, legs[0]), legs[0], 0))

    def play(
        self, batch: Batch, stops: np.ndarray, report: Callable[[float], None] = lambda _: None
    ) -> Iterator[np.ndarray]:
        """Yield the pull counts (lane × stop × arm) at the stops, a few stops at a time.

        `report` hears the share of the work that is done after every slice, and may raise.
        """
        batch, legs = self._place(batch), self._legs(batch, stops)
        progress = self._start(batch, legs[0])
        for number, leg in enumerate(legs):
            finished = False
            while not finished:
                began, budget = time.perf_counter(), self.budget
                piece = self._advance(batch, progress, leg, budget)
                progress, finished = piece.progress, bool(piece.finished)
                room = _SLICE_SECONDS / (time.perf_counter() - began)
                if room < 1 or not finished:
                    self.budget = max(int(budget * min(room, 16)), 1)
                report(np.array(progress.t).mean() / stops[-1])
            pulls = np.asarray(piece.pulls)
            _verify(batch, pulls[:, -1], leg[-1], np.array(progress.runs.in_range))
            yield pulls[:, : len(stops) - number * len(leg)]

    def _place(self, batch: Batch) -> Batch:
        return jax.device_put(batch, self.device)

    def _start(self, batch: Batch, stops: np.ndarray) -> Any:
        return compiled(ENGINES[self.engine].start, self.device.platform)(batch, stops)

    def _advance(self, batch: Batch, progress: Any, stops: np.ndarray, budget: int) -> Any:
        advance = compiled(ENGINES[self.engine].advance, self.device.platform, ("progress",))
        return advance(batch, progress, stops, np.int64(budget))

    def _legs(self, batch: Batch, stops: np.ndarray) -> np.ndarray:
        """Cut the stops into rows whose counts fit in memory, padded with the last stop.

        A row's length is a power of two, so that most lists of stops share a compilation.
        """
        counts = _COUNTS_AT_ONCE.get(self.device.platform, _COUNTS_AT_ONCE["other"])
        room = max(counts // (len(batch.runs) * batch.setting.arms), 1)
        length = min(1 << (len(stops) - 1).bit_length(), 1 << room.bit_length() - 1, 128)
        return np.pad(stops, (0, -len(stops) % length), "edge").reshape(-1, length)


def _verify(batch: Batch, pulls: np.ndarray, t: int, in_range: np.ndarray) -> None:
    if not in_range.all():
        kind = type(batch.rewards).__name__
        raise InputError(f"{kind} paid a reward outside [0, 1]; rescale it, as privacy rests on it")
    if (pulls.sum(axis=1) != t).any():
        raise InputError(
            f"{batch.policy.label} chose an arm that does not exist; is its index NaN?"
        )

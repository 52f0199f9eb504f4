"""The engine that plays every round. It runs any policy, and defines what is right."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax

from jbandit._jax.branching import without_skipping
from jbandit.engine.game import Run
from jbandit.engine.lanes import Lanes, Progress, Reading, Slice

_CHUNK = 128


def start(lanes: Lanes, checkpoints: Array) -> Progress:
    t, runs = jnp.zeros((), int), lanes.start()
    reading = jax.eval_shape(lambda: lanes.read(runs, t))
    blank = jax.tree.map(lambda x: jnp.zeros((len(checkpoints), *x.shape), x.dtype), reading)
    return Progress(t, runs, blank)


def advance(lanes: Lanes, progress: Progress, checkpoints: Array, budget: Array) -> Slice:
    """Play toward the last checkpoint, for at most `budget` rounds.

    The scan goes from checkpoint to checkpoint, and the number of rounds between two is data. So
    one compilation serves every horizon and every slice, and plays no round in vain.
    """
    in_lanes, limit = lanes.mapper(), progress.t + budget
    loop = _in_chunks if lanes.accelerated else _until_all_stop
    going = lanes.lone and not lanes.accelerated  # as its loop ends when it stops

    def play_round(t: Array, runs: Run) -> Run:
        return in_lanes(lambda game, run: game.step(run, t, going=going), runs)

    def play_to(carry: tuple[Array, Run], goal: Array) -> tuple[tuple[Array, Run], Reading]:
        t, runs = carry
        goal = jnp.clip(goal, t, limit)
        runs = loop(t + 1, goal + 1, play_round, runs)
        return (goal, runs), lanes.read(runs, goal)

    def unless_passed(new: Array, old: Array) -> Array:
        return jnp.where(jnp.expand_dims(checkpoints > progress.t, range(1, new.ndim)), new, old)

    (t, runs), reading = lax.scan(play_to, (progress.t, progress.runs), checkpoints)
    reading = jax.tree.map(unless_passed, reading, progress.saved)
    by_lane = reading if lanes.lone else jax.tree.map(lambda x: x.swapaxes(0, 1), reading)
    return Slice(Progress(t, runs, reading), t == checkpoints[-1], by_lane)


def _until_all_stop(first: Array, end: Array, play: Callable[[Array, Run], Run], runs: Run) -> Run:
    """`lax.fori_loop`, which ends early if the policy has stopped in every lane."""
    if runs.stopped_at is None:
        return lax.fori_loop(first, end, play, runs)
    return lax.while_loop(
        lambda carry: (carry[0] < end) & ~jnp.all(carry[1].stopped),
        lambda carry: (carry[0] + 1, play(*carry)),
        (first, runs),
    )[1]


def _in_chunks(first: Array, end: Array, play_round: Callable[[Array, Run], Run], runs: Run) -> Run:
    """`lax.fori_loop`, as scans of a fixed length and then the few rounds that are left.

    A GPU copies the test of a loop to the host in every pass, unless the loop's length is fixed.
    """
    chunks = (end - first) // _CHUNK

    def play_chunk(number: Array, runs: Run) -> Run:
        rounds = first + number * _CHUNK + jnp.arange(_CHUNK)
        return lax.scan(lambda runs, t: (play_round(t, runs), None), runs, rounds)[0]

    with without_skipping():
        runs = _until_all_stop(0 * chunks, chunks, play_chunk, runs)
        return _until_all_stop(first + chunks * _CHUNK, end, play_round, runs)

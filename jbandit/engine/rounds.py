"""The engine that plays every round. It runs any policy, and defines what is right."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax

from jbandit._jax.branching import choose
from jbandit.engine.chunks import in_chunks
from jbandit.engine.game import Game, Run
from jbandit.engine.lanes import Lanes, Progress, Reading, Slice


def start(lanes: Lanes, checkpoints: Array) -> Progress:
    t, runs = jnp.zeros((), int), lanes.start()
    reading = jax.eval_shape(lambda: lanes.read(runs, t))
    blank = jax.tree.map(lambda x: jnp.zeros((len(checkpoints), *x.shape), x.dtype), reading)
    return Progress(t, runs, blank)


def advance(lanes: Lanes, progress: Progress, checkpoints: Array, budget: Array) -> Slice:
    """Play toward the last checkpoint, for at most `budget` rounds."""
    play = _each_at_its_pace if lanes.accelerated else _together
    goal = jnp.minimum(progress.t + budget, checkpoints[-1])
    runs, reading = play(lanes, progress, checkpoints, goal)

    def unless_passed(new: Array, old: Array) -> Array:
        return jnp.where(jnp.expand_dims(checkpoints > progress.t, range(1, new.ndim)), new, old)

    reading = jax.tree.map(unless_passed, reading, progress.saved)
    by_lane = reading if lanes.lone else jax.tree.map(lambda x: x.swapaxes(0, 1), reading)
    return Slice(Progress(goal, runs, reading), goal == checkpoints[-1], by_lane)


def _together(
    lanes: Lanes, progress: Progress, checkpoints: Array, goal: Array
) -> tuple[Run, Reading]:
    """The scan goes from checkpoint to checkpoint, and the number of rounds between two is data.

    So one compilation serves every horizon and every slice, and plays no round in vain.
    """
    in_lanes = lanes.mapper()

    def play_round(t: Array, runs: Run) -> Run:
        # A lone lane's loop ends when it stops.
        return in_lanes(lambda game, run: game.step(run, t, going=lanes.lone), runs)

    def play_to(carry: tuple[Array, Run], checkpoint: Array) -> tuple[tuple[Array, Run], Reading]:
        t, runs = carry
        end = jnp.clip(checkpoint, t, goal)
        runs = _until_all_stop(t + 1, end + 1, play_round, runs)
        return (end, runs), lanes.read(runs, end)

    (_, runs), reading = lax.scan(play_to, (progress.t, progress.runs), checkpoints)
    return runs, reading


def _until_all_stop(first: Array, end: Array, play: Callable[[Array, Run], Run], runs: Run) -> Run:
    """`lax.fori_loop`, which ends early if the policy has stopped in every lane."""
    if runs.stopped_at is None:
        return lax.fori_loop(first, end, play, runs)
    return lax.while_loop(
        lambda carry: (carry[0] < end) & ~jnp.all(carry[1].stopped),
        lambda carry: (carry[0] + 1, play(*carry)),
        (first, runs),
    )[1]


def _each_at_its_pace(
    lanes: Lanes, progress: Progress, checkpoints: Array, goal: Array
) -> tuple[Run, Reading]:
    """Every round is read, into the row of the coming checkpoint, so that none ends a loop."""

    def place(t: Array, side: str) -> Array:
        return jnp.searchsorted(checkpoints, t, side, method="compare_all")

    following = place(checkpoints, "right")

    def step(game: Game, lane: Progress) -> tuple[Progress, Array]:
        coming, due = lane.memo, checkpoints.at[lane.memo].get(mode="clip")
        run = choose(lane.t < goal, game.step(lane.runs, lane.t + 1), lane.runs)
        t = jnp.minimum(jnp.where(run.stopped, due, lane.t + 1), goal)
        saved = jax.tree.map(
            lambda rows, new: rows.at[coming].set(new, mode="drop"),
            lane.saved,
            lanes.reading(game, run, t),
        )
        coming = jnp.where(t == due, following.at[coming].get(mode="clip"), coming)
        return Progress(t, run, saved, coming), t < goal

    t, coming = (jnp.full(lanes.runs.shape, x) for x in (progress.t, place(progress.t, "right")))
    saved = jax.tree.map(lambda x: x.swapaxes(0, 1), progress.saved)
    apart = Progress(t, progress.runs, saved, coming)
    played = in_chunks(lanes, step, apart, jnp.inf, parts=16, part=16)[0]
    rows = place(checkpoints, "left")
    return played.runs, jax.tree.map(lambda x: x.swapaxes(0, 1)[rows], played.saved)

"""The engine that plays every round. It runs any policy, and defines what is right."""

import jax.numpy as jnp
from jax import Array, lax

from jbandit.engine.game import Batch, Game, Run
from jbandit.engine.progress import Progress, Slice

MAX_HORIZON = 2**32


def start(batch: Batch, stops: Array) -> Progress:
    runs = batch.mapper()(Game.start)
    return Progress(jnp.zeros((), int), runs, jnp.zeros((len(stops), *runs.pulls.shape), int))


def advance(batch: Batch, progress: Progress, stops: Array, budget: Array) -> Slice:
    """Play toward the last stop, for at most `budget` rounds.

    The scan goes from stop to stop, and the number of rounds between two is data. So one
    compilation serves every horizon and every slice, and plays no round in vain.
    """
    in_lanes, limit = batch.mapper(), progress.t + budget

    def play_round(t: Array, runs: Run) -> Run:
        return in_lanes(lambda game, run: _step(game, run, t), runs)

    def play_to(carry: tuple[Array, Run], stop: Array) -> tuple[tuple[Array, Run], Array]:
        t, runs = carry
        stop = jnp.clip(stop, t, limit)
        runs = lax.fori_loop(t + 1, stop + 1, play_round, runs)
        return (stop, runs), runs.pulls

    (t, runs), pulls = lax.scan(play_to, (progress.t, progress.runs), stops)
    pulls = jnp.where((stops > progress.t)[:, None, None], pulls, progress.notes)
    return Slice(Progress(t, runs, pulls), t == stops[-1], pulls.swapaxes(0, 1))


def _step(game: Game, run: Run, t: Array) -> Run:
    arm = game.select(run, t)
    return game.learn(run, game.observe_round(t, arm), jnp.arange(game.setting.arms) == arm)

"""The engine that plays a whole plan in one step, by drawing its rewards' sums exactly.

Only the horizon cuts a plan short, so checkpoints change no draw. They are read from the plans
that cover them.
"""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax

from jbandit.core.branching import choose
from jbandit.core.leap import leap_of
from jbandit.core.plan import FOREVER
from jbandit.core.protocol import all_built_in
from jbandit.core.stopping import stops
from jbandit.engine.batch import Batch, Progress, Slice
from jbandit.engine.game import Game, Run
from jbandit.engine.itinerary import Itinerary
from jbandit.engine.stops import Pieces

_NARROWEST_SHIFT = 64
_PLANS_A_SHIFT = 128


def start(batch: Batch, checkpoints: Array) -> Progress:
    def start_one(game: Game, run: Run) -> Progress:
        t, memo = jnp.zeros((), int), game.leap.start(game.policy, game.state(run))
        plan = jax.eval_shape(lambda: game.plan(run, memo, t + 1)[0])
        memo = Pieces.start(memo, plan) if in_pieces else memo
        return Progress(t, run, Itinerary.blank(run, plan, len(checkpoints)), memo)

    in_pieces = stops(batch.policy) and not (all_built_in(batch.policy) or batch.whole_plans)
    return batch.mapper()(start_one, batch.start())


def advance(batch: Batch, progress: Progress, checkpoints: Array, budget: Array) -> Slice:
    """Play toward the last checkpoint, for at most `budget` plans or shifts."""
    leap, lanes = leap_of(batch.policy), len(batch.runs)
    assert leap is not None
    width = max(math.ceil(leap.busy_share(batch.policy) * lanes), _NARROWEST_SHIFT)
    if width < lanes:
        progress, moving = _in_shifts(batch, progress, checkpoints, budget, width)
    else:
        progress, moving = _all_at_once(batch, progress, checkpoints, budget)
    reading = batch.mapper()(lambda game, saved: saved.read(game, checkpoints), progress.saved)
    # The saved plans belong to these checkpoints alone.
    saved = jax.tree.map(lambda x: jnp.where(moving.any(), x, 0 * x), progress.saved)
    return Slice(progress.replace(saved=saved), ~moving.any(), reading)


def _all_at_once(
    batch: Batch, progress: Progress, checkpoints: Array, budget: Array
) -> tuple[Progress, Array]:
    """Also return which lanes have further to go."""
    in_lanes = batch.mapper()

    def leap(progress: Progress, _: Array) -> tuple[Progress, Array]:
        return in_lanes(lambda game, lane: _step(game, lane, checkpoints), progress)

    return _while_moving(leap, progress, budget)


def _in_shifts(
    batch: Batch, progress: Progress, checkpoints: Array, budget: Array, width: int
) -> tuple[Progress, Array]:
    """The same, but each shift goes to the lanes that are furthest behind."""

    def shift(progress: Progress, moving: Array) -> tuple[Progress, Array]:
        lanes = jnp.argsort(jnp.where(moving, progress.t, FOREVER))[:width]
        some = jax.tree.map(lambda x: x[lanes], progress)
        played = _all_at_once(batch.take(lanes), some, checkpoints, jnp.asarray(_PLANS_A_SHIFT))
        return jax.tree.map(lambda x, new: x.at[lanes].set(new), (progress, moving), played)

    return _while_moving(shift, progress, budget)


def _while_moving(
    play: Callable[[Progress, Array], tuple[Progress, Array]], progress: Progress, times: Array
) -> tuple[Progress, Array]:
    return lax.while_loop(
        lambda carry: (carry[0] < times) & carry[2].any(),
        lambda carry: (carry[0] + 1, *play(*carry[1:])),
        (jnp.array(0), progress, jnp.ones(len(progress.t), bool)),
    )[1:]


def _step(game: Game, lane: Progress, checkpoints: Array) -> tuple[Progress, Array]:
    """Save the next plan, and play it unless it runs past the last checkpoint."""
    t, run = lane.t, lane.runs
    if isinstance(lane.memo, Pieces):
        plan, memo = lane.memo.next(game, run, t + 1)
    else:
        plan, memo = game.plan(run, lane.memo, t + 1)
    saved = lane.saved.with_plan(checkpoints, t, run, plan)
    rounds = jnp.minimum(plan.rounds, game.setting.horizon - t)
    fits = (rounds > 0) & (rounds <= checkpoints[-1] - t) & jnp.logical_not(run.stopped)
    plan = plan.replace(rounds=jnp.where(fits, rounds, 0))
    played, t = game.learn(run, game.draw_plan(t + 1, plan), plan), t + plan.rounds
    t = jnp.where(run.stopped, checkpoints[-1], t)
    run, memo = choose(fits, (played, memo), (run, lane.memo))
    return Progress(t, run, saved, memo), fits & (t < checkpoints[-1])

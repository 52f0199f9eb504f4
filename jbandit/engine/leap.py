"""The engine that plays a whole plan in one step, by drawing its rewards' sums exactly.

Only the horizon cuts a plan short, so checkpoints change no draw. A plan that covers checkpoints
is saved under the first of them, and the pulls at a checkpoint follow from the last plan saved at
or before it.
"""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax

from jbandit.core.branching import choose, when
from jbandit.core.leap import leap_of
from jbandit.core.plan import FOREVER, Plan
from jbandit.core.record import Record
from jbandit.engine.batch import Batch, Progress, Reading, Slice
from jbandit.engine.game import Game, Run

_NARROWEST_SHIFT = 64
_PLANS_A_SHIFT = 128


class _Saved(Record):
    rows: Array  # a plan for each checkpoint
    coming: Array  # the position of the checkpoint that the last plan was looking toward


def start(batch: Batch, checkpoints: Array) -> Progress:
    def start_one(game: Game, run: Run) -> Progress:
        t, memo = jnp.zeros((), int), game.leap.start(game.policy, game.state(run))
        row = jax.eval_shape(lambda: _row(t, run, game.plan(run, memo, t + 1)[0]))
        return Progress(t, run, _Saved(jnp.zeros((len(checkpoints), *row.shape), int), t), memo)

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
    pulls = jax.vmap(lambda s: _read(s.rows, checkpoints, batch.setting.arms))(progress.saved)
    # The saved plans belong to these checkpoints alone.
    saved = jax.tree.map(lambda x: jnp.where(moving.any(), x, 0), progress.saved)
    return Slice(progress.replace(saved=saved), ~moving.any(), Reading(pulls, {}))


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
    plan, memo = game.plan(run, lane.memo, t + 1)
    saved = _save(lane.saved, checkpoints, t, run, plan)
    rounds = jnp.minimum(plan.rounds, game.setting.horizon - t)
    fits = (rounds > 0) & (rounds <= checkpoints[-1] - t)
    plan = plan.replace(rounds=jnp.where(fits, rounds, 0))
    played, t = game.learn(run, game.draw_plan(t + 1, plan), plan), t + plan.rounds
    run, memo = choose(fits, (played, memo), (run, lane.memo))
    return Progress(t, run, saved, memo), fits & (t < checkpoints[-1])


def _save(saved: _Saved, checkpoints: Array, t: Array, run: Run, plan: Plan) -> _Saved:
    def search(_: Array) -> Array:
        return jnp.searchsorted(rounds, t, "right", method="scan_unrolled").astype(int)

    rounds = jnp.append(checkpoints, 2 * FOREVER)
    coming = saved.coming + (rounds[saved.coming] <= t)
    coming = when(rounds[coming] <= t, search, coming)  # few plans pass several checkpoints
    place = jnp.where(rounds[coming] - t <= plan.rounds, coming, len(checkpoints))
    return _Saved(saved.rows.at[place].set(_row(t, run, plan), mode="drop"), coming)


def _row(t: Array, run: Run, plan: Plan) -> Array:
    """One row for one scatter: the plan's first round and size, the pulls before it, its arms."""
    return jnp.concatenate([jnp.stack([t + 1, plan.size]), run.pulls, plan.arms])


def _read(rows: Array, checkpoints: Array, arms: int) -> Array:
    def pulls_at(last: Array, entry: tuple[Array, Array]) -> tuple[Array, Array]:
        row, checkpoint = entry
        row = jnp.where(row[0] > 0, row, last)
        plan = Plan(row[2 + arms :], row[1], checkpoint - row[0] + 1)
        return row, row[2 : 2 + arms] + plan.per_arm(plan.shares(plan.rounds), arms)

    return lax.scan(pulls_at, rows[0], (rows, checkpoints))[1]

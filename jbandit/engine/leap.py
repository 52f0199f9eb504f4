"""The engine that plays a whole plan in one step, by drawing its rewards' sums exactly.

Only the horizon cuts a plan short, so checkpoints change no draw. Each plan is saved under the
first checkpoint after its start, and the pulls at a checkpoint follow from the last plan saved at
or before it.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jbandit.core.numerics import choose
from jbandit.core.plan import Plan
from jbandit.engine.batch import Batch, Progress, Reading, Slice
from jbandit.engine.game import Game, Run


def start(batch: Batch, checkpoints: Array) -> Progress:
    def start_one(game: Game, run: Run) -> Progress:
        t, memo = jnp.zeros((), int), game.leap.start(game.policy, game.state(run))
        row = jax.eval_shape(lambda: _row(t, run, game.plan(run, memo, t + 1)[0]))
        return Progress(t, run, jnp.zeros((len(checkpoints), *row.shape), int), memo)

    return batch.mapper()(start_one, batch.start())


def advance(batch: Batch, progress: Progress, checkpoints: Array, budget: Array) -> Slice:
    """Play toward the last checkpoint, for at most `budget` plans."""
    in_lanes = batch.mapper()

    def leap(carry: tuple[Array, Progress, Array]) -> tuple[Array, Progress, Array]:
        steps, progress, _ = carry
        progress, more = in_lanes(lambda game, lane: _step(game, lane, checkpoints), progress)
        return steps + 1, progress, more.any()

    _, progress, moving = lax.while_loop(
        lambda carry: (carry[0] < budget) & carry[2],
        leap,
        (jnp.array(0), progress, jnp.array(True)),
    )
    pulls = jax.vmap(lambda rows: _read(rows, checkpoints, batch.setting.arms))(progress.saved)
    # The saved plans belong to these checkpoints alone.
    saved = jnp.where(moving, progress.saved, 0)
    return Slice(progress.replace(saved=saved), ~moving, Reading(pulls, {}))


def _step(game: Game, lane: Progress, checkpoints: Array) -> tuple[Progress, Array]:
    """Save the next plan, and play it unless it runs past the last checkpoint."""
    t, run = lane.t, lane.runs
    plan, memo = game.plan(run, lane.memo, t + 1)
    coming = jnp.searchsorted(checkpoints, t, "right", method="scan_unrolled")
    saved = lane.saved.at[coming].set(_row(t, run, plan), mode="drop")
    rounds = jnp.minimum(plan.rounds, game.setting.horizon - t)
    fits = (rounds > 0) & (rounds <= checkpoints[-1] - t)
    plan = plan.replace(rounds=jnp.where(fits, rounds, 0))
    played, t = game.learn(run, game.draw_plan(t + 1, plan), plan), t + plan.rounds
    run, memo = choose(fits, (played, memo), (run, lane.memo))
    return Progress(t, run, saved, memo), fits & (t < checkpoints[-1])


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

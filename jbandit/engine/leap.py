"""The engine that plays a whole plan in one step, by drawing its rewards' sums exactly.

A stop never cuts a plan short, so stops change no draw. Each plan is noted under the first stop
after its start, and the pulls at a stop are read from the last plan noted at or before it.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jbandit.core.numerics import choose
from jbandit.core.protocol import Plan
from jbandit.engine.game import Batch, Game, Run
from jbandit.engine.progress import Progress, Slice


def start(batch: Batch, stops: Array) -> Progress:
    def start_one(game: Game) -> Progress:
        t, run = jnp.zeros((), int), game.start()
        note = jax.eval_shape(lambda: _note(t, run, _plan(game, run, t)))
        return Progress(t, run, jnp.zeros((len(stops), *note.shape), int))

    return batch.mapper()(start_one)


def advance(batch: Batch, progress: Progress, stops: Array, budget: Array) -> Slice:
    """Play toward the last stop, for at most `budget` plans."""
    in_lanes = batch.mapper()

    def leap(carry: tuple[Array, Progress, Array]) -> tuple[Array, Progress, Array]:
        steps, progress, _ = carry
        progress, moved = in_lanes(lambda game, lane: _step(game, lane, stops), progress)
        return steps + 1, progress, moved.any()

    _, progress, moving = lax.while_loop(
        lambda carry: (carry[0] < budget) & carry[2],
        leap,
        (jnp.array(0), progress, jnp.array(True)),
    )
    pulls = jax.vmap(lambda notes: _read(notes, stops, batch.setting.arms))(progress.notes)
    # Notes belong to these stops alone.
    notes = jnp.where(moving, progress.notes, 0)
    return Slice(progress.replace(notes=notes), ~moving, pulls)


def _plan(game: Game, run: Run, t: Array) -> Plan:
    policy: Any = game.policy
    plan = jax.tree.map(lambda x: jnp.asarray(x, int), policy.plan(game.state(run), t + 1))
    return plan.replace(rounds=jnp.maximum(plan.rounds, 1))


def _step(game: Game, lane: Progress, stops: Array) -> tuple[Progress, Array]:
    """Note the next plan, and play it unless it runs past the last stop."""
    t, run = lane.t, lane.runs
    plan = _plan(game, run, t)
    next_stop = jnp.searchsorted(stops, t, "right", method="scan_unrolled")
    notes = lane.notes.at[next_stop].set(_note(t, run, plan), mode="drop")
    fits = plan.rounds <= stops[-1] - t
    plan = plan.replace(rounds=jnp.where(fits, plan.rounds, 0))
    pulled = plan.per_arm(plan.shares(plan.rounds), game.setting.arms)
    played = game.learn(run, game.observe_plan(t + 1, plan), pulled)
    return Progress(t + plan.rounds, choose(fits, played, run), notes), fits


def _note(t: Array, run: Run, plan: Plan) -> Array:
    """One row for one scatter: the plan's first round and size, the pulls before it, its arms."""
    return jnp.concatenate([jnp.stack([t + 1, plan.size]), run.pulls, plan.arms])


def _read(notes: Array, stops: Array, arms: int) -> Array:
    def pulls_at(last: Array, entry: tuple[Array, Array]) -> tuple[Array, Array]:
        note, stop = entry
        note = jnp.where(note[0] > 0, note, last)
        plan = Plan(note[2 + arms :], note[1], stop - note[0] + 1)
        return note, note[2 : 2 + arms] + plan.per_arm(plan.shares(plan.rounds), arms)

    return lax.scan(pulls_at, notes[0], (notes, stops))[1]

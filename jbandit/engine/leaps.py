"""The engine that plays a whole plan in one step, by drawing its rewards' sums exactly.

Only the horizon cuts a plan short, so checkpoints change no draw. They are read from the plans
that cover them.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.flatten_util import ravel_pytree

from jbandit._jax.branching import choose, when
from jbandit.core.plan import FOREVER, Plan
from jbandit.core.policy import abilities, stops
from jbandit.core.traits import traits
from jbandit.engine import spot_checks
from jbandit.engine.chunks import in_chunks
from jbandit.engine.faults import Fault
from jbandit.engine.game import Game, Run
from jbandit.engine.lanes import Lanes, Progress, Reading, Slice
from jbandit.engine.stops import Pieces
from jbandit.pytree import Record

_NARROWEST_SHIFT = 64
_PLANS_A_SHIFT = 128


def start(lanes: Lanes, checkpoints: Array) -> Progress:
    def start_one(game: Game, run: Run) -> Progress:
        t, memo = jnp.zeros((), int), game.leap.start(game.policy, game.state(run))
        plan = jax.eval_shape(lambda: game.plan(run, memo, t + 1)[0])
        memo = Pieces.start(memo, plan) if in_pieces else memo
        return Progress(t, run, SavedPlans.blank(run, plan, len(checkpoints)), memo)

    in_pieces = stops(lanes.policy) and not (abilities(lanes.policy).built_in or lanes.whole_plans)
    return lanes.mapper()(start_one, lanes.start())


def advance(lanes: Lanes, progress: Progress, checkpoints: Array, budget: Array) -> Slice:
    """Play toward the last checkpoint, for at most `budget` plans or shifts."""
    leap, count = abilities(lanes.policy).leap, lanes.runs.size
    assert leap is not None
    width = max(math.ceil(leap.busy_share(lanes.policy) * count), _NARROWEST_SHIFT)
    # The checkpoints may be new ones, so look for the next from the first.
    progress = progress.replace(saved=progress.saved.replace(coming=0 * progress.saved.coming))
    if lanes.accelerated:
        step = functools.partial(_step, checkpoints=checkpoints)
        progress, moving = in_chunks(lanes, step, progress, budget, parts=32, part=1)
    elif width < count:
        progress, moving = _in_shifts(lanes, progress, checkpoints, budget, width)
    else:
        progress, moving = _all_at_once(lanes, progress, checkpoints, budget)
    reading = lanes.mapper()(lambda game, saved: saved.read(game, checkpoints), progress.saved)
    return Slice(progress, ~moving.any(), reading)


def _all_at_once(
    lanes: Lanes, progress: Progress, checkpoints: Array, budget: Array
) -> tuple[Progress, Array]:
    """Also return which lanes have further to go."""
    in_lanes = lanes.mapper()

    def leap(progress: Progress, _: Array) -> tuple[Progress, Array]:
        return in_lanes(lambda game, lane: _step(game, lane, checkpoints), progress)

    return _while_moving(leap, progress, budget)


def _in_shifts(
    lanes: Lanes, progress: Progress, checkpoints: Array, budget: Array, width: int
) -> tuple[Progress, Array]:
    """The same, but each shift goes to the lanes that are furthest behind."""

    def shift(progress: Progress, moving: Array) -> tuple[Progress, Array]:
        chosen = jnp.argsort(jnp.where(moving, progress.t, FOREVER))[:width]
        some = jax.tree.map(lambda x: x[chosen], progress)
        played = _all_at_once(lanes.take(chosen), some, checkpoints, jnp.asarray(_PLANS_A_SHIFT))
        return jax.tree.map(lambda x, new: x.at[chosen].set(new), (progress, moving), played)

    return _while_moving(shift, progress, budget)


def _while_moving(
    play: Callable[[Progress, Array], tuple[Progress, Array]], progress: Progress, times: Array
) -> tuple[Progress, Array]:
    return lax.while_loop(
        lambda carry: (carry[0] < times) & carry[2].any(),
        lambda carry: (carry[0] + 1, *play(*carry[1:])),
        (jnp.array(0), progress, jnp.ones(progress.t.shape, bool)),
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
    played, can = game.learn(run, game.pull_all(run, t + 1, plan), plan), abilities(game.policy)
    if game.leap.same_pulls and not can.built_in:
        true = spot_checks.holds(game, run, t + 1, plan)
        played = played.replace(faults=played.faults | Fault.PLAN.unless(true))
    t = jnp.where(run.stopped, checkpoints[-1], t + plan.rounds)
    run, memo = choose(fits, (played, memo), (run, lane.memo))
    return Progress(t, run, saved, memo), fits & (t < checkpoints[-1])


class _SavedPlan(Record):
    """A plan, and the run as it stood before. All are integers, so one row holds them."""

    first: Array  # the plan's first round; 0 in an empty row
    plan: Plan  # with no rounds once the run has stopped
    pulls: Array
    scores: dict[str, Array]  # their bits

    @classmethod
    def of(cls, t: Array, run: Run, plan: Plan) -> "_SavedPlan":
        scores = {k: lax.bitcast_convert_type(x, jnp.int64) for k, x in run.scores.items()}
        plan = plan.replace(rounds=jnp.where(run.stopped, 0, plan.rounds))
        return cls(t + 1, plan, run.pulls, scores)


class SavedPlans(Record):
    """One run's. A plan is saved under the first checkpoint that it covers.

    The other rows are empty, or hold older plans from an earlier list of checkpoints.
    """

    rows: Array
    coming: Array  # the position of the next checkpoint, as it last was
    example: _SavedPlan

    @classmethod
    def blank(cls, run: Run, plan: Plan, checkpoints: int) -> "SavedPlans":
        zero = jnp.zeros((), int)
        example = _SavedPlan.of(zero, run, jax.tree.map(jnp.zeros_like, plan))
        return cls(jnp.zeros((checkpoints, ravel_pytree(example)[0].size), int), zero, example)

    def with_plan(self, checkpoints: Array, t: Array, run: Run, plan: Plan) -> "SavedPlans":
        """Save the plan that follows round t, if it covers a checkpoint."""

        def search(_: Array) -> Array:
            return jnp.searchsorted(rounds, t, "right", method="scan_unrolled").astype(int)

        rounds = jnp.append(checkpoints, 2 * FOREVER)
        coming = self.coming + (rounds[self.coming] <= t)
        coming = when(rounds[coming] <= t, search, coming)  # few plans pass several checkpoints
        covers = (rounds[coming] - t <= plan.rounds) | run.stopped
        place, row = jnp.where(covers, coming, len(checkpoints)), _SavedPlan.of(t, run, plan)
        rows = self.rows.at[place].set(ravel_pytree(row)[0], mode="drop")
        return self.replace(rows=rows, coming=coming)

    def read(self, game: Game, checkpoints: Array) -> Reading:
        unravel, sums = ravel_pytree(self.example)[1], traits(game.environment).sums
        assert sums is not None

        def read_at(last: tuple[Array, Array, Any], entry: tuple[Array, Array]) -> Any:
            (row, checkpoint), (last_row, before, scores) = entry, last
            is_new = unravel(row).first > unravel(last_row).first
            saved = unravel(row := jnp.where(is_new, row, last_row))
            shares = saved.plan.shares(jnp.minimum(checkpoint - saved.first + 1, saved.plan.rounds))
            pulls = saved.pulls + saved.plan.per_arm(shares, game.setting.arms)
            added = sums.totals_over(saved.first, saved.plan, jnp.where(is_new, 0, before), shares)
            earlier = {k: lax.bitcast_convert_type(x, jnp.float64) for k, x in saved.scores.items()}
            scores = jax.tree.map(jnp.add, choose(is_new, earlier, scores), added)
            return (row, shares, scores), Reading(pulls, {}, scores)

        scores = dict.fromkeys(self.example.scores, jnp.zeros(()))
        start = 0 * self.rows[0], jnp.zeros(len(self.example.plan.arms), int), scores
        return lax.scan(read_at, start, (self.rows, checkpoints))[1]

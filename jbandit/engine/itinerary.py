"""The plans that cover checkpoints, from which a leaping run is read at any round."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.flatten_util import ravel_pytree

from jbandit.core.branching import when
from jbandit.core.plan import FOREVER, Plan
from jbandit.core.record import Record
from jbandit.engine.batch import Reading
from jbandit.engine.game import Game, Run
from jbandit.problems.scores import timed_regret


class _Leg(Record):
    """A plan, and the run as it stood before. All are integers, so one row holds them."""

    first: Array  # the plan's first round; 0 in an empty row
    plan: Plan  # with no rounds once the run has stopped
    pulls: Array
    score: Array | None  # its bits

    @classmethod
    def of(cls, t: Array, run: Run, plan: Plan) -> "_Leg":
        score = None if run.score is None else lax.bitcast_convert_type(run.score, jnp.int64)
        return cls(
            t + 1, plan.replace(rounds=jnp.where(run.stopped, 0, plan.rounds)), run.pulls, score
        )


class Itinerary(Record):
    """One run's. A plan is saved under the first checkpoint that it covers."""

    rows: Array
    coming: Array  # the position of the next checkpoint, as it last was
    example: _Leg

    @classmethod
    def blank(cls, run: Run, plan: Plan, checkpoints: int) -> "Itinerary":
        zero = jnp.zeros((), int)
        example = _Leg.of(zero, run, jax.tree.map(jnp.zeros_like, plan))
        return cls(jnp.zeros((checkpoints, ravel_pytree(example)[0].size), int), zero, example)

    def with_plan(self, checkpoints: Array, t: Array, run: Run, plan: Plan) -> "Itinerary":
        """Save the plan that follows round t, if it covers a checkpoint."""

        def search(_: Array) -> Array:
            return jnp.searchsorted(rounds, t, "right", method="scan_unrolled").astype(int)

        rounds = jnp.append(checkpoints, 2 * FOREVER)
        coming = self.coming + (rounds[self.coming] <= t)
        coming = when(rounds[coming] <= t, search, coming)  # few plans pass several checkpoints
        covers = (rounds[coming] - t <= plan.rounds) | run.stopped
        place, row = jnp.where(covers, coming, len(checkpoints)), _Leg.of(t, run, plan)
        rows = self.rows.at[place].set(ravel_pytree(row)[0], mode="drop")
        return self.replace(rows=rows, coming=coming)

    def read(self, game: Game, checkpoints: Array) -> Reading:
        unravel = ravel_pytree(self.example)[1]

        def read_at(last: tuple[Array, ...], entry: tuple[Array, Array]) -> Any:
            (row, checkpoint), (last_row, before, score) = entry, last
            is_new = unravel(row).first > 0
            leg = unravel(row := jnp.where(is_new, row, last_row))
            shares = leg.plan.shares(jnp.minimum(checkpoint - leg.first + 1, leg.plan.rounds))
            pulls = leg.pulls + leg.plan.per_arm(shares, game.setting.arms)
            if leg.score is None:
                return (row, shares, score), Reading(pulls, {})
            score = jnp.where(is_new, lax.bitcast_convert_type(leg.score, jnp.float64), score)
            score += game.score(leg.first, leg.plan, jnp.where(is_new, 0, before), shares)
            regret = timed_regret(game.rewards, score, pulls.sum())
            return (row, shares, score), Reading(pulls, {}, regret)

        start = self.rows[0], jnp.zeros(len(self.example.plan.arms), int), jnp.zeros(())
        return lax.scan(read_at, start, (self.rows, checkpoints))[1]

"""Playing a plan in pieces, so that a leap never passes a round in which its policy would stop.

A user's verdict may come in the middle of a plan that was made without it. A piece ends at the
first round in which the verdict could be done, whatever the rounds up to it pay. A plan with no
such round is played whole, as it would be with no verdict.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jbandit._jax.branching import choose
from jbandit.core.plan import Memo, Plan
from jbandit.core.setting import Observation, Support
from jbandit.engine.game import Game, Outcome, Run
from jbandit.numerics.intervals import can_hold
from jbandit.pytree import Record


class Pieces(Record):
    """The memo of a way to leap, and what is left of its last plan."""

    memo: Memo
    rest: Plan

    @classmethod
    def start(cls, memo: Memo, plan: Plan) -> "Pieces":
        return cls(memo, jax.tree.map(jnp.zeros_like, plan))

    def next(self, game: Game, run: Run, t: Array) -> tuple[Plan, "Pieces"]:
        """The piece from round t on."""
        plan, memo = choose(
            self.rest.rounds > 0, (self.rest, self.memo), game.plan(run, self.memo, t)
        )
        most = jnp.minimum(plan.rounds, game.setting.horizon - t + 1)

        def narrow(bounds: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            safe, most, tried = bounds
            stops = _may_stop_within(game, run, t, plan, tried - 1)
            safe, most = jnp.where(stops, safe, tried), jnp.where(stops, tried - 1, most)
            return safe, most, jnp.minimum((safe + most + 1) // 2, 2 * safe)

        safe = lax.while_loop(lambda b: b[0] < b[1], narrow, (jnp.ones_like(most), most, most))[0]
        piece, rest = choose(safe < most, plan.split(safe), (plan, plan.replace(rounds=0 * most)))
        return piece, Pieces(memo, rest)


def _may_stop_within(game: Game, run: Run, t: Array, plan: Plan, rounds: Array) -> Array:
    def after(rounds: Array, each_pays: float) -> Observation:
        counts = game.counts_seen(plan, plan.shares(rounds))
        sums = jnp.where(counts > 0, each_pays * counts, 0)
        return Observation(t + rounds - 1, rounds, plan.arms[0], each_pays * rounds, counts, sums)

    def stops(seen: Observation) -> Array:
        outcome = Outcome(seen, run.environment_state, 0 * seen.counts, run.totals)
        return jnp.asarray(game.learn(run, outcome, plan.replace(rounds=seen.rounds)).stopped)

    first = after(jnp.ones_like(rounds), 0.0)
    if game.environment.support is not Support.UNBOUNDED:
        return can_hold(stops, first, after(rounds, 1.0), first)
    worst = after(rounds, -jnp.inf)
    low = first.replace(reward=worst.reward, sums=worst.sums)
    return can_hold(stops, low, after(rounds, jnp.inf), first)

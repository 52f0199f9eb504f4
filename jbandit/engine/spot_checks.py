"""Holding a user's plan to the policy's own `select`, throughout a run.

A plan promises its pulls whatever they pay. So at random rounds of each plan, the policy is shown
the pulls before that round, with each arm paying always 0 or always 1, and is asked for its arm.
"""

import jax.numpy as jnp
from jax import Array, lax

from jbandit._jax.branching import choose
from jbandit.core.plan import Plan
from jbandit.engine.game import Game, Outcome, Run

_CHECKS = 64  # while the time grows e-fold, besides one for each plan


def holds(game: Game, run: Run, t: Array, plan: Plan) -> Array:
    """Whether the plan from round t passes. Each of some equal stretches has one round checked."""
    stretches, arms = 1 + _CHECKS * plan.rounds // (t + plan.rounds), game.setting.arms

    def check(stretch: Array, so_far: Array) -> Array:
        lots = game.streams.rewards.at(t, arms + stretch).uniform(arms + 1)  # no arm's address
        rounds = ((stretch + lots[0]) / stretches * plan.rounds).astype(int)
        before, rest = plan.split(jnp.minimum(rounds, plan.rounds - 1))
        seen = game.imagined(t, before, (lots[1:] < 0.5).astype(float))
        outcome = Outcome(seen, run.environment_state, 0 * seen.counts, run.totals)
        then = choose(before.rounds > 0, game.learn(run, outcome, before), run)
        context = game.context(then, t + before.rounds)
        same = (game.select(then, t + before.rounds, context) == rest.arms[0]).all()
        return so_far & (then.stopped | same)

    return lax.fori_loop(0, stretches * (plan.rounds > 0), check, jnp.array(True))

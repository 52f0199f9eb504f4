"""The two regrets that depend on when each pull was made, and the score that a run keeps for them.

On a table the score is what was earned. Under changing means it is what was expected to be lost.
"""

from jax import Array

from jbandit.core.abilities import keeps
from jbandit.problems.changing import Changing, Switching
from jbandit.problems.recorded import Table
from jbandit.problems.rewards import Rounds


def timed_regret_of(rewards: object) -> str | None:
    """The name of the regret that fits these rewards, if plain `regret` does not."""
    if isinstance(rewards, Changing):
        return "dynamic_regret"
    as_recorded = isinstance(rewards, Table) and type(rewards).draw is Table.draw
    return "external_regret" if as_recorded else None


def scores_plans(rewards: object) -> bool:
    """Whether a whole plan can be scored at once, if it needs a score at all."""
    switches = isinstance(rewards, Switching) and keeps(type(rewards), "total", "means_at")
    return switches or not isinstance(rewards, Changing)


def round_score(rewards: object, arm: Array, t: Array, reward: Array) -> Array:
    if not isinstance(rewards, Changing):
        return reward
    means = rewards.means_at(t)
    return means.max() - means[arm]


def plan_score(rewards: object, arm: Array, rounds: Rounds) -> Array:
    if isinstance(rewards, Switching):
        gaps = rewards.phases.max(axis=1) - rewards.phases[:, arm]
        return (rewards.counts(rounds) * gaps).sum()
    assert isinstance(rewards, Table)
    return rewards._sum(arm, rounds)


def timed_regret(rewards: object, score: Array, t: Array) -> Array:
    return rewards.running[t].max() - score if isinstance(rewards, Table) else score

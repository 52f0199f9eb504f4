"""A small problem of the kind that a policy plays, for callers who name only the policy."""

import numpy as np

from jbandit.core.environment import Environment
from jbandit.core.episodes import EpisodeTable
from jbandit.core.policy import Policy, abilities
from jbandit.core.spaces import ArmSet, OneArm, Ranking
from jbandit.environments.mdp import MDP
from jbandit.environments.problem import Problem
from jbandit.environments.rewards import Bernoulli
from jbandit.environments.sets import Cascade, Sets


def usual_problem(policy: Policy, means: np.ndarray) -> Environment | None:
    """On these means, unless it is an MDP. None if it takes only actions of a user's own kind."""
    spaces, size, arms = abilities(policy).spaces, min(3, len(means) - 1), [len(means)]
    if issubclass(OneArm, spaces):
        return Problem(
            Bernoulli(means),
            cliques=arms if policy.feedback == "graph" else None,
            groups=arms if policy.feedback == "groups" else None,
            full_information=policy.feedback == "full",
        )
    if issubclass(EpisodeTable, spaces):  # in which a person can be paid in every step
        return MDP.random(np.random.default_rng(0), 4, 2, 4).replace(rewards=np.full((4, 2), 0.9))
    if issubclass(ArmSet, spaces):
        return Sets(Bernoulli(means), size)
    return Cascade(means, size) if issubclass(Ranking, spaces) else None

"""The arms and feedback on which a policy is examined."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jbandit.core.limits import whole_number
from jbandit.core.protocol import Policy
from jbandit.problems.graphs import NodeGraph
from jbandit.problems.problem import Problem, problem_without_means

MAX_EXAMINED_ARMS = 256


def staged(
    policy: Policy, arms: Any, graph: Any, cliques: Any, groups: Any, *, usual_arms: int
) -> Problem:
    if all(given is None for given in (arms, graph, cliques, groups)):
        cliques = (3, 1) if policy.feedback == "graph" else None
        groups = (2, 2) if policy.feedback == "groups" else None
    sets = cliques if cliques is not None else groups
    if arms is None and graph is not None:
        arms = list(graph.nodes) if isinstance(graph, NodeGraph) else np.shape(graph)[0]
    elif arms is None and sets is not None:
        sets = list(sets.values() if isinstance(sets, Mapping) else sets)
        listed = all(map(np.iterable, sets))
        arms = [arm for members in sets for arm in members] if listed else sum(sets)
    elif arms is None:
        arms = 5 if policy.feedback == "full" else usual_arms
    problem = problem_without_means(policy, arms, graph, cliques, groups)
    whole_number("the number of arms to examine", problem.arms, 2, MAX_EXAMINED_ARMS, "; use fewer")
    return problem

"""What the ledger and the audit share: the arms that they try, and how they print."""

import itertools
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from jbandit.auditing.people import People, extreme_rewards
from jbandit.core.policy import Policy, abilities
from jbandit.environments.graphs import NodeGraph
from jbandit.environments.problem import Problem, problem_without_means
from jbandit.limits import whole_number

MAX_EXAMINED_ARMS = 256


def examined_problem(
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
    if abilities(policy).sees_context:
        return problem.replace(environment=People(problem.arms, extreme_rewards(policy)))
    return problem


def row_text(row: tuple[float, ...]) -> str:
    alike = [(reward, len(list(same))) for reward, same in itertools.groupby(row)]
    return ", ".join(f"{reward:.10g}" + f" (× {n})" * (n > 1) for reward, n in alike)


def paragraphs(lines: Iterable[str]) -> str:
    return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)

"""What the ledger and the audit share: the arms that they try, and how they print."""

import itertools
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from jbandit.auditing.people import People
from jbandit.core.environment import Environment
from jbandit.core.policy import Policy, abilities
from jbandit.core.spaces import OneArm
from jbandit.environments.examples import usual_problem
from jbandit.environments.graphs import NodeGraph
from jbandit.environments.problem import Problem, as_problem, problem_without_means
from jbandit.environments.turns import InTurns
from jbandit.errors import InputError
from jbandit.limits import whole_number

MAX_EXAMINED_ARMS = 256
_SILOS = 3


def examined_problem(
    policy: Policy,
    arms: Any,
    graph: Any,
    cliques: Any,
    groups: Any,
    own: Any = None,
    *,
    usual_arms: int,
) -> Problem:
    """The user's own environment, or else one with the arms and feedback that were asked for."""
    if own is not None:
        if any(given is not None for given in (arms, graph, cliques, groups)):
            raise InputError("an environment has its own arms and feedback; give it alone")
        return as_problem(own)
    if not issubclass(OneArm, abilities(policy).spaces):
        usual = _usual_environment(policy, arms)
        return Problem(usual, graph=graph, cliques=cliques, groups=groups)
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
    can = abilities(policy)
    table = People(problem.arms) if can.sees_context else problem.environment
    return problem.replace(
        environment=InTurns(table, can.rounds_protected, _SILOS if can.federated else 1)
    )


def _usual_environment(policy: Policy, arms: Any) -> Environment:
    """For a policy that plays no single arms."""
    count = whole_number("the number of arms to examine", arms or 5, 2, MAX_EXAMINED_ARMS)
    if (usual := usual_problem(policy, np.full(count, 0.5))) is None:
        raise InputError(f"{policy.label} takes actions of a kind of its own, so give environment=")
    return usual


def row_text(row: tuple[float, ...]) -> str:
    alike = [(reward, len(list(same))) for reward, same in itertools.groupby(row)]
    return ", ".join(f"{reward:.10g}" + f" (× {n})" * (n > 1) for reward, n in alike)


def paragraphs(lines: Iterable[str]) -> str:
    return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)

"""The entry point for audits."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jbandit.auditing.pairs import watched_sets
from jbandit.auditing.probe import Probe, observed_rounds
from jbandit.auditing.report import AuditReport
from jbandit.auditing.search import search
from jbandit.core.errors import InputError
from jbandit.core.limits import check_epsilon, whole_number
from jbandit.core.protocol import Policy
from jbandit.core.sweeps import Sweep
from jbandit.engine.admission import checked_setting, choose_engine
from jbandit.engine.engines import LEAP
from jbandit.problems.graphs import NodeGraph
from jbandit.problems.problem import Problem, problem_without_means
from jbandit.simulation.progress import progress_bar

MAX_ARMS = 256
MAX_RUNS = 2_000_000
MAX_HORIZON = 2**30


def audit(
    policy: Policy,
    *,
    epsilon: float | None = None,
    arms: Any = None,
    graph: Any = None,
    cliques: Any = None,
    groups: Any = None,
    horizon: int | None = None,
    runs: int | None = None,
    confidence: float = 0.999,
    seed: int = 0,
    progress: bool = True,
) -> AuditReport:
    """Search for two neighbouring reward tables that the policy's pulls tell apart.

    The search picks one pair of tables, one event and one direction. Fresh runs then measure
    that event alone, so the bound needs no correction beyond its two Clopper–Pearson limits.
    A bound above the claim convicts the policy. A bound below it proves nothing.

    Args:
        policy: any policy, with one value of each parameter.
        epsilon: the claim to test; by default the policy's `epsilon`.
        arms: their number or names. By default 2, or 5 with full information.
        graph, cliques, groups: as for `Problem`. A policy that needs them gets cliques of 3
            and 1, or two groups of 2, by default.
        horizon: by default 4,096, or 2,048 for each arm or clique if the policy leaps.
        runs: the fresh runs on each table: by default 100,000 if the policy leaps, else 10,000.
            The search takes ten to twenty-five times as many.
        progress: show a bar on a terminal or in a notebook.
    """
    sweep = Sweep.single(policy, "an audit")
    if not 0 < confidence < 1:
        raise InputError(f"confidence must lie between 0 and 1, not {confidence}")
    problem = _problem(policy, arms, graph, cliques, groups)
    whole_number("the number of arms in an audit", problem.arms, 2, MAX_ARMS, "; use fewer")
    setting, policy = checked_setting(sweep, problem, 4096), sweep.take(0, problem.names)
    if epsilon is None:
        epsilon = getattr(policy, "epsilon", policy.guarantee(setting).epsilon)
    claim = float(epsilon)
    check_epsilon(claim)

    engine = choose_engine(sweep, [(problem.example, setting)])
    if horizon is None:
        horizon = _horizon_to_leap(problem, claim) if engine is LEAP else 4096
    if runs is None:
        runs = 100_000 if engine is LEAP else 10_000
    horizon = whole_number("an audit's horizon", horizon, 2, MAX_HORIZON)
    runs = whole_number("the number of runs in an audit", runs, 1, MAX_RUNS)

    setting, checkpoints = problem.setting_for(policy, horizon), observed_rounds(horizon)
    probe = Probe(policy, setting, engine, seed, watched_sets(problem), checkpoints)
    with progress_bar(progress) as show:
        lead = search(probe, runs, show)
        fresh = probe.counts([lead.pair], runs)[0]
    return AuditReport(
        policy=policy.label,
        claimed_epsilon=claim,
        guarantee=policy.guarantee(setting),
        confidence=confidence,
        horizon=horizon,
        arms=problem.names,
        pair=lead.pair,
        event=lead.event,
        statistics=lead.event.statistic(fresh[:, :, lead.watched], checkpoints),
        inconclusive=not (lead.varied or (fresh[0] != fresh[1]).any()),
    )


def _problem(policy: Policy, arms: Any, graph: Any, cliques: Any, groups: Any) -> Problem:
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
        arms = 5 if policy.feedback == "full" else 2
    return problem_without_means(policy, arms, graph, cliques, groups)


def _horizon_to_leap(problem: Problem, epsilon: float) -> int:
    """Long enough for an elimination policy to finish an epoch, which takes longer at small ε."""
    independent = (
        problem.arms / float(problem.graph.sizes.mean()) if problem.graph else problem.arms
    )
    return min(round(2048 * max(round(independent), 2) * max(1, 0.2 / epsilon)), MAX_HORIZON)

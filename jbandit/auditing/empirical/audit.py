"""The entry point for audits."""

import dataclasses
import math
from typing import Any

from jbandit._jax.settings import own_settings
from jbandit.auditing.common import examined_problem
from jbandit.auditing.empirical.evidence import Claim
from jbandit.auditing.empirical.pairs import Pair, watched_sets
from jbandit.auditing.empirical.probe import Probe, observed_rounds
from jbandit.auditing.empirical.report import AuditReport
from jbandit.auditing.empirical.search import candidates, search
from jbandit.auditing.ledger.count import USUAL_HORIZON, count_spending
from jbandit.auditing.ledger.report import LedgerReport
from jbandit.auditing.people import tables_for
from jbandit.checks.admission import checked_setting
from jbandit.checks.choice import can_leap
from jbandit.checks.claims import for_each_person
from jbandit.core.environment import Environment
from jbandit.core.policy import Policy, abilities
from jbandit.core.setting import Support
from jbandit.core.sweeps import Sweep
from jbandit.engine.engines import LEAP, ROUNDS, Engine
from jbandit.environments.problem import Problem
from jbandit.errors import InputError, warn
from jbandit.limits import MAX_SEED, check_epsilon, whole_number
from jbandit.privacy.guarantee import USUAL_DELTA, Guarantee
from jbandit.simulation.pool import progress_bar

_ROUNDS = 4096  # the horizon of a policy that cannot leap
_ROUNDS_WITH_CONTEXTS = 512
MAX_AUDIT_RUNS = 2_000_000
MAX_AUDIT_HORIZON = 2**30


def audit(
    policy: Policy,
    *,
    epsilon: float | None = None,
    delta: float | None = None,
    rho: float | None = None,
    arms: Any = None,
    graph: Any = None,
    cliques: Any = None,
    groups: Any = None,
    horizon: int | None = None,
    runs: int | None = None,
    confidence: float = 0.999,
    seed: int = 0,
    progress: bool = True,
    environment: Environment | None = None,
) -> AuditReport:
    """Search for two neighbouring reward tables that the policy's pulls tell apart.

    The search picks one pair of tables, one event and one direction. Fresh runs then measure
    that event alone, so the bound needs no correction beyond its two Clopper–Pearson limits.
    A bound above the claim convicts the policy. A bound below it proves nothing. The report also
    holds the policy's `ledger`, which looks from the other side.

    Args:
        policy: any policy, with one value of each parameter.
        epsilon, delta: the claim to test; by default the policy's `epsilon`, and its δ.
        rho: a claim of zCDP; by default the policy's own, whose ε is then taken at δ = 10⁻⁵.
        arms: their number or names. By default 2, or 5 with full information.
        graph, cliques, groups: as for `Problem`. A policy that needs them gets cliques of 3
            and 1, or two groups of 2, by default.
        horizon: by default 4,096; 512 with contexts or an environment; or 2,048 for each arm or
            clique if the policy leaps.
        runs: the fresh runs on each table: by default 100,000 if the policy leaps, else 10,000.
            The search takes ten to twenty-five times as many.
        progress: show a bar on a terminal or in a notebook.
        environment: try tables of its people, with one replaced, in the place of steady tables.
    """
    sweep = Sweep.single(policy, "an audit")
    if not 0 < confidence < 1:
        raise InputError(f"confidence must lie between 0 and 1, not {confidence}")
    problem = examined_problem(policy, arms, graph, cliques, groups, environment, usual_arms=2)
    seed = whole_number("the seed", seed, 0, MAX_SEED)
    if horizon is not None:
        horizon = whole_number("an audit's horizon", horizon, 2, MAX_AUDIT_HORIZON)
    if runs is not None:
        runs = whole_number("the number of runs in an audit", runs, 1, MAX_AUDIT_RUNS)
    with own_settings():
        own = problem.environment if environment or problem.action_space() else None
        can = abilities(policy)
        policy, table = sweep.take(0, problem.names), own
        setting = checked_setting(sweep, problem, horizon or _ROUNDS_WITH_CONTEXTS)
        if own is None and (can.federated or can.rounds_protected > 1):  # which no steady table has
            table = tables_for(policy, problem, seed, policy.guarantee(setting).hides_contexts)[0]
        rounds = problem.census(int(setting.horizon)).rounds
        reported = for_each_person(policy, setting, rounds)
        claim = _claim(policy if rounds == 1 else None, reported, epsilon, delta, rho)
        # Only a plan is exact on every table, and the tables hold rewards between 0 and 1.
        exact = policy.leaps() and can.leap and can.leap.accepts >= min(can.accepts, Support.UNIT)
        leaps = exact and not table and can_leap(sweep, [(problem.environment, setting)])
        engine = LEAP if leaps else ROUNDS
    with progress_bar(progress) as show:
        spent = _ledger_if_possible(
            sweep, problem, seed, min(horizon or USUAL_HORIZON, USUAL_HORIZON), own
        )

        def probe_on(engine: Engine) -> tuple[Probe, list[Pair]]:
            usual = _ROUNDS_WITH_CONTEXTS if can.sees_context or table else _ROUNDS
            rounds = horizon or (_horizon_to_leap(problem, claim) if engine is LEAP else usual)
            hint = spent.costliest if spent and spent.costliest.round < rounds else None
            setting, checkpoints = (
                checked_setting(sweep, problem, rounds),
                observed_rounds(policy, rounds, hint),
            )
            probe = Probe(policy, setting, engine, seed, watched_sets(problem), checkpoints, table)
            return probe, candidates(probe, hint)

        probe, pairs = probe_on(engine)
        if engine is LEAP and not probe.leaps_truly(pairs):
            warn(f"{policy.label}'s plan is false on the audit's tables, so it plays by rounds")
            probe, pairs = probe_on(ROUNDS)
        runs = runs or (100_000 if probe.engine is LEAP else 10_000)
        lead = search(probe, pairs, claim, runs, show)
        fresh = probe.counts([lead.pair], runs)[0]
    report = AuditReport(
        policy=policy.label,
        claimed_epsilon=claim.epsilon,
        guarantee=for_each_person(policy, probe.setting, rounds),
        confidence=confidence,
        horizon=int(probe.setting.horizon),
        arms=problem.names,
        pair=lead.pair,
        event=lead.event,
        statistics=lead.event.statistic(fresh[:, :, lead.watched], probe.checkpoints),
        inconclusive=False,
        claimed_delta=claim.delta,
        claimed_rho=claim.rho,
        varied=lead.varied or bool((fresh[0] != fresh[1]).any()),
        engine=probe.engine.name,
        ledger=spent,
        reasons=abilities(policy).reasons,
    )
    return dataclasses.replace(report, inconclusive=not report.rho_lower_bound)


def _ledger_if_possible(
    sweep: Sweep, problem: Problem, seed: int, rounds: int, own: Environment | None
) -> LedgerReport | None:
    """An audit needs only the pulls, so it goes on even if the ledger cannot watch the policy."""
    try:
        return count_spending(sweep, problem, None, seed, rounds, own)
    except Exception as error:  # whatever a user's code raises under a callback
        warn(f"the ledger could not run, so the audit goes without it: {error!r:.200}")
        return None


def _claim(
    policy: Policy | None,
    reported: Guarantee,
    epsilon: float | None,
    delta: float | None,
    rho: float | None,
) -> Claim:
    """The caller's; or else the policy's budget; or with no policy, what is reported."""
    if epsilon is None and rho is None:
        in_rho = policy and abilities(policy).budget == "rho"
        rho = float(vars(policy)["rho"]) if in_rho else reported.stated_rho
        if rho == math.inf:
            epsilon = getattr(policy, "epsilon", None) or reported.epsilon
    rho = math.inf if rho is None else float(rho)
    check_epsilon(rho, "rho")
    if delta is None:
        delta = USUAL_DELTA if rho < math.inf or reported.is_zcdp else reported.delta
    implied = Guarantee.zcdp(rho).at(delta)  # which also checks δ
    if epsilon is not None:
        check_epsilon(float(epsilon))
    return Claim(implied.epsilon if epsilon is None else float(epsilon), float(delta), rho)


def _horizon_to_leap(problem: Problem, claim: Claim) -> int:
    """Long enough for an elimination policy to finish an epoch, which takes longer at small ε."""
    epsilon = math.sqrt(2 * claim.rho) if claim.rho < math.inf else claim.epsilon
    independent = (
        problem.arms / float(problem.graph.sizes.mean()) if problem.graph else problem.arms
    )
    return min(round(2048 * max(round(independent), 2) * max(1, 0.2 / epsilon)), MAX_AUDIT_HORIZON)

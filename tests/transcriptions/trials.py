"""Rules that stop. They set `w.verdict` to the arm that they name and the reason, and return."""

import math
from math import inf, log

import numpy as np
from scipy import optimize, stats

from tests.transcriptions.bandits import epoch
from tests.transcriptions.world import clip, rule

GRID = (np.arange(20_000) + 0.5) / 20_000


def least(function, low, high):
    """Of a convex function."""
    found = optimize.minimize_scalar(function, bounds=(low, high), options={"xatol": 1e-9})
    return min(found.fun, function(low))


@rule("dp-top-two")
def dp_top_two(w, epsilon, risk=0.05):
    n, k, total = [0] * w.K, [0] * w.K, [0.0] * w.K

    def evidence(j, successes, x):
        def exponent(tilt):
            noise = k[j] * log(1 - (tilt / epsilon) ** 2)
            return -tilt * successes - n[j] * log(1 - x + x * math.exp(-tilt)) + noise

        return -least(lambda tilt: -exponent(tilt), 0, min(epsilon * (1 - 1e-9), 50))

    def between(a, b):
        ends = clip(total[b] / n[b]), clip(total[a] / n[a])
        return least(
            lambda x: evidence(a, n[a] - total[a], 1 - x) + evidence(b, total[b], x), *ends
        )

    def threshold(j):
        return log(w.K * k[j] * (k[j] + 1) / risk)

    while True:
        j = a = w.best(lambda j: total[j] / n[j] if n[j] else inf)
        if all(n):
            costs = {b: between(a, b) for b in w.arms if b != a}
            costs = {b: c + log(n[b]) for b, c in costs.items() if c <= threshold(a) + threshold(b)}
            if not costs:
                w.verdict = a, "identified"
                return
            b = w.best(lambda b, costs=costs: -round(costs[b], 6), list(costs))
            j = a if n[a] <= n[b] else b
        length = max(1, math.ceil(4 / epsilon)) * 2 ** k[j]
        total[j] += (yield from epoch(w, [j], length))[j] + w.laplace(1 / epsilon, k[j], j)
        n[j], k[j] = n[j] + length, k[j] + 1


def chance(posteriors, arm, others, low=-1.0, high=0.0):
    """That every other arm lies between `low` and `high` above this one."""
    inside = [
        posteriors[j].cdf(GRID + high) - posteriors[j].cdf(GRID + low) for j in others if j != arm
    ]
    return float((posteriors[arm].pdf(GRID) * np.prod(inside, axis=0)).mean())


def shared_out(weights, floor, total):
    free = {j: total * weight / sum(weights.values()) for j, weight in weights.items()}
    if not (pinned := [j for j in free if free[j] < floor]):
        return free
    rest = {j: weights[j] for j in free if j not in pinned}
    return dict.fromkeys(pinned, floor) | shared_out(rest, floor, total - floor * len(pinned))


def without_control(posteriors, active, design):
    while True:
        best = {j: chance(posteriors, j, active) for j in active}
        if min(best.values()) >= design["inferiority"]:
            break
        active = [j for j in active if best[j] >= design["inferiority"]]
    if len(active) == 1 or max(best.values()) > design["superiority"]:
        return active, "superiority"
    alike = sum(chance(posteriors, j, active, 0, design.get("margin", 0)) for j in active)
    return active, "equivalence" if alike > design.get("equivalence", 1) else None


def with_control(posteriors, active, design):
    def gain(j, low, high):
        return chance(posteriors, design["control"], [j], low, high)

    margin, rivals = design.get("margin", 0), [j for j in active if j != design["control"]]
    if not (rivals := [j for j in rivals if gain(j, 0, 1) >= design["inferiority"]]):
        return [design["control"]], "superiority" if design.get("beaten") else "inferiority"
    best = max(rivals, key=lambda j: gain(j, 0, 1))
    if gain(best, 0, 1) > design["superiority"]:
        design |= {"control": best, "beaten": True}
        return with_control(posteriors, rivals, design) if rivals[1:] else (rivals, "superiority")
    for reason, low in {"equivalence": -margin, "futility": -1}.items():
        if not (rivals := [j for j in rivals if gain(j, low, margin) <= design.get(reason, 1)]):
            return [design["control"]], reason
    return [design["control"], *rivals], None


@rule("bayesian-trial")
def bayesian_trial(w, looks, **options):
    design = {"superiority": 0.99, "inferiority": 0.01, "softening": 1, "floor": 0} | options
    active, patients, best = list(w.arms), [], dict.fromkeys(w.arms, 1)
    for look in looks:
        fixed = {design["control"]: design["control_share"]} if "control_share" in design else {}
        weights = {j: best[j] ** design["softening"] for j in active if j not in fixed}
        shares = fixed | shared_out(weights, design["floor"], 1 - sum(fixed.values()))
        while len(patients) < min(look + design.get("delay", 0), looks[-1]):
            arm = w.draw([shares.get(j, 0) for j in w.arms])
            patients.append((arm, (yield from w.pull(arm))[arm]))
        seen = patients[:look]
        posteriors = [stats.beta(1 + seen.count((j, 1)), 1 + seen.count((j, 0))) for j in w.arms]
        rules = with_control if "control" in design else without_control
        active, reason = rules(posteriors, active, design)
        best = {j: chance(posteriors, j, active) for j in active}
        w.verdict = w.best(best.get, active), reason or "horizon"
        if reason:
            return

"""Rules that stop. They set `w.verdict` to the arm that they name and the reason, and return."""

import math
from math import inf, log

import numpy as np
from scipy import optimize, stats

from tests.transcriptions.bandits import epoch
from tests.transcriptions.world import clip, rule

GRID = (np.arange(4000) + 0.5) / 4000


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


def chance(posteriors, arm, others, low=-inf, high=0.0):
    """That every other arm lies between `low` and `high` above this one."""
    x = posteriors[arm].ppf(GRID)
    inside = [posteriors[j].cdf(x + high) - posteriors[j].cdf(x + low) for j in others if j != arm]
    return float((np.prod(inside, axis=0) + 0 * x).mean())


def shared_out(weights, low, high):
    """The shares clip(λ·weight) that sum to 1, by a search for λ."""

    def shares(power):
        return {j: min(max(math.exp(power) * weights[j], low[j]), high[j]) for j in weights}

    power = -300 if sum(low[j] for j in weights) >= 1 else 300
    if sum(shares(-300).values()) < 1 < sum(shares(300).values()):
        power = optimize.brentq(lambda x: sum(shares(x).values()) - 1, -300, 300)
    return {j: share / sum(shares(power).values()) for j, share in shares(power).items()}


def allocation(arms, best, design):
    def by_arm(name, usual):
        return np.ones(arms) * getattr(given := design.get(name, usual), "values", given)

    low, high, fixed = by_arm("floor", 0), by_arm("ceiling", 1), by_arm("fixed_shares", 0)
    weights, factor = {j: best[j] ** design["softening"] for j in best}, arms / len(best)
    if design.get("rescale") in ("limits", "both"):
        low, high = factor * low, np.maximum(1 - factor * (1 - high), factor * low)
    if design.get("rescale") in ("fixed", "both"):
        fixed *= factor
    if (share := design.get("control_share")) == "matched":
        weights[design["control"]] = max(weights[j] for j in best if j != design["control"])
    elif share:
        root = math.sqrt(len(best) - 1)
        fixed[design["control"]] = root / (root + len(best) - 1) if share == "sqrt" else share
    return shared_out(weights, np.where(fixed > 0, fixed, low), np.where(fixed > 0, fixed, high))


def posterior(outcomes, design):
    """Of the mean, or of a constant less the mean if lower is better."""
    turned, n = design.get("lower_is_better"), len(outcomes)
    if design.get("outcome") == "normal":
        outcomes = np.clip(outcomes, *design.get("outcome_range", (-inf, inf))) * (
            -1 if turned else 1
        )
        return stats.norm(outcomes.mean(), outcomes.std(ddof=1) / math.sqrt(n - 1))
    a, b = np.add(design.get("prior", (1, 1)), [sum(outcomes), n - sum(outcomes)])
    return stats.beta(b, a) if turned else stats.beta(a, b)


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
    if not (rivals := [j for j in rivals if gain(j, 0, inf) >= design["inferiority"]]):
        return [design["control"]], "superiority" if design.get("beaten") else "inferiority"
    best = max(rivals, key=lambda j: gain(j, 0, inf))
    if gain(best, 0, inf) > design["superiority"]:
        design |= {"control": best, "beaten": True}
        return with_control(posteriors, rivals, design) if rivals[1:] else (rivals, "superiority")
    if design.get("first_control_only") and design.get("beaten"):
        return [design["control"], *rivals], None
    for reason, low in {"equivalence": -margin, "futility": -inf}.items():
        if not (rivals := [j for j in rivals if gain(j, low, margin) <= design.get(reason, 1)]):
            return [design["control"]], reason
    return [design["control"], *rivals], None


@rule("bayesian-trial")
def bayesian_trial(w, looks, **options):
    design = {"superiority": 0.99, "inferiority": 0.01, "softening": 1, "delay": 0} | options
    by_look = {k: x.values for k, x in options.items() if type(x).__name__ == "PerLook"}
    active, patients = list(w.arms), []
    shares = allocation(w.K, dict.fromkeys(active, 1), design | {"softening": 1})
    shares = (
        dict(enumerate(options["start_shares"].values)) if "start_shares" in options else shares
    )
    for number, look in enumerate(looks):
        design |= {name: values[number] for name, values in by_look.items()}
        while len(patients) < min(look + design["delay"], looks[-1]):
            arm = w.draw([shares.get(j, 0) for j in w.arms])
            patients.append((arm, (yield from w.pull(arm))[arm]))
        seen = patients[:look]
        posteriors = [posterior([y for arm, y in seen if arm == j], design) for j in w.arms]
        rules = with_control if "control" in design else without_control
        active, reason = rules(posteriors, active, design)
        best = {j: chance(posteriors, j, active) for j in active}
        w.verdict, w.looks = (w.best(best.get, active), reason or "horizon"), number + 1
        if reason:
            return
        shares = allocation(w.K, best, design)

"""From the chances of one event on two neighbouring tables to lower bounds on ε and ρ.

`low` is a lower limit on the chance on the first table, and `high` an upper limit on the second's.
"""

import dataclasses
import math

import numpy as np

from jbandit.results.statistics import clopper_pearson

_ALL_ORDERS = 1 + np.geomspace(1e-3, 1e3, 241)
_FEW_ORDERS = np.array([1.1, 2, 3, 5, 9, 20, 50])


@dataclasses.dataclass(frozen=True)
class Claim:
    """What an audit tests: (ε, δ), and also ρ-zCDP if ρ is finite."""

    epsilon: float = math.inf
    delta: float = 0.0
    rho: float = math.inf

    def score(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """What the search maximises. It is the bound itself, wherever that is above 0."""
        with np.errstate(divide="ignore"):
            scores = np.log(np.maximum(low - self.delta * (self.rho == math.inf), 0) / high)
        if self.rho < math.inf:
            apart = scores > 0
            scores[apart] = _renyi_over_order(low[apart], high[apart], _FEW_ORDERS)
        return scores


def _limits(hits: tuple[int, int], runs: int, confidence: float) -> tuple[float, float]:
    """Exact limits `low` and `high`, which share the risk equally."""
    first, second = (clopper_pearson(count, runs, confidence) for count in hits)
    return first[0], second[1]


def wilson(hits: np.ndarray, runs: int, z: float) -> tuple[np.ndarray, np.ndarray]:
    """Quick limits on chances, z standard errors down and up, to guide the search."""
    centre, spread = hits + z**2 / 2, z * np.sqrt(hits * (1 - hits / runs) + z**2 / 4)
    return np.maximum(centre - spread, 0) / (runs + z**2), (centre + spread) / (runs + z**2)


def epsilon_lower_bound(hits: tuple[int, int], runs: int, confidence: float, delta: float) -> float:
    """ln((p − δ)/q)."""
    low, high = _limits(hits, runs, confidence)
    return math.log(max((low - delta) / high, 1))


def rho_lower_bound(hits: tuple[int, int], runs: int, confidence: float) -> float:
    """The highest D_a(Bernoulli(p) ‖ Bernoulli(q))/a over Rényi orders a > 1."""
    low, high = _limits(hits, runs, confidence)
    return (
        float(_renyi_over_order(np.array([low]), np.array([high]), _ALL_ORDERS)[0])
        if low > high
        else 0.0
    )


def most_under_zcdp(q: np.ndarray, rho: float) -> np.ndarray:
    """The highest chance on one table that ρ allows, given the chance on the other."""
    q = np.clip(q, 1e-300, 1 - 1e-15)
    low, high = q, np.ones_like(q)
    for _ in range(50):
        middle = np.sqrt(low) * np.sqrt(high)
        allowed = _renyi_over_order(middle, q, _ALL_ORDERS[::4]) <= rho
        low, high = np.where(allowed, middle, low), np.where(allowed, high, middle)
    return low


def _renyi_over_order(p: np.ndarray, q: np.ndarray, orders: np.ndarray) -> np.ndarray:
    a, p = orders[:, None], np.minimum(p, 1 - 1e-16)
    moment = np.logaddexp(
        a * np.log(p) + (1 - a) * np.log(q), a * np.log1p(-p) + (1 - a) * np.log1p(-q)
    )
    return (moment / ((a - 1) * a)).max(axis=0)

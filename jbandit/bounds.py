"""Published bounds on expected regret, as plain functions.

`means` is a list or a mapping of Bernoulli means. `lai_robbins` and `graph` also take a `Gaussian`
model, whose divergence is Δ²/(2σ²). `graph` is as for `Problem`. Below, Δ is an arm's gap and
c = Σ Δ/kl(μ, μ*). Lower bounds with ln T are asymptotic: a policy may lie under them at any
finite horizon.

Examples:
    >>> round(lai_robbins([0.75, 0.5], 10**6), 2)
    24.01
"""

import dataclasses
import inspect
import math
from collections.abc import Callable, Iterator
from types import MappingProxyType
from typing import Any, Literal, TypeVar

import jax
import numpy as np

from jbandit._jax.settings import own_settings
from jbandit.environments.arms import clique_partition
from jbandit.environments.gaussian import Gaussian
from jbandit.environments.problem import Problem
from jbandit.environments.rewards import Bernoulli, Rewards
from jbandit.errors import InputError
from jbandit.limits import MAX_HORIZON, check_epsilon, whole_number
from jbandit.numerics.divergences import d_epsilon
from jbandit.privacy.mechanisms import response_probability

_Bound = TypeVar("_Bound", bound=Callable[..., float])

_d_epsilon = jax.jit(d_epsilon)
_functions: dict[str, Callable[..., float]] = {}

BOUNDS = MappingProxyType(_functions)
"""Every bound, by name."""

FACTS: dict[str, "_Facts"] = {}


@dataclasses.dataclass(frozen=True)
class _Facts:
    """Declares a bound for Bernoulli rewards. "bounded" means all steady rewards in [0, 1]."""

    title: str
    asymptotic: bool = False
    also_for: Literal["Gaussian", "bounded"] | None = None
    for_sets: bool = False  # and not for single arms

    def __call__(self, bound: _Bound) -> _Bound:
        _functions[bound.__name__], FACTS[bound.__name__] = bound, self
        return bound


@_Facts("Lai–Robbins bound", asymptotic=True, also_for="Gaussian")
def lai_robbins(means: Any, horizon: int) -> float:
    """Asymptotic lower bound: c·ln T (Lai and Robbins 1985)."""
    return _logarithmic(*_with_divergences(means), horizon)


@_Facts("Top-m bound", asymptotic=True, for_sets=True)
def top_m(means: Any, horizon: int, choose: int) -> float:
    """Asymptotic lower bound for sets of any m arms (Anantharam et al. 1987).

    It is ln T·Σ (μₘ − μ)/kl(μ, μₘ), over the arms below the m-th best. m is `choose`.
    """
    means = np.sort(_means(means))[::-1]
    return lai_robbins(means[whole_number("choose", choose, 1, len(means)) - 1 :], horizon)


@_Facts("Minimax rate", also_for="bounded")
def minimax(means: Any, horizon: int) -> float:
    """Rate of the minimax and Bayesian minimax regret: √((K − 1)T)."""
    return math.sqrt((len(_means(means)) - 1) * _horizon(horizon))


@_Facts("Minimax bound", also_for="bounded")
def minimax_proven(means: Any, horizon: int) -> float:
    """Lower bound on the worst problem: √((K − 1)T)/27."""
    return minimax(means, horizon) / 27


@_Facts("Global-DP bound", asymptotic=True)
def global_dp(means: Any, horizon: int, epsilon: float) -> float:
    """Asymptotic lower bound under global privacy: ln T·Σ Δ/d_ε(μ, μ*) (Azize et al. 2025)."""
    means = _means(means)
    return _logarithmic(means, _divergences(means, epsilon), horizon)


@_Facts("Global-DP minimax bound", also_for="bounded")
def global_dp_minimax(means: Any, horizon: int, epsilon: float) -> float:
    """Lower bound on the worst problem under global privacy (Azize's thesis).

    It is max(√((K − 1)T)/27, (K − 1)/(22ε)).
    """
    check_epsilon(epsilon)
    return max(minimax_proven(means, horizon), (len(_means(means)) - 1) / (22 * epsilon))


@_Facts("Local-DP bound", asymptotic=True)
def local_dp(means: Any, horizon: int, epsilon: float) -> float:
    """Asymptotic lower bound on randomised responses g (Gajane et al. 2018).

    It is ln T·Σ Δ/kl(g(μ), g(μ*)).
    """
    check_epsilon(epsilon)
    means = _means(means)
    with own_settings():
        reported = np.asarray(response_probability(means, epsilon))
    return _logarithmic(means, _divergences(reported), horizon)


@_Facts("Feedback-graph bound", asymptotic=True, also_for="Gaussian")
def graph(means: Any, horizon: int, graph: Any) -> float:
    """Asymptotic lower bound with side observations (Buccapatnam et al. 2014).

    It is ln T times the least Σ Δ·w over w ≥ 0 that shows each suboptimal arm 1/kl(μ, μ*) times.
    """
    from scipy.optimize import linprog

    setting, (means, divergences) = _on_graph(means, graph), _with_divergences(means)
    gaps = means.max() - means
    with np.errstate(divide="ignore"):
        needed = np.where(gaps > 0, 1 / divergences, 0)
    shown = setting.graph.matrix().astype(float)
    needed[shown @ (gaps == 0) > 0] = 0  # what a best arm shows is free
    if not 0 < (scale := needed.max()) < math.inf:
        return _times(scale, math.log(_horizon(horizon)))
    # The solver's tolerances are absolute, so each w is measured in the most it could need to be.
    unit = shown.multiply(needed).max(axis=1).toarray().ravel()
    rows = shown.multiply(unit).tocsr()[needed > 0].multiply(1 / needed[needed > 0, None])
    cost = linprog(gaps * unit, A_ub=-rows, b_ub=-np.ones(rows.shape[0])).fun
    return cost * math.log(_horizon(horizon))


@_Facts("Basu et al.'s global minimax bound", also_for="bounded")
def basu_global_minimax(means: Any, horizon: int, epsilon: float) -> float:
    """Lower bound as published, with caveats: √(G(K − 1)T) (Basu et al. 2020).

    G = ln(ε² + 1)/(e^(6ε)·ε^(1 + 2/ε)) grows faster than any power of 1/ε as ε → 0, which
    contradicts known upper bounds. Like the other `basu_` bounds but the conjecture, it vanishes
    as ε → ∞ instead of meeting the bound without privacy.
    """
    check_epsilon(epsilon)
    if epsilon > 1e3:
        return _times(0, minimax(means, horizon))
    log_g = math.log(math.log1p(epsilon**2)) - 6 * epsilon - (1 + 2 / epsilon) * math.log(epsilon)
    return _times(math.exp(log_g / 2) if log_g < 1400 else math.inf, minimax(means, horizon))


@_Facts("Basu et al.'s global bound", asymptotic=True)
def basu_global(means: Any, horizon: int, epsilon: float) -> float:
    """Asymptotic lower bound as published, with caveats: c·ln T/(1 + ε) (Basu et al. 2020).

    Its derivation has 1 + 2ε.
    """
    check_epsilon(epsilon)
    return _times(lai_robbins(means, horizon), 1 / (1 + epsilon))


@_Facts("Basu et al.'s conjecture", asymptotic=True)
def basu_global_conjecture(means: Any, horizon: int, epsilon: float) -> float:
    """Asymptotic lower bound as conjectured: (c + 1/ε)·ln T (Basu et al. 2020)."""
    check_epsilon(epsilon)
    return lai_robbins(means, horizon) + math.log(horizon) / epsilon


@_Facts("Basu et al.'s local minimax bound", also_for="bounded")
def basu_local_minimax(means: Any, horizon: int, epsilon: float) -> float:
    """Lower bound as published, with caveats: √(L²(K − 1)T) (Basu et al. 2020).

    L² = 1/(min(4, e^(2ε))·(e^ε − 1)²).
    """
    return _local_factor(epsilon) * minimax(means, horizon)


@_Facts("Basu et al.'s local bound", asymptotic=True)
def basu_local(means: Any, horizon: int, epsilon: float) -> float:
    """Asymptotic lower bound as published, with caveats: L²·c·ln T (Basu et al. 2020).

    Its derivation has a further factor ½.
    """
    return _times(_local_factor(epsilon) ** 2, lai_robbins(means, horizon))


@_Facts("UCB1 upper bound", also_for="bounded")
def ucb1_upper(means: Any, horizon: int) -> float:
    """Upper bound for UCB1: Σ (8 ln T/Δ + (1 + π²/3)Δ) (Auer et al. 2002; Hu 2021, Thm. 1)."""
    means, log_t = _means(means), math.log(_horizon(horizon))
    gaps = (means.max() - means).tolist()
    return sum(8 * log_t / gap + (1 + math.pi**2 / 3) * gap for gap in gaps if gap) + 0.0


@_Facts("UCB-NE upper bound", also_for="bounded")
def ucb_ne_upper(means: Any, horizon: int, graph: Any) -> float:
    """Upper bound for UCB-NE, over the greedy cliques (Hu 2021, Thm. 9).

    It is Σ (8Δmax·ln(T·max|N|^¼)/Δmin² + (1 + π²/3)Δmax).
    """
    log_t = math.log(_horizon(horizon))
    return math.fsum(
        most * (8 * (log_t + math.log(widest) / 4) / least / least + 1 + math.pi**2 / 3)
        for least, most, _, widest in _cliques(means, graph)
    )


@_Facts("UCB-N upper bound", also_for="bounded")
def ucb_n_upper(means: Any, horizon: int, graph: Any) -> float:
    """Upper bound for UCB-N, over the greedy cliques (Hu 2021, Thm. 12).

    It is Σ Δmax·(8 ln T/Δmin² + min(8 ln|C|/Δmin², 8|C|) + 8).
    """
    log_t = math.log(_horizon(horizon))
    return math.fsum(
        8 * most * (log_t / least / least + min(math.log(size) / least / least, size) + 1)
        for least, most, size, _ in _cliques(means, graph)
    )


__all__ = ["BOUNDS", "evaluate"]
__all__ += BOUNDS


def evaluate(
    means: Any,
    horizon: int,
    *,
    epsilon: float | None = None,
    graph: Any = None,
    choose: int | None = None,
) -> dict[str, float]:
    """Every bound that these arguments are enough for, by name. With `choose`, those for sets."""
    given = {
        "means": means,
        "horizon": horizon,
        "epsilon": epsilon,
        "graph": graph,
        "choose": choose,
    }
    values = {}
    for name, bound in BOUNDS.items():
        arguments = [given[parameter] for parameter in inspect.signature(bound).parameters]
        applies = type(means) is not Gaussian or FACTS[name].also_for == "Gaussian"
        applies &= FACTS[name].for_sets == (choose is not None)
        if applies and all(argument is not None for argument in arguments):
            values[name] = float(bound(*arguments))
    return values


def _means(means: Any) -> np.ndarray:
    if isinstance(means, Rewards):
        raise InputError(f"this bound takes a list of Bernoulli means, not {type(means).__name__}")
    return Bernoulli(means).means


def _with_divergences(means: Any) -> tuple[np.ndarray, np.ndarray]:
    if type(means) is Gaussian:
        return means.means, (means.means.max() - means.means) ** 2 / (2 * means.sd**2)
    return _means(means), _divergences(_means(means))


def _horizon(horizon: int) -> int:
    return whole_number("the horizon", horizon, 1, MAX_HORIZON)


def _times(a: float, b: float) -> float:
    """A product in which 0·∞ is 0."""
    return float(a) * float(b) if a and b else 0.0


def _divergences(means: np.ndarray, epsilon: float = math.inf) -> np.ndarray:
    check_epsilon(epsilon)
    with own_settings():
        return np.asarray(_d_epsilon(means, means.max(), np.float64(epsilon)))


def _logarithmic(means: np.ndarray, divergences: np.ndarray, horizon: int) -> float:
    gaps = means.max() - means
    with np.errstate(divide="ignore"):
        constant = np.sum(gaps[gaps > 0] / divergences[gaps > 0])
    return _times(constant, math.log(_horizon(horizon)))


def _local_factor(epsilon: float) -> float:
    """L, written so that it neither overflows nor cancels."""
    check_epsilon(epsilon)
    return max(0.5, math.exp(-epsilon)) * math.exp(-epsilon) / -math.expm1(-epsilon)


def _on_graph(means: Any, graph: Any) -> Any:
    return Problem(means if type(means) is Gaussian else Bernoulli(means), graph=graph)


def _cliques(means: Any, graph: Any) -> Iterator[tuple[float, float, int, int]]:
    """For each clique with a suboptimal arm: Δmin, Δmax, its size and its widest neighbourhood."""
    problem, means = _on_graph(means, graph), _means(means)
    cliques, gaps = clique_partition(problem.graph, problem.names), means.max() - means
    for arms in np.split(np.argsort(cliques.part), cliques.sizes.cumsum()[:-1]):
        if suboptimal := [gap for gap in gaps[arms].tolist() if gap]:
            yield min(suboptimal), max(suboptimal), len(arms), problem.graph.sizes[arms].max()

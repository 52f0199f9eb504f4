"""Searching for the means on which a policy does worst."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from jbandit.checks.admission import checked_horizon
from jbandit.core.environment import Environment
from jbandit.core.policy import Policy, abilities
from jbandit.core.sweeps import Sweep
from jbandit.environments.problem import Problem
from jbandit.environments.rewards import Bernoulli
from jbandit.errors import InputError
from jbandit.limits import MAX_ARMS, whole_number
from jbandit.results.axes import at_horizon
from jbandit.results.result import Result
from jbandit.results.statistics import Estimate
from jbandit.simulation.simulate import simulate
from jbandit.studies.search import search


@dataclasses.dataclass(frozen=True, repr=False)
class WorstCase:
    """What `worst_case` found. Its numbers come from seeds that the search never saw.

    Attributes:
        means: the arms' means, from the best down.
        problem: the problem that has them.
        regret: the policy's mean regret there.
        ratio: that over the rival's, if there is one.
        result: those runs, under the labels "policy" and "rival".
    """

    means: np.ndarray
    problem: Environment
    regret: Estimate
    ratio: Estimate | None
    result: Result

    def __repr__(self) -> str:
        values, counts = np.unique(self.means, return_counts=True)
        levels = (
            f"{x:.4g}" + f" (× {n})" * int(n > 1) for x, n in zip(values, counts, strict=True)
        )
        against = f", which is {self.ratio} times the rival's" if self.ratio else ""
        return f"On the means {', '.join([*levels][::-1])}, the regret is {self.regret}{against}."


def worst_case(
    policy: Policy,
    *,
    arms: int,
    horizon: int | float,
    rival: Policy | None = None,
    problem: Callable[[np.ndarray], Environment] | None = None,
    candidates: int = 128,
    runs: int = 4000,
    seed: int = 0,
    engine: str = "auto",
    progress: bool = True,
) -> WorstCase:
    """Find the means with the most regret, or with the worst ratio to a rival's regret.

    It tries one best arm, some arms at one gap below it, and the rest at a wider gap, all in
    [0, 1]. So it shows that the worst case is at least so bad, and never that it is no worse.

    Args:
        problem: makes a problem from the means; by default one with Bernoulli rewards.
        candidates: how many the first stage tries. Each later stage has half as many.
        runs: in each stage, shared among its candidates; and in the confirmation.

    Examples:
        >>> import jbandit as jb
        >>> means = worst_case(jb.UCB1(), arms=2, horizon=1000).means
        >>> bool(0.05 < means[0] - means[1] < 0.25)
        True
    """
    arms, horizon = whole_number("arms", arms, 2, MAX_ARMS), checked_horizon(horizon)
    entrants = {"policy": policy} | ({} if rival is None else {"rival": rival})
    full = any(Sweep.single(x, "worst_case").policy.feedback == "full" for x in entrants.values())
    for one in entrants.values() if problem is None else ():
        if (can := abilities(one)).sees_context or can.sees_features:
            raise InputError(
                f"{one.label} learns from contexts, and worst_case's own arms have none; "
                "give problem=, a function that makes an environment from the means"
            )
    make = problem or (lambda means: Problem(Bernoulli(means), full_information=full))
    request: dict[str, Any] = {"horizon": horizon, "seed": seed, "engine": engine}

    def score(points: np.ndarray, fresh: range) -> np.ndarray:
        problems = [make(_means(point, arms, horizon)) for point in points]
        result = simulate(
            entrants, problems, runs=fresh, checkpoints=[], progress=progress, **request
        )
        ours, *theirs = (at_horizon(data).mean("run").values.ravel() for data in result.values())
        return -ours / np.maximum(theirs[0], 1e-300) if theirs else -ours

    best = search(score, 2 if arms == 2 else 4, candidates, runs, seed)[-1].points[0]
    found = make(means := _means(best, arms, horizon))
    result = simulate(entrants, found, runs=runs, progress=progress, **request)
    regret = Estimate(*result.summary(measure="regret").loc[0, ["mean", "low", "high"]].tolist())
    if rival is None:
        return WorstCase(means, found, regret, None, result)
    row = result.compare("policy", "rival", measure="regret").iloc[0]
    ratio = Estimate(*row[["ratio", "ratio_low", "ratio_high"]].tolist())
    return WorstCase(means, found, regret, ratio, result)


def _means(point: np.ndarray, arms: int, horizon: int) -> np.ndarray:
    """The axes are the gap, the best mean, the wider gap, and how many arms have that."""
    small, high, wider, share = np.pad(point, (0, 4 - len(point)))
    gap = (0.1 / math.sqrt(horizon)) ** (1 - small)
    best = gap + (1 - gap) * math.sin(high * math.pi / 2) ** 2  # closer together near 0 and 1
    far = min(int(share * (arms - 1)), arms - 2)
    gaps = np.repeat([0, gap, gap * (best / gap) ** wider], [1, arms - 1 - far, far])
    return (best - gaps).clip(0, 1)

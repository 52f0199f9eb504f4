"""Tuning a trial design by simulation: its threshold, and its size."""

import dataclasses
import math
from collections.abc import Callable

import jax
import numpy as np
import xarray as xr

from jbandit.core.parameters import PerLook
from jbandit.core.sweeps import Sweep
from jbandit.environments.problem import Problem
from jbandit.environments.rewards import Rewards
from jbandit.errors import InputError
from jbandit.limits import MAX_RUNS, whole_number
from jbandit.results.decisions import control_beaten, is_best, played_means
from jbandit.results.statistics import Estimate, share_of
from jbandit.simulation.simulate import simulate
from jbandit.trials.checks import looks_of
from jbandit.trials.design import BayesianTrial

_WINS = ["superiority", "inferiority"]  # the reasons that declare a winner
_LARGEST_SCALE = 1000


@dataclasses.dataclass(frozen=True)
class Calibration:
    """A design with its threshold set, and its type-I error on runs that did not set it.

    Attributes:
        design: the design with both thresholds set.
        threshold: the one for superiority, at the last look. That for inferiority is 1 less this.
        error: the chance, under the null, of declaring a winner or of beating the control.
    """

    design: BayesianTrial
    threshold: float
    error: Estimate

    def __str__(self) -> str:
        return f"A threshold of {self.threshold:.5f} gives a type-I error of {self.error}."


@dataclasses.dataclass(frozen=True)
class Sizing:
    """A design with its looks scaled, and what it does on runs that did not choose them.

    Attributes:
        design: the design with its new looks.
        power: the chance that it declares a best arm the winner, or that it beats the control.
        mean_size: its mean number of patients.
        error: its type-I error, if a null was given.
    """

    design: BayesianTrial
    power: Estimate
    mean_size: float
    error: Estimate | None

    def __str__(self) -> str:
        error = f" The type-I error is {self.error}." if self.error else ""
        return (
            f"At most {self.design.size:,} patients, and {self.mean_size:,.0f} on average, "
            f"give a power of {self.power}.{error}"
        )


def calibrate(
    design: BayesianTrial, null: Problem, error: float = 0.05, *, runs: int = 10_000, seed: int = 0
) -> Calibration:
    """Find the threshold at which a trial declares a winner, under the null, with this chance.

    It sets `superiority` to the threshold and `inferiority` to 1 less it, since dropping every
    rival declares a winner too. The search uses the first `runs` runs, and the error that it
    reports comes from as many fresh ones.

    With a control that no arm of the null is better than, the error is that any treatment is
    declared better than the control, at any look.

    Thresholds that are `PerLook` keep their shape: every look's distance from 1 is scaled alike.
    """
    _check(design, "error", error, runs)
    design = _calibrated(design, _checked_null(design, null), error, runs, seed)
    found = share_of(_errs(_play(design, null, range(runs, 2 * runs), seed)))
    return Calibration(design, float(_thresholds(design)[-1]), found)


def size_for_power(
    design: BayesianTrial,
    scenario: Problem,
    power: float = 0.8,
    *,
    null: Problem | None = None,
    error: float = 0.05,
    runs: int = 10_000,
    seed: int = 0,
) -> Sizing:
    """Scale a trial's looks until it declares a best arm the winner with this chance.

    The number of looks and the delay stay as they are. With a `null`, the threshold is also
    calibrated to `error`, once before the search and again at the size that it finds.

    With a control that some arm is better than, the power is that any treatment is declared
    better than the control, at any look.
    """
    _check(design, "power", power, runs)
    if not np.ptp(_means(scenario)):
        raise InputError("all the scenario's arms have one mean, so no size gives it power")
    design = design.replace(scale=design.scale or 1.0)
    for _ in range(2 if null else 1):
        if null:
            _check(design, "error", error, runs)
            design = _calibrated(design, _checked_null(design, null), error, runs, seed)
        design = _sized(design, scenario, power, runs, seed)
    fresh = range(runs, 2 * runs)
    played = _play(design, scenario, fresh, seed)
    found = share_of(_errs(_play(design, null, fresh, seed))) if null else None
    looks = tuple(dict.fromkeys(math.ceil(look * design.scale) for look in looks_of(design)))
    mean_size = float(played["stopped_at"].mean())
    return Sizing(
        design.replace(looks=looks, scale=None), share_of(_finds(played)), mean_size, found
    )


def _calibrated(
    design: BayesianTrial, null: Problem, error: float, runs: int, seed: int
) -> BayesianTrial:
    shape = 1 - _thresholds(design)

    def at(log_tail: float) -> BayesianTrial:
        if not isinstance(design.superiority, PerLook):
            return design.replace(superiority=1 - (tail := math.exp(log_tail)), inferiority=tail)
        tails = math.exp(log_tail) * shape / shape.max()
        return design.replace(superiority=PerLook(1 - tails), inferiority=PerLook(tails))

    def chance(log_tail: float) -> float:
        return _errs(_play(at(log_tail), null, range(runs), seed)).mean()

    limits = math.log(1e-7), math.log(0.999 / null.arms)
    if isinstance(design.superiority, PerLook) and not shape.any():
        raise InputError("superiority is 1 at every look, so it has no shape to scale")
    start = math.log(max(shape.max(), 1e-4))
    return at(_solve(chance, error, runs, start, limits, "no threshold gives a type-I error of"))


def _thresholds(design: BayesianTrial) -> np.ndarray:
    return np.ravel(jax.tree.leaves(design.superiority))


def _sized(
    design: BayesianTrial, scenario: Problem, power: float, runs: int, seed: int
) -> BayesianTrial:
    def chance(log_scale: float) -> float:
        scaled = design.replace(scale=math.exp(log_scale))
        return _finds(_play(scaled, scenario, range(runs), seed)).mean()

    limits = -math.log(looks_of(design)[0]), math.log(_LARGEST_SCALE)
    failure = f"no size up to {_LARGEST_SCALE:,} times the design's gives a power of"
    return design.replace(
        scale=math.exp(_solve(chance, power, runs, math.log(design.scale), limits, failure))
    )


def _solve(
    chance: Callable[[float], float],
    target: float,
    runs: int,
    start: float,
    limits: tuple[float, float],
    failure: str,
) -> float:
    """Where a rising chance meets the target, to within half of its standard error.

    Every trial of a value uses the same runs. Log odds are close to linear in both searches.
    """
    from scipy import optimize, special  # slow to import

    tried: dict[float, float] = {}
    tolerance = math.sqrt(target * (1 - target) / runs) / 2

    def excess(x: float) -> float:
        found = tried[x] = tried[x] if x in tried else chance(x)
        odds = special.logit([np.clip(found, 0.5 / runs, 1 - 0.5 / runs), target])
        return 0.0 if abs(found - target) <= tolerance else odds[0] - odds[1]

    near = far = float(np.clip(start, *limits))
    while excess(near) * excess(far) > 0:
        step = -math.copysign(max(abs(excess(far)), 2 * abs(far - near)), excess(far))
        near, far = far, float(np.clip(far + step, *limits))
        if near == far:
            nearest = min(tried.values(), key=lambda found: abs(found - target))
            raise InputError(f"{failure} {target:g}; the nearest that was found is {nearest:.3g}")
    return optimize.brentq(excess, near, far, xtol=1e-3) if excess(far) else far


def _play(design: BayesianTrial, problem: Problem, runs: range, seed: int) -> xr.Dataset:
    design = design.replace(scale=design.scale or 1.0)  # so that both searches share a compilation
    result = simulate(design, problem, horizon=design.size, runs=runs, seed=seed, checkpoints=[])
    return result[design.label]


def _errs(data: xr.Dataset) -> np.ndarray:
    return control_beaten(data) if _control_is_best(data) else np.isin(data["reason"], _WINS)


def _finds(data: xr.Dataset) -> np.ndarray:
    if "control_arm" in data and not _control_is_best(data):
        return control_beaten(data)
    means = played_means(data)
    assert means is not None
    right = is_best(data, means)[np.arange(len(means)), data["chosen"].values]
    return np.isin(data["reason"], _WINS) & right


def _control_is_best(data: xr.Dataset) -> bool:
    if "control_arm" not in data:
        return False
    control = (data["arm"] == data["control_arm"]).values
    return bool(is_best(data, data["means"].values)[..., control].all())


def _means(problem: Problem) -> np.ndarray:
    if not isinstance(problem, Problem) or not isinstance(problem.example, Rewards):
        raise InputError(
            "expected one Problem of fixed arms, as in Problem(Bernoulli([0.3, 0.3, 0.3]))"
        )
    return np.asarray(problem.example.means)


def _checked_null(design: BayesianTrial, null: Problem) -> Problem:
    means = -_means(null) if design.lower_is_better else _means(null)
    if (means == means.max()).sum() < 2:
        raise InputError("a null needs two or more best arms of one mean, or a winner is no error")
    return null


def _check(design: BayesianTrial, name: str, chance: float, runs: int) -> None:
    if not isinstance(design, BayesianTrial):
        raise InputError(f"expected a BayesianTrial, not {design!r:.60}")
    Sweep.single(design, "this search")
    if not 0 < chance < 1:
        raise InputError(f"{name} must lie between 0 and 1, not {chance:g}")
    fewest = math.ceil(10 / min(chance, 1 - chance))
    whole_number(f"the number of runs for a chance of {chance:g}", runs, fewest, MAX_RUNS)

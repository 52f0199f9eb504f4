"""Refusing a design that cannot work, by the name of what is wrong."""

import itertools
import math
from typing import Any

import numpy as np

from jbandit.core.parameters import PerArm, PerLook, as_numbers
from jbandit.environments.arms import checked_range
from jbandit.errors import InputError, listing, suggestion
from jbandit.limits import MAX_HORIZON, at_most, whole_number
from jbandit.trials.allocation import CONTROL_RULES, RESCALINGS
from jbandit.trials.outcomes import OutcomeModel

MAX_LOOKS, MAX_TRIAL_ARMS, USUAL_LOOKS = 2000, 20, 10
BY_LOOK = ("delay", "superiority", "inferiority", "equivalence", "futility", "softening")
BY_ARM = ("floor", "ceiling", "fixed_shares", "start_shares")
_RANGES = {
    "delay": (0, MAX_HORIZON),
    "superiority": (0.5, 1),
    "inferiority": (0, 0.5),
    "softening": (0, 100),
    "scale": (1e-6, 1e6),
} | dict.fromkeys(("equivalence", "futility", "control_share", *BY_ARM), (0, 1))
_WORDS = {
    "control_rule": CONTROL_RULES,
    "rescale": RESCALINGS,
    "without_winner": ("best", "control", "none"),
}
_NEEDS = {
    "equivalence": ["margin"],
    "futility": ["margin", "control"],
    "control_share": ["control"],
    "control_rule": ["control"],
    "first_control_only": ["control"],
}


def looks_of(design: Any) -> list[int]:
    if design.looks is None:
        raise InputError("this needs the trial's looks, as in BayesianTrial(range(100, 501, 100))")
    given = design.looks if np.iterable(design.looks) else [design.looks]
    looks = [whole_number("a look", n, 1, MAX_HORIZON) for n in at_most(MAX_LOOKS, "looks", given)]
    if not looks:
        raise InputError("a trial needs at least one look")
    for earlier, later in itertools.pairwise(looks):
        if later <= earlier:
            raise InputError(f"the looks must increase, but {later:,} comes after {earlier:,}")
    return looks


def count_of_looks(design: Any) -> int:
    return USUAL_LOOKS if design.looks is None else len(looks_of(design))


def check_lists(design: Any) -> None:
    """While the design's values still say what they are for."""
    for name, value in vars(design).items():
        for kind, names in ((PerLook, BY_LOOK), (PerArm, BY_ARM)):
            if isinstance(value, kind) and name not in names:
                raise InputError(
                    f"{name} cannot be {kind.__name__}; that is for {listing(names, 6)}"
                )
        if isinstance(value, PerLook) and len(value.values) != count_of_looks(design):
            raise InputError(
                f"{name} has {len(value.values)} values for {count_of_looks(design)} looks"
            )
        if name in ("fixed_shares", "start_shares") and not (
            value is None or isinstance(value, PerArm)
        ):
            raise InputError(f"{name} needs a share for each arm, as in PerArm([0.5, 0.25, 0.25])")


def check_design(design: Any) -> None:
    count_of_looks(design)
    _check_outcome(design)
    for name, (low, high) in _RANGES.items():
        for value in () if (given := getattr(design, name)) is None else np.ravel(given):
            if not low <= value <= high:
                raise InputError(f"{name} must lie between {low:g} and {high:g}, not {value:g}")
    for name, words in _WORDS.items():
        if (word := getattr(design, name)) is not None and word not in words:
            raise InputError(
                f"{_as_typed(name)} cannot be {word!r}; {suggestion(str(word), words)}"
            )
    for name, needs in _NEEDS.items():
        given = getattr(design, name)
        for need in needs:
            if given is not None and given is not False and getattr(design, need) is None:
                what = "a margin: the largest difference that does not matter"
                raise InputError(
                    f"{_as_typed(name)} needs {what if need == 'margin' else 'a control arm'}"
                )
    if design.without_winner == "control" and design.control is None:
        raise InputError("without_winner='control' needs a control arm")
    if design.control_share is not None and not 0 < design.control_share < 1:
        raise InputError("control_share must leave patients both for the control and for the rest")
    _check_delay(design)


def _as_typed(name: str) -> str:
    return "control_share" if name == "control_rule" else name


def _check_outcome(design: Any) -> None:
    outcome, binary = design.outcome, design.outcome == "binary"
    if not isinstance(outcome, OutcomeModel) and outcome not in ("binary", "normal"):
        raise InputError(
            f"outcome must be 'binary', 'normal' or an OutcomeModel, not {outcome!r:.60}"
        )
    if design.margin is not None and not 0 <= design.margin <= (most := 1 if binary else 1e100):
        raise InputError(f"margin must lie between 0 and {most:g}, not {design.margin:g}")
    if design.prior is not None:
        prior = as_numbers(
            "the prior's a and b",
            design.prior,
            min(max(np.ndim(np.array(design.prior, object)), 1), 2),
        )
        if not binary or prior.shape[-1] != 2 or not ((prior >= 0.5) & (prior < 1e9)).all():
            raise InputError("prior is a Beta's a and b, each at least ½, for a binary outcome")
    if design.outcome_range is not None:
        checked_range(design.outcome_range)
        if outcome != "normal":
            raise InputError("outcome_range is for a normal outcome")
    elif design.epsilon is not None and not binary:
        raise InputError(
            "a private trial needs outcome_range=(low, high) (--outcome-range), to clip outcomes to"
            if outcome == "normal"
            else "a trial with an outcome model of your own cannot be private"
        )


def _check_delay(design: Any) -> None:
    for delay in (delays := np.ravel(design.delay)):
        if delay % 1:
            raise InputError(f"delay is a whole number of patients, not {delay:g}")
    if design.looks is not None and len(delays) > 1:
        looks = np.ceil(np.multiply(looks_of(design), 1 if design.scale is None else design.scale))
        if (early := np.diff(np.minimum(looks + delays, looks[-1])) < 0).any():
            raise InputError(
                f"delay would have look {early.argmax() + 2} analysed before the one before it"
            )


def check_on_arms(design: Any, arms: int, control: Any) -> None:
    whole_number("the number of arms in a trial", arms, 2, MAX_TRIAL_ARMS)
    if np.ndim(design.prior) == 2 and len(design.prior) != arms:
        raise InputError(f"prior has {len(design.prior)} pairs for {arms} arms")
    if design.control is None and np.max(design.inferiority) >= 1 / arms:
        raise InputError(f"inferiority must be under 1/{arms}, or it could drop all {arms} arms")
    low, high, fixed = (
        np.zeros(arms) + (usual if given is None else given)
        for given, usual in ((design.floor, 0), (design.ceiling, 1), (design.fixed_shares, 0))
    )
    if (design.control_rule or design.control_share is not None) and fixed[control]:
        raise InputError(
            "the control has both control_share and one of fixed_shares; give it 0 there"
        )
    if design.control_rule == "sqrt" or design.control_share is not None:
        fixed[control] = design.control_share or 1 / (1 + math.sqrt(arms - 1))
    if ((fixed == 0) & ((low > high) | (high == 0))).any():
        raise InputError("an arm's ceiling must be above 0, and no lower than its floor")
    low, high = np.where(fixed > 0, fixed, low), np.where(fixed > 0, fixed, high)
    beside = " and the fixed shares" * bool(fixed.any())
    if low.sum() > 1 + _slack(fixed):
        raise InputError(
            f"the floors of {arms} arms{beside} sum to {low.sum():g}, which is more than 1"
        )
    if high.sum() < 1 - _slack(fixed):
        raise InputError(
            f"the ceilings of {arms} arms{beside} sum to {high.sum():g}, which is less than 1"
        )
    if design.start_shares is not None and abs(np.sum(design.start_shares) - 1) > 0.015:
        raise InputError(f"start_shares sum to {np.sum(design.start_shares):g}, and not to 1")


def _slack(fixed: np.ndarray) -> float:
    """Thirds may be typed as 0.33."""
    return 0.015 if fixed.all() else 1e-9


def control_position(control: object, names: tuple[str, ...]) -> np.int64 | None:
    if control is None:
        return None
    if not isinstance(control, str):
        return np.int64(whole_number("the control's position", control, 0, len(names) - 1))
    if control not in names:
        raise InputError(f"the control {control!r} is not an arm; {suggestion(control, names)}")
    return np.int64(names.index(control))

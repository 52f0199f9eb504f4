"""Refusing a trial design that cannot work."""

import itertools
import math
from typing import TYPE_CHECKING

import numpy as np

from jbandit.core.errors import InputError, suggestion
from jbandit.core.limits import MAX_HORIZON, at_most, whole_number

if TYPE_CHECKING:
    from jbandit.policies.trials.bayesian import BayesianTrial

MAX_LOOKS, MAX_TRIAL_ARMS = 2000, 20


def looks_of(design: "BayesianTrial") -> list[int]:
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


def check_design(design: "BayesianTrial") -> None:
    if design.looks is not None:
        looks_of(design)
    ranges = {
        "delay": (0, MAX_HORIZON),
        "superiority": (0.5, 1),
        "inferiority": (0, 0.5),
        "softening": (0, 100),
        "scale": (1e-6, 1e6),
    } | dict.fromkeys(("equivalence", "futility", "margin", "floor", "control_share"), (0, 1))
    for name, (low, high) in ranges.items():
        if (value := getattr(design, name)) is not None and not low <= value <= high:
            raise InputError(f"{name} must lie between {low:g} and {high:g}, not {value:g}")
    if design.delay % 1:
        raise InputError(f"delay is a whole number of patients, not {design.delay:g}")
    for name in ("equivalence", "futility"):
        if getattr(design, name) is not None and design.margin is None:
            raise InputError(f"{name} needs a margin: the largest difference that does not matter")
    for name in ("futility", "control_share"):
        if getattr(design, name) is not None and design.control is None:
            raise InputError(f"{name} needs a control arm")
    if design.control_share is not None and not 0 < design.control_share < 1:
        raise InputError("control_share must leave patients both for the control and for the rest")


def check_on_arms(design: "BayesianTrial", arms: int) -> None:
    whole_number("the number of arms in a trial", arms, 2, MAX_TRIAL_ARMS)
    fixed = design.control_share is not None
    least = design.floor * (arms - fixed) + (design.control_share if fixed else 0)
    if least > 1 and not math.isclose(least, 1):
        what = "the floors and the control's share" if fixed else f"the floors of {arms} arms"
        raise InputError(f"{what} sum to {least:g}, which is more than 1")
    if design.control is None and design.inferiority >= 1 / arms:
        raise InputError(f"inferiority must be under 1/{arms}, or it could drop all {arms} arms")


def control_position(control: object, names: tuple[str, ...]) -> np.int64 | None:
    if control is None:
        return None
    if not isinstance(control, str):
        return np.int64(whole_number("the control's position", control, 0, len(names) - 1))
    if control not in names:
        raise InputError(f"the control {control!r} is not an arm; {suggestion(control, names)}")
    return np.int64(names.index(control))

"""The limits on a request, and the check that holds a number to one. The manual lists them."""

import itertools
import math
import numbers
from collections.abc import Iterable
from typing import TypeVar

from jbandit.errors import InputError

Item = TypeVar("Item")

MAX_ARMS = 1_000_000
MAX_HORIZON = 2**50
MAX_ROUNDS = 2**32  # the horizon of a run that is played round by round
MAX_HORIZONS = 1000  # in one sweep
MAX_SILOS = 1024
MAX_LISTED = 2**16  # the arms of all the allowed sets together, or a graph's edges
MAX_STATES, MAX_ACTIONS, MAX_STEPS = 128, 256, 1024  # of an MDP
MAX_TRANSITIONS = 2**16  # states × actions × states
MAX_RUNS = 10_000_000
MAX_RUN_NUMBER = 2**32
MAX_SEED = 2**63 - 1
MAX_NUMBERS = 2**28  # in one result
MIN_EPSILON = 1e-12
MIN_DELTA = 1e-15
MAX_FEATURES = 1024
MAX_FEATURE_SIZE = 1e10
MIN_RIDGE = 1e-6
MAX_MODEL_NUMBERS = 2**24  # in a round's features, and in a run's regression


def whole_number(what: str, value: object, low: int, high: int, advice: str = "") -> int:
    """Return `value` as an int in [low, high]. A float such as 1e5 is accepted."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value % 1 != 0:
        raise InputError(f"{what} must be a whole number, not {value!r}")
    number = int(value)  # type: ignore[call-overload]
    if number < low:
        raise InputError(f"{what} must be at least {low:,}, not {number:,}")
    if number > high:
        raise InputError(f"{what} is {number:,}, past the limit of {high:,}{advice}")
    return number


def check_epsilon(epsilon: float, name: str = "epsilon") -> None:
    """The same limit holds for the ρ of zCDP."""
    if not epsilon > 0:
        raise InputError(f"{name} must be positive (inf for no privacy), not {epsilon:g}")
    if epsilon < MIN_EPSILON:
        raise InputError(f"{name} must be at least {MIN_EPSILON:g}, not {epsilon:g}")


def check_at_least(name: str, value: float, least: float) -> None:
    if not least <= value < math.inf:
        raise InputError(f"{name} must be finite and at least {least}, not {value:g}")


def check_risk(risk: float | None) -> None:
    if risk is not None and not 0 < risk < 1:
        raise InputError(f"risk must lie between 0 and 1, not {risk:g}")


def check_size(numbers: int, advice: str) -> None:
    if numbers > MAX_NUMBERS:
        raise InputError(
            f"the result would hold {numbers:,} numbers, past the limit of {MAX_NUMBERS:,}; "
            f"{advice}"
        )


def at_most(most: int, what: str, items: Iterable[Item], advice: str = "") -> list[Item]:
    """The items as a list. A range or a generator of too many is refused before it is built."""
    too_many = isinstance(items, range) and items[most:]
    if too_many or len(items := list(itertools.islice(items, most + 1))) > most:
        raise InputError(f"there are more {what} than the limit of {most:,}{advice}")
    return list(items)

"""What an environment can do besides its protocol. Ask through `traits`."""

import dataclasses
from typing import Any, Protocol

import numpy as np
from jax import Array

from jbandit.core.plan import Plan, Rounds
from jbandit.random.streams import Stream


class FixedMeans(Protocol):
    """An ability: each arm has one mean, so regret can follow exactly from the whole pulls."""

    means: Any

    def expected(self, horizon: int) -> np.ndarray: ...


class Sums(Protocol):
    """An ability: all the rounds of a plan can be played at once, which a leap needs."""

    @property
    def steps(self) -> int:
        """How many draws one sum takes, one after another."""

    @property
    def steady(self) -> bool:
        """Whether rewards are alike in every round."""

    def total(self, arm: Array, rounds: Rounds, stream: Stream) -> Array: ...

    def totals_over(self, t: Array, plan: Plan, before: Array, after: Array) -> dict[str, Array]:
        """What a plan from round t adds to the totals, between two counts of its arms' pulls."""


@dataclasses.dataclass(frozen=True)
class Traits:
    """All that the engines and the checks may assume of an environment."""

    label: str
    clean: Any  # the part of it whose rewards should average what `expected` says
    own_regret: bool  # which does not follow from the pulls, even if the means are fixed
    widest_gap: float  # the most regret in a round, if rewards are bounded; NaN if unknown
    rounds: int | None  # the most of one person, unless only `person` can tell
    silos: int | None  # likewise
    fixed_means: FixedMeans | None = None
    sums: Sums | None = None
    arm_features: Any = None  # a row for each arm, if every round shows just those
    rescaled: bool = False  # whether its rewards were mapped onto [0, 1] from other units
    trusted: bool = False  # whether its rewards need no check
    how_to_bound: str = "clip and rescale them in its step"  # to get rewards in [0, 1]

    def but(self, **changes: Any) -> "Traits":
        return dataclasses.replace(self, **changes)


def traits(environment: Any) -> Traits:
    return environment._traits()

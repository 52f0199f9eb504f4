"""Privacy guarantees and the rules for reasoning with them (Basu et al. 2020)."""

import dataclasses
import math
from typing import Literal, get_args

from jbandit.core.errors import InputError, suggestion
from jbandit.core.limits import MAX_HORIZON, whole_number

Notion = Literal["local", "global", "sequential", "instantaneous"]


@dataclasses.dataclass(frozen=True)
class Guarantee:
    """(ε, δ)-differential privacy under one of four notions. ε = ∞ promises nothing.

    - global: the sequence of pulls hides any one round's whole reward vector.
    - sequential: the sequence of pulls hides any one observed reward.
    - instantaneous: any single pull hides any one observed reward.
    - local: each reward is made private before the policy sees it.

    Post-processing costs nothing, and side knowledge does not weaken a guarantee.

    >>> print(Guarantee("local", 0.5).implies("instantaneous"))
    instantaneous ε = 1
    >>> print(Guarantee("global", 0.5).compose(Guarantee("local", 0.25)).for_group(2))
    global ε = 1.5
    """

    notion: Notion
    epsilon: float
    delta: float = 0.0

    def __post_init__(self) -> None:
        _check_notion(self.notion)
        if not (self.epsilon >= 0 and 0 <= self.delta <= 1):
            raise InputError(f"a guarantee needs ε ≥ 0 and δ in [0, 1], not {self!r}")

    def __str__(self) -> str:
        if self.epsilon == math.inf:
            return "none"
        delta = f", δ = {self.delta:g}" if self.delta else ""
        return f"{self.notion} ε = {self.epsilon:g}{delta}"

    def implies(self, notion: Notion, *, horizon: int | None = None) -> "Guarantee":
        """What follows under another notion; ε = ∞ where nothing does.

        Leaving the instantaneous notion needs the horizon. The steps to and from it are known
        for δ = 0 only.
        """
        _check_notion(notion)
        if notion == self.notion:
            return self
        one_pull = "instantaneous" in (notion, self.notion)
        if notion == "local" or self.notion == "sequential" or (one_pull and self.delta):
            return Guarantee(notion, math.inf)
        if self.notion == "instantaneous":
            return Guarantee(
                notion, whole_number("horizon", horizon, 1, MAX_HORIZON) * self.epsilon
            )
        return Guarantee(notion, self.epsilon * (2 if one_pull else 1), self.delta)

    def compose(self, other: "Guarantee") -> "Guarantee":
        """The guarantee of releasing both outputs: ε and δ add, under the weaker notion."""
        notion = max(self.notion, other.notion, key=get_args(Notion).index)
        first, second = self.implies(notion), other.implies(notion)
        return Guarantee(notion, first.epsilon + second.epsilon, min(first.delta + second.delta, 1))

    def for_group(self, people: int) -> "Guarantee":
        """The guarantee for a group of k people: (kε, k·e^(kε)·δ)."""
        epsilon = whole_number("the group's size", people, 1, MAX_HORIZON) * self.epsilon
        delta = self.delta and math.exp(min(math.log(people * self.delta) + epsilon, 0))
        return Guarantee(self.notion, epsilon, delta)


def _check_notion(notion: str) -> None:
    if notion not in get_args(Notion):
        raise InputError(f"unknown notion {notion!r}; {suggestion(notion, get_args(Notion))}")

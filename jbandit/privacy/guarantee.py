"""Privacy guarantees and the rules for reasoning with them (Basu et al. 2020)."""

import dataclasses
import math
from typing import Literal, get_args

from jbandit.errors import InputError, suggestion
from jbandit.limits import MAX_HORIZON, whole_number

Notion = Literal["local", "shuffle", "global", "joint", "silo", "sequential", "instantaneous"]
Protected = Literal["rewards", "contexts and rewards"]

USUAL_DELTA = 1e-5  # at which a zCDP guarantee is also stated as an ε


@dataclasses.dataclass(frozen=True)
class Guarantee:
    """(ε, δ)-differential privacy, or ρ-zCDP, under one of seven notions. ε = ∞ promises nothing.

    - global: the sequence of pulls hides any one round's whole reward vector.
    - joint: everybody else's pulls hide any one person's context and reward.
    - silo: all that leaves a silo, and the other silos' pulls, hide any one of its people.
    - sequential: the sequence of pulls hides any one observed reward.
    - instantaneous: any single pull hides any one observed reward.
    - shuffle: the policy sees a batch of noisy reports only once they are shuffled, or securely
      summed, and that hides any one reward. This is also called distributed privacy.
    - local: each reward is made private before the policy sees it.

    Post-processing costs nothing, and side knowledge does not weaken a guarantee.

    Attributes:
        notion: one of those seven words.
        epsilon: the bound on the log ratio of any event's chances.
        delta: how far an event's chance may exceed that bound.
        stated_rho: the ρ that `zcdp` was given. Read `rho` instead.
        protects: "rewards" if any contexts are public, or else "contexts and rewards".

    Examples:
        >>> print(Guarantee("local", 0.5).implies("instantaneous"))
        instantaneous ε = 1
        >>> print(Guarantee("global", 0.5).compose(Guarantee("local", 0.25)).for_group(2))
        global ε = 1.5
        >>> print(Guarantee.zcdp(0.5).at(1e-5))
        global ε = 4.72839, δ = 1e-05
    """

    notion: Notion
    epsilon: float
    delta: float = 0.0
    stated_rho: float = dataclasses.field(default=math.inf, kw_only=True)
    protects: Protected = dataclasses.field(default="rewards", kw_only=True)
    # A composition of pure guarantees has a smaller ρ than its ε alone would give.
    _composed_rho: float = dataclasses.field(
        default=math.inf, kw_only=True, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        _check_notion(self.notion)
        if self.protects not in get_args(Protected):
            raise InputError(
                f"protects must be one of {get_args(Protected)}, not {self.protects!r}"
            )
        if self.notion == "joint":
            object.__setattr__(self, "protects", "contexts and rewards")
        if self.epsilon is None or self.delta is None:
            raise InputError(
                "a guarantee needs numbers for ε and δ, and one is None; give that parameter of "
                "the policy a value or a default, or leave δ out for a pure guarantee"
            )
        if not (self.epsilon >= 0 and 0 <= self.delta <= 1 and self.stated_rho >= 0):
            raise InputError(f"a guarantee needs ε ≥ 0, ρ ≥ 0 and δ in [0, 1], not {self!r}")

    @classmethod
    def zcdp(cls, rho: float, notion: Notion = "global") -> "Guarantee":
        """Zero-concentrated privacy (Bun and Steinke 2016), which Gaussian noise gives.

        Its `epsilon` is ∞, since no ε holds with δ = 0. `at` gives the ε of any other δ.
        """
        return cls(notion, math.inf, stated_rho=float(rho))

    @property
    def rho(self) -> float:
        """The ρ of zCDP that follows. A pure ε gives ε²/2, and a composition their sum."""
        pure = math.inf if self.delta else self.epsilon * self.epsilon / 2
        return min(self.stated_rho, self._composed_rho, pure)

    @property
    def is_zcdp(self) -> bool:
        """Whether it was stated as a ρ."""
        return self.stated_rho < math.inf

    @property
    def hides_contexts(self) -> bool:
        """Whether it protects more than the rewards."""
        return self.protects != "rewards"

    def __str__(self) -> str:
        words = self._in_words()
        return words + ", with contexts" * (self.hides_contexts and words != "none")

    def _in_words(self) -> str:
        if self.is_zcdp:
            epsilon = self.at(USUAL_DELTA).epsilon
            return f"{self.notion} ρ = {self.rho:g} (ε = {epsilon:.3g} at δ = {USUAL_DELTA:g})"
        if self.epsilon == math.inf:
            return "none"
        delta = f", δ = {self.delta:g}" if self.delta else ""
        return f"{self.notion} ε = {self.epsilon:g}{delta}"

    def at(self, delta: float) -> "Guarantee":
        """The (ε, δ) guarantee that follows at this δ; ε = ∞ where none does."""
        if not 0 <= delta < 1:
            raise InputError(f"δ must lie in [0, 1), not {delta!r}")
        own = self.epsilon if self.delta <= delta else math.inf
        epsilon = min(own, _epsilon_of_zcdp(self.rho, delta))
        return Guarantee(self.notion, epsilon, delta, protects=self.protects)

    def implies(self, notion: Notion, *, horizon: int | None = None) -> "Guarantee":
        """What follows under another notion; ε = ∞ where nothing does.

        Leaving the instantaneous notion needs the horizon. The steps to and from it are known
        for a pure ε only. A person's own pull may show their context, so of a guarantee that hides
        contexts, only the joint notion keeps that.
        """
        _check_notion(notion)
        if notion == self.notion:
            return self
        if "silo" in (notion, self.notion):  # a silo's own pulls may rest on its raw data
            local = self.notion == "local"
            return (
                dataclasses.replace(self, notion=notion) if local else Guarantee(notion, math.inf)
            )
        if notion == "joint" and not self.hides_contexts:
            return Guarantee(notion, math.inf)
        one_pull = "instantaneous" in (notion, self.notion)
        trusts_less = notion == "local" or (notion == "shuffle" and self.notion != "local")
        if trusts_less or self.notion == "sequential" or (one_pull and self.delta):
            return Guarantee(notion, math.inf)
        if self.notion == "instantaneous":
            return Guarantee(
                notion, whole_number("horizon", horizon, 1, MAX_HORIZON) * self.epsilon
            )
        if one_pull:
            return Guarantee(notion, 2 * self.epsilon)
        return dataclasses.replace(self, notion=notion, protects="rewards")

    def compose(self, other: "Guarantee") -> "Guarantee":
        """The guarantee of releasing both outputs, under the weaker notion: ε and δ add, or ρ."""
        notion = max(self.notion, other.notion, key=get_args(Notion).index)
        both = self.hides_contexts and other.hides_contexts
        notion = "global" if notion == "joint" and not both else notion
        first, second = self.implies(notion), other.implies(notion)
        protects = first.protects if both and second.hides_contexts else "rewards"
        if not (first.is_zcdp or second.is_zcdp):
            epsilon, delta = first.epsilon + second.epsilon, min(first.delta + second.delta, 1)
            return Guarantee(
                notion, epsilon, delta, _composed_rho=first.rho + second.rho, protects=protects
            )
        if first.delta or second.delta:
            raise InputError("zCDP does not compose with a δ above 0; convert it first with .at(δ)")
        return Guarantee(notion, math.inf, stated_rho=first.rho + second.rho, protects=protects)

    def for_group(self, people: int) -> "Guarantee":
        """The guarantee for a group of k people: (kε, δ·(e^(kε) − 1)/(e^ε − 1)), or k²ρ."""
        people, epsilon = whole_number("the group's size", people, 1, MAX_HORIZON), self.epsilon
        delta = self.delta
        if delta and people > 1:  # the sum of δ·e^(jε) for j under k, from its largest term down
            terms = math.expm1(-people * epsilon) / math.expm1(-epsilon) if epsilon else people
            delta = math.exp(min(math.log(delta * terms) + (people - 1) * epsilon, 0))
        return Guarantee(
            self.notion,
            people * epsilon,
            delta,
            protects=self.protects,
            stated_rho=people**2 * self.stated_rho,
            _composed_rho=people**2 * self._composed_rho,
        )


def _epsilon_of_zcdp(rho: float, delta: float) -> float:
    """Invert δ = min over a > 1 of e^((a − 1)(aρ − ε))·(1 − 1/a)^a/(a − 1).

    Canonne, Kamath and Steinke (2020). Every order a gives a true ε, so the search cannot err on
    the unsafe side.
    """
    if rho == 0 or rho == math.inf or delta == 0:
        return math.inf if rho else 0.0
    from scipy.optimize import minimize_scalar  # slow to import

    def at_order(log_excess: float) -> float:
        excess = math.exp(log_excess)  # a − 1
        return (
            (1 + excess) * rho
            - math.log1p(1 / excess)
            - (math.log(delta) + math.log1p(excess)) / excess
        )

    guess = (math.log(-math.log(delta)) - math.log(rho)) / 2
    best = minimize_scalar(at_order, bounds=(guess - 12, guess + 3), options={"xatol": 1e-9})
    return max(float(best.fun), 0.0)


def _check_notion(notion: str) -> None:
    if notion not in get_args(Notion):
        raise InputError(f"unknown notion {notion!r}; {suggestion(notion, get_args(Notion))}")

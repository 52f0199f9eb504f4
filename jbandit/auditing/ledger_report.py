"""What the ledger found."""

import dataclasses
import math

from jbandit.auditing.book import Charge
from jbandit.auditing.wording import paragraphs, row_text
from jbandit.core.guarantee import Guarantee

_MOST_LINES = 12


@dataclasses.dataclass(frozen=True)
class Neighbours:
    """Two tables that differ in one round, and the releases that the difference entered."""

    round: int
    rows: tuple[tuple[float, ...], tuple[float, ...]]
    charges: tuple[Charge, ...]
    witness: tuple[int, str] | None  # the first round that the releases do not explain, and why

    @property
    def epsilon(self) -> float:
        return math.fsum(charge.epsilon for charge in self.charges)

    @property
    def rho(self) -> float:
        return math.fsum(charge.rho for charge in self.charges)


@dataclasses.dataclass(frozen=True, repr=False)
class LedgerReport:
    """The most privacy that a policy spent on any of the pairs of tables that were tried.

    Attributes:
        policy: the policy's label.
        guarantee: what the policy itself reports.
        horizon: the rounds in each run.
        arms: the arms' names.
        releases: the number of names under which noise was drawn in one run.
        outside: why the ledger cannot follow the policy's noise, if it cannot.
        pairs: each pair of tables that was tried, with its `round`, `rows` and `charges`.
    """

    policy: str
    guarantee: Guarantee
    horizon: int
    arms: tuple[str, ...]
    releases: int
    outside: str | None
    pairs: tuple[Neighbours, ...]

    @property
    def unexplained(self) -> bool:
        """Whether rewards may reach the policy other than through priced releases."""
        return self.outside is not None or any(pair.witness for pair in self.pairs)

    @property
    def epsilon_spent(self) -> float:
        """The pure ε. It is ∞ if a flow is unexplained, and under Gaussian noise."""
        return math.inf if self.unexplained else max(pair.epsilon for pair in self.pairs)

    @property
    def rho_spent(self) -> float:
        """The ρ of zCDP, in which a release of pure ε counts ε²/2. It is ∞ if unexplained."""
        return math.inf if self.unexplained else max(pair.rho for pair in self.pairs)

    @property
    def spent(self) -> Guarantee:
        """What was spent, as a guarantee: `spent.at(1e-5)` gives an (ε, δ)."""
        if self.epsilon_spent < math.inf:
            return Guarantee("global", self.epsilon_spent)
        return Guarantee.zcdp(self.rho_spent)

    @property
    def costliest(self) -> Neighbours:
        """The pair with the earliest unexplained round, or else the one that spent the most."""
        if witnessed := [pair for pair in self.pairs if pair.witness]:
            return min(witnessed, key=lambda pair: pair.witness or ())
        pure = all(pair.epsilon < math.inf for pair in self.pairs)
        return max(self.pairs, key=lambda pair: pair.epsilon if pure else pair.rho)

    @property
    def verdict(self) -> str:
        """The finding, in words."""
        if self.outside:
            return f"unexplained: {self.outside}, so the ledger cannot price what it does."
        if witness := self.costliest.witness:
            return (
                f"unexplained: in round {witness[0]:,}, {witness[1]}. Rewards reach the policy "
                "around its mechanisms, or one name protects two things."
            )
        if not self.releases:
            return f"no release happened in {self.horizon:,} rounds, so nothing was tested."
        spent = str(self.spent).removeprefix("global ").replace("none", "ε = ∞")
        claim = self.guarantee
        if claim.is_zcdp:
            ours, theirs = self.rho_spent, claim.rho
        else:
            ours = self.spent.at(claim.delta).epsilon if claim.delta else self.epsilon_spent
            theirs = claim.epsilon
        if ours > theirs * (1 + 1e-9):
            return (
                f"spends {spent}, more than it reports. That is no conviction, since a "
                "tighter argument may exist."
            )
        return (
            f"spends {spent}. The ledger covers only the pairs and paths that it tried, so that "
            "is no proof."
        )

    def __repr__(self) -> str:
        pair = self.costliest
        lines = [f"{self.policy}: {self.verdict}", f"The policy reports: {self.guarantee}."]
        if not self.outside and (pair.witness or pair.charges):
            lines.append(
                f"Of {len(self.pairs)} pairs of tables of {self.horizon:,} rounds, the worst "
                f"differ in round {pair.round:,}, paying {row_text(pair.rows[0])} against "
                f"{row_text(pair.rows[1])}."
            )
        if not self.unexplained:
            lines += map(_charge_text, pair.charges[:_MOST_LINES])
            lines += [f"- and {len(pair.charges) - _MOST_LINES:,} more"] * (
                len(pair.charges) > _MOST_LINES
            )
        return paragraphs(lines)


def _charge_text(charge: Charge) -> str:
    cost = (
        f"ρ = {charge.rho:.4g}" if charge.mechanism == "Gaussian" else f"ε = {charge.epsilon:.4g}"
    )
    scale = "" if charge.mechanism == "randomised response" else f" under scale {charge.scale:.4g}"
    name = ", ".join(map(str, charge.name))
    return (
        f"- {charge.mechanism} at noise({name}), round {charge.round:,}: "
        f"a change of {charge.change:.4g}{scale} costs {cost}"
    )

"""What the ledger found."""

import dataclasses
import math
import re
from typing import TypeAlias

from jbandit.auditing.common import paragraphs, row_text
from jbandit.auditing.ledger.accounts import Charge
from jbandit.privacy.calibration import gaussian_epsilon
from jbandit.privacy.guarantee import Guarantee, Notion

_MOST_LINES = 12

Witness: TypeAlias = tuple[int, str]  # the first round that the releases do not explain, and why


@dataclasses.dataclass(frozen=True)
class Neighbours:
    """Two tables that differ in one person, and the releases that the difference entered."""

    round: int  # that person's first
    rows: tuple[tuple[float, ...], tuple[float, ...]]
    charges: tuple[Charge, ...]
    witness: Witness | None
    rounds: int = 1  # how many they have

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
        detour: the first round that is unexplained when every reward is changed, and why.
        notes: what was found on another number of arms.
        unchanged: what the guarantee protects, but never differed between the tables of a pair.
    """

    policy: str
    guarantee: Guarantee
    horizon: int
    arms: tuple[str, ...]
    releases: int
    outside: str | None
    pairs: tuple[Neighbours, ...]
    detour: Witness | None = None
    notes: tuple[str, ...] = ()
    unchanged: str | None = None

    @property
    def unexplained(self) -> bool:
        """Whether rewards may reach the policy other than through priced releases."""
        return bool(self.outside or self.detour or any(pair.witness for pair in self.pairs))

    @property
    def tested(self) -> bool:
        """Whether all that is protected was changed, and entered a release. If not, no price."""
        return not self.unchanged and any(pair.charges for pair in self.pairs)

    @property
    def epsilon_spent(self) -> float:
        """The ε at the policy's own δ: ∞ if a flow is unexplained, and NaN if untested.

        Gaussian noise has no ε at δ = 0. At any other δ its ε is exact.
        """
        if self._at_delta:
            return gaussian_epsilon(self.rho_spent, self.guarantee.delta)
        return self._price([pair.epsilon for pair in self.pairs])

    @property
    def rho_spent(self) -> float:
        """The ρ of zCDP, in which a release of pure ε counts ε²/2. It too may be ∞ or NaN."""
        return self._price([pair.rho for pair in self.pairs])

    @property
    def _at_delta(self) -> bool:
        kinds = {charge.mechanism for pair in self.pairs for charge in pair.charges}
        return bool(self.guarantee.delta) and kinds == {"Gaussian"}

    def _price(self, costs: list[float]) -> float:
        return math.inf if self.unexplained else max(costs) if self.tested else math.nan

    @property
    def spent(self) -> Guarantee:
        """What was spent, as a guarantee, or none if untested. `spent.at(1e-5)` gives an (ε, δ)."""
        if self.unexplained or not self.tested:
            return Guarantee("global", math.inf)
        notion: Notion = "joint" if self.guarantee.hides_contexts else "global"
        notion = "silo" if self.guarantee.notion == "silo" else notion
        if self.epsilon_spent < math.inf:
            delta = self.guarantee.delta * self._at_delta
            return Guarantee(notion, self.epsilon_spent, delta, _composed_rho=self.rho_spent)
        return Guarantee.zcdp(self.rho_spent, notion)

    @property
    def overspent(self) -> bool:
        """Whether it spends more than it reports, or has a flow that is unexplained."""
        return self.severity > 1

    @property
    def severity(self) -> float:
        """What it spends over what it reports: ∞ if unexplained, and 0 if untested."""
        if self.unexplained or not self.tested:
            return math.inf if self.unexplained else 0.0
        claim = self.guarantee
        ours = self.rho_spent if claim.is_zcdp else self.spent.at(claim.delta).epsilon
        theirs = claim.rho if claim.is_zcdp else claim.epsilon
        return 1.0 if ours == theirs else round(ours / theirs, 9) if theirs else math.inf

    @property
    def costliest(self) -> Neighbours:
        """The pair with the earliest unexplained round, or else the one that spent the most."""
        if witnessed := [pair for pair in self.pairs if pair.witness]:
            return min(witnessed, key=lambda pair: pair.witness or ())
        pure = all(pair.epsilon < math.inf for pair in self.pairs)
        return max(self.pairs, key=lambda pair: pair.epsilon if pure else pair.rho)

    @property
    def finding(self) -> str:
        """The verdict in short, with the rounds and arms that it covers."""
        reach = f"in {self.horizon:,} rounds on {len(self.arms)} arms"
        if self.unexplained or not self.tested:
            return f"{'unexplained' if self.unexplained else 'nothing was tested'} {reach}"
        spent = re.sub("^(global|joint|silo) |, with contexts", "", str(self.spent))
        return f"spends {spent.replace('none', 'ε = ∞')} {reach}"

    @property
    def verdict(self) -> str:
        """The finding, in words."""
        if self.outside:
            return f"{self.finding}: {self.outside}, so the ledger cannot price what it does."
        if witness := self.costliest.witness or self.detour:
            return (
                f"{self.finding}: in round {witness[0]:,}, {witness[1]}. "
                f"{self.guarantee.protects.capitalize().replace(' and ', ' or ')} reach the policy "
                "around its mechanisms, or one name protects two things."
            ) + " No changed reward entered a release, so nothing was tested of its noise." * (
                not any(pair.charges for pair in self.pairs)
            )
        if self.unchanged:
            return (
                f"{self.finding}: {self.unchanged} never differed between neighbours. Give the "
                "environment a `neighbour` method that changes them."
            )
        if not self.tested:
            cause = "no changed reward entered a release"
            cause = cause if self.releases else f"no release happened in {self.horizon:,} rounds"
            return f"{self.finding}: {cause}. Try a longer horizon."
        if self.overspent:
            return (
                f"{self.finding}, more than it reports. That is no conviction, since a "
                "tighter argument may exist."
            )
        return (
            f"{self.finding}. The ledger covers only the pairs and paths that it tried, so that "
            "is no proof."
        )

    def __repr__(self) -> str:
        pair = self.costliest
        lines = [f"{self.policy}: {self.verdict}", *self.notes]
        lines.append(f"The policy reports: {self.guarantee}.")
        if not self.outside and (pair.witness or (pair.charges and not self.detour)):
            lines.append(
                f"Of {len(self.pairs)} pairs of tables of {self.horizon:,} rounds, the worst "
                f"differ in round {pair.round:,}, paying {row_text(pair.rows[0])} against "
                f"{row_text(pair.rows[1])}."
                + f" That person has {pair.rounds:,} rounds, and all differ." * (pair.rounds > 1)
                + " Their contexts may differ there too." * self.guarantee.hides_contexts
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

"""What an audit found."""

import dataclasses
import math

import numpy as np

from jbandit.auditing.common import paragraphs, row_text
from jbandit.auditing.empirical.events import Event
from jbandit.auditing.empirical.evidence import epsilon_lower_bound, rho_lower_bound
from jbandit.auditing.empirical.pairs import Pair, PersonPair
from jbandit.auditing.ledger.report import LedgerReport
from jbandit.errors import InputError
from jbandit.privacy.guarantee import Guarantee


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class AuditReport:
    """A lower bound on a policy's ε, with its witness. Print it, or pass it to `plot.audit`.

    Attributes:
        policy: the policy's label.
        claimed_epsilon: the ε that was tested.
        guarantee: what the policy itself reports.
        confidence: the chance with which the lower bounds hold.
        horizon: the rounds in each run.
        arms: the arms' names.
        pair: the two neighbouring tables, in short. `tables` gives them in full.
        event: the event whose chances were compared.
        statistics: the number that the event is about, as table × fresh run.
        inconclusive: whether the fresh runs failed to tell the two tables apart.
        claimed_delta: the δ that was tested; by default the guarantee's.
        claimed_rho: the ρ that was tested, or ∞.
        varied: whether a change of a reward ever changed a pull.
        engine: the engine that played.
        ledger: the policy's `LedgerReport`, if the ledger could run.
        reasons: those for which the policy can stop.
    """

    policy: str
    claimed_epsilon: float
    guarantee: Guarantee
    confidence: float
    horizon: int
    arms: tuple[str, ...]
    pair: Pair | PersonPair
    event: Event
    statistics: np.ndarray
    inconclusive: bool
    _: dataclasses.KW_ONLY
    claimed_delta: float | None = None
    claimed_rho: float = math.inf
    varied: bool = False
    engine: str = "rounds"
    ledger: LedgerReport | None = None
    reasons: tuple[str, ...] = ()

    @property
    def runs(self) -> int:
        """The fresh runs on each table."""
        return self.statistics.shape[1]

    @property
    def hits(self) -> tuple[int, int]:
        """How many of those showed the event, on each table."""
        first, second = self.event.holds(self.statistics).sum(axis=1).tolist()
        return first, second

    @property
    def delta(self) -> float:
        """The δ at which ε is claimed and measured."""
        return self.guarantee.delta if self.claimed_delta is None else self.claimed_delta

    @property
    def epsilon_lower_bound(self) -> float:
        """The policy's true ε is at least this."""
        return epsilon_lower_bound(self.hits, self.runs, self.confidence, self.delta)

    @property
    def rho_lower_bound(self) -> float:
        """It rests on the same two limits as the bound on ε, so both hold together."""
        return rho_lower_bound(self.hits, self.runs, self.confidence)

    @property
    def epsilon_spent(self) -> float:
        """What the ledger counted, at the claim's δ."""
        if self.ledger is None:
            return math.nan
        pure = self.ledger.epsilon_spent
        other_delta = pure == math.inf or self.ledger.spent.delta not in (0, self.delta)
        return self.ledger.spent.at(self.delta).epsilon if other_delta else pure

    @property
    def violated(self) -> bool:
        """Whether a lower bound is above the claim."""
        return (
            self.epsilon_lower_bound > self.claimed_epsilon
            or self.rho_lower_bound > self.claimed_rho
        )

    @property
    def tables(self) -> np.ndarray:
        """The two neighbouring tables (table × round × arm), each ready for `jbandit.Table`."""
        if isinstance(self.pair, PersonPair):
            raise InputError("an environment's people are drawn as it plays, so it has no tables")
        return self.pair.tables(self.horizon)

    @property
    def verdict(self) -> str:
        """The finding, in words."""
        if self.inconclusive and not self.varied:
            return (
                "inconclusive: the pulls never varied with the rewards, so nothing was measured. "
                "Try a longer horizon."
            )
        if self.inconclusive:
            return (
                "inconclusive: no event told the tables apart, so nothing was measured. The pulls "
                "leak little at this horizon, or the search missed it. Try more runs."
            )
        bound, claim = f"ε ≥ {self.epsilon_lower_bound:.2f}", f"{self.claimed_epsilon:g}"
        if self.delta:
            bound += f" for δ = {self.delta:g}"
        if self.claimed_rho < math.inf:
            bound = f"ρ ≥ {self.rho_lower_bound:.3g}, and {bound},"
            claim = f"ρ = {self.claimed_rho:g} (ε = {self.claimed_epsilon:.3g})"
        bound += f" at {100 * self.confidence:g}% confidence"
        if self.violated:
            return f"violated: {bound}, against a claim of {claim}."
        return (
            f"no leak found: {bound}, within the claim of {claim}. "
            "Finding no leak is no proof of privacy."
        )

    def __repr__(self) -> str:
        lines = [f"{self.policy}: {self.verdict}"]
        if self.ledger:
            lines += [self._side_by_side(self.ledger)]
            lines += [f"The ledger: {self.ledger.verdict}"] * (
                self.ledger.unexplained or not self.ledger.tested
            )
        lines += [
            f"The policy reports: {self.guarantee}. "
            f"It played {self.horizon:,} rounds on the {self.engine} engine."
        ]
        if not self.inconclusive:
            first, second = self.hits
            lines += [
                *self._about_tables(),
                f"Event: {self.event}.",
                f"Seen in {first:,} of {self.runs:,} fresh runs on A, and {second:,} on B.",
            ]
            if self.event.last > self.horizon:
                lines += [
                    f"Rounds past {self.horizon:,} stand for the verdict. The named arm counts as "
                    "pulled in the first. The rest stand for the reasons, and count as a pull if "
                    f"theirs was given: {', '.join(self.reasons)}."
                ]
        return paragraphs(lines)

    def _about_tables(self) -> list[str]:
        if isinstance(pair := self.pair, PersonPair):
            rounds = f"round {pair.round:,}" + f" to round {pair.last:,}" * (pair.last > pair.round)
            return [f"Table {'AB'[pair.replaced[1]]} has another person in {rounds}."]
        lines = [f"In all rounds but one, arms pay: {row_text(pair.background)}"]
        for name, row in zip("AB", pair.rows, strict=True):
            lines.append(f"In round {pair.round:,}, table {name} pays: {row_text(row)}")
        if not pair.features:
            return lines
        usual, odd = (
            [f"({x[0]:.4g}, {x[1]:.4g})" for x in rows] for rows in (pair.features, pair.people)
        )
        return [
            *lines,
            f"The arms' features are {', '.join(usual)}. In that round they are all {odd[0]} in A, "
            f"and {odd[1]} in B." + " Its own pull does not count." * self.guarantee.hides_contexts,
        ]

    def _side_by_side(self, ledger: LedgerReport) -> str:
        symbol, numbers = "ε", (self.epsilon_lower_bound, self.claimed_epsilon, self.epsilon_spent)
        if self.claimed_rho < math.inf:
            symbol, numbers = "ρ", (self.rho_lower_bound, self.claimed_rho, ledger.rho_spent)
        measured, claimed, spent = (f"{number:.3g}" for number in numbers)
        spent = "unexplained" if ledger.unexplained else spent if ledger.tested else "untested"
        return f"{symbol} measured: at least {measured} | claimed: {claimed} | spent: {spent}"

"""What an audit found."""

import dataclasses
import itertools
import math
import textwrap

import numpy as np
from scipy.special import betaincinv

from jbandit.auditing.events import Event
from jbandit.auditing.pairs import Pair
from jbandit.core.guarantee import Guarantee


def epsilon_lower_bound(hits: tuple[int, int], runs: int, confidence: float, delta: float) -> float:
    """ln((p − δ)/q), with Clopper–Pearson limits on the two chances that share the risk equally."""
    risk, (first, second) = (1 - confidence) / 2, hits
    low = betaincinv(first, runs - first + 1, risk) if first else 0.0
    high = betaincinv(second + 1, runs - second, 1 - risk) if second < runs else 1.0
    return math.log(max((low - delta) / high, 1))


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class AuditReport:
    """A lower bound on a policy's ε, with its witness. Print it, or pass it to `plot.audit`."""

    policy: str
    claimed_epsilon: float
    guarantee: Guarantee  # what the policy itself reports
    confidence: float
    horizon: int
    arms: tuple[str, ...]
    pair: Pair
    event: Event
    statistics: np.ndarray  # table × fresh run: the count that the event is about
    inconclusive: bool  # no change of a reward ever changed a pull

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
    def epsilon_lower_bound(self) -> float:
        return epsilon_lower_bound(self.hits, self.runs, self.confidence, self.guarantee.delta)

    @property
    def violated(self) -> bool:
        return self.epsilon_lower_bound > self.claimed_epsilon

    @property
    def tables(self) -> np.ndarray:
        """The two neighbouring tables (table × round × arm), each ready for `jbandit.Table`."""
        return self.pair.tables(self.horizon)

    @property
    def verdict(self) -> str:
        if self.inconclusive:
            return (
                "inconclusive: the pulls never varied with the rewards, so nothing was measured. "
                "Try a longer horizon."
            )
        bound = f"ε ≥ {self.epsilon_lower_bound:.2f} at {100 * self.confidence:g}% confidence"
        if self.violated:
            return f"violated: {bound}, against a claim of {self.claimed_epsilon:g}."
        return (
            f"no leak found: {bound}, within the claim of {self.claimed_epsilon:g}. "
            "Finding no leak is no proof of privacy."
        )

    def __repr__(self) -> str:
        def listed(row: tuple[float, ...]) -> str:
            alike = [(reward, len(list(same))) for reward, same in itertools.groupby(row)]
            return ", ".join(f"{reward:.10g}" + f" (× {n})" * (n > 1) for reward, n in alike)

        lines = [f"{self.policy}: {self.verdict}", f"The policy reports: {self.guarantee}."]
        if not self.inconclusive:
            first, second = self.hits
            lines += [
                f"In all {self.horizon:,} rounds but one, arms pay: {listed(self.pair.background)}",
                f"In round {self.pair.round:,}, table A pays: {listed(self.pair.rows[0])}",
                f"In round {self.pair.round:,}, table B pays: {listed(self.pair.rows[1])}",
                f"Event: {self.event}.",
                f"Seen in {first:,} of {self.runs:,} fresh runs on A, and {second:,} on B.",
            ]
        return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)

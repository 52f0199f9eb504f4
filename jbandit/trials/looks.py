"""Playing a trial a look at a time, as a plan whose pulls come in a random order."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jbandit.core.plan import Plan
from jbandit.random.binomial import binomial
from jbandit.random.streams import Stream


class Shuffled(Plan):
    """Independent draws of an arm. It must end by the horizon, and rewards must not change."""

    counts: Array
    stream: Stream

    @classmethod
    def draw(cls, chances: Array, rounds: Array, stream: Stream) -> "Shuffled":
        def take(left: Array, entry: tuple[Array, Array]) -> tuple[Array, Array]:
            count = binomial(stream.at(0, entry[0]), left, entry[1]).astype(int)
            return left - count, count

        arms, rest = jnp.arange(len(chances)), jnp.cumsum(chances[::-1])[::-1]
        last = jnp.append(rest[1:], 0) == 0
        counts = lax.scan(take, rounds, (arms, jnp.where(last, 1, chances / rest)))[1]
        return cls(arms, jnp.asarray(len(arms)), rounds, counts, stream.at(1).rekeyed())

    def all_shares(self) -> Array:
        return self.counts * (self.rounds > 0)

    def split(self, rounds: Array) -> tuple[Plan, Plan]:
        early, stream = self.shares(rounds), self.stream.at(len(self.arms) + 2)
        return (
            Shuffled(self.arms, self.size, rounds, early, stream.at(0).rekeyed()),
            Shuffled(
                self.arms,
                self.size,
                self.rounds - rounds,
                self.counts - early,
                stream.at(1).rekeyed(),
            ),
        )

    def shares(self, rounds: Array) -> Array:
        """Give each pull a uniform time, and halve the span that holds the last of these rounds.

        A span's draws depend on that span alone, so the answers for all `rounds` fit one order.
        """

        def halve(carry: Any) -> Any:
            before, inside, stream = carry
            early = jax.vmap(lambda arm, n: binomial(stream.at(arm), n, jnp.array(0.5)))(
                self.arms, inside
            ).astype(int)
            late = (before + early).sum() <= rounds
            half = stream.at(len(self.arms) + late).rekeyed()
            return before + late * early, jnp.where(late, inside - early, early), half

        def splits(carry: Any) -> Array:
            before, inside, _ = carry
            return (before.sum() < rounds) & (rounds < (before + inside).sum())

        before, inside, _ = lax.while_loop(
            splits, halve, (0 * self.counts, self.counts, self.stream)
        )
        return before + inside * (before.sum() < rounds)

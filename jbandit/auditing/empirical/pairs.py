"""Pairs of neighbouring reward tables."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.auditing.ledger.report import Neighbours
from jbandit.auditing.neighbours import Neighbour
from jbandit.auditing.people import FAR, WORST_TURN
from jbandit.core.environment import Environment
from jbandit.core.plan import Rounds, State
from jbandit.core.setting import Support
from jbandit.environments.arms import clique_partition
from jbandit.environments.census import schedule
from jbandit.environments.fixed import FixedArms
from jbandit.environments.problem import Problem
from jbandit.environments.rewards import Rewards
from jbandit.random.streams import Stream

_TABLES = 12  # of an environment


class SteadyTable(Rewards):
    """A table in which every row is `means`, but for one."""

    odd_round: Any
    odd_row: Any

    def draw(self, arm: Array, t: Array, stream: Stream) -> Array:
        return jnp.where(t == self.odd_round, self.odd_row[arm], self.means[arm])

    def total(self, arm: Array, rounds: Rounds, stream: Stream) -> Array:
        turn, off_beat = jnp.divmod(self.odd_round - rounds.first, rounds.stride)
        hit = (turn >= 0) & (turn < rounds.count) & (off_beat == 0)
        return (rounds.count - hit) * self.means[arm] + hit * self.odd_row[arm]


class SteadyPeople(FixedArms):
    """A steady table whose arms show the same features in every round but the odd one."""

    features: Any
    odd_features: Any

    support = Support.UNBOUNDED

    def context(self, state: State, t: Array, stream: Stream) -> Array:
        return jnp.where(t == self.rewards.odd_round, self.odd_features, self.features)


@dataclasses.dataclass(frozen=True)
class Pair:
    """Two tables that pay `background` in every round but one, where they pay `rows`.

    With contexts, each arm shows its row of `features`, but in that round all show one of `people`.
    """

    background: tuple[float, ...]
    round: int
    rows: tuple[tuple[float, ...], tuple[float, ...]]
    features: tuple[tuple[float, ...], ...] = ()
    people: tuple[tuple[float, ...], ...] = ()

    def swapped(self) -> "Pair":
        return dataclasses.replace(self, rows=self.rows[::-1], people=self.people[::-1])

    def within(self, ends: tuple[float, float] | None) -> "Pair":
        """With its rewards stretched from [0, 1] to this range."""
        low, high = ends or (0, 1)
        usual, *rows = (
            tuple(low + (high - low) * x for x in row) for row in (self.background, *self.rows)
        )
        return dataclasses.replace(self, background=usual, rows=(rows[0], rows[1]))

    def tables(self, horizon: int) -> np.ndarray:
        """Both tables in full: table × round × arm."""
        tables = np.tile(self.background, (2, horizon, 1))
        tables[:, self.round - 1] = self.rows
        return tables

    def contexts(self, horizon: int) -> np.ndarray:
        """Likewise, as table × round × arm × feature."""
        contexts = np.tile(self.features, (2, horizon, 1, 1))
        contexts[:, self.round - 1] = np.array(self.people)[:, None]
        return contexts


@dataclasses.dataclass(frozen=True)
class PersonPair:
    """One table of an environment's people, with and without another in the place of one."""

    table: int
    round: int  # that person's first
    last: int
    replaced: tuple[bool, bool] = (False, True)

    def swapped(self) -> "PersonPair":
        return dataclasses.replace(self, replaced=(self.replaced[1], self.replaced[0]))


class Observed(Neighbour):
    """It keeps a total of the pulls that are no outputs: the person's own, or their silos'."""

    space: Any = None
    hidden: Any = None  # a flag for each silo

    def totals(self, state: State, t: Array, context: Any, action: Array, reward: Array) -> Any:
        own = self.redraws & (self.person(t) == self.person(self.first))
        return {"hidden": self.space.pulls(action) * (own | self.hidden[self.silo(t)])}


def pairs_of_persons(environment: Environment, horizon: int) -> list[PersonPair]:
    people = schedule(environment, horizon)[0]
    rounds = (np.flatnonzero(people == x) + 1 for x in np.unique(people[odd_rounds(horizon) - 1]))
    return [PersonPair(n, int(own[0]), int(own[-1])) for own in rounds for n in range(_TABLES)]


def watched_sets(problem: Problem) -> np.ndarray:
    """The sets to single out (set × arm): the largest and smallest group or clique, and an arm."""
    partition = problem.groups
    if problem.graph:
        partition = clique_partition(problem.graph, problem.names)
    part = np.asarray(partition.part) if partition else np.arange(problem.arms)
    by_size = np.argsort(-np.bincount(part), kind="stable")
    largest, smallest = part == by_size[0], part == by_size[-1]
    sets: list[np.ndarray] = []
    for candidate in (largest, np.arange(problem.arms) == largest.argmax(), smallest):
        # A set's complement tells the same story.
        if not any((candidate == known).all() or (candidate != known).all() for known in sets):
            sets.append(candidate)
    return np.array(sets)


def behind(arms: np.ndarray, gap: float) -> tuple[float, ...]:
    """A background in which these arms pay `gap` less than the others."""
    return tuple(np.where(arms, 0.5 - gap / 2, 0.5 + gap / 2).tolist())


def odd_rounds(horizon: int) -> np.ndarray:
    """Rounds to try: each of the first few, then ever deeper into long blocks."""
    rounds = np.geomspace(1, max(0.6 * horizon, 1), 22).round().astype(int)
    return np.unique(np.append(rounds, np.arange(1, min(horizon, 4) + 1)))


def candidate_pairs(
    sets: np.ndarray, flips: Sequence[tuple[float, ...]], horizon: int, hint: Neighbours | None
) -> list[Pair]:
    """Every background, with every odd round changed in every way, and with the ledger's hint."""
    arms = sets.shape[1]
    level = [(value,) * arms for value in (0.0, 0.5, 1.0)]
    apart = [behind(members, gap) for members in sets for gap in (1, -1)]
    backgrounds = dict.fromkeys([*level, *apart, *flips])
    changes = [(level[0], level[-1]), *((behind(s, 1), behind(s, -1)) for s in sets)]
    choices = itertools.product(backgrounds, odd_rounds(horizon).tolist(), dict.fromkeys(changes))
    hinted = [(background, hint.round, hint.rows) for background in backgrounds] if hint else []
    return list(itertools.starmap(Pair, dict.fromkeys([*choices, *hinted])))


def pairs_of_people(
    arms: int, rewards: tuple[float, float], horizon: int, joint: bool
) -> list[Pair]:
    """Pairs with features in a plane. Only `joint` ones differ in a context.

    The arms lie at right angles or opposite, and are either of length 1 or too short to teach much.
    """
    (low, high), turns = rewards, np.arange(arms) % 2
    east, north, turned = (
        (FAR, 0.0),
        (0.0, FAR),
        (FAR * math.cos(WORST_TURN), FAR * math.sin(WORST_TURN)),
    )
    strangers = [(east, low), *[(north, high), ((0.0, 0.0), high), (turned, low)] * joint]
    layouts = np.eye(2)[turns], np.outer(1 - 2 * turns, [1, 0])
    features = [tuple(map(tuple, (size * rows).tolist())) for rows in layouts for size in (1, 1e-3)]
    backgrounds = [(0.0,) * arms, (1.0,) * arms]
    return [
        Pair(background, t, ((high,) * arms, (paid,) * arms), rows, (east, stranger))
        for rows, background, t, (stranger, paid) in itertools.product(
            features, backgrounds, odd_rounds(horizon)[::3].tolist(), strangers
        )
    ]

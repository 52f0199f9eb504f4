"""Running a policy on many tables at once, and keeping only what an observer of pulls has."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jbandit._jax.settings import own_settings
from jbandit.auditing.empirical.pairs import (
    Observed,
    Pair,
    PersonPair,
    SteadyPeople,
    SteadyTable,
    odd_rounds,
)
from jbandit.auditing.ledger.report import Neighbours
from jbandit.checks.vetting import first_difference
from jbandit.core.environment import Environment
from jbandit.core.policy import Policy, abilities, stops
from jbandit.core.setting import Setting
from jbandit.engine.engines import Engine
from jbandit.engine.lanes import Lanes, Reading
from jbandit.environments.census import schedule
from jbandit.environments.fixed import FixedArms
from jbandit.random.streams import RunStreams, Stream
from jbandit.simulation.driver import Way
from jbandit.simulation.pool import play_tiles
from jbandit.simulation.tiles import Tile

_CHECKED_WORK, _LONGEST_CHECK = 2**24, 2**22


def observed_rounds(policy: Policy, horizon: int, hint: Neighbours | None) -> np.ndarray:
    """Where pulls are counted: around each odd round, in the first rounds, and on a log grid.

    A verdict is shown as rounds past the horizon. The named arm counts as pulled in the first of
    them, and each reason has a round in which every set counts as pulled if that is the reason.
    """
    odd = np.append(odd_rounds(horizon), hint.round if hint else 1)
    grid = np.geomspace(min(16, horizon), horizon, 72).round().astype(int)
    rounds = np.unique(np.concatenate([odd - 1, odd, odd + 1, np.arange(16), grid[::-1]]))
    verdict = horizon + 1 + np.arange(1 + len(abilities(policy).reasons) if stops(policy) else 0)
    return np.append(rounds[(rounds >= 1) & (rounds <= horizon)], verdict)


@dataclasses.dataclass
class Probe:
    """Plays one policy. No two calls share a run, so every measurement is fresh."""

    policy: Policy
    setting: Setting
    engine: Engine
    seed: int
    sets: np.ndarray
    checkpoints: np.ndarray
    environment: Environment | None = None  # in the place of steady tables
    runs_used: int = 0

    @property
    def played(self) -> np.ndarray:
        """The checkpoints that are real rounds."""
        return self.checkpoints[self.checkpoints <= self.setting.horizon]

    @property
    def joint(self) -> bool:
        return self.policy.guarantee(self.setting).hides_contexts

    def counts(self, pairs: Sequence[Any], runs: int, sides: int = 2) -> np.ndarray:
        """Each watched set's pulls so far: pair × table × run × set × checkpoint.

        The tables share their runs' random numbers, so pulls differ only through the odd round.
        Under joint privacy, that person's pulls are left out, and under silo privacy their silo's.
        """
        tables, shared = self._people(pairs) if self.environment else (_tables(pairs, sides), None)
        work = _Tables(self, tables, shared, self.runs_used + np.arange(runs))
        self.runs_used += runs
        kind = np.min_scalar_type(
            -self.checkpoints[-1] * self.setting.action_space.pulls_a_round - 1
        )
        counts = np.empty((len(pairs) * sides * runs, len(self.sets), len(self.checkpoints)), kind)

        def keep(_: int, lanes: np.ndarray, arrays: dict[str, np.ndarray]) -> None:
            counts[lanes] = arrays["counts"].swapaxes(1, 2)

        play_tiles([Tile(0, work, np.arange(len(counts)))], keep, steady=True)
        counts = counts.reshape(len(pairs), sides, runs, *counts.shape[1:])
        for pair, own in (
            zip(pairs, counts, strict=True) if self.joint and not self.environment else ()
        ):
            odd = np.searchsorted(self.checkpoints, pair.round)
            own[..., odd:] -= np.diff(own, prepend=0)[..., odd, None].astype(kind)
        return counts

    def _people(self, pairs: Sequence[PersonPair]) -> tuple[Observed, Observed]:
        """What differs from table to table, and what all share."""
        assert self.environment
        people, silos = schedule(self.environment, int(self.setting.horizon))
        by_silo, space = (
            self.policy.guarantee(self.setting).notion == "silo",
            self.setting.action_space,
        )

        def table(pair: PersonPair, replaced: bool) -> Any:
            own = people == people[pair.round - 1]
            hidden = np.isin(np.arange(self.setting.silos), silos[own]) & by_silo
            return pair.table, pair.round, pair.last * replaced, own.sum() > 1, hidden

        rows = (table(pair, replaced) for pair in pairs for replaced in pair.replaced)
        numbers, first, last, alone, hidden = map(np.array, zip(*rows, strict=True))
        with own_settings():
            luck = jax.vmap(RunStreams.of, (None, 0))(
                Stream.from_seed(self.seed).at(0).rekeyed(), numbers
            )
        whole = Observed(
            self.environment,
            jax.tree.map(np.asarray, luck),
            self.joint,
            first,
            last,
            alone,
            space,
            hidden,
        )
        none, shared = jax.tree.map(lambda _: None, whole), ("environment", "space")
        return whole.replace(**{k: vars(none)[k] for k in shared}), none.replace(
            **{k: vars(whole)[k] for k in shared}
        )

    def leaps_truly(self, pairs: Sequence[Pair]) -> bool:
        """Whether both engines pull the same arms on a sample of these very tables."""
        checkpoints = self.played[self.played <= _LONGEST_CHECK]
        lanes = int(np.clip(_CHECKED_WORK // checkpoints[-1], 4, 512))
        sample = [pairs[n] for n in np.random.default_rng(0).integers(len(pairs), size=lanes)]
        tables, runs = _tables(sample, 1), np.arange(lanes)
        played = _Tables(self, tables, None, runs[:1]).in_lanes(runs).replace(runs=runs)
        with own_settings():
            return first_difference(played, checkpoints, tables.rewards.means) is None


def _tables(pairs: Sequence[Pair], sides: int) -> FixedArms:
    table = SteadyTable(
        np.repeat([pair.background for pair in pairs], sides, axis=0),
        np.repeat([pair.round for pair in pairs], sides),
        np.concatenate([pair.rows[:sides] for pair in pairs]),
    )
    if not pairs[0].features:
        return FixedArms(table)
    features = np.repeat([pair.features for pair in pairs], sides, axis=0)
    return SteadyPeople(table, features, np.concatenate([pair.people[:sides] for pair in pairs]))


@dataclasses.dataclass(frozen=True)
class _Tables:
    probe: Probe
    tables: Environment
    shared: Environment | None
    runs: np.ndarray

    @property
    def engine(self) -> Engine:
        return self.probe.engine

    @property
    def checkpoints(self) -> np.ndarray:
        return self.probe.played

    def in_lanes(self, lanes: np.ndarray) -> Lanes:
        table, run = np.divmod(lanes, len(self.runs))
        return Lanes(
            policy=jax.tree.map(
                lambda value: np.repeat([value], len(lanes), axis=0), self.probe.policy
            ),
            runs=self.runs[run],
            root=Stream.from_seed(self.probe.seed),
            setting=self.probe.setting,
            environment=jax.tree.map(lambda leaf: leaf[table], self.tables),
            by_lane=True,
            shared=self.shared,
        )

    def outputs(self, lanes: np.ndarray, reading: Reading, way: Way) -> dict[str, np.ndarray]:
        pulls, sets = reading.pulls - reading.totals.get("hidden", 0), self.probe.sets
        counts = np.stack([sum(pulls[..., arm] for arm in np.flatnonzero(s)) for s in sets], 2)
        if "chosen" in reading.records:
            chosen, reason = (reading.records[name][:, -1:] for name in ("chosen", "reason"))
            named = sets.T[chosen] & (chosen[..., None] >= 0)
            given = np.arange(len(self.probe.checkpoints) - len(self.checkpoints)) > reason
            counts = np.concatenate([counts, counts[:, -1:] + named + given[..., None]], axis=1)
        return {"counts": counts}

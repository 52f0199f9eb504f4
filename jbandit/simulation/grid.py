"""The problems and horizons of a request, and the axes that their results share."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import Any

import jax
import numpy as np

from jbandit._jax.settings import own_settings
from jbandit.core.environment import Environment
from jbandit.core.rounds import best_sets
from jbandit.core.traits import traits
from jbandit.environments.census import Census
from jbandit.environments.fixed import environment_of
from jbandit.environments.problem import Problem
from jbandit.environments.rewards import Prior


@dataclasses.dataclass(frozen=True)
class Scenario:
    """One problem, played to one horizon."""

    problem: Problem
    horizon: int
    checkpoints: np.ndarray
    environment: Environment  # stacked by run, if it is drawn from a prior
    means: np.ndarray  # run × arm under a prior, and NaN unless they are fixed
    best_sets: np.ndarray | None  # a row for each row of means, where regret is against one
    census: Census

    @property
    def by_run(self) -> bool:
        return isinstance(self.problem.rewards, Prior)

    def environment_in(self, runs: np.ndarray) -> tuple[Environment, Environment | None]:
        """For the runs at these positions; and under a prior, the arrays that all runs share."""
        if not self.by_run:
            return self.environment, None
        own = jax.tree.map(lambda x: x[runs] if x.strides[0] else None, self.environment)
        return own, jax.tree.map(lambda x: None if x.strides[0] else x[0], self.environment)

    def means_until(self, runs: np.ndarray, rounds: np.ndarray) -> np.ndarray:
        """For the runs at these positions, each arm's mean over so many rounds."""

        @functools.cache
        def means(run: int | None, rounds: int) -> np.ndarray:
            whole = self.environment
            one = whole if run is None else jax.tree.map(lambda x: x[run], whole)
            return _means(one, rounds, (self.problem.arms,))

        models = runs.tolist() if self.by_run else [None] * len(runs)
        return np.array(list(map(means, models, rounds.tolist())))

    @property
    def sizes(self) -> dict[str, int]:
        arms, groups = self.problem.arms, len(self.problem.group_names)
        rounds = {"round": len(self.checkpoints), "step": self.horizon}
        return rounds | {"arm": arms, "group": groups, "silo": self.census.silos}


@dataclasses.dataclass(frozen=True)
class Grid:
    """Every problem with every horizon. An axis holds all that any of them has, once."""

    problems: list[Problem]
    problem_labels: list[Any] | None  # None for a single problem
    horizons: list[int]
    sweeps_horizon: bool
    checkpoints: np.ndarray
    every_round: bool  # whether the arm of every round is kept

    @property
    def swept(self) -> dict[str, list[Any]]:
        """The dimensions that come before a policy's parameters, with their labels."""
        problems = {} if self.problem_labels is None else {"problem": self.problem_labels}
        return problems | ({"horizon": self.horizons} if self.sweeps_horizon else {})

    @functools.cached_property
    def arms(self) -> dict[str, int]:
        return _numbered(problem.names for problem in self.problems)

    @functools.cached_property
    def groups(self) -> dict[str, int]:
        return _numbered(problem.group_names for problem in self.problems)

    @functools.cached_property
    def silos(self) -> int:
        return max(problem.census(max(self.horizons)).silos for problem in self.problems)

    @property
    def sizes(self) -> dict[str, int]:
        rounds = {"round": len(self.checkpoints), "step": max(self.horizons)}
        return rounds | {"arm": len(self.arms), "group": len(self.groups), "silo": self.silos}

    @property
    def names(self) -> set[str]:
        return {*self.swept, "round", *self._arm_coordinates}

    def coordinates(self) -> dict[str, Any]:
        steps = {"step": np.arange(1, max(self.horizons) + 1)} if self.every_round else {}
        return {"round": self.checkpoints, **self._arm_coordinates, **steps}

    def scenarios(self, seed: int, runs: np.ndarray) -> list[Scenario]:
        found = []
        for problem in self.problems:
            environment, shape = problem.environment, tuple[int, ...]([problem.arms])
            if isinstance(prior := problem.rewards, Prior):
                environment, shape = environment_of(prior.for_runs(seed, runs)), (len(runs), *shape)
            for horizon in self.horizons:
                checkpoints = self.checkpoints[self.checkpoints <= horizon]
                means, census = _means(environment, horizon, shape), problem.census(horizon)
                with own_settings():
                    best = jax.tree.map(np.asarray, best_sets(environment, np.atleast_2d(means)))
                found.append(
                    Scenario(problem, horizon, checkpoints, environment, means, best, census)
                )
        return found

    def places(self, problem: Problem) -> dict[str, np.ndarray]:
        """Where a problem's arms and groups stand on the shared axes."""
        return {
            "arm": np.array([self.arms[name] for name in problem.names]),
            "group": np.array([self.groups[name] for name in problem.group_names], int),
        }

    @functools.cached_property
    def _arm_coordinates(self) -> dict[str, Any]:
        coordinates: dict[str, Any] = {"arm": list(self.arms)}
        position = np.full((len(self.problems), len(self.arms)), -1)
        group = np.full(position.shape, -1)
        for row, problem in enumerate(self.problems):
            places = self.places(problem)
            position[row, places["arm"]] = np.arange(problem.arms)
            if problem.groups:
                group[row, places["arm"]] = places["group"][problem.groups.part]
        if (position != position[0]).any():
            coordinates["arm_position"] = ("problem", "arm"), position
        if len(set(counts := [problem.arms for problem in self.problems])) > 1:
            coordinates["arms"] = "problem", counts
        if self.silos > 1:
            coordinates["silo"] = np.arange(self.silos)
        if self.groups:
            names = np.array([*self.groups, ""])[group]
            alike = (group == group[0]).all()
            coordinates["group"] = list(self.groups)
            coordinates["arm_group"] = ("arm", names[0]) if alike else (("problem", "arm"), names)
        return coordinates


def _means(environment: Environment, horizon: int, shape: tuple[int, ...]) -> np.ndarray:
    fixed = traits(environment).fixed_means
    return fixed.expected(horizon) if fixed else np.full(shape, np.nan)


def _numbered(lists: Iterable[tuple[str, ...]]) -> dict[str, int]:
    names = dict.fromkeys(name for names in lists for name in names)
    return {name: place for place, name in enumerate(names)}

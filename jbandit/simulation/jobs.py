"""One policy on one problem, as lanes: one for each parameter point and run."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import jax
import numpy as np

from jbandit.core.streams import Stream
from jbandit.engine.game import Batch
from jbandit.problems.rewards import Prior, Rewards
from jbandit.simulation.request import Entry, Request

Arrays = dict[str, np.ndarray]


@dataclasses.dataclass(frozen=True)
class World:
    """A problem's rewards for the runs of a request, and the means that regret is measured on."""

    rewards: Rewards
    means: np.ndarray  # run × arm if they are drawn from a prior

    @classmethod
    def of(cls, rewards: Rewards | Prior, request: Request) -> "World":
        if isinstance(rewards, Prior):
            rewards = rewards.for_runs(request.seed, request.runs)
        return cls(rewards, rewards.expected(request.horizon))

    @property
    def by_run(self) -> bool:
        return self.means.ndim == 2


@dataclasses.dataclass(frozen=True)
class Job:
    """Makes the batch for any of its lanes, and turns their pull counts into outputs."""

    request: Request
    entry: Entry
    problem: int
    world: World
    outputs: Arrays  # lane × …, filled in place

    @property
    def engine(self) -> str:
        return self.entry.engine

    @property
    def lanes(self) -> int:
        return len(self.outputs["pulls"])

    @property
    def stops(self) -> np.ndarray:
        request = self.request
        return np.arange(1, request.horizon + 1) if request.record_pulls else request.checkpoints

    def batch(self, lanes: np.ndarray) -> Batch:
        points, runs = np.divmod(lanes, len(self.request.runs))
        rewards = self.world.rewards
        return Batch(
            policy=self.entry.sweep.take(points),
            runs=self.request.runs[runs],
            root=Stream.from_seed(self.request.seed),
            setting=self.entry.settings[self.problem],
            rewards=jax.tree.map(lambda x: x[runs], rewards) if self.world.by_run else rewards,
            rewards_by_lane=self.world.by_run,
        )

    def collect(self, lanes: np.ndarray, counts: Iterable[np.ndarray]) -> Arrays:
        """Reduce the pull counts as they arrive, so that they are never all in memory."""
        gaps = self._gaps(lanes)
        pieces: dict[str, list[np.ndarray]] = {name: [] for name in self.outputs if name != "pulls"}
        last = np.zeros((len(lanes), 1, gaps["regret"].shape[1]), np.int64)
        wanted = np.isin(self.stops, self.request.checkpoints)
        for pulls in counts:
            here, wanted = np.split(wanted, [pulls.shape[1]])
            # Not a matrix product: BLAS sums in an order that depends on the number of lanes.
            kept = (pulls if here.all() else pulls[:, here]).astype(float, order="C")
            for name, gap in gaps.items():
                pieces[name].append(np.einsum("lsa,la->ls", kept, gap))
            if self.request.record_pulls:
                pieces["choices"].append(np.diff(pulls, axis=1, prepend=last).argmax(axis=2))
            last = pulls[:, -1:]
        joined = {name: np.concatenate(parts, axis=1) for name, parts in pieces.items()}
        return joined | {"pulls": last[:, 0]}

    def keep(self, lanes: np.ndarray, arrays: Arrays) -> None:
        for name, output in self.outputs.items():
            output[lanes] = arrays[name]

    def _gaps(self, lanes: np.ndarray) -> Arrays:
        """For each kind of regret, what one pull of each arm costs in each lane."""
        means = np.atleast_2d(self.world.means)
        means = means[lanes % len(means)]
        best = means.max(axis=1, keepdims=True)
        gaps = {"regret": best - means}
        if groups := self.request.problems[self.problem].groups:
            tops = [means[:, groups.part == group].max(axis=1) for group in range(groups.count)]
            top = np.ascontiguousarray(np.stack(tops, axis=1)[:, groups.part])
            gaps |= {"regret_between_groups": best - top, "regret_within_groups": top - means}
        return gaps


def output_layout(request: Request) -> dict[str, tuple[str, int, Any]]:
    """Each output's last dimension, that dimension's length, and its type."""
    problem, curve = request.problems[0], ("round", len(request.checkpoints), float)
    layout: dict[str, tuple[str, int, Any]] = {
        "regret": curve,
        "pulls": ("arm", problem.arms, np.int64),
    }
    if problem.groups:
        layout |= {"regret_between_groups": curve, "regret_within_groups": curve}
    if request.record_pulls:
        layout["choices"] = ("step", request.horizon, np.int32)
    return layout

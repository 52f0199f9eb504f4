"""Runs that are played side by side, and what an engine hands back about them."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jbandit.core.abilities import built_in
from jbandit.core.leap import Memo
from jbandit.core.parameters import Numbers
from jbandit.core.protocol import Policy, all_built_in
from jbandit.core.record import Record, static
from jbandit.core.setting import Setting
from jbandit.core.streams import RunStreams, Stream
from jbandit.core.tracing import own_settings
from jbandit.engine.game import Game, Run
from jbandit.engine.recording import Recorder
from jbandit.problems.rewards import Rewards
from jbandit.problems.scores import timed_regret


class Reading(Record):
    """The pulls, and whatever else was asked for, at checkpoints."""

    pulls: Numbers
    records: dict[str, Any]
    timed_regret: Numbers | None = None  # dynamic or external, where the rewards have one


class Progress(Record):
    """A batch on its way through a list of checkpoints."""

    t: Array  # rounds played, by all lanes or by each
    runs: Run
    saved: Any  # what the engine keeps about the checkpoints that it has passed
    memo: Memo = None  # of each lane's way to leap


class Slice(Record):
    progress: Progress
    finished: Array  # whether the last checkpoint is reached
    reading: Reading  # lane × checkpoint × …; complete once finished


class Batch(Record):
    """Runs to play side by side, one in each lane."""

    policy: Policy  # with a value of each parameter for each lane
    runs: Numbers  # each lane's run number
    root: Stream
    setting: Setting
    rewards: Rewards
    rewards_by_lane: bool = False
    recorder: Recorder = static(default=Recorder())
    accelerated: bool = False  # whether to play in the form that suits a GPU
    whole_plans: bool = False  # whether to leap with no heed of a stop, in order to try the plans

    def on(self, platform: str) -> "Batch":
        """The batch as it is compiled. Arms lose their names if no user's code could read them."""
        setting, rewards = self.setting, self.rewards
        if all_built_in(self.policy):
            setting = setting.replace(names=("",) * setting.arms)
        if built_in(type(rewards)):
            rewards = rewards.replace(
                **dict.fromkeys({"names", "groups"} & vars(rewards).keys(), ())
            )
        return self.replace(
            setting=self.setting if self.recorder.recordings else setting,
            rewards=rewards,
            accelerated=platform != "cpu",
        )

    def mapper(self) -> Callable[..., Any]:
        """A function that applies `function(game, *arguments)` in every lane."""
        streams = jax.vmap(RunStreams.of, (None, 0))(self.root, self.runs)
        games = Game(self.policy, self.rewards, self.setting, streams)
        axes = games.replace(
            policy=0, rewards=0 if self.rewards_by_lane else None, setting=None, streams=0
        )

        def in_lanes(function: Callable[..., Any], *arguments: Any) -> Any:
            return jax.vmap(function, (axes, *[0] * len(arguments)))(games, *arguments)

        return in_lanes

    def take(self, lanes: Array) -> "Batch":
        """The batch of these lanes alone."""
        by_lane = ("policy", "runs", *["rewards"] * self.rewards_by_lane)
        return self.replace(**jax.tree.map(lambda x: x[lanes], {k: vars(self)[k] for k in by_lane}))

    def start(self) -> Run:
        return self.mapper()(lambda game: game.start(keep_earned=self.recorder.keeps_earned))

    def read(self, runs: Run, t: Array) -> Reading:
        """Every lane's reading after round t."""

        def read(game: Game, run: Run) -> Reading:
            regret = (
                None
                if run.score is None
                else timed_regret(game.rewards, run.score, run.rounds_by(t))
            )
            return Reading(run.pulls, self._records(game, run, t, final=False), regret)

        return self.mapper()(read, runs)

    def read_at_horizon(self, runs: Run) -> dict[str, Any]:
        """Every lane's final records, and how it ended."""

        def read(game: Game, run: Run) -> dict[str, Any]:
            horizon = jnp.asarray(self.setting.horizon)
            return self._records(game, run, horizon, final=True) | game.ending(run)

        return self.mapper()(read, runs)

    def _records(self, game: Game, run: Run, t: Array, *, final: bool) -> dict[str, Any]:
        if not self.recorder.names(final=final):
            return {}
        return self.recorder.read(game.view(run, t), self.policy.label, final=final)


@jax.jit
def _first_round(batch: Batch) -> tuple[Run, Reading, dict[str, Any]]:
    runs, t = batch.start(), jnp.asarray(batch.setting.horizon)
    return runs, batch.read(runs, t), batch.read_at_horizon(runs)


def shapes(batch: Batch) -> tuple[Run, Reading, dict[str, Any]]:
    """The shapes of the runs, of a reading and of the final records. Nothing is played."""
    with own_settings():
        return _first_round.eval_shape(batch)

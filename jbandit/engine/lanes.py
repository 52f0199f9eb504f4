"""Runs that are played side by side, and what an engine hands back about them."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jbandit._jax.settings import own_settings
from jbandit._jax.tracing import jit_by_code
from jbandit.core.environment import Environment
from jbandit.core.parameters import Numbers
from jbandit.core.plan import Memo
from jbandit.core.policy import Policy, abilities
from jbandit.core.setting import Setting
from jbandit.engine.game import Game, Run
from jbandit.engine.memory import remembered
from jbandit.engine.recording import Recorder
from jbandit.pytree import Record, static
from jbandit.random.streams import RunStreams, Stream


class Reading(Record):
    """The pulls, and whatever else was asked for, at checkpoints."""

    pulls: Numbers
    records: dict[str, Any]
    totals: dict[str, Any]


class Progress(Record):
    """Lanes on their way through a list of checkpoints."""

    t: Array  # rounds played, by all lanes or by each
    runs: Run
    saved: Any  # what the engine keeps about the checkpoints that it has passed
    memo: Memo = None  # of each lane's way to leap


class Slice(Record):
    progress: Progress
    finished: Array  # whether the last checkpoint is reached
    reading: Reading  # lane × checkpoint × …; complete once finished


class Lanes(Record):
    """Runs to play side by side, one in each lane. A lone lane has no axis for the lanes."""

    policy: Policy  # with a value of each parameter for each lane
    runs: Numbers  # each lane's run number
    root: Stream
    setting: Setting
    environment: Environment
    by_lane: bool = False  # whether each lane has an environment of its own
    shared: Environment | None = None  # then, the arrays that all share, which are None in those
    recorder: Recorder = static(default=Recorder())
    accelerated: bool = False  # whether to play in the form that suits a GPU
    whole_plans: bool = False  # whether to leap with no heed of a stop, in order to try the plans

    def on(self, platform: str) -> "Lanes":
        """The lanes as they are compiled. Arms lose their names if no user's code can read them."""
        named = self.recorder.recordings or not abilities(self.policy).built_in
        setting = self.setting if named else self.setting.replace(names=("",) * self.setting.arms)
        return self.replace(setting=setting, accelerated=platform != "cpu")

    def mapper(self) -> Callable[..., Any]:
        """A function that applies `function(game, *arguments)` in every lane."""
        environment, axis = self.environment, 0 if self.by_lane else None
        if self.shared is not None:
            axis = jax.tree.map(lambda _: 0, environment)
            environment = jax.tree.map(_either, environment, self.shared, is_leaf=_is_none)
        if self.lone:
            streams = RunStreams.of(self.root, self.runs)
            game = Game(self.policy, environment, self.setting, streams)
            return lambda function, *arguments: function(game, *arguments)
        streams = jax.vmap(RunStreams.of, (None, 0))(self.root, self.runs)
        games = Game(self.policy, environment, self.setting, streams)
        axes = games.replace(policy=0, environment=axis, setting=None, streams=0)

        def in_lanes(function: Callable[..., Any], *arguments: Any) -> Any:
            return jax.vmap(function, (axes, *[0] * len(arguments)))(games, *arguments)

        return in_lanes

    @property
    def lone(self) -> bool:
        return self.runs.ndim == 0

    @property
    def own(self) -> dict[str, Any]:
        """The fields that differ from lane to lane."""
        return {k: vars(self)[k] for k in ("policy", "runs", *["environment"] * self.by_lane)}

    def take(self, some: Numbers | int) -> "Lanes":
        return self.replace(**jax.tree.map(lambda x: x[some], self.own))

    def start(self) -> Run:
        return self.mapper()(lambda game: game.start(keep_earned=self.recorder.keeps_earned))

    def read(self, runs: Run, t: Array) -> Reading:
        """Every lane's reading after round t."""
        return self.mapper()(lambda game, run: self.reading(game, run, t), runs)

    def reading(self, game: Game, run: Run, t: Array) -> Reading:
        return Reading(run.pulls, self._records(game, run, t, final=False), run.scores)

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


def _either(own: Any, shared: Any) -> Any:
    return shared if own is None else own


def _is_none(node: object) -> bool:
    return node is None


@jit_by_code
def _first_round(lanes: Lanes) -> tuple[Run, Reading, dict[str, Any]]:
    runs, t = lanes.start(), jnp.asarray(lanes.setting.horizon)
    return runs, lanes.read(runs, t), lanes.read_at_horizon(runs)


def shapes(lanes: Lanes) -> tuple[Run, Reading, dict[str, Any]]:
    """The shapes of the runs, of a reading and of the final records. Nothing is played."""
    with own_settings():
        return remembered("shapes", (lanes,), lambda: _first_round.eval_shape(lanes))

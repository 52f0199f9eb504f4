"""Playing one run, round by round, with every mechanism watched."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit.auditing.ledger.accounts import Accountant, Accounts, Watch
from jbandit.core.environment import Environment
from jbandit.core.parameters import Numbers
from jbandit.core.policy import Policy
from jbandit.core.setting import Setting
from jbandit.engine.faults import explain
from jbandit.engine.game import Game, Run
from jbandit.errors import InputError
from jbandit.random.streams import RunStreams, Stream

_ROUNDS_AT_ONCE = 1024
_NOT_COMPARED = ("successes", "shares_by_look")  # no output, and one that the pulls already show


class Stretch(NamedTuple):
    """What an observer gets from some rounds."""

    arms: Numbers  # −1 once the run has stopped
    indices: Numbers  # round × arm; with no columns if the policy has no index to compare
    verdicts: Numbers  # likewise
    rewards: Numbers  # of every arm, which the observer does not get


class Replayer:
    """Compiles a policy once, and then plays any environment of one form to any horizon."""

    def __init__(self, policy: Policy, seed: int, joint: bool = False) -> None:
        self.watch, self._policy, self._seed = Watch(), policy, seed
        self._joint = joint  # whether contexts are private
        self._start, self._advance = jax.jit(self._traced_start), jax.jit(self._traced_advance)

    def play(
        self, setting: Setting, table: Environment, run: int, accounts: Accounts, *changed: int
    ) -> Iterator[Stretch]:
        """Play the table with other people from the first to the last of the `changed` rounds."""
        # Even the table itself is played as a neighbour, so that all share one compilation.
        environment = table.neighbour(*map(jnp.asarray, changed or (0, 0)))
        self.watch.accounts, horizon = accounts, int(setting.horizon)
        streams = _streams(Stream.from_seed(self._seed), np.int64(run))
        game = Game(self._policy, environment, setting, streams)
        cpu = jax.local_devices(backend="cpu")[0]  # where the accounts are
        game, public = jax.device_put((game, table if self._joint else None), cpu)
        state = self._start(game)
        for first in range(1, horizon + 1, _ROUNDS_AT_ONCE):
            count = min(_ROUNDS_AT_ONCE, horizon + 1 - first)
            state, stretch, faults = self._advance(
                game, public, state, np.int64(first), np.int64(count)
            )
            if faults and accounts.answers is None:
                raise InputError(explain(int(faults), self._policy.label, environment._label))
            yield Stretch(*(np.asarray(column)[:count] for column in stretch))

    def _watched(self, game: Game, t: Array) -> Game:
        """The policy's own draws are watched too, since a mechanism may be given those.

        The accountants are new, so that a user's jitted helper is traced again with this t.
        """
        self.watch.t = t
        streams = {
            name: stream.replace(watcher=Accountant(self.watch, private=name == "privacy"))
            for name, stream in vars(game.streams).items()
            if name not in ("rewards", "environment", "contexts")
        }
        return game.replace(streams=game.streams.replace(**streams))

    def _traced_start(self, game: Game) -> Run:
        return self._watched(game, jnp.zeros((), int)).start()

    def _traced_advance(
        self, game: Game, public: Environment | None, run: Run, first: Array, count: Array
    ) -> tuple[Run, Stretch, Array]:
        def choose(run: Run, t: Array, context: Any) -> tuple[Array, Array]:
            before = self.watch.mechanisms
            arm = self._watched(game, t).select(run, t, context)
            # If select adds noise of its own, the index under it may be as secret as it likes.
            private_choice = self.watch.mechanisms > before
            index = None if private_choice else game.policy._index_for_ledger(game.state(run), t)
            return arm, jnp.zeros(0) if index is None else index

        def verdict(run: Run) -> Array:
            public = [x for name, x in game.ending(run).items() if name not in _NOT_COMPARED]
            return jnp.hstack([jnp.zeros(0), *public])

        def step(carry: tuple[Array, Run, Stretch]) -> tuple[Array, Run, Stretch]:
            played, run, stretch = carry
            context = game.context(run, t := first + played)
            theirs = (
                choose(run, t, game.replace(environment=public).context(run, t))[0]
                if public
                else None
            )
            (arm, index), rewards = choose(run, t, context), game.rewards(run, t, context)
            run = self._watched(game, t).learn(run, game.pull(run, t, context, arm))
            row = Stretch(arm if theirs is None else theirs, index, verdict(run), rewards)
            return played + 1, run, jax.tree.map(lambda x, y: x.at[played].set(y), stretch, row)

        arm, index = jax.eval_shape(choose, run, first, game.context(run, first))
        row = Stretch(arm, index, jax.eval_shape(verdict, run), jnp.zeros(game.setting.arms))
        blank = jax.tree.map(lambda x: jnp.full((_ROUNDS_AT_ONCE, *x.shape), -1, x.dtype), row)
        _, run, stretch = lax.while_loop(
            lambda carry: (carry[0] < count) & jnp.logical_not(carry[1].stopped),
            step,
            (0 * count, run, blank),
        )
        return run, stretch, run.faults_after(first + count - 1)


_streams = jax.jit(RunStreams.of)

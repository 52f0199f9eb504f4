"""Playing one run, round by round, with every mechanism watched."""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit.auditing.book import Book, Clerk, Desk
from jbandit.core.errors import InputError
from jbandit.core.parameters import Numbers
from jbandit.core.protocol import Policy, State
from jbandit.core.setting import Setting
from jbandit.core.streams import RunStreams, Stream
from jbandit.engine.faults import explain
from jbandit.engine.game import Game, Run
from jbandit.policies.bases.index import IndexPolicy, Tally
from jbandit.policies.local import learner_of
from jbandit.policies.scheduled import Scheduled
from jbandit.problems.rewards import Rewards

_ROUNDS_AT_ONCE = 1024
EVERY_ROUND = -1


class Tosses(Rewards):
    """A table of coin tosses that is never stored. In the odd round, every coin turns over."""

    coins: Stream
    odd_round: Array | np.int64  # 0 for none, or EVERY_ROUND

    def draw(self, arm: Array, t: Array, stream: Stream) -> Array:
        odd = (t == self.odd_round) | (self.odd_round == EVERY_ROUND)
        return (self.coins.at(t, arm).uniform() < self.means[arm]) ^ odd

    def row(self, t: int) -> tuple[float, ...]:
        return tuple(np.asarray(_row(self, np.int64(t)), float).tolist())


@jax.jit
def _row(table: Tosses, t: Array) -> Array:
    return jax.tree.map(jnp.asarray, table).draw(jnp.arange(len(table.means)), t, table.coins)


class Stretch(NamedTuple):
    """What an observer gets from some rounds."""

    arms: Numbers  # −1 once the run has stopped
    indices: Numbers  # round × arm; with no columns if the policy has no index to compare
    verdicts: Numbers  # likewise


class Replayer:
    """Compiles a policy once, and then plays any table to any horizon."""

    def __init__(self, policy: Policy, seed: int) -> None:
        self.desk, self._policy, self._seed = Desk(), policy, seed
        self._start, self._advance = jax.jit(self._traced_start), jax.jit(self._traced_advance)

    def play(self, setting: Setting, table: Tosses, run: int, book: Book) -> Iterator[Stretch]:
        self.desk.book, horizon = book, int(setting.horizon)
        streams = _streams(Stream.from_seed(self._seed), np.int64(run))
        game = Game(self._policy, table, setting, streams)
        game = jax.device_put(game, jax.local_devices(backend="cpu")[0])  # where the book is
        state = self._start(game)
        for first in range(1, horizon + 1, _ROUNDS_AT_ONCE):
            count = min(_ROUNDS_AT_ONCE, horizon + 1 - first)
            state, stretch, faults = self._advance(game, state, np.int64(first), np.int64(count))
            if faults and book.answers is None:
                raise InputError(explain(int(faults), self._policy.label))
            yield Stretch(*(np.asarray(column)[:count] for column in stretch))

    def _watched(self, game: Game, t: Array) -> Game:
        """The policy's own draws are watched too, since a mechanism may be given those.

        The clerks are new, so that a user's jitted helper is traced again with this t.
        """
        self.desk.t = t
        streams = {
            name: stream.replace(watcher=Clerk(self.desk, private=name == "privacy"))
            for name, stream in vars(game.streams).items()
            if name != "rewards"
        }
        return game.replace(streams=game.streams.replace(**streams))

    def _traced_start(self, game: Game) -> Run:
        return self._watched(game, jnp.zeros((), int)).start()

    def _traced_advance(
        self, game: Game, run: Run, first: Array, count: Array
    ) -> tuple[Run, Stretch, Array]:
        def choose(run: Run, t: Array) -> tuple[Array, Array]:
            before = self.desk.mechanisms
            arm = self._watched(game, t).select(run, t)
            # If select adds noise of its own, the index under it may be as secret as it likes.
            private_choice = self.desk.mechanisms > before
            return arm, jnp.zeros(0) if private_choice else _index(game.policy, game.state(run), t)

        def verdict(run: Run) -> Array:
            public = [x for name, x in game.ending(run).items() if name != "successes"]
            return jnp.hstack([jnp.zeros(0), *public])

        def step(carry: tuple[Array, Run, Stretch]) -> tuple[Array, Run, Stretch]:
            played, run, stretch = carry
            arm, index = choose(run, t := first + played)
            run = self._watched(game, t).learn(run, game.draw_round(t, arm))
            row = Stretch(arm, index, verdict(run))
            return played + 1, run, jax.tree.map(lambda x, y: x.at[played].set(y), stretch, row)

        arm, index = jax.eval_shape(choose, run, first)
        row = Stretch(arm, index, jax.eval_shape(verdict, run))
        blank = jax.tree.map(lambda x: jnp.full((_ROUNDS_AT_ONCE, *x.shape), -1, x.dtype), row)
        _, run, stretch = lax.while_loop(
            lambda carry: (carry[0] < count) & jnp.logical_not(carry[1].stopped),
            step,
            (0 * count, run, blank),
        )
        return run, stretch, run.faults_after(first + count - 1)


_streams = jax.jit(RunStreams.of)


def _index(policy: Policy, state: State, t: Array) -> Array:
    """The index that the choice rests on. A leak shows there long before it changes a pull."""
    if isinstance(policy, Scheduled):
        return _index(policy.room.policy, state.room.inner, t)
    policy = learner_of(policy)
    if not isinstance(policy, IndexPolicy) or type(policy).index is IndexPolicy.index:
        return jnp.zeros(0)
    index = jnp.asarray(policy.index(state, t), float)
    return jnp.where(state.counts > 0, index, 0) if isinstance(state, Tally) else index

"""Playing one run, round by round, with every mechanism watched."""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit.auditing.book import Book, Clerk, Desk
from jbandit.core.errors import InputError
from jbandit.core.protocol import Policy, State
from jbandit.core.setting import Setting
from jbandit.core.streams import RunStreams, Stream
from jbandit.engine.faults import explain
from jbandit.engine.game import Game, Run
from jbandit.policies.bases.index import IndexPolicy, Tally
from jbandit.policies.local import LocalPolicy
from jbandit.problems.rewards import Rewards

_ROUNDS_AT_ONCE = 1024


class Tosses(Rewards):
    """A table of coin tosses that is never stored. In the odd round, every coin turns over."""

    coins: Stream
    odd_round: Array | np.int64  # 0 for none

    def draw(self, arm: Array, t: Array, stream: Stream) -> Array:
        return (self.coins.at(t, arm).uniform() < self.means[arm]) ^ (t == self.odd_round)

    def row(self, t: int) -> tuple[float, ...]:
        return tuple(np.asarray(_row(self, np.int64(t)), float).tolist())


@jax.jit
def _row(table: Tosses, t: Array) -> Array:
    return jax.tree.map(jnp.asarray, table).draw(jnp.arange(len(table.means)), t, table.coins)


class Stretch(NamedTuple):
    """What an observer gets from some rounds."""

    first: int
    arms: np.ndarray
    indices: np.ndarray  # round × arm; with no columns if the policy has no index to compare


class Replayer:
    """Compiles a policy once, and then plays any table to any horizon."""

    def __init__(self, policy: Policy, seed: int) -> None:
        self.desk, self._policy, self._seed = Desk(), policy, seed
        self._start, self._advance = jax.jit(self._traced_start), jax.jit(self._traced_advance)

    def play(self, setting: Setting, table: Tosses, run: int, book: Book) -> Iterator[Stretch]:
        self.desk.book, horizon = book, int(setting.horizon)
        streams = _streams(Stream.from_seed(self._seed), np.int64(run))
        game = jax.device_put(Game(self._policy, table, setting, streams))
        state = self._start(game)
        for first in range(1, horizon + 1, _ROUNDS_AT_ONCE):
            count = min(_ROUNDS_AT_ONCE, horizon + 1 - first)
            state, arms, indices, faults = self._advance(
                game, state, np.int64(first), np.int64(count)
            )
            if faults and book.answers is None:
                raise InputError(explain(int(faults), self._policy.label))
            yield Stretch(first, np.asarray(arms)[:count], np.asarray(indices)[:count])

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
    ) -> tuple[Run, Array, Array, Array]:
        def choose(run: Run, t: Array) -> tuple[Array, Array]:
            before = self.desk.mechanisms
            arm = self._watched(game, t).select(run, t)
            # If select adds noise of its own, the index under it may be as secret as it likes.
            private_choice = self.desk.mechanisms > before
            return arm, jnp.zeros(0) if private_choice else _index(game.policy, game.state(run), t)

        def play_round(step: Array, carry: tuple[Run, Array, Array]) -> tuple[Run, Array, Array]:
            (run, arms, indices), t = carry, first + step
            arm, index = choose(run, t)
            run = self._watched(game, t).learn(run, game.draw_round(t, arm))
            return run, arms.at[step].set(arm), indices.at[step].set(index)

        blank = [
            jnp.zeros((_ROUNDS_AT_ONCE, *x.shape), x.dtype)
            for x in jax.eval_shape(choose, run, first)
        ]
        run, arms, indices = lax.fori_loop(0, count, play_round, (run, blank[0], blank[1]))
        return run, arms, indices, run.faults_after(first + count - 1)


_streams = jax.jit(RunStreams.of)


def _index(policy: Policy, state: State, t: Array) -> Array:
    """The index that the choice rests on. A leak shows there long before it changes a pull."""
    if isinstance(policy, LocalPolicy):
        return _index(policy.wiring()[0], state, t)
    if not isinstance(policy, IndexPolicy) or type(policy).index is IndexPolicy.index:
        return jnp.zeros(0)
    index = jnp.asarray(policy.index(state, t), float)
    return jnp.where(state.counts > 0, index, 0) if isinstance(state, Tally) else index

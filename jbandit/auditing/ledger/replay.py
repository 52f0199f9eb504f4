"""Playing one run, round by round, with every mechanism watched."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit._jax.tracing import jit_by_code
from jbandit.auditing.ledger.accounts import Accountant, Accounts, Watch
from jbandit.auditing.neighbours import Neighbour
from jbandit.core.environment import Environment
from jbandit.core.policy import Policy, abilities
from jbandit.core.setting import Setting
from jbandit.core.traits import traits
from jbandit.engine.faults import explain
from jbandit.engine.game import Game, Run
from jbandit.errors import InputError
from jbandit.random.streams import RunStreams, Stream

_ROUNDS_AT_ONCE = 1024
_NOT_COMPARED = ("successes", "shares_by_look")  # no output, and one that the pulls already show


class Stretch(NamedTuple):
    """What an observer gets from some rounds, as a row of numbers for each."""

    actions: Any  # −1 once the run has stopped
    indices: Any  # with no columns if the policy has no index to compare
    verdicts: Any  # likewise
    callers: Any  # the silos that call for an exchange
    messages: Any
    # The observer does not get the rest.
    rewards: Any  # of every arm, or of the action
    contexts: Any  # if they are private, as round × (this table, the first) × number
    details: Any  # likewise


class Replayer:
    """Compiles a policy once, and then plays any environment of one form to any horizon."""

    def __init__(self, policy: Policy, seed: int, joint: bool = False) -> None:
        self.watch, self._policy, self._seed = Watch(), policy, seed
        self._joint = joint  # whether contexts are private
        self._start = jit_by_code(self._traced_start)
        self._advance = jit_by_code(self._traced_advance)

    def play(
        self, setting: Setting, table: Environment, run: int, accounts: Accounts, *changed: Any
    ) -> Iterator[Stretch]:
        """`changed` has the `first`, `last` and `alone` of a `Neighbour`."""
        self.watch.accounts, horizon = accounts, int(setting.horizon)
        streams = _streams(Stream.from_seed(self._seed), np.int64(run))
        # Even the table itself is played as a neighbour, so that all share one compilation.
        first, last, alone = changed or (0, 0, False)
        environment = Neighbour(
            table, streams, self._joint, np.int64(first), np.int64(last), np.bool_(alone)
        )
        cpu = jax.local_devices(backend="cpu")[0]  # where the accounts are
        game = jax.device_put(Game(self._policy, environment, setting, streams), cpu)
        state = self._start(game)
        for first in range(1, horizon + 1, _ROUNDS_AT_ONCE):
            count = min(_ROUNDS_AT_ONCE, horizon + 1 - first)
            state, stretch, faults = self._advance(game, state, np.int64(first), np.int64(count))
            if faults and accounts.answers is None:
                raise InputError(
                    explain(int(faults), self._policy.label, traits(environment).label)
                )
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
        self, game: Game, run: Run, first: Array, count: Array
    ) -> tuple[Run, Stretch, Array]:
        usual = game.replace(environment=game.environment.replace(first=0, last=0))

        def choose(run: Run, t: Array, context: Any) -> tuple[Array, Array]:
            before = self.watch.mechanisms
            arm = self._watched(game, t).select(run, t, context)
            # If select adds noise of its own, the index under it may be as secret as it likes.
            private_choice = self.watch.mechanisms > before
            index = None if private_choice else game.policy.index_for_ledger(game.acting(run, t), t)
            return arm, jnp.zeros(0) if index is None else index

        @jax.jit  # so that it is traced once, for its shapes and for the loop
        def play(run: Run, t: Array) -> tuple[Run, Stretch]:
            contexts = game.context(run, t), usual.context(run, t)
            public = choose(run, t, contexts[1])[0] if self._joint else None
            action, index = choose(run, t, contexts[0])
            outcomes = [
                x.pull(run, t, c, action) for x, c in zip((game, usual), contexts, strict=True)
            ]
            seen = outcomes[0].seen
            rewards = (
                (seen.reward, seen.sums)
                if game.setting._space
                else game.rewards(run, t, contexts[0])
            )
            run = self._watched(game, t).learn(run, outcomes[0])
            verdict = [x for name, x in game.ending(run).items() if name not in _NOT_COMPARED]
            sent = (
                (run.state.due, run.state.messages)
                if abilities(game.policy).federated
                else ((), ())
            )
            shown = [game.environment.shown(x) if self._joint else None for x in contexts]
            hidden = (
                jnp.stack(list(map(_flat, both)))
                for both in (shown, [x.seen.details for x in outcomes])
            )
            row = action if public is None else public, index, verdict, *sent, rewards
            return run, Stretch(*map(_flat, row), *hidden)

        def step(carry: tuple[Array, Run, Stretch]) -> tuple[Array, Run, Stretch]:
            played, run, stretch = carry
            run, row = play(run, first + played)
            return played + 1, run, jax.tree.map(lambda x, y: x.at[played].set(y), stretch, row)

        row = play.eval_shape(run, first)[1]
        blank = jax.tree.map(lambda x: jnp.full((_ROUNDS_AT_ONCE, *x.shape), -1.0), row)
        _, run, stretch = lax.while_loop(
            lambda carry: (carry[0] < count) & jnp.logical_not(carry[1].stopped),
            step,
            (0 * count, run, blank),
        )
        return run, stretch, run.faults_after(first + count - 1, game.setting)


def _flat(tree: Any) -> Array:
    return jnp.concatenate([jnp.zeros(0), *map(jnp.ravel, jax.tree.leaves(tree))])


_streams = jax.jit(RunStreams.of)

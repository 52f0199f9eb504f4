"""Stepping a policy by hand, in a loop of the user's own."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core.errors import InputError, whole_number
from jbandit.core.protocol import Policy
from jbandit.core.streams import RunStreams, Stream
from jbandit.core.sweeps import Sweep
from jbandit.engine import rounds
from jbandit.engine.game import Game, Run
from jbandit.problems.problem import problem_without_means


class Agent:
    """One run of a policy, with rewards that you supply.

    `arms` is their number or their names. `graph`, `cliques` and `groups` are as for `Problem`.
    Given the same rewards, an agent pulls what `simulate` pulls with that seed and run number.

    >>> from jbandit import UCB1
    >>> agent = Agent(UCB1(), arms=2, horizon=100)
    >>> for _ in range(100):
    ...     arm = agent.select()
    ...     agent.update([0.0, 1.0][arm])
    >>> agent.pulls
    array([ 6, 94])
    """

    def __init__(
        self,
        policy: Policy,
        *,
        arms: Any,
        horizon: int,
        seed: int = 0,
        run: int = 0,
        graph: Any = None,
        cliques: Any = None,
        groups: Any = None,
    ) -> None:
        policy = Sweep.of(policy).single("an agent")
        problem = problem_without_means(policy, arms, graph, cliques, groups)
        self.horizon = whole_number("the horizon", horizon, 1, rounds.MAX_HORIZON)
        setting = problem.setting_for(policy, self.horizon)
        self.guarantee = policy.guarantee(setting)
        self.t = 1
        self._arm: int | None = None
        with jax.enable_x64(True):
            streams = RunStreams.of(Stream.from_seed(seed), whole_number("run", run, 0, 2**32))
            self._game = jax.device_put(Game(policy, None, setting, streams))
            self._run = _start(self._game)

    @property
    def pulls(self) -> np.ndarray:
        """How often each arm has been pulled."""
        return np.asarray(self._run.pulls)

    @property
    def state(self) -> Any:
        """The policy's state, as NumPy arrays."""
        return jax.device_get(self._game.state(self._run))

    def select(self) -> int:
        """The position of the arm to pull in round `t`."""
        if self.t > self.horizon:
            raise InputError(f"all {self.horizon:,} rounds of the horizon have been played")
        with jax.enable_x64(True):
            self._arm = int(_select(self._game, self._run, np.int64(self.t)))
        return self._arm

    def update(self, reward: Any) -> None:
        """End the round with the pulled arm's reward, or with a list of every arm's.

        A policy that sees other arms needs the list. What it would not see is ignored.
        """
        if self._arm is None:
            raise InputError("call select() before update()")
        rewards, arms = np.asarray(reward, float), self._game.setting.arms
        if rewards.shape != (arms,) and (rewards.ndim or self._game.sees_others):
            raise InputError(f"{self._game.policy.label} needs a reward for each of {arms} arms")
        with jax.enable_x64(True):
            t, arm = np.int64(self.t), np.int64(self._arm)
            run, seen = _update(self._game, self._run, t, arm, rewards)
        if not 0 <= np.min(seen := np.asarray(seen)) <= np.max(seen) <= 1:
            raise InputError(f"rewards must lie in [0, 1], not {reward}; rescale them")
        self._run, self._arm, self.t = run, None, self.t + 1


_start = jax.jit(Game.start)
_select = jax.jit(Game.select)


@jax.jit
def _update(game: Game, run: Run, t: Array, arm: Array, rewards: Array) -> tuple[Run, Array]:
    seen = game.observation(t, arm, rewards)
    return game.learn(run, seen, jnp.arange(game.setting.arms) == arm), seen.sums

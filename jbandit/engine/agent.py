"""Stepping a policy by hand, in a Python loop of the user's own."""

from collections.abc import Iterable
from typing import Any

import jax
import numpy as np
from jax.typing import ArrayLike

from jbandit.core.errors import InputError
from jbandit.core.protocol import Policy, State
from jbandit.core.tracing import own_settings
from jbandit.engine.learner import Learner


class Agent:
    """One run of a policy, with rewards that you supply: a `Learner` that updates in place.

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
        arms: int | Iterable[Any],
        horizon: int,
        seed: int = 0,
        run: int = 0,
        graph: Any = None,
        cliques: Any = None,
        groups: Any = None,
    ) -> None:
        structure = {"graph": graph, "cliques": cliques, "groups": groups}
        self._learner = Learner.start(policy, seed, run, arms=arms, horizon=horizon, **structure)
        game = _on_host(self._learner._game)
        self.horizon, self.t = int(horizon), 1
        self.guarantee = game.policy.guarantee(game.setting)
        self._arm: int | None = None

    @property
    def pulls(self) -> np.ndarray:
        """How often each arm has been pulled."""
        return _on_host(self._learner.pulls)

    @property
    def state(self) -> State:
        """The policy's state, as NumPy arrays."""
        return _on_host(self._learner.state)

    def select(self) -> int:
        """The position of the arm to pull in round `t`."""
        if self.t > self.horizon:
            raise InputError(f"all {self.horizon:,} rounds of the horizon have been played")
        self._arm = int(_on_host(self._learner.select()))
        return self._arm

    def update(self, reward: ArrayLike) -> None:
        """End the round with the pulled arm's reward, or with a list of every arm's.

        A policy that sees other arms needs the list. What it would not see is ignored.
        """
        if self._arm is None:
            raise InputError("call select() before update()")
        after = self._learner._after(self._arm, reward)
        if faults := _on_host(after._run.faults):
            raise InputError(after._explain(faults))
        self._learner, self._arm, self.t = after, None, self.t + 1


def _on_host(tree: Any) -> Any:
    with own_settings():
        return jax.tree.map(np.asarray, tree)

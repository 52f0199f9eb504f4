"""Stepping a policy by hand, in a Python loop of the user's own."""

import copy
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.typing import ArrayLike

from jbandit._jax.settings import own_settings
from jbandit.core.plan import State
from jbandit.core.policy import Policy, abilities, stops
from jbandit.core.spaces import Space
from jbandit.errors import InputError
from jbandit.stepping.learner import Learner


class Conclusion(NamedTuple):
    """What a policy concluded when it stopped.

    Attributes:
        chosen: the position of the arm that it names, or −1.
        reason: why it stopped.
        estimates: each arm's mean as it reports it, if it does.
    """

    chosen: int
    reason: str
    estimates: np.ndarray | None


class Agent:
    """One run of a policy, with rewards that you supply: a `Learner` that updates in place.

    `arms` is their number, their names or a `Space`. The options are as for `Learner.start`.
    Given the same rewards, an agent pulls what `simulate` pulls with that seed and run number.

    Attributes:
        t: the coming round, from 1.
        horizon: the number of rounds.
        guarantee: the privacy that the policy reports.

    Examples:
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
        arms: int | Iterable[Any] | Space,
        horizon: int,
        seed: int = 0,
        run: int = 0,
        graph: Any = None,
        cliques: Any = None,
        groups: Any = None,
        pending: int | None = None,
        unbounded: bool = False,
        context: Any = None,
        features: Any = None,
    ) -> None:
        structure = {"graph": graph, "cliques": cliques, "groups": groups}
        structure |= {"pending": pending, "unbounded": unbounded}
        structure |= {"context": context, "features": features}
        self._learner = Learner.start(policy, seed, run, arms=arms, horizon=horizon, **structure)
        game = _on_host(self._learner._game)
        self.horizon, self.t = int(horizon), 1
        self.guarantee = game.policy.guarantee(game.setting)
        self._arm: Any = None
        self._context: Any = None

    @property
    def pulls(self) -> np.ndarray:
        """How often each arm has been pulled."""
        return _on_host(self._learner.pulls)

    @property
    def state(self) -> State:
        """The policy's state, as NumPy arrays."""
        return _on_host(self._learner.state)

    @property
    def conclusion(self) -> Conclusion | None:
        """None until the policy stops."""
        policy, verdict = self._learner._game.policy, _on_host(self._learner.verdict)
        if not (stops(policy) and verdict.done):
            return None
        return Conclusion(
            int(verdict.chosen), abilities(policy).reasons[verdict.reason], verdict.estimates
        )

    def select(self, context: Any = None) -> Any:
        """The position of the arm to pull in round `t`, which shows this context.

        Any other action is a list, such as that of a set's arms.
        """
        if _on_host(self._learner._run.stopped_at):
            raise InputError("the policy has stopped; see its conclusion")
        if self.t > self.horizon:
            raise InputError(f"all {self.horizon:,} rounds of the horizon have been played")
        self._arm = _on_host(self._learner.select(context))
        self._context = copy.deepcopy(context)  # the caller may reuse its array
        return self._arm.tolist()

    def update(self, reward: ArrayLike) -> None:
        """End the round with the pulled arm's reward, or with a list of every arm's.

        A policy that sees other arms needs the list. What it would not see is ignored. For a set
        or a list, give the reward of each of its arms, in its order.
        """
        if self._arm is None:
            raise InputError("call select() before update()")
        self._become(self._learner._after(self._arm, reward, self._context))
        self._arm, self.t = None, self.t + 1

    def allocate(self, context: Any = None) -> tuple[int, Any]:
        """Pull an arm without waiting for its outcome. Return the round and the arm."""
        t, arm = self.t, self.select(context)
        self._become(self._learner._assigned(self._arm, context))
        self._arm, self.t = None, t + 1
        return t, arm

    def observe(self, t: int, reward: ArrayLike) -> None:
        """Give the outcome of a round that `allocate` returned, at any time and in any order."""
        self._become(self._learner._observed(t, reward))

    def _become(self, learner: Learner) -> None:
        """A step that is refused changes nothing."""
        if faults := _on_host(learner._run.faults):
            raise InputError(learner._explain(faults))
        self._learner = learner


def _on_host(tree: Any) -> Any:
    with own_settings():
        return jax.tree.map(np.asarray, tree)

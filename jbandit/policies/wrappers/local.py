"""Local privacy: each reward is made private before the policy sees it (Basu et al. 2020)."""

import abc
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core.parameters import Param
from jbandit.core.plan import Plan, State
from jbandit.core.policy import Policy, abilities
from jbandit.core.setting import Observation, Setting, Support
from jbandit.errors import InputError
from jbandit.policies.wrappers.base import PrivateWrapper, SameLeap
from jbandit.privacy import laplace, randomised_response
from jbandit.privacy.guarantee import Guarantee
from jbandit.privacy.mechanisms import response_probability
from jbandit.random.binomial import binomial
from jbandit.random.streams import Rng

_MECHANISMS: dict[str, Callable[..., Array]] = {
    "randomised-response": randomised_response,
    "laplace": laplace,
}


class _OnSummedResponses(SameLeap):
    """The inner policy's way to leap. On coins, a sum of randomised responses is two binomials."""

    same_pulls = False
    accepts = Support.COINS

    def of(self, policy: Any) -> Self | None:
        inner, _, mechanism = policy.wiring()
        return self if mechanism == "randomised-response" and abilities(inner).leap else None

    def cost(self, policy: Any, means: np.ndarray, setting: Setting) -> float:
        truth = np.tanh(policy.wiring()[1] / 2)
        return 1.5 * super().cost(policy, 0.5 + truth * (means - 0.5), setting)

    def update(
        self, policy: Any, state: State, observation: Observation, plan: Plan, rng: Rng
    ) -> State:
        pulls = plan.shares(plan.rounds)
        ones = jnp.where(pulls > 0, observation.sums[plan.arms], 0)
        trials = jnp.concatenate([ones, pulls - ones])
        lie = response_probability(0, policy.wiring()[1])
        noise = rng.noise(2, observation.t).rekeyed()
        lies = jax.vmap(lambda n, place: binomial(noise.at(place), n, lie))(
            trials, jnp.arange(len(trials))
        )
        reports = ones - lies[: len(ones)] + lies[len(ones) :]
        sums = plan.per_arm(reports, len(observation.sums))
        reported = observation.replace(reward=reports.sum(), sums=sums)
        return super().update(policy, state, reported, plan, rng)


class LocalPolicy(PrivateWrapper):
    """Stand between a policy and the rewards, and pass on private reports in their place."""

    leaps_by = _OnSummedResponses()

    @abc.abstractmethod
    def wiring(self) -> tuple[Policy, Array, str]:
        """The policy inside, ε and the mechanism's name."""

    @property
    def _inner(self) -> Policy:
        return self.wiring()[0]

    @property
    def clips_to(self) -> tuple[float, float] | None:  # type: ignore[override]
        """A linear model has no intercept, so its reports are centred on 0."""
        return (
            (-1, 1)
            if abilities(self._inner).sees_context and self._inner.takes_any_reward
            else None
        )

    def check(self) -> None:
        super().check()
        inner, _, mechanism = self.wiring()
        if mechanism not in _MECHANISMS:
            raise InputError(f"mechanism must be one of {list(_MECHANISMS)}, not {mechanism!r}")
        if mechanism == "laplace" and not inner.takes_any_reward:
            raise InputError(
                f"{inner.name} needs rewards in [0, 1] and Laplace reports are unbounded; "
                "use randomised response"
            )

    def guarantee(self, setting: Setting) -> Guarantee:
        return Guarantee("local", float(self.wiring()[1]))

    def update(self, state: State, observation: Observation, rng: Rng) -> State:
        _, epsilon, mechanism = self.wiring()
        reward = (observation.reward.clip(-1, 1) + 1) / 2 if self.clips_to else observation.reward
        report = _MECHANISMS[mechanism](reward, epsilon, rng.noise(0, observation.t))
        report = 2 * report - 1 if self.clips_to else report
        reported = observation.replace(reward=report, sums=observation.counts * report)
        return super().update(state, reported, rng)


class LocallyPrivate(LocalPolicy):
    """Any bandit policy, run on rewards that were made private before it sees them.

    The `mechanism` is "randomised-response", or "laplace" for a policy with `takes_any_reward`.
    Contexts stay public. A linear policy's rewards are clipped to [−1, 1], and a response is ±1.

    Examples:
        >>> from jbandit import IMED
        >>> LocallyPrivate(IMED(), [0.5, 1]).label
        'ldp-imed'
    """

    policy: Policy
    epsilon: Param
    _: KW_ONLY
    mechanism: str = "randomised-response"

    @property
    def label(self) -> str:
        return f"ldp-{self.policy.label}"

    def wiring(self) -> tuple[Policy, Array, str]:
        return self.policy, self.epsilon, self.mechanism

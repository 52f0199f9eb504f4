"""Local privacy: each reward is made private before the policy sees it (Basu et al. 2020)."""

import abc
import itertools
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core.parameters import Param
from jbandit.core.plan import Leap, Memo, Plan, State
from jbandit.core.policy import Policy, abilities
from jbandit.core.setting import Observation, Setting, Support
from jbandit.errors import InputError
from jbandit.policies.wrappers.base import PrivateWrapper
from jbandit.privacy import laplace, randomised_response
from jbandit.privacy.guarantee import Guarantee
from jbandit.privacy.mechanisms import response_probability
from jbandit.random.binomial import binomial
from jbandit.random.streams import Rng

_MECHANISMS: dict[str, Callable[..., Array]] = {
    "randomised-response": randomised_response,
    "laplace": laplace,
}


class _OnSummedResponses(Leap["LocalPolicy"]):
    """The inner policy's way to leap. On coins, a sum of randomised responses is two binomials."""

    same_pulls = False
    accepts = Support.COINS

    def of(self, policy: "LocalPolicy") -> Self | None:
        inner, _, mechanism = policy.wiring()
        return self if mechanism == "randomised-response" and abilities(inner).leap else None

    def cost(self, policy: "LocalPolicy", means: np.ndarray, setting: Setting) -> float:
        truth = np.tanh(policy.wiring()[1] / 2)
        return 1.5 * _leap(policy).cost(policy._inner, 0.5 + truth * (means - 0.5), setting)

    def busy_share(self, policy: "LocalPolicy") -> float:
        return _leap(policy).busy_share(policy._inner)

    def start(self, policy: "LocalPolicy", state: State) -> Memo:
        return _leap(policy).start(policy._inner, state)

    def plan(
        self, policy: "LocalPolicy", state: State, memo: Memo, t: Array, rng: Rng
    ) -> tuple[Plan, Memo]:
        return _leap(policy).plan(policy._inner, state, memo, t, policy._inner_rng(rng))

    def update(
        self, policy: "LocalPolicy", state: State, observation: Observation, plan: Plan, rng: Rng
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
        return _leap(policy).update(policy._inner, state, reported, plan, policy._inner_rng(rng))


def _leap(policy: "LocalPolicy") -> Leap[Any]:
    leap = abilities(policy._inner).leap
    assert leap is not None
    return leap


class LocalPolicy(PrivateWrapper):
    """Stand between a policy and the rewards, and pass on private reports in their place."""

    leaps_by = _OnSummedResponses()

    def __init_subclass__(cls) -> None:
        # Release 0.1.0 called `wiring` `parts`. Either name may be called or overridden.
        for name, other in itertools.permutations(("wiring", "parts")):
            if name in vars(cls):
                setattr(cls, other, vars(cls)[name])
        super().__init_subclass__()

    @abc.abstractmethod
    def wiring(self) -> tuple[Policy, Array, str]:
        """The policy inside, ε and the mechanism's name."""

    @property
    def _inner(self) -> Policy:
        return self.wiring()[0]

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
        report = _MECHANISMS[mechanism](observation.reward, epsilon, rng.noise(0, observation.t))
        reported = observation.replace(reward=report, sums=observation.counts * report)
        return super().update(state, reported, rng)


class LocallyPrivate(LocalPolicy):
    """Any bandit policy, run on rewards that were made private before it sees them.

    The `mechanism` is "randomised-response", or "laplace" for a policy with `takes_any_reward`.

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

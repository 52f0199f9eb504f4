"""Local privacy: each reward is made private before the policy sees it (Basu et al. 2020)."""

import abc
import itertools
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core.binomial import binomial
from jbandit.core.errors import InputError
from jbandit.core.guarantee import Guarantee
from jbandit.core.leap import Leap, Memo, leap_of
from jbandit.core.numerics import ln
from jbandit.core.observation import Observation
from jbandit.core.parameters import Param
from jbandit.core.plan import Plan
from jbandit.core.protocol import Policy, State
from jbandit.core.setting import Setting
from jbandit.core.stopping import refuse_stopping
from jbandit.core.streams import Rng
from jbandit.core.support import Support
from jbandit.policies.bases.index import Tally
from jbandit.policies.classic import UCB1, Thompson
from jbandit.policies.kl import KLUCB
from jbandit.privacy import laplace, randomised_response
from jbandit.privacy.mechanisms import response_probability

_MECHANISMS: dict[str, Callable[..., Array]] = {
    "randomised-response": randomised_response,
    "laplace": laplace,
}


class _OnSummedResponses(Leap):
    """The learner's way to leap. Over coins, a sum of randomised responses is two binomials."""

    same_pulls = False
    accepts = Support.COINS

    def of(self, policy: Policy) -> Leap | None:
        learner, _, mechanism = _wiring(policy)
        return self if mechanism == "randomised-response" and leap_of(learner) else None

    def cost(self, policy: Policy, means: np.ndarray, setting: Setting) -> float:
        (learner, leap), truth = _leaping_learner(policy), np.tanh(_wiring(policy)[1] / 2)
        return 1.5 * leap.cost(learner, 0.5 + truth * (means - 0.5), setting)

    def busy_share(self, policy: Policy) -> float:
        learner, leap = _leaping_learner(policy)
        return leap.busy_share(learner)

    def start(self, policy: Policy, state: State) -> Memo:
        learner, leap = _leaping_learner(policy)
        return leap.start(learner, state)

    def plan(
        self, policy: Policy, state: State, memo: Memo, t: Array, rng: Rng
    ) -> tuple[Plan, Memo]:
        learner, leap = _leaping_learner(policy)
        return leap.plan(learner, state, memo, t, _for_learner(rng))

    def update(
        self, policy: Policy, state: State, observation: Observation, plan: Plan, rng: Rng
    ) -> State:
        (learner, leap), pulls = _leaping_learner(policy), plan.shares(plan.rounds)
        ones = jnp.where(pulls > 0, observation.sums[plan.arms], 0)
        trials = jnp.concatenate([ones, pulls - ones])
        lie = response_probability(0, _wiring(policy)[1])
        noise = rng.noise(2, observation.t).rekeyed()
        lies = jax.vmap(lambda n, place: binomial(noise.at(place), n, lie))(
            trials, jnp.arange(len(trials))
        )
        reports = ones - lies[: len(ones)] + lies[len(ones) :]
        sums = plan.per_arm(reports, len(observation.sums))
        reported = observation.replace(reward=reports.sum(), sums=sums)
        return leap.update(learner, state, reported, plan, _for_learner(rng))


def learner_of(policy: Policy) -> Policy:
    """The policy that chooses the arms, inside any local privacy."""
    return learner_of(policy.wiring()[0]) if isinstance(policy, LocalPolicy) else policy


def _wiring(policy: Policy) -> tuple[Policy, Array, str]:
    assert isinstance(policy, LocalPolicy)
    return policy.wiring()


def _leaping_learner(policy: Policy) -> tuple[Policy, Leap]:
    leap = leap_of(learner := _wiring(policy)[0])
    assert leap is not None
    return learner, leap


class LocalPolicy(Policy):
    """Stand between a learner and the rewards, and pass on private reports in their place."""

    leaps_by = _OnSummedResponses()

    def __init_subclass__(cls) -> None:
        # Release 0.1.0 called `wiring` `parts`. Either name may be called or overridden.
        for name, other in itertools.permutations(("wiring", "parts")):
            if name in vars(cls):
                setattr(cls, other, vars(cls)[name])
        super().__init_subclass__()

    @abc.abstractmethod
    def wiring(self) -> tuple[Policy, Array, str]:
        """The learner, ε and the mechanism's name."""

    def check(self) -> None:
        learner, _, mechanism = self.wiring()
        if not isinstance(learner, Policy):
            raise InputError("LocallyPrivate takes a policy first, then epsilon")
        refuse_stopping(learner, self.label)
        if mechanism not in _MECHANISMS:
            raise InputError(f"mechanism must be one of {list(_MECHANISMS)}, not {mechanism!r}")
        if learner.feedback != "bandit":
            raise InputError(
                f"local privacy wraps bandit policies, and {learner.name} uses {learner.feedback} "
                "feedback; side observations would each spend ε"
            )
        if mechanism == "laplace" and not learner.takes_any_reward:
            raise InputError(
                f"{learner.name} needs rewards in [0, 1] and Laplace reports are unbounded; "
                "use randomised response"
            )
        learner.check()

    def prepare(self, setting: Setting) -> Setting:
        return self.wiring()[0].prepare(setting)

    def guarantee(self, setting: Setting) -> Guarantee:
        return Guarantee("local", float(self.wiring()[1]))

    def init(self, setting: Setting, rng: Rng) -> State:
        return self.wiring()[0].init(setting, _for_learner(rng))

    def select(self, state: State, t: Array, rng: Rng) -> Array:
        return self.wiring()[0].select(state, t, _for_learner(rng))

    def update(self, state: State, observation: Observation, rng: Rng) -> State:
        learner, epsilon, mechanism = self.wiring()
        report = _MECHANISMS[mechanism](observation.reward, epsilon, rng.noise(0, observation.t))
        reported = observation.replace(reward=report, sums=observation.counts * report)
        return learner.update(state, reported, _for_learner(rng))


def _for_learner(rng: Rng) -> Rng:
    """Keep any noise of the learner's own apart from the reports' noise."""
    return rng.replace(privacy=rng.noise(1))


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


class _OnResponses(LocalPolicy):
    epsilon: Param
    learner: ClassVar[Policy]

    def wiring(self) -> tuple[Policy, Array, str]:
        return self.learner, self.epsilon, "randomised-response"


class LDPUCB(_OnResponses):
    """UCB1 on randomised responses.

    Ren et al. (2020).
    """

    name = "ldp-ucb"
    learner = UCB1()


class LDPTS(_OnResponses):
    """Thompson sampling on randomised responses.

    Gajane, Urvoy and Kaufmann (2018).
    """

    name = "ldp-ts"
    learner = Thompson()


class LDPKLUCB(_OnResponses):
    """KL-UCB on randomised responses.

    Gajane, Urvoy and Kaufmann (2018).
    """

    name = "ldp-kl-ucb"
    learner = KLUCB()


class LDPUCBLaplace(LocalPolicy):
    """UCB1 on r + Lap(1/ε), with √(32 ln t / n)/ε more, once every n is past 4 ln(t + 1).

    Until then it pulls the least-pulled arm. Ren et al. (2020).
    """

    epsilon: Param

    name = "ldp-ucb-laplace"

    def wiring(self) -> tuple[Policy, Array, str]:
        return _WideUCB(self.epsilon), self.epsilon, "laplace"


class _WideUCB(UCB1):
    report_epsilon: Param
    takes_any_reward = True

    def index(self, state: Tally, t: Array) -> Array:
        privacy = jnp.sqrt(32 * ln(t) / state.counts) / self.report_epsilon
        too_few = state.counts.min() <= 4 * ln(t + 1)
        return jnp.where(too_few, -state.counts, super().index(state, t) + privacy)

"""Published policies under local privacy."""

from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from jbandit.core.parameters import Param
from jbandit.core.policy import Policy
from jbandit.numerics.logarithms import ln
from jbandit.policies.bases.tally import Tally
from jbandit.policies.stochastic.classic import KLUCB, UCB1, Thompson
from jbandit.policies.wrappers.local import LocalPolicy


class _OnResponses(LocalPolicy):
    epsilon: Param
    learner: ClassVar[Policy]

    def wiring(self) -> tuple[Policy, Array, str]:
        return self.learner, self.epsilon, "randomised-response"


class LDPUCB(_OnResponses):
    """UCB1 on randomised responses.

    Ren et al. (2020).
    """

    name, title = "ldp-ucb", "LDP-UCB"
    learner = UCB1()


class LDPTS(_OnResponses):
    """Thompson sampling on randomised responses.

    Gajane, Urvoy and Kaufmann (2018).
    """

    name, title = "ldp-ts", "LDP-TS"
    learner = Thompson()


class LDPKLUCB(_OnResponses):
    """KL-UCB on randomised responses.

    Gajane, Urvoy and Kaufmann (2018).
    """

    name, title = "ldp-kl-ucb", "LDP-KL-UCB"
    learner = KLUCB()


class LDPUCBLaplace(LocalPolicy):
    """UCB1 on r + Lap(1/ε), with √(32 ln t / n)/ε more, once every n is past 4 ln(t + 1).

    Until then it pulls the least-pulled arm. Ren et al. (2020).
    """

    epsilon: Param

    name, title = "ldp-ucb-laplace", "LDP-UCB-Laplace"

    def wiring(self) -> tuple[Policy, Array, str]:
        return _WideUCB(self.epsilon), self.epsilon, "laplace"


class _WideUCB(UCB1):
    report_epsilon: Param
    takes_any_reward = True

    def index(self, state: Tally, t: Array) -> Array:
        privacy = jnp.sqrt(32 * ln(t) / state.counts) / self.report_epsilon
        too_few = state.counts.min() <= 4 * ln(t + 1)
        return jnp.where(too_few, -state.counts, super().index(state, t) + privacy)

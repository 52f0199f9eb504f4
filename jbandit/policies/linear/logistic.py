"""Policies for clicks, whose chance is σ(x·θ)."""

import math
from dataclasses import KW_ONLY

import jax
import jax.numpy as jnp
from jax import Array

from jbandit.core.parameters import Param
from jbandit.core.setting import Observation, Setting
from jbandit.errors import InputError
from jbandit.policies.bases.linear import LinearPolicy, Regression, features_in
from jbandit.policies.linear.classic import LinTS, LinUCB
from jbandit.policies.linear.moments import within
from jbandit.privacy import hemisphere
from jbandit.privacy.guarantee import Guarantee
from jbandit.pytree import static
from jbandit.random.streams import Rng


class Logistic(Regression):
    """A Laplace approximation that takes one Newton step for each row. V is then the Hessian."""

    def fit(self, score: Array, reward: Array) -> tuple[Array, Array]:
        chance = jax.nn.sigmoid(score)
        return chance * (1 - chance), reward - chance


class LogisticTS(LinTS):
    """Pull the highest x·θ for one θ from N(θ̂, width²·H⁻¹), in a logistic regression.

    H starts as ridge·I. With p = σ(x·θ̂), a reward y adds p(1 − p)xxᵀ to H, and then H⁻¹x(y − p) to
    θ̂. After Chapelle and Li (2011), with a full H.

    Examples:
        >>> import jbandit as jb
        >>> problem = jb.Linear([3, 0, 0], jb.Sphere(20), noise="logistic")
        >>> result = jb.simulate(LogisticTS(), problem, horizon=100)
    """

    name, title = "logistic-ts", "Logistic-TS"
    takes_any_reward = False

    def init(self, setting: Setting, rng: Rng) -> Logistic:
        return Logistic.start(setting, rng, self.ridge)


class LogisticUCB(LinUCB):
    """Pull the highest x·θ̂ + width·√(xᵀH⁻¹x), in the regression of `LogisticTS` with its `ridge`.

    After Filippi et al. (2010), whose proof needs a far larger width.
    """

    name, title = "logistic-ucb", "Logistic-UCB"
    takes_any_reward = False

    def init(self, setting: Setting, rng: Rng) -> Logistic:
        return Logistic.start(setting, rng, self.ridge)


class LocalSGD(LinearPolicy):
    """Pull the highest x·θ̂. Each person sends (σ(x·θ̂) − y)x through the hemisphere mechanism.

    In round t, θ̂ moves against that report by `learning_rate`·d/t, and back into a ball. d counts
    the numbers of all the models. After Han et al. (2021).

    Attributes:
        norm: the radius of that ball.
        feature_bound: features are clipped to this length.
    """

    epsilon: Param
    _: KW_ONLY
    learning_rate: Param = 8
    norm: Param = 4
    feature_bound: float = static(default=1.0)

    name, title = "ldp-sgd", "LDP-SGD"
    takes_any_reward = False

    def check(self) -> None:
        for name in ("learning_rate", "norm", "feature_bound"):
            if isinstance(value := vars(self)[name], tuple | str) or not 0 < value < math.inf:
                raise InputError(f"{name} must be a positive number, not {value!r}")

    def guarantee(self, setting: Setting) -> Guarantee:
        return Guarantee("local", float(self.epsilon), protects="contexts and rewards")

    def score(self, state: Regression, features: Array, t: Array, rng: Rng) -> Array:
        return state.means(within(self.feature_bound, features))

    def update(self, state: Regression, observation: Observation, rng: Rng) -> Regression:
        x = within(self.feature_bound, state.row(features_in(observation.context), observation.arm))
        gradient = (jax.nn.sigmoid((x * state.theta).sum()) - observation.reward) * x
        longest, noise = jax.nn.sigmoid(self.norm), rng.noise(observation.t)
        report = longest * hemisphere(gradient / longest, self.epsilon, noise, rng.draws)
        theta = state.theta - self.learning_rate * x.size / observation.t * report
        length = jnp.sqrt((theta * theta).sum())
        return state.replace(theta=theta * (self.norm / jnp.maximum(length, self.norm)))

"""Ridge regression, a round at a time, and the policies that score the arms by it."""

import abc
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core.policy import ContextualPolicy
from jbandit.core.setting import Observation, Setting
from jbandit.environments.features import check_width
from jbandit.errors import InputError
from jbandit.limits import MAX_MODEL_NUMBERS, MIN_RIDGE, check_at_least, whole_number
from jbandit.numerics.logarithms import ln
from jbandit.numerics.matrices import inverse_root
from jbandit.pytree import Record
from jbandit.random.order import Order, check_index
from jbandit.random.streams import Rng, Stream

FLOOR = 0.5  # for a pivot; without noise, each is at least 1
_CANCELLED = 2.0**-44
_TOO_STEEP = 1e30  # in xᵀV⁻¹x; past this an update would leave no digit of the root


class Regression(Record):
    """The state of a linear policy: the estimate θ̂ = V⁻¹Σxy, where V = ridge·I + Σxxᵀ.

    If a round shows a row of features for each arm, the arms share one model. If it shows one row
    for all, or under `Disjoint`, each arm has a model of its own, and `theta` and `root` have the
    arms first. The methods take a round's features either way, and give a number for each arm.

    Attributes:
        setting: the arms and the horizon.
        order: the random order of the arms that breaks this run's ties.
        theta: the estimate.
        root: a matrix R with RᵀR = V⁻¹.
        log_det: ln(det V/ridge^d), summed over the models.
    """

    setting: Setting
    order: Order
    theta: Array
    root: Array
    log_det: Array

    @classmethod
    def start(cls, setting: Setting, rng: Rng, ridge: Any = 1.0, **more: Any) -> Self:
        """A regression on no data. `more` fills the fields that a subclass adds."""
        shape = model_shape(setting)
        root = jnp.broadcast_to(jnp.eye(shape[-1]) / jnp.sqrt(ridge), (*shape, shape[-1]))
        order = Order.draw(rng.draws, setting.arms)
        return cls(setting, order, jnp.zeros(shape), root, jnp.zeros(()), **more)

    def means(self, features: Array) -> Array:
        """Each arm's estimated mean, x·θ̂."""
        return (features * self.theta).sum(axis=-1)

    def errors(self, features: Array) -> Array:
        """Each estimate's standard error for noise of variance 1, which is √(xᵀV⁻¹x)."""
        if self.theta.ndim == 1:
            whitened = jnp.inner(features, self.root)
        else:
            whitened = (
                jnp.einsum("...ij,...j->...i", self.root, features)
                if features.ndim == 2
                else self.root @ features
            )
        return jnp.sqrt((whitened * whitened).sum(axis=-1))

    def sampled_means(self, features: Array, stream: Stream, width: Any = 1.0) -> Array:
        """Each arm's x·θ, for one draw of θ from N(θ̂, width²·V⁻¹)."""
        error = jnp.einsum("...i,...ij->...j", stream.normal(self.theta.shape), self.root)
        return (features * (self.theta + width * error)).sum(axis=-1)

    def best(self, scores: Array) -> Array:
        """The arm with the highest score. Scores that differ only by rounding are tied."""
        check_index(scores, self.setting.arms)
        return self.order.near_best(scores)

    def row(self, features: Array, arm: Array) -> Array:
        """A pull's features in the shape of θ, with zeros for the other arms' models."""
        pulled = jnp.arange(self.setting.arms)[:, None] == arm
        return features[arm] if self.theta.ndim == 1 else jnp.where(pulled, features, 0)

    def fit(self, score: Array, reward: Array) -> tuple[Array | int, Array]:
        """A row's weight in V, and its residual, from its x·θ̂. Another link overrides this."""
        return 1, reward - score

    def add(self, features: Array, arm: Array, reward: Array) -> Self:
        """The regression after this arm paid this reward in a round with these features."""
        x = features[arm] if features.ndim == 2 else features
        if self.theta.ndim == 1:
            theta, root, growth = self._potter(self.theta, self.root, x, reward)
        else:
            theta, root, growth = self._potter(self.theta[arm], self.root[arm], x, reward)
            theta, root = self.theta.at[arm].set(theta), self.root.at[arm].set(root)
        return self.replace(theta=theta, root=root, log_det=self.log_det + ln(growth))

    def _potter(self, theta: Array, root: Array, x: Array, y: Array) -> tuple[Array, Array, Array]:
        """One row more, by Potter's square-root update (1963). Also give the factor on det V.

        Updating V⁻¹ itself loses twice as many digits, and can give it a negative variance.
        """
        whitened, (weight, residual) = root @ x, self.fit((x * theta).sum(), y)
        gain, growth = whitened @ root, 1 + weight * (whitened * whitened).sum()
        growth = jnp.where(growth < _TOO_STEEP, growth, jnp.nan)
        after = theta + gain * (residual / growth)
        after = jnp.where(
            abs(after) < _CANCELLED * abs(theta), 0, after
        )  # or rounding breaks a tie
        shrink = whitened * (weight / (growth + jnp.sqrt(growth)))
        return after, root - shrink[:, None] * gain, growth


def solved(state: Any, gram: Array, moments: Array, ridge: Any, floor: Any = FLOOR) -> Any:
    """The regression from its sums. Noise may leave V with no Cholesky factor of its own."""
    root = inverse_root(gram + ridge * jnp.eye(gram.shape[-1]), floor)
    return state.replace(root=root, theta=inverse_times(root, moments))


def inverse_times(root: Array, vector: Array) -> Array:
    return (root * (root * vector[..., None, :]).sum(axis=-1, keepdims=True)).sum(axis=-2)


def model_shape(setting: Setting) -> tuple[int, ...]:
    """The shape of θ. With no contexts, each arm's model has one constant feature."""
    context = setting.blank_context()
    if context is None:
        return setting.arms, 1
    if (
        not isinstance(context, np.ndarray)
        or context.shape[:-1] not in ((), (setting.arms,))
        or not context.ndim
    ):
        raise InputError(
            "a linear policy needs a context that is one row of features, or a row for each of "
            f"{setting.arms} arms; this one has shape {getattr(context, 'shape', None)}"
        )
    shared = context.ndim == 2 and not setting.disjoint
    return context.shape[1:] if shared else (setting.arms, context.shape[-1])


def check_model(setting: Setting) -> None:
    shape = model_shape(setting)
    check_width(shape[-1])
    what, advice = "the number of models times features squared", "; use fewer of either"
    whole_number(what, np.prod(shape) * shape[-1], 1, MAX_MODEL_NUMBERS, advice)


class LinearPolicy(ContextualPolicy):
    """Fit a ridge regression to the rewards, and always pull the arm with the highest `score`.

    The ridge is 1, unless a subclass has a field of that name.

    Examples:
        >>> class Widening(LinearPolicy):
        ...     def score(self, state, features, t, rng):
        ...         return state.means(features) + jnp.sqrt(ln(t)) * state.errors(features)
    """

    ridge = 1.0  # no field, so that a subclass can give it any place among its own
    takes_any_reward = True

    @abc.abstractmethod
    def score(self, state: Any, features: Array, t: Array, rng: Rng) -> Array:
        """Each arm's score in round t, from the `Regression` and the round's features."""

    def init(self, setting: Setting, rng: Rng) -> Regression:
        return Regression.start(setting, rng, self.ridge)

    def select_in(self, state: Regression, t: Array, context: Any, rng: Rng) -> Array:
        return state.best(self.score(state, features_in(context), t, rng))

    def select(self, state: Regression, t: Array, rng: Rng) -> Array:
        return self.select_in(state, t, None, rng)

    def update(self, state: Any, observation: Observation, rng: Rng) -> Regression:
        return state.add(features_in(observation.context), observation.arm, observation.reward)

    def check(self) -> None:
        super().check()
        check_at_least("ridge", self.ridge, MIN_RIDGE)

    def check_in(self, setting: Setting) -> None:
        check_model(setting)


def features_in(context: Any) -> Array:
    return jnp.ones(1) if context is None else jnp.asarray(context, float)

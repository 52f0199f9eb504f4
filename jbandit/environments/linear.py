"""Arms whose means are linear in their features."""

import math
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit._jax.settings import is_traced, outside_any_trace, own_settings
from jbandit._jax.tracing import jit_afresh
from jbandit.core.environment import Environment, Flipped
from jbandit.core.parameters import Numbers
from jbandit.core.plan import Plan, Rounds, State
from jbandit.core.setting import Support
from jbandit.core.traits import Traits, traits
from jbandit.environments.arms import check_arms, split_names
from jbandit.environments.features import as_features
from jbandit.environments.gaussian import Gaussian
from jbandit.environments.samplers import Sampler
from jbandit.errors import InputError
from jbandit.limits import MAX_MODEL_NUMBERS, MAX_NUMBERS, MAX_SEED, whole_number
from jbandit.pytree import static
from jbandit.random.binomial import binomial
from jbandit.random.streams import Stream

_LOWER_OUTCOME = {"signs": -1, "bernoulli": 0, "logistic": 0}  # the other is 1
_ROUNDING = 1e-6  # by which a mean may pass its range, as one from float32 features can
_TRIED = 2**16  # numbers from a user's sampler


class Linear(Environment):
    """Each round shows a row of features x for each arm, whose mean is then x·θ.

    Args:
        theta: the d numbers of θ, which policies do not see.
        features: the rows of K fixed arms, as K × d. Or a pool N × K × d, from which each round
            draws one set. Or a sampler of sets: `Sphere`, `Planted`, or a function of θ and a
            `Stream` that gives K × d.
        noise: "signs" for rewards of ±1, "bernoulli" for 0 or 1, or the standard deviation of
            Gaussian noise. With "logistic", the reward is 1 with the chance σ(x·θ), and else 0.
        names: the arms' names. The rows of a DataFrame bring their own.

    Examples:
        >>> import jbandit as jb
        >>> problem = Linear([0.6, 0.8], [[1, 0], [0, 1], [-0.6, 0.8]])
        >>> jb.simulate(jb.LinUCB(), problem, horizon=100)["linucb"].means.values
        array([0.6 , 0.8 , 0.28])
    """

    theta: Any
    features: Any  # an array or a Sampler; None if a function gives them
    sd: Any
    fixed: Any  # a reward model with the means of fixed arms, or None
    function: Callable[[Array, Stream], Array] | None = static()
    noise: str
    checked: bool  # whether every mean is known to suit the noise

    def __init__(
        self,
        theta: Any,
        features: Any,
        noise: str | float = "signs",
        *,
        names: Iterable[Any] | None = None,
    ) -> None:
        theta, function, fixed = as_features(theta, 1, what="the numbers of θ").copy(), None, None
        if isinstance(features, Sampler):
            features.check(theta)
        elif callable(features):
            features, function = None, features
        else:
            names = (
                getattr(features, "index", None)
                if names is None and hasattr(features, "columns")
                else names
            )
            features = as_features(features, 2, 3)
        self.assign(theta=theta, features=features, function=function, fixed=fixed)
        self.assign(**_noise(noise), names=split_names(None, names)[1])
        self.assign(checked=False)
        self._check_shape()
        if np.ndim(features) == 2:
            with own_settings():
                self.assign(features=features.copy(), fixed=Gaussian(self._means(features)))
        if self.noise in ("signs", "bernoulli") and not is_traced(self):
            self._check_means()
        self.assign(checked=not (function or is_traced(self)))

    def pool(self, size: int, seed: int = 0) -> "Linear":
        """The same problem on a pool of this many of its decision sets, which plays faster."""
        most = MAX_NUMBERS // math.prod(self._shape)
        size, seed = (
            whole_number("the size of the pool", size, 1, most),
            whole_number("the seed", seed, 0, MAX_SEED),
        )
        return self.replace(features=self._sets(size, seed))

    def replace(self, **changes: Any) -> Self:
        """A copy with another `theta`, `features`, `noise` or `names`, which is checked afresh."""
        copy = super().replace(**changes)
        if changes.keys() & {"theta", "features", "noise"}:
            features = copy.function if copy.features is None else copy.features
            noise = (
                copy.sd if isinstance(copy.noise, str) and copy.noise == "gaussian" else copy.noise
            )
            Linear.__init__(copy, copy.theta, features, noise, names=copy.names or None)
        return copy

    def context(self, state: State, t: Array, stream: Stream) -> Array:
        if sampler := self._sampler:
            return jnp.asarray(sampler(self.theta, stream), float)
        if self.fixed:
            return jnp.asarray(self.features)
        return jnp.asarray(self.features)[(stream.uniform() * len(self.features)).astype(int)]

    def expected(self, state: State, t: Array, context: Array) -> Array:
        return jnp.asarray(self.fixed.means) if self.fixed else self._means(context)

    def step(
        self, state: State, t: Array, context: Array, action: Array, stream: Stream
    ) -> tuple[State, Array]:
        mean = self.expected(state, t, context)[action]
        if self.noise == "gaussian":
            return state, mean + self.sd * stream.normal()
        chance, low = self._chance(mean), _LOWER_OUTCOME[self.noise]
        reward = jnp.where(stream.uniform() < chance, 1.0, low)
        return state, jnp.where(traits(self).trusted or _possible(chance), reward, jnp.nan)

    def neighbour(self, first: Array, last: Array) -> Environment:
        return Flipped(self, first, last, around=0.5 if self.support is Support.COINS else 0.0)

    def total(self, arm: Array, rounds: Rounds, stream: Stream) -> Array:
        assert self.fixed
        mean, count = self.fixed.means[arm], rounds.count.astype(float)
        if self.noise == "gaussian":
            return count * mean + jnp.sqrt(count) * self.sd * stream.normal()
        chance, low = self._chance(mean), _LOWER_OUTCOME[self.noise]
        total = low * count + (1 - low) * binomial(stream, rounds.count, chance.clip(0, 1))
        return jnp.where(_possible(chance), total, jnp.nan)

    def totals_over(self, t: Array, plan: Plan, before: Array, after: Array) -> dict[str, Array]:
        return {}

    steps = 1
    steady = True

    @property
    def support(self) -> Support:  # type: ignore[override]
        return Support.COINS if _LOWER_OUTCOME.get(self.noise) == 0 else Support.UNBOUNDED

    def _traits(self) -> Traits:
        advice, own = (
            "give the problem noise='bernoulli' or 'logistic' (--noise)",
            type(self) is Linear,
        )
        has = super()._traits().but(trusted=own and self.checked, how_to_bound=advice)
        fixed = has.but(fixed_means=self.fixed, sums=self, arm_features=self.features)
        return fixed if own and self.fixed else has

    @property
    def _sampler(self) -> Callable[[Array, Stream], Array] | None:
        return self.features if isinstance(self.features, Sampler) else self.function

    @property
    def _shape(self) -> tuple[int, ...]:
        """Of one decision set."""
        if not self._sampler:
            return self.features.shape[-2:]
        with own_settings():
            return jax.eval_shape(Linear.context, self, None, 1, Stream.from_seed(0)).shape

    def _sets(self, count: int, seed: int = 0) -> np.ndarray:
        def draw() -> np.ndarray:
            stream = Stream.from_seed(seed).at(0).rekeyed()
            return np.asarray(_contexts(self, stream, jnp.arange(count)))

        return outside_any_trace(draw)

    def _means(self, features: Any) -> Any:
        scores = (features * self.theta).sum(axis=1)
        return jax.nn.sigmoid(scores) if self.noise == "logistic" else scores

    def _chance(self, mean: Any) -> Any:
        """Of the reward 1."""
        low = _LOWER_OUTCOME[self.noise]
        return (mean - low) / (1 - low)

    def _check_shape(self) -> None:
        if len(shape := self._shape) != 2 or shape[1] != len(self.theta):
            raise InputError(
                f"θ has {len(self.theta)} numbers, so a decision set needs a row of that many "
                f"features for each arm, but it has shape {shape}"
            )
        check_arms(shape[0], self.names)
        whole_number("the number of arms times features", math.prod(shape), 1, MAX_MODEL_NUMBERS)

    def _check_means(self) -> None:
        if isinstance(self.features, Sampler):
            means: Numbers = np.linalg.norm(self.theta) * np.array(self.features.cosines())
        else:
            sets = (
                self._sets(-(-_TRIED // math.prod(self._shape))) if self.function else self.features
            )
            means = as_features(sets, 2, 3) @ self.theta
        for mean in (means.min(), means.max()):
            if not _possible(self._chance(mean)):
                raise InputError(
                    f"rewards of {_LOWER_OUTCOME[self.noise]} or 1 cannot have the mean {mean:g}; "
                    "rescale θ or the features, or give a standard deviation as the noise"
                )


def _possible(chance: Any) -> Any:
    return (chance >= -_ROUNDING) & (chance <= 1 + _ROUNDING)


@jit_afresh
def _contexts(problem: Linear, stream: Stream, rounds: Array) -> Array:
    return jax.vmap(lambda t: problem.context(None, t, stream.at(t).fresh()))(rounds)


def _noise(noise: Any) -> dict[str, Any]:
    if isinstance(noise, str) and noise in _LOWER_OUTCOME:
        return {"noise": noise, "sd": None}
    if is_traced(noise):
        return {"noise": "gaussian", "sd": noise}
    if isinstance(noise, bool) or not (isinstance(noise, Real) and 0 <= float(noise) < math.inf):
        raise InputError(
            f"noise must be 'signs', 'bernoulli', 'logistic' or a standard deviation, not {noise!r}"
        )
    return {"noise": "gaussian", "sd": float(noise)}

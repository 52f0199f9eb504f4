"""The protocol for reward models, and the parametric ones."""

import abc
import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit._jax.settings import is_traced
from jbandit.core.abilities import declared
from jbandit.core.environment import Environment
from jbandit.core.parameters import as_numbers
from jbandit.core.plan import Rounds
from jbandit.core.setting import Support, declared_support
from jbandit.environments.arms import (
    beside_means,
    check_arms,
    check_means,
    split_groups,
    split_names,
)
from jbandit.errors import InputError, listing
from jbandit.numerics.logarithms import ln
from jbandit.pytree import Record, static
from jbandit.random.beta import gamma
from jbandit.random.binomial import binomial
from jbandit.random.streams import Stream

Loaded = TypeVar("Loaded")
_KEY = "_jbandit_source"


class Rewards(Record, abc.ABC):
    """A model of rewards in [0, 1]. A subclass has its arms' `means`, and draws one reward.

    To let policies leap, it also defines `total(arm, rounds, stream)`: the sum of the arm's
    rewards in `rounds.count` rounds, from `rounds.first` in steps of `rounds.stride`.
    Overriding `draw` voids an inherited `total`. Rewards of any size need the line
    `support = Support.UNBOUNDED`.

    Attributes:
        means: each arm's mean, which regret is measured against.
        names: the arms' names, if they have any.
        bounded: whether the model is jbandit's own, whose draws need no check. The engines check
            every other model's rewards, whatever it sets here.
    """

    means: Any
    names: tuple[str, ...] = static(default=(), kw_only=True)

    bounded: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.bounded = declared(cls).built_in

    @abc.abstractmethod
    def draw(self, arm: Array, t: Array, stream: Stream) -> Array:
        """The reward of one arm in round t. The stream is fresh for each arm and round."""

    def expected(self, horizon: int) -> np.ndarray:
        """The means that regret is measured against."""
        return self.means if is_traced(self.means) else np.asarray(self.means)

    def describe(self) -> dict[str, Any]:
        """The arrays and constants that define the model, for a result to store."""
        return {
            name: value
            for name, value in vars(self).items()
            if name != "names" and not isinstance(value, Source)
        }


def support_of(rewards: Rewards) -> Support:
    narrowest = Support.COINS if declared(type(rewards)).support else Support.UNIT
    return max(declared_support(rewards, "support"), narrowest)


def trusted(rewards: object) -> bool:
    """Whether a model, and any that it wraps, is jbandit's own."""
    if not declared(type(rewards)).built_in:
        return False
    return all(trusted(value) for value in vars(rewards).values() if isinstance(value, Rewards))


class Bernoulli(Rewards):
    """Each arm pays 1 with the probability that is its mean, and 0 otherwise.

    A mapping names the arms. Nested lists or mappings put them in groups.

    Examples:
        >>> Bernoulli({"placebo": 0.3, "drug": 0.5}).names
        ('placebo', 'drug')
    """

    groups: tuple[tuple[str, int], ...] = static(default=(), kw_only=True)

    support = Support.COINS

    def __init__(self, means: Any, *, names: Iterable[Any] | None = None) -> None:
        means, sizes = split_groups(means)
        means, names = split_names(means, names)
        means = as_numbers("the means", means, traceable=True)
        check_means(means, names)
        self.assign(means=means, names=names, groups=tuple((sizes or {}).items()))

    def draw(self, arm: Array, t: Array, stream: Stream) -> Array:
        return stream.uniform() < self.means[arm]

    def total(self, arm: Array, rounds: Rounds, stream: Stream) -> Array:
        return binomial(stream, rounds.count, self.means[arm])


class Beta(Rewards):
    """Arm j pays a Beta(a[j], b[j]) draw. Sums of these have no sampler, so nothing leaps.

    Examples:
        >>> Beta([3, 1], [1, 1]).means
        array([0.75, 0.5 ])
    """

    shapes: Any

    def __init__(self, a: Any, b: Any, *, names: Iterable[Any] | None = None) -> None:
        a, names = split_names(a, names)
        a = as_numbers("a", a)
        b = as_numbers("b", beside_means(b, names, len(a)))
        check_arms(len(a), names)
        if len(a) != len(b):
            raise InputError(
                f"Beta rewards need as many values of a as of b: {len(a)} and {len(b)}"
            )
        shapes = np.stack([a, b], axis=1)
        if not ((shapes > 0) & (shapes <= 1e30)).all():
            raise InputError("Beta rewards need a and b to be positive and at most 1e30")
        self.assign(means=a / (a + b), shapes=shapes, names=names)

    def draw(self, arm: Array, t: Array, stream: Stream) -> Array:
        # Gamma(s) is Gamma(s + 1) · U^(1/s). Logarithms keep small shapes from underflowing.
        shapes, stream = self.shapes[arm], stream.take()
        logs = ln(gamma(stream.at(0), shapes + 1)) + ln(stream.at(1).uniform(2)) / shapes
        return jax.nn.sigmoid(logs[0] - logs[1])


class Complement(Rewards):
    """1 less the rewards of another model, draw for draw."""

    rewards: Any

    def __init__(self, rewards: Rewards) -> None:
        self.assign(rewards=rewards, means=1 - rewards.means, names=rewards.names)

    def draw(self, arm: Array, t: Array, stream: Stream) -> Array:
        return 1.0 - self.rewards.draw(arm, t, stream)

    def total(self, arm: Array, rounds: Rounds, stream: Stream) -> Array:
        return rounds.count - self.rewards.total(arm, rounds, stream)

    @property
    def support(self) -> Support:
        return support_of(self.rewards)

    def describe(self) -> dict[str, Any]:
        return {f"complement_{name}": value for name, value in self.rewards.describe().items()}


Model: TypeAlias = Rewards | Environment


@dataclasses.dataclass(frozen=True)
class Prior:
    """Rewards, or an environment, drawn afresh for each run, by a function of a NumPy generator.

    Examples:
        >>> uniform = Prior(lambda rng: Bernoulli(rng.uniform(size=5)))
        >>> uniform.for_runs(seed=0, runs=np.arange(3)).means.shape
        (3, 5)
    """

    sample: Callable[[np.random.Generator], Model]

    def for_run(self, seed: int, run: int) -> Model:
        return checked(self.sample(np.random.default_rng([seed, run])))

    def for_runs(self, seed: int, runs: np.ndarray) -> Model:
        """The runs' models, stacked along a new first axis. A table they share is held once."""
        models: list[Model] = []
        for model in (self.for_run(seed, int(run)) for run in runs):
            models.append(_across(_first_if_equal, models[0], model) if models else model)
        return _across(_stacked, *models)


def _across(function: Callable[..., Any], *models: Model) -> Model:
    try:
        return jax.tree.map(function, *models)
    except ValueError:
        raise InputError("a prior must always give the same kind and size of model") from None


def _first_if_equal(first: Any, other: Any) -> Any:
    return first if np.ndim(first) > 1 and np.array_equal(first, other) else other


def _stacked(first: Any, *others: Any) -> np.ndarray:
    if others and np.ndim(first) > 1 and all(other is first for other in others):
        return np.broadcast_to(first, (1 + len(others), *first.shape))
    return np.stack([first, *others])


def checked(model: Model) -> Any:
    """A user's model with its lists turned into arrays, and its names and any means verified."""
    if not isinstance(model, Rewards | Environment):
        raise InputError(f"expected rewards such as Bernoulli([0.5, 0.4]), not {model!r:.60}")
    lists = {
        name: np.asarray(value)
        for name, value in vars(model).items()
        if isinstance(value, list | jnp.ndarray) and not is_traced(value)
    }
    model = model.replace(**lists | {"names": split_names(None, model.names)[1]})
    if isinstance(model, Rewards):
        model = model.replace(means=as_numbers("the means", model.means, traceable=True))
        check_means(model.means, model.names, support_of(model))
    return model


@dataclasses.dataclass(frozen=True)
class Source:
    """The facts that show a misread at a glance."""

    file: str
    found: str  # such as "2 arms in 107 rows"
    counts: dict[str, int]
    columns: dict[str, list[str]]  # by what they were used for
    notes: list[str]  # what was skipped or changed

    def __str__(self) -> str:
        used = [f"{use}: {listing(names, 6)}" for use, names in self.columns.items() if names]
        first = "; ".join([f"read {self.file}: {self.found}", *used])
        return "\n  ".join([first, "; ".join(self.notes)] if self.notes else [first])


def attach(loaded: Loaded, source: Source) -> Loaded:
    """It is no field of a reward model, so it neither compiles anew nor defines a problem."""
    vars(loaded)[_KEY] = source
    return loaded


def source_of(loaded: object) -> Source | None:
    return getattr(loaded, _KEY, None)

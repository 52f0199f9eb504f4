"""The protocol for reward models, and the parametric ones."""

import abc
import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Protocol, TypeGuard

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core.abilities import built_in, keeps
from jbandit.core.beta import gamma
from jbandit.core.binomial import binomial
from jbandit.core.errors import InputError
from jbandit.core.numerics import ln
from jbandit.core.parameters import as_numbers
from jbandit.core.record import Record, static
from jbandit.core.streams import Stream
from jbandit.core.support import Support, support_of
from jbandit.core.tracing import is_traced
from jbandit.problems.arms import beside_means, check_arms, check_means, split_groups, split_names
from jbandit.problems.source import Source


class Rounds(Record):
    """Some evenly spaced rounds.

    Attributes:
        first: the first of them.
        stride: the step from one to the next.
        count: how many there are.
    """

    first: Array
    stride: Array
    count: Array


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
        cls.bounded = built_in(cls)

    @abc.abstractmethod
    def draw(self, arm: Array, t: Array, stream: Stream) -> Array:
        """The reward of one arm in round t. The stream is fresh for each arm and round."""

    def expected(self, horizon: int) -> np.ndarray:
        """The means that regret is measured against."""
        return self.means if is_traced(self.means) else np.asarray(self.means)

    def _steps_of_a_total(self) -> int:
        """How many draws one `total` takes, one after another."""
        return 1

    def describe(self) -> dict[str, Any]:
        """The arrays and constants that define the model, for a result to store."""
        return {
            name: value
            for name, value in vars(self).items()
            if name != "names" and not isinstance(value, Source)
        }


class Summable(Protocol):
    def total(self, arm: Array, rounds: Rounds, stream: Stream) -> Array: ...


def sums(rewards: object) -> TypeGuard[Summable]:
    """Whether a model can draw the sum of many rewards at once, which a leap needs."""
    return keeps(type(rewards), "total", "draw")


def trusted(rewards: object) -> bool:
    """Whether a model, and any that it wraps, is jbandit's own."""
    if not built_in(type(rewards)):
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
        shapes = self.shapes[arm]
        logs = ln(gamma(stream.at(0), shapes + 1)) + ln(stream.at(1).uniform(2)) / shapes
        return jax.nn.sigmoid(logs[0] - logs[1])


@dataclasses.dataclass(frozen=True)
class Prior:
    """Rewards drawn afresh for each run, by a function of a NumPy generator.

    Examples:
        >>> uniform = Prior(lambda rng: Bernoulli(rng.uniform(size=5)))
        >>> uniform.for_runs(seed=0, runs=np.arange(3)).means.shape
        (3, 5)
    """

    sample: Callable[[np.random.Generator], Rewards]

    def for_run(self, seed: int, run: int) -> Rewards:
        return checked(self.sample(np.random.default_rng([seed, run])))

    def for_runs(self, seed: int, runs: np.ndarray) -> Rewards:
        """The runs' models, stacked along a new first axis."""
        models = [self.for_run(seed, int(run)) for run in runs]
        try:
            return jax.tree.map(lambda *leaves: np.stack(leaves), *models)
        except ValueError:
            raise InputError("a prior must always give the same kind and size of model") from None


def checked(rewards: Rewards) -> Rewards:
    """A user's model with its lists turned into arrays and its means verified."""
    if not isinstance(rewards, Rewards):
        raise InputError(f"expected rewards such as Bernoulli([0.5, 0.4]), not {rewards!r:.60}")
    lists = {
        name: np.asarray(value)
        for name, value in vars(rewards).items()
        if isinstance(value, list | jnp.ndarray) and not is_traced(value)
    }
    names = split_names(None, rewards.names)[1]
    rewards = rewards.replace(
        **lists | {"means": as_numbers("the means", rewards.means, traceable=True), "names": names}
    )
    check_means(rewards.means, names, support_of(rewards))
    return rewards

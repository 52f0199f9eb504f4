"""Private running sums of numbers, vectors or matrices.

A counter passes linear combinations of its items through a mechanism, and rebuilds the sum from
what comes out. So the ledger prices it as it prices any other release.
"""

import abc
from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jbandit.privacy.mechanisms import GaussianMechanism, Mechanism, as_mechanism
from jbandit.privacy.tree import TreeNoise, through_tree
from jbandit.pytree import Record, require_shape
from jbandit.random.streams import Shape, Stream

_SECTIONS = 5


class Counter(Record, abc.ABC):
    """What the counters share. Of their fields, only these two may be made public.

    Attributes:
        total: the noisy sum of the items so far. It is NaN after more items than the horizon.
        count: how many there have been.
    """

    total: Array
    count: Array
    _horizon: Array

    def add(self, item: ArrayLike, noise: Stream) -> Self:
        """The counter with one more item. Give each item a name of its own for its noise."""
        require_shape(item, self.total.shape, "a counter needs items like its total")
        after = self.replace(count=self.count + 1)._with(jnp.asarray(item, float), noise)
        return after.replace(total=jnp.where(after.count > self._horizon, jnp.nan, after.total))

    @property
    @abc.abstractmethod
    def deviation(self) -> Array:
        """The standard deviation of the noise on each element of the total."""

    @abc.abstractmethod
    def _with(self, item: Array, noise: Stream) -> Self: ...


class TreeCounter(Counter):
    """The binary tree (Dwork et al. 2010; Chan, Shi and Song 2011), under either kind of noise.

    Attributes:
        levels: the most nodes that one item lies under.

    Examples:
        >>> import jax
        >>> with jax.enable_x64(True):
        ...     counter = TreeCounter.start(2, horizon=100, epsilon=float("inf"))
        ...     print(counter.add(jnp.array([1, 0.5]), Stream.from_seed(0).at(1)).total)
        [1.  0.5]
    """

    levels: Array
    _mechanism: Mechanism
    _secret: Array
    _truth: TreeNoise
    _tree: TreeNoise

    @classmethod
    def start(
        cls,
        shape: Shape,
        horizon: ArrayLike,
        epsilon: ArrayLike | Mechanism,
        *,
        sensitivity: ArrayLike = 1.0,
    ) -> Self:
        """A counter of up to `horizon` items of this shape, which is ε-DP in all.

        One person may move one item by `sensitivity`, summed over its elements. In the place of ε,
        `GaussianMechanism(rho)` makes it ρ-zCDP, and the sensitivity is then a Euclidean length.
        """
        zeros, horizon = jnp.zeros(shape), jnp.asarray(horizon, int)
        mechanism = as_mechanism(epsilon).for_sensitivity(sensitivity)
        tree, levels = TreeNoise.start(1, zeros.shape), (horizon >> jnp.arange(63) > 0).sum()
        return cls(zeros, 0 * horizon, horizon, levels, mechanism, zeros, tree, tree)

    @property
    def node_deviation(self) -> Array:
        """The standard deviation of the noise on one node."""
        return self._mechanism.deviation(self.levels)

    @property
    def deviation(self) -> Array:
        return self.node_deviation * jnp.sqrt(1.0 * lax.population_count(self.count))

    def _with(self, item: Array, noise: Stream) -> Self:
        secret = self._secret + item
        truth, tree, error = through_tree(
            self._truth,
            self._tree,
            (0, self.count),
            secret,
            lambda node: self._mechanism.error(node, noise, shared_by=self.levels),
        )
        return self.replace(total=secret + error, _secret=secret, _truth=truth, _tree=tree)


class LocalCounter(Counter):
    """A sum of reports, each of which gets Gaussian noise before anybody else sees it."""

    _mechanism: GaussianMechanism

    @classmethod
    def start(
        cls, shape: Shape, horizon: ArrayLike, rho: ArrayLike, *, sensitivity: ArrayLike = 1.0
    ) -> Self:
        horizon, mechanism = jnp.asarray(horizon, int), GaussianMechanism(jnp.asarray(rho, float))
        return cls(jnp.zeros(shape), 0 * horizon, horizon, mechanism.for_sensitivity(sensitivity))

    @property
    def report_deviation(self) -> Array:
        return self._mechanism.deviation()

    @property
    def deviation(self) -> Array:
        return self.report_deviation * jnp.sqrt(1.0 * self.count)

    def _with(self, item: Array, noise: Stream) -> Self:
        return self.replace(total=self.total + self._mechanism(item, noise))


class SquareRootCounter(Counter):
    """The square-root factorisation, under Gaussian noise. It has about a third of a tree's error.

    The running sum is a filter, and so is its square root (Fichtenberger, Henzinger and Upadhyay
    2023). The counter releases the items as that root filters them, and filters the releases
    again. Five decaying sums stand in for the root (after Dvijotham et al. 2024), which costs
    under 2% in error up to 10⁶ items. The noise is set from the filter that is really used.

    Examples:
        >>> import jax
        >>> with jax.enable_x64(True):
        ...     counter = SquareRootCounter.start((2, 2), horizon=1000, rho=0.5)
        ...     counter = counter.add(jnp.eye(2) / 2, Stream.from_seed(0).at(1))
        ...     print(counter.total.shape, f"{counter.deviation:.1f}")
        (2, 2) 1.7
    """

    _mechanism: GaussianMechanism
    _poles: Array  # each as 1 less itself, and so are the zeros
    _zeros: Array
    _encoder: tuple[Array, ...]
    _decoder: tuple[Array, ...]
    _echo: tuple[Array, ...]  # the decoder after one unit of noise in the first release,
    _heard: Array  # what the total then has of it,
    _variance: Array  # and the sum of the squares of that

    @classmethod
    def start(
        cls, shape: Shape, horizon: ArrayLike, rho: ArrayLike, *, sensitivity: ArrayLike = 1.0
    ) -> Self:
        """A counter of up to `horizon` items of this shape, which is ρ-zCDP in all.

        One person may move one item by `sensitivity`, in Euclidean length.
        """
        zeros, zero, horizon = jnp.zeros(shape), jnp.zeros(()), jnp.asarray(horizon, int)
        # Poles and zeros that take turns at even ratios give the half power of the running sum.
        rates = 0.6 * (1.2 * jnp.maximum(horizon, 100)) ** np.linspace(-1, 0, 2 * _SECTIONS)
        length = jnp.sqrt(_energy(rates[::2], rates[1::2], horizon))
        mechanism = GaussianMechanism(jnp.asarray(rho, float)).for_sensitivity(sensitivity * length)
        sums, echo = (zeros,) * _SECTIONS, (zero,) * _SECTIONS
        return cls(
            zeros,
            0 * horizon,
            horizon,
            mechanism,
            rates[::2],
            rates[1::2],
            sums,
            sums,
            echo,
            zero,
            zero,
        )

    @property
    def deviation(self) -> Array:
        return self._mechanism.deviation() * jnp.sqrt(self._variance)

    def _with(self, item: Array, noise: Stream) -> Self:
        encoder, encoded = _filtered(self._encoder, item, self._poles, self._zeros)
        released = self._mechanism(encoded, noise)
        decoder, decoded = _filtered(self._decoder, released, self._zeros, self._poles)
        echo, more = _filtered(self._echo, 1.0 * (self.count == 1), self._zeros, self._poles)
        heard = self._heard + more
        return self.replace(
            total=self.total + decoded,
            _encoder=encoder,
            _decoder=decoder,
            _echo=echo,
            _heard=heard,
            _variance=self._variance + heard * heard,
        )


def _filtered(
    sums: tuple[Array, ...], signal: Array, poles: Array, zeros: Array
) -> tuple[tuple[Array, ...], Array]:
    """One step through a chain of sections (1 − zero·x)/(1 − pole·x). Swapping those undoes it."""
    after = []
    for past, pole, zero in zip(sums, poles, zeros, strict=True):
        after.append((1 - pole) * past + signal)
        signal = signal + (zero - pole) * past
    return tuple(after), signal


def _energy(poles: Array, zeros: Array, steps: Array) -> Array:
    """The sum of the squares of the chain's answer to one unit, by partial fractions."""
    apart = poles - poles[:, None] + jnp.eye(len(poles))
    residues = ((zeros - poles[:, None]) / apart).prod(axis=1)
    rates = poles + poles[:, None] - poles * poles[:, None]
    sums = -jnp.expm1((steps - 1) * jnp.log1p(-rates)) / rates
    return 1 + (residues * residues[:, None] * sums).sum()

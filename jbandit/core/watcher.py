"""Looking on as a policy draws random numbers and releases values."""

from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from jax import Array

if TYPE_CHECKING:
    from jbandit.core.streams import Stream

Kind: TypeAlias = Literal["Laplace", "Gaussian", "Report Noisy Max", "randomised response"]


class Release(NamedTuple):
    """One call of a mechanism. Each array has the value's shape."""

    kind: Kind
    value: Array  # what it is given
    scale: Array  # of the noise; for randomised response, ε
    among: Array  # which elements are released
    noise: "Stream"  # with an address for each element, which is that element's name


class Watcher:
    """Rides on a stream and on all that derive from it. A simulation has none, and pays nothing.

    It is part of the compiled program, so JAX never reuses a trace that was made without it.
    """

    def drawn(self) -> None:
        """Hear, while tracing, that random bits are taken from the stream outside any mechanism."""

    def released(self, release: Release) -> tuple[Array, Array]:
        """Hear of a release, and return the value and scale that the mechanism is to use."""
        return release.value, release.scale

"""Looking on as a policy draws random numbers and releases values."""

from typing import TYPE_CHECKING, Literal, NamedTuple

from jax import Array

if TYPE_CHECKING:
    from jbandit.core.streams import Stream


class Release(NamedTuple):
    """One call of a mechanism."""

    mechanism: Literal["laplace", "response"]
    value: Array  # what it is given
    noise: "Stream"  # with an address for each element of the value: the release's name


class Watcher:
    """Rides on a stream and on all that derive from it. A simulation has none, and pays nothing.

    It is part of the compiled program, so JAX never reuses a trace that was made without it.
    """

    def drawn(self) -> None:
        """Hear, while tracing, that random bits are taken from the stream."""

    def released(self, release: Release) -> Array:
        """Hear of a release, and return the value that the mechanism is to answer for."""
        return release.value

"""Counter-based random numbers: a draw is a pure function of a key and an address.

The generator is Threefry-2x32 (Salmon et al., SC 2011), as in `jax.random`. It is written out
here because XLA can then fuse and vectorise it with the loop around it.
"""

import functools
import math
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jbandit._jax.branching import enclosing_loops
from jbandit._jax.fusion import stored, stored_together
from jbandit._jax.settings import is_traced, require_float64
from jbandit.errors import InputError
from jbandit.numerics.logarithms import ln
from jbandit.pytree import Record, static
from jbandit.random.seeds import Key, root_words

Shape = int | tuple[int, ...]

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_SINE: list[Any] = [(-1) ** n / math.factorial(2 * n + 1) for n in range(10, -1, -1)]
_CHILD = 3  # takes the place of an address's length, 0 to 2, when a new key is derived
_LAST_TURN = 2**14 - 1
Kind: TypeAlias = Literal["Laplace", "Gaussian", "Report Noisy Max", "randomised response"]


@jax.jit  # traced once for each shape, not at every use
def threefry(key0: Array, key1: Array, x0: Array, x1: Array) -> tuple[Array, Array]:
    """Encrypt the counter (x0, x1) under the key, elementwise on uint32, in twenty rounds."""
    schedule = (key0, key1, key0 ^ key1 ^ np.uint32(0x1BD11BDA))
    x0, x1 = x0 + key0, x1 + key1
    for injection in range(1, 6):
        for turn in _ROTATIONS[(injection - 1) % 2]:
            x0 = x0 + x1
            x1 = ((x1 << turn) | (x1 >> (32 - turn))) ^ x0
        x0 = x0 + schedule[injection % 3]
        x1 = x1 + schedule[(injection + 1) % 3] + injection
    return x0, x1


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


class _Turns:
    """Counts, while tracing, the draws that a fresh stream has given."""

    def __init__(self) -> None:
        self.taken, self.loops = 0, enclosing_loops()


# With the count among its constants, a jitted helper is traced again for each draw that it makes.
jax.tree_util.register_pytree_node(
    _Turns, lambda turns: ((), (turns, turns.taken)), lambda constants, _: constants[0]
)


class Stream(Record):
    """A family of random numbers. The same address gives the same draw; others are independent.

    An address is a sequence of integers from 0 to 2⁵⁰. Arrays of them broadcast, and give an
    array of draws. Take one kind of draw from an address: two kinds would share their bits.

    The streams that a policy or an environment is handed are *fresh*: each draw from one is
    independent of the last, and of all its addresses. A loop or a `vmap` traces its body once, so
    there each pass needs an address of its own, and a draw without one is refused.

    Attributes:
        key0: the first word of the key.
        key1: its second word.
        address: up to two numbers that pick a draw under that key.
        watcher: what the ledger attaches to follow the stream. A simulation has none.

    Examples:
        >>> with jax.enable_x64(True):
        ...     stream = Stream.from_seed(0)
        ...     bool(stream.at(7, 2).uniform() == stream.at(7).uniform(5)[2])
        True
    """

    key0: Array
    key1: Array
    address: tuple[Array, ...] = ()
    watcher: Watcher | None = static(default=None)
    _turns: _Turns | None = None

    @classmethod
    def from_seed(cls, seed: Key) -> Self:
        """The stream of a whole number from 0, or of a JAX key. Either may be traced."""
        return cls(*root_words(seed))

    def fresh(self) -> "Stream":
        """A stream whose successive draws are independent. The first is this one's own."""
        return self.replace(_turns=_Turns())

    def take(self, attempt: Array | int = 0) -> "Stream":
        """The plain stream for one draw, or for one call of a sampler that makes several."""
        if not (turns := self._turns):
            return self
        if enclosing_loops() > turns.loops and not is_traced(attempt):
            raise InputError(
                "every pass of this loop or vmap would draw the same number; give each its own "
                "address, as in rng.draws.at(i).uniform(), or draw an array before it"
            )
        if turns.taken == _LAST_TURN:
            raise InputError(
                f"a stream gives {_LAST_TURN:,} draws a call; ask for an array of them"
            )
        turns.taken += 1
        return self._turn(turns.taken - 1)

    def plain(self) -> "Stream":
        """The stream behind this one's addresses, which always gives the same draw."""
        return self._turn(_LAST_TURN) if self._turns else self

    def _turn(self, number: int) -> "Stream":
        """It goes in the bits of the key that no address varies."""
        key0 = self.key0 ^ np.uint32(number << 18) if number else self.key0
        return Stream(key0, self.key1, self.address, self.watcher)

    def at(self, *address: ArrayLike) -> "Stream":
        """The stream under this address. The counter holds two numbers; more cost a new key."""
        stream = self.plain()
        for number in address:
            if len(stream.address) == 2:
                stream = stream.rekeyed()
            key0, key1, word = stream.key0, stream.key1, jnp.asarray(number)
            if word.dtype.itemsize > 4:  # what does not fit in the counter varies the key
                high = _word(word >> 32)
                key0, key1 = (key0, key1 ^ high << 13) if stream.address else (key0 ^ high, key1)
            stream = Stream(key0, key1, (*stream.address, _word(word)), self.watcher)
        return stream

    def rekeyed(self) -> "Stream":
        """An independent stream with an empty address, to use many times at full speed."""
        key0, key1 = self.plain()._encrypt(_CHILD | len(self.address) << 2)
        return Stream(key0, key1, (), self.watcher)

    def spread(self, shape: Shape) -> "Stream":
        """One address for each element of an array of this shape."""
        shape = (shape,) if isinstance(shape, int) else shape
        return (
            self.at(jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape))
            if shape
            else self
        )

    def covering(self, shape: tuple[int, ...]) -> "Stream":
        """This stream if it has an address for each element of the shape, else a spread one."""
        has_enough = jnp.broadcast_shapes(*map(jnp.shape, (self.key0, *self.address))) == shape
        return self if has_enough else self.spread(shape)

    def bits(self, attempt: Array | int = 0) -> tuple[Array, ...]:
        """Two uint32 words. A rejection sampler numbers its attempts, from 0 to 511."""
        if self.watcher:
            self.watcher.drawn()
        return self.take(attempt)._encrypt(len(self.address) | attempt << 4)

    def key(self) -> Array:
        """A JAX key, for a library that wants one. It is one draw. XLA then plays the runs."""
        return jax.random.wrap_key_data(jnp.stack(self.bits(), axis=-1), impl="threefry2x32")

    def uniform(self, shape: Shape = (), *, attempt: Array | int = 0) -> Array:
        """Uniform on the open interval (0, 1), from 52 bits."""
        require_float64()
        return _fraction(*self.take(attempt).spread(shape).bits(attempt))

    def laplace(self, shape: Shape = ()) -> Array:
        """Laplace with scale 1."""
        signed = 2 * self.uniform(shape) - 1
        return stored(jnp.sign(signed) * -ln(jnp.abs(signed)))

    def normal(self, shape: Shape = ()) -> Array:
        """Normal with mean 0 and variance 1, by Box and Muller's method."""
        own = self.take()
        return stored(jnp.sqrt(-2 * ln(own.uniform(shape))) * own.cosine(shape, attempt=1))

    quick_normal = normal

    def cosine(self, shape: Shape = (), *, attempt: Array | int = 0) -> Array:
        """The cosine of a uniform angle. It sums a series, as XLA's sine does not vectorise."""
        angle = math.pi * (self.uniform(shape, attempt=attempt) - 0.5)
        series = functools.reduce(lambda total, term: total * (angle * angle) + term, _SINE)
        return angle * series

    def _encrypt(self, tweak: Array | int) -> tuple[Array, ...]:
        first, second, *_ = *self.address, _word(0), _word(0)
        return stored_together(*threefry(self.key0, self.key1 ^ _word(tweak), first, second))


def _word(number: ArrayLike) -> Array:
    return jnp.asarray(number).astype(jnp.uint32)


def _fraction(high: Array, low: Array) -> Array:
    mantissa = high.astype(jnp.uint64) << 20 | (low >> 12).astype(jnp.uint64)
    return lax.bitcast_convert_type(mantissa | 0x3FF << 52, jnp.float64) - (1 - 2.0**-53)


class Rng(Record):
    """The randomness that a policy may use.

    Attributes:
        draws: the stream for the policy's own choices. Every draw from it is a new one.
        privacy: the stream behind `noise`, which is the same in all rounds.
    """

    draws: Stream
    privacy: Stream

    def noise(self, first: ArrayLike, *rest: ArrayLike) -> Stream:
        """The stream for one release, named by whole numbers such as its block and arm.

        A name gives the same noise on both engines and at every ε. Never use one name for two
        releases.
        """
        return self.privacy.at(first, *rest)

    def in_round(self, t: Array) -> "Rng":
        """What this call would have been given in round t, for a wrapper that replays a round."""
        before = self.draws.replace(address=self.draws.address[:-1], _turns=None)
        return self.replace(draws=before.at(t).fresh())


class RunStreams(Record):
    """The independent streams of one run. They depend on the seed and the run's number alone."""

    rewards: Stream
    privacy: Stream
    start: Stream
    selecting: Stream
    updating: Stream
    environment: Stream
    contexts: Stream

    @classmethod
    def of(cls, root: Stream, run: ArrayLike) -> Self:
        keys = root.at(run).spread(7).rekeyed()
        return cls(*map(Stream, keys.key0, keys.key1))

    def for_init(self) -> Rng:
        return Rng(self.start.fresh(), self.privacy)

    def for_select(self, t: Array) -> Rng:
        return Rng(self.selecting.at(t).fresh(), self.privacy)

    def for_update(self, t: Array) -> Rng:
        return Rng(self.updating.at(t).fresh(), self.privacy)

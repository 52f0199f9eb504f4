"""Breaking ties without favouring any arm."""

from typing import Self, TypeAlias

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jbandit._jax.branching import choose
from jbandit.pytree import Record, require_shape
from jbandit.random.streams import Stream

_ARM_BITS = 20
_HEATS = 8
FEW = 16  # arms in a list, so that work for each of them is worth writing out
_NEAR = 2.0**-36
_Entry: TypeAlias = tuple[Array, Array]  # a value and a ticket
_LAST = (-jnp.inf, 2**63 - 1)


class Order(Record):
    """A random order of the arms, drawn once a run. Ties go to the earlier arm.

    Attributes:
        tickets: for each arm, random bits above its position. The lowest ticket comes first.
    """

    tickets: Array

    @classmethod
    def draw(cls, stream: Stream, arms: int) -> Self:
        """A random order of this many arms."""
        lot = (stream.uniform(arms) * 2.0**42).astype(jnp.int64)
        return cls(lot << _ARM_BITS | jnp.arange(arms))

    @classmethod
    def listed(cls, arms: int) -> Self:
        """The arms as they are listed, for values that never tie."""
        return cls(jnp.arange(arms))

    def best(self, values: Array, among: Array | None = None) -> Array:
        """The arm with the highest value, optionally among those marked True.

        If one of the values is NaN there is no such arm. The answer is then past every problem's
        last arm, and the run is refused.
        """
        check_index(values, len(self.tickets))
        if among is not None:
            values = jnp.where(among, values, -jnp.inf)
        return _arm(_winner(*_shortened(*self._entries(values)))[1])

    def near_best(self, values: Array) -> Array:
        """As `best`, but a value that agrees with the highest to ten digits ties with it.

        A matrix product rounds differently on each backend and in each batch. That must not
        decide between arms that are equally good.
        """
        top = jnp.max(values := jnp.asarray(values, float))
        return self.best(jnp.minimum(values, jnp.minimum(top * (1 - _NEAR), top * (1 + _NEAR))))

    def top(self, values: Array, count: int) -> Array:
        """So many arms with the highest values, highest first. A NaN makes the first no arm."""
        check_index(values, len(self.tickets))
        values, tickets = self._entries(jnp.asarray(values))
        if count <= FEW and len(values) <= 4 * FEW:
            start = [(jnp.array(_LAST[0]), jnp.array(_LAST[1]))] * count
            leaders = lax.scan(_inserted, start, (values, tickets))[0]
            return _arm(jnp.stack([ticket for _, ticket in leaders]))

        def take(left: Array, _: None) -> tuple[Array, Array]:
            ticket = _winner(*_shortened(left, tickets))[1]
            return jnp.where(tickets == ticket, -jnp.inf, left), _arm(ticket)

        finite = jnp.where(values == -jnp.inf, jnp.finfo(float).min, values)
        return lax.scan(take, finite, length=count)[1]

    def finalists(self, values: Array) -> Array:
        """The best arm of each of some sets of 64, which together hold every arm."""
        return _arm(_heats(*_heats(*self._entries(values)))[1])

    def _entries(self, values: Array) -> tuple[Array, Array]:
        unknown = jnp.isnan(values)
        return jnp.where(unknown, jnp.inf, values.astype(float)), self.tickets | -unknown.astype(
            int
        )

    def lineup(self) -> Array:
        """All the arms, earliest first."""
        return jnp.argsort(self.tickets)


def check_index(values: ArrayLike, arms: int) -> None:
    require_shape(values, (arms,), "an index needs one value for each arm")


def _arm(ticket: Array) -> Array:
    return ticket & (2**_ARM_BITS - 1)


def _shortened(*entries: Array) -> tuple[Array, ...]:
    """One long scan is sequential, but heats vectorise."""
    return _heats(*entries) if len(entries[0]) >= 16 * _HEATS else entries


def _heats(*entries: Array) -> tuple[Array, Array]:
    padding = (0, -len(entries[0]) % _HEATS)
    padded = (jnp.pad(x, padding, constant_values=y) for x, y in zip(entries, _LAST, strict=True))
    return _winner(*(x.reshape(_HEATS, -1) for x in padded))


def _winner(values: Array, tickets: Array) -> tuple[Array, Array]:
    return lax.reduce((values, tickets), _LAST, _better, (0,))


def _behind(a: _Entry, b: _Entry) -> Array:
    return (b[0] > a[0]) | ((b[0] == a[0]) & (b[1] < a[1]))


def _better(a: _Entry, b: _Entry) -> _Entry:
    second = _behind(a, b)
    return lax.select(second, b[0], a[0]), lax.select(second, b[1], a[1])


def _inserted(leaders: list[_Entry], new: _Entry) -> tuple[list[_Entry], None]:
    """Each leader that is behind the new entry gives its place to the worse of those above it."""
    passed = [_behind(leader, new) for leader in leaders]
    above = [new, *(choose(x, leader, new) for x, leader in zip(passed, leaders, strict=True))]
    return list(map(choose, passed, above, leaders)), None


def as_arms(chosen: ArrayLike) -> Array:
    """Positions of arms as integers. A fraction or NaN is no arm, and becomes −1."""
    chosen = jnp.asarray(chosen)
    if jnp.issubdtype(chosen.dtype, jnp.floating):
        chosen = jnp.where(chosen % 1 == 0, chosen, -1)
    return chosen.astype(int)

"""The accounts in which the mechanisms' inputs are written down, name by name."""

import dataclasses
import functools
import math
from collections import defaultdict
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental.buffer_callback import buffer_callback

from jbandit.random.streams import Kind, Release, Watcher

Name: TypeAlias = tuple[int, ...]  # a stream's two key words, and its address


class Entry(NamedTuple):
    """The last thing that a mechanism was given under one name."""

    kind: Kind
    value: float
    scale: float
    round: int
    call: Name  # the first name of the call that it was part of


@dataclasses.dataclass(frozen=True)
class Charge:
    """What one release costs between two neighbouring tables."""

    mechanism: Kind
    name: tuple[int, ...]  # the last two numbers of its noise's name
    round: int  # in which it was last made
    change: float  # of its input; for Report Noisy Max, the largest change less the smallest
    scale: float  # of its noise; for randomised response, ε
    epsilon: float
    rho: float


@dataclasses.dataclass
class Accounts:
    """One run's entries. With `answers`, mechanisms answer from that earlier run's inputs."""

    answers: "Accounts | None" = None
    entries: dict[Name, Entry] = dataclasses.field(default_factory=dict)
    calls: int = 0
    clash: tuple[int, str] | None = None  # the first round with a release that cannot be priced

    def write(
        self, kind: Kind, t: int, entries: list[tuple[Name, float, float]]
    ) -> list[tuple[float, float]]:
        """Note the name, value and scale of each element, and return the last two to use."""
        self.calls += 1
        new = {name: Entry(kind, value, scale, t, entries[0][0]) for name, value, scale in entries}
        if len(new) < len(set(entries)):
            self.clash = self.clash or (t, "one noise value is added to several different numbers")
        self.entries |= new
        if self.answers is None:
            return [entry[1:] for entry in entries]
        if not new.keys() <= self.answers.entries.keys():
            self.clash = self.clash or (t, "the data decide whether a release is made")
        return [self.answers.entries.get(name, new[name])[1:3] for name, *_ in entries]

    def charges(self) -> list[Charge]:
        """The cost of each release whose input differs from that in `answers`."""
        assert self.answers is not None
        calls: dict[Name, list[tuple[Entry, Entry]]] = defaultdict(list)
        for name, entry in self.entries.items():
            calls[entry.call if entry.kind == "Report Noisy Max" else name].append(
                (self.answers.entries.get(name, entry), entry)
            )
        charges = [_charge(name, pairs) for name, pairs in calls.items()]
        return sorted((c for c in charges if c.epsilon > 0), key=lambda charge: charge.round)


def _charge(name: Name, pairs: list[tuple[Entry, Entry]]) -> Charge:
    (old, new), changes = pairs[0], [new.value - old.value for old, new in pairs]
    kind, scale = new.kind, min(entry.scale for _, entry in pairs)
    change = max(changes) - min(changes) if kind == "Report Noisy Max" else abs(changes[0])
    if any(old.scale != new.scale or old.kind != new.kind for old, new in pairs):
        ratio = math.inf  # the noise itself depends on the rewards
    elif not change > 1e-9:  # rounding in a running sum
        ratio = 0.0
    elif kind == "randomised response":
        ratio = _response_log_ratio(old.value, new.value, scale)
    else:
        ratio = change / scale if scale else math.inf
    epsilon = math.inf if kind == "Gaussian" and ratio else ratio
    return Charge(kind, name[2:], new.round, change, scale, epsilon, ratio * ratio / 2)


def _response_log_ratio(first: float, second: float, epsilon: float) -> float:
    """The larger of the log ratios of the two answers' chances."""
    if not 0 <= min(first, second) <= max(first, second) <= 1:
        return math.inf
    rewards = np.array([[first, second], [1 - first, 1 - second]])
    with np.errstate(divide="ignore"):
        chances = np.logaddexp(np.log(rewards), np.log1p(-rewards) - epsilon)
    return float(np.abs(np.diff(chances)).max())


@dataclasses.dataclass
class Watch:
    """Where the open accounts lies, and what tracing has shown of the policy."""

    accounts: Accounts = dataclasses.field(default_factory=Accounts)
    mechanisms: int = 0
    raw_noise: bool = False
    t: Array | int = 0  # the round that is being traced


@dataclasses.dataclass(eq=False)
class Accountant(Watcher):
    """Passes each release to the open accounts, through a callback."""

    watch: Watch
    private: bool  # whether it rides on the privacy stream

    def drawn(self) -> None:
        self.watch.raw_noise |= self.private

    def released(self, release: Release) -> tuple[Array, Array]:
        self.watch.mechanisms += 1
        noise, shape = release.noise, release.value.shape
        name = [jnp.broadcast_to(word, shape) for word in (noise.key0, noise.key1, *noise.address)]
        columns = release.value, release.scale, release.among, *name
        entries = jnp.stack([column.astype(float).ravel() for column in columns], -1)
        answers = buffer_callback(  # which costs a twentieth of `pure_callback`
            functools.partial(self._write, release.kind),
            jax.ShapeDtypeStruct((len(entries), 2), entries.dtype),
            vmap_method="sequential",
        )(jnp.asarray(self.watch.t), entries)
        return answers[:, 0].reshape(shape), answers[:, 1].reshape(shape)

    def _write(self, kind: Kind, _: object, answers: Any, t: Any, entries: Any) -> None:
        rows = np.asarray(entries).tolist()
        released = {
            n: (tuple(map(int, row[3:])), row[0], row[1]) for n, row in enumerate(rows) if row[2]
        }
        found = self.watch.accounts.write(kind, int(np.asarray(t)), list(released.values()))
        given = dict(zip(released, found, strict=True))
        np.asarray(answers)[:] = [given.get(n, row[:2]) for n, row in enumerate(rows)]

"""Asking for anything about a run to be recorded."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
from jax import Array

from jbandit.core.plan import State
from jbandit.errors import InputError
from jbandit.pytree import Record


class View(Record):
    """A run after round `t`: what a recording can read.

    Attributes:
        t: the number of rounds so far.
        state: the policy's state.
        pulls: each arm's pulls so far.
        earned: each arm's rewards so far, as they were paid.
        environment_state: the state of an `Environment`, if it has one.
    """

    t: Array
    state: State
    pulls: Array
    earned: Array
    environment_state: State = None


@dataclasses.dataclass(frozen=True)
class Recording:
    """A function of a `View`, with options. In `record=`, a bare function takes the defaults.

    Args:
        read: computes the value, in JAX.
        final: read it at the horizon alone, instead of at every checkpoint. Policies can then
            still leap.
        dims: names for the value's axes, such as `("bound", "arm")`. By default, an axis with an
            entry for each arm is "arm".

    Examples:
        >>> earned = Recording(lambda view: view.earned, final=True)
    """

    read: Callable[[View], Any]
    _: dataclasses.KW_ONLY
    final: bool = False
    dims: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if not callable(self.read):
            raise InputError(
                f"a recording is a function such as lambda view: view.pulls, not {self.read!r:.60}"
            )
        if self.dims is not None:
            dims = (self.dims,) if isinstance(self.dims, str) else tuple(self.dims)
            object.__setattr__(self, "dims", dims)


Wanted: TypeAlias = Mapping[str, Callable[[View], Any] | Recording]


@dataclasses.dataclass(frozen=True)
class Recorder:
    """The recordings of a request. It is hashable, and part of the compiled program."""

    recordings: tuple[tuple[str, Recording], ...] = ()
    one_checkpoint: bool = False  # which is the horizon, so that every recording is read there
    keeps_earned: bool = False

    @classmethod
    def of(cls, wanted: Wanted | None, checkpoints: int, keeps_earned: bool = False) -> "Recorder":
        if wanted is None or wanted == {}:
            return cls(keeps_earned=keeps_earned)
        if not isinstance(wanted, Mapping) or not all(isinstance(name, str) for name in wanted):
            raise InputError(
                'record must map names to functions, as {"n": lambda view: view.pulls}'
            )
        pairs = ((k, v if isinstance(v, Recording) else Recording(v)) for k, v in wanted.items())
        return cls(tuple(pairs), checkpoints == 1, keeps_earned=True)

    def names(self, *, final: bool) -> list[str]:
        """What is read at the horizon alone, or else what is read on the way."""
        return [name for name, r in self.recordings if (r.final or self.one_checkpoint) == final]

    def read(self, view: View, policy: str, *, final: bool) -> dict[str, Any]:
        values, recordings = {}, dict(self.recordings)
        for name in self.names(final=final):
            try:
                values[name] = jax.tree.map(jnp.asarray, recordings[name].read(view))
            except (AttributeError, TypeError) as error:
                cause = str(error).partition("\n")[0]
                raise InputError(f"cannot record {name!r} for {policy}: {cause}") from error
        return values

"""Policies that end a run and name an arm."""

import abc
from typing import TypeGuard

from jax import Array
from jax.typing import ArrayLike

from jbandit.core.errors import InputError
from jbandit.core.protocol import Policy, State
from jbandit.core.record import Record
from jbandit.core.streams import Rng

NO_ARM = -1


class Verdict(Record):
    """What a policy concludes from its state.

    Attributes:
        done: whether the run stops here.
        chosen: the position of the arm that it names, or −1 for none.
        reason: why it stops, as a position in the policy's `reasons`.
        estimates: each arm's mean as the policy reports it, if it does.
        fates: what became of each arm, as positions among its policy's fates, for a trial.
    """

    done: ArrayLike
    chosen: ArrayLike = NO_ARM
    reason: ArrayLike = 0
    estimates: Array | None = None
    fates: Array | None = None


class Stopping(Policy):
    """List this first among a policy's bases, and the run ends once its `verdict` is done.

    A verdict is public, so a private policy must base it on its releases alone. A leap ends in
    the round in which the verdict comes.

    Examples:
        >>> from jbandit import UCB1
        >>> class Impatient(Stopping, UCB1):
        ...     reasons = ("one arm has 100 pulls",)
        ...     def verdict(self, state):
        ...         return Verdict(state.counts.max() >= 100, state.best(state.counts))
    """

    @property
    def reasons(self) -> tuple[str, ...]:
        """The names of the reasons for stopping. A subclass sets its own as a tuple."""
        return ("stopped",)

    @abc.abstractmethod
    def verdict(self, state: State) -> Verdict:
        """It is asked after every update."""

    def _can_stop(self) -> bool:
        return True

    def _fates(self) -> tuple[str, ...]:
        """The names of what can become of an arm."""
        return ()

    def _followed_up(self, state: State, counts: Array, sums: Array, rng: Rng) -> State:
        """The state once outcomes that were still on their way at the stop have come."""
        return state


def stops(policy: Policy) -> TypeGuard[Stopping]:
    return isinstance(policy, Stopping) and policy._can_stop()


def all_reasons(policy: Stopping) -> tuple[str, ...]:
    """A run that does not stop ends for the reason "horizon"."""
    return (*policy.reasons, *["horizon"] * ("horizon" not in policy.reasons))


def refuse_stopping(inner: Policy, wrapper: str) -> None:
    """For a wrapper that changes the rewards, so that a verdict on them would mislead."""
    if stops(inner):
        raise InputError(f"{wrapper} cannot wrap {inner.label}, whose stop rests on true rewards")

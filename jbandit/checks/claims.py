"""The guarantees of users' policies that the ledger has confirmed in this process."""

from collections.abc import Hashable

from jbandit.core.policy import Policy, abilities
from jbandit.pytree import identity

_most_arms: dict[Hashable, int] = {}
_refuted: set[Hashable] = set()


def note_ledger(policy: Policy, arms: int, *, confirms: bool) -> None:
    key = identity(policy)
    if confirms:
        _most_arms[key] = max(_most_arms.get(key, 0), arms)
    else:
        _refuted.add(key)


def only_claimed(policy: Policy, arms: int) -> bool:
    """Whether a user's code gives the guarantee, and no ledger confirmed it on so many arms."""
    if abilities(policy).proved:
        return False
    key = identity(policy)
    return key in _refuted or _most_arms.get(key, 0) < arms

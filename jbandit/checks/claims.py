"""The guarantees of users' policies that the ledger has confirmed in this process."""

import collections
import dataclasses
import math
from collections.abc import Callable, Hashable

import jax

from jbandit._jax.tracing import Code
from jbandit.checks.code import environment_code, policy_code
from jbandit.core.environment import Environment
from jbandit.core.policy import Policy, abilities
from jbandit.core.setting import Setting
from jbandit.environments.problem import Problem
from jbandit.privacy.guarantee import Guarantee
from jbandit.pytree import identity


@dataclasses.dataclass(frozen=True)
class Count:
    """What the ledger played, and whether the guarantee held there."""

    setting: Setting
    guarantee: Guarantee
    confirms: bool
    environment: Environment | None = None  # a user's, if that took the place of the worst cases
    again: Callable[[Problem], object] | None = None  # counts on another problem's arms

    def is_of(self, policy: Policy) -> bool:
        """Whether the policy still computes and reports what it did then."""
        then, now = _code(self.setting, "policy"), policy_code(policy, self.setting)
        return then == str(now) and policy.guarantee(self.setting) == self.guarantee

    def covers(self, setting: Setting, environment: Environment) -> bool:
        if _sizes(setting) != _sizes(self.setting):
            return False
        return self.environment is None or (
            identity(environment) == identity(self.environment)
            and _code(self.setting, "environment") == str(environment_code(environment))
        )


_counts: dict[Hashable, list[Count]] = collections.defaultdict(list)


def for_each_person(policy: Policy, setting: Setting, rounds: int) -> Guarantee:
    """The guarantee for a person with so many rounds, by group privacy if that is needed."""
    claim, times = policy.guarantee(setting), -(-rounds // abilities(policy).rounds_protected)
    group = claim.for_group(times)
    if times == 1 or not claim.delta or claim.rho == math.inf:
        return group
    return dataclasses.replace(group.at(claim.delta), _composed_rho=group.rho)


def note_ledger(policy: Policy, count: Count) -> None:
    if not abilities(policy).proved:
        _counts[identity(policy)].append(count)


def only_claimed(policy: Policy, setting: Setting, problem: Problem) -> bool:
    """Whether a user's code gives the guarantee, and no ledger confirmed it at just these sizes.

    A policy that was confirmed on more arms is counted on these too, since nobody lists them all.
    """
    if abilities(policy).proved:
        return False

    def counts() -> list[Count]:
        return [count for count in _counts.get(identity(policy), ()) if count.is_of(policy)]

    def confirmed(found: list[Count]) -> bool:
        return any(count.covers(setting, problem.environment) for count in found)

    found = counts()
    if all(count.confirms for count in found) and not confirmed(found):
        larger = (count.again for count in found if count.setting.arms >= setting.arms)
        if again := next(filter(None, larger), None):
            again(problem)
            found = counts()
    return not (confirmed(found) and all(count.confirms for count in found))


def _code(setting: Setting, part: str) -> str:
    return str((setting._code or {}).get(part))


def _sizes(setting: Setting) -> str:
    """A policy's code differs with the arms and the contexts' form. The rest is graph or groups."""
    return str(Code.of(_code(setting, "policy"), jax.tree.leaves(setting.replace(horizon=None))))

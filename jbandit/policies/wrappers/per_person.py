"""Meeting a budget for people who return."""

import dataclasses
from typing import Any

from jbandit.core.abilities import Abilities
from jbandit.core.budgets import GaussianBudget, GaussianNoise
from jbandit.core.policy import Policy, budget_name
from jbandit.core.setting import Setting
from jbandit.core.spaces import Space
from jbandit.errors import InputError
from jbandit.limits import MAX_ROUNDS, whole_number
from jbandit.policies.wrappers.base import Wrapper
from jbandit.privacy.guarantee import Guarantee
from jbandit.pytree import static


class PerPerson(Wrapper):
    """A private policy that meets its budget for a person with up to so many rounds.

    It plays at ε/rounds, or at ρ/rounds².

    Examples:
        >>> from jbandit import DPKLUCB
        >>> PerPerson(DPKLUCB(1), rounds=10).label
        'dp-klucb-per-person'
    """

    policy: Policy
    rounds: int = static()

    action_spaces = (Space,)

    @property
    def label(self) -> str:
        return f"{self.policy.label}-per-person"

    @property
    def _inner(self) -> Any:
        if not isinstance(policy := self.policy, Policy):
            return policy  # which `check` refuses
        parts = {
            "epsilon": self.rounds,
            "rho": self.rounds**2 if isinstance(policy, GaussianNoise) else 1,
        }
        given = {name: x for name, x in vars(policy).items() if name in parts and x is not None}
        return policy.replace(**{name: x / parts[name] for name, x in given.items()})

    def _abilities(self) -> Abilities:
        can = super()._abilities()
        return dataclasses.replace(can, rounds_protected=can.rounds_protected * self.rounds)

    def guarantee(self, setting: Setting) -> Guarantee:
        if isinstance(self.policy, GaussianBudget):  # whose ε and δ follow exactly from its ρ
            return self.policy.guarantee(setting)
        return super().guarantee(setting).for_group(self.rounds)

    def check(self) -> None:
        whole_number("a person's rounds", self.rounds, 1, MAX_ROUNDS)
        super().check()

    def check_in(self, setting: Setting) -> None:
        if not budget_name(self.policy, setting):
            raise InputError(
                f"{self.policy.label} has no privacy budget of its own to share among a person's "
                "rounds; put PerPerson right around a private policy"
            )
        super().check_in(setting)

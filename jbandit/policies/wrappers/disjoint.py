"""A model for each arm, on that arm's own features."""

from jbandit.core.policy import Policy, abilities
from jbandit.core.setting import Setting
from jbandit.errors import InputError
from jbandit.policies.wrappers.base import Wrapper


class Disjoint(Wrapper):
    """A linear or neural policy with a model for each arm, even where arms show their own features.

    Without it, such arms share one model. `Disjoint(LinUCB())` is the rule of Li et al. (2010).

    Examples:
        >>> from jbandit import LinUCB
        >>> Disjoint(LinUCB()).label
        'disjoint-linucb'
    """

    policy: Policy

    @property
    def label(self) -> str:
        return f"disjoint-{self.policy.label}"

    def check(self) -> None:
        super().check()
        if not abilities(self.policy).sees_context:
            raise InputError(f"{self.policy.label} has no model of contexts to give to each arm")

    def prepare(self, setting: Setting) -> Setting:
        return super().prepare(setting.replace(disjoint=True))

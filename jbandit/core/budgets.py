"""Bases for a policy whose noise is Gaussian, and whose budget is then a ρ."""

import dataclasses
import math
from typing import TYPE_CHECKING, Any, ClassVar, Self

from jbandit.core.abilities import Abilities
from jbandit.core.parameters import Param
from jbandit.core.policy import Policy, budget_name
from jbandit.core.setting import Setting
from jbandit.errors import InputError
from jbandit.limits import MIN_DELTA
from jbandit.privacy.calibration import gaussian_rho
from jbandit.privacy.guarantee import Guarantee
from jbandit.privacy.mechanisms import GaussianMechanism, LaplaceMechanism, Mechanism
from jbandit.pytree import fields_of


class GaussianNoise(Policy):
    """List this first among a policy's bases, and its budget is the ρ of zCDP instead of an ε.

    The block and tree parts then release their sums with Gaussian noise.

    Attributes:
        rho: the privacy budget.
    """

    rho: Param
    if not TYPE_CHECKING:
        epsilon: ClassVar[None] = None  # which takes the place of a base's field
    _takes_epsilon: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "epsilon" in (field.name for field in fields_of(cls)) and not cls._takes_epsilon:
            raise TypeError(f"{cls.__name__} has both epsilon and rho; list GaussianNoise first")

    def guarantee(self, setting: Setting) -> Guarantee:
        return Guarantee.zcdp(self.rho if budget_name(self, setting) else math.inf)

    def _abilities(self) -> Abilities:
        return dataclasses.replace(super()._abilities(), budget="rho")


class GaussianBudget(GaussianNoise):
    """As `GaussianNoise`, but its budget may also be an ε and a δ, which it then meets exactly.

    Its methods see the `rho` that follows. All its noise must be Gaussian.

    Attributes:
        epsilon: the privacy budget, in the place of `rho`.
        delta: which goes with that; by default 10⁻⁶.
    """

    epsilon: Param = None
    delta: Param = None
    _: dataclasses.KW_ONLY
    rho: Param = None

    _takes_epsilon = True

    def __post_init__(self) -> None:
        if self.rho is None and self.epsilon is None:
            raise InputError(f"{self.name} needs a budget: epsilon (--epsilon) or rho (--rho)")
        if self.rho is not None and self.epsilon is not None:
            raise InputError(f"{self.name} has one budget; give it epsilon or rho, and not both")

    def guarantee(self, setting: Setting) -> Guarantee:
        if self.epsilon is None:
            return super().guarantee(setting)
        epsilon = float(self.epsilon) if budget_name(self, setting) else math.inf
        rho = float(self.with_rho().rho) if epsilon < math.inf else math.inf
        return Guarantee("global", epsilon, float(self._delta), _composed_rho=rho)

    @property
    def _delta(self) -> Any:
        return 1e-6 if self.delta is None else self.delta

    def with_rho(self) -> Self:
        return (
            self
            if self.rho is not None
            else self.replace(rho=gaussian_rho(self.epsilon, self._delta))
        )

    def check_in(self, setting: Setting) -> None:
        super().check_in(setting)
        if self.epsilon is not None and not MIN_DELTA <= self._delta < 1:
            raise InputError(f"delta must lie from {MIN_DELTA:g} up to 1, not {self._delta:g}")

    def _abilities(self) -> Abilities:
        return dataclasses.replace(
            super()._abilities(), budget="rho" if self.epsilon is None else "epsilon"
        )


def mechanism_of(policy: Any) -> Mechanism:
    """Gaussian noise if the policy's budget says so, and else Laplace noise."""
    if isinstance(policy, GaussianNoise):
        return GaussianMechanism(policy.rho)
    return LaplaceMechanism(policy.epsilon)

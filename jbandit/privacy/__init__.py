"""Privacy mechanisms, as pure functions of a value and a random stream.

They are for simulation. Seeded floating-point noise does not protect real people's data.
"""

from jbandit.privacy.calibration import gaussian_rho
from jbandit.privacy.counters import Counter, SquareRootCounter, TreeCounter
from jbandit.privacy.mechanisms import (
    GaussianMechanism,
    LaplaceMechanism,
    discrete_laplace,
    gaussian,
    hemisphere,
    laplace,
    randomised_response,
    report_noisy_max,
)
from jbandit.privacy.tree import TreeNoise, tree_counter

__all__ = [
    "Counter",
    "GaussianMechanism",
    "LaplaceMechanism",
    "SquareRootCounter",
    "TreeCounter",
    "TreeNoise",
    "discrete_laplace",
    "gaussian",
    "gaussian_rho",
    "hemisphere",
    "laplace",
    "randomised_response",
    "report_noisy_max",
    "tree_counter",
]

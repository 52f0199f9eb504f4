"""Privacy mechanisms, as pure functions of a value and a random stream.

They are for simulation. Seeded floating-point noise does not protect real people's data.
"""

from jbandit.privacy.mechanisms import (
    GaussianMechanism,
    LaplaceMechanism,
    gaussian,
    laplace,
    randomised_response,
    report_noisy_max,
)
from jbandit.privacy.tree import TreeNoise, tree_counter

__all__ = [
    "GaussianMechanism",
    "LaplaceMechanism",
    "TreeNoise",
    "gaussian",
    "laplace",
    "randomised_response",
    "report_noisy_max",
    "tree_counter",
]

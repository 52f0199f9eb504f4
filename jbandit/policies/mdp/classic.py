"""The two classic rules for an MDP, without privacy."""

from jax import Array, lax

from jbandit.core.parameters import Param
from jbandit.limits import check_at_least
from jbandit.policies.bases.mdp import MDPPolicy, Visits
from jbandit.random.streams import Rng


class PSRL(MDPPolicy):
    """Play the best table of an MDP that is drawn from the posterior for each episode.

    Its rows are Dirichlet(counts + 1/S), and its mean rewards are Beta(1 + wins, 1 + losses).
    Osband, Russo and Van Roy (2013).
    """

    name, title = "psrl", "PSRL"

    def model(self, state: Visits, t: Array, rng: Rng) -> tuple[Array, Array]:
        return state.sampled(rng.draws)


class UCBVI(MDPPolicy):
    """Play the best table by Q = min(steps left, r̂ + width/√n + P̂·V).

    After Azar, Osband and Munos (2017), whose proof needs a far larger `width`.
    """

    width: Param = 1

    name, title = "ucbvi", "UCBVI"

    def check(self) -> None:
        check_at_least("width", self.width, 0)

    def model(self, state: Visits, t: Array, rng: Rng) -> tuple[Array, Array]:
        return state.transitions, state.means + self.width * lax.rsqrt(state.counts)

"""The kit for writing a policy or a reward model of your own.

Outside a policy's or a model's own methods, call these inside `with jax.enable_x64(True)`.
"""

from jbandit.core.beta import beta
from jbandit.core.binomial import binomial
from jbandit.core.branching import when
from jbandit.core.divergences import d_epsilon, d_epsilon_upper, kl, kl_upper
from jbandit.core.numerics import ln, log2
from jbandit.core.observation import Observation
from jbandit.core.order import Order
from jbandit.core.parameters import Param
from jbandit.core.plan import Plan
from jbandit.core.protocol import GaussianNoise, PlanPolicy
from jbandit.core.record import Record, static
from jbandit.core.setting import Setting
from jbandit.core.stopping import Stopping, Verdict
from jbandit.core.streams import Rng, Stream
from jbandit.core.support import Support
from jbandit.policies.bases.blocks import BlockPolicy, Blocks, EpisodicPolicy, LazyPolicy
from jbandit.policies.bases.epochs import EliminationPolicy, Epoch
from jbandit.policies.bases.index import IndexPolicy, Tally
from jbandit.policies.bases.sampling import SamplingPolicy
from jbandit.policies.hybrid import HybridPolicy
from jbandit.policies.leaps.safe import MonotoneIndex
from jbandit.policies.leaps.thinning import BetaThinning
from jbandit.problems.rewards import Rounds

__all__ = [
    "BetaThinning",
    "BlockPolicy",
    "Blocks",
    "EliminationPolicy",
    "EpisodicPolicy",
    "Epoch",
    "GaussianNoise",
    "HybridPolicy",
    "IndexPolicy",
    "LazyPolicy",
    "MonotoneIndex",
    "Observation",
    "Order",
    "Param",
    "Plan",
    "PlanPolicy",
    "Record",
    "Rng",
    "Rounds",
    "SamplingPolicy",
    "Setting",
    "Stopping",
    "Stream",
    "Support",
    "Tally",
    "Verdict",
    "beta",
    "binomial",
    "d_epsilon",
    "d_epsilon_upper",
    "kl",
    "kl_upper",
    "ln",
    "log2",
    "static",
    "when",
]

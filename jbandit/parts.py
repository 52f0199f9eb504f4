"""The kit for writing a policy or a reward model of your own.

Outside `simulate`, `audit` and `Agent`, call these inside `with jax.enable_x64(True)`.
"""

from jbandit.core.beta import beta
from jbandit.core.divergences import d_epsilon, d_epsilon_upper, kl, kl_upper
from jbandit.core.numerics import ln, log2, when
from jbandit.core.order import Order
from jbandit.core.protocol import Observation, Param, Plan, PlanPolicy
from jbandit.core.record import Record, static
from jbandit.core.setting import Setting
from jbandit.core.streams import Rng, Stream
from jbandit.policies.hybrid import HybridPolicy
from jbandit.policies.parts.blocks import BlockPolicy, Blocks, EpisodicPolicy, LazyPolicy
from jbandit.policies.parts.epochs import EliminationPolicy, Epoch
from jbandit.policies.parts.index import IndexPolicy, Tally

__all__ = [
    "BlockPolicy",
    "Blocks",
    "EliminationPolicy",
    "EpisodicPolicy",
    "Epoch",
    "HybridPolicy",
    "IndexPolicy",
    "LazyPolicy",
    "Observation",
    "Order",
    "Param",
    "Plan",
    "PlanPolicy",
    "Record",
    "Rng",
    "Setting",
    "Stream",
    "Tally",
    "beta",
    "d_epsilon",
    "d_epsilon_upper",
    "kl",
    "kl_upper",
    "ln",
    "log2",
    "static",
    "when",
]

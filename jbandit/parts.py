"""The kit for writing a policy or a reward model of your own.

Outside a policy's or a model's own methods, call these inside `with jax.enable_x64(True)`.
"""

from jbandit._jax.branching import when
from jbandit.core.parameters import Param
from jbandit.core.plan import Plan, Rounds
from jbandit.core.policy import (
    ContextualPolicy,
    GaussianBudget,
    GaussianNoise,
    PlanPolicy,
    Stopping,
    Verdict,
)
from jbandit.core.setting import Observation, Setting, Support
from jbandit.numerics.divergences import d_epsilon, d_epsilon_upper, kl, kl_upper
from jbandit.numerics.logarithms import ln, log2
from jbandit.policies.bases.blocks import BlockPolicy, Blocks, EpisodicPolicy, LazyPolicy
from jbandit.policies.bases.epochs import EliminationPolicy, Epoch
from jbandit.policies.bases.linear import LinearPolicy, Regression
from jbandit.policies.bases.tally import IndexPolicy, SamplingPolicy, Tally
from jbandit.policies.leaps.safe import MonotoneIndex
from jbandit.policies.leaps.thinning import BetaThinning
from jbandit.policies.private.hybrid import HybridPolicy
from jbandit.pytree import Record, static
from jbandit.random.beta import beta
from jbandit.random.binomial import binomial
from jbandit.random.order import Order
from jbandit.random.streams import Rng, Stream
from jbandit.trials.outcomes import OutcomeModel
from jbandit.trials.posteriors import BetaPosterior, NormalPosterior, Posterior

__all__ = [
    "BetaPosterior",
    "BetaThinning",
    "BlockPolicy",
    "Blocks",
    "ContextualPolicy",
    "EliminationPolicy",
    "EpisodicPolicy",
    "Epoch",
    "GaussianBudget",
    "GaussianNoise",
    "HybridPolicy",
    "IndexPolicy",
    "LazyPolicy",
    "LinearPolicy",
    "MonotoneIndex",
    "NormalPosterior",
    "Observation",
    "Order",
    "OutcomeModel",
    "Param",
    "Plan",
    "PlanPolicy",
    "Posterior",
    "Record",
    "Regression",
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

"""The kit for writing a policy or a reward model of your own.

Outside a policy's or a model's own methods, call these inside `with jax.enable_x64(True)`.
"""

from jbandit._jax.branching import when
from jbandit.core.budgets import GaussianBudget, GaussianNoise
from jbandit.core.episodes import Episode, EpisodeTable
from jbandit.core.parameters import Param
from jbandit.core.plan import Plan, Rounds
from jbandit.core.policy import ContextualPolicy, Federated, PlanPolicy, Stopping, Verdict
from jbandit.core.setting import Observation, Setting, Support
from jbandit.core.spaces import ActionTable, ArmSet, Feedback, OneArm, Ranking, Space
from jbandit.numerics.divergences import d_epsilon, d_epsilon_upper, kl, kl_upper
from jbandit.numerics.logarithms import ln, log2
from jbandit.policies.bases.blocks import BlockPolicy, Blocks, EpisodicPolicy, LazyPolicy
from jbandit.policies.bases.epochs import EliminationPolicy, Epoch
from jbandit.policies.bases.linear import LinearPolicy, Regression
from jbandit.policies.bases.mdp import MDPPolicy, Visits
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
    "ActionTable",
    "ArmSet",
    "BetaPosterior",
    "BetaThinning",
    "BlockPolicy",
    "Blocks",
    "ContextualPolicy",
    "EliminationPolicy",
    "Episode",
    "EpisodeTable",
    "EpisodicPolicy",
    "Epoch",
    "Federated",
    "Feedback",
    "GaussianBudget",
    "GaussianNoise",
    "HybridPolicy",
    "IndexPolicy",
    "LazyPolicy",
    "LinearPolicy",
    "MDPPolicy",
    "MonotoneIndex",
    "NormalPosterior",
    "Observation",
    "OneArm",
    "Order",
    "OutcomeModel",
    "Param",
    "Plan",
    "PlanPolicy",
    "Posterior",
    "Ranking",
    "Record",
    "Regression",
    "Rng",
    "Rounds",
    "SamplingPolicy",
    "Setting",
    "Space",
    "Stopping",
    "Stream",
    "Support",
    "Tally",
    "Verdict",
    "Visits",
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

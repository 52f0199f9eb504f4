"""The built-in policies by their names on the command line."""

from types import MappingProxyType

from jbandit.core.protocol import Policy
from jbandit.policies.adversarial import EXP3, DPEXP3Lap, TsallisINF
from jbandit.policies.baselines import MOSS, DiscountedUCB, EqualAllocation, GaussianThompson
from jbandit.policies.classic import FTL, UCB1, Elimination, Thompson
from jbandit.policies.dp_se import DPSE
from jbandit.policies.episodic import DPIMED, DPKLUCB, AdaCUCB, AdaPKLUCB, AdaPUCB
from jbandit.policies.ftnl import FTNL, NaiveFTNL
from jbandit.policies.gradient import Gradient
from jbandit.policies.graph import TSN, UCBN, UCBNE, AlphaElimination, TSMaxN, UCBMaxN
from jbandit.policies.hosted import DPKLUCBN
from jbandit.policies.hybrid import DPTS, HybridUCB
from jbandit.policies.kl import IMED, KLUCB
from jbandit.policies.lazy import AnytimeLazyUCB, LazyDPTS
from jbandit.policies.local import LDPKLUCB, LDPTS, LDPUCB, LDPUCBLaplace
from jbandit.policies.paced import PacedIMED
from jbandit.policies.private_graph import DPUCBN, LazyUCBN
from jbandit.policies.top_two import DPTopTwo
from jbandit.policies.trials.bayesian import BayesianTrial
from jbandit.policies.two_level import (
    DPTwoLevelElimination,
    NestedUCB,
    TwoLevelElimination,
    TwoLevelUCB,
)

_ALL: tuple[type[Policy], ...] = (
    *(UCB1, Thompson, Elimination, KLUCB, IMED, Gradient, EqualAllocation),
    *(MOSS, GaussianThompson, DiscountedUCB, EXP3, TsallisINF),
    *(AnytimeLazyUCB, HybridUCB, DPSE, AdaPUCB, AdaPKLUCB, LazyDPTS, DPTS, DPKLUCB, DPIMED),
    *(PacedIMED, AdaCUCB),
    *(LDPUCB, LDPTS, LDPKLUCB, LDPUCBLaplace, DPEXP3Lap),
    *(DPTopTwo, BayesianTrial),
    *(FTL, FTNL, NaiveFTNL),
    *(UCBN, UCBNE, UCBMaxN, TSN, TSMaxN, AlphaElimination, DPUCBN, LazyUCBN, DPKLUCBN),
    *(TwoLevelElimination, DPTwoLevelElimination, TwoLevelUCB, NestedUCB),
)

POLICIES = MappingProxyType({policy.name: policy for policy in _ALL})
"""The class of every built-in policy, by its name on the command line."""

from . import bounds as bounds, parts as parts, plot as plot, privacy as privacy
from .auditing.audit import audit as audit
from .auditing.ledger import ledger as ledger
from .auditing.ledger_report import LedgerReport as LedgerReport
from .auditing.report import AuditReport as AuditReport
from .core.errors import InputError as InputError
from .core.guarantee import Guarantee as Guarantee
from .core.parameters import PerArm as PerArm
from .core.protocol import Policy as Policy
from .engine.agent import Agent as Agent
from .engine.learner import Learner as Learner
from .engine.recording import Recording as Recording, View as View
from .engine.rollout import Trace as Trace, rollout as rollout
from .planning import (
    Calibration as Calibration,
    Sizing as Sizing,
    calibrate as calibrate,
    size_for_power as size_for_power,
)
from .policies.adversarial import EXP3 as EXP3, DPEXP3Lap as DPEXP3Lap, TsallisINF as TsallisINF
from .policies.baselines import (
    MOSS as MOSS,
    DiscountedUCB as DiscountedUCB,
    EqualAllocation as EqualAllocation,
    GaussianThompson as GaussianThompson,
)
from .policies.catalogue import POLICIES as POLICIES
from .policies.classic import (
    FTL as FTL,
    UCB1 as UCB1,
    Elimination as Elimination,
    Thompson as Thompson,
)
from .policies.dp_se import DPSE as DPSE
from .policies.episodic import (
    DPIMED as DPIMED,
    DPKLUCB as DPKLUCB,
    AdaCUCB as AdaCUCB,
    AdaPKLUCB as AdaPKLUCB,
    AdaPUCB as AdaPUCB,
)
from .policies.ftnl import FTNL as FTNL, NaiveFTNL as NaiveFTNL
from .policies.gradient import Gradient as Gradient
from .policies.graph import (
    TSN as TSN,
    UCBN as UCBN,
    UCBNE as UCBNE,
    AlphaElimination as AlphaElimination,
    TSMaxN as TSMaxN,
    UCBMaxN as UCBMaxN,
)
from .policies.held import Held as Held
from .policies.hosted import DPKLUCBN as DPKLUCBN
from .policies.hybrid import DPTS as DPTS, HybridUCB as HybridUCB
from .policies.kl import IMED as IMED, KLUCB as KLUCB
from .policies.lazy import AnytimeLazyUCB as AnytimeLazyUCB, LazyDPTS as LazyDPTS
from .policies.local import (
    LDPKLUCB as LDPKLUCB,
    LDPTS as LDPTS,
    LDPUCB as LDPUCB,
    LDPUCBLaplace as LDPUCBLaplace,
    LocallyPrivate as LocallyPrivate,
)
from .policies.paced import PacedIMED as PacedIMED
from .policies.private_graph import DPUCBN as DPUCBN, LazyUCBN as LazyUCBN
from .policies.scheduled import BurnIn as BurnIn, Delayed as Delayed
from .policies.top_two import DPTopTwo as DPTopTwo
from .policies.trials.bayesian import BayesianTrial as BayesianTrial
from .policies.two_level import (
    DPTwoLevelElimination as DPTwoLevelElimination,
    NestedUCB as NestedUCB,
    TwoLevelElimination as TwoLevelElimination,
    TwoLevelUCB as TwoLevelUCB,
)
from .problems.changing import Changing as Changing, Switching as Switching
from .problems.gaussian import Clipped as Clipped, Gaussian as Gaussian
from .problems.problem import Problem as Problem
from .problems.recorded import Log as Log, Table as Table
from .problems.rewards import (
    Bernoulli as Bernoulli,
    Beta as Beta,
    Prior as Prior,
    Rewards as Rewards,
)
from .readers.graphs import read_graph as read_graph
from .readers.logs import read_log as read_log
from .readers.means import read_means as read_means
from .readers.tables import read_table as read_table
from .results.join import concat as concat
from .results.result import Result as Result, load as load
from .results.statistics import Estimate as Estimate
from .simulation.simulate import simulate as simulate

__version__: str

from . import bounds as bounds, parts as parts, plot as plot, privacy as privacy
from .auditing.empirical.audit import audit as audit
from .auditing.empirical.report import AuditReport as AuditReport
from .auditing.ledger.count import ledger as ledger
from .auditing.ledger.report import LedgerReport as LedgerReport
from .catalogue import POLICIES as POLICIES
from .core.environment import Environment as Environment
from .core.parameters import PerArm as PerArm, PerLook as PerLook
from .core.policy import Policy as Policy
from .core.sweeps import Together as Together
from .engine.recording import Recording as Recording, View as View
from .environments.changing import Changing as Changing, Switching as Switching
from .environments.classification import Classification as Classification
from .environments.corrupted import Corrupted as Corrupted
from .environments.data import Log as Log, Table as Table
from .environments.gaussian import Clipped as Clipped, Gaussian as Gaussian
from .environments.heavy import Pareto as Pareto, Student as Student
from .environments.linear import Linear as Linear
from .environments.mdp import MDP as MDP, RiverSwim as RiverSwim
from .environments.oracles import Paths as Paths, SpanningTrees as SpanningTrees
from .environments.problem import Problem as Problem
from .environments.ratings import Ratings as Ratings
from .environments.rewards import (
    Bernoulli as Bernoulli,
    Beta as Beta,
    Prior as Prior,
    Rewards as Rewards,
)
from .environments.samplers import Planted as Planted, Sphere as Sphere
from .environments.sets import Cascade as Cascade, Sets as Sets
from .environments.turns import Returning as Returning, Silos as Silos
from .errors import InputError as InputError
from .policies.adversarial import EXP3 as EXP3, DPEXP3Lap as DPEXP3Lap, TsallisINF as TsallisINF
from .policies.graph.classic import (
    TSN as TSN,
    UCBN as UCBN,
    UCBNE as UCBNE,
    AlphaElimination as AlphaElimination,
    TSMaxN as TSMaxN,
    UCBMaxN as UCBMaxN,
)
from .policies.graph.hosted import DPKLUCBN as DPKLUCBN
from .policies.graph.private import DPUCBN as DPUCBN, LazyUCBN as LazyUCBN
from .policies.linear.classic import (
    OFUL as OFUL,
    LinGreedy as LinGreedy,
    LinTS as LinTS,
    LinUCB as LinUCB,
    RarelySwitchingOFUL as RarelySwitchingOFUL,
    SquareCB as SquareCB,
)
from .policies.linear.elimination import PhasedElimination as PhasedElimination
from .policies.linear.federated import FedLinTS as FedLinTS, FedLinUCB as FedLinUCB
from .policies.linear.logistic import (
    LocalSGD as LocalSGD,
    LogisticTS as LogisticTS,
    LogisticUCB as LogisticUCB,
)
from .policies.linear.private import PrivateLinTS as PrivateLinTS, PrivateLinUCB as PrivateLinUCB
from .policies.linear.published import (
    AdaCOFUL as AdaCOFUL,
    JointLinUCB as JointLinUCB,
    LocalLinUCB as LocalLinUCB,
)
from .policies.mdp.classic import PSRL as PSRL, UCBVI as UCBVI
from .policies.mdp.private import PrivatePSRL as PrivatePSRL, PrivateUCBVI as PrivateUCBVI
from .policies.neural import NeuralLinear as NeuralLinear
from .policies.private.distributed import DistDPSE as DistDPSE
from .policies.private.dp_se import DPSE as DPSE
from .policies.private.episodic import (
    DPIMED as DPIMED,
    DPKLUCB as DPKLUCB,
    AdaCUCB as AdaCUCB,
    AdaPKLUCB as AdaPKLUCB,
    AdaPUCB as AdaPUCB,
    PacedIMED as PacedIMED,
)
from .policies.private.ftnl import FTNL as FTNL, NaiveFTNL as NaiveFTNL
from .policies.private.hybrid import DPTS as DPTS, HybridUCB as HybridUCB
from .policies.private.lazy import AnytimeLazyUCB as AnytimeLazyUCB, LazyDPTS as LazyDPTS
from .policies.private.local import (
    LDPKLUCB as LDPKLUCB,
    LDPTS as LDPTS,
    LDPUCB as LDPUCB,
    LDPUCBLaplace as LDPUCBLaplace,
)
from .policies.private.robust import DPRobustSE as DPRobustSE
from .policies.private.top_two import DPTopTwo as DPTopTwo
from .policies.sets.batched import (
    DPCascadeKLUCB as DPCascadeKLUCB,
    DPCombKLUCB as DPCombKLUCB,
    LDPCascadeKLUCB as LDPCascadeKLUCB,
)
from .policies.sets.published import CUCBDP as CUCBDP, CUCBLDP as CUCBLDP, LazyCUCB as LazyCUCB
from .policies.stochastic.baselines import (
    MOSS as MOSS,
    DiscountedUCB as DiscountedUCB,
    EqualAllocation as EqualAllocation,
    GaussianThompson as GaussianThompson,
)
from .policies.stochastic.classic import (
    FTL as FTL,
    IMED as IMED,
    KLUCB as KLUCB,
    UCB1 as UCB1,
    Elimination as Elimination,
    Thompson as Thompson,
)
from .policies.stochastic.gradient import Gradient as Gradient
from .policies.two_level import (
    DPTwoLevelElimination as DPTwoLevelElimination,
    NestedUCB as NestedUCB,
    TwoLevelElimination as TwoLevelElimination,
    TwoLevelUCB as TwoLevelUCB,
)
from .policies.wrappers.disjoint import Disjoint as Disjoint
from .policies.wrappers.held import Held as Held
from .policies.wrappers.local import LocallyPrivate as LocallyPrivate
from .policies.wrappers.per_person import PerPerson as PerPerson
from .policies.wrappers.scheduled import BurnIn as BurnIn, Delayed as Delayed
from .privacy.guarantee import Guarantee as Guarantee
from .readers.features import (
    read_classification as read_classification,
    read_ratings as read_ratings,
)
from .readers.graphs import read_graph as read_graph
from .readers.logs import read_log as read_log
from .readers.means import read_means as read_means
from .readers.tables import read_table as read_table
from .results.join import concat as concat
from .results.measures import Above as Above, Mean as Mean, Quantile as Quantile
from .results.result import Result as Result, load as load
from .results.statistics import Estimate as Estimate
from .simulation.simulate import simulate as simulate
from .stepping.agent import Agent as Agent
from .stepping.learner import Learner as Learner
from .stepping.rollout import Trace as Trace, rollout as rollout
from .studies.evaluation import Evaluation as Evaluation, evaluate as evaluate
from .studies.precision import simulate_until as simulate_until
from .studies.tuning import Tuning as Tuning, tune as tune
from .studies.warm import WarmStart as WarmStart
from .studies.worst_cases import WorstCase as WorstCase, worst_case as worst_case
from .trials.design import BayesianTrial as BayesianTrial
from .trials.planning import (
    Calibration as Calibration,
    Sizing as Sizing,
    calibrate as calibrate,
    size_for_power as size_for_power,
)

__version__: str

"""What every policy must do. One that joins `POLICIES` needs a transcription to pass."""

import dataclasses
import math
import re

import jax
import networkx as nx
import numpy as np
import pytest
from scipy import stats

import jbandit as jb
from experiments.common import budget_of
from jbandit import parts
from jbandit.core.policy import abilities
from jbandit.core.sweeps import Sweep
from jbandit.engine.engines import LEAP, ROUNDS, play_through
from jbandit.engine.lanes import Lanes
from jbandit.environments.fixed import FixedArms
from jbandit.policies.wrappers.local import LocalPolicy
from jbandit.random.streams import Stream
from jbandit.simulation import tiles
from jbandit.simulation.driver import Driver
from tests.transcriptions import World, transcribed_pulls

ROWS, SEED = 14_000, 11
EPSILONS = [0.6, 40, math.inf]
GRAPH = nx.Graph([(0, 1), (1, 2), (0, 2), (2, 3), (3, 4)])
GRAPH.add_node(5)
GROUPS = [[0, 1, 2], [3, 4], [5]]
# Rewards of 0, 1 and in between, in 64ths so that every sum is exact.
TABLE = np.random.default_rng(5).normal([0.3, 0.85, 0.1, 0.7, 0.45, 0.6], 0.3, (ROWS, 6))
TABLE = (TABLE.clip(0, 1) * 64).round() / 64

# These two, and the policies for other actions, have their checks beside their problems'.
ELSEWHERE = {"bayesian-trial", "neural-linear"}
SINGLE = [name for name, kind in jb.POLICIES.items() if parts.OneArm in kind.action_spaces]
CASES = {name: (name, {}) for name in SINGLE if name not in ELSEWHERE} | {
    "paced-imed-caution": ("paced-imed", {"caution": 1.5}),
    "dp-se-risk": ("dp-se", {"risk": 0.9}),
    "ftnl-as-printed": ("ftnl", {"as_printed": True}),
    "dp-ucb-n-as-printed": ("dp-ucb-n", {"as_printed": True}),
    "hybrid-ucb-as-printed": ("hybrid-ucb", {"as_printed": True}),
    "lazy-ucb-n-by-arms": ("lazy-ucb-n", {"noise": "arms"}),
    "dp-robust-se-low": ("dp-robust-se", {"moment": 0.02, "order": 1.9}),
    "adap-ucb-alpha": ("adap-ucb", {"alpha": 1.2}),
    "dp-imed-batches": ("dp-imed", {"first_batch": 3, "growth": 1.3}),
}


@dataclasses.dataclass
class Case:
    name: str
    options: dict

    @property
    def kind(self):
        return jb.POLICIES[self.name]

    @property
    def budget(self):
        return next(iter(budget_of(self.kind)), None)

    @property
    def private(self):
        return self.budget is not None

    @property
    def overspends_by(self):
        printed = {"ftnl": 2, "dp-ucb-n": 3 / 2, "hybrid-ucb": 1.5}  # the largest clique has 3 arms
        return printed[self.name] if "as_printed" in self.options else 1

    def at(self, value):
        return {self.budget: value} if self.private else {}

    @property
    def horizon(self):
        long = self.kind.leaps() or "moment" in self.options
        return ROWS if long else 2500 if "elimination" in self.name else 700

    @property
    def leap(self):
        return abilities(self.policy()).leap

    @property
    def engines(self):
        return [ROUNDS, LEAP] if self.leap else [ROUNDS]

    @property
    def structure(self):
        return {"graph": {"graph": GRAPH}, "groups": {"groups": GROUPS}}.get(self.kind.feedback, {})

    def policy(self, epsilon=EPSILONS):
        return self.kind(*[epsilon] * self.private, **self.options)

    def problem(self, table=TABLE):
        full = self.kind.feedback == "full"
        return jb.Problem(jb.Table(table), full_information=full, **self.structure)

    def play(self, epsilon=EPSILONS, table=TABLE, **request):
        defaults = {"horizon": self.horizon, "runs": 2, "seed": SEED, "engine": "rounds"}
        policy, problem = self.policy(epsilon), self.problem(table)
        (data,) = jb.simulate(policy, problem, record_pulls=True, **defaults | request).values()
        return data


# Some checks rest on the base class and the feedback, and not on the formula.
BASES = [parts.EpisodicPolicy, parts.LazyPolicy, parts.HybridPolicy, parts.BlockPolicy]
BASES += [parts.IndexPolicy, parts.SamplingPolicy, parts.EliminationPolicy, LocalPolicy]


def base_of(case):
    kind, options = jb.POLICIES[CASES[case][0]], CASES[case][1]
    own = next(base for base in kind.__mro__ if "update" in vars(base))
    return next((b for b in BASES if issubclass(kind, b)), own), kind.feedback, "risk" in options


ONE_OF_EACH_BASE = {base_of(case): case for case in reversed(CASES)}.values()
of_each_base = pytest.mark.parametrize("case", sorted(ONE_OF_EACH_BASE), indirect=True)


@pytest.fixture(scope="module", params=CASES)
def case(request):
    """Tiles are two lanes wide, so that a policy's tests share their compilations."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiles, "tile_width", lambda *_: 2)
        yield Case(*CASES[request.param])


@pytest.fixture(scope="module")
def played(case):
    return case.play()


def test_pulls_what_a_plain_transcription_pulls(case, played):
    neighbours = [[i, *GRAPH[i]] for i in range(6)]
    for number, epsilon in enumerate(EPSILONS if case.private else [None, None]):
        run = number % 2
        world = World(TABLE, case.horizon, SEED, run, neighbours=neighbours, groups=GROUPS)
        parameters = case.options | case.at(epsilon)
        ours = played.choices.sel(run=run, **case.at(epsilon))
        np.testing.assert_array_equal(ours, transcribed_pulls(case.name, world, **parameters))


def test_counts_and_regret_follow_from_the_pulls(case, played):
    means = TABLE[: case.horizon].mean(axis=0)
    choices = played.choices.values
    np.testing.assert_array_equal(played.pulls, np.eye(7, 6, dtype=int)[choices].sum(axis=-2))
    regret = np.append(means.max() - means, 0)[choices].cumsum(axis=-1)[
        ..., played["round"].values - 1
    ]
    np.testing.assert_allclose(played.regret, regret, rtol=1e-9)


@pytest.mark.slow
def test_leaps_to_the_same_pulls_or_refuses_to(case, played):
    """Those that leap only in distribution are in test_leaps.py."""
    if case.leap is None or case.leap.accepts is jb.parts.Support.COINS:
        with pytest.raises(jb.InputError, match="cannot leap"):
            case.play(engine="leap")
    elif case.leap.same_pulls:
        np.testing.assert_array_equal(case.play(engine="leap").choices, played.choices)


def test_a_run_ignores_the_rest_of_the_request_and_nothing_recompiles(case, played, compilations):
    alone = case.play(epsilon=[7.0, 40], runs=range(1, 4))
    choice = {"run": 1} | case.at(40)
    np.testing.assert_array_equal(alone.choices.sel(choice), played.choices.sel(choice))
    assert compilations == []


@pytest.mark.slow
@of_each_base
def test_stepping_by_hand_pulls_the_same(case, played):
    agent = jb.Agent(
        case.policy(40), arms=6, horizon=case.horizon, seed=SEED, run=1, **case.structure
    )
    pulls = []
    for row in TABLE[:300]:
        pulls.append(agent.select())
        agent.update(row)
    choice = {"run": 1} | case.at(40)
    np.testing.assert_array_equal(pulls, played.choices.sel(choice)[:300])


@pytest.mark.slow
@of_each_base
def test_a_rollout_under_a_32_bit_vmap_pulls_the_same(case, played):
    def pulls(epsilon, run):
        engine = "leap" if case.kind.leaps() and case.leap.accepts else "rounds"  # not coins alone
        request = {"horizon": case.horizon, "engine": engine}
        return jb.rollout(case.policy(epsilon), case.problem(), SEED, run, **request).pulls[-1]

    found = jax.jit(jax.vmap(pulls))(np.array([40, math.inf], np.float32), np.arange(2))
    choices = case.at(40), case.at(math.inf)
    expected = [played.pulls.sel(run=run, **choice) for run, choice in enumerate(choices)]
    np.testing.assert_array_equal(found, expected)


def test_ties_favour_no_arm(case):
    """With equal rewards, arms 0 and 1 differ in nothing but their position."""
    data = case.play(epsilon=math.inf, table=np.ones_like(TABLE), horizon=70, runs=120)
    first = [next((arm for arm in run if arm < 2), None) for run in data.choices.values.tolist()]
    assert first.count(0) + first.count(1) >= 20
    assert stats.binomtest(first.count(0), first.count(0) + first.count(1)).pvalue > 1e-4


def test_fewer_rounds_than_arms(case, monkeypatch):
    # Rows of checkpoints as long as the other tests' save a compilation.
    monkeypatch.setattr(Driver, "of", lambda backend, *_: Driver(backend, 128))
    data = case.play(horizon=3)
    assert (data.pulls.sum("arm") == 3).all()
    assert np.isfinite(data.regret).all()


def test_reports_its_guarantee(case, played):
    expected = np.multiply(EPSILONS, case.overspends_by) if case.private else math.inf
    np.testing.assert_array_equal(played[f"guarantee_{case.budget or 'epsilon'}"], expected)
    central = "joint" if re.match("j?dp-lin", case.name) else "global"
    central = {"dist": "shuffle", "fed": "silo"}.get(case.name.split("-")[0], central)
    assert played.attrs["notion"] == ("local" if re.match("ldp|dp-exp3", case.name) else central)


@pytest.mark.slow
def test_spends_just_what_it_claims(case):
    """Those with contexts are in tests/contexts."""
    if case.private and not issubclass(case.kind, parts.LinearPolicy):
        in_epochs = case.kind.feedback == "groups" or issubclass(case.kind, parts.EliminationPolicy)
        horizon = None if in_epochs else 200
        report = jb.ledger(case.policy(0.6), arms=6, horizon=horizon, **case.structure)
        assert not report.unexplained
        # No neighbourhood holds all six arms, so there alone the analysis is not tight.
        tightness = 4 / 6 if case.options == {"noise": "arms"} else 1
        spent = report.rho_spent if case.budget == "rho" else report.epsilon_spent
        assert spent == pytest.approx(0.6 * case.overspends_by * tightness)
    elif not case.private:
        assert (
            jb.Agent(case.policy(), arms=6, horizon=9, **case.structure).guarantee.rho == math.inf
        )


@pytest.mark.slow
@of_each_base
def test_lowers_for_cuda_with_nothing_on_the_host(case, x64):
    policy = Sweep.of(case.policy(1.0)).take(np.zeros(2, int))
    problem = case.problem()
    setting = problem.setting_for(case.policy(1.0), 100)
    batch = Lanes(
        policy, np.arange(2), Stream.from_seed(0), setting, FixedArms(jb.Bernoulli(TABLE[0]))
    ).on("gpu")
    checkpoints = np.array([10, 100])
    for engine in case.engines:
        export = jax.export.export(play_through, platforms=["cuda"])
        text = export(engine, batch, checkpoints, checkpoints[-1]).mlir_module()
        assert "stablehlo.while" in text
        assert not any(word in text for word in ("callback", "infeed", "outfeed", "stablehlo.send"))


@pytest.mark.slow
@of_each_base
def test_one_arm(case):
    structure = {"graph": {"cliques": [1]}, "groups": {"groups": [1]}}.get(case.kind.feedback, {})
    agent = jb.Agent(case.policy(1.0), arms=1, horizon=200, **structure)
    for _ in range(200):
        if not agent.conclusion:
            assert agent.select() == 0
            agent.update([0.5])

"""Sets of arms and cascades: the problems, their oracles, and what is refused."""

import itertools
import math

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import jbandit as jb
from experiments.common import budget_of
from jbandit.cli import main
from jbandit.parts import ArmSet, IndexPolicy, Order, Param, Ranking, static
from jbandit.privacy import laplace

MEANS = jb.Bernoulli([0.9, 0.2, 0.7, 0.4])
TREES = nx.wheel_graph(5)
ROUTES = nx.DiGraph(["ab", "sa", "bt", "st", "at", "sb", "ax", "ys", "tz"])


def edges_of(graph, chosen):
    return sorted(list(graph.edges).index(edge) for edge in chosen)


FAMILIES = {
    "trees": (
        jb.SpanningTrees(TREES),
        [
            edges_of(TREES, x)
            for x in itertools.combinations(TREES.edges, 4)
            if nx.is_tree(nx.Graph(x))
        ],
    ),
    "paths": (
        jb.Paths(ROUTES, "s", "t"),
        [edges_of(ROUTES, x) for x in nx.all_simple_edge_paths(ROUTES, "s", "t")],
    ),
    "listed": (
        jb.Sets(MEANS, allowed=[[0], [1, 3], [3, 2, 1]]).action_space(),
        [[0], [1, 3], [1, 2, 3]],
    ),
    "any three": (ArmSet(6, 3), list(map(list, itertools.combinations(range(6), 3)))),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_an_oracle_finds_the_best_set_and_knows_the_allowed_ones(name, x64):
    (space, sets), rng = FAMILIES[name], np.random.default_rng(0)
    scores = rng.normal(size=(200, space.arms))
    for row, found in zip(scores, jax.jit(jax.vmap(space.highest))(scores).tolist(), strict=True):
        assert sorted(set(found) - {-1}) == max(sets, key=lambda arms: row[arms].sum())
    every = np.array(list(itertools.product(range(-1, space.arms + 1), repeat=space.size)))
    valid = [sorted(arm for arm in arms if arm != -1) in sets for arms in every.tolist()]
    assert jax.jit(jax.vmap(space.holds))(every).tolist() == valid


@pytest.mark.parametrize(("arms", "count"), [(7, 3), (130, 20)])
@settings(max_examples=20)
@given(data=st.data())
def test_the_top_arms_are_in_order_of_value_and_then_of_lot(arms, count, data):
    values = st.sampled_from([-math.inf, -1.0, 0.0, 0.5, 0.5 + 2**-53, math.inf])
    values = np.array(data.draw(st.lists(values, min_size=arms, max_size=arms)))
    lots = np.random.default_rng(arms).permutation(arms)
    with jax.enable_x64(True):
        found = jax.jit(Order.top, static_argnums=2)(
            Order(lots << 20 | np.arange(arms)), values, count
        )
    assert found.tolist() == np.lexsort((lots, -values))[:count].tolist()


class Always(jb.Policy):
    action: tuple = static()
    action_spaces = (ArmSet, Ranking)

    def init(self, setting, rng):
        return jb.parts.Tally.start(setting, rng)

    def select(self, state, t, rng):
        return jnp.array(self.action)

    def update(self, state, observation, rng):
        return state.add(observation.counts, observation.sums)


def test_regret_is_against_the_best_set_and_exact():
    problems = {"two": jb.Sets(MEANS, 2), "listed": jb.Sets(MEANS, allowed=[[1, 3], [2]])}
    result = jb.simulate(Always((3, 1)), problems, horizon=1000, runs=2)
    regret = result["Always"].regret.isel(run=0)
    np.testing.assert_allclose(regret, np.outer([1.0, 0.1], regret["round"]))
    assert result["Always"].means.values.tolist() == [MEANS.means.tolist()] * 2
    # One unseen run could lose up to 2 in each round.
    chance = 1 - 0.05 ** (1 / 2)
    np.testing.assert_allclose(result.summary().unseen, chance * (2000 - np.array([1000, 100])))


def test_a_cascade_shows_the_arms_down_to_the_click():
    rounds, trace = 20_000, jb.rollout(Always((3, 2, 1)), jb.Cascade(MEANS, 3), 0, horizon=20_000)
    views = np.array([0, 0.6 * 0.3, 0.6, 1])
    for found, chance in ((trace.state.counts, views), (trace.state.sums, views * MEANS.means)):
        assert (abs(np.asarray(found) / rounds - chance) <= 4 * (chance / rounds) ** 0.5).all()
    assert float(trace.regret[0]) == pytest.approx(rounds * 0.6 * 0.3 * (0.8 - 0.1))


@pytest.mark.slow
def test_regret_on_a_table_and_under_changing_means():
    rows = np.random.default_rng(0).integers(0, 5, (50, 4)) / 4
    trace = jb.rollout(Always((3, 1)), jb.Sets(jb.Table(rows), 2), 0, horizon=30)
    sums = rows[:30].sum(axis=0)
    lost = np.sort(sums)[2:].sum() - sums[[1, 3]].sum()
    np.testing.assert_allclose([trace.regret, trace.external_regret], lost)
    switching = jb.Switching({1: [1, 1, 0, 0], 11: [0, 1, 0, 1]})
    trace = jb.rollout(Always((3, 1)), jb.Sets(switching, 2), 0, horizon=30)
    np.testing.assert_allclose([trace.regret, trace.dynamic_regret], [[0], [10]], atol=1e-12)


def test_edges_are_matched_by_name():
    means = {("c", "a"): 0.1, "b-c": 0.9, ("a", "b"): 0.8}
    problem = jb.Sets(jb.Bernoulli(means), oracle=jb.SpanningTrees(nx.cycle_graph("abc")))
    assert problem.action_space().ends == ((0, 2), (1, 2), (0, 1))
    paths = jb.Paths(nx.DiGraph(["sa", "at"]), "s", "t")
    assert jb.Sets(jb.Bernoulli([0, 1]), oracle=paths).names == ("s-a", "a-t")
    with pytest.raises(jb.InputError, match="'t-a' are no edges"):
        jb.Sets(jb.Bernoulli({"s-a": 0, "t-a": 1}), oracle=paths)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "Sets takes choose="),
        ({"choose": 5}, "size of a set is 5"),
        ({"choose": 2, "allowed": [[0, 1]]}, "Sets takes choose="),
        ({"allowed": [[0, 0]]}, "an arm twice"),
        ({"allowed": [[0, 4]]}, "lists '4'"),
        ({"allowed": [[]]}, "some arms"),
        ({"allowed": itertools.combinations(range(10**4), 3)}, "give an oracle"),
        ({"choose": 2, "oracle": lambda x: x.argsort()[:3]}, r"positions of 2 arms.*\(3,\)"),
        ({"choose": 2, "oracle": lambda x: x.argmax().repeat(2)}, "no set of 2 distinct arms"),
        ({"choose": 2, "oracle": lambda x: np.sort(x)[:2]}, "written in JAX"),
        ({"choose": 4, "oracle": lambda x: x > 0}, "not a flag"),
        ({"oracle": jb.SpanningTrees(TREES)}, "oracle has 8 arms"),
    ],
)
def test_bad_sets_are_refused(options, cause):
    with pytest.raises(jb.InputError, match=cause):
        jb.Sets(MEANS, **options)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: jb.SpanningTrees(nx.Graph(["ab", "cd"])), "connected"),
        (lambda: jb.SpanningTrees(ROUTES), "undirected"),
        (lambda: jb.Paths(nx.DiGraph(["ab", "ba"]), "a", "b"), "no cycles"),
        (lambda: jb.Paths(ROUTES, "t", "s"), "no path leads"),
        (lambda: jb.Paths(ROUTES, "s", "q"), "no node 'q'"),
        (lambda: jb.Cascade(jb.Gaussian([0, 1]), 1), "chances of a click"),
        (lambda: jb.Sets(jb.Sets(MEANS, 2), 2), "single arms"),
        (
            lambda: jb.Silos([jb.Sets(MEANS, allowed=[[0, x]]) for x in (1, 2)]),
            "same arms and actions",
        ),
    ],
)
def test_bad_graphs_and_rewards_are_refused(make, cause):
    with pytest.raises(jb.InputError, match=cause):
        make()


class OwnNoise(jb.UCB1):
    epsilon: Param

    def select(self, state, t, rng):
        return state.best(laplace(state.means, self.epsilon, rng.noise(t)))


class OwnUpdate(jb.Thompson):
    def update(self, state, observation, rng):
        return state.replace(sums=state.sums.at[observation.arm].add(observation.reward))


def test_no_policy_for_single_arms_plays_sets_and_none_for_sets_plays_a_cascade():
    def plays(policy, problem):
        try:
            return bool(jb.Problem(problem).setting_for(policy, 9))
        except jb.InputError as error:
            assert policy.feedback != "bandit" or "does so privately" in str(error)
            return False

    policies = [kind(**dict.fromkeys(budget_of(kind), 1)) for kind in jb.POLICIES.values()]
    policies += [OwnNoise(1), OwnUpdate(), jb.LocallyPrivate(jb.KLUCB(), 1), jb.Held(jb.UCB1(), 1)]
    policies += [jb.Delayed(jb.DPKLUCB(1)), jb.PerPerson(jb.DPKLUCB(1), 2)]
    plain = {"ucb1", "kl-ucb", "moss", "discounted-ucb", "thompson", "gaussian-ts"}
    assert {x.label for x in policies if plays(x, jb.Sets(MEANS, 2))} == plain | {
        *("cucb-dp", "cucb-ldp", "lazy-cucb", "dp-comb-klucb")
    }
    assert {x.label for x in policies if plays(x, jb.Cascade(MEANS, 2))} == plain | {
        *("dp-cascade-klucb", "ldp-cascade-klucb")
    }


class Greedy(IndexPolicy):
    def index(self, state, t):
        return state.means


@pytest.mark.slow
def test_a_users_index_and_oracle_play_and_a_changed_oracle_is_seen():
    halves = {"cut": 2}

    def one_of_each(scores):
        cut = halves["cut"]
        return jnp.stack([scores[:cut].argmax(), cut + scores[cut:].argmax()])

    problem = jb.Sets(jb.Bernoulli([1, 0, 0, 1]), 2, oracle=one_of_each)
    pulls = jb.simulate(Greedy(), problem, horizon=50, runs=4)["Greedy"].pulls
    assert (pulls == [49, 1, 1, 49]).all()
    halves["cut"] = 1
    assert (jb.simulate(Greedy(), problem, horizon=50, runs=4)["Greedy"].pulls[:, 0] == 50).all()


@pytest.mark.slow
def test_an_action_that_is_not_allowed_is_refused_as_it_is_played():
    def late(scores):
        return jnp.arange(2) * (abs(scores[0] - 1) > 1e-6)  # once arm 0 has paid, it is there twice

    class Unknown(IndexPolicy):
        def index(self, state, t):
            return state.means.at[2].set(jnp.nan)

    listed = jb.Sets(MEANS, allowed=[[0, 1], [2, 3]])
    for policy, problem in (
        (Always((0, 2)), listed),
        (Unknown(), listed),
        (Unknown(), jb.Sets(MEANS, 2)),
        (Greedy(), jb.Sets(jb.Bernoulli([1, 0, 0]), 2, oracle=late)),
    ):
        with pytest.raises(jb.InputError, match="chose an action that is not valid"):
            jb.simulate(policy, problem, horizon=9, runs=2)


@pytest.mark.slow
def test_ties_favour_no_set():
    problem = jb.Sets(jb.Bernoulli([1] * 4), allowed=[[0, 1], [2, 3]])
    first = jb.simulate(Greedy(), problem, horizon=9, runs=1000)["Greedy"].pulls[:, 0] > 1
    assert abs(first.mean() - 0.5) < 4 * 0.5 / 1000**0.5


@pytest.mark.slow
def test_memory_grows_as_the_arms():
    def bytes_on(arms):
        problem = jb.Sets(jb.Bernoulli(np.linspace(0, 1, arms)), 10)
        play = jax.jit(lambda key: jb.rollout(jb.UCB1(), problem, key, horizon=10).regret)
        return play.lower(0).compile().memory_analysis().temp_size_in_bytes

    assert bytes_on(1000) < 4.5 * bytes_on(250) < 2**20


def test_the_lower_bound_is_anantharams():
    means = [0.5, 0.7, 0.3, 0.6, 0.4]
    assert jb.bounds.top_m(means, 1000, 2) / math.log(1000) == pytest.approx(8.998, abs=5e-4)
    assert list(jb.bounds.evaluate(means, 1000, choose=2)) == ["top_m"]


@pytest.mark.slow
def test_results_save_resume_join_plot_and_tune(tmp_path):
    problem, path = jb.Sets(MEANS, 2), tmp_path / "sets.nc"
    request = {"horizon": 200, "runs": 8, "out": path, "resume": True}
    result = jb.simulate(jb.LazyCUCB([1, 2]), problem, **request)
    assert jb.simulate(jb.LazyCUCB([1, 2]), problem, **request).summary().equals(result.summary())
    with pytest.raises(jb.InputError, match="problem"):
        jb.simulate(jb.LazyCUCB([1, 2]), jb.Sets(MEANS, allowed=[[0, 1], [2, 3]]), **request)
    lines = jb.plot.regret(jb.load(path), bounds=["top_m"]).axes[0].lines
    assert jb.bounds.top_m(MEANS.means, 200, 2) in [line.get_ydata()[-1] for line in lines]
    for bound in ("lai_robbins", "minimax"):
        with pytest.raises(jb.InputError, match="does not hold"):
            jb.plot.regret(result, bounds=[bound])
    assert "Lazy-CUCB" in result.to_markdown()
    tuned = jb.tune(jb.LazyCUCB(9), {"width": (0.1, 4)}, problem, horizon=200, runs=200, settings=8)
    assert tuned.ratio.high < 1


@pytest.mark.slow
def test_a_prior_gives_each_run_its_own_best_set():
    prior = jb.Prior(lambda rng: jb.Sets(jb.Bernoulli(rng.uniform(size=4)), 2))
    data = jb.simulate(Always((0, 1)), jb.Problem(prior), horizon=10, runs=20)["Always"]
    means = data.means.values
    lost = np.sort(means)[:, 2:].sum(axis=1) - means[:, :2].sum(axis=1)
    np.testing.assert_allclose(data.regret[:, -1], 10 * lost)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        ("--choose 2", jb.Sets(MEANS, 2)),
        ("--allowed 0+1,2", jb.Sets(MEANS, allowed=[[0, 1], [2]])),
        ("--shown 2", jb.Cascade(MEANS, 2)),
    ],
)
def test_the_command_line_plays_them(flags, problem, tmp_path):
    command = f"run --policy ucb1 --means 0.9,0.2,0.7,0.4 --horizon 99 --runs 4 {flags} --out"
    assert main([*command.split(), str(tmp_path / "a.nc"), "--plot", str(tmp_path / "a.png")]) == 0
    ours = jb.simulate(jb.UCB1(), problem, horizon=99, runs=4)
    assert jb.load(tmp_path / "a.nc").regret.equals(ours.regret)

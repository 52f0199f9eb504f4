import networkx as nx
import numpy as np
import pytest

import jbandit as jb
from jbandit.core import setting
from tests.transcriptions import World, transcribed_pulls

TABLE = (np.random.default_rng(1).random((1500, 7)) < np.linspace(0.1, 0.9, 7)).astype(float)
PRIVATE = {"dp-ucb-n", "dp-klucb-n", "lazy-ucb-n"}


def choices(policy, problem, **request):
    request = {"horizon": 1500, "runs": 1, "record_pulls": True} | request
    return next(iter(jb.simulate(policy, problem, **request).values())).choices.values


@pytest.mark.parametrize("name", [n for n, k in jb.POLICIES.items() if k.feedback == "graph"])
@pytest.mark.slow
def test_matches_its_transcription_on_random_graphs(name):
    # Equal numbers of edges and equal largest degrees let the graphs share a compilation.
    graphs = (nx.gnm_random_graph(7, 8, seed) for seed in range(99))
    graphs = [graph for graph in graphs if max(degree for _, degree in graph.degree) == 4][:3]
    parameters = {"epsilon": 20.0} if name in PRIVATE else {}
    problems = [jb.Problem(jb.Table(TABLE), graph=graph) for graph in graphs]
    ours = choices(jb.POLICIES[name](**parameters), problems, engine="rounds")
    for graph, (pulls,) in zip(graphs, ours, strict=True):
        world = World(TABLE, 1500, 0, 0, neighbours=[[i, *graph[i]] for i in range(7)])
        assert pulls.tolist() == transcribed_pulls(name, world, **parameters)


@pytest.mark.parametrize(("graphical", "plain"), [(jb.UCBN, jb.UCB1), (jb.TSN, jb.Thompson)])
def test_without_edges_it_is_the_classic_policy(graphical, plain):
    problem = jb.Problem(jb.Bernoulli([0.6, 0.5, 0.4]), graph=nx.empty_graph(3))
    np.testing.assert_array_equal(choices(graphical(), problem), choices(plain(), problem))


def test_a_bandit_policy_ignores_side_observations():
    rewards = jb.Bernoulli([0.6, 0.5, 0.4])
    alone, joined = jb.Problem(rewards), jb.Problem(rewards, cliques=[3])
    np.testing.assert_array_equal(choices(jb.UCB1(), alone), choices(jb.UCB1(), joined))


def test_a_graph_too_large_for_dense_rows_plays_the_same(monkeypatch):
    def problem():
        return jb.Problem(jb.Table(TABLE), graph=nx.gnm_random_graph(7, 8, 3))

    dense = choices(jb.UCBMaxN(), problem())
    monkeypatch.setattr(setting, "_DENSE_UP_TO", 0)
    assert problem().graph.dense is None
    np.testing.assert_array_equal(choices(jb.UCBMaxN(), problem()), dense)


@pytest.mark.slow
def test_engines_agree_with_very_unequal_cliques():
    table = np.random.default_rng(2).random((6000, 63)) < 0.5
    problem = jb.Problem(jb.Table(table), cliques=[60, 2, 1])
    policy, request = jb.DPUCBN([0.5, 5, 500]), {"horizon": 6000, "runs": 20}
    by_rounds = choices(policy, problem, engine="rounds", **request)
    np.testing.assert_array_equal(choices(policy, problem, engine="leap", **request), by_rounds)

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, strategies as st

import jbandit as jb
from jbandit.environments.arms import clique_partition

FOUR = jb.Bernoulli([0.1, 0.2, 0.3, 0.4])
JOINED = np.array([[1, 1, 1, 0], [1, 1, 1, 0], [1, 1, 1, 0], [0, 0, 0, 1]], bool)


@pytest.mark.parametrize(
    "structure",
    [
        {"graph": nx.Graph([(2, 1), (0, 1), (0, 2)])},
        {"graph": nx.MultiGraph([(0, 1), (1, 0), (1, 2), (2, 0), (3, 3)])},
        {"graph": nx.Graph([(1, 2), (1, 3), (2, 3), (3, 4, {"weight": 0})])},
        {"graph": 2.5 * JOINED},
        {"graph": JOINED.tolist()},
        {"graph": scipy.sparse.coo_matrix(JOINED)},
        {"cliques": [3, 1]},
        {"cliques": [[3], [2, 0, 1]]},
    ],
)
def test_every_form_of_a_graph_is_the_same_graph(structure):
    graph = jb.Problem(FOUR, **structure).graph
    np.testing.assert_array_equal(graph.dense, JOINED)
    np.testing.assert_array_equal(graph.matrix().toarray(), JOINED)


def test_nodes_match_by_name_and_keep_it():
    problem = jb.Problem(jb.Bernoulli({"z": 0.1, "x": 0.2, "y": 0.3}), graph=nx.Graph(["xz"]))
    assert problem.names == ("z", "x", "y")
    assert problem.graph.sizes.tolist() == [2, 2, 1]
    assert jb.Problem(FOUR, graph=nx.Graph([(1, 4)])).names == ("1", "2", "3", "4")


def test_a_matrix_follows_the_numbers_of_numbered_arms():
    means = jb.Bernoulli({"3": 0.1, "0": 0.2, "1": 0.3, "2": 0.4})
    assert jb.Problem(means, graph=JOINED).graph.sizes.tolist() == [1, 3, 3, 3]


@given(st.integers(1, 14), st.floats(0, 1), st.integers(0, 99))
def test_greedy_cliques_are_cliques(nodes, density, seed):
    graph = nx.gnp_random_graph(nodes, density, seed)
    problem = jb.Problem(jb.Bernoulli([0.5] * nodes), graph=graph)
    part = clique_partition(problem.graph, problem.names).part
    assert all(graph.has_edge(i, j) for i in graph for j in range(i) if part[i] == part[j])


def test_groups_in_every_form():
    forms = [
        jb.Problem(jb.Bernoulli([[0.1, 0.2, 0.3], [0.4]])),
        jb.Problem(jb.Bernoulli({"acme": [0.1, 0.2, 0.3], "zeta": {"pill": 0.4}})),
        jb.Problem(FOUR, groups=[3, 1]),
        jb.Problem(FOUR, groups={"acme": [0, 1, 2], "zeta": [3]}),
    ]
    assert [problem.groups.part.tolist() for problem in forms] == [[0, 0, 0, 1]] * 4
    assert forms[1].names == ("acme.0", "acme.1", "acme.2", "pill")
    assert forms[1].group_names == forms[3].group_names == ("acme", "zeta")


@pytest.mark.parametrize(
    ("structure", "cause"),
    [
        ({"graph": nx.DiGraph([(0, 1)])}, "to_undirected"),
        ({"graph": np.triu(JOINED)}, "not symmetric"),
        ({"graph": np.eye(3)}, "there are 4 arms"),
        ({"graph": nx.Graph([(0, 9)])}, "no mean: '9'"),
        ({"graph": nx.Graph([(1, 2)])}, "could start at 0 or 1"),
        ({"graph": "edges.csv"}, "read_graph"),
        ({"groups": [4, 0]}, "group '1' is empty"),
        ({"groups": [2, 1]}, "add up to 3, not to 4"),
        ({"groups": [[0, 1], [1, 2, 3]]}, "'1' is listed twice"),
        ({"groups": [[0, 1], [2]]}, "none holds '3'"),
        ({"groups": [2, 2], "cliques": [2, 2]}, "one kind of feedback"),
    ],
)
def test_mistakes(structure, cause):
    with pytest.raises(jb.InputError, match=cause):
        jb.Problem(FOUR, **structure)


def test_an_empty_nested_group_is_refused():
    with pytest.raises(jb.InputError, match="group '1' is empty"):
        jb.Bernoulli([[0.5], []])


def test_a_given_partition_is_checked_against_the_graph():
    problem = jb.Problem(FOUR, cliques=[3, 1])
    assert problem.setting_for(jb.DPUCBN(1, cliques=[2, 1, 1]), 10).cliques.count == 3
    with pytest.raises(jb.InputError, match="'2' and '3' share a clique, but not an edge"):
        problem.setting_for(jb.DPUCBN(1, cliques=[2, 2]), 10)

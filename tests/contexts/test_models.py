"""Logistic and neural models, a model for each arm, and whole tables of rewards."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import jbandit as jb
from experiments.common import wheel
from jbandit.cli import main
from jbandit.parts import Stream, Support
from jbandit.privacy import hemisphere
from tests.contexts.recorded import ARMS, ROUNDS, SEED, TABLES, Recorded, choices
from tests.transcriptions import World, models, transcribed_pulls


class Clicks(Recorded):
    support = Support.COINS


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("logistic-ts", {"width": 0.7, "ridge": 0.5}),
        ("logistic-ucb", {"width": 0.7, "ridge": 0.5}),
        ("ldp-sgd", {"epsilon": 2, "learning_rate": 3, "norm": 2}),
    ],
)
def test_a_logistic_policy_pulls_what_its_transcription_pulls(name, parameters):
    table = Clicks(TABLES["shared"].contexts, 1.0 * (TABLES["shared"].rewards > 0))
    world = World(table.rewards, ROUNDS, SEED, 1, contexts=table.contexts)
    found = choices(jb.POLICIES[name](**parameters), table)[1]
    np.testing.assert_array_equal(found, transcribed_pulls(name, world, **parameters))


def test_logistic_arms_pay_the_sigmoid():
    problem = jb.Linear([2.0, -3], [[1, 0], [1, 1]], noise="logistic")
    for engine in ("rounds", "leap"):
        trace = jb.rollout(jb.EqualAllocation(), problem, 0, horizon=20_000, engine=engine)
        assert float(trace.regret[0]) == pytest.approx(10**4 * (expit(2) - expit(-1)))
        assert abs(np.asarray(trace.earned) / 10**4 - expit([2, -1])).max() < 4 * 0.5 / 100
    with pytest.raises(jb.InputError, match=r"logistic-ts needs rewards that are in \[0, 1\]"):
        jb.simulate(jb.LogisticTS(), problem.replace(theta=[0.5, 0], noise="signs"), horizon=9)


def test_the_hemisphere_mechanism_has_no_bias_and_a_key_is_a_draw(x64):
    def report(n):
        own = Stream.from_seed(0).at(n)
        return hemisphere(jnp.array([0.6, -0.3, 0]), 1.0, own.at(0), own.at(1).rekeyed())

    reports = np.asarray(jax.jit(jax.vmap(report))(jnp.arange(40_000)))
    assert (abs(reports.mean(axis=0) - [0.6, -0.3, 0]) < 4 * reports.std(axis=0) / 200).all()
    np.testing.assert_allclose(np.linalg.norm(reports, axis=1), 2 / np.tanh(0.5))
    stream = Stream.from_seed(0).fresh()
    assert jax.random.uniform(stream.key()) != jax.random.uniform(stream.key())


@pytest.mark.slow
def test_the_ledger_counts_the_local_gradient():
    """A gradient is as long as it can be only where θ̂ is, and points along the features."""
    assert 0.9 < jb.ledger(jb.LocalSGD(1, norm=0.01), horizon=64).epsilon_spent <= 1


LAYER = np.random.default_rng(1).normal(size=(3, 4))
NETWORK = (lambda key, x: jnp.asarray(LAYER), lambda layer, x: jnp.tanh(x @ layer))
SMALL = {"width": 0.7, "ridge": 0.5, "learning_rate": 0.1}
SMALL |= {"every": 20, "slowing": 0.25, "steps": 3, "batch": 8, "buffer": 64}


@pytest.mark.slow
def test_a_users_network_and_optimiser_pull_what_a_transcription_pulls():
    import optax

    table, policy = TABLES["by arm"], jb.NeuralLinear(**SMALL, network=NETWORK, optimizer=optax.sgd)
    world = World(table.rewards, 200, SEED, 1, contexts=table.contexts)
    expected = list(itertools.islice(models.neural_linear(world, LAYER, **SMALL), 200))
    np.testing.assert_array_equal(choices(policy, table, 200)[1], expected)


@pytest.mark.slow
def test_the_neural_policy_learns_the_wheel_in_bounded_memory(tmp_path):
    policies = [jb.NeuralLinear([0.35, 30], units=20, buffer=512), jb.LinUCB()]
    request = {"horizon": 600, "runs": 8, "out": tmp_path / "wheel.nc", "resume": True}
    jb.simulate(policies, wheel(0.5, 5000), **request)
    neural, wide, linear = jb.simulate(policies, wheel(0.5, 5000), **request).summary()["mean"]
    assert neural < 0.7 * min(wide, linear)
    started = (jb.Learner.start(jb.NeuralLinear(), 0, arms=2, horizon=n) for n in (10, 10**9))
    assert len({sum(x.size for x in jax.tree.leaves(one.state)) for one in started}) == 1


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (jb.NeuralLinear(network=len), "a pair of functions"),
        (jb.NeuralLinear(network=(NETWORK[0], lambda layer, x: layer)), "one row of outputs"),
        (jb.NeuralLinear(buffer=10**8), "past the limit"),
        (jb.NeuralLinear(every=[10, 20]), "every must be a whole number"),
        (jb.Disjoint(jb.UCB1()), "no model of contexts"),
    ],
)
def test_a_bad_model_is_refused(policy, cause):
    with pytest.raises(jb.InputError, match=cause):
        jb.simulate(policy, TABLES["by arm"], horizon=9)


@pytest.mark.slow
@pytest.mark.parametrize("policy", [jb.LinUCB(), jb.LinTS()], ids=lambda policy: policy.name)
def test_a_disjoint_policy_is_the_shared_one_on_a_block_for_each_arm(policy):
    table = TABLES["shared"]
    blocks = np.einsum("tad,ab->tabd", table.contexts, np.eye(ARMS)).reshape(ROUNDS, ARMS, -1)
    world = World(table.rewards, ROUNDS, SEED, 1, contexts=blocks)
    found = choices(jb.Disjoint(policy), table)[1]
    np.testing.assert_array_equal(found, transcribed_pulls(policy.name, world))


@pytest.mark.slow
def test_a_disjoint_private_policy_stays_within_its_budget():
    report = jb.ledger(jb.Disjoint(jb.PrivateLinUCB(1, local=True)), horizon=64)
    assert 0.9 < report.severity <= 1


FILMS = pd.DataFrame({"age": [0.2, 0.9, 0.5], "town": list("xyx"), "A": [1, 4, 5], "B": [5, 3, 2]})


def test_ratings_pay_their_row_and_regret_is_against_its_best():
    problem = jb.Ratings(FILMS, ["B", "A"], reward_range=(1, 5))
    assert problem.names == ("B", "A") and problem.features[1].tolist() == [0.9, 0, 1]

    class First(jb.parts.IndexPolicy):
        def select(self, state, t, rng):
            return 0

    trace = jb.rollout(First(), problem, 0, horizon=9000)
    assert abs(float(trace.regret[0]) / 9000 - (0 + 0.25 + 0.75) / 3) < 4 * 0.32 / 9000**0.5
    assert abs(float(trace.earned[0]) / 9000 - (1 + 0.5 + 0.25) / 3) < 4 * 0.32 / 9000**0.5
    own = jb.Ratings([[1, 2, 3, 4]], [[7, -1]], unbounded=True, by_arm=True)
    assert own.features.tolist() == [[[1, 2], [3, 4]]] and own.support is Support.UNBOUNDED


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((FILMS, ["A", "B"]), "state their range"),
        ((FILMS, ["A", "C"]), "no columns are called 'C'"),
        ((FILMS.assign(A=[1, np.nan, 1]), ["A"]), "in row 1, column 'A'"),
        ((FILMS[["age"]], FILMS[["A"]][::-1]), "another index"),
        ((np.ones((3, 2)), np.ones((2, 2))), "do not fit"),
    ],
)
def test_bad_ratings_are_refused(arguments, cause):
    with pytest.raises(jb.InputError, match=cause):
        jb.Ratings(*arguments)


def test_a_file_of_ratings_is_read_as_its_frame_is(tmp_path):
    FILMS.to_csv(path := tmp_path / "films.csv", sep=";", decimal=",", index=False)
    found = jb.read_ratings(path, columns=["B", "A"], reward_range=(1, 5), lower_is_better=True)
    assert found.names == ("B", "A") and found.table.tolist() == [[0, 1], [0.5, 0.25], [0.75, 0]]
    assert found.features.tolist() == [[0.2, 1, 0], [0.9, 0, 1], [0.5, 1, 0]]
    with pytest.raises(jb.InputError, match="'A' cannot have two uses"):
        jb.read_ratings(path, columns=["A", "B"], feature_columns=["age", "A"], reward_range=(1, 5))


@pytest.mark.slow
def test_the_command_line_plays_ratings_and_a_result_holds_no_row(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FILMS.assign(other=[0.3, 0.1, 0.7]).to_csv("films.csv", index=False)
    line = "run --policy logistic-ts,ucb1 --ratings films.csv --columns A,B --reward-range 1,5"
    line += " --feature-columns age,other --by-arm --disjoint --horizon 50 --runs 2 --out a.nc"
    assert main(line.split()) == 0
    features = [[[0.2], [0.3]], [[0.9], [0.1]], [[0.5], [0.7]]]
    problem = jb.Ratings(features, FILMS[["A", "B"]], reward_range=(1, 5))
    ours = jb.simulate(jb.Disjoint(jb.LogisticTS()), problem, horizon=50, runs=2)
    np.testing.assert_array_equal(jb.load("a.nc").regret[0], ours.regret[0])
    assert all(not x.ndim for x in jb.load("a.nc").problems[0].values())

"""`rollout` and `Learner` under the user's own transformations."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, strategies as st

import jbandit as jb
from jbandit.parts import IndexPolicy, Stream

MEANS = [0.75, 0.625, 0.5]
PROBLEM = jb.Problem(jb.Bernoulli(MEANS))
TABLE = np.random.default_rng(1).integers(0, 5, (200, 3)) / 4


@pytest.mark.slow
def test_traced_epsilon_means_seed_and_run_give_what_simulate_gives():
    def play(epsilon, gap, seed, run):
        problem = jb.Problem(jb.Bernoulli({"a": 0.75, "b": 0.75 - gap, "c": 0.5}))
        return jb.rollout(jb.DPKLUCB(epsilon), problem, seed, run, horizon=1e6, checkpoints=[99])

    cases = [(0.5, 0.125, 3, 0), (4.0, 0.0625, 2**31 - 1, 7)]
    trace = jax.jit(jax.vmap(play))(*map(jnp.array, zip(*cases, strict=True)))
    for lane, (epsilon, gap, seed, run) in enumerate(cases):
        problem = jb.Problem(jb.Bernoulli([0.75, 0.75 - gap, 0.5]))
        request = {"horizon": 1e6, "checkpoints": [99], "seed": seed, "runs": range(run, run + 1)}
        (data,) = jb.simulate(jb.DPKLUCB(epsilon), problem, **request).values()
        np.testing.assert_array_equal(np.asarray(trace.regret)[lane], data.regret[0])
        np.testing.assert_array_equal(np.asarray(trace.pulls)[lane, -1], data.pulls[0])
    assert np.all(trace.valid)
    assert jnp.zeros(1).dtype == np.float32


@pytest.mark.parametrize("policy", [jb.Thompson(), jb.DPSE(1), jb.DPKLUCB(1)], ids=repr)
@pytest.mark.slow
def test_a_vmap_outside_a_32_bit_jit_and_nested_vmaps(policy):
    play = jax.jit(lambda seed, run: jb.rollout(policy, PROBLEM, seed, run, horizon=500).pulls[-1])
    pulls = jax.vmap(jax.vmap(play, (None, 0)), (0, None))(jnp.arange(2), jnp.arange(3))
    (data,) = jb.simulate(policy, PROBLEM, horizon=500, runs=3, seed=1).values()
    np.testing.assert_array_equal(np.asarray(pulls)[1], data.pulls)


traced_root = jax.jit(Stream.from_seed)


@given(st.integers(0, 2**63 - 1))
def test_a_traced_seed_is_hashed_as_numpy_hashes_it(seed):
    with jax.enable_x64(True):
        root = traced_root(np.int64(seed))
    assert [int(root.key0), int(root.key1)] == np.random.SeedSequence(seed).generate_state(
        2
    ).tolist()


def test_jax_keys_of_both_kinds_give_the_same_distinct_runs():
    play = jax.vmap(lambda key: jb.rollout(jb.UCB1(), PROBLEM, key, horizon=300).pulls[-1])
    typed, raw = (
        play(jax.random.split(make(0), 6)) for make in (jax.random.key, jax.random.PRNGKey)
    )
    np.testing.assert_array_equal(typed, raw)
    assert len(np.unique(np.asarray(typed), axis=0)) == 6


def test_a_trace_holds_records_earnings_and_the_state():
    record = {
        "both": lambda view: (view.t, view.earned),
        "n": jb.Recording(lambda v: v.t, final=True),
    }
    problem = jb.Problem(jb.Table(TABLE))
    trace = jb.rollout(jb.UCB1(), problem, 0, horizon=200, checkpoints=range(1, 200), record=record)
    trace = jax.tree.map(np.asarray, trace)
    earned = (np.diff(trace.pulls, axis=0, prepend=0) * TABLE).cumsum(axis=0)
    np.testing.assert_array_equal(trace.records["both"][1], earned)
    assert trace.records["both"][0].tolist() == trace.checkpoints.tolist() == [*range(1, 201)]
    assert trace.records["n"] == 200
    assert trace.earned.tolist() == trace.state.sums.tolist() == earned[-1].tolist()


def test_a_prior_needs_a_plain_seed():
    prior = jb.Problem(jb.Prior(lambda rng: jb.Bernoulli(rng.uniform(size=3))))
    data = jb.simulate(jb.UCB1(), prior, horizon=300, runs=3, seed=4)["ucb1"]
    assert np.asarray(jb.rollout(jb.UCB1(), prior, 4, 2, horizon=300).pulls).tolist() == [
        data.pulls.values[2].tolist()
    ]
    with pytest.raises(jb.InputError, match="plain seed"):
        jb.rollout(jb.UCB1(), prior, jax.random.key(0), horizon=300)


def test_bad_traced_values_make_a_run_invalid_and_its_regret_nan():
    def play(epsilon, mean, seed, run):
        problem = jb.Problem(jb.Bernoulli([mean, 0.5]))
        return jb.rollout(jb.DPKLUCB(epsilon), problem, seed, run, horizon=100)

    cases = [
        (1, 1, 0, 0),
        (-1, 1, 0, 0),
        (0, 1, 0, 0),
        (1, 1.5, 0, 0),
        (1, 1, -1, 0),
        (1, 1, 0, -1),
    ]
    trace = jax.vmap(play)(*map(jnp.array, zip(*cases, strict=True)))
    assert trace.valid.tolist() == [True] + [False] * 5
    assert np.isnan(np.asarray(trace.regret)[:, 0]).tolist() == [False] + [True] * 5


class HalfNaN(IndexPolicy):
    def index(self, state, t):
        return jnp.sqrt(state.means - 0.7)


def test_an_untraced_invalid_run_also_warns():
    with pytest.warns(UserWarning, match="index NaN"):
        assert not jb.rollout(HalfNaN(), PROBLEM, 0, horizon=300).valid


def rollout_of(policy=None, problem=PROBLEM, key=0, **more):
    return jb.rollout(policy or jb.UCB1(), problem, key, **{"horizon": 9} | more).regret[-1]


@pytest.mark.parametrize(
    ("misuse", "advice"),
    [
        (lambda: jax.jit(lambda n: rollout_of(horizon=n))(9), "horizon cannot be traced"),
        (lambda: jax.jit(lambda n: rollout_of(checkpoints=[n]))(3), "checkpoints cannot be traced"),
        (lambda: jax.jit(lambda e: rollout_of(jb.DPSE(e)))(jnp.ones(2)), "vmap over it"),
        (lambda: rollout_of(jb.DPSE([1, 2])), "one value of epsilon"),
        (lambda: rollout_of(key=jax.random.split(jax.random.key(0))), "one seed or one JAX key"),
        (lambda: rollout_of(problem=[PROBLEM]), "expected a Problem"),
        (lambda: jax.grad(lambda e: rollout_of(jb.DPSE(e)))(1.0), "no useful gradient"),
        (lambda: jax.jit(jb.Table)(TABLE), "cannot be traced"),
        (
            lambda: jax.jit(lambda e: jb.simulate(jb.DPSE(e), PROBLEM, horizon=9))(1.0),
            "use rollout",
        ),
        (lambda: jax.jit(lambda n: jb.Learner.start(jb.UCB1(), 0, arms=2, horizon=n))(9), "traced"),
        (lambda: scan(jb.Learner.start(jb.UCB1(), 0, arms=3, horizon=200)), "enable_x64"),
    ],
)
def test_misuse_says_what_to_do(misuse, advice):
    with pytest.raises(jb.InputError, match=advice):
        misuse()


def scan(learner, table=TABLE):
    def step(learner, row):
        arm = learner.select()
        return learner.update(arm, row[arm]), arm

    return jax.lax.scan(step, learner, table)


@pytest.mark.parametrize("kind", [jb.LazyDPTS, jb.DPKLUCB])
@pytest.mark.slow
def test_a_learner_in_a_users_scan_and_vmap_pulls_what_simulate_pulls(kind, x64):
    def play(epsilon, run):
        return scan(jb.Learner.start(kind(epsilon), 5, run, arms=3, horizon=200))

    learners, arms = jax.jit(jax.vmap(play))(jnp.array([0.3, 9]), jnp.arange(2))
    request = {"horizon": 200, "runs": 2, "seed": 5, "record_pulls": True}
    (data,) = jb.simulate(kind([0.3, 9]), jb.Problem(jb.Table(TABLE)), **request).values()
    np.testing.assert_array_equal(arms, data.choices.values[[0, 1], [0, 1]])
    assert learners.valid.all()
    assert learners.earned.sum(axis=1).tolist() == TABLE[np.arange(200), arms].sum(axis=1).tolist()


@pytest.mark.parametrize(
    ("policy", "horizon", "table"),
    [(jb.UCB1(), 199, TABLE), (jb.UCB1(), 200, 2 * TABLE), (HalfNaN(), 200, TABLE)],
    ids=["past the horizon", "out of range", "NaN"],
)
def test_what_a_scan_cannot_raise_shows_in_valid(policy, horizon, table, x64):
    assert not scan(jb.Learner.start(policy, 0, arms=3, horizon=horizon), table)[0].valid


def test_an_untraced_learner_needs_no_x64_and_is_immutable():
    first = jb.Learner.start(jb.DPSE(1), 0, arms=3, horizon=9)
    arm = int(first.select())
    second = first.update(arm, 0.1)
    assert (np.asarray(first.pulls).sum(), np.asarray(second.earned)[arm]) == (0, 0.1)
    with pytest.warns(UserWarning, match="follows a plan"):
        assert not first.update((arm + 1) % 3, 0.1).valid

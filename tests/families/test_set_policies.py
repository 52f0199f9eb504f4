"""The policies on sets and cascades, against their transcriptions and the ledger."""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jbandit as jb
from jbandit.parts import ArmSet, Param, Plan, Ranking, Stream, Tally
from jbandit.privacy import laplace
from jbandit.random.streams import RunStreams
from tests.transcriptions import World, sets, transcribed_pulls

MEANS, ROUNDS, SEED, RUN = np.array([0.3, 0.8, 0.1, 0.7, 0.45, 0.6]), 400, 3, 1
ALLOWED = [[0, 1, 2], [3, 4], [5, 1], [2, 3, 5]]
TUNED = {"epsilon": 3.0, "width": 0.2}
CASES = {
    ("ucb1", "top"): {},
    ("ucb1", "listed"): {},
    ("ucb1", "cascade"): {},
    ("thompson", "top"): {},
    ("thompson", "cascade"): {},
    ("cucb-ldp", "listed"): TUNED,
    ("cucb-dp", "listed"): {"epsilon": 30.0, "width": 0.2, "allowance": 0.01},
    ("lazy-cucb", "listed"): TUNED | {"allowance": 0.1},
    ("dp-comb-klucb", "top"): {"epsilon": 3.0},
    ("dp-comb-klucb", "listed"): {"epsilon": 3.0},
    ("dp-cascade-klucb", "cascade"): {"epsilon": 9.0},
    ("ldp-cascade-klucb", "cascade"): {"epsilon": 3.0},
}
PROBLEMS = {
    "top": jb.Sets(jb.Bernoulli(MEANS), 3),
    "listed": jb.Sets(jb.Bernoulli(MEANS), allowed=ALLOWED),
    "cascade": jb.Cascade(MEANS, 3),
}


@functools.cache
def tosses():
    """What each arm would pay in each round of that run."""
    with jax.enable_x64(True):
        stream = RunStreams.of(Stream.from_seed(SEED), RUN).rewards
        draws = stream.at(np.arange(1, ROUNDS + 1)[:, None], np.arange(len(MEANS))).uniform()
        return (np.asarray(draws) < MEANS).astype(float)


def transcribed(name, kind):
    world = World(tosses(), ROUNDS, SEED, RUN)
    best = sets.among(world, ALLOWED) if kind == "listed" else sets.top(world, 3)
    more = CASES[name, kind] | ({"cascade": True} if kind == "cascade" else {})
    return transcribed_pulls(f"{name} on sets", world, best=best, size=3, **more)


def marked(case):
    return pytest.param(*case, marks=[pytest.mark.slow] * (case != ("dp-comb-klucb", "listed")))


@pytest.mark.parametrize(("name", "kind"), list(map(marked, CASES)))
def test_plays_what_a_plain_transcription_plays(name, kind):
    request = {"horizon": ROUNDS, "runs": range(RUN, RUN + 1), "seed": SEED, "engine": "rounds"}
    request |= {"checkpoints": range(1, ROUNDS), "record": {"so_far": lambda view: view.pulls}}
    result = jb.simulate(jb.POLICIES[name](**CASES[name, kind]), PROBLEMS[kind], **request)
    pulled = np.diff(result[name].so_far[0], axis=0, prepend=0)
    expected = transcribed(name, kind)
    assert [np.flatnonzero(row).tolist() for row in pulled] == list(map(sorted, expected))
    assert len({tuple(members) for members in expected[ROUNDS // 8 :]}) > 1


@pytest.mark.slow
@pytest.mark.parametrize(("name", "kind"), [("dp-comb-klucb", "listed"), ("thompson", "cascade")])
def test_an_agent_plays_the_same(name, kind):
    policy, space = jb.POLICIES[name](**CASES[name, kind]), PROBLEMS[kind].action_space()
    agent = jb.Agent(policy, arms=space, horizon=ROUNDS, seed=SEED, run=RUN)
    for row, expected in zip(tosses()[:150], transcribed(name, kind), strict=False):
        assert [arm for arm in agent.select() if arm >= 0] == expected
        with pytest.raises(jb.InputError, match="each arm of the action"):
            agent.update(row)
        agent.update(row[agent.select()])


@pytest.mark.slow
def test_a_learner_takes_a_set_in_any_order_and_outcomes_that_wait(x64):
    def step(learner, row, arrange):
        action = arrange(learner.select())
        return learner.update(action, row[action]), action.sort()

    found = []
    for arrange, pending in ((jnp.asarray, None), (jnp.flip, 2)):
        learner = jb.Learner.start(
            jb.DPCombKLUCB(3), 0, arms=ArmSet(6, 3), horizon=ROUNDS, pending=pending
        )
        last, actions = jax.lax.scan(functools.partial(step, arrange=arrange), learner, tosses())
        assert last.valid and last.state.tally.counts.min() > 0
        found.append(actions)
    np.testing.assert_array_equal(*found)
    with pytest.raises(jb.InputError, match=r"one action of shape \(3,\)"):
        learner.update([0, 1], [0, 1])
    with pytest.warns(UserWarning, match="not valid"):
        learner.update(np.array([0, 1, 1]), [0, 1, 0])


@pytest.mark.slow
def test_leaps_play_what_rounds_play_on_a_table():
    class Slowly(jb.DPCombKLUCB):
        def plan(self, state, t):
            return Plan.repeat(state.action, jnp.minimum(state.length - state.played, 9))

    class Falsely(jb.DPCombKLUCB):
        def plan(self, state, t):
            return Plan.repeat(state.action, state.length + 1)

    problem = jb.Sets(jb.Table(tosses()), allowed=ALLOWED)
    rounds, *leaps = (
        next(iter(jb.simulate(policy, problem, horizon=ROUNDS, runs=8, engine=engine).values()))
        for policy, engine in (
            (jb.DPCombKLUCB(3), "rounds"),
            (jb.DPCombKLUCB(3), "leap"),
            (Slowly(3), "leap"),
        )
    )
    for leap in leaps:
        assert rounds.pulls.equals(leap.pulls) and rounds.regret.equals(leap.regret)
        np.testing.assert_allclose(rounds.external_regret, leap.external_regret, atol=1e-9)
    for policy, cause in (
        (Falsely(3), "plan is false"),
        (jb.UCB1(), "unless an action is one arm"),
    ):
        with pytest.raises(jb.InputError, match=cause):
            jb.simulate(policy, problem, horizon=ROUNDS, engine="leap")


@pytest.mark.slow
def test_with_one_arm_in_a_set_it_is_dp_klucb():
    table, request = jb.Table(tosses()), {"horizon": ROUNDS, "runs": 8}
    alone = jb.simulate(jb.DPKLUCB(math.inf), jb.Problem(table), **request)
    in_sets = jb.simulate(jb.DPCombKLUCB(math.inf), jb.Sets(table, 1), **request)
    np.testing.assert_allclose(alone.regret[0], in_sets.regret[0])


@pytest.mark.slow
def test_outcomes_may_come_late_even_if_an_arm_is_in_no_set():
    problem = jb.Sets(jb.Bernoulli([0.9, 0.8, 0.2, 0.1, 1]), allowed=[[0, 1], [2, 3]])
    policies = {
        "at once": jb.UCB1(),
        "no delay": jb.Delayed(jb.UCB1()),
        "late": jb.Delayed(jb.UCB1(), cohort=5, delay=20),
        "private": jb.Delayed(jb.BurnIn(jb.DPCombKLUCB(5), 4), delay=20),
    }
    record = {"seen": jb.Recording(lambda view: view.state.room.inner.counts, final=True)}
    at_once, no_delay, late, private = jb.simulate(policies, problem, horizon=3000).regret[..., -1]
    assert (at_once == no_delay).all() and late.mean() < 1.5 * at_once.mean()
    assert private.mean() < 300  # where the worse set would lose 4,200
    trace = jb.rollout(policies["late"], problem, 0, horizon=100, record=record)
    assert np.asarray(trace.records["seen"]).sum() == 2 * 80


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted({name for (name, _), budget in CASES.items() if budget}))
def test_spends_just_what_it_claims(name):
    report = jb.ledger(jb.POLICIES[name](4), horizon=128)
    # A reward is under all its tree's levels only if its arm is in every set.
    assert 3.5 < report.epsilon_spent <= 4 if name == "cucb-dp" else report.severity == 1


class NoiseForOneArm(jb.LazyCUCB):
    def release(self, state, arm, rng):
        noise = rng.noise(state.number, jnp.arange(len(state.number)))
        return laplace(state.secret, self.epsilon, noise, among=state.full)


class ExactViews(jb.parts.IndexPolicy):
    epsilon: Param
    action_spaces = (Ranking,)

    def index(self, state: Tally, t):
        return state.means + 1 / state.counts

    def update(self, state, seen, rng):
        clicks = laplace(seen.sums, self.epsilon, rng.noise(seen.t), sensitivity=2)
        return state.add(seen.counts, clicks)


@pytest.mark.slow
def test_the_ledger_catches_noise_for_one_arm_and_exact_views():
    assert jb.ledger(NoiseForOneArm(1), horizon=64).epsilon_spent == pytest.approx(3)
    assert jb.ledger(ExactViews(1), horizon=64).unexplained

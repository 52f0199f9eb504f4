"""Contexts under a delay, and in a user's own loop."""

import jax
import numpy as np
import pytest

import jbandit as jb
from tests.contexts.recorded import ARMS, ROUNDS, SEED, TABLES, choices
from tests.transcriptions import World

each_form = pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)


def agent_for(policy, table, **options):
    options = {"context": table.contexts[0], "seed": SEED, "unbounded": True} | options
    return jb.Agent(policy, arms=ARMS, horizon=ROUNDS, **options)


def late_linucb(table, cohort, delay):
    world, pulls, rows = World(table.rewards, ROUNDS, SEED, 0, contexts=table.contexts), [], []
    for world.t in range(1, ROUNDS + 1):
        known, features = max(world.t - 1 - delay, 0) // cohort * cohort, world.features()
        x, y = (
            np.reshape(rows[:known], (known, features.shape[1])),
            table.rewards[range(known), pulls[:known]],
        )
        inverse = np.linalg.inv(np.eye(x.shape[1]) + x.T @ x)
        pulls.append(
            world.nearly_best(
                features @ inverse @ x.T @ y + np.sqrt(np.diag(features @ inverse @ features.T))
            )
        )
        rows.append(features[pulls[-1]])
    return pulls


@each_form
def test_a_late_outcome_comes_with_its_own_context(table):
    np.testing.assert_array_equal(
        choices(jb.Delayed(jb.LinUCB(), cohort=3, delay=7), table)[0], late_linucb(table, 3, 7)
    )


@each_form
def test_pending_outcomes_keep_their_contexts(table):
    agent, waiting, pulls = agent_for(jb.LinUCB(), table, pending=5), [], []
    for context in table.contexts[:100]:
        waiting.append(agent.allocate(context))
        pulls.append(waiting[-1][1])
        while len(waiting) == 5 or (waiting and len(pulls) % 5 == 0):
            t, arm = waiting.pop()
            agent.observe(t, table.rewards[t - 1, arm])
    assert pulls == late_linucb(table, 5, 0)[:100]


@pytest.mark.parametrize(
    "policy", [jb.LinTS(), jb.BurnIn(jb.LinUCB(), 8), jb.UCB1()], ids=lambda p: p.label
)
def test_an_agent_and_a_scanned_learner_pull_what_simulate_pulls(policy, x64):
    table = TABLES["shared"]
    expected, agent, pulls = choices(policy, table)[0], agent_for(policy, table), []
    for context, rewards in zip(table.contexts[:60].copy(), table.rewards, strict=False):
        pulls.append(agent.select(context.tolist() if len(pulls) % 2 else context))
        context[:] = 0
        agent.update(rewards[pulls[-1]])
    np.testing.assert_array_equal(pulls, expected[:60])

    def step(learner, row):
        arm = learner.select(row[0])
        return learner.update(arm, row[1][arm], row[0]), arm

    learner = jb.Learner.start(
        policy, SEED, arms=ARMS, horizon=ROUNDS, context=np.zeros((4, 3)), unbounded=True
    )
    np.testing.assert_array_equal(
        jax.lax.scan(step, learner, (table.contexts, table.rewards))[1], expected
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "policy",
    [jb.OFUL(), jb.PhasedElimination(0.2), jb.Delayed(jb.PhasedElimination(0.2), delay=5)],
    ids=lambda p: p.label,
)
def test_fixed_arms_give_their_features_once(policy):
    features = TABLES["shared"].contexts[0]
    problem, pulls = jb.Linear([0.6, -0.8, 0], features, noise=0), []
    agent = agent_for(policy, TABLES["shared"], context=None, features=features)
    for _ in range(200):
        pulls.append(agent.select())
        agent.update(features[pulls[-1]] @ problem.theta)
    np.testing.assert_array_equal(pulls, choices(policy, problem)[0, :200])


@pytest.mark.parametrize(
    ("example", "given", "cause"),
    [
        (np.zeros(3), None, "give each round's context"),
        (None, np.zeros(3), "start with context="),
        (np.zeros(3), np.zeros(2), r"float64\[3\], not float64\[2\]"),
        ([0, 0, 0], [0.5, 1, 2], r"int64\[3\], not float64\[3\]"),
        (np.zeros(3), [0, np.nan, 1], "nan in column 1"),
        (np.zeros(3), [0, "high", 1], "high in column 1"),
    ],
)
def test_a_context_that_is_missing_or_wrong_is_refused(example, given, cause):
    with pytest.raises(jb.InputError, match=cause):
        agent_for(jb.LinUCB(), TABLES["by arm"], context=example).select(given)

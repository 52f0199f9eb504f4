"""Outcomes that come late."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jbandit as jb

ROWS = 1.0 * (np.random.default_rng(0).random((400, 3)) < [0.7, 0.5, 0.2])
slow = pytest.mark.slow


def choices(policy, rows=ROWS, runs=3, **structure):
    problem = jb.Problem(jb.Table(rows), **structure)
    request = {"horizon": len(rows), "runs": runs, "record_pulls": True, "engine": "rounds"}
    (data,) = jb.simulate(policy, problem, **request).values()
    return data.choices.values


@pytest.mark.parametrize(
    "policy",
    [
        jb.Thompson(),
        jb.DPKLUCB(1),
        *(pytest.param(p, marks=slow) for p in (jb.HybridUCB(50), jb.DPSE(9), jb.LDPTS(2))),
        *(pytest.param(p, marks=slow) for p in (jb.DPTopTwo(5, risk=0.5), jb.Held(jb.EXP3(), 0.3))),
    ],
    ids=lambda policy: policy.label,
)
@pytest.mark.slow
def test_no_delay_changes_nothing(policy):
    np.testing.assert_array_equal(choices(jb.Delayed(policy)), choices(policy))


@pytest.mark.parametrize("policy", [jb.UCB1(), pytest.param(jb.PacedIMED(8), marks=slow)], ids=repr)
def test_an_outcome_matters_from_just_when_it_is_due(policy):
    delayed, first_changes = jb.Delayed(policy, cohort=10, delay=7), []
    usual = choices(delayed, runs=40)
    for row in (10, 15, 19):  # rounds 11 to 20 are known after round 27
        changed = np.where(np.arange(400)[:, None] == row, 1 - ROWS, ROWS)
        first_changes.append((choices(delayed, changed, 40) != usual).any(axis=0).argmax() + 1)
    assert min(first_changes) == 28


def test_replays_what_a_plain_queue_replays():
    means, seen, pulled = (
        np.zeros(3),
        np.zeros(3),
        choices(jb.Delayed(jb.UCB1(), cohort=10, delay=7))[0],
    )
    for t in range(18, 401):
        known = (t - 8) // 10 * 10
        seen = np.bincount(pulled[:known], minlength=3)
        means = np.bincount(pulled[:known], ROWS[np.arange(known), pulled[:known]]) / seen
        index = means + np.sqrt(2 * np.log(t) / seen)
        assert index[pulled[t - 1]] == pytest.approx(index.max())
    assert np.ptp(np.bincount(pulled[:17])) == 1  # in turn, until each arm has an outcome


@slow
def test_policies_with_plans_stay_sensible():
    kinds = jb.DPSE, jb.DPKLUCB, jb.PacedIMED
    policies = {kind.name: jb.Delayed(kind(1), cohort=20, delay=30) for kind in kinds}
    result = jb.simulate(policies, jb.Problem(jb.Bernoulli([0.7, 0.5, 0.2])), horizon=300, runs=300)
    assert (result["dp-se"].pulls == 100).all()  # its first epoch is longer than the trial
    for name in ("dp-klucb", "paced-imed"):
        best, middle, worst = result[name].pulls.mean("run")
        assert best > 150 and best > middle > worst
        assert result[name].guarantee_epsilon == 1


@pytest.mark.parametrize(
    "policy",
    [jb.DPKLUCB(0.5), *(pytest.param(kind(0.5), marks=slow) for kind in (jb.HybridUCB, jb.LDPUCB))],
    ids=repr,
)
def test_a_delayed_policy_spends_what_it_did(policy):
    report = jb.ledger(jb.Delayed(jb.BurnIn(policy, 7), cohort=4, delay=5), horizon=100)
    assert (report.unexplained, report.epsilon_spent) == (False, pytest.approx(0.5))


@pytest.mark.parametrize(
    "policy",
    [jb.Thompson(), *(pytest.param(p, marks=slow) for p in (jb.DPKLUCB(9), jb.FTNL(9)))],
    ids=repr,
)
def test_a_burn_in_takes_turns_and_then_learns(policy):
    pulled = choices(jb.BurnIn(policy, 60), runs=20, full_information=True)
    assert (np.sort(pulled[:, :60].reshape(20, 20, 3)) == [0, 1, 2]).all()
    assert len(set(pulled[:, 0])) == 3 and (pulled[:, 200:] == 0).mean() > 0.7


@pytest.mark.parametrize(
    "policy", [jb.Thompson(), pytest.param(jb.DPKLUCB(1), marks=slow)], ids=repr
)
def test_an_agent_that_is_told_late_pulls_what_a_delayed_policy_pulls(policy):
    agent, pulled = jb.Agent(policy, arms=3, horizon=400, pending=10), []
    for _ in range(12):
        cohort = [agent.allocate() for _ in range(10)]
        pulled += [arm for _, arm in cohort]
        for t, arm in cohort[::-1] if policy.name == "thompson" else cohort:
            agent.observe(t, ROWS[t - 1, arm])
    assert pulled == choices(jb.Delayed(policy, cohort=10))[0, :120].tolist()
    with pytest.raises(jb.InputError, match="outcome already"):
        agent.observe(5, 1)
    with pytest.raises(jb.InputError, match="more outcomes are pending"):
        [agent.allocate() for _ in range(11)]
    assert agent.pulls.sum() == 130


def test_a_learner_takes_late_outcomes_under_scan(x64):
    def step(learner, _):
        first, t = learner.select(), learner.t
        second = (learner := learner.allocate(first)).select()
        return learner.allocate(second).observe(t + 1, 1.0 * second).observe(t, 1.0 * first), None

    start = jb.Learner.start(jb.UCB1(), 0, arms=2, horizon=100, pending=2)
    learner, _ = jax.lax.scan(step, start, length=50)
    assert learner.valid and learner.pulls[1] > 90
    np.testing.assert_array_equal(learner.state.sums, jnp.array([0, 1]) * learner.pulls)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (jb.Delayed(jb.UCB1(), cohort=0), "cohort must be at least 1"),
        (jb.Delayed(jb.UCB1(), delay=[1, 2]), "cannot be swept"),
        (jb.Delayed(jb.UCB1(), delay=10**7), "wait less"),
        (jb.Delayed(jb.FTL(), delay=1), "sees other arms"),
        (jb.Delayed(jb.Delayed(jb.UCB1())), "two wrappers"),
    ],
)
def test_a_delay_that_cannot_work_is_refused(policy, cause):
    with pytest.raises(jb.InputError, match=cause):
        choices(policy, full_information=True)


def test_a_late_outcome_is_weighted_by_the_chance_at_its_pull(x64):
    """EXP3's estimates in plain NumPy, from the pulls and each pull's own chance."""
    table, lag = np.random.default_rng(0).random((300, 2)) < [0.9, 0.2], 40
    late = jb.rollout(
        jb.Delayed(jb.EXP3(), delay=lag),
        jb.Problem(jb.Table(table)),
        0,
        horizon=300,
        checkpoints=range(1, 301),
    )
    arms, gamma = (
        np.diff(late.pulls, axis=0, prepend=0).argmax(axis=1),
        np.sqrt(2 * np.log(2) / (np.e - 1) / 300),
    )
    agent, sums, chances = (
        jb.Agent(jb.EXP3(), arms=2, horizon=300, pending=lag + 1),
        np.zeros(2),
        [],
    )
    for now, arm in enumerate(arms):
        weights = np.exp(gamma * sums / 2)
        chances.append((1 - gamma) * weights[arm] / weights.sum() + gamma / 2)
        assert agent.allocate() == (now + 1, arm)
        if (then := now - lag) >= 0:
            sums[arms[then]] += table[then, arms[then]] / chances[then]
            agent.observe(then + 1, table[then, arms[then]])
    np.testing.assert_allclose([late.state.room.inner.sums, agent.state.sums], [sums, sums])


def test_tsallis_inf_learns_under_a_long_delay():
    late, problem = (
        jb.Delayed(jb.TsallisINF(), cohort=20, delay=50),
        jb.Problem(jb.Bernoulli([0.9, 0.5, 0.1])),
    )
    (data,) = jb.simulate(late, problem, horizon=5000, runs=200).values()
    assert data.regret[:, -1].mean() < 4 * np.sqrt(3 * 5000)


class Coins(jb.UCB1):
    accepts = jb.parts.Support.COINS


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (jb.Held(jb.Delayed(jb.UCB1(), delay=2**23), 1), "outcomes that a run holds"),
        (jb.LocallyPrivate(jb.Delayed(jb.UCB1(), delay=2**23), 1), "outcomes that a run holds"),
        (jb.Held(Coins(), 1), "needs rewards of 0 or 1"),
    ],
    ids=lambda value: getattr(value, "label", ""),
)
def test_a_wrapper_keeps_its_inner_policys_checks(policy, cause):
    with pytest.raises(jb.InputError, match=cause):
        jb.simulate(policy, jb.Problem(jb.Bernoulli([0.5, 0.4])), horizon=10)


def test_pending_outcomes_may_be_unbounded():
    agent = jb.Agent(jb.UCB1(), arms=2, horizon=9, pending=2, unbounded=True)
    agent.observe(agent.allocate()[0], -7.0)
    assert agent.state.sums.sum() == -7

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

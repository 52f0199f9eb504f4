"""Starting from a log, and never being judged on the same rows."""

import jax
import numpy as np
import pandas as pd
import pytest

import jbandit as jb
from jbandit.cli import main
from tests.contexts.recorded import ARMS, TABLES

ROWS = 120
ACTIONS = np.random.default_rng(0).integers(ARMS, size=ROWS)
COINS = jb.Problem(jb.Bernoulli([0.9, 0.5, 0.4, 0.1]))
PAID = 1.0 * (np.random.default_rng(1).uniform(size=ROWS) < COINS.example.means[ACTIONS])


def log_of(form):
    table = TABLES[form]
    rewards = table.rewards[np.arange(ROWS), ACTIONS]
    return {"contexts": table.contexts[:ROWS], "actions": ACTIONS, "rewards": rewards}


def agent_of(policy, log, horizon=50):
    context = log["contexts"][0] if "contexts" in log else None
    return jb.Agent(
        policy, arms=ARMS, horizon=horizon, context=context, unbounded=context is not None
    )


@pytest.mark.parametrize("form", TABLES)
def test_a_linear_policy_starts_at_the_ridge_solution(form):
    log = log_of(form)
    theta = agent_of(jb.WarmStart(jb.LinUCB(ridge=2), **log), log).state.inner.theta
    x = log["contexts"]
    x = (
        x[np.arange(ROWS), ACTIONS]
        if x.ndim == 3
        else np.einsum("ta,td->tad", np.eye(ARMS)[ACTIONS], x)
    )
    x = x.reshape(ROWS, -1)
    solved = np.linalg.solve(x.T @ x + 2 * np.eye(x.shape[1]), x.T @ log["rewards"])
    np.testing.assert_allclose(theta.ravel(), solved)


@pytest.mark.slow
@pytest.mark.parametrize(
    "policy", [jb.PrivateLinUCB(1), jb.HybridUCB(1), jb.LDPUCB(1)], ids=lambda policy: policy.name
)
def test_the_people_of_the_log_get_the_noise_that_a_longer_run_would_give_them(policy, x64):
    log = log_of("shared") if policy.name == "dp-linucb" else {"actions": ACTIONS, "rewards": PAID}
    warm, cold = agent_of(jb.WarmStart(policy, **log), log), agent_of(policy, log, 50 + ROWS)
    assert warm.guarantee == cold.guarantee

    def step(learner, row):
        return learner.update(row["actions"], row["rewards"], row.get("contexts")), None

    after = jax.lax.scan(step, cold._learner, log)[0].state
    for ours, theirs in zip(*map(jax.tree.leaves, (warm.state.inner, after)), strict=True):
        np.testing.assert_allclose(ours, theirs)


@pytest.mark.slow
def test_a_policy_with_a_plan_takes_the_rows_that_it_asks_for_and_then_leaps():
    cold, left = (
        agent_of(jb.DPKLUCB(2), {}, 999),
        [list(PAID[arm == ACTIONS]) for arm in range(ARMS)],
    )
    while left[cold.select()]:
        cold.update(left[cold.select()].pop(0))
    policy = jb.WarmStart(jb.DPKLUCB(2), actions=ACTIONS, rewards=PAID)
    state = agent_of(policy, {}).state
    assert state.rounds == cold.t - 1 > 30
    np.testing.assert_allclose(state.inner.sums, cold.state.sums)
    table = jb.Problem(jb.Table(np.random.default_rng(2).uniform(size=(500, ARMS))))
    stepped, leapt = (jb.simulate(policy, table, horizon=500, engine=x) for x in ("rounds", "leap"))
    assert stepped.regret.equals(leapt.regret)


@pytest.mark.slow
def test_a_sweep_saves_and_resumes_by_the_log_and_holds_none_of_it(tmp_path):
    def play(rewards):
        warm = jb.WarmStart(jb.LazyDPTS([1, 9]), actions=ACTIONS, rewards=rewards)
        policies = [warm, jb.LazyDPTS([1, 9]), jb.Delayed(warm, delay=3)]
        return jb.simulate(policies, COINS, horizon=60, out=tmp_path / "a.nc", resume=True)

    warm, cold, delayed = play(PAID).summary()["mean"][1::2]
    assert max(warm, delayed) < 0.7 * cold and play(PAID).summary().guarantee[0] == "global ε = 1"
    assert (
        "rows=120" in (options := play(PAID)["warm-lazy-dp-ts"].attrs["options"])
        and len(options) < 200
    )
    with pytest.raises(jb.InputError, match="warm-lazy-dp-ts"):
        play(1 - PAID)


def started(policy, **changes):
    return jb.WarmStart(policy, **{"actions": ACTIONS, "rewards": PAID} | changes)


@pytest.mark.parametrize(
    ("policy", "problem", "cause"),
    [
        (started(jb.DPKLUCB(1), rewards=3 * PAID), COINS, "the log has 3; state their range"),
        (started(jb.UCB1(), actions=ACTIONS + 1), COINS, "has the action '4'"),
        (started(jb.LinUCB()), TABLES["shared"], r"shape \(4, 3\) .* not given"),
        (started(jb.LinUCB(), **log_of("by arm")), TABLES["shared"], r"are of shape \(3,\)"),
        (jb.LocallyPrivate(started(jb.UCB1()), 1), COINS, "would not hide the log"),
        (jb.Held(started(jb.UCB1()), 1), COINS, "would not hide the log"),
        (started(jb.Delayed(jb.UCB1())), COINS, "any delay outside it"),
        (started(jb.DPTopTwo(1)), COINS, "it stops"),
        (started(jb.UCB1()), jb.Sets(COINS.example, 2), "takes actions of OneArm"),
    ],
)
def test_what_a_log_cannot_serve_is_refused(policy, problem, cause):
    with pytest.raises(jb.InputError, match=cause):
        jb.simulate(policy, problem, horizon=9)


def test_arms_are_matched_by_name_or_else_by_position():
    for actions in (["b", "b", "a"], [0, 0, 1]):
        policy = jb.WarmStart(jb.UCB1(), actions=actions, rewards=[1, 1, 0])
        assert jb.Agent(policy, arms=["b", "a", "c"], horizon=9).state.inner.sums.tolist() == [
            2,
            0,
            0,
        ]


@pytest.mark.slow
def test_rows_that_it_starts_from_do_not_flatter_it():
    """No policy can earn more than 0.5 here, but 100 features can learn 300 rows by heart."""
    rng = np.random.default_rng(0)
    log = {"contexts": rng.normal(size=(300, 100)), "actions": rng.integers(2, size=300)}
    log["rewards"] = rng.integers(2, size=300)
    whole, part = (
        jb.WarmStart(jb.LinGreedy(), **{k: x[:n] for k, x in log.items()}) for n in (300, 100)
    )
    assert jb.evaluate(whole, **log, chances=0.5, start_from=0).estimates["replay"].low > 0.5
    for policy, share, rows in ((whole, None, 150), (part, None, 200), (jb.LinGreedy(), 0.2, 240)):
        report = jb.evaluate(policy, **log, chances=0.5, start_from=share)
        assert report.rows == rows and report.estimates["replay"].low < 0.5
    with pytest.raises(jb.InputError, match="would flatter it"):
        jb.evaluate(started(jb.UCB1()), actions=ACTIONS[1:], rewards=PAID[1:], chances=0.25)


@pytest.mark.slow
def test_the_command_line_starts_from_a_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"arm": ACTIONS, "stars": 1 + 4 * PAID}).to_csv("log.csv", index=False)
    columns = " --policy ucb1 --arm-column arm --reward-column stars --success 5.0"
    line = "run --means 0.9,0.5,0.4,0.1 --start-from log.csv --horizon 60 --out a.nc"
    assert main((line + columns).split()) == 0
    ours = jb.simulate(started(jb.UCB1()), COINS, horizon=60, runs=100)
    np.testing.assert_array_equal(jb.load("a.nc").regret, ours.regret)
    assert main(("evaluate --data log.csv --chance 0.25 --start-from 0.25" + columns).split()) == 0
    assert "from 90 rows" in capsys.readouterr().out

"""Verdicts, on both engines and in every tool, and best-arm identification."""

import json

import jax.numpy as jnp
import numpy as np
import pytest

import jbandit as jb
from jbandit.cli import main
from jbandit.parts import Stopping, Verdict

MEANS = [0.95, 0.9, 0.9, 0.9, 0.5]
TABLE = jb.Problem(jb.Table(np.random.default_rng(0).random((600, 3)) < [0.8, 0.5, 0.2]))


class Impatient(Stopping, jb.DPKLUCB):
    reasons = ("too few", "enough")

    def verdict(self, state):
        return Verdict(state.counts.max() >= 200, state.best(state.means), 1, state.means)


class Peeking(Impatient):
    def verdict(self, state):
        return super().verdict(state).replace(chosen=state.secret.sum() % 2)


@pytest.mark.slow
def test_a_users_policy_stops_alike_everywhere(tmp_path):
    results = [
        jb.simulate(
            Impatient(2), TABLE, horizon=[150, 600], runs=3, record_pulls=True, engine=engine
        )
        for engine in ("rounds", "leap")
    ]
    results[1].save(tmp_path / "stopped.nc")
    stepped, leapt = results[0]["Impatient"], jb.load(tmp_path / "stopped.nc")["Impatient"]
    assert stepped.drop_vars("leaps").equals(leapt.drop_vars("leaps"))
    assert stepped.reason.values.tolist() == [["horizon"] * 3, ["enough"] * 3]
    np.testing.assert_array_equal(stepped.pulls.sum("arm"), stepped.stopped_at)
    np.testing.assert_array_equal((stepped.choices >= 0).sum("step"), stepped.stopped_at)

    one = stepped.sel(horizon=600, run=0)
    trace = jb.rollout(Impatient(2), TABLE, 0, horizon=600)
    assert (int(trace.stopped_at), int(trace.verdict.chosen)) == (one.stopped_at, one.chosen)
    agent, rows = jb.Agent(Impatient(2), arms=3, horizon=600), TABLE.rewards.describe()["rows"]
    while not agent.conclusion:
        agent.select()
        agent.update(rows[agent.t - 1])
    assert (agent.t - 1, *agent.conclusion[:2]) == (one.stopped_at, one.chosen, "enough")
    with pytest.raises(jb.InputError, match="has stopped"):
        agent.select()


@pytest.mark.slow
def test_the_run_command_says_how_the_runs_ended(capsys):
    command = "run --policy dp-se --epsilon 1 --set risk=0.01 --means 0,1 --horizon 10,1e6 --runs 4"
    assert main([*command.split(), "--json"]) == 0
    cut, whole = json.loads(capsys.readouterr().out)["results"]
    assert (cut["size_mean"], cut["chosen"], cut["reasons"]["horizon"]) == (10, [0, 0], 1)
    assert (whole["chosen"], whole["reasons"]["identified"]) == ([0, 1], 1)
    assert whole["size_mean"] == sum(whole["pulls_mean"]) < 10**4


def test_a_verdict_must_name_what_exists():
    class Lost(Stopping, jb.UCB1):
        def verdict(self, state):
            return Verdict(state.counts.sum() > 5, 3)

    with pytest.raises(jb.InputError, match="does not exist"):
        jb.simulate(Lost(), TABLE, horizon=20, runs=1)


@pytest.mark.slow
def test_an_older_class_with_these_names_does_not_stop():
    class Older(jb.DPSE):
        risk: jb.parts.Param = 0.5

        def verdict(self):
            return "fine"

    old, plain = jb.simulate([Older(9), jb.DPSE(9)], TABLE, horizon=600, runs=2).values()
    assert old.pulls.values.tolist() == plain.pulls.values.tolist() and "chosen" not in old
    assert "risk" not in plain.coords


@pytest.mark.slow
def test_the_ledger_and_the_audit_see_a_verdict_that_leaks():
    assert not jb.ledger(Impatient(1)).unexplained
    assert "the verdict changes" in str(jb.ledger(Peeking(1)))
    report = jb.audit(Peeking(1), horizon=3, runs=2000)
    assert report.violated and report.event.last > report.horizon


@pytest.mark.slow
def test_best_arm_identification_matches_its_references():
    """A separate implementation's mean and deviation, over 400 runs, and Azize's figure."""
    theirs = {
        0.001: (4_540_000, 519_000),
        0.1: (51_150, 8140),
        1: (12_750, 2880),
        10: (11_900, 2950),
    }
    policies = jb.DPTopTwo(list(theirs), risk=0.01), jb.DPSE(10, risk=0.01)
    result = jb.simulate(policies, jb.Problem(jb.Bernoulli(MEANS)), horizon=10**9, runs=400)
    top_two, elimination = result.values()
    for epsilon, (mean, deviation) in theirs.items():
        ours = top_two.stopped_at.sel(epsilon=epsilon).mean()
        assert ours == pytest.approx(mean, abs=4 * deviation * (2 / 400) ** 0.5 + 0.005 * mean)
    assert elimination.stopped_at.median() == 108_815
    for data in result.values():
        assert (data.reason == "identified").all() and (data.chosen != 0).mean() <= 0.01


def test_a_wrapper_that_changes_the_rewards_refuses_a_policy_that_stops():
    for wrapper in (jb.LocallyPrivate, jb.Held):
        with pytest.raises(jb.InputError, match="cannot wrap"):
            jb.simulate(wrapper(jb.DPTopTwo(jnp.inf), 1), TABLE, horizon=9)

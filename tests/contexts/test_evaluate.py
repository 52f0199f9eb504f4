import json
import math

import jax
import numpy as np
import pandas as pd
import pytest

import jbandit as jb
from jbandit.cli import main
from jbandit.studies.logged import Logged
from jbandit.studies.weighting import cross_fitted
from tests.contexts.logs import SLOPES, made_log, means, target

LOG = made_log(2000, 0)
POLICY = target(LOG["contexts"])
FRAME = pd.DataFrame(LOG["contexts"], columns=["age", "weight"]).assign(
    arm=np.array(["z", "x", "y"])[LOG["actions"]],
    cured=LOG["rewards"],
    p=LOG["chances"],
    **dict(zip(["p_z", "p_x", "p_y"], POLICY.T, strict=True)),
)
COLUMNS = {"contexts": ["age", "weight"], "actions": "arm", "rewards": "cured", "chances": "p"}


def test_estimates_agree_with_open_bandit_pipeline():
    """Its version 0.4.1 gave these values on this log, and these intervals by the bootstrap."""
    report = jb.evaluate(POLICY, **LOG, model=0.8 * means(LOG["contexts"]))
    values = {name: estimate.value for name, estimate in report.estimates.items()}
    theirs = {"ips": 0.6765190692508338, "snips": 0.6883130942157258, "dr": 0.6902528894844429}
    assert values == pytest.approx(theirs, rel=1e-12)
    assert report.estimates["ips"][1:] == pytest.approx((0.6038, 0.7513), abs=0.003)
    assert report.estimates["dr"][1:] == pytest.approx((0.6474, 0.7319), abs=0.003)


def test_the_effective_sample_size_and_wrong_chances():
    log = {"actions": [0, 1, 2, 3] * 250, "rewards": np.arange(1000) % 3, "chances": 0.25}
    first = np.tile([1, 0, 0, 0], (1000, 1))
    assert jb.evaluate(first, **log).effective_sample_size == 250
    with pytest.warns(UserWarning, match="weights average 0.5"):
        jb.evaluate(first, **log | {"chances": 0.5})


def share_covered(estimates, truth):
    return np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])


def covers(estimates, truth):
    return share_covered(estimates, truth) > 0.95 - 3 * math.sqrt(0.95 * 0.05 / len(estimates))


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "least"), [(200, 0.01), (1000, 0.15)])
def test_a_fixed_policys_intervals_cover_the_truth(rows, least):
    many = np.random.default_rng(0).normal(size=(10**6, 2))
    truth = (target(many) * means(many)).sum(axis=1).mean()
    logs = (made_log(rows, seed, least) for seed in range(500))
    reports = [jb.evaluate(target(log["contexts"]), **log) for log in logs]
    for name in ("ips", "snips", "dr"):
        estimates = [report.estimates[name] for report in reports]
        assert covers(estimates, truth)
        values, lows, highs = np.transpose(estimates)
        assert least < 0.1 or np.mean(highs - lows) < 1.3 * 2 * 1.96 * values.std()


def test_intervals_cover_rare_clicks():
    def report(rng):
        log = {"actions": rng.integers(2, size=600), "rewards": rng.random(600) < 0.005}
        return jb.evaluate([1.0, 0.0], **log, chances=0.5)

    reports = [report(np.random.default_rng(seed)) for seed in range(200)]
    for name in ("ips", "snips", "dr"):
        assert covers([report.estimates[name] for report in reports], 0.005)


def test_a_log_with_no_click_has_clopper_and_pearsons_upper_end():
    report = jb.evaluate([1.0, 0.0], actions=[0, 1] * 75, rewards=np.zeros(150), chances=0.5)
    assert report.logged[1:] == pytest.approx((0, 1 - 0.025 ** (1 / 150)), abs=1e-6)
    assert all(x.low <= 0 and 0.02 < x.high < 0.1 for x in report.estimates.values())


@pytest.mark.parametrize("shape", [(50, 2), (50, 3, 2)])
def test_no_row_predicts_itself_and_the_model_learns(shape):
    rng = np.random.default_rng(0)
    contexts, actions = rng.normal(size=shape) * [1e6, 1e-6], np.arange(50) % 3
    rewards = (contexts if len(shape) == 2 else contexts[range(50), actions]) @ [1e-6, 1e6]
    first, second = (
        cross_fitted(
            Logged.of(contexts, actions, rewards + shift * (np.arange(50) == 7), 1 / 3, 3), 0
        )
        for shift in (0, 100)
    )
    assert (first[7] == second[7]).all() and (first != second).any()
    assert np.std(first[range(50), actions] - rewards) < 0.4 * rewards.std()


class World(jb.Environment):
    def context(self, state, t, stream):
        return stream.normal(2)

    def expected(self, state, t, context):
        return jax.nn.sigmoid(context @ SLOPES - 0.5 * context[0] ** 2)

    def step(self, state, t, context, action, stream):
        return state, stream.uniform() < self.expected(state, t, context)[action]

    def totals(self, state, t, context, action, reward):
        return {"reward": reward}


@pytest.mark.slow
@pytest.mark.parametrize("policy", [jb.LinUCB(), jb.UCB1()], ids=lambda policy: policy.name)
def test_a_replay_of_a_biased_log_finds_what_the_policy_earns(policy):
    logs, horizon = 200, 250
    truth = (
        float(
            jb.simulate(policy, World(), horizon=horizon, runs=10_000)[policy.name]
            .reward[:, -1]
            .mean()
        )
        / horizon
    )
    estimates = [
        jb.evaluate(policy, **made_log(2000, n), horizon=horizon).estimates["replay"]
        for n in range(logs)
    ]
    values = np.array([estimate.value for estimate in estimates])
    assert abs(values.mean() - truth) < 4 * values.std() / math.sqrt(logs)
    assert abs(share_covered(estimates, truth) - 0.95) < 4 * math.sqrt(0.95 * 0.05 / logs)


@pytest.mark.slow
def test_a_replay_allows_for_a_lucky_log_that_teaches_better():
    """The noise of the rewards alone covers 92.6% of these logs."""
    means, logs, horizon = np.array([0.6, 0.4]), 1000, 160
    played = jb.simulate(
        jb.Thompson(), jb.Problem(jb.Bernoulli(means)), horizon=horizon, runs=20_000
    )
    truth, estimates = 0.6 - float(played["thompson"].regret[:, -1].mean()) / horizon, []
    for rng in map(np.random.RandomState, range(logs)):
        actions = rng.randint(2, size=400)
        log = {"actions": actions, "rewards": rng.rand(400) < means[actions], "chances": 0.5}
        estimates.append(jb.evaluate(jb.Thompson(), **log, horizon=horizon).estimates["replay"])
    assert share_covered(estimates, truth) > 0.95 - 2 * math.sqrt(0.95 * 0.05 / logs)


def test_arrays_a_dataframe_a_file_and_the_command_line_agree(tmp_path, capsys):
    expected, arms, named = jb.evaluate(POLICY, **LOG).estimates, [*"zxy"], ["p_z", "p_x", "p_y"]
    FRAME.to_csv(path := tmp_path / "log.csv", sep=";", decimal=",")
    shuffled = pd.DataFrame(POLICY, columns=arms)[[*"xyz"]]
    for found in (
        jb.evaluate(named, FRAME, arms=arms, **COLUMNS),
        jb.evaluate(shuffled, FRAME, **COLUMNS),
        jb.evaluate(shuffled, FRAME, arms=arms, **COLUMNS),
        jb.evaluate(POLICY, path, arms=arms, **COLUMNS),
    ):
        np.testing.assert_allclose(list(found.estimates.values()), list(expected.values()))
    command = [
        "evaluate",
        "--data",
        str(path),
        "--arm-column",
        "arm",
        "--reward-column",
        "cured",
        "--json",
    ]
    command += ["--chance-column", "p", "--feature-columns", "age,weight", "--arms", "z,x,y"]
    assert main([*command, "--policy-columns", ",".join(named)]) == 0
    assert json.loads(capsys.readouterr().out)["estimates"]["dr"] == pytest.approx(
        expected["dr"]._asdict()
    )
    assert main([*command, "--policy", "linucb", "--set", "width=0.5"]) == 0
    replay = jb.evaluate(jb.LinUCB(0.5), **LOG).estimates["replay"]
    assert json.loads(capsys.readouterr().out)["estimates"] == {
        "replay": pytest.approx(replay._asdict())
    }


def changed(name, row, value):
    column = LOG[name].astype(object)
    column[row] = value
    return {name: column}


class Lost(jb.LinUCB):
    def score(self, state, features, t, rng):
        return state.means(features) / 0


@pytest.mark.parametrize(
    ("policy", "changes", "cause"),
    [
        (POLICY, {"chances": None}, "needs the chance"),
        (POLICY, changed("chances", 4, 0), "chance in row 4 .* is 0, but"),
        (POLICY, changed("chances", 4, 30), "is 30.*percentages"),
        (POLICY, changed("chances", 4, None), "chances have None in row 4"),
        (POLICY, changed("chances", 4, np.nan), "chances have nan in row 4"),
        (POLICY, {"chances": POLICY}, "one number a row"),
        (POLICY, changed("rewards", 5, "yes"), "rewards have yes in row 5"),
        (POLICY, changed("contexts", (6, 1), np.nan), "row 6, column 1"),
        (POLICY, {"actions": LOG["actions"] + 1}, "action '3', but the arms are"),
        (POLICY, {"actions": FRAME.arm}, "as arms="),
        (POLICY, {"contexts": LOG["contexts"][1:]}, "1,999 contexts for 2,000"),
        (POLICY, {"rewards": FRAME.cured, "chances": FRAME.p[::-1]}, "another index"),
        (POLICY[1:], {}, r"\(2000, 3\), not \(1999, 3\)"),
        (POLICY * 0.9, {}, "row 0 .* add up to 1"),
        (np.eye(4)[[3] * 2000], {}, "never takes a logged action"),
        (jb.LinUCB([1, 2]), {}, "one value of width"),
        (jb.DPTopTwo(1), {}, "cannot be replayed"),
        (jb.LinUCB(), {"horizon": 1000}, "past the limit of 300"),
        (jb.LinUCB(), changed("chances", 0, 1e-4), "too few"),
        (jb.LinUCB(), {"chances": 0.9}, "chances are wrong"),
        (jb.Thompson(), {"rewards": 5 * LOG["rewards"]}, r"in \[0, 1\]"),
        (Lost(), {}, "NaN"),
    ],
)
def test_a_bad_log_or_policy_is_refused_by_name(policy, changes, cause):
    with pytest.raises(jb.InputError, match=cause):
        jb.evaluate(policy, **LOG | changes)

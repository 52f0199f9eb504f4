"""Every way to give `evaluate` a fixed policy, a log's chances and its rewards."""

import json

import numpy as np
import pandas as pd
import pytest

import jbandit as jb
from jbandit.cli import main

# Arm 0 pays 0.25 and arm 1 pays 0.75, and the policy in the columns always takes arm 1.
LOG = pd.DataFrame({"chance": 0.5, "arm": [0, 1] * 8, "won": [1, 0, 0, 1, 0, 1, 0, 1] * 2})
LOG = LOG.assign(cost=-LOG.won, end=np.where(LOG.won, "well", "ill"), p0=0, p1=1, q=LOG.arm * 0.8)
LOG = LOG.assign(**{"0": 0, "1": 1, "P new": 1, "P Old": 0})
LOG = LOG.assign(drug=np.where(LOG.arm, "new", "old"), choice="new")
NAMED = {"actions": "arm", "rewards": "won", "chances": "chance"}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    LOG.to_csv(path := tmp_path_factory.mktemp("logs") / "log.csv", index=False)
    return path


@pytest.mark.parametrize(
    ("policy", "options", "value"),
    [
        (["1", "0"], {}, 0.75),
        (["p1", "p0"], {}, 0.75),
        (["P new", "P Old"], {"actions": "drug"}, 0.75),
        ("choice", {"actions": "drug"}, 0.75),
        ("p1", {"policy_gives": "arms"}, 0.75),
        ("p1", {"policy_gives": "chances"}, 1.0),
        ("q", {}, 0.6),
        ([0.2, 0.8], {}, 0.65),
        ({"old": 0.2, "new": 0.8}, {"actions": "drug"}, 0.65),
        (["p0", "p1"], {"rewards": "end", "success": "well"}, 0.75),
        (["p0", "p1"], {"rewards": "end", "success": "well", "lower_is_better": True}, 0.25),
        (["p0", "p1"], {"rewards": "cost", "reward_range": (-1, 0), "lower_is_better": True}, 0.75),
    ],
)
def test_a_frame_and_a_file_give_the_value_by_hand(path, policy, options, value):
    for data in (LOG, path):
        assert jb.evaluate(policy, data, **NAMED | options).estimates["ips"].value == (
            pytest.approx(value)
        )


def test_a_whole_number_is_a_column_of_a_file(path):
    plain = path.with_name("plain.csv")
    LOG[["chance", "arm", "won"]].to_csv(plain, index=False)
    report = jb.evaluate([0.0, 1.0], plain, actions=2, rewards=3, chances=1)
    assert report.estimates["ips"].value == 0.75


@pytest.mark.parametrize(
    ("policy", "options", "cause"),
    [
        ("p1", {}, "its arms or its chances; say which with --policy-gives arms"),
        ("end", {"actions": "drug"}, "takes the arm 'ill', but the log's are"),
        ([0.2, 0.7], {}, "add up to 1"),
        (["p0", "p1"], {"rewards": "end", "success": "cured"}, "no reward is 'cured'"),
    ],
)
def test_what_is_unclear_is_refused(path, policy, options, cause):
    for data in (LOG, path):
        with pytest.raises(jb.InputError, match=cause):
            jb.evaluate(policy, data, **NAMED | options)


@pytest.mark.parametrize(
    ("words", "value"),
    [
        ("--policy-columns 1,0 --reward-column won", 0.75),
        ("--policy-shares 0.2,0.8 --reward-column end --success well", 0.65),
        ("--policy-columns q --reward-column cost --lower-is-better --reward-range=-1,0", 0.6),
    ],
)
def test_the_command_line(path, capsys, words, value):
    log = ["--data", str(path), "--arm-column", "arm", "--chance-column", "chance"]
    assert main(["evaluate", *log, *words.split(), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["estimates"]["ips"]["value"] == pytest.approx(value)

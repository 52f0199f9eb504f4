"""`jbandit trial`, on normal outcomes and where lower is better."""

import json
import math

import numpy as np
import pytest

from jbandit.cli import main


@pytest.mark.slow
def test_the_command_line_plans_from_a_pilots_log(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pilot.csv").write_text(
        "arm,mmHg\nusual,150\nusual,131.5\nnew,120\nnew,145\nusual,139\n"
    )
    command = "trial --log pilot.csv --arm-column arm --reward-column mmHg"
    command += " --outcome normal --lower-is-better"
    command += (
        " --looks 20,40 --control usual --control-share sqrt --superiority 0.999,0.99 --runs 500"
    )
    command += " --calibrate 0.05 --power 0.8 --json --table t.tex --plot-allocation a.png"
    assert main(command.split()) == 0
    (row,) = json.loads(capsys.readouterr().out)["results"]
    assert (
        abs(row["control_beaten"] - 0.8) < 4 * math.sqrt(0.16 / 500)
        and len(row["superiority"]) == 2
    )
    assert 125 < row["successes_mean"][1] / row["pulls_mean"][1] < 140
    assert (
        "Control is beaten" in (tmp_path / "t.tex").read_text("utf-8")
        and (tmp_path / "a.png").exists()
    )


@pytest.mark.slow
def test_lower_is_better_keeps_a_commands_runs_and_counts_the_users_events(capsys):
    rows = []
    for means in ("0.5,0.75", "0.5,0.25 --lower-is-better"):
        assert (
            main(f"trial --looks 20,40 --runs 300 --epsilon 2 --json --means {means}".split()) == 0
        )
        rows += json.loads(capsys.readouterr().out)["results"]
    plain, turned = rows
    assert (turned["pulls_mean"], turned["chosen"]) == (plain["pulls_mean"], plain["chosen"])
    np.testing.assert_allclose(
        np.add(plain["successes_mean"], turned["successes_mean"]), plain["pulls_mean"]
    )
    np.testing.assert_allclose(turned["bias"], np.negative(plain["bias"]))

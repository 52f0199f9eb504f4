import json
import math
import os
import subprocess
import sys
from pathlib import Path

import pytest

import jbandit as jb
from jbandit.cli import choices, main

RUN = "run --policy ucb1 --means 0.7,0.5 --horizon 100"


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.csv").write_text("arm,cured\ndrug,TRUE\nsugar,FALSE\nsugar,TRUE\n")

    def run(line, status=0):
        assert main(line.split()) == status
        out, err = capsys.readouterr()
        assert not out if status else all("read " in line for line in err.splitlines()[:1])
        return err if status else out

    return run


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_as_printed_reaches_every_policy_that_has_such_a_form(command):
    flags = "--means 0.7,0.5 --full-information --epsilon 1 --horizon 9 --runs 2 --json"
    found = strict_json(command(f"run --policy hybrid-ucb,ftnl,ucb1 --as-printed {flags}"))
    guarantees = [row["guarantee"] for row in found["results"]]
    assert guarantees == ["global ε = 1.5", "global ε = 2", "none"]


def test_run_prints_what_the_api_gives(command, tmp_path):
    flags = "--epsilon 1,inf --horizon 2^9 --runs 1e1 --seed 3 --json --out r.nc --plot r.png"
    found = strict_json(command(f"run --policy hybrid-ucb,ucb1 --means 0.7,0.5 {flags}"))
    policies, problem = (
        [jb.HybridUCB([1, math.inf]), jb.UCB1()],
        jb.Problem(jb.Bernoulli([0.7, 0.5])),
    )
    expected = jb.simulate(policies, problem, horizon=512, runs=10, seed=3).summary()
    assert [row["epsilon"] for row in found["results"]] == [1, "inf", None]
    assert [row["regret_mean"] for row in found["results"]] == expected["mean"].tolist()
    assert [row["regret_se"] for row in found["results"]] == expected["se"].tolist()
    assert [sum(row["pulls_mean"]) for row in found["results"]] == pytest.approx([512] * 3)
    assert found["seconds"].keys() == {"compile", "run"}
    assert jb.load(tmp_path / "r.nc").summary().equals(expected)
    assert (tmp_path / "r.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_set_sweeps_any_parameter_beside_a_sweep_of_horizons(command):
    line = "run --policy dp-imed,ucb1 --means 0.7,0.5 --horizon 50,1e3 --runs 4"
    line += " --set epsilon=1 --set growth=1.5,3 --set first-batch=2"
    rows = strict_json(command(f"{line} --json"))["results"]
    assert [(row["horizon"], row["parameters"].get("growth")) for row in rows] == [
        *[(50, 1.5), (50, 3), (1000, 1.5), (1000, 3), (50, None), (1000, None)]
    ]
    policy, problem = jb.DPIMED(1, growth=3, first_batch=2), jb.Problem(jb.Bernoulli([0.7, 0.5]))
    alone = jb.simulate(policy, problem, horizon=1000, runs=4)["dp-imed"]
    assert rows[3]["pulls_mean"] == alone.pulls.mean("run").values.tolist()
    assert command(line).splitlines()[5].split()[:5] == ["dp-imed", "1", "3", "2", "1,000"]


def test_set_takes_words_flags_and_sizes():
    given = [("noise", "arms"), ("as_printed", "TRUE"), ("cliques", "2,1")]
    lazy, cliques = choices.policies(
        "lazy-ucb-n,dp-ucb-n", {"epsilon": 1.0}, assignments=given
    ).values()
    assert (lazy.noise, cliques.as_printed, cliques.cliques) == ("arms", True, [2, 1])


def test_a_log_names_its_arms_and_one_run_has_no_error(command):
    line = "run --policy ucb1 --log log.csv --arm-column arm --reward-column cured"
    line += " --horizon 50 --runs 1"
    assert command(line).split("Mean pulls of each arm\n")[1].split()[:4] == [
        "policy",
        "ε",
        "drug",
        "sugar",
    ]
    assert strict_json(command(f"{line} --json"))["results"][0]["regret_se"] is None


def test_groups_split_the_regret(command):
    line = "run --policy nested-ucb --means 0.9,0.5,0.6 --groups 2,1 --horizon 99 --runs 2"
    (row,) = strict_json(command(f"{line} --json"))["results"]
    parts = row["regret_between_groups_mean"] + row["regret_within_groups_mean"]
    assert parts == pytest.approx(row["regret_mean"])
    assert "Mean pulls of each group" in command(line)


def test_audit(command, tmp_path):
    line = "audit --policy ucb1 --epsilon 1 --horizon 8 --runs 500"
    found = strict_json(command(f"{line} --json --plot a.svg"))
    assert (found["claimed_epsilon"], found["confidence"], found["violated"]) == (1, 0.999, True)
    assert f"ε ≥ {found['epsilon_lower_bound']:.2f}" in command(line)
    assert (found["epsilon_spent"], found["unexplained"], found["engine"]) == (
        "inf",
        True,
        "rounds",
    )
    assert (tmp_path / "a.svg").exists()


def test_rho_on_the_command_line(command):
    line = "run --policy adac-ucb,ucb1 --means 0.7,0.5 --rho 0.5 --horizon 100 --runs 2"
    assert [row["rho"] for row in strict_json(command(f"{line} --json"))["results"]] == [0.5, None]
    assert command(line).splitlines()[1].split()[:3] == ["policy", "ε", "ρ"]
    assert "global ε = 0.5, δ = 1e-06" in command(line.replace("--rho", "--epsilon"))
    assert "global ρ = 0.5" in command(f"{line} --epsilon 2")
    assert "needs a budget" in command(line.replace("--rho 0.5", ""), status=2)


def test_as_printed_applies_to_every_policy_with_such_a_form():
    made = choices.policies("ftnl,hybrid-ucb,ucb1", {"epsilon": 1.0}, as_printed=True)
    assert made["ftnl"].as_printed and made["hybrid-ucb"].as_printed


def test_bounds(command):
    line = "bounds --means 0.7,0.5 --horizon 1e6 --epsilon 1e-6 --cliques 1,1"
    found = strict_json(command(f"{line} --json"))["bounds"]
    assert found.keys() == jb.bounds.BOUNDS.keys() - {"top_m"}
    assert found["lai_robbins"] == jb.bounds.lai_robbins([0.7, 0.5], 10**6)
    assert found["basu_global_minimax"] == "inf"
    assert "Asymptotic" in command(line)
    assert "top_m" in command("bounds --means 0.7,0.5,0.4 --horizon 100 --choose 2")


def test_policies_lists_them_all(command):
    rows = {line.split()[0]: line.split()[1:4] for line in command("policies").splitlines()[1:]}
    assert list(rows) == list(jb.POLICIES)
    assert rows["dp-ucb-n"] == ["graph", "global", "leap"]
    assert rows["ldp-ts"] == ["bandit", "local", "either"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{RUN} --means 0.5,1.5", "arm 1 has 1.5"),
        (f"{RUN} --means -0.1,0.5", "arm 0 has -0.1"),
        (f"{RUN} --means 0.5,nan", "nan"),
        (f"{RUN} --means=", "no arms"),
        (f"{RUN} --means 0.5,x", "neither a list of numbers nor a file"),
        (f"{RUN} --means absent.csv", "cannot read absent.csv"),
        (f"{RUN} --epsilon -1", "epsilon must be positive"),
        (f"{RUN} --horizon 0", "horizon must be at least 1"),
        (f"{RUN} --horizon 2^60", "past the limit"),
        (f"{RUN} --horizon soon", "not a whole number"),
        (f"{RUN} --runs 0", "runs must be at least 1"),
        (f"{RUN} --policy tompson", "did you mean 'thompson'"),
        (f"{RUN} --policy dp-sf", "did you mean 'dp-se' or 'dp-ts'"),
        (f"{RUN} --out log.csv", "not a jbandit result"),
        (f"{RUN} --success yes", "--success goes with --log or --rewards"),
        (f"{RUN} --mean-column x", "needs a file"),
        (f"{RUN} --graph-format gml", "goes with --graph"),
        (f"{RUN} --policy dp-se", "needs --epsilon"),
        (f"{RUN} --policy ftl", "--full-information"),
        (f"{RUN} --as-printed", "does not apply"),
        (f"{RUN} --set growth=2", "ucb1 has no parameter 'growth'"),
        (f"{RUN} --policy dp-imed --epsilon 1 --set grwth=2", "did you mean 'growth'"),
        (f"{RUN} --policy dp-imed --epsilon 1 --set growth=fast", "not a list of numbers"),
        (f"{RUN} --policy dp-imed --epsilon 1 --set epsilon=2", "set twice"),
        (f"{RUN} --policy gradient --set optimizer=adum", "did you mean 'adam'"),
        (f"{RUN} --set growth", "NAME=VALUE"),
        (f"{RUN} --horizon 10,000", "thousands separators"),
        (f"{RUN} --groups 1,2", "add up to 3"),
        (f"{RUN} --policy gradient --engine leap", "cannot leap"),
        (f"{RUN} --out absent/r.nc", "folder absent does not exist"),
        (f"{RUN} --plot absent/r.png", "folder absent does not exist"),
        (f"{RUN} --plot r.doc", "must end in"),
        (f"{RUN} --means log.csv --out log.csv", "both name"),
        (f"{RUN} --resume", "--out"),
        ("run --policy ucb1 --horizon 9 --log log.csv", "--arm-column"),
        (
            "run --policy ucb1 --horizon 9 --log log.csv --arm-column arm --reward-column cure",
            "'cured'",
        ),
        ("run --policy ucb1", "required"),
        ("audit --policy ucb1,ftl --epsilon 1", "one policy"),
    ],
)
def test_a_mistake_is_one_line_before_any_work(command, compilations, line, cause):
    message = command(line, status=2)
    assert cause in message
    assert message.count("\n") == 1
    assert compilations == []


@pytest.mark.parametrize(("flag", "text"), [("--help", "audit"), ("--version", jb.__version__)])
def test_help_and_version_load_nothing_slow(flag, text):
    command = [sys.executable, "-X", "importtime", "-m", "jbandit", flag]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert text in done.stdout
    assert "numpy" not in done.stderr


def test_it_says_what_it_read_and_keeps_that_in_the_result(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.csv").write_text("Survey\nname,n,pain\na,9,2\nb,9,NA\nc,9,6\nTotal,27,8\n")
    Path("g.txt").write_text("a c\n#c a\n")
    line = "run --policy ucb1 --horizon 100 --means m.csv --mean-column pain --reward-range 0,10"
    line += " --lower-is-better --skip-missing --footer 1 --graph g.txt --json --out r.nc"
    assert main(line.split()) == 2
    assert "--graph-comments yes" in capsys.readouterr().err
    assert main([*line.split(), "--graph-comments", "yes"]) == 0
    out, err = capsys.readouterr()
    assert err.splitlines()[0] == "jbandit: read m.csv: 2 arms; names: 'name'; means: 'pain'"
    assert "skipped 1 row with no mean (line 4)" in err.splitlines()[1]
    assert "2 nodes and 1 edge" in err.splitlines()[2]
    result = jb.load("r.nc")
    assert result["ucb1"].means.values.tolist() == [0.8, 0.4]
    assert result.sources == strict_json(out)["sources"]
    assert "; ".join(result.sources[0]["notes"]) == err.splitlines()[1].strip()


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "kept"), [("xla", "jit_advance-*"), ("native", "native/*")])
def test_a_cache_cut_short_heals(backend, kept, tmp_path):
    def run():
        command = [sys.executable, "-m", "jbandit", *RUN.split(), "--backend", backend]
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)

    first, entries = run(), list(tmp_path.glob(f"jbandit/{kept}"))
    assert entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:100])
    second = run()
    assert (second.stdout, "persistent compilation cache" in second.stderr) == (first.stdout, False)
    assert all(entry.stat().st_size > 100 for entry in entries)

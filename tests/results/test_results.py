import csv
import errno
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jbandit as jb

DATA = Path(__file__).parents[1] / "data"
PROBLEM = jb.Problem(jb.Bernoulli({"=1+1": 0.75, "5$ or 6$": 0.6, "é": 0.5}))


def play(policies=None, **request):
    policies = policies or {"lazy/ε": jb.AnytimeLazyUCB([1, math.inf]), "ucb1": jb.UCB1()}
    return jb.simulate(policies, PROBLEM, **{"horizon": 2000, "runs": 12} | request)


@pytest.fixture(scope="module", autouse=True)
def result():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("jbandit.simulation.tiles.tile_width", lambda *_: 6)
        yield play()


def assert_same(a, b):
    assert list(a) == list(b)
    for label in a:
        assert a[label].identical(b[label])
        assert a[label].pulls.dtype == b[label].pulls.dtype == np.int64
    assert all(x.identical(y) for x, y in zip(a.problems, b.problems, strict=True))


def test_the_joint_view_repeats_a_policy_along_what_it_lacks(result):
    assert result.regret.dims == ("policy", "epsilon", "run", "round")
    np.testing.assert_array_equal(
        result.regret.sel(policy="ucb1", epsilon=1), result["ucb1"].regret
    )


def test_summary_and_comparison_match_scipy(result):
    ucb, lazy = result["ucb1"].regret.values[:, -1], result["lazy/ε"].regret.values[0, :, -1]
    row = result.summary(confidence=0.9).iloc[-1]
    (low, high), chance = stats.ttest_1samp(ucb, 0).confidence_interval(0.9), 1 - 0.1 ** (1 / 12)
    expected = [
        ucb.mean(),
        stats.sem(ucb),
        low - chance * ucb.mean(),
        high + chance * (500 - ucb.mean()),
    ]
    np.testing.assert_allclose(row[["mean", "se", "low", "high"]].tolist(), expected)
    assert row.q95 == np.quantile(ucb, 0.95)
    paired = result.compare("lazy/ε", "ucb1", confidence=0.9).iloc[0]
    (low, high), change = stats.ttest_rel(lazy, ucb).confidence_interval(0.9), (lazy - ucb).mean()
    np.testing.assert_allclose(
        [paired.low, paired.high], [low - chance * (500 + change), high + chance * (500 - change)]
    )


def test_equal_runs_have_no_error(result):
    flat = result["ucb1"].assign(regret=result["ucb1"].regret * 0 + 1490.4545454545455)
    assert jb.Result({"flat": flat}, result.experiment, result.problems).summary().se.item() == 0


def test_saves_and_loads_whole(result, tmp_path):
    huge = play({"lazy": jb.AnytimeLazyUCB(math.inf)}, horizon=2**50, seed=2**63 - 1)
    for saved in (result, huge):
        saved.save(tmp_path / "r.nc")
        loaded = jb.load(tmp_path / "r.nc")
        assert_same(loaded, saved)
        assert loaded.experiment == saved.experiment


def test_format_1_still_opens():
    result = jb.load(DATA / "format1.nc")
    assert list(result) == ["private", "nested-ucb"]
    assert (result.experiment["horizon"], result.experiment["seed"]) == (40, 7)
    private = result["private"]
    assert private.regret.dims == ("problem", "epsilon", "run", "round")
    assert private.epsilon.values.tolist() == [0.5, math.inf]
    assert private.arm_group.values.tolist() == ["acme", "acme", "zeta"]
    assert private.means.sel(problem="easy").values.tolist() == [0.75, 0.25, 0.5]
    for data in result.values():
        np.testing.assert_array_equal(np.eye(3)[data.choices].sum(axis=-2), data.pulls)
        regret = (data.pulls * (data.means.max("arm") - data.means)).sum("arm")
        np.testing.assert_allclose(regret, data.regret[..., -1])
    assert result.problems[0].attrs["feedback"] == "groups"
    assert result.summary().guarantee[0] == "global ε = 0.5"


def test_a_failed_save_leaves_the_old_file(result, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    result.save(tmp_path / "r.nc")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"r\.nc"):
        result.sel(policy="ucb1").save(tmp_path / "r.nc")
    assert_same(jb.load(tmp_path / "r.nc"), result)
    assert len(list(tmp_path.iterdir())) == 1


def test_other_files_are_refused(result, tmp_path):
    path = tmp_path / "r.nc"
    with pytest.raises(jb.InputError, match="no file"):
        jb.load(path)
    result.save(path)
    with h5py.File(path, "r+") as file:
        file.attrs["jbandit_format"] = 99
    with pytest.raises(jb.InputError, match="newer jbandit"):
        jb.load(path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(jb.InputError, match="not a jbandit result"):
        jb.load(path)


def test_joins_runs_values_and_policies(result):
    assert_same(jb.concat([play(runs=range(5, 12)), play(runs=5)]), result)
    assert_same(jb.concat([result.sel(epsilon=1), result.sel(epsilon=[math.inf])]), result)
    assert_same(jb.concat(result.sel(policy=label) for label in result), result)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"seed": 1}, "the seed"),
        ({"horizon": 999}, "the horizon"),
        ({"runs": range(11, 20)}, "count it twice"),
        ({"policies": {"ucb1": jb.AnytimeLazyUCB(1)}}, "ucb1's policy"),
        ({"policies": {"lazy/ε": jb.AnytimeLazyUCB(2)}, "runs": 3}, "run and epsilon"),
    ],
)
def test_refuses_to_join_other_experiments(result, other, cause):
    with pytest.raises(jb.InputError, match=cause):
        jb.concat([result, play(**other)])


def test_selecting_what_is_not_there(result):
    with pytest.raises(jb.InputError, match="no epsilon is 3"):
        result.sel(epsilon=3)
    with pytest.raises(KeyError, match="did you mean 'ucb1'"):
        result["ucb"]


def test_exports_keep_names_as_text(result, tmp_path):
    frame = result.to_pandas("pulls")
    assert frame.pulls.sum() == 3 * 12 * 2000
    assert frame.arm[0] == "=1+1"
    result.to_csv(tmp_path / "pulls.csv", "pulls")
    read = pd.read_csv(tmp_path / "pulls.csv")
    assert read.arm[:3].tolist() == ["'=1+1", "5$ or 6$", "é"]
    assert read.pulls.equals(frame.pulls)


def test_only_a_result_or_an_empty_file_is_replaced(result, tmp_path, compilations):
    workbook = Path(shutil.copy(DATA / "means.xlsx", tmp_path))
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["x"] = 1
    for path in (workbook, tmp_path / "other.h5"):
        before = path.read_bytes()
        for write in (result.save, result.to_csv, lambda path: play(out=path, horizon=77)):
            with pytest.raises(jb.InputError, match="not replaced"):
                write(path)
        assert path.read_bytes() == before
    assert compilations == []
    with pytest.raises(jb.InputError, match="a device or a pipe"):
        os.mkfifo(tmp_path / "pipe")
        result.save(tmp_path / "pipe")
    (tmp_path / "empty").touch()
    for path in (tmp_path / "empty", Path(shutil.copy(DATA / "format1.nc", tmp_path))):
        path.chmod(0o640)
        result.save(path)
        assert_same(jb.load(path), result)
        assert path.stat().st_mode & 0o777 == 0o640


def test_damage_to_a_file_is_found_or_changes_nothing(result, tmp_path):
    result.save(path := tmp_path / "r.nc")
    whole, found = path.read_bytes(), 0
    for start in range(0, len(whole), len(whole) // 60):
        path.write_bytes(whole[:start] + bytes(700) + whole[start + 700 :])
        try:
            assert_same(jb.load(path), result)
        except jb.InputError as error:
            found += "damaged" in str(error)
    assert found > 30


def test_zeros_in_a_heap_are_refused_where_hdf5_would_loop_for_ever(tmp_path):
    for kept in DATA.glob("format?.nc"):
        start = (whole := kept.read_bytes()).index(b"GCOL") + 40
        (tmp_path / kept.name).write_bytes(whole[:start] + bytes(512) + whole[start + 512 :])
    script = """
import pathlib, pytest, jbandit as jb
for path in pathlib.Path().iterdir():
    pytest.raises(jb.InputError, jb.load, path).match("damaged")
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, timeout=60, check=True)


def test_a_line_break_in_a_name_starts_no_row(tmp_path):
    names = ["a\r=1+1", "b\n@x"]
    play({name: jb.UCB1() for name in names}).to_csv(path := tmp_path / "r.csv", "summary")
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert [row[0] for row in csv.reader(file)] == ["policy", *names]


@pytest.mark.parametrize("name", ["format1.nc", "format2.nc", "now"])
def test_a_file_survives_a_tool_that_opens_it_for_writing(name, result, tmp_path):
    before = result if name == "now" else jb.load(DATA / name)
    before.save(path := tmp_path / "r.nc")
    if name != "now":
        shutil.copy(DATA / name, path)
    with h5py.File(path, "r+") as file:
        file.attrs["history"] = "opened"
    assert all(data.identical(before[label]) for label, data in jb.load(path).items())


@pytest.mark.parametrize("labels", [None, "[]", "{", '["a", "b", "c"]'])
def test_a_released_file_with_bad_labels_is_refused(labels, tmp_path):
    with h5py.File(path := shutil.copy(DATA / "format1.nc", tmp_path), "r+") as file:
        del file.attrs["labels"]
        if labels:
            file.attrs["labels"] = labels
    with pytest.raises(jb.InputError, match="damaged result"):
        jb.load(path)

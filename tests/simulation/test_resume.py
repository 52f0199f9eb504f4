import errno
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import jbandit as jb
from jbandit.simulation import driver, journal, pool, tiles

REQUEST = {
    "policies": [jb.UCB1(), jb.HybridUCB([1, 8])],
    "problem": jb.Problem(jb.Bernoulli([0.75, 0.6, 0.5])),
    "horizon": 300,
    "runs": 16,
}


def same(a, b):
    return list(a) == list(b) and all(a[label].identical(b[label]) for label in a)


@pytest.fixture
def broken(tmp_path, monkeypatch):
    """An output file whose simulation met a full disk after three tiles, on the other backend."""
    monkeypatch.setattr(tiles, "tile_width", lambda *_: 4)
    monkeypatch.setattr(tiles, "usable_cores", lambda: 1)
    synced = []

    def fsync(descriptor):
        synced.append(descriptor)
        if len(synced) > 4:  # the settings come first
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match="No space"):
            jb.simulate(**REQUEST, backend="xla", out=tmp_path / "r.nc", resume=True)
    return tmp_path / "r.nc"


def test_goes_on_after_a_full_disk_without_repeating_work(broken, monkeypatch):
    added = []
    monkeypatch.setattr(journal.Journal, "add", lambda _, job, lanes, arrays: added.extend(lanes))
    resumed = jb.simulate(**REQUEST, out=broken, resume=True)
    assert len(added) == 3 * 16 - 3 * 4
    assert same(resumed, jb.simulate(**REQUEST))
    assert same(resumed, jb.load(broken))
    assert list(broken.parent.iterdir()) == [broken]

    assert same(jb.simulate(**REQUEST, out=broken, resume=True), resumed)
    assert len(added) == 3 * 16 - 3 * 4


def test_no_flipped_bit_in_a_tile_is_believed(tmp_path):
    kept = journal.Journal(tmp_path / "r.nc", {})
    kept.begin()
    kept.add(0, np.arange(4), {"regret": np.ones((4, 300))})
    (tile,), read = tmp_path.glob("*.partial/*.npz"), len(list(kept))
    whole = tile.read_bytes()
    for place in (*range(800), *range(len(whole) - 300, len(whole))):
        tile.write_bytes(whole[:place] + bytes([whole[place] ^ 2]) + whole[place + 1 :])
        read += len(list(kept))
    assert read == 1


def test_a_finished_file_of_either_engine_answers_auto_alone(tmp_path):
    request = REQUEST | {"policies": jb.DPIMED(1), "out": tmp_path / "r.nc", "resume": True}
    assert same(jb.simulate(**request, engine="rounds"), jb.simulate(**request))
    with pytest.raises(jb.InputError, match="engine: rounds against leap"):
        jb.simulate(**request, engine="leap")


def test_a_damaged_tile_is_played_again(broken):
    tile = next(broken.parent.glob("*.partial/*.npz"))
    tile.write_bytes(tile.read_bytes()[:-99])
    broken.touch()  # and an empty file is no result
    assert same(jb.simulate(**REQUEST, out=broken, resume=True), jb.simulate(**REQUEST))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 1}, "the seed: 0 against 1"),
        ({"horizon": 301}, "the horizon: 300 against 301"),
        ({"runs": 17}, "the runs"),
        ({"policies": [jb.UCB1(), jb.HybridUCB([1, 9])]}, "hybrid-ucb's epsilon"),
        ({"policies": [jb.UCB1()]}, "the policies"),
        ({"problem": jb.Problem(jb.Bernoulli([0.75, 0.6, 0.4]))}, "the problem's means"),
    ],
)
def test_other_settings_are_refused_by_name(broken, change, named):
    for _ in ("partial", "finished"):
        with pytest.raises(jb.InputError, match=named):
            jb.simulate(**REQUEST | change, out=broken, resume=True)
        jb.simulate(**REQUEST, out=broken, resume=True)


@pytest.mark.slow
def test_the_command_goes_on_after_ctrl_c_and_kill(tmp_path):
    out = tmp_path / "r.nc"
    flags = "run --policy ucb1 --means 0.75,0.6,0.5 --horizon 2e4 --runs 20480 --resume --out"
    command = [sys.executable, "-m", "jbandit", *flags.split(), str(out)]

    def hear_ctrl_c():  # which a job in the background would ignore
        signal.signal(signal.SIGINT, signal.default_int_handler)

    def kept():
        return len(list(tmp_path.glob("*.partial/*.npz")))

    for blow, status in [(signal.SIGINT, 130), (signal.SIGKILL, -9)]:
        before = kept()
        with subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c
        ) as process:
            while kept() == before and process.poll() is None:
                time.sleep(0.005)
            process.send_signal(blow)
            assert "Traceback" not in process.stderr.read()
        assert process.returncode == status
        assert not out.exists()
    subprocess.run(command, check=True, capture_output=True)
    unbroken = jb.simulate(jb.UCB1(), REQUEST["problem"], horizon=2e4, runs=20480)
    assert same(jb.load(out), unbroken)


@pytest.mark.parametrize("content", ["", "[]", "{"])
def test_damaged_settings_lose_no_tile_and_mix_in_none(broken, content):
    folder = broken.with_name("r.nc.partial")
    (folder / "settings.json").write_text(content)
    with pytest.raises(jb.InputError, match=r"settings\.json is missing or damaged"):
        jb.simulate(**REQUEST, out=broken, resume=True)
    tiles_kept = list(folder.glob("*.npz"))
    assert len(tiles_kept) == 3
    for tile in tiles_kept:
        tile.unlink()
    assert same(jb.simulate(**REQUEST, out=broken, resume=True), jb.simulate(**REQUEST))


def test_of_two_identical_commands_one_plays_and_the_other_waits(tmp_path, monkeypatch, capsys):
    add, played, said = journal.Journal.add, [], []

    def add_once_the_other_waits(self, job, lanes, arrays):
        deadline = time.monotonic() + 30
        while "waiting" not in "".join(said) and time.monotonic() < deadline:
            said.append(capsys.readouterr().err)
            time.sleep(0.05)
        played.extend(lanes)
        add(self, job, lanes, arrays)

    monkeypatch.setattr(journal.Journal, "add", add_once_the_other_waits)
    with ThreadPoolExecutor(2) as threads:
        calls = [
            threads.submit(jb.simulate, **REQUEST, out=tmp_path / "r.nc", resume=True) for _ in "ab"
        ]
    assert same(*(call.result() for call in calls))
    assert len(played) == 3 * 16
    assert [path.name for path in tmp_path.iterdir()] == ["r.nc"]


def test_a_result_that_cannot_be_saved_comes_with_the_error(tmp_path, monkeypatch):
    def fsync(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space") as failure:
        jb.simulate(**REQUEST, out=tmp_path / "r.nc")
    assert same(failure.value.result, jb.simulate(**REQUEST))


TRIAL = jb.BayesianTrial(range(100, 901, 100), superiority=0.9)
UNDER_WAY = {
    "rounds": {"policies": jb.HybridUCB(1), "record_pulls": True},
    "leaps": {"policies": jb.UCB1(), "horizon": 10**5, "engine": "leap"},
    "stops": {"policies": TRIAL, "horizon": 900, "engine": "rounds"},
}


@pytest.mark.parametrize(
    ("case", "backends"),
    [(case, ("native", "xla")) for case in UNDER_WAY] + [("rounds", ("xla", "native"))],
)
def test_a_tile_under_way_goes_on_from_where_it_was(case, backends, tmp_path, monkeypatch):
    request = REQUEST | {"runs": 5, "out": tmp_path / "r.nc", "resume": True} | UNDER_WAY[case]
    monkeypatch.setattr(tiles, "usable_cores", lambda: 1)
    monkeypatch.setattr(pool, "_SECONDS_BETWEEN_PAUSES", -1)
    monkeypatch.setattr(driver, "_SLICE_SECONDS", 0)  # a step at a time
    pause, rounds = journal.Journal.pause, []

    def killed_on_the_way(self, job, lanes, way):
        pause(self, job, lanes, way)
        rounds.append(way.state[0][: len(lanes)].sum())
        if len(rounds) == 150:
            raise KeyboardInterrupt
        if len(rounds) > 150:
            monkeypatch.setattr(driver, "_SLICE_SECONDS", 0.2)

    monkeypatch.setattr(journal.Journal, "pause", killed_on_the_way)
    with pytest.raises(KeyboardInterrupt):
        jb.simulate(**request, backend=backends[0])
    resumed = jb.simulate(**request, backend=backends[1])
    assert rounds[0] < rounds[149] <= rounds[150]
    assert same(resumed, jb.simulate(**request | {"out": None, "resume": False}))

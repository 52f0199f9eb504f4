"""Built-in programs come from the disk with no tracing, and are never stale."""

import functools
import os
import pathlib
import shutil
import subprocess
import sys

import jax
import pytest

import jbandit as jb
from jbandit import cache
from jbandit.engine import game
from jbandit.numerics import divergences

PROBLEM = jb.Problem(jb.Bernoulli([1, 0]))


def pulls(policy=None):
    jax.clear_caches()
    result = jb.simulate(policy or jb.UCB1(), PROBLEM, horizon=100, runs=1, backend="native")
    return next(iter(result.values())).pulls.values[0].tolist()


@pytest.fixture
def traces(monkeypatch, tmp_path):
    """A list that grows as rounds are traced, with an empty cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    found = []

    def watch(frame, event, _):
        found.extend([1] * (event == "call" and frame.f_code is game.Game.start.__code__))

    monkeypatch.setattr("threading._profile_hook", watch)
    return found


def test_a_later_process_traces_nothing(traces):
    assert (pulls(), bool(traces)) == ([94, 6], True)
    traces.clear()
    assert (pulls(), traces) == ([94, 6], [])


def test_a_patched_rule_plays_as_patched_and_leaves_no_mark(monkeypatch):
    assert pulls() == [94, 6]
    for sign, expected in ((1, [99, 1]), (-1, [1, 99])):
        with monkeypatch.context() as patch:
            index = functools.wraps(jb.UCB1.index)(lambda _, state, t, n=sign: n * state.means)
            patch.setattr(jb.UCB1, "index", index)
            assert pulls() == expected
    assert pulls() == [94, 6]


@pytest.mark.slow
def test_a_patched_constant_is_traced_again(traces, monkeypatch):
    pulls(jb.KLUCB())
    traces.clear()
    monkeypatch.setattr(divergences, "_NEWTON_STEPS", 4)
    assert (pulls(jb.KLUCB()), bool(traces)) == ([99, 1], True)


@pytest.mark.slow
def test_an_edited_checkout_plays_what_it_has_loaded(tmp_path):
    shutil.copytree(pathlib.Path(jb.__file__).parent, tmp_path / "jbandit")
    source = "pathlib.Path('jbandit/policies/stochastic/classic.py')"
    edit = f"p = {source}; p.write_text(p.read_text().replace('sqrt(2 * ln', 'sqrt(0 * ln'))"

    def run(meanwhile=""):
        program = f"""
import pathlib, jbandit as jb
policy = jb.UCB1()
{meanwhile}
result = jb.simulate(policy, jb.Problem(jb.Bernoulli([1, 0])), horizon=100, runs=1)
print(result["ucb1"].pulls.values[0, 0])"""
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
        command = [sys.executable, "-B", "-c", program]
        return int(subprocess.check_output(command, cwd=tmp_path, env=environment))

    assert [run(), run(edit), run()] == [94, 94, 99]


def test_the_cache_drops_what_was_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 3 * 132)

    def is_made(key):
        made = []
        assert cache.kept(tmp_path, key, lambda: made.append(1) or key * 100) == key * 100
        for entry in tmp_path.iterdir():  # a second passes
            os.utime(entry, (entry.stat().st_mtime - 1,) * 2)
        return bool(made)

    assert [is_made(bytes([x])) for x in b"abcadab"] == [1, 1, 1, 0, 1, 0, 1]
    assert len(list(tmp_path.iterdir())) == 3

"""The two promises: a released program pulls the same arms, and a released file opens."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import jbandit as jb
from jbandit.cli import main
from jbandit.simulation import tiles
from tests.release import coverage_0_2, formats, programs, programs_0_2, programs_0_3, surface

DATA = Path(__file__).parents[1] / "data"
RELEASED = json.loads((DATA / "release-0.1.0.json").read_text("utf-8"))
SECOND = json.loads((DATA / "release-0.2.0.json").read_text("utf-8"))
COVERAGE = json.loads((DATA / "release-0.2.0-coverage.json").read_text("utf-8"))
THIRD = json.loads((DATA / "release-0.3.0.json").read_text("utf-8"))
RELEASES = {"0.1.0": RELEASED, "0.2.0": SECOND, "0.3.0": THIRD}
COMMANDS = RELEASED["commands"] | COVERAGE["commands"] | THIRD["commands"]
PROGRAMS = [(programs, RELEASED), (coverage_0_2, COVERAGE), (programs_0_3, THIRD)]
each_release = pytest.mark.parametrize("release", RELEASES.values(), ids=RELEASES)


@each_release
def test_every_released_name_takes_the_arguments_that_it_took(release):
    """A parameter may gain a default."""
    now = surface.signatures()
    assert not release["signatures"].keys() - now.keys()
    for name, old in release["signatures"].items():
        now[name] = [p.partition("=")[0] if p.partition("=")[0] in old else p for p in now[name]]
        by_position = [p for p in old if p.startswith("positional")]
        assert now[name][: len(by_position)] == by_position, name
        assert set(old) <= set(now[name]), name
        assert all("=" in p or p.startswith("var") for p in set(now[name]) - set(old)), name


@each_release
def test_every_released_flag_is_there(release):
    for command, flags in release["flags"].items():
        assert set(flags) <= set(surface.flags(command))


def assert_holds(old, new):
    """JSON may gain keys, but the released ones keep their values."""
    if isinstance(old, dict):
        for key in old:
            assert_holds(old[key], new[key])
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            assert_holds(*pair)
    else:
        assert new == (pytest.approx(old, rel=1e-9) if isinstance(old, float) else old)


@pytest.mark.parametrize("line", COMMANDS)
@pytest.mark.slow
def test_a_released_command_prints_what_it_printed(line, capsys):
    assert main(line.split()) == 0
    assert_holds(COMMANDS[line], json.loads(capsys.readouterr().out))


@pytest.mark.parametrize("name", SECOND["programs"])
@pytest.mark.slow
def test_a_released_program_pulls_the_same_as_users_compile_it(name, each_backend):
    assert programs_0_2.PROGRAMS[name]() == SECOND["programs"][name]


@pytest.mark.filterwarnings("error::UserWarning", "ignore:adac-ucb has one", "ignore:a few runs")
@pytest.mark.parametrize("name", {name: None for _, kept in PROGRAMS for name in kept["programs"]})
@pytest.mark.slow
def test_a_released_program_pulls_the_same_arms(name, monkeypatch, force_backend):
    """Programs of one name, from different releases, share their compilations."""
    monkeypatch.setattr(tiles, "tile_width", lambda *_: 4)
    for backend in ("native", "xla"):
        simulated = force_backend(backend)
        for module, kept in PROGRAMS:
            if name in kept["programs"]:
                assert_holds(kept["programs"][name], module.PROGRAMS[name]())
        if not simulated:
            break


def test_every_released_policy_is_pinned():
    released = {name for release in RELEASES.values() for name in release["signatures"]}
    names = {name for name, kind in jb.POLICIES.items() if f"jb.{kind.__name__}" in released}
    assert len(names) == 60 and names <= COVERAGE["programs"].keys() | THIRD["programs"].keys()


@pytest.mark.filterwarnings("ignore:.*could be compared by name only")
@pytest.mark.parametrize(
    ("file", "again"),
    [
        ("format1.nc", formats.format1),
        ("format2.nc", formats.format2),
        ("format2_stops.nc", formats.format2_stops),
        ("format2_own.nc", formats.format2_own),
        ("format3.nc", formats.format3),
        ("format1_functions.nc", programs.saved_with_functions),
    ],
)
@pytest.mark.slow
def test_a_released_file_resumes_and_joins_with_new_runs(file, again, tmp_path):
    path = Path(shutil.copy(DATA / file, tmp_path))
    old = again(out=path, resume=True)
    assert path.read_bytes() == (DATA / file).read_bytes()
    runs = old.regret.sizes["run"]
    joined, whole = jb.concat([old, again(runs=range(runs, runs + 2))]), again(runs=runs + 2)
    assert list(joined) == list(whole)
    for label in whole:
        assert set(joined[label]) == set(old[label])
        later = set(whole[label]) - set(old[label])
        xr.testing.assert_allclose(joined[label], whole[label].drop_vars(later), rtol=1e-12)
    joined.save(path)
    np.testing.assert_array_equal(jb.load(path).regret, whole.regret)

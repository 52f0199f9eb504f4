"""A released program runs, a released file opens, and no seed's pulls change by accident."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import jbandit as jb
from jbandit.simulation import tiles
from tests.release import formats, programs, surface

DATA = Path(__file__).parents[1] / "data"
RELEASED = json.loads((DATA / "surface.json").read_text("utf-8"))
PINS = json.loads(programs.PINS.read_text("utf-8"))


def test_every_released_name_takes_the_arguments_that_it_took():
    """A parameter may gain a default."""
    now = surface.signatures()
    for name, old in RELEASED["signatures"].items():
        now[name] = [p.partition("=")[0] if p.partition("=")[0] in old else p for p in now[name]]
        by_position = [p for p in old if p.startswith("positional")]
        assert now[name][: len(by_position)] == by_position, name
        assert set(old) <= set(now[name]), name
        assert all("=" in p or p.startswith("var") for p in set(now[name]) - set(old)), name


def test_every_released_flag_is_there():
    for command, flags in RELEASED["flags"].items():
        assert set(flags) <= set(surface.flags(command))


@pytest.mark.parametrize("name", ["ucb1", "lazy-dp-ts", "dp-klucb-n", "on gaussian"])
@pytest.mark.slow
def test_a_program_pulls_its_pinned_arms_as_users_compile_it(name, each_backend):
    assert programs.PROGRAMS[name]() == PINS[name]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", programs.PROGRAMS)
@pytest.mark.slow
def test_a_program_pulls_its_pinned_arms_on_both_backends(name, monkeypatch, force_backend):
    monkeypatch.setattr(tiles, "tile_width", lambda *_: 4)
    for backend in ("native", "xla"):
        simulated = force_backend(backend)
        assert programs.PROGRAMS[name]() == PINS[name]
        if not simulated:
            break


@pytest.mark.filterwarnings("ignore:.*could be compared by name only")
@pytest.mark.parametrize(
    "name", ["format1", "format1_functions", "format2", "format2_stops", "format2_own", "format4"]
)
@pytest.mark.slow
def test_a_released_file_resumes_and_joins_with_new_runs(name, tmp_path, monkeypatch):
    monkeypatch.setattr("jbandit.simulation.description.__version__", "a later one")
    again, path = getattr(formats, name), Path(shutil.copy(DATA / f"{name}.nc", tmp_path))
    old = again(out=path, resume=True)
    assert path.read_bytes() == (DATA / path.name).read_bytes()
    runs = old.regret.sizes["run"]
    jb.concat([old, new := again(runs=range(runs, runs + 2))]).save(path)
    for label, data in jb.load(path).items():
        assert set(old[label]) <= set(data)
        for side in (old[label], new[label]):
            xr.testing.assert_equal(data.regret.sel(run=side.run), side.regret)


@pytest.mark.slow
def test_runs_of_a_rule_that_has_since_been_corrected_open_and_join_no_new_ones():
    old, new = jb.load(DATA / "format3.nc"), formats.format3(runs=range(3, 5))
    np.testing.assert_array_equal(old["summed"].pulls.sum("arm"), 60)
    with pytest.raises(jb.InputError, match="summed's"):
        jb.concat([old, new])
    label = "$\\alpha$, ε"
    assert jb.concat([x.sel(policy=label) for x in (old, new)])[label].sizes["run"] == 5

"""A result file names its data by a digest, and holds no person's row."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr

import jbandit as jb
from jbandit.results.join import shared_settings

ROWS = np.random.default_rng(0).uniform(0, 0.5, (40, 2))


class Visitors(jb.Environment):
    rows: jax.Array

    def expected(self, state, t, context):
        return jnp.asarray(self.rows)[t]

    def step(self, state, t, context, action, stream):
        return state, self.expected(state, t, context)[action]


@pytest.mark.parametrize(
    "make",
    [
        lambda rows: jb.Classification(rows, rows[:, 0] > 0.25),
        lambda rows: jb.Problem(jb.Table(rows)),
        lambda rows: jb.Problem(jb.Log(np.arange(80) % 2, rows.ravel())),
        lambda rows: jb.Problem(jb.Corrupted(jb.Table(rows), 0.1)),
        lambda rows: jb.Linear([0.5], rows[..., None]),
        Visitors,
    ],
    ids=["classification", "table", "log", "wrapped", "pool", "own"],
)
def test_rows_stay_out_of_the_file_and_still_stop_a_resume(make, tmp_path):
    request = {"horizon": 9, "runs": 2, "out": tmp_path / "r.nc", "resume": True}
    for _ in range(2):
        (problem,) = jb.simulate(jb.UCB1(), make(ROWS), **request).problems
    assert all(array.size <= 2 for array in problem.values())
    assert any(str(text).startswith("shape (") for text in problem.attrs.values())
    with pytest.raises(jb.InputError, match="cannot resume"):
        jb.simulate(jb.UCB1(), make(np.roll(ROWS, 1)), **request)


def test_an_older_result_that_has_the_rows_is_of_the_same_problem():
    new = jb.simulate(jb.UCB1(), jb.Problem(jb.Table(ROWS.round())), horizon=9, runs=2)
    about = {name: text for name, text in new.problems[0].attrs.items() if name != "rows"}
    whole = xr.Dataset({"rows": (("rows_0", "rows_1"), ROWS.round())}, attrs=about)
    old = jb.Result(new.datasets, new.experiment, [whole])
    assert shared_settings(old) == shared_settings(new)

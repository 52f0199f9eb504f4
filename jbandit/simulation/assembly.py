"""Putting the arrays of finished jobs on the axes of a result."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from jbandit.results.outputs import Output
from jbandit.simulation.jobs import Job


def with_outputs(description: xr.Dataset, jobs: Sequence[Job]) -> xr.Dataset:
    """One policy's Dataset. Its jobs give up their arrays."""
    request, entry = jobs[0].request, jobs[0].entry
    dims = *request.grid.swept, *entry.sweep.axes, "run"
    shape = [description.sizes[dim] for dim in dims]
    variables = {}
    for output in entry.outputs:
        array = _side_by_side(output, jobs)
        array = np.array(output.labels, object)[array] if output.labels else array
        variables[output.name] = (*dims, *output.dims), array.reshape(*shape, *array.shape[2:])
    return description.assign(variables)


def _side_by_side(output: Output, jobs: Sequence[Job]) -> np.ndarray:
    """Scenario × lane × …, padded where a scenario lacks an arm, a group or a round."""
    grid = jobs[0].request.grid
    if len(jobs) == 1:
        return jobs[0].arrays.pop(output.name)[None]
    shape = jobs[0].lanes, *output.shape(grid.sizes)
    if all(job.arrays[output.name].shape == shape for job in jobs):
        joined = np.empty((len(jobs), *shape), output.dtype)
    else:
        kind = float if np.isnan(output.absent) else output.dtype
        joined = np.full((len(jobs), *shape), output.absent, kind)
    for row, job in zip(joined, jobs, strict=True):
        array, places = job.arrays.pop(output.name), grid.places(job.scenario.problem)
        axes = (
            places.get(dim, range(n)) for dim, n in zip(output.dims, array.shape[1:], strict=True)
        )
        row[:, *np.ix_(*axes)] = array
    return joined

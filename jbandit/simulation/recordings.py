"""Declaring an output for each recording and running total, from the shape of what it gives."""

import re
from collections.abc import Sequence

import jax
import numpy as np

from jbandit.core.environment import Environment
from jbandit.core.rounds import first_round
from jbandit.core.setting import Setting
from jbandit.core.sweeps import Sweep
from jbandit.engine.lanes import Lanes, shapes
from jbandit.engine.recording import Recorder, Recording
from jbandit.errors import InputError
from jbandit.random.streams import Stream
from jbandit.results.outputs import TIMED_REGRETS, Output, read_off, running_total


def total_outputs(environments: Sequence[Environment]) -> list[Output]:
    """The totals of these environments. Under steady means, dynamic regret is plain regret."""
    shapes = [first_round(environment).totals for environment in environments]
    some, shared = set.union(*map(set, shapes)), set.intersection(*map(set, shapes))
    if some >= TIMED_REGRETS.keys():
        raise InputError("tables and changing means have different regrets; simulate each alone")
    if uneven := some - shared - TIMED_REGRETS.keys():
        raise InputError(f"only some of the environments have the total {min(uneven)!r}")
    outputs = []
    for name in sorted(shared | some & {"dynamic_regret"}):
        shape, *others = {one[name].shape for one in shapes if name in one}
        if others:
            raise InputError(f"the total {name!r} has another length on some of the environments")
        outputs.append(running_total(_check_word(name), **{f"{name}_0": n for n in shape}))
    return outputs


def _check_word(word: str) -> str:
    if not re.fullmatch(r"\w([^/\x00-\x1f]*\S)?", word) or "/" in word:
        raise InputError(f"a result file cannot hold the name {word!r}; use plain words")
    return word


def recorded_outputs(
    sweep: Sweep, games: Sequence[tuple[Environment, Setting]], recorder: Recorder
) -> list[Output]:
    if not recorder.recordings:
        return []
    values, lane = [], np.zeros(1, int)
    for environment, setting in games:
        policy, root = sweep.take(lane, setting.names), Stream.from_seed(0)
        _, on_the_way, final = shapes(
            Lanes(policy, lane, root, setting, environment, recorder=recorder)
        )
        values.append(on_the_way.records | final)
    settings = [setting for _, setting in games]
    return [
        _declared(name, recording, [value[name] for value in values], settings)
        for name, recording in recorder.recordings
    ]


def _declared(
    name: str, recording: Recording, values: list[jax.ShapeDtypeStruct], settings: list[Setting]
) -> Output:
    """`values` has the recording's shape in one lane of each game."""
    for word in (name, *(recording.dims or ())):
        _check_word(word)
    if not all(isinstance(v, jax.ShapeDtypeStruct) and v.dtype.kind in "biuf" for v in values):
        raise InputError(f"the recording {name!r} must give one array of real numbers")
    if len({value.ndim for value in values}) > 1:
        raise InputError(f"the recording {name!r} has other axes on some of the problems")
    lengths = list(zip(*(value.shape[1:] for value in values), strict=True))  # axis × game
    shared = {
        "arm": tuple(setting.arms for setting in settings),
        "group": tuple(setting.groups.count if setting.groups else 0 for setting in settings),
    }
    dims = recording.dims
    if dims is None:
        if lengths.count(shared["arm"]) > 1:
            raise InputError(
                f"which axis of {name!r} is the arm? Say so with Recording(..., dims=(...))"
            )
        dims = tuple("arm" if n == shared["arm"] else f"{name}_{i}" for i, n in enumerate(lengths))
    if not len(set(dims)) == len(dims) == len(lengths):
        raise InputError(f"{name!r} has {len(lengths)} axes, and each needs a name of its own")
    own_axes = {}
    for dim, length in zip(dims, lengths, strict=True):
        if length != shared.get(dim, length[:1] * len(length)):
            raise InputError(f"the axis {dim!r} of {name!r} does not fit every problem: {length}")
        if dim not in shared:
            own_axes[dim] = length[0]
    dims = dims if recording.final else ("round", *dims)
    return read_off(name, dims, values[0].dtype, own_axes=own_axes)

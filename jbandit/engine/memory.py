"""What was worked out for arguments of one form: kept for the process, and if built in, on disk.

Tracing takes longer than most experiments. A built-in program is known without it, by its
arguments' form and jbandit's sources. A user's is known only by its trace.
"""

import io
import pickle
import weakref
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import jax
import numpy as np

from jbandit import sources
from jbandit._jax.tracing import is_users
from jbandit.cache import cache_folder, kept

Value = TypeVar("Value")

# By the trace of a function that does nothing, so that `jax.clear_caches()` frees these too.
_known: weakref.WeakKeyDictionary[Any, dict[Hashable, Any]] = weakref.WeakKeyDictionary()
_nothing = jax.jit(lambda *_: None)


def remembered(what: Hashable, arguments: tuple[Any, ...], make: Callable[[], Value]) -> Value:
    """What `make` gives, which rests on `what` and on the form of the arguments, lanes first."""
    leaves, structure = jax.tree.flatten(arguments)
    known = _known.setdefault((trace := _nothing.trace(*leaves)).jaxpr, {})
    if (key := (what, structure)) not in known:
        lanes, form = arguments[0], [str(x) + "~" * x.weak_type for x in trace.jaxpr.in_avals]
        users = lanes.setting._code or lanes.recorder.recordings
        users = users or is_users((lanes.policy, lanes.environment, lanes.shared, lanes.setting))
        if users or not (folder := cache_folder()) or not (code := sources.fingerprint()):
            known[key] = make()
        else:
            name = _plain_pickle((key, form, code, jax.__version__, np.__version__))
            # Only this user can write in the folder, which holds machine code too.
            known[key] = pickle.loads(kept(folder / "native", name, lambda: pickle.dumps(make())))
    return known[key]


def _plain_pickle(value: object) -> bytes:
    """Equal values give equal bytes, whichever of their parts are one object."""
    pickler = pickle.Pickler(file := io.BytesIO())
    pickler.fast = True
    pickler.dump(value)
    return file.getvalue()

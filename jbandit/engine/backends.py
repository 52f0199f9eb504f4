"""The two compilers of an engine. A seed pulls the same arms on both."""

import dataclasses
import functools
import os
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

import jax
import numpy as np

from jbandit._jax.fusion import compiled
from jbandit._native import Kernel
from jbandit.engine.engines import Engine
from jbandit.engine.game import Run
from jbandit.engine.lanes import Lanes, Progress, Slice

WIDTH = int(os.environ.get("JW", 8))  # lanes in a vector


@dataclasses.dataclass(frozen=True)
class XLA:
    """JAX's own, for any device. It compiles again for each number of lanes."""

    engine: Engine
    device: jax.Device

    name: ClassVar[str] = "xla"

    @property
    def platform(self) -> str:
        return str(self.device.platform)

    def place(self, lanes: Lanes) -> Lanes:
        return jax.device_put(lanes.on(self.platform), self.device)

    def start(self, lanes: Lanes, checkpoints: np.ndarray) -> Progress:
        return compiled(self.engine.start, self.platform)(lanes, checkpoints)

    def advance(self, lanes: Lanes, progress: Progress, row: np.ndarray, budget: int) -> Slice:
        advance = compiled(self.engine.advance, self.platform, ("progress",))
        return advance(lanes, progress, row, np.int64(budget))

    def read_at_horizon(self, lanes: Lanes, runs: Run) -> dict[str, Any]:
        return compiled(Lanes.read_at_horizon, self.platform)(lanes, runs)


@dataclasses.dataclass(frozen=True)
class Native:
    """The engine as it is traced for one lane, in a kernel. Its methods may raise `Unsupported`."""

    engine: Engine

    name: ClassVar[str] = "native"
    platform: ClassVar[str] = "cpu"

    def place(self, lanes: Lanes) -> Lanes:
        return lanes.on(self.platform)

    def start(self, lanes: Lanes, checkpoints: np.ndarray) -> Progress:
        return _in_lanes(self.engine.start, lanes, (checkpoints,), (False,))

    def advance(self, lanes: Lanes, progress: Progress, row: np.ndarray, budget: int) -> Slice:
        own = Progress(not self.engine.in_step, True, True, True)  # type: ignore[arg-type]
        progress = progress.replace(t=progress.t[0]) if self.engine.in_step else progress
        arguments = progress, row, np.int64(budget)
        return _in_lanes(self.engine.advance, lanes, arguments, (own, False, False))

    def read_at_horizon(self, lanes: Lanes, runs: Run) -> dict[str, Any]:
        return _in_lanes(Lanes.read_at_horizon, lanes, (runs,), (True,))


Backend: TypeAlias = XLA | Native

# By jaxpr, so that `jax.clear_caches()` frees these too.
_kernels: weakref.WeakKeyDictionary[Any, Kernel] = weakref.WeakKeyDictionary()
_jitted = functools.cache(jax.jit)


def _in_lanes(function: Callable[..., Any], lanes: Lanes, more: Any, own: Any) -> Any:
    """`function(lanes, *more)` for each lane. `own` marks the parts of `more` with a lane axis."""
    marks = lanes.replace(
        **{k: k in lanes.own for k in ("policy", "runs", "environment", "root", "setting")}
    )
    leaves, structure = jax.tree.flatten((lanes, *more))
    mapped = jax.tree.leaves(jax.tree.broadcast((marks, *own), (lanes, *more)))
    lone = [
        jax.ShapeDtypeStruct(x.shape[1:], x.dtype) if is_own else x
        for x, is_own in zip(leaves, mapped, strict=True)
    ]
    traced = _jitted(function).trace(*jax.tree.unflatten(structure, lone))
    if (jaxpr := traced.jaxpr) not in _kernels:
        _kernels[jaxpr] = Kernel(jaxpr, mapped, width=WIDTH, cache=cache_folder())
    return jax.tree.unflatten(traced.out_tree, _kernels[jaxpr](len(lanes.runs), *leaves))


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jbandit" / "native"

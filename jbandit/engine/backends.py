"""The two compilers of an engine. They may round differently, and agree in distribution."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

import jax
import numpy as np

from jbandit._jax.fusion import compiled
from jbandit._jax.tracing import jit_by_code
from jbandit._native import Kernel, Unsupported
from jbandit._native.machine import Machine
from jbandit.cache import cache_folder
from jbandit.core.policy import abilities
from jbandit.engine.engines import Engine
from jbandit.engine.game import Run
from jbandit.engine.lanes import Lanes, Progress, Slice
from jbandit.engine.memory import remembered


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

    def by_lane(self, progress: Progress) -> Progress:
        """With the lanes on the first axis of every array, as the kernel has them."""
        if not self.engine.in_step:
            return progress
        t = np.full(len(progress.runs.pulls), progress.t)
        return progress.replace(t=t, saved=jax.tree.map(_swapped, progress.saved))

    def from_lanes(self, progress: Progress) -> Progress:
        if self.engine.in_step:
            progress = progress.replace(
                t=progress.t[0], saved=jax.tree.map(_swapped, progress.saved)
            )
        return jax.device_put(progress, self.device)


@dataclasses.dataclass(frozen=True)
class Native:
    """The engine as it is traced for one lane, in a kernel. Its methods may raise `Unsupported`."""

    engine: Engine
    width: int = 8  # lanes at once: 1, 8 or 16
    hasty: bool = False  # whether the time to compile counts for more than the time to play
    only_if_quick: bool = False  # whether it refuses what XLA does much faster

    name: ClassVar[str] = "native"
    platform: ClassVar[str] = "cpu"

    def place(self, lanes: Lanes) -> Lanes:
        """Laid out once as a kernel reads them, since each lane may have a long table."""
        return lanes.on(self.platform).replace(**_taken(lanes.own, np.arange(len(lanes.runs))))

    def start(self, lanes: Lanes, checkpoints: np.ndarray) -> Progress:
        return self._in_lanes(self.engine.start, lanes, (checkpoints,), (False,))

    def advance(self, lanes: Lanes, progress: Progress, row: np.ndarray, budget: int) -> Slice:
        def advance(lanes: Lanes, progress: Progress) -> Slice:
            own = Progress(*[True] * 4).replace(t=not self.engine.in_step)  # type: ignore[arg-type]
            more = progress, row, np.int64(budget)
            return self._in_lanes(self.engine.advance, lanes, more, (own, False, False))

        if self.engine.in_step:
            return advance(lanes, progress.replace(t=progress.t[0]))
        if (leap := abilities(lanes.policy).leap) and leap.busy_share(lanes.policy) > 0.5:
            return advance(lanes, progress)
        # A vector waits for its slowest lane, so put those that are as far along together.
        order = np.argsort(progress.t)
        played = advance(lanes.take(order), _taken(progress, order))
        return _taken(played, np.argsort(order))

    def read_at_horizon(self, lanes: Lanes, runs: Run) -> dict[str, Any]:
        return self._in_lanes(Lanes.read_at_horizon, lanes, (runs,), (True,))

    def by_lane(self, progress: Progress) -> Progress:
        return progress

    from_lanes = by_lane

    def _in_lanes(self, function: Callable[..., Any], lanes: Lanes, more: Any, own: Any) -> Any:
        """`function(lanes, *more)` in each lane. `own` marks what in `more` has a lane axis."""
        marks = jax.tree.map(lambda _: False, lanes).replace(**dict.fromkeys(lanes.own, True))
        leaves, structure = jax.tree.flatten((lanes, *more))
        mapped = jax.tree.leaves(jax.tree.broadcast((marks, *own), (lanes, *more)))
        lone = [
            jax.ShapeDtypeStruct(x.shape[1:], x.dtype) if is_own else x
            for x, is_own in zip(leaves, mapped, strict=True)
        ]
        arguments, folder = jax.tree.unflatten(structure, lone), cache_folder()
        hasty, machine = self.hasty or function is not self.engine.advance, Machine.host()
        options = {"width": self.width, "machine": machine, "hasty": hasty}
        options["cache"] = folder and folder / "native"

        def written() -> tuple[Kernel, Any]:
            traced = _jitted(function).trace(*arguments)
            plain = traced.lojax.jaxpr  # with JAX's composite primitives written out
            return Kernel(plain, mapped, **options), traced.out_tree  # type: ignore[arg-type]

        kernel, results = remembered((function, *mapped, *options.values()), arguments, written)
        if self.only_if_quick and kernel.slow:
            raise Unsupported(kernel.slow)
        return jax.tree.unflatten(results, kernel(len(lanes.runs), *leaves))


Backend: TypeAlias = XLA | Native

_jitted = functools.cache(jit_by_code)


def _swapped(x: Any) -> np.ndarray:
    return np.swapaxes(np.asarray(x), 0, 1)


def _taken(tree: Any, order: np.ndarray) -> Any:
    """These lanes, side by side in memory."""
    return jax.tree.map(
        lambda x: np.moveaxis(np.moveaxis(np.asarray(x), 0, -1).take(order, -1), -1, 0), tree
    )

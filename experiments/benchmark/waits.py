"""How often a GPU would wait for the host, and how much it would launch. Neither needs a GPU.

A GPU waits at each test of a loop whose length is not fixed, at each branch, and at each call.
Those are counted while the GPU's form is played on the device at hand. If JAX's CUDA plugin is
installed, XLA also compiles each policy for an H100, and each fusion in its text is a launch.
"""

import functools
import importlib.util
import math
import re
from collections.abc import Sequence
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp
import pandas as pd
from jax import Array, lax
from jax.experimental import topologies
from jax.extend.core import JaxprEqn, Literal

import jbandit as jb
from experiments.common import SETTINGS, budget_of, played_by
from experiments.report import Report
from jbandit._jax.haste import CALLS
from jbandit.engine.backends import XLA
from jbandit.engine.lanes import Lanes
from jbandit.simulation import driver, tiles

_H100 = """gpu_device_info { threads_per_block_limit: 1024 threads_per_warp: 32
shared_memory_per_block: 49152 shared_memory_per_core: 233472 threads_per_core_limit: 2048
core_count: 132 fpus_per_core: 128 block_dim_limit_x: 2147483647 block_dim_limit_y: 65535
block_dim_limit_z: 65535 memory_bandwidth: 3352320000000 l2_cache_size: 52428800
clock_rate_ghz: 1.98 device_memory_size: 84942979072 shared_memory_per_block_optin: 232448
cuda_compute_capability { major: 9 } registers_per_core_limit: 65536
registers_per_block_limit: 65536 driver_version: "13.0.0" runtime_version: "13.0.0" }
platform_name: "CUDA" dnn_version_info { major: 9 minor: 10 }
device_description_str: "NVIDIA H100 80GB HBM3"
"""
_HORIZONS = {"rounds": 2000, "leap": 10**5}


def run(report: Report) -> None:
    rows, kinds = [], list[Any](jb.POLICIES.values())
    for kind in report.size(kinds, kinds[:1]):
        policy = kind(**dict.fromkeys(budget_of(kind), 1))
        for engine in report.size(list(_HORIZONS), ["rounds"]):
            try:
                rows.append(count(policy, played_by(policy, SETTINGS["setting 2"]), engine))
            except jb.InputError as error:
                if "cannot leap" not in str(error):
                    raise
        jax.clear_caches()
    table = pd.DataFrame(rows).assign(steps_a_wait=lambda rows: rows.steps / rows.waits)
    report.table("waits", table, "A GPU's waits in 64 runs; a step is a round or a plan")
    for engine, step, least in (("rounds", "32 rounds", 32), ("leap", "a plan", 1)):
        # The shortest call waits six times, and a training costs far more than a wait to skip it.
        long = table[(table.steps >= 16) & (table.policy != "neural-linear")]
        some = long[long.engine == engine].set_index("policy").steps_a_wait.sort_values()
        if len(some):
            evidence = f"{some.index[0]} takes {some.iloc[0]:.1f} steps a wait"
            report.claim(
                f"in 16 steps or more, no policy but the neural one waits more than once in {step}",
                some.min() >= least,
                evidence,
            )


def count(policy: jb.Policy, problem: jb.Environment, engine: str) -> dict[str, Any]:
    """The waits of one call of `simulate`, and the steps of its longest run."""
    row, on, calls = {"policy": policy.name, "engine": engine, "waits": 0}, Lanes.on, []

    def advance(self: XLA, lanes: Lanes, progress: Any, checkpoints: Any, budget: int) -> Any:
        if not budget:  # which only compiles
            calls.append((self.engine, lanes, progress, checkpoints))
        played, waits = _counting(self.engine.advance)(lanes, progress, checkpoints, budget)
        row["waits"] += (int(waits) + 1) * bool(budget)  # type: ignore[operator]
        return played

    with (
        mock.patch.object(Lanes, "on", lambda lanes, _: on(lanes, "gpu")),
        mock.patch.object(XLA, "advance", advance),
        mock.patch.object(tiles, "tile_width", lambda lanes, *_: lanes),
        mock.patch.object(driver, "_SLICE_SECONDS", math.inf),  # this device's speed has no say
    ):
        jb.simulate(
            policy, problem, horizon=_HORIZONS[engine], runs=64, engine=engine, backend="xla"
        )
    with jax.enable_x64(True):
        row["steps"] = _HORIZONS[engine] if engine == "rounds" else _plans(*calls[0])
        if importlib.util.find_spec("jax_cuda13_plugin"):
            row["launches"] = _launches(*calls[0])
    return row


def _plans(engine: Any, lanes: Lanes, progress: Any, checkpoints: Any) -> int:
    def plan(carry: Any) -> Any:
        piece = engine.advance(lanes.replace(accelerated=False), carry[1], checkpoints, 1)
        return carry[0] + 1, piece.progress, piece.finished

    return int(lax.while_loop(lambda carry: ~carry[2], plan, (0, progress, False))[0])


def _launches(engine: Any, *arguments: Any) -> float:
    """In a step, on average over the loop of fixed length that launches the most."""
    h100 = topologies.get_topology_desc(platform="cuda", topology="1x1x1", target_config=_H100)
    place = jax.sharding.SingleDeviceSharding(h100.devices[0])
    shapes = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct(jnp.shape(x), jnp.result_type(x), sharding=place),
        (*arguments, 1),
    )
    text = jax.jit(engine.advance).lower(*shapes).compile().as_text()
    bodies = dict(re.findall(r"^(%\S+) \(.*?\{\n(.*?)^\}", text or "", re.DOTALL | re.MULTILINE))

    def loops(body: str) -> list[tuple[int, float]]:
        fixed = re.findall(r'body=(%[^\s,]+).*"known_trip_count":\{"n":"(\d+)"', body)
        return [(int(n), launches(bodies[inner])) for inner, n in fixed]

    def launches(body: str) -> float:
        own = len(re.findall(r" (?:fusion|custom-call|copy|sort)\(", body))
        return own + sum(n * each for n, each in loops(body))

    parts, part = (16, 16) if engine.in_step else (32, 1)
    return max(each for body in bodies.values() for n, each in loops(body) if n == parts) / part


@functools.cache
def _counting(function: Any) -> Any:
    def counted(*arguments: Any) -> tuple[Any, Array]:
        closed, shape = jax.make_jaxpr(function, return_shape=True)(*arguments)
        results, waits = _run(closed, jax.tree.leaves(arguments))
        return jax.tree.unflatten(jax.tree.structure(shape), results), waits

    return jax.jit(counted)


def _run(closed: Any, inputs: Sequence[Any]) -> tuple[list[Any], Array]:
    jaxpr, waits = getattr(closed, "jaxpr", closed), jnp.zeros((), int)
    given = [*getattr(closed, "consts", ()), *inputs]
    found = dict(zip([*jaxpr.constvars, *jaxpr.invars], given, strict=True))

    def read(atom: Any) -> Any:
        return atom.val if isinstance(atom, Literal) else found[atom]

    for step in jaxpr.eqns:
        results, more = _step(step, list(map(read, step.invars)))
        found.update(zip(step.outvars, results, strict=True))
        waits += more
    return list(map(read, jaxpr.outvars)), waits


def _step(step: JaxprEqn, operands: list[Any]) -> tuple[list[Any], Any]:
    name, params = step.primitive.name, step.params
    if name in CALLS:
        return _run(params[CALLS[name]], operands)
    if name == "cond":
        branches = [functools.partial(_run, branch) for branch in params["branches"]]
        results, waits = lax.switch(operands[0], branches, operands[1:])
        return results, waits + 1
    if name == "while":
        return _while(operands, **params)
    if name == "scan":
        return _scan(operands, params)
    results = step.primitive.bind(*operands, **params)
    return results if step.primitive.multiple_results else [results], 0


def _while(operands: list[Any], cond_nconsts: int, body_nconsts: int, **jaxprs: Any) -> Any:
    end = cond_nconsts + body_nconsts

    def flags(carry: Any) -> Array:
        return jnp.asarray(_run(jaxprs["cond_jaxpr"], operands[:cond_nconsts] + carry[0])[0][0])

    def body(carry: Any) -> Any:
        after, waits = _run(jaxprs["body_jaxpr"], operands[cond_nconsts:end] + carry[0])
        pairs = zip(map(jnp.asarray, after), carry[0], strict=True)
        return [jnp.where(flags(carry).T, a.T, b.T).T for a, b in pairs], carry[1] + waits + 1

    return lax.while_loop(lambda carry: flags(carry).any(), body, (operands[end:], 1))


def _scan(operands: list[Any], params: Any) -> Any:
    if "ft_in" in params:  # after JAX 0.10
        fixed, carried, _ = map(len, params["ft_in"].unpack())
    else:
        fixed, carried = params["num_consts"], params["num_carry"]

    def body(carry: Any, rows: list[Any]) -> Any:
        results, waits = _run(params["jaxpr"], operands[:fixed] + carry[0] + rows)
        return (results[:carried], carry[1] + waits), results[carried:]

    start, walked = (operands[fixed : fixed + carried], 0), operands[fixed + carried :]
    (carry, waits), stacks = lax.scan(body, start, walked, params["length"], params["reverse"])
    return carry + stacks, waits

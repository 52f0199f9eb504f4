"""The inputs of the pure layer, which may be traced. What cannot raise becomes a fault."""

import jax
import jax.numpy as jnp
from jax import Array

from jbandit.core.errors import InputError
from jbandit.core.limits import MAX_RUN_NUMBER, MIN_EPSILON, whole_number
from jbandit.core.seeds import Key
from jbandit.core.setting import Setting
from jbandit.core.sweeps import Sweep
from jbandit.core.tracing import is_traced
from jbandit.engine.admission import budgets
from jbandit.engine.faults import Fault


def run_number(run: Key) -> Array:
    if not is_traced(run):
        plain = run.item() if isinstance(run, jax.Array) and not run.ndim else run
        return jnp.asarray(whole_number("run", plain, 0, MAX_RUN_NUMBER))
    if jnp.ndim(run) or not jnp.issubdtype(jnp.result_type(run), jnp.integer):
        raise InputError("run must be one whole number; vmap over jnp.arange(runs) for more")
    return jnp.asarray(run, int)


def input_faults(sweep: Sweep, setting: Setting, key: Key, run: Array) -> Array:
    """What the checks on the host would have refused."""
    fine = [(run >= 0) & (run <= MAX_RUN_NUMBER)]
    fine += [jnp.all(value >= MIN_EPSILON) for _, value in budgets(sweep, setting)]
    fine += [~jnp.isnan(value).any() for value in jax.tree.leaves(sweep.parameters)]
    if is_traced(key) and jnp.issubdtype(jnp.result_type(key), jnp.signedinteger):
        fine.append(jnp.asarray(key) >= 0)
    return Fault.PARAMETER.unless(jnp.stack(fine).all())

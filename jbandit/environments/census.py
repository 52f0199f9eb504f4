"""Counting an environment's people and silos."""

from typing import NamedTuple

import jax
import numpy as np

from jbandit._jax.settings import is_traced, own_settings
from jbandit.core.environment import Environment
from jbandit.core.traits import traits
from jbandit.errors import InputError
from jbandit.limits import MAX_SILOS, whole_number

_MOST_ROUNDS = 2**24


class Census(NamedTuple):
    rounds: int  # the most of one person
    silos: int


def schedule(environment: Environment, horizon: int) -> np.ndarray:
    """Each round's person, and each round's silo."""
    advice = " with a person or silo of your own; Returning and Silos go further"
    rounds = np.arange(1, 1 + whole_number("the horizon", horizon, 1, _MOST_ROUNDS, advice))
    with own_settings(), jax.ensure_compile_time_eval():
        found = jax.vmap(lambda t: (environment.person(t), environment.silo(t)))(rounds)
    label = traits(environment).label
    if is_traced(found):
        raise InputError(
            f"{label}: person and silo must be the same in all runs; use static fields"
        )
    if (
        any(x.ndim != 1 or x.dtype.kind not in "iu" for x in found)
        or np.asarray(found[1]).min() < 0
    ):
        raise InputError(f"{label}: person and silo must each give a whole number, a silo from 0")
    return np.array(found)


def census(environment: Environment, horizon: int) -> Census:
    if (has := traits(environment)).rounds and has.silos:
        return Census(min(has.rounds, horizon), has.silos)
    people, silos = schedule(environment, horizon)
    most = int(np.unique(people, return_counts=True)[1].max())
    return Census(most, whole_number("the number of silos", int(silos.max()) + 1, 1, MAX_SILOS))

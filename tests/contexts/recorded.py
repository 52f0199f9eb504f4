"""Tables of contexts and rewards, which a transcription or another library can play too."""

import jax.numpy as jnp
import numpy as np
from jax import Array

import jbandit as jb

ROUNDS, ARMS, SEED = 400, 4, 3


class Recorded(jb.Environment):
    contexts: Array
    rewards: Array

    support = jb.parts.Support.UNBOUNDED

    def context(self, state, t, stream):
        return jnp.asarray(self.contexts)[t - 1]

    def expected(self, state, t, context):
        return jnp.asarray(self.rewards)[t - 1]

    def step(self, state, t, context, action, stream):
        return state, self.expected(state, t, context)[action]


def _tables():
    rng = np.random.default_rng(0)
    rows, sets = rng.normal(size=(ROUNDS, 3)), rng.normal(size=(ROUNDS, ARMS, 3))
    rows, sets = (x / np.linalg.norm(x, axis=-1, keepdims=True) for x in (rows, sets))
    noise = rng.normal(0, 0.5, (ROUNDS, ARMS))
    return {
        "shared": Recorded(sets, sets @ [0.6, -0.8, 0] + noise),
        "by arm": Recorded(rows, rows @ rng.normal(0, 0.5, (3, ARMS)) + noise),
    }


TABLES = _tables()


def choices(policy, problem, horizon=ROUNDS, **request):
    request = {"runs": 2, "seed": SEED, "record_pulls": True} | request
    (data,) = jb.simulate(policy, problem, horizon=horizon, **request).values()
    return data.choices.values

"""The form of the rounds engine that a GPU gets, on the CPU."""

import re

import jax.extend.core
import numpy as np
import pytest

import jbandit as jb
from jbandit.core.sweeps import Sweep
from jbandit.engine.engines import ROUNDS, play_through
from jbandit.engine.lanes import Lanes
from jbandit.random.streams import Stream

CHECKPOINTS = np.array([1, 127, 128, 384, 385, 4000])


def batch_of(policy):
    problem = jb.Problem(
        jb.Beta([3, 1, 2], [1, 6, 2])
        if policy.name == "thompson"
        else jb.Bernoulli([0.9, 0.1, 0.5]),
        cliques=[2, 1],
    )
    lanes, setting = Sweep.of(policy).take(np.zeros(3, int)), problem.setting_for(policy, 4000)
    return Lanes(lanes, np.arange(3), Stream.from_seed(0), setting, problem.environment)


@pytest.mark.parametrize(
    "policy",
    [
        jb.DPSE(9),
        *(pytest.param(p, marks=pytest.mark.slow) for p in (jb.Thompson(), jb.LazyUCBN(9))),
    ],
    ids=repr,
)
def test_both_forms_pull_the_same_arms(policy, x64):
    plain, accelerated = (
        play_through(ROUNDS, batch_of(policy).on(platform), CHECKPOINTS).reading.pulls
        for platform in ("cpu", "gpu")
    )
    np.testing.assert_array_equal(accelerated, plain)


def loops(jaxpr, inside=()):
    """Each loop, after those that it is inside: a scan as its length, and any other as None."""
    for equation in jaxpr.eqns:
        is_loop = equation.primitive.name in ("scan", "while")
        path = (*inside, equation.params.get("length")) if is_loop else inside
        yield from [path] * is_loop
        for inner in jax.extend.core.jaxprs_in_params(equation.params):
            yield from loops(inner, path)


@pytest.mark.parametrize(
    "policy", [jb.UCB1(), jb.HybridUCB(1), jb.DPSE(1), jb.LazyUCBN(1)], ids=repr
)
def test_the_common_round_is_in_a_loop_of_fixed_length_and_holds_no_other(policy, x64):
    traced = play_through.trace(ROUNDS, batch_of(policy).on("gpu"), CHECKPOINTS)
    by_checkpoint = len(CHECKPOINTS)
    assert sorted(loops(traced.jaxpr), key=len) == [
        (by_checkpoint,),
        (by_checkpoint, None),  # over the chunks
        (by_checkpoint, None),  # over the rounds that are left
        (by_checkpoint, None, 128),
    ]
    text = traced.lower(lowering_platforms=("cuda",)).as_text()
    assert text.count("stablehlo.while") == 4
    assert re.search(r"cond \{\s+%\S+ = stablehlo.constant dense<128>", text)

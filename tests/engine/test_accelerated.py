"""The form of the engines that a GPU gets, on the CPU."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jbandit as jb
from experiments.benchmark import waits
from jbandit._jax.haste import hastily, loop
from jbandit.engine.lanes import Lanes
from jbandit.simulation import driver

COINS = jb.Problem(jb.Bernoulli([0.9, 0.1, 0.5]), cliques=[2, 1])
FRACTIONS = jb.Problem(jb.Beta([3, 1, 2], [1, 6, 2]))
LINEAR = jb.Linear([0.6, 0.8], jb.Planted(3))


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("policy", "problem", "engine"),
    [
        (jb.DPSE(9), COINS, "rounds"),
        slow(jb.AnytimeLazyUCB(9), COINS, "leap"),
        slow(jb.Thompson(), FRACTIONS, "rounds"),
        slow(jb.Thompson(), COINS, "leap"),
        slow(jb.FedLinTS(5), jb.Silos(LINEAR, 2), "rounds"),
        slow(jb.BayesianTrial([40, 150, 900]), jb.Problem(jb.Bernoulli([0.3, 0.6])), "rounds"),
    ],
    ids=lambda x: getattr(x, "name", x if isinstance(x, str) else ""),
)
def test_both_forms_give_the_same_runs(policy, problem, engine, monkeypatch):
    record = {"earned": jb.Recording(lambda view: view.earned, final=engine == "leap")}
    request = {"horizon": 900, "runs": 24, "engine": engine, "backend": "xla", "record": record}
    request["checkpoints"] = [1, 2, 15, 16, 17, 255, 256, 257, 600, 601]
    (plain,) = jb.simulate(policy, problem, **request).values()
    monkeypatch.setattr(Lanes, "on", lambda lanes, _, on=Lanes.on: on(lanes, "gpu"))
    monkeypatch.setitem(driver._NUMBERS_AT_ONCE, "cpu", 2**10)  # so that it takes several rows
    (found,) = jb.simulate(policy, problem, **request).values()
    for name in ("pulls", "regret", "earned"):
        np.testing.assert_allclose(found[name], plain[name], rtol=1e-12, err_msg=name)


@pytest.mark.parametrize(
    ("policy", "problem", "engine", "steps_a_wait"),
    [
        (jb.UCB1(), COINS, "rounds", 32),
        slow(jb.Thompson(), COINS, "rounds", 32),
        slow(jb.PrivateLinTS(1), LINEAR, "rounds", 32),
        slow(jb.Thompson(), COINS, "leap", 1),
    ],
    ids=lambda x: getattr(x, "name", x if isinstance(x, str) else ""),
)
def test_it_seldom_waits_for_the_host(policy, problem, engine, steps_a_wait):
    found = waits.count(policy, problem, engine)
    assert 0 < found["waits"] <= found["steps"] / steps_a_wait


def halvings(x, **mark):
    return loop(lambda c: c[0] > 1, lambda c: (c[0] // 2, c[1] + 1), (x, 0), **mark)[1]


def in_haste(function, xs, thorough=True):
    values, sure = jax.vmap(lambda x: hastily(lambda: function(x), thorough=thorough))(xs)
    return [value if right else None for value, right in zip(values.tolist(), sure, strict=True)]


def test_a_hasty_result_is_right_or_says_that_it_is_not():
    xs = jnp.array([1, 2, 8, 16])
    assert in_haste(lambda x: halvings(x, passes=3), xs) == [0, 1, 3, None]
    assert in_haste(lambda x: halvings(x, passes=0, at_most=3), xs, False) == [0, None, None, None]

    def both(x):
        return jax.vmap(jax.jit(lambda x: halvings(x, passes=3)))(jnp.array([x, 2 * x]))

    def on_one_branch(x):
        return lax.cond(x < 9, lambda: halvings(x, passes=1), lambda: 7)

    assert in_haste(both, xs) == [[0, 1], [1, 2], None, None]
    assert in_haste(on_one_branch, xs) == [0, 1, None, 7]


def test_a_loop_with_no_mark_runs_to_its_end():
    def function(x):
        return lax.while_loop(lambda x: x < 100, lambda x: x + halvings(x, passes=0), x)

    assert in_haste(function, jnp.array([64, 100])) == [100, 100]

"""A user's code is known by what it computes, wherever its values live."""

import argparse
import subprocess
import sys
import types
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from jax import lax

import jbandit as jb
from jbandit import parts

PROBLEM = jb.Problem(jb.Bernoulli([0.7, 0.5]))
now = types.SimpleNamespace()


@pytest.fixture(autouse=True)
def restore():
    vars(now).update(arm=0, read=lambda: now.arm)


class Fixed(jb.Policy):
    def init(self, setting, rng):
        return ()

    def select(self, state, t, rng):
        return jnp.asarray(now.read())

    def update(self, state, observation, rng):
        return state


def regret(policy=None, problem=PROBLEM, **more):
    result = jb.simulate(policy or Fixed(), problem, **{"horizon": 10, "runs": 2} | more)
    return result.regret.values[..., -1].mean().round(9)


def test_a_changed_global_is_played_and_an_unchanged_one_compiles_nothing(
    each_backend, compilations
):
    assert regret() == 0
    now.arm = 1
    assert regret() == 2
    compilations.clear()
    now.arm, now.unread = 0, 5
    assert regret() == 0 and not compilations


@jax.jit
def jitted_helper(t):
    return 0 * t + now.arm


def loop_body(_, arm):
    return 0 * arm + now.arm


@pytest.mark.parametrize("helper", [jitted_helper, lambda t: lax.fori_loop(0, t, loop_body, t)])
def test_so_is_one_in_a_helper_that_jax_remembers(helper):
    class Helped(Fixed):
        def select(self, state, t, rng):
            return helper(t)

    assert regret(Helped()) == 0
    now.arm = 1
    assert regret(Helped()) == 2


@pytest.mark.parametrize(
    ("holder", "read"),
    [
        (lambda arm: argparse.Namespace(arm=arm), lambda x: x.arm),
        (lambda arm: Path(str(arm)), lambda x: int(x.name)),
        (scipy.stats.bernoulli, lambda x: int(x.mean())),
        (lambda arm: np.arange(2000) == 1000 + arm, lambda x: jnp.asarray(x).argmax() - 1000),
    ],
    ids=["Namespace", "Path", "SciPy", "long array"],
)
def test_a_changed_value_stops_a_resume_and_a_join(holder, read, tmp_path):
    now.held, now.read = holder(0), lambda: read(now.held)
    request = {"policies": Fixed(), "problem": PROBLEM, "horizon": 10, "runs": 2}
    first = jb.simulate(**request, out=tmp_path / "r.nc", resume=True)
    now.held = holder(0)
    assert regret(out=tmp_path / "r.nc", resume=True) == 0
    now.held = holder(1)
    with pytest.raises(jb.InputError, match="Fixed's code"):
        regret(out=tmp_path / "r.nc", resume=True)
    with pytest.raises(jb.InputError, match="Fixed's code"):
        jb.concat([first, jb.simulate(**request | {"runs": range(2, 4)})])


class Paying(jb.Environment):
    def expected(self, state, t, context):
        return (jnp.arange(2) == now.arm).astype(float)

    def step(self, state, t, context, action, stream):
        return state, self.expected(state, t, context)[action]


class Moving(jb.Changing):
    def means_at(self, t):
        return (jnp.arange(2) == now.arm).astype(float)


def rows(theta, stream):
    return jnp.roll(jnp.eye(2), now.arm, axis=0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "make",
    [
        Paying,
        lambda: jb.Problem(Moving([0.5, 0.5])),
        lambda: jb.Linear([1, 0], rows, "bernoulli"),
        lambda: jb.Problem(jb.Prior(lambda rng: jb.Bernoulli(np.eye(2)[now.arm]))),
    ],
    ids=["environment", "changing means", "features", "prior"],
)
def test_a_problem_that_reads_a_changed_global(make, tmp_path):
    now.read = lambda: 0
    assert regret(problem=make(), out=tmp_path / "r.nc") == 0
    now.arm = 1
    assert regret(problem=make()) == 10
    with pytest.raises(jb.InputError, match="problem's code"):
        regret(problem=make(), out=tmp_path / "r.nc", resume=True)


def test_a_recording_that_reads_a_changed_global(tmp_path):
    request = {"horizon": 10, "record": {"seen": lambda view: view.t * now.arm}}
    for now.arm in (2, 3):
        result = jb.simulate(jb.UCB1(), PROBLEM, **request, runs=1, out=tmp_path / f"{now.arm}.nc")
        assert result["ucb1"].seen[0, -1] == 10 * now.arm
        assert jb.rollout(jb.UCB1(), PROBLEM, 0, **request).records["seen"] == 10 * now.arm
    with pytest.raises(jb.InputError, match="recording code"):
        jb.simulate(jb.UCB1(), PROBLEM, **request, runs=1, out=tmp_path / "2.nc", resume=True)


def test_rollouts_and_agents_play_the_code_of_their_own_start():
    for now.arm in (0, 1):
        assert jb.rollout(Fixed(), PROBLEM, 0, horizon=10).pulls[-1, now.arm] == 10
        assert jb.Agent(Fixed(), arms=2, horizon=10).select() == now.arm
    agent, now.arm = jb.Agent(Fixed(), arms=3, horizon=10), 2
    with pytest.raises(jb.InputError, match="has changed since this learner started"):
        agent.select()


def test_a_policy_may_capture_a_value_that_the_user_traces():
    def pulls(arm):
        now.arm = arm
        return jb.rollout(Fixed(), PROBLEM, 0, horizon=10).pulls[-1]

    with jax.enable_x64(True):
        np.testing.assert_array_equal(jax.vmap(pulls)(jnp.arange(2)), 10 * np.eye(2))


def test_the_same_code_has_the_same_digest_in_another_process_and_under_another_name():
    script = """
import jax, jbandit as jb
@jax.jit
def {0}_bonus(t): return jax.nn.relu(jax.numpy.log(t))
class {0}(jb.UCB1):
    def index(self, state, t): return state.means + {0}_bonus(t) / state.counts
problem = jb.Problem(jb.Bernoulli([0.7, 0.5]))
code = jb.simulate({{"own": {0}()}}, problem, horizon=5, runs=1)["own"].attrs["code"]
"""
    exec(script.format("Here"), names := {"__name__": "script"})
    there = subprocess.check_output([sys.executable, "-c", script.format("There") + "print(code)"])
    assert there.decode().strip() == names["code"]


class Windowed(parts.IndexPolicy):
    width: float = 1.0
    window: int = 4
    use: object = parts.static(default=None)

    def index(self, state, t):
        return state.means + self.width * self.use(self.window)


@pytest.mark.parametrize(
    "use", [lambda n: jnp.ones(n).sum(), lambda n: sum(range(n)), lambda n: jnp.ones(9)[:n].sum()]
)
def test_a_field_that_must_be_static_is_named(use):
    with pytest.raises(jb.InputError, match=r"declare `window: int = static\(\)`, with"):
        regret(Windowed(use=use))


def test_so_is_one_of_an_environment_and_other_errors_stay_the_users_own():
    class Sized(Paying):
        arms: int

        def expected(self, state, t, context):
            return jnp.zeros(self.arms)

    with pytest.raises(jb.InputError, match=r"Sized needs.*`arms: int = static\(\)`"):
        regret(problem=Sized(2))
    with pytest.raises(TypeError, match="has no len"):
        regret(Windowed(use=lambda _: len(3)))

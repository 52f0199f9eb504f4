"""Policies that hold something else: a learner, or an optimiser."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy import stats

import jbandit as jb

PROBLEM = jb.Problem(jb.Bernoulli([0.8, 0.2]))


class Spy(jb.Policy):
    """Keeps all that it was last shown."""

    takes_any_reward = True

    def init(self, setting, rng):
        return jnp.zeros(3)

    def select(self, state, t, rng):
        return 0

    def update(self, state, observation, rng):
        return jnp.append(observation.sums, observation.reward)


@pytest.mark.parametrize("mechanism", ["randomised-response", "laplace"])
def test_a_wrapped_policy_never_sees_a_true_reward(mechanism):
    agent, seen = (
        jb.Agent(jb.LocallyPrivate(Spy(), 2, mechanism=mechanism), arms=2, horizon=999),
        [],
    )
    for _ in range(999):
        agent.select()
        agent.update([0.25, 0.75])
        seen.append(agent.state)
    sums, others, rewards = np.transpose(seen)
    assert (sums == rewards).all()
    assert not others.any()
    if mechanism == "laplace":
        assert stats.kstest(rewards, stats.laplace(0.25, 0.5).cdf).pvalue > 1e-3
    else:
        assert set(rewards) == {0, 1}


class NoiseSpy(Spy):
    """Tries the name under which its wrapper protects the reward."""

    def update(self, state, observation, rng):
        return jnp.array([observation.reward, rng.noise(0, observation.t).laplace(), 0])


def test_a_wrapped_policy_cannot_draw_the_wrappers_noise(x64):
    def seen(run):
        policy = jb.LocallyPrivate(NoiseSpy(), 1, mechanism="laplace")
        return jb.Learner.start(policy, 0, run, arms=2, horizon=1).update(0, 0.0).state

    reports, own, _ = jax.vmap(seen)(jnp.arange(4000)).T
    assert abs(np.corrcoef(reports, own)[0, 1]) < 4 / 4000**0.5


def test_the_wrapper_gives_the_named_policies_and_sweeps_what_it_holds():
    policies = {
        "named": jb.LDPUCB(1),
        "wrapped": jb.LocallyPrivate(jb.UCB1(), 1),
        "both": jb.LocallyPrivate(jb.AnytimeLazyUCB([0.1, 5]), [1, 2, 3]),
    }
    result = jb.simulate(policies, PROBLEM, horizon=500, runs=4)
    np.testing.assert_array_equal(result["named"].regret, result["wrapped"].regret)
    assert result["both"].regret.dims == ("policy_epsilon", "epsilon", "run", "round")
    assert result["both"].guarantee_epsilon.values.tolist() == [[1, 2, 3]] * 2


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (jb.LocallyPrivate(jb.UCBN(), 1), "side observations"),
        (jb.LocallyPrivate(jb.Thompson(), 1, mechanism="laplace"), "unbounded"),
        (jb.LocallyPrivate(jb.UCB1(), 1, mechanism="gauss"), "mechanism must be"),
        (jb.Gradient(optimizer=optax.adam(0.1)), "factory"),
        (jb.Gradient(learning_rate=[0.1, 0]), "learning_rate must be positive"),
    ],
)
def test_mistakes(policy, cause):
    with pytest.raises(jb.InputError, match=cause):
        jb.simulate(policy, PROBLEM, horizon=10)


def test_gradient_takes_any_optimiser_and_sweeps_its_rate():
    policy = jb.Gradient(optimizer=optax.adam, learning_rate=[1e-7, 0.05])
    data = jb.simulate(policy, PROBLEM, horizon=1000, runs=32)["gradient"]
    still, learning = data.pulls.sel(arm="1").mean("run").values
    assert still == pytest.approx(500, abs=4 * (250 / 32) ** 0.5)
    assert learning < 100
    assert "adam" in data.attrs["options"]

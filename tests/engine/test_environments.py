"""A user's own environment, in every way of playing."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import Array

import jbandit as jb
from jbandit import parts
from jbandit.random.streams import RunStreams

MEANS = [0.875, 0.75, 0.5]


class Tiring(jb.Environment):
    means: Array
    rest: float = 0.25

    def init(self, stream):
        return jnp.ones(len(self.means))

    def expected(self, state, t, context):
        return self.means * state

    def step(self, state, t, context, action, stream):
        reward = stream.uniform() < self.expected(state, t, context)[action]
        return jnp.minimum(state + self.rest, 1).at[action].set(0.0), reward

    def totals(self, state, t, context, action, reward):
        return {"reward": reward, "early pulls": state[action] < 1}


def play(policy, environment, **request):
    (data,) = jb.simulate(policy, environment, **{"runs": 4, "horizon": 200} | request).values()
    return data


def test_a_run_is_what_a_plain_loop_gives(x64):
    data = play(jb.UCB1(), Tiring(MEANS), seed=3, record_pulls=True).sel(run=2)
    rewards = RunStreams.of(parts.Stream.from_seed(3), 2).rewards
    coins = np.asarray(rewards.at(np.arange(201)[:, None], np.arange(3)).uniform())
    agent, energy, rows = jb.Agent(jb.UCB1(), arms=3, horizon=200, seed=3, run=2), [1.0] * 3, []
    for t in range(1, 201):
        arm, means = agent.select(), [m * e for m, e in zip(MEANS, energy, strict=True)]
        agent.update(reward := float(coins[t, arm] < means[arm]))
        rows.append((arm, max(means) - means[arm], reward, energy[arm] < 1))
        energy = [0 if j == arm else min(e + 0.25, 1) for j, e in enumerate(energy)]
    arms, *totals = np.transpose(rows)
    np.testing.assert_array_equal(data.choices, arms)
    for name, values in zip(["regret", "reward", "early pulls"], totals, strict=True):
        np.testing.assert_array_equal(data[name], values.cumsum()[data["round"].values - 1])
    trace = jb.rollout(jb.UCB1(), Tiring(MEANS), 3, 2, horizon=200)
    assert (trace.regret.item(), trace.totals["reward"].item()) == (
        data.regret[-1],
        data.reward[-1],
    )


@pytest.mark.slow
def test_sweeps_saving_resuming_joining_and_plots(tmp_path):
    def request(rests=(0.25, 1), **more):
        problems = {rest: Tiring(MEANS, rest, names=list("abc")) for rest in rests}
        record = {"energy": lambda view: view.environment_state}
        fixed = {"horizon": [30, 60], "runs": 4, "checkpoints": [10], "record": record}
        return jb.simulate(jb.EqualAllocation(), problems, **fixed | more)

    out = {"out": tmp_path / "r.nc", "resume": True}
    result = request(**out)
    data = result["equal-allocation"]
    assert data.identical(request(**out)["equal-allocation"])
    assert data["early pulls"].sel(horizon=60, round=60, run=0).values.tolist() == [57, 0]
    assert sorted(data.energy.sel(problem=0.25, horizon=60, round=60, run=0)) == [0, 0.25, 0.5]
    assert jb.concat([result, request(runs=range(4, 8))]).regret.sizes["run"] == 8
    with pytest.raises(jb.InputError, match=r"problem 1's rest: 1 against 2"):
        jb.simulate(
            jb.EqualAllocation(),
            {0.25: Tiring(MEANS, names=list("abc")), 1: Tiring(MEANS, 2, names=list("abc"))},
            **{"horizon": [30, 60], "runs": 4, "checkpoints": [10]} | out,
        )
    one = result.sel(horizon=60)
    assert jb.plot.regret(one, measure="reward").axes[0].get_ylabel() == "mean reward"
    assert len(jb.plot.final_regret(one, "problem").axes[0].lines) == 1
    with pytest.raises(jb.InputError, match="does not hold for these Tiring"):
        jb.plot.regret(one.sel(problem=1), bounds=["lai_robbins"])


class Part(jb.Environment):
    """A problem, played through the protocol alone."""

    problem: jb.Problem

    def expected(self, state, t, context):
        return self.problem.expected(state, t, context)

    def step(self, state, t, context, action, stream):
        return self.problem.step(state, t, context, action, stream)


def test_a_problem_is_an_environment_and_any_environment_takes_feedback_and_priors():
    problem = jb.Problem(jb.Bernoulli(MEANS))
    prior = jb.Prior(lambda rng: Part(problem))
    plain, own = (play(jb.UCBN(), jb.Problem(x, cliques=[2, 1])) for x in (problem.rewards, prior))
    assert own.pulls.equals(plain.pulls) and own.regret.equals(plain.regret)
    with pytest.raises(jb.InputError, match="Part rewards cannot leap"):
        play(jb.DPSE(1), Part(problem), engine="leap")


class Hinted(jb.Environment):
    """Each round shows which of two arms pays."""

    def context(self, state, t, stream):
        return (2 * stream.uniform()).astype(int)

    def expected(self, state, t, context):
        return jnp.arange(2) == context

    def step(self, state, t, context, action, stream):
        return state, action == context


class Heeding(parts.ContextualPolicy):
    def init(self, setting, rng):
        return jnp.zeros(2, int)

    def select_in(self, state, t, context, rng):
        return context

    def update(self, state, observation, rng):
        return state.at[observation.context].add(1)


def test_a_policy_that_opts_in_sees_the_context_which_has_a_stream_of_its_own():
    seen = {"seen": jb.Recording(lambda view: view.state, final=True)}
    heeding = play(Heeding(), Hinted(), record=seen, record_pulls=True)
    assert not heeding.regret.any() and heeding.seen.equals(heeding.pulls)
    blind = play(jb.EqualAllocation(), Hinted(), record_pulls=True)
    np.testing.assert_array_equal(
        blind.regret[:, -1], (blind.choices != heeding.choices).sum("step")
    )
    assert abs(heeding.pulls[:, 0].sum() - 400) < 4 * math.sqrt(800 / 4)
    assert not play(jb.Delayed(Heeding(), delay=3), Hinted()).regret.any()
    with pytest.raises(jb.InputError, match="needs contexts"):
        play(Heeding(), Tiring(MEANS))


def with_methods(**methods):
    return type("Odd", (Tiring,), methods)(MEANS)


@pytest.mark.parametrize(
    ("methods", "cause"),
    [
        ({"expected": lambda *_: 0.5}, "expected must give a number for each arm"),
        ({"step": lambda *_: 0.5}, "must return the next state and the reward"),
        ({"step": lambda self, state, *_: (state[:2], 0.5)}, "state of the form that init made"),
        (
            {"step": lambda self, state, *_: (state, state)},
            r"one number, of shape \(\), not \(3,\)",
        ),
        ({"step": lambda self, state, *_: (state, 2)}, r"Odd paid a reward outside \[0, 1\]"),
        ({"totals": lambda self, state, *_: {"cost": state[None]}}, "'cost' must be one number"),
        ({"totals": lambda *_: {"regret": 0}}, "keeps 'regret' already"),
        ({"totals": lambda *_: {"pulls": 0}}, "already use the name 'pulls'"),
    ],
)
def test_a_slip_in_an_environment_is_refused_by_name(methods, cause):
    with pytest.raises(jb.InputError, match=cause):
        play(jb.UCB1(), with_methods(**methods))


def test_rewards_that_stray_from_what_is_expected_are_refused():
    def step(self, state, t, context, action, stream):
        return Tiring.step(self, state, t, context, action, stream)[0], self.means[action]

    with pytest.raises(jb.InputError, match="Odd declares a mean of"):
        play(jb.UCB1(), with_methods(step=step))


class Twins(Tiring):
    """One person is in two rounds."""

    def neighbour(self, first, last):
        return super().neighbour(first, last + (last > 0))


@pytest.mark.slow
def test_the_ledger_compares_an_environment_with_its_neighbour():
    alone, twins = (
        jb.ledger(jb.DPKLUCB(1), environment=kind(MEANS), horizon=100) for kind in (Tiring, Twins)
    )
    assert (alone.epsilon_spent, twins.epsilon_spent) == (1, 2)


def test_an_environment_may_be_traced():
    def regret(rest):
        return jb.rollout(jb.EqualAllocation(), Tiring([1.0, 1.0], rest), 0, horizon=10).totals

    assert jax.jit(jax.vmap(regret))(jnp.array([0.5, 1]))["early pulls"].tolist() == [[8], [0]]

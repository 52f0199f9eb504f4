"""A user's guarantee is marked as claimed until the ledger has confirmed it for what is played."""

import math
import types

import jax.numpy as jnp
import numpy as np
import pytest

import jbandit as jb
from jbandit import parts

pytestmark = pytest.mark.slow
CLAIMED, CONFIRMED = "global ε = 1 (claimed)", "global ε = 1"
now = types.SimpleNamespace(sensitivity=1)


def guarantees(policy, problem=3, **more):
    problem = jb.Problem(jb.Bernoulli([0.5] * problem)) if isinstance(problem, int) else problem
    result = jb.simulate(policy, problem, horizon=9, runs=2, engine="rounds", **more)
    result = jb.load(more["out"]) if more else result
    texts = result.summary().guarantee.tolist()
    assert ("claimed" in result.to_latex()) == any("claimed" in text for text in texts)
    return texts


class Sound(jb.DPKLUCB):
    def release(self, state, arm, rng):
        noise, size = rng.noise(state.number[arm], arm), self.sensitivity(state.setting.arms)
        return jb.privacy.laplace(state.secret[arm], self.epsilon, noise, sensitivity=size)

    def sensitivity(self, arms):
        return now.sensitivity


def test_a_confirmation_is_of_one_code_with_one_set_of_parameters(tmp_path, monkeypatch):
    assert guarantees(jb.Delayed(Sound(1))) == [CLAIMED]
    assert guarantees(jb.LocallyPrivate(Sound(1), 2)) == ["local ε = 2"]
    jb.ledger(Sound(1), horizon=8)
    assert guarantees(Sound([1, math.inf]), out=tmp_path / "r.nc") == [CLAIMED, "none"]
    jb.ledger(Sound(1), arms=3)
    assert guarantees(Sound([1, 2]), out=tmp_path / "r.nc") == [CONFIRMED, "global ε = 2 (claimed)"]
    assert guarantees(Sound(1), 4) == [CLAIMED]
    assert guarantees(Sound(1), 2) == [CONFIRMED]
    monkeypatch.setattr(now, "sensitivity", 0.1)
    assert guarantees(Sound(1)) == [CLAIMED]


def test_fewer_arms_are_counted_before_they_are_believed():
    class Logarithmic(Sound):
        def sensitivity(self, arms):
            return math.log(arms)

    assert not jb.ledger(Logarithmic(1), arms=3).overspent
    assert guarantees(Logarithmic(1), 3) == [CONFIRMED]
    assert guarantees(Logarithmic(1), 2) == [CLAIMED]


class Claiming(parts.ContextualPolicy):
    epsilon: parts.Param
    clips_to = 0, 1

    def guarantee(self, setting):
        return jb.Guarantee("joint", self.epsilon)


class Perceptron(Claiming):
    """It clips a row's length, but Laplace noise must cover its sum, which grows as √d."""

    def init(self, setting, rng):
        return jnp.zeros((setting.arms, setting.blank_context().shape[-1]))

    def select_in(self, weights, t, row, rng):
        return jnp.argmax((weights * row).sum(-1))

    def update(self, weights, seen, rng):
        x = jnp.broadcast_to(seen.context, weights.shape)[seen.arm]
        step = x / jnp.maximum(1, jnp.linalg.norm(x)) * (seen.reward.clip(0, 1) - 0.5)
        step = jnp.zeros_like(weights).at[seen.arm].set(step)
        return weights + jb.privacy.laplace(step, self.epsilon, rng.noise(seen.t), sensitivity=2.0)


def test_a_confirmation_covers_only_the_number_of_features_that_was_played():
    assert not jb.ledger(Perceptron(1)).overspent
    rows = np.random.default_rng(0).normal(size=(200, 30))
    two, thirty = (jb.Classification(rows[:, :d], rows[:, 0] > 0) for d in (2, 30))
    assert "claimed" not in guarantees(Perceptron(1), two)[0]
    assert "claimed" in guarantees(Perceptron(1), thirty)[0]


class Echo(Claiming):
    """If it `tells`, it plays the last person's context."""

    tells: bool = True

    def init(self, setting, rng):
        return jnp.zeros((), int), jnp.zeros(())

    def select_in(self, state, t, context, rng):
        return state[0] * self.tells

    def update(self, state, seen, rng):
        noisy = jb.privacy.laplace(seen.reward.clip(0, 1), self.epsilon, rng.noise(seen.t))
        return seen.context[0], state[1] + noisy


class Walk(jb.Environment):
    """Its context has a number that is drawn, and before it one from its state if it `walks`."""

    walks: bool
    chance: float = 0.5

    def init(self, stream):
        return jnp.zeros((), int)

    def context(self, state, t, stream):
        drawn = (stream.uniform(2) < 0.5).astype(int)
        return drawn.at[0].set(state) if self.walks else drawn

    def expected(self, state, t, context):
        return jnp.full(2, self.chance)

    def step(self, state, t, context, action, stream):
        return (stream.uniform() < 0.5).astype(int), stream.uniform() < self.chance


def test_contexts_that_never_differed_confirm_nothing():
    report = jb.ledger(Echo(1), environment=Walk(True))
    assert "some of the contexts never differed" in report.verdict
    assert math.isnan(report.epsilon_spent) and "claimed" in guarantees(Echo(1), Walk(True))[0]


def test_a_count_on_an_environment_confirms_that_one_alone():
    policy = Echo(1, tells=False)
    assert jb.ledger(policy, environment=Walk(False)).epsilon_spent == 1
    assert "claimed" not in guarantees(policy, Walk(False))[0]
    assert "claimed" in guarantees(policy, Walk(False, 0.4))[0]

"""Gaussian, clipped and changing rewards, and the regrets that fit them."""

import json
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import integrate, stats

import jbandit as jb
from jbandit.cli import main
from jbandit.parts import Rounds, Stream, Support

PHASES = {1: [0.9, 0.1, 0.5], 401: [0.1, 0.9, 0.5], 1500: [0.2, 0.3, 0.6]}
BY_ROUND = np.repeat(list(PHASES.values()), [400, 1099, 1501], axis=0)
GAUSSIAN = jb.Gaussian([3.0, -1.0], [0.5, 2.0])


class Swapping(jb.Changing):
    def means_at(self, t):
        return jnp.where(t <= 500, self.means, self.means[::-1])


class SwappingInSecret(jb.Rewards):
    def draw(self, arm, t, stream):
        return stream.uniform() < jnp.where(t <= 500, self.means, self.means[::-1])[arm]


class Wide(jb.Rewards):
    support = Support.UNBOUNDED

    def draw(self, arm, t, stream):
        return self.means[arm] + 5 * (stream.uniform() - 0.5)


def totals(rewards, arm, rounds):
    rewards, streams = (
        jax.tree.map(jnp.asarray, rewards),
        Stream.from_seed(0).spread(4000).rekeyed(),
    )
    rounds = Rounds(*map(jnp.array, rounds))
    return np.asarray(jax.jit(jax.vmap(lambda stream: rewards.total(arm, rounds, stream)))(streams))


def test_totals_have_the_distribution_of_sums(x64):
    assert stats.kstest(totals(GAUSSIAN, 1, (1, 1, 25)), stats.norm(-25, 10).cdf).pvalue > 1e-3
    means, found = BY_ROUND[389:1600:3, 0], totals(jb.Switching(PHASES), 0, (390, 3, 404))
    variance = (means * (1 - means)).sum()
    assert found.mean() == pytest.approx(means.sum(), abs=4 * (variance / 4000) ** 0.5)
    assert found.var() == pytest.approx(variance, rel=4 * (2 / 4000) ** 0.5)


@pytest.mark.parametrize(
    ("rewards", "law"),
    [(GAUSSIAN, stats.norm(-1, 2)), (jb.Beta([1, 2], [1, 5]), stats.beta(2, 5))],
)
@pytest.mark.parametrize(("low", "high"), [(-2, 0.5), (0.2, 3)])
def test_clipped_means_are_those_of_the_clipped_draws(rewards, law, low, high, x64):
    clipped = jb.Clipped(rewards, low, high)
    assert clipped.means[1] == pytest.approx(integrate.quad(law.sf, low, high)[0] / (high - low))
    draw = jax.vmap(lambda stream: clipped.draw(1, 1, stream))
    found = np.asarray(jax.jit(draw)(Stream.from_seed(0).spread(10_000).rekeyed()))
    assert found.mean() == pytest.approx(clipped.means[1], abs=4 * found.std() / 100)


@pytest.mark.parametrize("engine", ["rounds", "leap"])
@pytest.mark.slow
def test_dynamic_and_external_regret_follow_from_the_pulls(engine):
    rows = np.random.default_rng(0).random(BY_ROUND.shape) < BY_ROUND
    for rewards in (jb.Switching(PHASES), jb.Table(rows)):
        result = jb.simulate(
            jb.DPSE(9), jb.Problem(rewards), horizon=3000, runs=2, record_pulls=True, engine=engine
        )
        data = result["dp-se"]
        pulled, at = (np.arange(3000), data.choices.values), data["round"].values - 1
        if isinstance(rewards, jb.Table):
            name, expected = "external", rows.cumsum(0).max(1) - rows[pulled].cumsum(1)
        else:
            name, expected = "dynamic", (BY_ROUND.max(1) - BY_ROUND[pulled]).cumsum(1)
        np.testing.assert_allclose(data[f"{name}_regret"], expected[:, at], atol=1e-9)
        np.testing.assert_allclose(data.regret[:, -1], data.pulls @ (data.means.max() - data.means))
        assert str(result).startswith(f"{name.capitalize()} regret")
        assert jb.plot.regret(result).axes[0].get_ylabel() == f"mean {name} regret"


def test_a_users_changing_model_is_the_switching_one():
    switching = jb.Switching({1: [0.9, 0.1], 501: [0.1, 0.9]})
    ours, theirs = (
        jb.simulate(jb.UCB1(), jb.Problem(rewards), horizon=800, runs=4)["ucb1"]
        for rewards in (switching, Swapping([0.9, 0.1]))
    )
    np.testing.assert_allclose(theirs.means, [0.6, 0.4])
    np.testing.assert_allclose(theirs.dynamic_regret, ours.dynamic_regret)
    trace = jb.rollout(jb.UCB1(), jb.Problem(switching), 0, horizon=800)
    assert float(trace.dynamic_regret[-1]) == pytest.approx(ours.dynamic_regret[0, -1])


def test_draws_that_stray_from_the_declared_means_are_refused(recwarn):
    jb.simulate(jb.UCB1(), jb.Problem(Wide([-3, 4])), horizon=1000, runs=2)
    jb.simulate(jb.UCB1(), jb.Problem(SwappingInSecret([1e-5, 1e-5])), horizon=1000, runs=2)
    assert not recwarn
    with pytest.raises(jb.InputError, match=r"declares a mean of 0.[19].*means_at"):
        jb.simulate(jb.UCB1(), jb.Problem(SwappingInSecret([0.9, 0.1])), horizon=1000, runs=2)


class Lottery(jb.Rewards):
    support = jb.parts.Support.UNBOUNDED

    def draw(self, arm, t, stream):
        return 1e6 * self.means[arm] * (stream.uniform() < 1e-6)


def test_a_true_model_with_rare_large_rewards_still_plays():
    with pytest.warns(UserWarning, match="Lottery declares a mean"):
        result = jb.simulate(jb.UCB1(), jb.Problem(Lottery([1, 2])), horizon=1000, runs=2)
    assert (result["ucb1"].pulls.sum("arm") == 1000).all()


class OnKL(jb.UCB1):
    def index(self, state, t):
        return jb.parts.kl_upper(state.means, 1 / state.counts)


@pytest.mark.parametrize(
    "policy",
    [
        jb.KLUCB(),
        jb.Thompson(),
        jb.EXP3(),
        jb.DPSE(1),
        jb.LDPUCBLaplace(1),
        jb.AdaCUCB(1),
        OnKL(),
        jb.Delayed(jb.IMED()),
        jb.Held(jb.Gradient(), 1),
    ],
    ids=lambda policy: policy.label,
)
def test_unbounded_rewards_are_refused_by_name(policy):
    with pytest.raises(jb.InputError, match=rf"^{policy.label} .*Clipped"):
        jb.simulate(policy, jb.Problem(GAUSSIAN), horizon=10)


@pytest.mark.slow
def test_gaussian_rewards_leap_only_under_whole_batches():
    problem = jb.Problem(jb.Gaussian([-5, -5.3, -6]))
    stepped, leapt = (
        jb.simulate(jb.Elimination(), problem, horizon=20_000, runs=400, engine=engine).regret[
            0, :, -1
        ]
        for engine in ("rounds", "leap")
    )
    assert stats.ks_2samp(stepped.round(6), leapt.round(6), method="asymp").pvalue > 1e-3
    with pytest.raises(jb.InputError, match="cannot leap"):
        jb.simulate(jb.UCB1(), problem, horizon=10, engine="leap")


def test_a_bound_is_drawn_only_over_rewards_that_it_holds_for():
    assert jb.bounds.lai_robbins(GAUSSIAN, 100) == pytest.approx(2 * 2**2 / 4 * math.log(100))
    result = jb.simulate(jb.GaussianThompson(sd=2), jb.Problem(GAUSSIAN), horizon=100, runs=2)
    line = jb.plot.regret(result, bounds=["lai_robbins"]).axes[0].lines[-1]
    assert line.get_ydata()[-1] == jb.bounds.lai_robbins(GAUSSIAN, 100)
    refused = [
        (GAUSSIAN, "ucb1_upper"),
        (jb.Beta([1, 2], [2, 1]), "lai_robbins"),
        (Swapping([0.9, 0.1]), "minimax"),
    ]
    for rewards, bound in refused:
        result = jb.simulate(jb.UCB1(), jb.Problem(rewards), horizon=100, runs=2)
        with pytest.raises(jb.InputError, match="does not hold"):
            jb.plot.regret(result, bounds=[bound])


def test_the_command_line_names_the_regret_and_keeps_its_keys(capsys):
    command = "run --policy ucb1 --means 0.9,0.1 --switch 501:0.1,0.9 --horizon 1000 --runs 4"
    assert main([*command.split(), "--json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)["results"]
    assert row["regret_mean"] == 0 and 10 < row["dynamic_regret_mean"] < 100
    assert main(command.split()) == 0
    assert capsys.readouterr().out.startswith("Dynamic regret after 1,000 rounds")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: jb.Gaussian([0, 1], 0), "positive"),
        (lambda: jb.Gaussian([0, math.inf]), "finite"),
        (lambda: jb.Gaussian([0, 1], [1, 2, 3]), "3 values of sd"),
        (lambda: jb.Switching({5: [0.1]}), "start in round 1"),
        (lambda: jb.Switching({1: {"a": 0.1}, 9: {"b": 0.1}}), "other arms"),
        (lambda: jb.Clipped(GAUSSIAN, 1, 0), "low first"),
        (lambda: jb.Clipped(Wide([0, 1]), 0, 1), "not known"),
    ],
)
def test_a_bad_model_is_refused(make, cause):
    with pytest.raises(jb.InputError, match=cause):
        make()


def test_phases_match_their_arms_by_name():
    rewards = jb.Switching({1: {"a": 0.9, "b": 0.1}, 3: {"b": 0.5, "a": 0.3}})
    np.testing.assert_allclose(rewards.expected(4), [0.6, 0.3])

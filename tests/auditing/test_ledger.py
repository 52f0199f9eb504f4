import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jbandit as jb
from experiments.audit import DPSEWithHalfTheNoise, LazyUCBWithHalfTheNoise
from jbandit import parts, privacy
from jbandit.auditing.ledger.accounts import Accounts
from jbandit.auditing.ledger.replay import Replayer
from jbandit.parts import GaussianNoise, Param, ln


class Peeking(parts.BlockPolicy):
    """The leak is far too faint to change a pull."""

    def index(self, state, t):
        return state.means + jnp.sqrt(ln(t) / state.counts) + 1e-6 * state.secret


class OneName(jb.AnytimeLazyUCB):
    def release(self, state, arm, rng):
        return privacy.laplace(state.secret[arm], self.epsilon, rng.noise(arm))


class SharedNoise(jb.DPSE):
    def release(self, epoch, rng):
        return privacy.laplace(epoch.sums, self.epsilon, rng.noise(epoch.number, jnp.zeros(3, int)))


class ByHand(jb.AnytimeLazyUCB):
    def release(self, state, arm, rng):
        return state.secret[arm] + rng.noise(state.number[arm], arm).laplace() / self.epsilon


class RawLeader(jb.FTNL):
    def next_leader(self, sums, noise, order):
        return jnp.where(
            sums.max() % 2 == 0, order.best(sums), super().next_leader(sums, noise, order)
        )


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (Peeking(1), "the index changes"),
        (OneName(1), "one name protects two things"),
        (SharedNoise(1), "one noise value is added to several"),
        (RawLeader(1), "the pull changes"),
        (jb.LocallyPrivate(ByHand(1), 1), "by itself, outside the mechanisms of jbandit.privacy"),
        (jb.Elimination(), "calls no mechanism"),
    ],
    ids=lambda value: getattr(value, "label", ""),
)
def test_a_flow_around_the_mechanisms_is_unexplained(policy, cause):
    report = jb.ledger(policy, horizon=None if isinstance(policy, jb.DPSE) else 64)
    assert report.unexplained
    assert report.epsilon_spent == report.rho_spent == math.inf
    assert cause in " ".join(str(report).split())


class LouderWhenHappy(jb.AnytimeLazyUCB):
    def release(self, state, arm, rng):
        noise = rng.noise(state.number[arm], arm)
        return privacy.laplace(0.0, self.epsilon, noise, sensitivity=1 + state.secret[arm])


class NoisyChoice(jb.UCB1):
    """Its index is secret, and each round's choice pays for it anew."""

    epsilon: Param

    def select(self, state, t, rng):
        return privacy.report_noisy_max(state.sums, self.epsilon, rng.noise(t), monotone=True)


class KeepsItsStream(jb.Policy):
    """Keeps a stream from `init`, and uses it in a jitted helper."""

    epsilon: Param

    def init(self, setting, rng):
        return rng.noise(7), 0.0

    def select(self, state, t, rng):
        return (state[1] > 0.5).astype(int)

    def update(self, state, observation, rng):
        noise = state[0].at(observation.t)
        return state[0], jitted_laplace(observation.reward, self.epsilon, noise)


jitted_laplace = jax.jit(privacy.laplace)


class GaussianBlocks(GaussianNoise, parts.LazyPolicy):
    def index(self, state, t):
        return state.means + jnp.sqrt(ln(t) / state.counts)


class GaussianTree(GaussianNoise, parts.HybridPolicy):
    def index(self, state, t):
        return state.means + jnp.sqrt(ln(t) / state.counts)


@pytest.mark.parametrize(
    ("policy", "options", "epsilon", "rho"),
    [
        (LazyUCBWithHalfTheNoise(0.5), {}, 1, 0.5),
        (DPSEWithHalfTheNoise(1), {}, 2, 2),
        (jb.DPUCBN(1, as_printed=True), {"cliques": [1, 8]}, 4, 1),
        (LouderWhenHappy(1), {}, math.inf, math.inf),
        (NoisyChoice(0.25), {"horizon": 21}, 20 * 0.25, 20 * 0.25**2 / 2),
        (KeepsItsStream(2), {}, 2, 2),
        (GaussianBlocks(0.3), {}, math.inf, 0.3),
        (GaussianTree(0.3), {}, math.inf, 0.3),
    ],
    ids=lambda value: getattr(value, "label", ""),
)
def test_a_users_policy_is_priced_with_no_extra_code(policy, options, epsilon, rho):
    in_epochs = isinstance(policy, jb.DPSE)
    report = jb.ledger(policy, **{"arms": 3} if in_epochs else {"horizon": 64} | options)
    assert not report.unexplained
    assert (report.epsilon_spent, report.rho_spent) == pytest.approx((epsilon, rho))
    overspent = report.guarantee.rho < 0.99 * rho and not options.get("cliques")
    assert ("no conviction" in report.verdict) == overspent


def test_the_report_lists_the_costliest_pairs_releases():
    report = jb.ledger(jb.DPUCBN(2), cliques=[3, 1], horizon=64)
    charges = {c.mechanism: (c.change, c.scale, c.epsilon) for c in report.costliest.charges}
    assert charges == {"Report Noisy Max": (2, 2, 1), "Laplace": (1, 1, 1)}
    assert "a change of 2 under scale 2 costs ε = 1" in str(report)
    assert "no proof" in report.verdict


@pytest.mark.slow
def test_it_finds_a_horizon_with_releases_or_says_that_there_were_none():
    assert jb.ledger(jb.DPSE(0.01), arms=2).epsilon_spent == pytest.approx(0.01)
    assert "no release happened in 100 rounds" in jb.ledger(jb.DPSE(1), horizon=100).verdict


class SharedDraw(parts.EliminationPolicy):
    """Explore and then commit. One noise value moves every arm alike, and hides nothing."""

    epsilon: Param

    def epoch_length(self, number, survivors, setting):
        return jnp.where(number == 1, 15, setting.horizon)

    def survivors(self, epoch, setting, rng):
        return epoch.within(0, epoch.sums + privacy.laplace(0.0, self.epsilon, rng.noise(0)))


@pytest.mark.slow
def test_what_no_changed_reward_entered_has_no_price():
    shared = jb.ledger(SharedDraw(1))
    assert shared.epsilon_spent == math.inf and "nothing was tested" in shared.verdict
    late = jb.BurnIn(jb.FTNL(50), 100)
    short = jb.ledger(late, horizon=64)
    assert short.verdict.startswith("nothing was tested in 64 rounds on 5 arms")
    assert np.isnan([short.epsilon_spent, short.rho_spent]).all() and str(short.spent) == "none"
    assert jb.ledger(late, arms=2).epsilon_spent == 50


class BareLongBlocks(jb.DPKLUCB):
    def release(self, state, arm, rng):
        return jnp.where(state.size[arm] >= 64, state.secret[arm], super().release(state, arm, rng))


class TwentySuccesses(parts.BlockPolicy):
    def block_size(self, number):
        return jnp.full(number.shape, 10**6)

    def index(self, state, t):
        return -(state.counts + state.filled)

    def update(self, state, observation, rng):
        closes = state.secret + observation.sums >= 20
        size = jnp.where(closes, state.filled + observation.counts, state.size)
        return super().update(state.replace(size=size), observation, rng)


class SevenBudgets(jb.DPKLUCB):
    def release(self, state, arm, rng):
        epsilon = self.epsilon * (1 + (arm == 7))
        return privacy.laplace(state.secret[arm], epsilon, rng.noise(state.number[arm], arm))


class Recounting(GaussianNoise, parts.EpisodicPolicy):
    """It releases an arm's whole sum again after each block, on an eighth of the budget."""

    def index(self, state, t):
        return state.means + jnp.sqrt(ln(t) / state.counts)

    def release(self, state, arm, rng):
        return privacy.gaussian(state.secret[arm], self.rho / 8, rng.noise(state.number[arm], arm))

    def update(self, state, observation, rng):
        after = super().update(state, observation, rng)
        return after.replace(secret=state.secret + observation.sums)


@pytest.mark.parametrize(
    ("policy", "finding"),
    [
        (BareLongBlocks(1), "unexplained in 4,096 rounds on 3 arms"),
        (TwentySuccesses(1), "unexplained in 4,096 rounds on 3 arms"),
        (SevenBudgets(1), "spends ε = 2 in 1,024 rounds on 16 arms, more than it reports"),
        (Recounting(0.5), "spends ρ = 0.75 "),  # twelve blocks
    ],
    ids=lambda value: getattr(value, "label", ""),
)
@pytest.mark.slow
def test_the_default_reaches_long_blocks_and_many_arms(policy, finding):
    report = jb.ledger(policy)
    assert report.overspent and finding in str(report).splitlines()[0]


def test_groups_that_sit_out_release_nothing():
    assert jb.ledger(jb.TwoLevelUCB(1), groups=[2, 2], horizon=3000).epsilon_spent == 1


class Binomial(jb.DPKLUCB):
    def release(self, state, arm, rng):
        noise = parts.binomial(rng.noise(state.number[arm], arm), 4, 0.5)
        return state.secret[arm] + noise - 2


def test_a_watched_tree_pulls_what_a_simulation_pulls(x64):
    """Only under the ledger does the tree pass true sums through the mechanism."""
    policy, problem = (
        jb.HybridUCB(40),
        jb.Problem(jb.Table(np.random.default_rng(0).random((300, 2)) < [0.8, 0.3])),
    )
    setting = problem.setting_for(policy, 300)
    (watched,) = Replayer(policy, 0).play(setting, problem.environment, 0, Accounts())
    result = jb.simulate(policy, problem, horizon=300, runs=1, record_pulls=True)
    np.testing.assert_array_equal(watched.actions[:, 0], result["hybrid-ucb"].choices[0])


def test_a_zcdp_policy_needs_no_epsilon_and_reports_rho(tmp_path):
    problem = jb.Problem(jb.Bernoulli([0.7, 0.5]))
    jb.simulate(
        GaussianTree(rho=[0.5, math.inf]), problem, horizon=50, runs=2, out=tmp_path / "r.nc"
    )
    result = jb.load(tmp_path / "r.nc")
    assert result.summary().guarantee.tolist() == [
        "global ρ = 0.5 (ε = 4.73 at δ = 1e-05) (claimed)",
        "none",
    ]
    assert jb.plot.final_regret(result).axes[0].get_xlabel() == "ρ"
    with pytest.raises(jb.InputError, match="rho must be positive"):
        jb.simulate(GaussianTree(0), problem, horizon=50)
    with pytest.raises(TypeError, match="list GaussianNoise first"):
        type("Backwards", (parts.LazyPolicy, GaussianNoise), {})

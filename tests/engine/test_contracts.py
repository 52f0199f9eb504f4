"""Slips in a user's code that would otherwise give a plausible wrong number."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jbandit as jb
from jbandit import parts
from jbandit.parts import IndexPolicy, Param, Plan, PlanPolicy, Tally, ln, static

PROBLEM = jb.Problem(jb.Bernoulli([0.75, 0.6, 0.5]))


def play(policy, problem=PROBLEM, **request):
    (data,) = jb.simulate(policy, problem, **{"runs": 4, "horizon": 300} | request).values()
    return data


class Index(IndexPolicy):
    rule: object = static()

    def index(self, state, t):
        return self.rule(state)


class Chooser(Index):
    def select(self, state, t, rng):
        return self.rule(state)


class Planner(PlanPolicy):
    arms: tuple = static()

    def init(self, setting, rng):
        return ()

    def plan(self, state, t):
        return Plan(jnp.roll(jnp.array(self.arms), 1 - t), jnp.array(2), jnp.array(1000))

    def update(self, state, observation, rng):
        return state


def bare_moss(state):
    return state.means + jnp.sqrt(ln(state.setting.horizon / (3 * state.counts)) / state.counts)


class NaNNearby(jb.UCBMaxN):
    def index(self, state, t):
        return bare_moss(state)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (Index(bare_moss), "index NaN on some arm"),
        (NaNNearby(), "index NaN on some arm"),
        (Index(lambda state: state.means.max()), r"shape \(3,\), not \(\)"),
        (Index(lambda state: state.means[:, None]), r"shape \(3,\), not \(3, 1\)"),
        (Chooser(lambda state: 1.7), "does not exist"),
        (Chooser(lambda state: jnp.nan), "does not exist"),
        (Chooser(lambda state: -1), "does not exist"),
        (Chooser(lambda state: 3), "does not exist"),
        (Chooser(lambda state: jnp.zeros(1, int)), "must return one arm"),
        (Planner((0, -1)), "does not exist"),
        (Planner((0, 1.5)), "does not exist"),
        (IndexPolicy(), "must define index"),
    ],
)
@pytest.mark.slow
def test_a_choice_that_is_no_arm_is_refused_everywhere(policy, cause):
    with pytest.raises(jb.InputError, match=cause):
        play(policy, jb.Problem(PROBLEM.rewards, cliques=[2, 1]))
    with pytest.raises(jb.InputError, match=cause):
        agent = jb.Agent(policy, arms=3, horizon=300, cliques=[2, 1])
        for _ in range(300):
            agent.select()
            agent.update([0.9, 0.5, 0.1])


class EpsilonGreedy(IndexPolicy):
    epsilon: Param

    def select(self, state, t, rng):
        at_random = (3 * rng.draws.at(0).uniform()).astype(int)
        return jnp.where(
            rng.draws.at(1).uniform() < self.epsilon, at_random, state.best(state.means)
        )


class Noiseless(jb.DPKLUCB):
    def release(self, state, arm, rng):
        return state.secret[arm]


class NoiselessLeader(jb.FTNL):
    def next_leader(self, sums, noise, order):
        return order.best(sums)


class NoisyOnDraws(jb.UCB1):
    epsilon: Param

    def select(self, state, t, rng):
        return state.best(jb.privacy.laplace(state.means, self.epsilon, rng.draws))


@pytest.mark.parametrize(
    ("policy", "claim"),
    [
        (EpsilonGreedy(0.1), math.inf),
        (Noiseless(1), math.inf),
        (NoiselessLeader(1), math.inf),
        (NoisyOnDraws(2), 2),
    ],
    ids=repr,
)
def test_only_a_policy_that_draws_noise_claims_privacy(policy, claim):
    assert jb.Agent(policy, arms=3, horizon=9).guarantee.epsilon == claim


def test_an_epsilon_that_is_no_budget_may_be_zero():
    assert play(EpsilonGreedy([0, 0.1])).guarantee_epsilon.values.tolist() == [math.inf] * 2
    with pytest.raises(jb.InputError, match="epsilon must be positive"):
        play(NoisyOnDraws([0, 0.1]))


class Flipped(jb.Bernoulli):
    def draw(self, arm, t, stream):
        return 1 - super().draw(arm, t, stream)


class Rich(jb.Bernoulli):
    bounded = True

    def draw(self, arm, t, stream):
        return 50 * super().draw(arm, t, stream)


class Wild(jb.Rewards):
    """Its sums stay in range, and its draws do not."""

    bounded = True

    def draw(self, arm, t, stream):
        return self.means[arm] + stream.normal()

    def total(self, arm, rounds, stream):
        return rounds.count * self.means[arm]


def test_overriding_draw_voids_an_inherited_total():
    assert play(jb.DPKLUCB(9), jb.Problem(jb.Bernoulli([0.5, 0.5]))).attrs["engine"] == "leap"
    assert play(jb.DPKLUCB(9), jb.Problem(Flipped([0.5, 0.5]))).attrs["engine"] == "rounds"


@pytest.mark.parametrize("kind", [Rich, Wild])
def test_no_flag_or_base_class_excuses_rewards_out_of_range(kind):
    with pytest.raises(jb.InputError, match=r"outside \[0, 1\]"):
        play(jb.DPKLUCB(9), jb.Problem(kind([0.9, 0.1])))


class Peeking(parts.LazyPolicy):
    def index(self, state, t):
        counts = state.counts + state.filled
        return (state.sums + state.secret) / counts + jnp.sqrt(ln(t) / counts)


def test_a_false_plan_is_found_once_and_not_used(compilations):
    with pytest.warns(UserWarning, match="plan is false") as caught:
        data = play(Peeking(1))
    assert caught[0].filename == __file__
    assert data.identical(play(Peeking(1), engine="rounds"))
    assert compilations.count("jit(play_through)") == 2
    with pytest.raises(jb.InputError, match="plan is false"):
        play(Peeking(1), engine="leap")
    with pytest.warns(UserWarning, match="plan is false"):
        jax.eval_shape(lambda e: jb.rollout(Peeking(e), PROBLEM, 0, horizon=300), 1.0)
    assert compilations.count("jit(play_through)") == 2


class Doubling(IndexPolicy):
    """Keeps a setting of its own, whose horizon starts at 2 and doubles."""

    def init(self, setting, rng):
        return Tally.start(setting.replace(horizon=2), rng)

    def index(self, state, t):
        return state.means

    def update(self, state, observation, rng):
        def double(state):
            return state.replace(setting=state.setting.replace(horizon=2 * state.setting.horizon))

        state = super().update(state, observation, rng)
        return parts.when(observation.t == state.setting.horizon, double, state)


class Rewiring(jb.UCBN):
    change: Param
    copies: bool = False

    def init(self, setting, rng):
        return Tally.start(jax.tree.map(jnp.copy, setting) if self.copies else setting, rng)

    def update(self, state, observation, rng):
        graph = state.setting.graph
        graph = graph.replace(sizes=graph.sizes + self.change.astype(int))
        return state.replace(setting=state.setting.replace(graph=graph))


def test_a_setting_in_a_state_is_the_policys_own():
    record = {"guess": lambda view: view.state.setting.horizon}
    assert play(Doubling(), checkpoints=[1, 5], record=record).guess[0].values.tolist() == [
        2,
        8,
        512,
    ]

    problem = jb.Problem(PROBLEM.rewards, cliques=[2, 1])
    record = {"sizes": lambda view: view.state.setting.graph.sizes}
    assert play(Rewiring(1, True), problem, record=record)["sizes"][0, -1].values.tolist() == [
        302,
        302,
        301,
    ]
    assert play(Rewiring(0), problem, record=record)["sizes"][0, -1].values.tolist() == [2, 2, 1]
    with pytest.raises(jb.InputError, match="changed the graph"):
        play(Rewiring(1), problem, record=record)


class Sampler(parts.BlockPolicy):
    def select(self, state, t, rng):
        return state.best(state.means + rng.draws.normal(3) / jnp.sqrt(state.counts))


def test_a_sampling_policy_on_blocks_needs_no_index():
    data = play(Sampler(8), jb.Problem(jb.Bernoulli([0.9, 0.1, 0.1])), horizon=2000)
    assert (data.pulls[:, 0] > 1500).all()
    assert data.guarantee_epsilon == 8


def test_normal_draws(x64):
    assert stats.kstest(parts.Stream.from_seed(2).normal(200_000), "norm").pvalue > 1e-3


@pytest.mark.parametrize(
    ("function", "point"),
    [
        (parts.ln, [0.3]),
        (parts.log2, [7.0]),
        (parts.kl, [0.3, 0.6]),
        (parts.kl, [0.4, 0.4]),
        (parts.kl_upper, [0.3, 0.2]),
        (parts.d_epsilon, [0.3, 0.6, 0.5]),
        (parts.d_epsilon, [0.3, 0.6, 5.0]),
        (parts.d_epsilon_upper, [0.3, 0.2, 0.5]),
        (parts.d_epsilon_upper, [0.3, 0.2, 5.0]),
    ],
)
def test_gradients_match_differences(function, point, x64):
    point = np.array(point)
    slopes = [
        (function(*point + h) - function(*point - h)) / 2e-6 for h in 1e-6 * np.eye(len(point))
    ]
    np.testing.assert_allclose(jax.grad(lambda x: function(*x))(point), slopes, atol=1e-7)


class OwnCoins(jb.Rewards):
    def draw(self, arm, t, stream):
        return stream.uniform() < self.means[arm]

    def total(self, arm, rounds: parts.Rounds, stream):
        return parts.binomial(stream, rounds.count, self.means[arm])


@pytest.mark.slow
def test_a_users_total_can_be_written_from_public_names():
    own, ours = (
        play(jb.DPSE(1), jb.Problem(kind([0.6, 0.5])), horizon=1e9)
        for kind in (OwnCoins, jb.Bernoulli)
    )
    assert own.identical(ours)


@pytest.mark.parametrize("policy", [jb.UCB1(), jb.HybridUCB(1), jb.DPKLUCB(1)], ids=repr)
def test_an_agents_state_is_numpy_throughout(policy):
    agent = jb.Agent(policy, arms=2, horizon=9)
    agent.select()
    agent.update(0.1)
    assert all(type(x) is np.ndarray for x in (*jax.tree.leaves(agent.state), agent.state.means))
    assert agent.state.means.dtype == np.float64


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("jax_numpy_dtype_promotion", "strict"),
        ("jax_numpy_rank_promotion", "raise"),
        ("jax_debug_infs", True),
        ("jax_transfer_guard", "disallow"),
    ],
)
def test_a_users_strict_settings_change_nothing(option, value):
    def everything():
        agent = jb.Agent(jb.DPKLUCB(1), arms=3, horizon=9)
        agent.select()
        agent.update(1)
        return (
            play(jb.DPKLUCB(1)).pulls.values.tolist(),
            agent.select(),
            jb.bounds.local_dp([0.7, 0.5], 9, 1),
        )

    usual, before = everything(), jax.config.values[option]
    jax.config.update(option, value)
    try:
        assert everything() == usual
    finally:
        jax.config.update(option, before)

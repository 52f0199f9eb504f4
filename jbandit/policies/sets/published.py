"""Published private rules for sets of up to m arms. One person moves m sums."""

from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from jbandit.core.parameters import Param
from jbandit.core.setting import Observation, Setting
from jbandit.core.spaces import NO_ARM, ArmSet
from jbandit.limits import check_at_least
from jbandit.numerics.logarithms import ln
from jbandit.policies.bases.blocks import BlockPolicy, Blocks
from jbandit.policies.bases.tally import IndexPolicy, Tally
from jbandit.privacy import TreeNoise, laplace
from jbandit.privacy.guarantee import Guarantee
from jbandit.random.order import Order
from jbandit.random.streams import Rng


def members_rewards(observation: Observation) -> Array:
    """What each arm of the set paid. The clip keeps the sensitivity in any user's environment."""
    paid = observation.sums[observation.arm].clip(0, observation.rounds)
    return jnp.where(observation.arm == NO_ARM, 0, paid)


class _OverSets(IndexPolicy):
    epsilon: Param
    _: KW_ONLY
    width: Param = 1

    def check(self) -> None:
        for name in vars(self).keys() & {"width", "allowance"}:
            check_at_least(name, vars(self)[name], 0)


class CUCBLDP(_OverSets):
    """A person reports one member, under Lap(1/ε). Play the top min(1, μ̃ + 4√(2 ln T/(ε²n))).

    That member is the one with the fewest reports. `width` is a factor on the bonus. After Chen et
    al. (2020).
    """

    name, title = "cucb-ldp", "CUCB-LDP"
    action_spaces = (ArmSet,)

    def index(self, state: Tally, t: Array) -> Array:
        bonus = 4 * jnp.sqrt(2 * ln(1.0 * state.setting.horizon) / state.counts) / self.epsilon
        return jnp.minimum(state.means + self.width * bonus, 1)

    def update(self, state: Tally, observation: Observation, rng: Rng) -> Tally:
        members = observation.arm
        arm = Order(state.order.tickets[members]).best(-state.counts[members], members != NO_ARM)
        report = laplace(observation.sums[arm].clip(0, 1), self.epsilon, rng.noise(observation.t))
        reported = jnp.arange(state.setting.arms) == arm
        return state.add(reported, jnp.where(reported, report, 0))

    def guarantee(self, setting: Setting) -> Guarantee:
        return Guarantee("local", float(self.epsilon))


class Trees(Tally):
    """A tally whose `sums` are read from a tree of noisy nodes for each arm."""

    noisy: TreeNoise
    truth: TreeNoise
    secret: Array


class CUCBDP(_OverSets):
    """A tree for each arm at ε/m. Play the top min(1, μ̃ + √(4 ln(KT)/n) + 12m·ln³T/(εn)).

    `width` is a factor on the first term of the bonus, and `allowance` on the second. After Chen et
    al. (2020).
    """

    _: KW_ONLY
    allowance: Param = 1

    name, title = "cucb-dp", "CUCB-DP"
    action_spaces = (ArmSet,)

    def index(self, state: Trees, t: Array) -> Array:
        horizon, size = 1.0 * state.setting.horizon, state.setting.action_space.size
        sampling = self.width * jnp.sqrt(4 * ln(state.setting.arms * horizon) / state.counts)
        privacy = self.allowance * 12 * size * ln(horizon) ** 3 / (self.epsilon * state.counts)
        return jnp.minimum(state.means + sampling + privacy, 1)

    def init(self, setting: Setting, rng: Rng) -> Trees:
        trees = TreeNoise.start(setting.arms + 1)  # the last takes what fills up a short set
        return Trees.start(setting, rng, noisy=trees, truth=trees, secret=jnp.zeros(setting.arms))

    def update(self, state: Trees, observation: Observation, rng: Rng) -> Trees:
        space, members = state.setting.action_space, observation.arm
        counts = state.counts + space.pulls(members)
        secret = state.secret + space.by_arm(members, members_rewards(observation))
        place = members, counts[members].astype(int)
        node = secret[members] - state.truth.before(*place)
        levels = (state.setting.horizon >> jnp.arange(33) > 0).sum()
        noise, among = rng.noise(place[1], members), members != NO_ARM
        released = laplace(node, self.epsilon, noise, sensitivity=space.size * levels, among=among)
        noisy, totals = state.noisy.advance(*place, released)
        sums = state.sums.at[members].set(totals, mode="drop", wrap_negative_indices=False)
        truth = state.truth.advance(*place, node)[0]
        return state.replace(counts=counts, sums=sums, noisy=noisy, truth=truth, secret=secret)


class LazyCUCB(_OverSets, BlockPolicy):
    """Anytime-Lazy-UCB for each arm at ε/m. Play the top μ̃ + √(3 ln t/λ) + 3m·ln t/(ελ).

    λ is the size of an arm's last block. `width` is a factor on the first term of the bonus, and
    `allowance` on the second. After Chandak, Hu and Hegde (2023).
    """

    _: KW_ONLY
    allowance: Param = 1

    name, title = "lazy-cucb", "Lazy-CUCB"
    action_spaces = (ArmSet,)

    def index(self, state: Blocks, t: Array) -> Array:
        confidence, size = 3 * ln(t) / state.counts, state.setting.action_space.size
        privacy = self.allowance * size * confidence / self.epsilon
        return state.means + self.width * jnp.sqrt(confidence) + privacy

    def update(self, state: Blocks, observation: Observation, rng: Rng) -> Blocks:
        space, members = state.setting.action_space, observation.arm
        sums = space.by_arm(members, members_rewards(observation))
        return super().update(
            state, observation.replace(counts=space.pulls(members), sums=sums), rng
        )

    def release(self, state: Blocks, arm: Array, rng: Rng) -> Array:
        noise, size = rng.noise(state.number, jnp.arange(len(state.number))), len(arm)
        return laplace(state.secret, self.epsilon, noise, sensitivity=size, among=state.full)

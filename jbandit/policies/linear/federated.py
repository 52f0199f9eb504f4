"""Linear policies for silos that trust neither one another nor a server."""

import dataclasses
import math
from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from jbandit.core.parameters import Param
from jbandit.core.policy import Federated
from jbandit.core.setting import Observation, Setting
from jbandit.limits import MAX_ROUNDS, check_at_least, check_risk, whole_number
from jbandit.numerics.logarithms import ln
from jbandit.policies.bases.linear import solved
from jbandit.policies.linear.moments import SENSITIVITY, Counted, HidesContexts, Packing
from jbandit.policies.linear.private import Batched, PrivateLinTS
from jbandit.privacy import TreeCounter
from jbandit.privacy.calibration import gaussian_epsilon
from jbandit.privacy.guarantee import Guarantee
from jbandit.privacy.mechanisms import GaussianMechanism
from jbandit.pytree import static
from jbandit.random.streams import Rng

_PACKING = Packing()


class FedLinTS(Federated, PrivateLinTS):
    """`PrivateLinTS`, in which each silo adds the noise to its own sums of a batch.

    A silo acts only on what was released, so M silos play as `PrivateLinTS` does at ρ/M. Its
    privacy is proved, and its regret is not.

    Attributes:
        delta: by default 10⁻⁶.
        width: a factor on the spread of its draws.
        feature_bound: features are clipped to this length.
        reward_bound: rewards are clipped to this size.
    """

    name, title = "fed-lin-ts", "Fed-LinTS"

    def update(self, state: Batched, observation: Observation, rng: Rng) -> Batched:
        return self._with_person(state, observation)

    def due(self, state: Batched, t: Array) -> Array:
        return t == state.closes

    def send(self, state: Batched, t: Array, rng: Rng) -> tuple[Batched, Array]:
        return state, self._released(state, t, rng)

    def receive(self, state: Batched, total: Array, t: Array) -> Batched:
        return self._after_batch(state.replace(count=t), total)

    def _noise(self, setting: Setting) -> Array:
        return math.sqrt(setting.silos) * super()._noise(setting)


class Synchronised(Counted):
    """Its counter is over this silo's own batches."""

    shared: Array  # the sum of all the silos' counters
    unsent: Array
    waiting: Array  # the number of people in that


class FedLinUCB(Federated, HidesContexts):
    """LinUCB on the sum of the silos' tree counters, which all send at fixed times.

    After Zhou and Chowdhury (2023), with the least noise that meets the budget. With s the noise
    on an entry of that sum and n the number of exchanges, the ridge is λ = s(√d + √ln(n/risk)),
    or 1 if that is more. The width is √(2 ln(2/risk) + d ln(1 + t/(dλ))) + √λ.

    Attributes:
        delta: by default 10⁻⁶.
        every: the rounds of each silo from one exchange to the next.
        as_printed: let a silo also act on its own unsent data. One person can then change the
            rest of their batch, so it reports the guarantee of a group of `every`.
        width: a factor on that width.
        risk: the chance that a confidence bound fails.
        feature_bound: features are clipped to this length.
        reward_bound: rewards are clipped to this size.
    """

    every: int = static(default=25)
    _: KW_ONLY
    as_printed: bool = False
    width: Param = 1
    risk: Param = 0.01

    name, title = "fed-linucb", "Fed-LinUCB"

    def init(self, setting: Setting, rng: Rng) -> Synchronised:
        zeros, mechanism = _PACKING.zeros(setting), GaussianMechanism(self.rho)
        tree = TreeCounter.start(
            zeros.shape, self._exchanges(setting), mechanism, sensitivity=SENSITIVITY
        )
        more = {"counter": tree, "shared": zeros, "unsent": zeros, "waiting": jnp.zeros((), int)}
        return self._solved(Synchronised.start(setting, rng, **more))

    def score(self, state: Synchronised, features: Array, t: Array, rng: Rng) -> Array:
        d, ridge = state.theta.size, self._ridge(state)
        width = jnp.sqrt(2 * ln(2 / self.risk) + d * ln(1 + t / (d * ridge))) + jnp.sqrt(ridge)
        return state.means(features) + self.width * width * state.errors(features)

    def update(self, state: Synchronised, observation: Observation, rng: Rng) -> Synchronised:
        unsent = state.unsent + _PACKING.packed(*self._person(state, observation))
        state = state.replace(unsent=unsent, waiting=state.waiting + 1)
        return self._solved(state) if self.as_printed else state

    def due(self, state: Synchronised, t: Array) -> Array:
        return t % (self.every * state.setting.silos) == 0

    def send(self, state: Synchronised, t: Array, rng: Rng) -> tuple[Synchronised, Array]:
        state = state.adding(state.unsent, rng)
        return state.replace(unsent=0 * state.unsent, waiting=0 * t), state.counter.total

    def receive(self, state: Synchronised, total: Array, t: Array) -> Synchronised:
        return self._solved(state.replace(shared=total))

    def _solved(self, state: Synchronised) -> Synchronised:
        """If silos have uneven turns, a person still sways no more than `every` rounds."""
        sums = state.shared + jnp.where(state.waiting < self.every, state.unsent, 0)
        return solved(state, *_PACKING.unpacked(sums), self._ridge(state))

    def _ridge(self, state: Synchronised) -> Array:
        noise = state.counter.node_deviation * jnp.sqrt(
            1.0 * state.counter.levels * state.setting.silos
        )
        logs = ln(self._exchanges(state.setting) / self.risk)
        return jnp.maximum(noise * (math.sqrt(state.theta.shape[-1]) + jnp.sqrt(logs)), 1)

    def _exchanges(self, setting: Setting) -> Array:
        return jnp.maximum(setting.horizon // (self.every * setting.silos), 1)

    def guarantee(self, setting: Setting) -> Guarantee:
        claim = super().guarantee(setting)
        group = claim.for_group(self.every if self.as_printed else 1)
        if not self.as_printed or not claim.delta:
            return group
        exact = gaussian_epsilon(group.rho, claim.delta)
        return dataclasses.replace(group, epsilon=exact, delta=claim.delta)

    def check(self) -> None:
        super().check()
        whole_number("every", self.every, 1, MAX_ROUNDS)
        check_at_least("width", self.width, 0)
        check_risk(self.risk)

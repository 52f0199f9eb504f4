"""A federated policy's state: a copy for each silo, between which only messages pass."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jbandit._jax.branching import rarely
from jbandit.core.plan import State
from jbandit.core.rounds import pinned
from jbandit.core.setting import Observation, Setting
from jbandit.pytree import Record, require_alike, require_shape
from jbandit.random.streams import Rng


def rng_of(silo: Array, rng: Rng) -> Rng:
    """With privacy noise that is the silo's own."""
    return rng.replace(privacy=rng.privacy.at(silo).rekeyed())


def _in_each(count: int, function: Any, rng: Rng, *states: State) -> Any:
    def in_one(silo: Array, *state: State) -> Any:
        own = rng_of(silo, rng).replace(draws=rng.draws.at(silo).rekeyed().fresh())
        return pinned(function(*state, own))

    return jax.vmap(in_one)(jnp.arange(count), *states)


class Network(Record):
    silos: State  # with the silos on the first axis of every array
    due: Array  # which of them called for an exchange after the last round
    messages: Any  # of the last exchange

    @classmethod
    def start(cls, policy: Any, setting: Setting, rng: Rng) -> "Network":
        silos = _in_each(setting.silos, lambda rng: policy.init(setting, rng), rng)
        network = cls(silos, jnp.zeros(setting.silos, bool), None)
        sent = jax.eval_shape(lambda: network._exchanged(policy, jnp.ones((), int), rng).messages)
        return network.replace(messages=jax.tree.map(jnp.zeros_like, sent))

    def at(self, silo: Array) -> State:
        return jax.tree.map(lambda x: x[silo], self.silos)

    def updated(self, policy: Any, silo: Array, seen: Observation, rng: Rng) -> "Network":
        after = policy.update(before := self.at(silo), seen, rng_of(silo, rng))
        require_alike(pinned(after), before, "update")
        silos = jax.tree.map(
            lambda all, old, new: all if new is old else all.at[silo].set(new),
            self.silos,
            before,
            after,
        )
        due = jax.vmap(lambda state: jnp.asarray(policy.due(state, seen.t), bool))(silos)
        require_shape(due[0], (), f"{policy.label}: due must give one flag")
        network = self.replace(silos=silos, due=due)
        return rarely(due.any(), lambda network: network._exchanged(policy, seen.t, rng), network)

    def _exchanged(self, policy: Any, t: Array, rng: Rng) -> "Network":
        def send(state: State, rng: Rng) -> Any:
            return policy.send(state, t, rng)

        silos, messages = _in_each(len(self.due), send, rng, self.silos)
        total = jax.tree.map(lambda x: x.sum(axis=0), messages)
        silos = jax.vmap(lambda state: pinned(policy.receive(state, total, t)))(silos)
        require_alike(silos, self.silos, "each of send and receive")
        return self.replace(silos=silos, messages=messages)

"""Finding out whether a policy draws any privacy noise, by tracing it with no numbers."""

import dataclasses
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
from jax import Array

from jbandit.core.observation import Observation
from jbandit.core.setting import Setting
from jbandit.core.streams import Rng, Stream
from jbandit.core.tracing import own_settings
from jbandit.core.watcher import Release, Watcher

if TYPE_CHECKING:
    from jbandit.core.protocol import Policy

_known: dict[object, bool] = {}


def draws_noise(policy: "Policy", setting: Setting) -> bool:
    """Whether the policy draws from the privacy stream, or calls a mechanism with any stream."""
    kind = jax.tree.structure((policy, setting)), tuple(map(jnp.shape, jax.tree.leaves(setting)))
    if kind not in _known:
        with own_settings():
            _known[kind] = _trace(policy, setting)
    return _known[kind]


@dataclasses.dataclass(eq=False)
class _Listener(Watcher):
    private: bool
    heard: bool = False

    def drawn(self) -> None:
        self.heard |= self.private

    def released(self, release: Release) -> tuple[Array, Array]:
        self.heard = True
        return super().released(release)


def _trace(policy: "Policy", setting: Setting) -> bool:
    listeners = _Listener(private=False), _Listener(private=True)

    def heard() -> bool:
        return any(listener.heard for listener in listeners)

    def one_round(policy: "Policy", setting: Setting, stream: Stream) -> None:
        rng = Rng(*(stream.replace(watcher=listener) for listener in listeners))
        state, one, zeros = policy.init(setting, rng), jnp.ones((), int), jnp.zeros(setting.arms)
        policy.update(state, Observation(one, one, one, zeros[0], zeros.astype(int), zeros), rng)
        if not heard():
            policy.select(state, one, rng)

    jax.eval_shape(one_round, policy, setting, Stream.from_seed(0))
    return heard()

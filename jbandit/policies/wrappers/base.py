"""What wrappers share. They forward everything, so that none loses a check or an ability."""

import abc
import dataclasses
from typing import Any

from jax import Array

from jbandit.core.abilities import Abilities, declared
from jbandit.core.plan import State
from jbandit.core.policy import Policy, abilities
from jbandit.core.setting import Observation, Setting, Support
from jbandit.errors import InputError
from jbandit.privacy.guarantee import Guarantee
from jbandit.random.streams import Rng


class Wrapper(Policy):
    """A policy that is made from another, and by default is just like it."""

    @property
    @abc.abstractmethod
    def _inner(self) -> Policy: ...

    def _inner_state(self, state: State) -> State:
        return state

    def _inner_rng(self, rng: Rng) -> Rng:
        return rng

    @property
    def feedback(self) -> Any:  # type: ignore[override]
        return self._inner.feedback

    @property
    def accepts(self) -> Support:
        return abilities(self._inner).accepts

    def _abilities(self) -> Abilities:
        own, inner = super()._abilities(), abilities(self._inner)
        return dataclasses.replace(
            own,
            built_in=own.built_in and inner.built_in,
            proved=own.proved and inner.proved,
            follows_plan=own.follows_plan or inner.follows_plan,
            clips=inner.clips,
            sees_context=inner.sees_context,
            sees_features=inner.sees_features,
            tries_each_arm=inner.tries_each_arm,
            amplifies_rounding=inner.amplifies_rounding,
            fates=inner.fates,
            looks=inner.looks,
            minimises=inner.minimises,
        )

    def check(self) -> None:
        if not isinstance(self._inner, Policy):
            raise InputError(f"{type(self).__name__} takes a policy first, such as jbandit.UCB1()")
        self._inner.check()

    def _check_in(self, setting: Setting) -> None:
        self._inner._check_in(setting)

    def _check_against(self, environment: Any) -> None:
        self._inner._check_against(environment)

    def prepare(self, setting: Setting) -> Setting:
        return self._inner.prepare(setting)

    def guarantee(self, setting: Setting) -> Guarantee:
        return self._inner.guarantee(setting)

    def init(self, setting: Setting, rng: Rng) -> State:
        return self._inner.init(setting, self._inner_rng(rng))

    def select(self, state: State, t: Array, rng: Rng) -> Array:
        return self._inner.select(state, t, self._inner_rng(rng))

    def update(self, state: State, observation: Observation, rng: Rng) -> State:
        return self._inner.update(state, observation, self._inner_rng(rng))

    def _chance_of_pull(self, state: State, t: Array, arm: Array) -> Array | None:
        return self._inner._chance_of_pull(self._inner_state(state), t, arm)

    def _index_for_ledger(self, state: State, t: Array) -> Array | None:
        return self._inner._index_for_ledger(self._inner_state(state), t)


class PrivateWrapper(Wrapper):
    """It shows a bandit policy noisy rewards for the true ones, so its privacy is its own."""

    feedback = "bandit"
    accepts = Support.UNIT

    def _inner_rng(self, rng: Rng) -> Rng:
        """Keep any noise of the inner policy's apart from the wrapper's."""
        return rng.replace(privacy=rng.noise(1))

    def _abilities(self) -> Abilities:
        proved = declared(type(self)).built_in
        return dataclasses.replace(super()._abilities(), proved=proved, clips=None)

    def guarantee(self, setting: Setting) -> Guarantee:
        return Policy.guarantee(self, setting)

    def check(self) -> None:
        super().check()
        inner, kind = self._inner, type(self).__name__
        if inner.feedback != "bandit":
            raise InputError(
                f"{kind} wraps bandit policies, and {inner.label} uses {inner.feedback} feedback; "
                "side observations would each spend ε"
            )
        if abilities(inner).sees_context:
            raise InputError(f"{kind} cannot wrap {inner.label}, as it would not hide the contexts")
        if abilities(inner).reasons:
            raise InputError(f"{kind} cannot wrap {inner.label}, whose stop rests on true rewards")

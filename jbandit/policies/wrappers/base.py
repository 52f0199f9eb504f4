"""What wrappers share. They forward everything, so that none loses a check or an ability."""

import dataclasses
from typing import Any, ClassVar

import numpy as np
from jax import Array

from jbandit.core.abilities import Abilities, declared
from jbandit.core.plan import Leap, Memo, Plan, State
from jbandit.core.policy import Policy, Verdict, abilities
from jbandit.core.setting import Observation, Setting, Support
from jbandit.errors import InputError
from jbandit.privacy.guarantee import Guarantee
from jbandit.random.streams import Rng


class SameLeap(Leap["Wrapper"]):
    """The way to leap of the policy inside."""

    def of(self, policy: "Wrapper") -> "Leap[Wrapper] | None":
        if not (inner := abilities(policy._inner).leap):
            return None
        names = "same_pulls", "accepts", "needs_steady_rewards", "planned"
        vars(same := type(self)()).update({name: getattr(inner, name) for name in names})
        return same

    def cost(self, policy: "Wrapper", means: np.ndarray, setting: Setting) -> float:
        return _leap(policy).cost(policy._inner, means, setting)

    def busy_share(self, policy: "Wrapper") -> float:
        return _leap(policy).busy_share(policy._inner)

    def start(self, policy: "Wrapper", state: State) -> Memo:
        return _leap(policy).start(policy._inner, state)

    def plan(self, policy: "Wrapper", state: State, memo: Memo, t: Array, rng: Rng) -> Any:
        return _leap(policy).plan(policy._inner, state, memo, t, policy._inner_rng(rng))

    def update(
        self, policy: Any, state: State, observation: Observation, plan: Plan, rng: Rng
    ) -> State:
        return _leap(policy).update(policy._inner, state, observation, plan, policy._inner_rng(rng))


def _leap(policy: "Wrapper") -> Any:
    return abilities(policy._inner).leap


class Wrapper(Policy):
    """A policy that is made from another, and by default is just like it."""

    leaps_by: ClassVar[Leap[Any]] = SameLeap()

    @property
    def _inner(self) -> Any:
        return vars(self)["policy"]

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
        both = (inner.spaces, own.spaces), (own.spaces, inner.spaces)
        return dataclasses.replace(
            inner,
            built_in=own.built_in and inner.built_in,
            proved=own.proved and inner.proved,
            follows_plan=own.follows_plan or inner.follows_plan,
            off_policy=inner.off_policy and not own.follows_plan,
            spaces=tuple(dict.fromkeys(a for x, y in both for a in x if issubclass(a, y))),
            accepts=own.accepts,
            leap=own.leap,
            budget=own.budget,
        )

    @property
    def reasons(self) -> tuple[str, ...]:
        return abilities(self._inner).reasons

    def check(self) -> None:
        if not isinstance(self._inner, Policy):
            raise InputError(f"{type(self).__name__} takes a policy first, such as jbandit.UCB1()")
        self._inner.check()

    def check_in(self, setting: Setting) -> None:
        self._inner.check_in(setting)

    def prepare(self, setting: Setting) -> Setting:
        return self._inner.prepare(setting)

    def guarantee(self, setting: Setting) -> Guarantee:
        return self._inner.guarantee(setting)

    def init(self, setting: Setting, rng: Rng) -> State:
        return self._inner.init(setting, self._inner_rng(rng))

    def select(self, state: State, t: Array, rng: Rng) -> Array:
        return self._inner.select(state, t, self._inner_rng(rng))

    def select_in(self, state: State, t: Array, context: Any, rng: Rng) -> Array:
        return self._inner.select_in(state, t, context, self._inner_rng(rng))

    def verdict(self, state: State) -> Verdict:
        return self._inner.verdict(self._inner_state(state))

    def followed_up(self, state: State, pulled: Array, rewards: Array, rng: Rng) -> State:
        return self._inner.followed_up(state, pulled, rewards, self._inner_rng(rng))

    def update(self, state: State, observation: Observation, rng: Rng) -> State:
        return self._inner.update(state, observation, self._inner_rng(rng))

    def chance_of_pull(self, state: State, t: Array, arm: Array) -> Array | None:
        return self._inner.chance_of_pull(self._inner_state(state), t, arm)

    def index_for_ledger(self, state: State, t: Array) -> Array | None:
        return self._inner.index_for_ledger(self._inner_state(state), t)


class PrivateWrapper(Wrapper):
    """It shows a bandit policy noisy rewards for the true ones, so its privacy is its own."""

    feedback = "bandit"
    accepts = Support.UNIT

    def _inner_rng(self, rng: Rng) -> Rng:
        """Keep any noise of the inner policy's apart from the wrapper's."""
        return rng.replace(privacy=rng.noise(1))

    def _abilities(self) -> Abilities:
        proved = declared(type(self)).built_in
        return dataclasses.replace(
            super()._abilities(), proved=proved, clips=self.clips_to, rounds_protected=1
        )

    def guarantee(self, setting: Setting) -> Guarantee:
        return Policy.guarantee(self, setting)

    def check_in(self, setting: Setting) -> None:
        if setting.details_form:
            raise InputError(f"{self.label} hides a reward, and not the details of this feedback")
        super().check_in(setting)

    def check(self) -> None:
        super().check()
        inner, kind = self._inner, type(self).__name__
        if inner.feedback != "bandit":
            raise InputError(
                f"{kind} wraps bandit policies, and {inner.label} uses {inner.feedback} feedback; "
                "side observations would each spend ε"
            )
        if abilities(inner).holds_a_log:
            raise InputError(f"{kind} would not hide the log inside it; put WarmStart outside")
        if abilities(inner).reasons:
            raise InputError(f"{kind} cannot wrap {inner.label}, whose stop rests on true rewards")

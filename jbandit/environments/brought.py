"""An environment whose caller brings each round's context and rewards, as a learner's does."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit._jax.settings import is_traced
from jbandit.core.environment import Environment
from jbandit.core.parameters import Numbers
from jbandit.core.plan import State
from jbandit.core.setting import Support
from jbandit.core.spaces import Feedback, Space
from jbandit.core.traits import Traits
from jbandit.environments.features import as_features
from jbandit.errors import InputError
from jbandit.random.streams import Stream


class Brought(Environment):
    rewards: Any = 0.0  # the pulled arm's, or every arm's, or the outcome that `space` takes
    unbounded: bool = False
    example: Any = None  # of a context
    fixed: bool = False  # whether every round has just that context
    details: Any = None
    space: Space | None = None

    @classmethod
    def of(cls, arms: int, unbounded: bool, context: Any, features: Any) -> "Brought":
        if features is None:
            return cls(0.0, unbounded, jax.tree.map(_as_array, context, is_leaf=_is_list))
        if context is not None:
            raise InputError("features= is for arms that never change, so give no context with it")
        if len(features := as_features(features, 2)) != arms:
            raise InputError(f"there are {len(features)} rows of features for {arms} arms")
        return cls(0.0, unbounded, features, fixed=True)

    def checked(self, context: Any) -> Any:
        """The caller's context, which must have the example's form."""
        if (context is None) != (self.fixed or self.example is None):
            raise InputError(
                "give each round's context, since the learner was started with an example of one"
                if context is None
                else "to take contexts, start with context= an example of one, and no features"
            )
        if context is None:
            return self.example
        context = jax.tree.map(_as_array, context, is_leaf=_is_list)
        ours, theirs = (jax.tree.map(_form, tree) for tree in (self.example, context))
        try:
            return jax.tree.map(_like, self.example, context)
        except (TypeError, ValueError):
            raise InputError(f"a context must be like the example, {ours}, not {theirs}") from None

    def context(self, state: State, t: Array, stream: Stream) -> Any:
        return self.example

    def action_space(self) -> Space | None:
        return self.space

    def expected(self, state: State, t: Array, context: Any) -> Array:
        return jnp.zeros(1)

    def step(
        self, state: State, t: Array, context: Any, action: Array, stream: Stream
    ) -> tuple[State, Feedback]:
        if self.space:
            return state, self.space.feedback(action, self.rewards)
        reward = self.rewards[action] if jnp.ndim(self.rewards) else self.rewards
        return state, Feedback(reward, details=self.details)

    def regret(self, state: State, t: Array, context: Any, action: Array) -> Array:
        return jnp.zeros(())

    @property
    def support(self) -> Support:  # type: ignore[override]
        return Support.UNBOUNDED if self.unbounded else Support.UNIT

    def _traits(self) -> Traits:
        return (
            super()
            ._traits()
            .but(
                label="the caller",
                fixed_means=self,  # nobody knows them, so a learner keeps no regret
                own_regret=False,
                arm_features=self.example if self.fixed else None,
                how_to_bound="clip and rescale them, and drop unbounded=True",
            )
        )


def _is_list(node: object) -> bool:
    return isinstance(node, list)


def _as_array(given: Any) -> Numbers:
    """Whole numbers and flags stay as they are, and all else must be features."""
    array = jnp.asarray(given) if is_traced(given) else np.asarray(given)
    if array.dtype.kind in "biu":
        return array
    return as_features(given, 1, 2, 3) if array.ndim else as_features(array[None], 1)[0]


def _like(example: Numbers, given: Numbers) -> Numbers:
    if given.shape != example.shape or not np.can_cast(given.dtype, example.dtype, "same_kind"):
        raise TypeError
    return given.astype(example.dtype)


def _form(array: Numbers) -> str:
    return f"{array.dtype}{list(array.shape)}"

"""People with features, and with a reward for every arm."""

import os
from collections.abc import Iterable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core.plan import State
from jbandit.core.setting import Support
from jbandit.core.traits import Traits
from jbandit.environments.arms import check_arms, checked_range, rescaled, split_names
from jbandit.environments.classification import (
    DrawsRows,
    column_of,
    features_of,
    require_same_rows,
    standardised,
)
from jbandit.environments.data import NO_RANGE, range_of
from jbandit.environments.features import as_features, split_by_arm
from jbandit.errors import InputError
from jbandit.limits import MAX_ARMS
from jbandit.pytree import static


class Ratings(DrawsRows):
    """Each round draws a row of a table, and each arm pays that row's number for it.

    Regret is against the row's best arm. A policy sees the row's features, as in `Classification`.

    Args:
        X: the features, as rows × d, as a DataFrame, or as rows × arms × d if each arm has its own.
        rewards: rows × arms, where a DataFrame's columns name the arms. Or the names of those
            columns in X. For a file, see `read_ratings`.
        reward_range: the rewards are mapped from this range onto [0, 1].
        unbounded: keep them in their own units instead.
        standardise: as for `Classification`.
        by_arm: the columns of X are the first arm's features, then the second's, and so on.
        names: the arms' names.

    Examples:
        >>> Ratings([[0.2], [0.9]], [[1, 5], [4, 3]], reward_range=(1, 5)).table
        array([[0.  , 1.  ],
               [0.75, 0.5 ]])
    """

    table: Any  # of rewards
    reward_range: tuple[float, float] = static()
    support: Support = static()  # type: ignore[misc]

    def __init__(
        self,
        X: Any,
        rewards: Any,
        *,
        reward_range: tuple[float, float] | None = None,
        unbounded: bool = False,
        standardise: bool = False,
        by_arm: bool = False,
        names: Iterable[Any] | None = None,
    ) -> None:
        if isinstance(X, str | os.PathLike):
            raise InputError("for a file, use jbandit.read_ratings(path, columns=...)")
        if hasattr(X, "columns") and np.ndim(rewards) == 1:
            columns = [column_of(X, name).name for name in rewards]
            X, rewards = X.drop(columns=columns), X[columns]
        require_same_rows(X, rewards, "rewards")
        names = split_names(None, getattr(rewards, "columns", None) if names is None else names)[1]
        features = features_of(X) if hasattr(X, "columns") else np.asarray(as_features(X, 2, 3))
        rewards = np.array(as_features(rewards, 2, what="the rewards", most=MAX_ARMS))
        check_arms(arms := rewards.shape[1], names)
        features = split_by_arm(features, arms) if by_arm else features
        if features.shape[:-1] not in (rewards.shape[:1], rewards.shape):
            raise InputError(
                f"rewards of rows × arms {rewards.shape} do not fit features of {features.shape}"
            )
        if standardise:
            rows = standardised(features.reshape(-1, features.shape[-1]))
            features = rows.reshape(*features.shape[:-1], -1)
        ends = range_of(reward_range, unbounded)
        rewards = rewards if unbounded else rescaled(rewards, reward_range)
        kind = Support.UNBOUNDED if unbounded else Support(int((rewards % 1).any()))
        self.assign(features=features, table=rewards, names=names, support=kind)
        self.assign(reward_range=ends if unbounded else checked_range(ends))

    def expected(self, state: State, t: Array, context: Array) -> Array:
        return jnp.asarray(self.table)[context]

    def _traits(self) -> Traits:
        other_units = self.reward_range not in ((0, 1), NO_RANGE)
        advice = "give a reward_range in the place of unbounded=True"
        has = super()._traits().but(rescaled=other_units, how_to_bound=advice)
        return has.but(trusted=type(self) is Ratings)

"""What private linear policies share: clipping, and a person's (xxᵀ, xy) as one vector."""

import dataclasses
import math
from dataclasses import KW_ONLY
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core.budgets import GaussianBudget
from jbandit.core.setting import Observation, Setting
from jbandit.errors import InputError
from jbandit.policies.bases.linear import LinearPolicy, Regression, features_in, model_shape
from jbandit.privacy.guarantee import Guarantee, Notion
from jbandit.pytree import static
from jbandit.random.streams import Rng

# With ‖x‖ ≤ 1, |y| ≤ 1 and c the cosine between two people's x, the square of the distance between
# their (xxᵀ, xy) is at most 4 − 2c² + 2|c|. In different arms' models it is at most 4.
SENSITIVITY = math.sqrt(4.5)


@dataclasses.dataclass(frozen=True)
class Packing:
    """The entries of xxᵀ from the diagonal up, and then xy. The noise on one is over its weight."""

    off_diagonal: float = math.sqrt(2)  # which keeps lengths as they were
    vector: float = 1.0

    def zeros(self, setting: Setting) -> Array:
        *models, d = model_shape(setting)
        return jnp.zeros((*models, d * (d + 3) // 2))

    def packed(self, x: Array, y: Array) -> Array:
        rows, columns, weights = self._entries(x.shape[-1])
        extended = jnp.concatenate([x, jnp.broadcast_to(y, (*x.shape[:-1], 1))], axis=-1)
        return x[..., rows] * extended[..., columns] * weights

    def unpacked(self, packed: Array) -> tuple[Array, Array]:
        d = (math.isqrt(9 + 8 * packed.shape[-1]) - 3) // 2
        rows, columns, weights = self._entries(d)
        place = np.zeros((d + 1, d + 1), int)
        place[rows, columns] = place[columns, rows] = range(len(rows))
        plain = packed * (1 / weights)
        return plain[..., place[:d, :d]], plain[..., place[:d, d]]

    def _entries(self, d: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, columns = np.triu_indices(d, m=d + 1)
        return (
            rows,
            columns,
            np.select([rows == columns, columns < d], [1, self.off_diagonal], self.vector),
        )


class Counted(Regression):
    """A regression on a private running sum of (xxᵀ, xy)."""

    counter: Any

    def adding(self, item: Array, rng: Rng) -> Self:
        return self.replace(counter=self.counter.add(item, rng.noise(self.counter.count)))


class ClippedPolicy(GaussianBudget, LinearPolicy):
    """It divides features and rewards by their bounds, and clips what is still larger than 1."""

    _: KW_ONLY
    feature_bound: float = static(default=1.0)
    reward_bound: float = static(default=1.0)

    @property
    def clips_to(self) -> tuple[float, float]:  # type: ignore[override]
        return -self.reward_bound, self.reward_bound

    def select_in(self, state: Regression, t: Array, context: Any, rng: Rng) -> Array:
        return super().select_in(state, t, within(self.feature_bound, features_in(context)), rng)

    def _person(self, state: Regression, observation: Observation) -> tuple[Array, Array]:
        """The clipped x, in the shape of θ, and the clipped y."""
        x = within(self.feature_bound, state.row(features_in(observation.context), observation.arm))
        return x, jnp.clip(observation.reward / self.reward_bound, -1, 1)

    def check(self) -> None:
        super().check()
        for name in ("feature_bound", "reward_bound"):
            if not (isinstance(bound := vars(self)[name], int | float) and 0 < bound < math.inf):
                raise InputError(f"{name} must be one positive number, not {bound!r}")


class HidesContexts(ClippedPolicy):
    """It acts only on private releases and the present context."""

    @property
    def _notion(self) -> Notion:
        return "joint"

    def guarantee(self, setting: Setting) -> Guarantee:
        claim = super().guarantee(setting)
        return dataclasses.replace(claim, notion=self._notion, protects="contexts and rewards")

    @property
    def _unit_noise(self) -> Array:
        """The least noise on a release that one person moves by 1."""
        return 1 / jnp.sqrt(2 * self.rho)


def within(bound: float, features: Array) -> Array:
    """Each row over the bound, and clipped to the length 1."""
    squares = (features * features).sum(axis=-1, keepdims=True)
    return features * (1 / jnp.sqrt(jnp.maximum(squares, bound**2)))

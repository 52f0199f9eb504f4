"""An event that is learned, after DP-Sniper (Bichsel et al. 2021).

A small network learns to tell from the pulls which table a run was played on. Its score estimates
the log likelihood ratio, so the runs that score past a threshold are near the most telling event.
"""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit._jax.settings import own_settings
from jbandit.auditing.empirical.events import Event
from jbandit.auditing.empirical.evidence import Claim, wilson

_HIDDEN, _STEPS, _BATCH = 24, 500, 256
_MOST_RUNS = 40_000  # on each table, to learn from
_SCORES = 4000  # a score is a whole number below this: a hundred times the log ratio, centred


@dataclasses.dataclass(frozen=True)
class LearnedEvent(Event):
    """A network's score, from a set's pulls at some rounds, is at most (or above) `threshold`."""

    rounds: np.ndarray = dataclasses.field(repr=False, compare=False)
    layers: tuple[np.ndarray, ...] = dataclasses.field(repr=False, compare=False)

    def __str__(self) -> str:
        limit = "at most" if self.at_most else "more than"
        return f"a classifier of the pulls of {self.who} scores {limit} {self.threshold:,}"

    @property
    def axis_label(self) -> str:
        return f"n, for a score of {'at most' if self.at_most else 'more than'} n"

    def statistic(self, counts: np.ndarray, checkpoints: np.ndarray) -> np.ndarray:
        """The score of each run. The checkpoints must include `rounds`."""
        features = _features(counts[..., np.searchsorted(checkpoints, self.rounds)])
        scores = 100 * _log_ratio(self.layers, features) + _SCORES // 2
        return scores.clip(0, _SCORES - 1).astype(int)


def learn(counts: np.ndarray, checkpoints: np.ndarray, like: Event) -> LearnedEvent:
    """Train on one set's counts, table × run × checkpoint. `with_best_threshold` comes next."""
    features = _features(counts[:, :_MOST_RUNS])
    centre, spread = features.mean(axis=(0, 1)), features.std(axis=(0, 1))
    unit = np.where(spread > 0, spread, np.inf)
    rng, width = np.random.default_rng(0), features.shape[-1]
    start = [
        rng.normal(0, 0.3 / width**0.5, (width, _HIDDEN)),
        np.zeros(_HIDDEN),
        rng.normal(0, 0.1, _HIDDEN),
        np.zeros(()),
    ]
    # Both tables of a run go in one batch. Their shared noise then cancels in the gradient.
    features = np.resize(((features - centre) / unit).swapaxes(0, 1), (_MOST_RUNS, 2, width))
    batches = rng.integers(_MOST_RUNS, size=(_STEPS, _BATCH))
    with own_settings():
        weights, biases, *rest = map(
            np.asarray, _train([x.astype(np.float32) for x in start], features, batches)
        )
    weights = weights / unit[:, None]
    layers = weights, biases - centre @ weights, *rest
    return LearnedEvent(
        like.arms, 1, int(checkpoints[-1]), 0, True, like.odd_round, None, checkpoints, layers
    )


def with_best_threshold(
    event: LearnedEvent, counts: np.ndarray, caution: float, claim: Claim
) -> tuple[float, Event, int]:
    """As `best_event` does, on runs that the network has not seen."""
    runs, scores = counts.shape[1], event.statistic(counts, event.rounds)
    below = np.array([np.bincount(row, minlength=_SCORES).cumsum() for row in scores])
    hits = np.stack([runs - below, below[::-1]])  # high scores on table 0, or low ones on table 1
    ratios = claim.score(wilson(hits[:, 0], runs, caution)[0], wilson(hits[:, 1], runs, caution)[1])
    table, threshold = map(int, np.unravel_index(ratios.argmax(), ratios.shape))
    return (
        float(ratios.max()),
        dataclasses.replace(event, threshold=threshold, at_most=bool(table)),
        table,
    )


def _features(counts: np.ndarray) -> np.ndarray:
    """The pulls so far, and since the checkpoint before."""
    counts = counts.astype(np.float32)
    return np.concatenate([counts, np.diff(counts, axis=-1)], axis=-1)


def _log_ratio(layers: Any, features: Any) -> Any:
    """For NumPy's arrays or JAX's. It is high where table 0 is the likelier."""
    weights, biases, out_weights, out_bias = layers
    hidden = features @ weights + biases
    return (hidden * (hidden > 0)) @ out_weights + out_bias


@jax.jit
def _train(layers: list[Array], features: Array, batches: Array) -> list[Array]:
    import optax  # slow to import

    optimizer = optax.adamw(optax.cosine_decay_schedule(0.01, _STEPS), weight_decay=0.1)

    def loss(layers: list[Array], runs: Array) -> Array:
        scores = _log_ratio(layers, features[runs])
        return optax.sigmoid_binary_cross_entropy(scores, jnp.array([1, 0], scores.dtype)).mean()

    def step(carry: Any, runs: Array) -> tuple[Any, None]:
        layers, state = carry
        changes, state = optimizer.update(jax.grad(loss)(layers, runs), state, layers)
        return (optax.apply_updates(layers, changes), state), None

    return jax.lax.scan(step, (layers, optimizer.init(layers)), batches)[0][0]

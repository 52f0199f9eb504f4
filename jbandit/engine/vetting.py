"""Trying a user's own code before a leap rests on it.

A leap is exact only if the plan is true, and it never draws a single reward. Passing a short
trial proves neither, but a slip nearly always shows in one.
"""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit.core.leap import leap_of
from jbandit.core.parameters import Numbers
from jbandit.core.protocol import all_built_in
from jbandit.core.record import identity
from jbandit.core.setting import Setting
from jbandit.core.streams import Stream
from jbandit.core.support import Support
from jbandit.core.sweeps import Sweep
from jbandit.core.tracing import is_traced, outside_any_trace
from jbandit.engine.batch import Batch
from jbandit.engine.engines import LEAP, ROUNDS, play_through
from jbandit.problems.rewards import Rewards, Rounds

_LANES = 8
_SAMPLE = 256  # the lanes that show a difference in distribution
_ROUNDS = 4096
_MOST_WORK = 2**30  # lanes × rounds × arms

_failures: dict[object, str | None] = {}


class _CoinTable(Rewards):
    """A table of coin tosses that is computed instead of stored."""

    support = Support.COINS

    def draw(self, arm: Array, t: Array, stream: Stream) -> Array:
        return Stream.from_seed(0).at(t, arm).uniform() < self.means[arm]

    def total(self, arm: Array, rounds: Rounds, stream: Stream) -> Array:
        def add(turn: Array, total: Array) -> Array:
            return total + self.draw(arm, rounds.first + turn * rounds.stride, stream)

        return lax.fori_loop(0, rounds.count, add, jnp.zeros(()))


def plan_failure(sweep: Sweep, setting: Setting) -> str | None:
    """How a user's policy pulls differently on the two engines, if it does. It is tried once."""
    if all_built_in(sweep.policy):
        return None
    leap = leap_of(sweep.policy)
    lanes = _LANES if leap is None or leap.same_pulls else _SAMPLE
    sweep = dataclasses.replace(sweep, policy=jax.tree.map(_or_one, sweep.policy))
    points = np.linspace(0, sweep.size - 1, lanes).round().astype(int)
    policy = sweep.take(points, setting.names)
    rounds = min(
        max(_ROUNDS, 4 * setting.arms), _MOST_WORK // (lanes * setting.arms), int(setting.horizon)
    )
    trial = identity((policy, setting))
    if trial not in _failures:
        coins = _CoinTable(np.random.default_rng(0).uniform(size=(lanes, setting.arms)))
        batch = Batch(policy, np.arange(lanes), Stream.from_seed(0), setting, coins, True)
        batch = batch.replace(whole_plans=True)
        _failures[trial] = outside_any_trace(lambda: _compare_engines(batch, rounds))
    return _failures[trial]


def _or_one(value: Numbers) -> Numbers:
    """A traced parameter has no value yet, so 1 stands in for it."""
    return np.ones(value.shape) if is_traced(value) else value


def _compare_engines(batch: Batch, rounds: int) -> str | None:
    count = min(max(2**20 // (len(batch.runs) * batch.setting.arms), 1), 128)
    checkpoints = np.geomspace(rounds, 1, count)[::-1].round().astype(int)
    if (t := first_difference(batch, checkpoints)) is None:
        return None
    return (
        f"its plan is false: on a trial table, it and select differ by round {t:,}. Does the "
        "index read an open block, do two indices cross twice, or can it stop inside a plan?"
    )


def first_difference(batch: Batch, checkpoints: np.ndarray) -> int | None:
    """The first checkpoint by which the engines have pulled differently on a batch of tables.

    For a way of leaping that is exact only in distribution, that means by six standard errors.
    """
    stepped, leapt = (play_through(e, batch, checkpoints).reading.pulls for e in (ROUNDS, LEAP))
    change, leap = np.asarray(stepped) - np.asarray(leapt), leap_of(batch.policy)
    if leap is None or leap.same_pulls:
        differs = change.any(axis=(0, 2))
    else:
        cost = (change * np.asarray(batch.rewards.means)[:, None]).sum(axis=2)
        differs = abs(cost.mean(axis=0)) > 6 * cost.std(axis=0) / len(cost) ** 0.5 + 1e-9
    return int(checkpoints[differs.argmax()]) if differs.any() else None

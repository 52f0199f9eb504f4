"""Trying a user's own code before a leap rests on it.

A leap is exact only if the plan is true, and it never draws a single reward. Passing a short
trial proves neither, but a slip nearly always shows in one. The trial then leaps on to the horizon,
so that a plan which the engine's own checks would refuse later is played by rounds instead.
"""

import dataclasses
import functools
from collections.abc import Hashable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit._jax.settings import is_traced, outside_any_trace
from jbandit.core.parameters import Numbers
from jbandit.core.plan import Rounds
from jbandit.core.policy import Policy, abilities
from jbandit.core.setting import Setting
from jbandit.core.sweeps import Sweep
from jbandit.engine.engines import LEAP, ROUNDS, play_through
from jbandit.engine.faults import Fault
from jbandit.engine.lanes import Lanes
from jbandit.environments.data import Tosses
from jbandit.environments.fixed import FixedArms
from jbandit.environments.sets import over_space
from jbandit.pytree import identity
from jbandit.random.streams import Stream

_LANES = 8
_SAMPLE = 256  # the lanes that show a difference in distribution
_ROUNDS = 4096
_MOST_WORK = 2**30  # lanes × rounds × arms
_MOST_PLANS = 2**15


@dataclasses.dataclass(frozen=True)
class _Trial:
    key: Hashable
    policy: Policy = dataclasses.field(compare=False)  # with its parameters by lane
    setting: Setting = dataclasses.field(compare=False)
    lanes: int


class _Coins(Tosses):
    """Past the rounds that both engines play, a sum is just near its mean, which costs no time."""

    compared: Numbers

    def total(self, arm: Array, rounds: Rounds, stream: Stream) -> Array:
        early = jnp.clip((self.compared - rounds.first) // rounds.stride + 1, 0, rounds.count)
        late = jnp.floor((rounds.count - early) * self.means[arm] + stream.uniform())
        return super().total(arm, rounds.replace(count=early), stream) + late


def plan_failure(sweep: Sweep, setting: Setting) -> str | None:
    """How a user's policy pulls differently on the two engines, if it does."""
    can = abilities(sweep.policy)
    if can.built_in:
        return None
    lanes = _LANES if can.leap is None or can.leap.same_pulls else _SAMPLE
    sweep = dataclasses.replace(sweep, policy=jax.tree.map(_or_one, sweep.policy))
    policy = sweep.take(np.linspace(0, sweep.size - 1, lanes).round().astype(int), setting.names)
    setting = setting.replace(_code={"policy": (setting._code or {}).get("policy")})
    return _compare_engines(_Trial(identity((policy, setting)), policy, setting, lanes))


def _or_one(value: Numbers) -> Numbers:
    """A traced parameter has no value yet, so 1 stands in for it."""
    return np.ones(value.shape) if is_traced(value) else value


@functools.lru_cache(maxsize=64)
def _compare_engines(trial: _Trial) -> str | None:
    setting, size = trial.setting, trial.lanes * trial.setting.arms
    rounds = min(max(_ROUNDS, 4 * setting.arms), _MOST_WORK // size, int(setting.horizon))
    checkpoints = np.geomspace(rounds, 1, np.clip(2**20 // size, 1, 128))[::-1].round().astype(int)
    means = np.random.default_rng(0).uniform(size=(trial.lanes, setting.arms))
    root, runs = Stream.from_seed(0), np.arange(trial.lanes)
    keys = jax.tree.map(lambda word: np.full(len(runs), word), root)
    coins = FixedArms(_Coins(means, keys, np.full(len(runs), rounds)))
    table = over_space(setting.action_space, coins)
    lanes = Lanes(trial.policy, runs, root, setting, table, by_lane=True, whole_plans=True)
    advice = "Does the index read an open block, or do two indices cross twice?"
    if t := outside_any_trace(lambda: first_difference(lanes, checkpoints, means)):
        return f"its plan is false: on a trial table, it and select differ by round {t:,}. {advice}"
    horizon, plans = (
        np.full_like(checkpoints, setting.horizon),
        np.int64(min(_MOST_PLANS, _MOST_WORK // 64 // size)),
    )
    faults = outside_any_trace(
        lambda: play_through(LEAP, lanes, horizon, plans).progress.runs.faults
    )
    if (np.asarray(faults) & Fault.PLAN).any():
        return f"its plan is false: on a trial table, select leaves it in some round. {advice}"
    return None


def first_difference(lanes: Lanes, checkpoints: np.ndarray, means: np.ndarray) -> int | None:
    """The first checkpoint by which the engines have pulled differently on a table in each lane.

    For a way of leaping that is exact only in distribution, that means by six standard errors.
    """
    stepped, leapt = (
        play_through(e, lanes, checkpoints, checkpoints[-1]).reading.pulls for e in (ROUNDS, LEAP)
    )
    change, leap = np.asarray(stepped) - np.asarray(leapt), abilities(lanes.policy).leap
    if leap is None or leap.same_pulls:
        differs = change.any(axis=(0, 2))
    else:
        cost = (change * means[:, None]).sum(axis=2)
        differs = abs(cost.mean(axis=0)) > 6 * cost.std(axis=0) / len(cost) ** 0.5 + 1e-9
    return int(checkpoints[differs.argmax()]) if differs.any() else None

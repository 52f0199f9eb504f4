"""One step at a time, as a pytree."""

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jbandit.core.errors import InputError, warn
from jbandit.core.limits import MAX_ROUNDS
from jbandit.core.protocol import PlanPolicy, Policy, State
from jbandit.core.record import Record
from jbandit.core.seeds import Key
from jbandit.core.setting import Setting
from jbandit.core.streams import RunStreams, Stream
from jbandit.core.sweeps import Sweep
from jbandit.core.tracing import is_traced, own_settings, require_float64, require_untraced
from jbandit.engine.admission import checked_horizon, checked_setting
from jbandit.engine.faults import Fault, explain
from jbandit.engine.game import Game, Run, as_arms
from jbandit.engine.traced_inputs import input_faults, run_number
from jbandit.problems.problem import problem_without_means


class Learner(Record):
    """A policy in the middle of a run, for your own `lax.scan` and your own rewards.

    It is immutable: `update` returns the next learner. Given the same rewards, it pulls what
    `simulate` pulls with that seed and run. Trace it inside `jax.enable_x64(True)`.

    >>> import jbandit as jb
    >>> def step(learner, rewards):
    ...     arm = learner.select()
    ...     return learner.update(arm, rewards[arm]), arm
    >>> with jax.enable_x64(True):
    ...     learner = Learner.start(jb.UCB1(), 0, arms=2, horizon=100)
    ...     learner, arms = jax.lax.scan(step, learner, jnp.tile(jnp.array([0.0, 1.0]), (100, 1)))
    ...     print(learner.pulls, learner.valid)
    [ 6 94] True
    """

    _game: Game
    _run: Run
    t: Array  # the coming round, from 1

    @classmethod
    def start(
        cls,
        policy: Policy,
        key: Key,
        run: Key = 0,
        *,
        arms: int | Iterable[Any],
        horizon: int | float,
        graph: Any = None,
        cliques: Any = None,
        groups: Any = None,
    ) -> "Learner":
        """The learner before round 1.

        Args:
            key: a seed, or a JAX key. It, `run` and the policy's parameters may be traced.
            arms: their number, or their names.
            graph, cliques, groups: as for `Problem`.
        """
        require_untraced("the arms", arms)
        with own_settings():
            sweep, number = Sweep.single(policy, "a learner"), run_number(run)
            problem = problem_without_means(policy, arms, graph, cliques, groups)
            setting = checked_setting(sweep, problem, checked_horizon(horizon, MAX_ROUNDS))
            root, faults = Stream.from_seed(key), input_faults(sweep, setting, key, number)
            return _start(sweep.take(0, problem.names), setting, root, number, faults)

    @property
    def state(self) -> State:
        """The policy's state."""
        return self._game.state(self._run)

    @property
    def pulls(self) -> Array:
        """How often each arm has been pulled."""
        return self._run.pulls

    @property
    def earned(self) -> Array | None:
        """Each arm's rewards so far."""
        return self._run.earned

    @property
    def valid(self) -> Array:
        """False after a NaN index, a reward out of range, or a round past the horizon."""
        with own_settings():
            return self._run.faults == 0

    def select(self) -> Array:
        """The position of the arm to pull in round `t`."""
        self._require_float64()
        with own_settings():
            arm, faults = _select(self)
            if not is_traced(faults) and faults:
                raise InputError(self._explain(faults))
        return arm

    def update(self, arm: ArrayLike, reward: ArrayLike) -> "Learner":
        """The learner after this arm paid this reward, or after every arm paid one of these.

        A policy that sees other arms needs all the rewards. What it would not see is ignored.
        """
        after = self._after(arm, reward)
        if not is_traced(after) and not after.valid and self.valid:
            warn(f"this learner is no longer valid: {self._explain(after._run.faults)}")
        return after

    def _after(self, arm: ArrayLike, reward: ArrayLike) -> "Learner":
        self._require_float64()
        game = self._game
        with own_settings():
            if np.ndim(arm):
                raise InputError("update takes one arm, then its reward; vmap for several learners")
            rewards = jnp.asarray(reward, float) if is_traced(reward) else np.asarray(reward, float)
            if rewards.shape != (arms := game.setting.arms,) and (rewards.ndim or game.sees_others):
                raise InputError(f"{game.policy.label} needs a reward for each of {arms} arms")
            return Learner(game, *_update(self, arm, rewards))

    def _require_float64(self) -> None:
        if is_traced(self):
            require_float64("put your scan, jit or vmap over a Learner")

    def _explain(self, faults: Array) -> str:
        return explain(int(faults), self._game.policy.label)


@jax.jit
def _start(policy: Policy, setting: Setting, root: Stream, number: Array, faults: Array) -> Learner:
    game = Game(policy, None, setting, RunStreams.of(root, number))
    return Learner(game, game.start(keep_earned=True).replace(faults=faults), jnp.ones((), int))


def _faults_of(learner: Learner, arm: Array) -> Array:
    setting = learner._game.setting
    exists = (arm >= 0) & (arm < setting.arms)
    return Fault.ARM.unless(exists) | Fault.HORIZON.unless(learner.t <= setting.horizon)


@jax.jit
def _select(learner: Learner) -> tuple[Array, Array]:
    arm = learner._game.select(learner._run, learner.t)
    return arm, _faults_of(learner, arm)


@jax.jit
def _update(learner: Learner, arm: Array, rewards: Array) -> tuple[Run, Array]:
    game, run, t, arm = learner._game, learner._run, learner.t, as_arms(arm)
    faults = _faults_of(learner, arm)
    if isinstance(game.policy, PlanPolicy):  # whose bookkeeping assumes that the plan is followed
        faults |= Fault.OFF_PLAN.unless(arm == game.select(run, t))
    run = game.learn(run, game.outcome(t, arm, rewards))
    return run.replace(faults=run.faults | faults), t + 1

"""One step at a time, as a pytree."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jbandit._jax.branching import choose
from jbandit._jax.settings import is_traced, own_settings, require_float64, require_untraced
from jbandit._jax.tracing import jit_by_code
from jbandit.checks.admission import (
    checked_horizon,
    checked_setting,
    input_faults,
    run_number,
)
from jbandit.checks.code import policy_code
from jbandit.core.environment import EARNED
from jbandit.core.parameters import Numbers
from jbandit.core.plan import State
from jbandit.core.policy import Policy, Verdict, abilities, stops
from jbandit.core.setting import Setting
from jbandit.core.spaces import OneArm, Space
from jbandit.core.sweeps import Sweep
from jbandit.core.traits import traits
from jbandit.engine.faults import Fault, explain
from jbandit.engine.game import Game, Outcome, Run
from jbandit.engine.state import pack_like
from jbandit.environments.brought import Brought
from jbandit.environments.problem import problem_without_means
from jbandit.errors import InputError, warn
from jbandit.limits import MAX_ROUNDS
from jbandit.policies.wrappers.scheduled import Pending
from jbandit.pytree import Record
from jbandit.random.order import as_arms
from jbandit.random.seeds import Key
from jbandit.random.streams import RunStreams, Stream


class Learner(Record):
    """A policy in the middle of a run, for your own `lax.scan` and your own rewards.

    It is immutable: `update` returns the next learner. Given the same rewards, it pulls what
    `simulate` pulls with that seed and run. Trace it inside `jax.enable_x64(True)`.

    Attributes:
        t: the coming round, from 1.

    Examples:
        >>> import jax, jbandit as jb
        >>> def step(learner, rewards):
        ...     arm = learner.select()
        ...     return learner.update(arm, rewards[arm]), arm
        >>> with jax.enable_x64(True):
        ...     learner = Learner.start(jb.UCB1(), 0, arms=2, horizon=100)
        ...     table = jnp.tile(jnp.array([0.0, 1.0]), (100, 1))
        ...     learner, arms = jax.lax.scan(step, learner, table)
        ...     print(learner.pulls, learner.valid)
        [ 6 94] True
    """

    _game: Game
    _run: Run
    t: Array

    @classmethod
    def start(
        cls,
        policy: Policy,
        key: Key,
        run: Key = 0,
        *,
        arms: int | Iterable[Any] | Space,
        horizon: int | float,
        graph: Any = None,
        cliques: Any = None,
        groups: Any = None,
        pending: int | None = None,
        unbounded: bool = False,
        context: Any = None,
        features: Any = None,
    ) -> "Learner":
        """The learner before round 1.

        Args:
            key: a seed, or a JAX key. It, `run` and the policy's parameters may be traced.
            arms: their number, or their names. Where an action is not one arm, its space, such as
                `ArmSet(20, 5)` or a problem's `action_space()`.
            graph, cliques, groups: as for `Problem`.
            pending: how many pulls may wait for their outcomes, if you `allocate` and `observe`.
            unbounded: whether rewards may lie outside [0, 1].
            context: an example of the context that you will give in every round. Only its shape
                and type matter.
            features: in the place of contexts, a row for each arm that never changes.
        """
        require_untraced("the arms", arms)
        with own_settings():
            Sweep.single(policy, "a learner")
            policy = policy if pending is None else Pending(policy, pending)
            sweep, number = Sweep.single(policy, "a learner"), run_number(run)
            count = arms.arms if isinstance(arms, Space) else arms
            problem = problem_without_means(policy, count, graph, cliques, groups)
            brought = Brought.of(problem.arms, bool(unbounded), context, features)
            if isinstance(arms, Space) and not isinstance(arms, OneArm):
                brought = brought.replace(space=arms, rewards=arms.blank_outcome())
            problem = problem.replace(environment=brought)
            setting = checked_setting(sweep, problem, checked_horizon(horizon, MAX_ROUNDS))
            root, faults = Stream.from_seed(key), input_faults(sweep, setting, key, number)
            return _start(sweep.take(0, problem.names), setting, root, number, faults, brought)

    @property
    def state(self) -> State:
        """The policy's state."""
        state = self._game.state(self._run)
        return state.room.inner if self._waits else state

    @property
    def _waits(self) -> bool:
        return isinstance(self._game.policy, Pending)

    @property
    def verdict(self) -> Verdict | None:
        """What a policy that can stop concludes. Once it is done, updates change nothing."""
        with own_settings():
            return _verdict(self) if stops(self._game.policy) else None

    @property
    def pulls(self) -> Array:
        """How often each arm has been pulled."""
        return self._run.pulls

    @property
    def earned(self) -> Array | None:
        """Each arm's rewards so far."""
        return self._run.totals[EARNED]

    @property
    def valid(self) -> Array:
        """False after a NaN index, a reward out of range, or a round past the horizon."""
        with own_settings():
            return self._run.faults == 0

    def select(self, context: Any = None) -> Array:
        """The position of the arm to pull in round `t`, which shows this context; or the action."""
        self._require_float64()
        with own_settings():
            arm, faults = _select(self, self._context(context))
            if not is_traced(faults) and faults:
                raise InputError(self._explain(faults))
        return arm

    def update(self, arm: ArrayLike, reward: ArrayLike, context: Any = None) -> "Learner":
        """The learner after this arm paid this reward, or after every arm paid one of these.

        A policy that sees other arms needs all the rewards. What it would not see is ignored.
        For a set or a list, give the reward of each of its arms, in its order.
        """
        return self._warned(self._after(arm, reward, context))

    def allocate(self, arm: ArrayLike, context: Any = None) -> "Learner":
        """The learner after this arm is pulled in round `t`, with its outcome still to come."""
        return self._warned(self._assigned(arm, context))

    def observe(self, t: ArrayLike, reward: ArrayLike) -> "Learner":
        """The learner after the outcome of round t has come, which may be in any order."""
        return self._warned(self._observed(t, reward))

    def _warned(self, after: "Learner") -> "Learner":
        if not is_traced(after) and not after.valid and self.valid:
            warn(f"this learner is no longer valid: {self._explain(after._run.faults)}")
        return after

    def _after(self, arm: ArrayLike, reward: ArrayLike, context: Any) -> "Learner":
        if self._waits:
            return self._assigned(arm, context)._observed(self.t, reward)
        with self._stepping("update", arm):
            return self.replace(**_update(self, arm, self._rewards(reward), self._context(context)))

    def _assigned(self, arm: ArrayLike, context: Any) -> "Learner":
        with self._stepping("allocate", arm):
            return self.replace(**_assign(self, arm, self._context(context)))

    def _observed(self, t: ArrayLike, reward: ArrayLike) -> "Learner":
        with self._stepping("observe", t):
            return self.replace(**_observe(self, t, self._rewards(reward)))

    @contextlib.contextmanager
    def _stepping(self, method: str, first: ArrayLike) -> Iterator[None]:
        self._require_float64()
        if method != "update" and not self._waits:
            raise InputError(f"{method} needs room for pending outcomes; start with pending=100")
        space = None if method == "observe" else self._game.setting._space
        if np.shape(first) != (shape := space.example().shape if space else ()):
            what = (
                "round" if method == "observe" else f"action of shape {shape}" if space else "arm"
            )
            raise InputError(f"{method} takes one {what} first; vmap for several learners")
        with own_settings():
            yield

    def _context(self, context: Any) -> Any:
        return cast(Brought, self._game.environment).checked(context)

    def _rewards(self, reward: ArrayLike) -> Numbers:
        game = self._game
        if space := game.setting._space:
            return space.checked_outcome(reward)
        rewards = jnp.asarray(reward, float) if is_traced(reward) else np.asarray(reward, float)
        if rewards.shape != (arms := game.setting.arms,) and (rewards.ndim or game.sees_others):
            raise InputError(f"{game.policy.label} needs a reward for each of {arms} arms")
        return rewards

    def _require_float64(self) -> None:
        if is_traced(self):
            require_float64("put your scan, jit or vmap over a Learner")

    def _explain(self, faults: Array) -> str:
        return explain(int(faults), self._game.policy.label, traits(self._game.environment).label)


@jit_by_code
def _start(
    policy: Policy, setting: Setting, root: Stream, number: Array, faults: Array, brought: Brought
) -> Learner:
    game = Game(policy, brought, setting, RunStreams.of(root, number))
    return Learner(game, game.start(keep_earned=True).replace(faults=faults), jnp.ones((), int))


def _outcome(learner: Learner, t: Array, arm: Array, rewards: Array, context: Any) -> Outcome:
    game = learner._game.replace(environment=learner._game.environment.replace(rewards=rewards))
    return game.pull(learner._run, t, context, arm)


def _step(function: Callable[..., Any]) -> Any:
    """A step is compiled on first use, by when the user may have changed what the policy reads."""

    @functools.wraps(function)
    def checked(learner: Learner, *more: Any) -> Any:
        policy, setting = learner._game.policy, learner._game.setting
        then = (setting._code or {}).get("policy")
        if then and then.known and str(then) != str(policy_code(policy, setting)):
            raise InputError(
                f"{policy.label}, or a value that it reads, has changed since this learner "
                "started; restore it, or start again"
            )
        return function(learner, *more)

    return jit_by_code(checked)


@_step
def _verdict(learner: Learner) -> Verdict:
    return learner._game.verdict(learner._run)


def _as_action(learner: Learner, given: ArrayLike) -> Array:
    return learner._game.setting.action_space.as_action(given)


def _faults_of(learner: Learner, arm: Array) -> Array:
    setting = learner._game.setting
    fault = Fault.ACTION if setting._space else Fault.ARM
    return fault.unless(setting.action_space.holds(arm)) | Fault.HORIZON.unless(
        learner.t <= setting.horizon
    )


@_step
def _select(learner: Learner, context: Any) -> tuple[Array, Array]:
    arm = learner._game.select(learner._run, learner.t, context)
    return arm, _faults_of(learner, arm)


@_step
def _update(learner: Learner, arm: Array, rewards: Array, context: Any) -> dict[str, Any]:
    game, run, t, arm = learner._game, learner._run, learner.t, _as_action(learner, arm)
    faults = _faults_of(learner, arm)
    if abilities(game.policy).follows_plan:
        faults |= Fault.OFF_PLAN.unless((arm == game.select(run, t)).all())
    run = game.learn(run, _outcome(learner, t, arm, rewards, context))
    return _unless_stopped(learner, _run=run.replace(faults=run.faults | faults), t=t + 1)


@_step
def _assign(learner: Learner, arm: Array, context: Any) -> dict[str, Any]:
    game, run, arm = learner._game, learner._run, _as_action(learner, arm)
    assert isinstance(game.policy, Pending)
    blank = jax.tree.map(jnp.asarray, game.setting.action_space.blank_outcome())
    outcome, room = _outcome(learner, learner.t, arm, blank, context), run.state.waiting.t == 0
    state, _ = pack_like(
        run.state, game.policy.assigned(game.state(run), outcome.seen), game.setting
    )
    faults = run.faults | _faults_of(learner, arm) | Fault.CROWDED.unless(room.any())
    run = run.replace(state=state, pulls=run.pulls + outcome.pulls, faults=faults)
    return _unless_stopped(learner, _run=run, t=learner.t + 1)


@_step
def _observe(learner: Learner, t: Array, rewards: Array) -> dict[str, Any]:
    state, t = learner._run.state, as_arms(t)
    held = state.held((found := (state.waiting.t == t) & (t > 0)).argmax())
    outcome = _outcome(learner, t, held.arm, rewards, held.context)
    run = learner._game.learn(learner._run, outcome.replace(pulls=0))
    faults = run.faults | Fault.NOT_PENDING.unless(found.any())
    return _unless_stopped(learner, _run=run.replace(faults=faults))


def _unless_stopped(learner: Learner, **changes: Any) -> dict[str, Any]:
    if learner._run.stopped_at is None:
        return changes
    return choose(learner._run.stopped_at > 0, {k: vars(learner)[k] for k in changes}, changes)

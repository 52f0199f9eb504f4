"""One step at a time, as a pytree."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jbandit._jax.branching import choose
from jbandit._jax.settings import is_traced, own_settings, require_float64, require_untraced
from jbandit.checks.admission import (
    checked_horizon,
    checked_setting,
    input_faults,
    run_number,
)
from jbandit.core.environment import EARNED
from jbandit.core.parameters import Numbers
from jbandit.core.plan import State
from jbandit.core.policy import Policy, Verdict, abilities, stops
from jbandit.core.setting import Setting
from jbandit.core.sweeps import Sweep
from jbandit.engine.faults import Fault, explain
from jbandit.engine.game import Game, Outcome, Run
from jbandit.environments.problem import problem_without_means
from jbandit.errors import InputError, warn
from jbandit.limits import MAX_ROUNDS
from jbandit.policies.wrappers.scheduled import Pending
from jbandit.pytree import Record
from jbandit.random.order import as_arms
from jbandit.random.seeds import Key
from jbandit.random.streams import RunStreams, Stream
from jbandit.stepping.brought import Brought


class Learner(Record):
    """A policy in the middle of a run, for your own `lax.scan` and your own rewards.

    It is immutable: `update` returns the next learner. Given the same rewards, it pulls what
    `simulate` pulls with that seed and run. Trace it inside `jax.enable_x64(True)`.

    Attributes:
        t: the coming round, from 1.

    Examples:
        >>> import jbandit as jb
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
    _pending: Array | None = None  # slot × (round, arm), with round 0 in a free slot
    _chances: Array | None = None  # that the policy gave the pull in each slot
    _contexts: Any = None  # likewise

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
        pending: int | None = None,
        unbounded: bool = False,
        context: Any = None,
        features: Any = None,
    ) -> "Learner":
        """The learner before round 1.

        Args:
            key: a seed, or a JAX key. It, `run` and the policy's parameters may be traced.
            arms: their number, or their names.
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
            problem = problem_without_means(policy, arms, graph, cliques, groups)
            brought = Brought.of(problem.arms, bool(unbounded), context, features)
            problem = problem.replace(environment=brought)
            setting = checked_setting(sweep, problem, checked_horizon(horizon, MAX_ROUNDS))
            root, faults = Stream.from_seed(key), input_faults(sweep, setting, key, number)
            return _start(sweep.take(0, problem.names), setting, root, number, faults, brought)

    @property
    def state(self) -> State:
        """The policy's state."""
        state = self._game.state(self._run)
        return state if self._pending is None else state.room.inner

    @property
    def verdict(self) -> Verdict | None:
        """What a policy that can stop concludes. Once it is done, updates change nothing."""
        with own_settings():
            return _verdict(self._game, self._run) if stops(self._game.policy) else None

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
        """The position of the arm to pull in round `t`, which shows this context."""
        self._require_float64()
        with own_settings():
            arm, faults = _select(self, self._context(context))
            if not is_traced(faults) and faults:
                raise InputError(self._explain(faults))
        return arm

    def update(self, arm: ArrayLike, reward: ArrayLike, context: Any = None) -> "Learner":
        """The learner after this arm paid this reward, or after every arm paid one of these.

        A policy that sees other arms needs all the rewards. What it would not see is ignored.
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
        if self._pending is not None:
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
        if method != "update" and self._pending is None:
            raise InputError(f"{method} needs room for pending outcomes; start with pending=100")
        if np.ndim(first):
            what = "round" if method == "observe" else "arm"
            raise InputError(f"{method} takes one {what} first; vmap for several learners")
        with own_settings():
            yield

    def _context(self, context: Any) -> Any:
        return cast(Brought, self._game.environment).checked(context)

    def _rewards(self, reward: ArrayLike) -> Numbers:
        game = self._game
        rewards = jnp.asarray(reward, float) if is_traced(reward) else np.asarray(reward, float)
        if rewards.shape != (arms := game.setting.arms,) and (rewards.ndim or game.sees_others):
            raise InputError(f"{game.policy.label} needs a reward for each of {arms} arms")
        return rewards

    def _require_float64(self) -> None:
        if is_traced(self):
            require_float64("put your scan, jit or vmap over a Learner")

    def _explain(self, faults: Array) -> str:
        return explain(int(faults), self._game.policy.label, self._game.environment._label)


@jax.jit
def _start(
    policy: Policy, setting: Setting, root: Stream, number: Array, faults: Array, brought: Brought
) -> Learner:
    game = Game(policy, brought, setting, RunStreams.of(root, number))
    learner = Learner(game, game.start(keep_earned=True).replace(faults=faults), jnp.ones((), int))
    if not isinstance(policy, Pending):
        return learner
    slots = int(policy.pending)
    pending, contexts = jnp.zeros((slots, 2), int), setting.blank_context(slots)
    contexts = jax.tree.map(jnp.zeros_like, contexts)
    return learner.replace(_pending=pending, _chances=jnp.zeros(slots), _contexts=contexts)


def _outcome(learner: Learner, t: Array, arm: Array, rewards: Array, context: Any) -> Outcome:
    game = learner._game.replace(environment=learner._game.environment.replace(rewards=rewards))
    return game.pull(learner._run, t, context, arm)


_verdict = jax.jit(Game.verdict)


def _faults_of(learner: Learner, arm: Array) -> Array:
    setting = learner._game.setting
    exists = (arm >= 0) & (arm < setting.arms)
    return Fault.ARM.unless(exists) | Fault.HORIZON.unless(learner.t <= setting.horizon)


@jax.jit
def _select(learner: Learner, context: Any) -> tuple[Array, Array]:
    arm = learner._game.select(learner._run, learner.t, context)
    return arm, _faults_of(learner, arm)


@jax.jit
def _update(learner: Learner, arm: Array, rewards: Array, context: Any) -> dict[str, Any]:
    game, run, t, arm = learner._game, learner._run, learner.t, as_arms(arm)
    faults = _faults_of(learner, arm)
    if abilities(game.policy).follows_plan:
        faults |= Fault.OFF_PLAN.unless(arm == game.select(run, t))
    run = game.learn(run, _outcome(learner, t, arm, rewards, context))
    return _unless_stopped(learner, _run=run.replace(faults=run.faults | faults), t=t + 1)


@jax.jit
def _assign(learner: Learner, arm: Array, context: Any) -> dict[str, Any]:
    game, run, slots, arm = learner._game, learner._run, learner._pending, as_arms(arm)
    assert isinstance(game.policy, Pending) and slots is not None
    slot, chances = slots[:, 0].argmin(), learner._chances
    if (chance := game.policy._chance_of_pull(game.state(run), learner.t, arm)) is not None:
        chances = jnp.asarray(chances).at[slot].set(chance)
    run = run.replace(
        state=game.policy.assigned(run.state, arm),
        pulls=run.pulls.at[arm].add(1),
        faults=run.faults | _faults_of(learner, arm) | Fault.CROWDED.unless(slots[slot, 0] == 0),
    )
    slots = slots.at[slot].set(jnp.stack([learner.t, arm]))
    changes = {"_run": run, "t": learner.t + 1, "_pending": slots, "_chances": chances}
    if learner._contexts is not None:
        changes["_contexts"] = jax.tree.map(
            lambda x, y: x.at[slot].set(y), learner._contexts, context
        )
    return _unless_stopped(learner, **changes)


@jax.jit
def _observe(learner: Learner, t: Array, rewards: Array) -> dict[str, Any]:
    game, slots, t = learner._game, learner._pending, as_arms(t)
    assert slots is not None
    found = (slots[:, 0] == t) & (t > 0)
    context = jax.tree.map(lambda x: x[found.argmax()], learner._contexts)
    outcome = _outcome(learner, t, arm := slots[found.argmax(), 1], rewards, context)
    if game.policy._chance_of_pull(game.state(learner._run), t, arm) is not None:
        chance = jnp.asarray(learner._chances)[found.argmax()]
        outcome = outcome.replace(seen=outcome.seen.replace(chance=chance))
    run = game.learn(learner._run, outcome.replace(pulls=0))
    run = run.replace(faults=run.faults | Fault.NOT_PENDING.unless(found.any()))
    return _unless_stopped(learner, _run=run, _pending=jnp.where(found[:, None], 0, slots))


def _unless_stopped(learner: Learner, **changes: Any) -> dict[str, Any]:
    if learner._run.stopped_at is None:
        return changes
    return choose(learner._run.stopped_at > 0, {k: vars(learner)[k] for k in changes}, changes)

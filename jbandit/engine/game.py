"""One policy on one problem: what it is shown, and how its state is carried."""

from collections.abc import Callable
from typing import Any

import chex
import jax
import jax.numpy as jnp
from jax import Array, lax

from jbandit.core.numerics import once
from jbandit.core.protocol import Observation, Plan, Policy
from jbandit.core.record import Record
from jbandit.core.setting import Setting
from jbandit.core.streams import RunStreams, Stream
from jbandit.problems.rewards import Rounds


class Run(Record):
    """How far one run has come."""

    state: Any  # the policy's, without the setting
    pulls: Array
    in_range: Array  # whether every reward so far lay in [0, 1]


class _SettingWasHere(Record):
    pass


class Game(Record):
    """All that stays fixed during one run."""

    policy: Policy
    rewards: Any
    setting: Setting
    streams: RunStreams

    def start(self) -> Run:
        state = self.policy.init(self.setting, self.streams.for_init())
        return Run(_stow(state), jnp.zeros(self.setting.arms, int), jnp.array(True))

    def state(self, run: Run) -> Any:
        """The policy's state, with the setting back in its place."""
        return _swap(run.state, _SettingWasHere, lambda leaf: leaf, self.setting)

    def select(self, run: Run, t: Array) -> Array:
        arm = self.policy.select(self.state(run), t, self.streams.for_select(t))
        chex.assert_shape(arm, (), custom_message="select must return one arm")
        return jnp.asarray(arm, int)

    def learn(self, run: Run, seen: Observation, pulled: Array) -> Run:
        state = self.policy.update(self.state(run), seen, self.streams.for_update(seen.t))
        in_range = run.in_range
        if not getattr(self.rewards, "bounded", True):
            in_range &= ((seen.sums >= 0) & (seen.sums <= seen.counts)).all()
        return Run(_stow(state), run.pulls + pulled, in_range)

    @property
    def sees_others(self) -> bool:
        return self.policy.feedback in ("graph", "full")

    def shown_by(self, arm: Array) -> Array:
        """Which arms' rewards a pull shows to this policy."""
        if self.policy.feedback == "graph":
            return self.setting.graph.neighbourhood(arm)
        return (jnp.arange(self.setting.arms) == arm) | (self.policy.feedback == "full")

    def observation(self, t: Array, arm: Array, rewards: Array) -> Observation:
        """One round's observation, from the pulled arm's reward or from every arm's."""
        shown = self.shown_by(arm)
        reward = rewards[arm] if rewards.ndim else rewards
        one = jnp.ones((), int)
        return Observation(
            t, one, arm, reward, jnp.where(shown, 1, 0), jnp.where(shown, rewards, 0)
        )

    def observe_round(self, t: Array, arm: Array) -> Observation:
        def draw(arm: Array) -> Array:
            return jnp.asarray(self.rewards.draw(arm, t, self.streams.rewards.at(t, arm)), float)

        if self.sees_others:
            return self.observation(t, arm, jax.vmap(draw)(jnp.arange(self.setting.arms)))
        return self.observation(t, arm, once(draw(arm)))

    def observe_plan(self, t: Array, plan: Plan) -> Observation:
        """What all the rounds of a plan show, starting in round t."""
        every, shares = jnp.arange(self.setting.arms), plan.shares(plan.rounds)

        def total(turn: Array, arm: Array) -> Array:
            rounds = Rounds(t + turn, plan.size, shares[turn])
            stream = self.streams.rewards.at(t + turn, arm)
            return jnp.asarray(self.rewards.total(arm, rounds, stream), float)

        turns = jnp.arange(len(plan.arms))
        if self.sees_others:
            shown = jax.vmap(self.shown_by)(plan.arms)
            totals = jax.vmap(jax.vmap(total, (None, 0)), (0, None))(turns, every)
            earned = totals[turns, plan.arms]
            counts, sums = (shown * shares[:, None]).sum(0), (shown * totals).sum(0)
        else:
            earned = jax.vmap(total)(turns, plan.arms)
            counts, sums = plan.per_arm(shares, len(every)), plan.per_arm(earned, len(every))
        last = t + plan.rounds - 1
        return Observation(last, plan.rounds, plan.arms[0], earned.sum(), counts, sums)


class Batch(Record):
    """Runs to play side by side, one in each lane."""

    policy: Policy  # with a value of each parameter for each lane
    runs: Any  # each lane's run number
    root: Stream
    setting: Setting
    rewards: Any
    rewards_by_lane: bool = False

    def mapper(self) -> Callable[..., Any]:
        """A function that applies `function(game, *arguments)` in every lane."""
        streams = jax.vmap(RunStreams.of, (None, 0))(self.root, self.runs)
        games = Game(self.policy, self.rewards, self.setting, streams)
        axes = games.replace(
            policy=0, rewards=0 if self.rewards_by_lane else None, setting=None, streams=0
        )

        def in_lanes(function: Callable[..., Any], *arguments: Any) -> Any:
            return jax.vmap(function, (axes, *[0] * len(arguments)))(games, *arguments)

        return in_lanes


def _stow(state: Any) -> Any:
    """Take the setting out, or `vmap` would copy it for each run, and pin every leaf's type."""

    def pin(leaf: Any) -> Array:
        return lax.convert_element_type(leaf, jnp.result_type(leaf))

    return _swap(state, Setting, pin, _SettingWasHere())


def _swap(tree: Any, kind: type, on_leaf: Callable[[Any], Any], replacement: Any) -> Any:
    return jax.tree.map(
        lambda node: replacement if isinstance(node, kind) else on_leaf(node),
        tree,
        is_leaf=lambda node: isinstance(node, kind),
    )

"""Tracing all that a user's policy, environment and recordings compute."""

import contextlib
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit._jax.tracing import Code, Moment, is_users
from jbandit.core.environment import Environment
from jbandit.core.plan import Plan
from jbandit.core.policy import Policy, abilities, stops
from jbandit.core.rounds import paid, pinned
from jbandit.core.setting import Observation, Setting
from jbandit.core.spaces import ArmList, OneArm, Space, address_of
from jbandit.core.traits import traits
from jbandit.engine.game import Game
from jbandit.engine.recording import Recorder
from jbandit.environments.brought import Brought
from jbandit.pytree import Record, static
from jbandit.random.streams import RunStreams, Stream

_ONE = np.int64(1)


def with_code(
    setting: Setting,
    policy: Policy,
    environment: Environment,
    recorder: Recorder | None = None,
    moment: Moment | None = None,
) -> Setting:
    """The setting, which every compiled function takes, with the `Code` of what is a user's."""
    moment = moment or Moment()
    codes = {
        "environment": environment_code(environment, moment),
        "policy": policy_code(policy, setting, moment),
    }
    if recorder and recorder.recordings:
        codes["records"] = moment.code(
            _records, _Recorded(policy, environment, recorder), setting, _streams(), _ONE
        )
    return setting.replace(_code={k: code for k, code in codes.items() if code} or None)


def policy_code(policy: Policy, setting: Setting, moment: Moment | None = None) -> Code | None:
    """It depends on the sizes in the setting, and not on the environment."""
    if not is_users(policy):
        return None
    blank = Observation.blank(setting)
    rewards = blank.reward if setting._space else blank.sums
    stand_in = Brought(rewards, True, blank.context, details=blank.details)
    arguments = policy, stand_in, setting.replace(_code=None), _streams(), _ONE
    can = vars(abilities(policy)) | {"leap": None}
    return Code.of((moment or Moment()).code(_policy, *arguments), list(can.items()))


def environment_code(environment: Environment, moment: Moment | None = None) -> Code | None:
    if not is_users(environment):
        return None
    space = environment.action_space() or OneArm(1)
    arguments = environment, space, _streams(), _ONE, space.example()
    traced = (moment or Moment()).code(_environment, *arguments)
    return Code.of(traced, environment.support)


def _streams() -> RunStreams:
    return RunStreams(*[Stream(*np.zeros(2, np.uint32))] * 7)  # type: ignore[call-overload]


def _policy(policy: Policy, stand_in: Brought, setting: Setting, streams: Any, t: Array) -> Any:
    game = Game(policy, stand_in, setting, streams)
    run, context = game.start(), stand_in.example
    outcome = game.pull(run, t, context, game.select(run, t, context))
    found: list[Any] = [run, game.learn(run, outcome), game.verdict(run) if stops(policy) else None]
    if leap := abilities(policy).leap:
        with contextlib.suppress(Exception):  # a plan that is broken matters only once it leaps
            plan, memo = game.plan(run, leap.start(policy, game.state(run)), t)
            found += [plan, memo, game.learn(run, outcome, plan)]
    return found


def _environment(environment: Environment, space: Space, streams: Any, t: Array, arm: Array) -> Any:
    state, stream = pinned(environment.init(streams.environment.fresh())), streams.contexts.at(t)

    def played(one: Environment) -> list[Any]:
        context = one.context(state, t, stream.fresh())
        return [
            context,
            *paid(one, state, t, context, arm, streams.rewards.at(t, *address_of(arm))),
        ]

    context, _, fed = found = played(environment)
    found += [state, environment.shown(context), environment.person(t), environment.silo(t)]
    if isinstance(space, ArmList):
        found.append(space.highest(stream.uniform(space.arms)))
    found += [space.pulls(arm), space.holds(arm), environment.regret(state, t, context, arm)]
    found.append(environment.totals(state, t, context, arm, fed.reward))
    with contextlib.suppress(Exception):  # a neighbour that is broken matters only to the ledger
        found += played(environment.neighbour(t, t))
    if sums := traits(environment).sums:
        plan, count = Plan.repeat(arm, t), jnp.reshape(t, 1)
        rounds = jax.tree.map(lambda x: x[0], plan.turns(t, 0 * count, count))
        first = arm.ravel()[0]
        found.append(sums.total(first, rounds, streams.rewards.at(t, first).fresh()))
        found.append(sums.totals_over(t, plan, 0 * count, count))
    return found


class _Recorded(Record):
    policy: Policy
    environment: Environment
    recorder: Recorder = static()


def _records(recorded: _Recorded, setting: Setting, streams: RunStreams, t: Array) -> Any:
    game = Game(recorded.policy, recorded.environment, setting, streams)
    view, label = game.view(game.start(keep_earned=True), t), game.policy.label
    return {
        k: v for f in (False, True) for k, v in recorded.recorder.read(view, label, final=f).items()
    }

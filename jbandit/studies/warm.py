"""Starting a policy from the rows of a log."""

import dataclasses
from collections.abc import Iterable
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit._jax.tracing import Code
from jbandit.core.abilities import Abilities, act
from jbandit.core.plan import Memo, Plan, State
from jbandit.core.policy import Policy, abilities, budget_name, with_inner
from jbandit.core.rounds import pinned
from jbandit.core.setting import Observation, Setting, Support
from jbandit.environments.features import split_by_arm
from jbandit.errors import InputError
from jbandit.limits import MAX_MODEL_NUMBERS, whole_number
from jbandit.policies.wrappers.base import SameLeap, Wrapper
from jbandit.policies.wrappers.scheduled import Scheduled
from jbandit.privacy.guarantee import Guarantee
from jbandit.pytree import Record, static
from jbandit.random.order import as_arms
from jbandit.random.streams import Rng
from jbandit.readers.numbers import Scale
from jbandit.studies.logged import Logged, named_columns

_FAR = 2**31  # an address that no policy's own draws use


@dataclasses.dataclass(frozen=True)
class History:
    """A log as a static field. A result holds its digest, and never its rows."""

    log: Logged = dataclasses.field(compare=False, repr=False)
    by_arm: bool
    rows: int
    digest: str

    @classmethod
    def of(cls, log: Logged, by_arm: bool = False) -> "History":
        numbers = len(log.rewards) + (0 if log.contexts is None else log.contexts.size)
        whole_number("the count of a log's numbers", numbers, 1, 4 * MAX_MODEL_NUMBERS)
        content = Code.of(log.names, log.actions, log.rewards, log.contexts)
        return cls(log, by_arm, len(log.rewards), content.digest)


class WarmState(Record):
    inner: State
    rounds: Array  # that the log gave it


class _AfterTheLog(SameLeap):
    def start(self, policy: Any, state: WarmState) -> Memo:
        return super().start(policy, state.inner)

    def plan(self, policy: Any, state: WarmState, memo: Memo, t: Array, rng: Rng) -> Any:
        return super().plan(policy, state.inner, memo, t + state.rounds, rng)

    def update(
        self, policy: Any, state: WarmState, observation: Observation, plan: Plan, rng: Rng
    ) -> WarmState:
        later = observation.replace(t=observation.t + state.rounds)
        return state.replace(inner=super().update(policy, state.inner, later, plan, rng))


class WarmStart(Wrapper):
    """A policy that takes in the rows of a log before round 1, as its own first rounds.

    Index, Thompson and contextual policies take every row, in order. Any other asks for arms, and
    gets each one's next row, until it asks for one that has none left. Regret and pulls count from
    round 1, and the policy's state is `state.inner`. A guarantee also covers the people in the log.

    Args:
        data: a DataFrame or a file, whose columns the next three arguments then name.
        contexts, actions, rewards: as for `evaluate`. An action is an arm's name or position.
        by_arm, reward_range, success, lower_is_better, options: likewise.

    Examples:
        >>> import jbandit as jb
        >>> policy = WarmStart(jb.Thompson(), actions=[0, 1, 1], rewards=[0, 1, 1])
        >>> jb.Agent(policy, arms=2, horizon=10).state.inner.sums
        array([0., 2.])
    """

    policy: Policy
    history: History = static()

    def __init__(
        self,
        policy: Policy,
        data: Any = None,
        *,
        contexts: Any = None,
        actions: Any,
        rewards: Any,
        by_arm: bool = False,
        reward_range: tuple[float, float] | None = None,
        success: str | Iterable[str] | None = None,
        lower_is_better: bool = False,
        **options: Any,
    ) -> None:
        given = {"contexts": contexts, "actions": actions, "rewards": rewards, "chances": 1.0}
        scale = Scale(reward_range, success, lower_is_better)
        log = Logged.of(
            **named_columns(data, [], given, scale, options)[1], arms=None, to_judge=False
        )
        self.assign(policy=policy, history=History.of(log, by_arm))

    @classmethod
    def of(cls, policy: Policy, history: History) -> "WarmStart":
        started = object.__new__(cls)
        started.assign(policy=policy, history=history)
        return started

    @property
    def label(self) -> str:
        return f"warm-{self.policy.label}"

    def check(self) -> None:
        super().check()
        policy, can = self.policy, abilities(self.policy)
        if any(isinstance(inner, Scheduled | WarmStart) for inner in with_inner(policy)):
            raise InputError("put one WarmStart right around the policy, and any delay outside it")
        if can.reasons or policy.feedback not in ("bandit", "groups"):
            raise InputError(
                f"{policy.label} cannot start from a log: it stops, or needs other arms' rewards"
            )

    def prepare(self, setting: Setting) -> Setting:
        setting, log = super().prepare(setting), self.history.log.on_arms(setting.names)
        contexts = log.contexts if abilities(self).sees_context else None
        if contexts is not None and self.history.by_arm:
            contexts = split_by_arm(contexts, setting.arms)
        shown = setting.blank_context() if abilities(self).sees_context else None
        ours, theirs = getattr(shown, "shape", shown), contexts is not None and contexts.shape[1:]
        if (ours or None) != (theirs or None):
            raise InputError(
                f"{self.policy.label} sees contexts of shape {ours} in this problem, but those of "
                f"the log are {f'of shape {theirs}' if theirs else 'not given'}"
            )
        contexts = None if contexts is None else contexts.astype(np.result_type(shown, contexts))
        return setting.replace(_log=(log.actions, log.rewards, contexts))

    def check_in(self, setting: Setting) -> None:
        can, rewards = abilities(self), self.history.log.rewards
        private = not can.clips and any(budget_name(x, setting) for x in with_inner(self.policy))
        support = min(can.accepts, Support.UNIT) if private else can.accepts
        if (
            support is not Support.UNBOUNDED
            and not (fine := support.holds(cast(Array, rewards))).all()
        ):
            raise InputError(
                f"{self.policy.label} needs rewards that are {support!s}, and the log has "
                f"{rewards[fine.argmin()]:g}; state their range with reward_range=(low, high)"
            )
        if setting.details_form:
            raise InputError("a log holds bare rewards, and this problem's feedback has details")
        super().check_in(self._longer(setting))

    def guarantee(self, setting: Setting) -> Guarantee:
        return super().guarantee(self._longer(setting))

    def _longer(self, setting: Setting) -> Setting:
        return setting.replace(horizon=setting.horizon + self.history.rows, _log=None)

    def _abilities(self) -> Abilities:
        return dataclasses.replace(super()._abilities(), holds_a_log=True)

    def _inner_state(self, state: WarmState) -> State:
        return state.inner

    def init(self, setting: Setting, rng: Rng) -> WarmState:
        actions, rewards, contexts = jax.tree.map(jnp.asarray, setting._log)
        streams = [rng.draws.at(_FAR + call).rekeyed() for call in range(2)]

        def take(inner: State, t: Array, row: Array) -> State:
            seen = Observation.of_pull(t, actions[row], rewards[row], setting.arms)
            seen = seen.replace(context=None if contexts is None else contexts[row])
            return pinned(
                self.policy.update(inner, seen, rng.replace(draws=streams[0].at(t).fresh()))
            )

        inner = pinned(self.policy.init(self._longer(setting), rng))
        if abilities(self).off_policy:
            inner = lax.fori_loop(0, len(actions), lambda row, x: take(x, row + 1, row), inner)
            return WarmState(inner, jnp.asarray(len(actions)))
        by_arm = jnp.argsort(actions, stable=True)
        ends = jnp.zeros(setting.arms, int).at[actions].add(1).cumsum()

        def wish(inner: State, t: Array) -> Array:
            own = rng.replace(draws=streams[1].at(t).fresh())
            return as_arms(act(self.policy, inner, t, None, own))

        def serve(carry: Any) -> Any:
            inner, t, arm, places = carry
            inner = take(inner, t, by_arm[places[arm]])
            return inner, t + 1, wish(inner, t + 1), places.at[arm].add(1)

        def has_a_row(carry: Any) -> Array:
            return ((jnp.arange(setting.arms) == carry[2]) & (carry[3] < ends)).any()

        one = jnp.ones((), int)
        start = inner, one, wish(inner, one), jnp.append(0, ends[:-1])
        inner, t, *_ = lax.while_loop(has_a_row, serve, start)
        return WarmState(inner, t - 1)

    def select(self, state: WarmState, t: Array, rng: Rng) -> Array:
        return super().select(state.inner, t + state.rounds, rng)

    def select_in(self, state: WarmState, t: Array, context: Any, rng: Rng) -> Array:
        return super().select_in(state.inner, t + state.rounds, context, rng)

    def update(self, state: WarmState, observation: Observation, rng: Rng) -> WarmState:
        later = observation.replace(t=observation.t + state.rounds)
        return state.replace(inner=super().update(state.inner, later, rng))

    def chance_of_pull(self, state: WarmState, t: Array, arm: Array) -> Array | None:
        return super().chance_of_pull(state, t + state.rounds, arm)

    def index_for_ledger(self, state: WarmState, t: Array) -> Array | None:
        return super().index_for_ledger(state, t + state.rounds)

    leaps_by = _AfterTheLog()
    accepts = Wrapper.accepts

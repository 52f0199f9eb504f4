"""Problems in which a round plays several arms: a set, or a list that is read from the top."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit._jax.settings import is_traced, outside_any_trace, own_settings
from jbandit.core.environment import Environment, Forwarding
from jbandit.core.plan import Plan, Rounds, State
from jbandit.core.rounds import first_round, paid
from jbandit.core.spaces import NO_ARM, ArmList, ArmSet, Feedback, OneArm, Ranking
from jbandit.core.traits import Traits, traits
from jbandit.environments.changing import Changing
from jbandit.environments.fixed import FixedArms, environment_of
from jbandit.environments.oracles import ListedSets, OverEdges, OwnOracle
from jbandit.environments.problem import Problem
from jbandit.environments.rewards import Bernoulli, Prior, Rewards, attach, checked, source_of
from jbandit.errors import InputError
from jbandit.random.streams import Stream


class SeveralArms(Forwarding):
    """Each arm of a list pays what it would have paid alone in that round."""

    space: ArmList

    def action_space(self) -> ArmList:
        return self.space

    def step(
        self, state: State, t: Array, context: Any, action: Array, stream: Stream
    ) -> tuple[State, Feedback]:
        def reward(arm: Array) -> Array:
            return paid(self.environment, None, t, context, arm, own.at(arm))[1].reward

        own = stream.take()
        return state, self.space.feedback(action, jax.vmap(reward)(action.clip(0)))

    def totals(self, state: State, t: Array, context: Any, action: Array, reward: Array) -> Any:
        return {}

    def neighbour(self, first: Array, last: Array) -> Environment:
        return self.replace(environment=self.environment.neighbour(first, last))

    def _keep(self, given: Any, inner: Environment, space: ArmList, names: tuple[str, ...]) -> None:
        self.assign(environment=inner, space=space, names=names)
        if source := source_of(given):
            attach(self, source)


class Sets(SeveralArms):
    """A round plays a set of arms. It sees each one's reward, and earns their sum.

    Regret is against the best set. An action is an array of the arms' positions.

    Args:
        rewards: any reward model.
        choose: the size of a set. Alone, it allows every set of that size.
        allowed: in the place of that, a list of the only sets. Arms are given by name, or by
            position if they have none, and the sets may differ in size.
        oracle: `SpanningTrees`, `Paths`, or with `choose` a JAX function from a score for each arm
            to the positions of the allowed set with the highest sum.

    Examples:
        >>> import jbandit as jb
        >>> problem = Sets(jb.Bernoulli([1, 0, 1]), choose=2)
        >>> jb.rollout(jb.KLUCB(), problem, 0, horizon=100).pulls[-1].tolist()
        [100, 1, 99]
    """

    def __init__(
        self, rewards: Any, choose: int | None = None, *, allowed: Any = None, oracle: Any = None
    ) -> None:
        inner, arms, names = _single_arms(rewards)
        if isinstance(oracle, ArmSet) and allowed is None and choose in (None, oracle.size):
            if oracle.arms != arms:
                raise InputError(f"the oracle has {oracle.arms} arms, and the rewards have {arms}")
            space, names = oracle.named(names) if isinstance(oracle, OverEdges) else (oracle, names)
        elif allowed is not None and choose is oracle is None:
            space = ListedSets.of(allowed, names or tuple(map(str, range(arms))))
        elif choose is None or allowed is not None or not (oracle is None or callable(oracle)):
            raise InputError(
                "Sets takes choose=, or allowed=, or choose= with a function as oracle=, or "
                "SpanningTrees or Paths as oracle="
            )
        else:
            space = ArmSet(arms, choose) if oracle is None else OwnOracle(arms, choose, oracle)
        if oracle is not None and not isinstance(oracle, OverEdges):
            outside_any_trace(lambda: _try_oracle(space))
        self._keep(rewards, inner, space, names)

    def regret(self, state: State, t: Array, context: Any, action: Array) -> Array:
        means = jnp.asarray(self.expected(state, t, context), float)
        return self._best_sum(means) - _sum_of(action, means)

    def totals(self, state: State, t: Array, context: Any, action: Array, reward: Array) -> Any:
        timed = first_round(self.environment).totals
        if "external_regret" in timed:
            recorded = _sum_of(action, self.expected(state, t, context))
            return {"external_regret": self._best_gains(t - 1, t) - recorded}
        return {name: self.regret(state, t, context, action) for name in timed}

    def total(self, arm: Array, rounds: Rounds, stream: Stream) -> Array:
        return self._sums.total(arm, rounds, stream)

    def totals_over(self, t: Array, plan: Plan, before: Array, after: Array) -> dict[str, Array]:
        if not first_round(self.environment).totals:
            return {}
        first, last = t - 1 + before[0], t - 1 + after[0]
        recorded = _sum_of(plan.arms[0], self._running(last) - self._running(first))
        return {"external_regret": self._best_gains(first, last) - recorded}

    @property
    def steps(self) -> int:
        return self._sums.steps

    @property
    def steady(self) -> bool:
        return self._sums.steady

    @property
    def _sums(self) -> Any:
        return traits(self.environment).sums

    def _best_sum(self, means: Array) -> Array:
        return _sum_of(self.space.highest(means), means)

    def _running(self, t: Array) -> Array:
        """Each column's sum over a table's first rows."""
        table: Any = traits(self.environment).fixed_means
        return jnp.asarray(table.running)[t]

    def _best_gains(self, start: Array, end: Array) -> Array:
        return self._best_sum(self._running(end)) - self._best_sum(self._running(start))

    def _traits(self) -> Traits:
        has = traits(self.environment)
        leaps = has.sums and not isinstance(has.fixed_means, Changing)
        return has.but(sums=self if leaps else None, widest_gap=has.widest_gap * self.space.size)


class Cascade(SeveralArms):
    """A visitor reads down a list of arms, and leaves at the first click, which pays 1.

    The arms down to that click are seen. A list's mean is 1 − Π(1 − attraction), and regret is
    against the list of the most attractive arms.

    Args:
        attractions: each arm's chance of a click if it is seen, as a list or by name.
        shown: the length of the list.

    Examples:
        >>> import jbandit as jb
        >>> problem = Cascade({"news": 0.2, "sport": 0.1, "weather": 0.3}, shown=2)
        >>> result = jb.simulate(jb.KLUCB(), problem, horizon=1000)
    """

    def __init__(self, attractions: Any, shown: int) -> None:
        if isinstance(attractions, Prior):
            raise InputError("make the cascade inside the Prior's function")
        if isinstance(attractions, Rewards | Environment) and type(attractions) is not Bernoulli:
            raise InputError(
                f"a cascade takes chances of a click, not {type(attractions).__name__}"
            )
        model = attractions if type(attractions) is Bernoulli else Bernoulli(attractions)
        space = Ranking(len(model.means), shown)
        self._keep(model, environment_of(model), space, model.names)

    def init(self, stream: Stream) -> Array:
        """The best list's chance of no click."""
        return self._missed(self.space.highest(self._attractions))

    def regret(self, state: Array, t: Array, context: Any, action: Array) -> Array:
        return jnp.maximum(self._missed(action) - state, 0)

    @property
    def _attractions(self) -> Array:
        return jnp.asarray(self.environment.expected(None, jnp.ones((), int), None))

    def _missed(self, action: Array) -> Array:
        return (1 - self._attractions[action]).prod()

    def _traits(self) -> Traits:
        return super()._traits().but(own_regret=True)


def over_space(space: Any, single_arms: FixedArms) -> Environment:
    """These arms, played as a space says."""
    if isinstance(space, OneArm):
        return single_arms
    played = object.__new__(Sets if isinstance(space, ArmSet) else Cascade)
    played.assign(environment=single_arms, space=space, names=())
    return played


def _single_arms(rewards: Any) -> tuple[Environment, int, tuple[str, ...]]:
    """Their environment, their number and their names."""
    if isinstance(rewards, Prior | Problem):
        kind = "Prior" if isinstance(rewards, Prior) else "Problem"
        raise InputError(f"make the sets from the rewards themselves, and the {kind} from those")
    inner = environment_of(model := checked(rewards))
    with own_settings():
        first, state = first_round(inner), jax.eval_shape(inner.init, Stream.from_seed(0))
    own = first.totals.keys() - {"dynamic_regret", "external_regret"} or traits(inner).own_regret
    if not isinstance(first.space, OneArm) or own or (state, first.details) != (None, None):
        raise InputError("sets need single arms with bare rewards, and no state or totals")
    return inner, first.space.arms, model.names


def _try_oracle(space: ArmList) -> None:
    scores = jnp.asarray(np.random.default_rng(0).normal(size=(8, space.arms)))
    found = jax.vmap(space.highest)(scores)
    if not is_traced(found) and not (valid := np.asarray(jax.vmap(space.holds)(found))).all():
        raise InputError(
            f"the oracle returned {found[valid.argmin()].tolist()}, which is no set of "
            f"{space.size} distinct arms from 0 to {space.arms - 1}"
        )


def _sum_of(action: Array, values: Array) -> Array:
    return jnp.where(action == NO_ARM, 0, values[action]).sum()

"""One round of an environment, held to its protocol."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jbandit._jax.settings import own_settings
from jbandit._jax.static_fields import naming_static_fields
from jbandit._jax.tracing import is_users, jit_afresh
from jbandit.core.environment import BY_SILO, EARNED, Environment
from jbandit.core.plan import State
from jbandit.core.spaces import ArmSet, Feedback, OneArm, Space
from jbandit.core.traits import traits
from jbandit.errors import InputError
from jbandit.pytree import require_alike, require_shape
from jbandit.random.streams import Stream


def pinned(tree: State) -> State:
    """A loop's carry must keep its type. A Python number has none, and a fresh stream's changes."""
    tree = jax.tree.map(lambda x: x.take() if _is_stream(x) else x, tree, is_leaf=_is_stream)
    return jax.tree.map(lambda leaf: lax.convert_element_type(leaf, jnp.result_type(leaf)), tree)


def _is_stream(node: object) -> bool:
    return isinstance(node, Stream)


def paid(
    environment: Environment, state: State, t: Array, context: Any, action: Array, stream: Stream
) -> tuple[State, Feedback]:
    found = environment.step(state, t, context, action, stream.fresh())
    label = traits(environment).label
    if not isinstance(found, tuple) or len(found) != 2:
        raise InputError(f"{label}: step must return the next state and the reward")
    require_alike(after := pinned(found[0]), state, f"{label}: step")
    require_shape((fed := Feedback.of(found[1])).reward, (), f"{label} must pay one number")
    return after, fed.replace(reward=jnp.asarray(fed.reward, float), details=pinned(fed.details))


class FirstRound(NamedTuple):
    """The shapes in a round."""

    space: Any
    totals: dict[str, Any]
    shown: Any  # to a policy, before it acts
    details: Any  # and after


def first_round(environment: Environment) -> FirstRound:
    with own_settings():
        arguments = environment, environment.action_space(), Stream.from_seed(0)
        if is_users(environment):  # which must be traced afresh
            return naming_static_fields(jax.eval_shape, _look, *arguments)
        return jax.eval_shape(_look, *arguments)


def _look(environment: Environment, space: Space | None, stream: Stream) -> FirstRound:
    state, t = pinned(environment.init(stream)), jnp.ones((), int)
    context, label = environment.context(state, t, stream), traits(environment).label
    if space is None:
        means = environment.expected(state, t, context)
        require_shape(means, (None,), f"{label}: expected must give a number for each arm")
        space = OneArm(len(means))
    if not isinstance(space, Space):
        raise InputError(f"{label}: action_space must give a Space, such as ArmSet(5, 2)")
    fed = paid(environment, state, t, context, action := jnp.asarray(space.example()), stream)[1]
    if fed.counts is not None or fed.sums is not None:
        if isinstance(space, OneArm):
            raise InputError(
                f"{label}: one arm shows others only by a Problem's graph; drop counts"
            )
        for numbers in (fed.counts, fed.sums):
            require_shape(numbers, (space.arms,), f"{label}: counts and sums need each arm")
    regret = environment.regret(state, t, context, action)
    require_shape(regret, (), f"{label}: define regret, which must give one number")
    totals = environment.totals(state, t, context, action, fed.reward)
    if not isinstance(totals, dict) or not all(isinstance(name, str) for name in totals):
        raise InputError(f"{label}: totals must give a dict from names to numbers")
    for name, total in totals.items():
        if name in ("regret", BY_SILO, EARNED):
            raise InputError(f"{label}: every run keeps {name!r} already; rename that total")
        shape = (None,) * bool(getattr(total, "ndim", 0))
        require_shape(total, shape, f"{label}: the total {name!r} must be one number or a vector")
    return FirstRound(space, totals, environment.shown(context), fed.details)


def best_sets(environment: Environment, means: Any) -> Any:
    """For each row of fixed means, the arms of the best set. None unless regret rests on those."""
    space, has = environment.action_space(), traits(environment)
    by_pulls = isinstance(space, ArmSet) and has.fixed_means and not has.own_regret
    return _best_sets(space, means) if by_pulls else None


@jit_afresh
def _best_sets(space: ArmSet, means: Array) -> Array:
    return jax.vmap(lambda row: space.pulls(space.highest(row)))(means)


def regret_of(pulls: Any, totals: Any, means: Any, best: Any, rounds: Any) -> Any:
    """As lane × checkpoint. It is among the totals, unless it follows from the pulls.

    `best` has each lane's `best_sets`, and `rounds` has the checkpoints.
    """
    if "regret" in totals:
        return totals["regret"]
    if best is None:
        return cost(pulls, means.max(1)[:, None] - means)
    return cost(rounds[:, None] * best[:, None] - pulls, means)


def cost(pulls: Any, gaps: Any) -> Any:
    """No matrix product, since BLAS sums in an order that depends on the number of lanes."""
    arrays = pulls.__array_namespace__()
    return arrays.einsum("lca,la->lc", pulls.astype(float).copy(), gaps.copy())

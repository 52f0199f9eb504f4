"""Carrying a policy's state from round to round.

A state may hold the setting's graph, groups or cliques. `vmap` would copy those for each run, so
they are taken out between steps and put back for each call.
"""

import jax
import jax.numpy as jnp
from jax import Array

from jbandit.core.plan import State
from jbandit.core.rounds import pinned
from jbandit.core.setting import Graph, Partition, Setting
from jbandit.errors import InputError
from jbandit.pytree import Record, static
from jbandit.random.streams import Stream


class _Shared(Record):
    """Stands where the state held this field of the engine's setting."""

    field: str = static()


def _is_shared(node: object) -> bool:
    return isinstance(node, _Shared)


def _is_whole(node: object) -> bool:
    return isinstance(node, _Shared | Stream)


def pack_first(state: State, setting: Setting) -> State:
    """Take out what is the engine's very own. A structure that the policy made stays in."""

    def pack(node: State) -> State:
        for field in ("graph", "groups", "cliques"):
            if node is vars(setting)[field]:
                return _Shared(field)
        return pinned(node)

    return jax.tree.map(
        pack, state, is_leaf=lambda node: isinstance(node, Graph | Partition | Stream)
    )


def pack_like(packed: State, state: State, setting: Setting) -> tuple[State, Array]:
    """Pack a later state in the same way. Also return whether what came out was unchanged."""
    unchanged = [jnp.array(True)]

    def compare(ours: Array, theirs: Array) -> None:
        if ours is not theirs:  # as after passing through `when`
            unchanged.append(jnp.array_equal(ours, theirs))

    def pack(old: State, new: State) -> State:
        if not _is_shared(old):
            return pinned(new)
        jax.tree.map(compare, vars(setting)[old.field], new)
        return old

    try:
        return jax.tree.map(pack, packed, state, is_leaf=_is_whole), jnp.stack(unchanged).all()
    except (ValueError, TypeError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(
            f"update must return a state of the form that init made: {cause}"
        ) from None


def unpack(packed: State, setting: Setting) -> State:
    return jax.tree.map(
        lambda node: vars(setting)[node.field] if _is_shared(node) else node,
        packed,
        is_leaf=_is_shared,
    )


def with_names(state: State, setting: Setting) -> State:
    """Give the arms back the names that they lost to share a compilation."""
    return jax.tree.map(
        lambda node: node.replace(names=setting.names) if isinstance(node, Setting) else node,
        state,
        is_leaf=lambda node: isinstance(node, Setting),
    )

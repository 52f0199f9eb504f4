"""Immutable records that JAX can trace, and comparing their forms."""

import copy
import dataclasses
import hashlib
from collections.abc import Hashable, Iterable
from typing import Any, Self, dataclass_transform

import chex
import jax
import jax.numpy as jnp
import numpy as np

from jbandit.errors import InputError


def static(*, default: Any = dataclasses.MISSING, kw_only: Any = dataclasses.MISSING) -> Any:
    """Mark a field as part of the compiled program instead of its data. It must be hashable."""
    return dataclasses.field(default=default, kw_only=kw_only, metadata={"static": True})


def option(default: Any) -> Any:
    """A static field that a result mentions only if it is set, so that older ones still match."""
    return dataclasses.field(default=default, metadata={"static": True, "quiet": True})


def is_static(field: dataclasses.Field[Any]) -> bool:
    """Whether a field is marked `static`, or is a flag or a word, which JAX cannot trace."""
    return field.metadata.get("static", False) or field.type in (bool, str, "bool", "str")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(static,))
class Record:
    """Subclass this to get a frozen dataclass that is also a pytree.

    JAX rebuilds a record without calling `__init__`, so a subclass may write its own, check its
    arguments there and store them with `assign`.

    Examples:
        >>> class Streak(Record):
        ...     arm: int
        ...     wins: int
        >>> jax.tree.map(lambda x: x + 1, Streak(arm=0, wins=4).replace(arm=2))
        Streak(arm=3, wins=5)
    """

    def __init_subclass__(cls) -> None:
        inherits_init = any(vars(base).get("_own_init") for base in cls.__mro__[1:])
        cls._own_init = "__init__" in vars(cls)  # type: ignore[attr-defined]
        adds_fields = any(
            "ClassVar" not in str(kind) for kind in getattr(cls, "__annotations__", {}).values()
        )
        generate = "__init__" not in vars(cls) and (adds_fields or not inherits_init)
        dataclasses.dataclass(frozen=True, eq=False, init=generate)(cls)
        fields = fields_of(cls)
        fixed = [field.name for field in fields if is_static(field)]
        traced = [field.name for field in fields if not is_static(field)]

        def flatten(record: Record) -> tuple[list[Any], tuple[Any, ...]]:
            values = vars(record)
            return [values[name] for name in traced], tuple(values[name] for name in fixed)

        def unflatten(constants: tuple[Any, ...], children: Iterable[Any]) -> Record:
            record = object.__new__(cls)
            vars(record).update(zip([*fixed, *traced], [*constants, *children], strict=True))
            return record

        jax.tree_util.register_pytree_node(cls, flatten, unflatten)

    def assign(self, **values: Any) -> None:
        """Set fields from inside a hand-written `__init__`."""
        vars(self).update(values)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed."""
        if unknown := changes.keys() - vars(self).keys():
            raise TypeError(f"{type(self).__name__} has no field {min(unknown)!r}")
        record = copy.copy(self)
        record.assign(**changes)
        return record


def fields_of(record: "Record | type[Record]") -> tuple[dataclasses.Field[Any], ...]:
    return dataclasses.fields(record)  # type: ignore[arg-type]


def identity(tree: object) -> Hashable:
    """A key that two pytrees of plain arrays share only if they are equal throughout."""
    leaves, structure = jax.tree.flatten(tree)
    arrays = map(np.ascontiguousarray, leaves)
    return structure, tuple((x.shape, hashlib.sha256(x.data).digest()) for x in arrays)


def require_shape(value: Any, shape: tuple[int | None, ...], demand: str) -> None:
    """Hold a user's value to the shape that a protocol asks for. None stands for any length."""
    try:
        chex.assert_shape(jnp.asarray(value), shape)
    except AssertionError:
        raise InputError(f"{demand}, of shape {shape}, not {jnp.shape(value)}") from None
    except (TypeError, ValueError):
        raise InputError(f"{demand}, not {value!r:.60}") from None


def require_alike(state: object, first: object, method: str) -> None:
    """A loop can carry a state only if its form, its shapes and its types stay as they were."""
    try:
        chex.assert_trees_all_equal_shapes_and_dtypes(state, first)
    except (AssertionError, ValueError) as error:
        cause = " ".join(str(error).split())[-200:]
        raise InputError(
            f"{method} must return a state of the form that init made: {cause}"
        ) from None

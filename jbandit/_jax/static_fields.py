"""Telling a user which field must be `static`, where JAX only says that some value is traced."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar

import jax
import numpy as np

from jbandit._jax.settings import is_traced
from jbandit.errors import InputError
from jbandit.pytree import Record, fields_of, is_static

Value = TypeVar("Value")


def naming_static_fields(
    trace: Callable[..., Value], function: Callable[..., Any], owner: Any, *arguments: Any
) -> Value:
    """`trace(function, owner, *arguments)`, as with `jax.eval_shape` for `trace`.

    If that fails, but works with some of the owner's numbers left plain, those are named.
    """
    leaves, structure = jax.tree.flatten(owner)

    def attempt(plain: Collection[int]) -> Value:
        def call(traced: list[Any], *more: Any) -> Any:
            mixed = (_plain(leaves[n]) if n in plain else x for n, x in enumerate(traced))
            return function(jax.tree.unflatten(structure, mixed), *more)

        return trace(call, leaves, *arguments)

    def works(plain: Collection[int]) -> bool:
        try:
            attempt(plain)
        except (TypeError, IndexError, ValueError):
            return False
        return True

    try:
        return attempt(())
    except (TypeError, IndexError, ValueError) as error:
        numbers = {n for n, x in enumerate(leaves) if not is_traced(x) and not np.ndim(x)}
        if isinstance(error, InputError) or not works(numbers):
            raise
        for number in sorted(numbers):
            numbers -= {number} if works(numbers - {number}) else set()
        if not numbers:
            raise
        fields = [field for n, field in enumerate(_fields(owner)) if n in numbers]
        remedy = ", ".join(f"`{name}: int = static()`" for _, name in fields)
        raise InputError(
            f"{fields[0][0]} needs a plain number, as a shape, a range or an `if` does, but its "
            f"fields are traced; declare {remedy}, with static from jbandit.parts"
        ) from error


def _plain(number: Any) -> int | float:
    return int(number) if float(number).is_integer() else float(number)


def _fields(record: Record) -> Iterator[tuple[str, str]]:
    """The class and the field that hold each leaf."""
    for field in (field for field in fields_of(record) if not is_static(field)):
        for node in jax.tree.leaves(vars(record)[field.name], lambda x: isinstance(x, Record)):
            if isinstance(node, Record):
                yield from _fields(node)
            else:
                yield type(record).__name__, field.name

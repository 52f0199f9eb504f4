"""From a policy whose parameters may be lists to checked policies with one value each."""

import contextlib
import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, TypeGuard

import jax
import numpy as np

from jbandit._jax.settings import is_traced
from jbandit.core.parameters import Numbers, PerArm, PerLook, as_numbers
from jbandit.core.policy import GaussianBudget, Policy
from jbandit.errors import InputError
from jbandit.limits import MAX_RUNS, at_most
from jbandit.pytree import fields_of, is_static


@dataclasses.dataclass(frozen=True)
class Sweep:
    """Every combination of a policy's parameter values."""

    policy: Policy  # its leaves are the parameters
    names: tuple[str, ...]  # of those, in order

    @classmethod
    def of(cls, policy: object) -> "Sweep":
        if isinstance(policy, type) and issubclass(policy, Policy):
            raise InputError(f"{policy.__name__} is a class; call it, as in {policy.__name__}()")
        if not isinstance(policy, Policy):
            raise InputError(f"expected a policy such as jbandit.UCB1(), not {policy!r}")
        names: list[str] = []
        return cls(_gather(policy, "", set(), names), tuple(names))

    @classmethod
    def single(cls, policy: object, user: str) -> "Sweep":
        """The same, for a caller that cannot sweep."""
        sweep = cls.of(policy)
        if sweep.size > 1:
            raise InputError(
                f"{user} takes one value of {next(iter(sweep.axes))}, not a list; "
                "for one value for each arm, use PerArm"
            )
        return sweep

    @functools.cached_property
    def parameters(self) -> dict[str, Numbers | PerArm | PerLook]:
        return dict(zip(self.names, jax.tree.leaves(self.policy, _is_listed), strict=True))

    @property
    def values(self) -> dict[str, Numbers]:
        """The parameters that are not per arm or look: 1-D where swept, 0-D where not."""
        return {k: v for k, v in self.parameters.items() if not isinstance(v, PerArm | PerLook)}

    @property
    def axes(self) -> dict[str, Numbers]:
        """The swept parameters."""
        return {name: values for name, values in self.values.items() if values.ndim}

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(values) for values in self.axes.values())

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def take(self, points: np.ndarray | int, arms: tuple[str, ...] = ()) -> Policy:
        """The policy on these arms at these positions in the flattened grid.

        Its leaves begin with the shape of `points`.
        """
        where = dict(zip(self.axes, np.unravel_index(points, self.shape or 1), strict=False))

        def leaf(name: str, value: Numbers | PerArm | PerLook) -> Numbers:
            if name in where:
                return self.axes[name][where[name]]
            value = _over(name, value, arms)
            return value if is_traced(value) else np.tile(value, _repeats(points, value))[()]

        structure = jax.tree.structure(self.policy, _is_listed)
        policy = jax.tree.unflatten(structure, itertools.starmap(leaf, self.parameters.items()))
        return jax.tree.map(
            lambda x: x._with_rho() if _has_delta(x) else x, policy, is_leaf=_has_delta
        )

    def points(self, arms: tuple[str, ...]) -> Iterator[Policy]:
        return (self.take(point, arms) for point in range(self.size))

    def check(self, arms: tuple[str, ...], check: Callable[[Policy], None]) -> None:
        """Run a check at every point, as far as traced values allow."""
        for point in self.points(arms):
            with contextlib.suppress(jax.errors.ConcretizationTypeError):
                check(point)


def _is_listed(node: object) -> TypeGuard[PerArm | PerLook]:
    return isinstance(node, PerArm | PerLook)


def _over(name: str, value: Numbers | PerArm | PerLook, arms: tuple[str, ...]) -> Numbers:
    if not isinstance(value, PerArm):
        return value.values if isinstance(value, PerLook) else value
    try:
        return value.over(arms)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _has_delta(node: object) -> bool:
    return isinstance(node, GaussianBudget)


def _repeats(points: np.ndarray | int, value: Numbers) -> tuple[int, ...]:
    return *np.shape(points), *[1] * value.ndim


def _gather(policy: Policy, prefix: str, outer: set[str], names: list[str]) -> Policy:
    """Turn parameters into arrays and options into hashables, and list the parameters' names.

    An inner policy's names get a prefix if a policy around it, or before it, has one of them.
    """
    policy = policy._as_given()
    own = {field.name for field in fields_of(policy)}
    changes: dict[str, Any] = {}
    for field in fields_of(policy):
        name, value = field.name, vars(policy)[field.name]
        if is_static(field):
            changes[name] = _frozen(value)
        elif isinstance(value, Policy):
            clash = {*outer, *own, *names} & vars(value).keys()
            inner = f"{prefix}{name}_" if clash else prefix
            changes[name] = _gather(value, inner, set() if clash else outer | own, names)
        elif value is not None or field.default is not None:  # else it is switched off
            if field.type is PerArm or str(field.type).rpartition(".")[2] == "PerArm":
                value = value if _is_listed(value) else PerArm(value)
            if prefix + name in names:
                raise InputError(f"two parameters would be called {prefix + name!r}; rename one")
            names.append(prefix + name)
            what = f"{policy.name}: {name}"
            changes[name] = value if _is_listed(value) else _numbers(what, value)
    return policy.replace(**changes)


def _numbers(what: str, value: object) -> Numbers:
    if is_traced(value):
        if not isinstance(value, jax.Array) or value.ndim:
            raise InputError(f"{what} is a traced list; vmap over it, or mark it with PerArm")
        return as_numbers(what, value, 0, traceable=True)
    if isinstance(value, range):
        value = at_most(MAX_RUNS, f"values of {what}", value)
    numbers = np.asarray(_frozen(value), dtype=object)
    if numbers.ndim > 1 or not all(np.asarray(x).dtype.kind in "iuf" for x in numbers.flat):
        raise InputError(f"{what} must be a number or a list of them, not {value!r}")
    try:
        numbers = numbers.astype(float)
    except ValueError:
        raise InputError(f"{what} must be a flat list, not {value!r}") from None
    if numbers.size == 0:
        raise InputError(f"{what} is an empty list")
    if np.isnan(numbers).any():
        raise InputError(f"{what} is NaN")
    if len(np.unique(numbers)) < numbers.size:
        raise InputError(f"{what} lists a value twice; for one value for each arm, use PerArm")
    return numbers


def _frozen(value: object) -> object:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple | range) else value

"""From a policy whose parameters may be lists to checked policies with one value each."""

import contextlib
import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeGuard

import jax
import numpy as np

from jbandit._jax.settings import is_traced
from jbandit.core.budgets import GaussianBudget
from jbandit.core.parameters import Numbers, PerArm, PerLook, as_numbers
from jbandit.core.policy import Policy
from jbandit.errors import InputError
from jbandit.limits import MAX_RUNS, at_most
from jbandit.pytree import fields_of, is_static

SETTING = "setting"


class Together(Mapping[str, Any]):
    """Lists that are swept in step, where plain lists would be crossed. Pass it on with `**`.

    A result has one axis for them, `setting`, with each parameter as a coordinate along it.

    Examples:
        >>> from jbandit import DPIMED
        >>> Sweep.of(DPIMED([0.1, 1], **Together(growth=[1.5, 2, 3], first_batch=[9, 1, 1]))).shape
        (2, 3)
    """

    def __init__(self, **lists: Iterable[float]) -> None:
        self._lists = {name: as_numbers(f"Together: {name}", x) for name, x in lists.items()}
        if len(lengths := {len(values) for values in self._lists.values()}) != 1 or 0 in lengths:
            found = ", ".join(f"{len(x)} of {name}" for name, x in self._lists.items()) or "none"
            raise InputError(f"Together needs as many values of each parameter, and has {found}")
        rows = np.column_stack(list(self._lists.values()))
        if np.isnan(rows).any() or len(np.unique(rows, axis=0)) < len(rows):
            raise InputError("Together has a NaN, or lists a setting twice")

    def __getitem__(self, name: str) -> "_InStep":
        return _InStep(self._lists[name], self)

    def __iter__(self) -> Iterator[str]:
        return iter(self._lists)

    def __len__(self) -> int:
        return len(self._lists)


@dataclasses.dataclass(frozen=True, eq=False)
class _InStep:
    values: np.ndarray
    together: Together = dataclasses.field(repr=False)


@dataclasses.dataclass(frozen=True)
class Sweep:
    """Every combination of a policy's parameter values."""

    policy: Policy  # its leaves are the parameters
    names: tuple[str, ...]  # of those, in order
    in_step: tuple[str, ...] = ()  # those that share the axis SETTING

    @classmethod
    def of(cls, policy: object) -> "Sweep":
        if isinstance(policy, type) and issubclass(policy, Policy):
            raise InputError(f"{policy.__name__} is a class; call it, as in {policy.__name__}()")
        if not isinstance(policy, Policy):
            raise InputError(f"expected a policy such as jbandit.UCB1(), not {policy!r}")
        names: dict[str, Together | None] = {}
        policy = _gather(policy, "", set(), names)
        in_step = tuple(name for name, together in names.items() if together)
        if len({id(names[name]) for name in in_step}) > 1:
            raise InputError("a policy takes one Together; put all of its lists in that")
        if in_step and (len(in_step) < len(names[in_step[0]] or ()) or SETTING in names):
            raise InputError(f"give a policy every list of a Together, and none named {SETTING!r}")
        return cls(policy, tuple(names), in_step)

    @classmethod
    def single(cls, policy: object, user: str) -> "Sweep":
        """The same, for a caller that cannot sweep."""
        sweep = cls.of(policy)
        if sweep.size > 1:
            raise InputError(
                f"{user} takes one value of {next(iter(sweep.axis_of))}, not a list; "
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

    @functools.cached_property
    def axis_of(self) -> dict[str, str]:
        """For each swept parameter, the axis along which it varies."""
        swept = (name for name, values in self.values.items() if values.ndim)
        return {name: SETTING if name in self.in_step else name for name in swept}

    @property
    def axes(self) -> dict[str, int]:
        """The axes, with their lengths."""
        return {axis: len(self.values[name]) for name, axis in self.axis_of.items()}

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.axes.values())

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def take(self, points: np.ndarray | int, arms: tuple[str, ...] = ()) -> Policy:
        """The policy on these arms at these positions in the flattened grid.

        Its leaves begin with the shape of `points`.
        """
        where = dict(zip(self.axes, np.unravel_index(points, self.shape or 1), strict=False))

        def leaf(name: str, value: Numbers | PerArm | PerLook) -> Numbers:
            if name in self.axis_of:
                return self.values[name][where[self.axis_of[name]]]
            value = _over(name, value, arms)
            return value if is_traced(value) else np.tile(value, _repeats(points, value))[()]

        structure = jax.tree.structure(self.policy, _is_listed)
        policy = jax.tree.unflatten(structure, itertools.starmap(leaf, self.parameters.items()))
        return jax.tree.map(
            lambda x: x.with_rho() if _has_delta(x) else x, policy, is_leaf=_has_delta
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


def _gather(
    policy: Policy, prefix: str, outer: set[str], names: dict[str, Together | None]
) -> Policy:
    """Turn parameters into arrays and options into hashables, and list the parameters' names.

    An inner policy's names get a prefix if a policy around it, or before it, has one of them.
    """
    policy = policy.in_usual_form()
    own = {field.name for field in fields_of(policy)}
    changes: dict[str, Any] = {}
    for field in fields_of(policy):
        name, value = field.name, vars(policy)[field.name]
        if is_static(field):
            if isinstance(value, _InStep):
                raise InputError(f"{policy.name}: {name} is compiled in, so it cannot be swept")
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
            names[prefix + name] = value.together if isinstance(value, _InStep) else None
            what = f"{policy.name}: {name}"
            changes[name] = value if _is_listed(value) else _numbers(what, value)
    return policy.replace(**changes)


def _numbers(what: str, value: object) -> Numbers:
    if isinstance(value, _InStep):
        return value.values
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

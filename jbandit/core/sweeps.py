"""From a policy whose parameters may be lists to checked policies with one value each."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from jbandit.core.errors import InputError
from jbandit.core.protocol import Policy
from jbandit.core.record import is_static

MIN_EPSILON = 1e-12


@dataclasses.dataclass(frozen=True)
class Sweep:
    """Every combination of a policy's parameter values."""

    policy: Policy  # its leaves are the arrays of `values`, in order
    values: dict[str, np.ndarray]  # 1-D where swept, 0-D where not

    @classmethod
    def of(cls, policy: Policy) -> "Sweep":
        if isinstance(policy, type) and issubclass(policy, Policy):
            raise InputError(f"{policy.__name__} is a class; call it, as in {policy.__name__}()")
        if not isinstance(policy, Policy):
            raise InputError(f"expected a policy such as jbandit.UCB1(), not {policy!r}")
        values: dict[str, np.ndarray] = {}
        return cls(_gather(policy, "", values), values)

    @property
    def axes(self) -> dict[str, np.ndarray]:
        """The swept parameters."""
        return {name: values for name, values in self.values.items() if values.ndim}

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(values) for values in self.axes.values())

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def take(self, points: np.ndarray | int) -> Policy:
        """The policy at these positions in the flattened grid, with leaves of their shape."""
        where = np.unravel_index(points, [values.size for values in self.values.values()] or [1])
        leaves = [v.ravel()[i] for v, i in zip(self.values.values(), where, strict=False)]
        return jax.tree.unflatten(jax.tree.structure(self.policy), leaves)

    def __iter__(self) -> Iterator[Policy]:
        return map(self.take, range(self.size))

    def check(self) -> None:
        for point in self:
            point.check()

    def single(self, user: str) -> Policy:
        """The checked policy, for a caller that cannot sweep."""
        if self.size > 1:
            raise InputError(f"{user} takes one value of {next(iter(self.axes))}, not a list")
        self.check()
        return self.take(0)


def check_epsilon(epsilon: float) -> None:
    if not epsilon > 0:
        raise InputError(f"epsilon must be positive (inf for no privacy), not {epsilon:g}")
    if epsilon < MIN_EPSILON:
        raise InputError(f"epsilon must be at least {MIN_EPSILON:g}, not {epsilon:g}")


def _gather(policy: Policy, prefix: str, values: dict[str, np.ndarray]) -> Policy:
    """Turn parameters into arrays and options into hashables, collecting the former by name."""
    fields = dataclasses.fields(policy)  # type: ignore[arg-type]
    own = {field.name for field in fields}
    changes: dict[str, Any] = {}
    for field in fields:
        value = getattr(policy, field.name)
        if is_static(field):
            changes[field.name] = _frozen(value)
        elif isinstance(value, Policy):
            clash = (own | values.keys()) & vars(value).keys()
            changes[field.name] = _gather(
                value, f"{prefix}{field.name}_" if clash else prefix, values
            )
        else:
            changes[field.name] = values[prefix + field.name] = _numbers(policy, field.name, value)
    return policy.replace(**changes)


def _numbers(policy: Policy, name: str, value: object) -> np.ndarray:
    numbers = np.asarray(_frozen(value), dtype=object)
    if numbers.ndim > 1 or not all(np.asarray(x).dtype.kind in "iuf" for x in numbers.flat):
        raise InputError(f"{policy.name}: {name} must be a number or a list of them, not {value!r}")
    try:
        numbers = numbers.astype(float)
    except ValueError:
        raise InputError(f"{policy.name}: {name} must be a flat list, not {value!r}") from None
    if numbers.size == 0:
        raise InputError(f"{policy.name}: the list of {name} values is empty")
    if np.isnan(numbers).any():
        raise InputError(f"{policy.name}: {name} is NaN")
    if len(np.unique(numbers)) < numbers.size:
        raise InputError(f"{policy.name}: {name} lists a value twice")
    if name == "epsilon":
        check_epsilon(numbers.min())
    return numbers


def _frozen(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple | range) else value

"""The kinds of numeric parameter that a policy can have."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Protocol, TypeAlias, runtime_checkable

import jax
import jax.numpy as jnp
import numpy as np

from jbandit._jax.settings import is_traced, own_settings
from jbandit.errors import InputError, listing
from jbandit.limits import MAX_NUMBERS, at_most
from jbandit.pytree import Record, static

# No narrower type fits both sides of a dataclass's field.
Param: TypeAlias = Annotated[Any, "a number, or a list of numbers to sweep"]
"""The type of a policy's numeric field. A user may give a list, and the methods see one number."""

Numbers: TypeAlias = np.ndarray | jax.Array


class PerArm(Record):
    """A parameter with one value for each arm, in their order or by their names.

    A plain list would be swept. Wrap the value, or annotate the policy's field `PerArm`. The
    policy's methods see an array over the arms.

    Attributes:
        values: one number for each arm.
        names: the arms that they belong to, if they were given by name.

    Examples:
        >>> PerArm({"drug": 2, "placebo": 1}).over(("placebo", "drug"))
        array([1., 2.])
    """

    values: Numbers
    names: tuple[str, ...] = static(default=())

    def __init__(self, values: Sequence[float] | Mapping[Any, float] | Numbers) -> None:
        names: tuple[str, ...] = ()
        if isinstance(values, Named):
            pairs = list(values.items())
            names, values = tuple(str(name) for name, _ in pairs), [value for _, value in pairs]
        numbers = as_numbers("the values for each arm", values, traceable=True)
        if not is_traced(numbers) and np.isnan(numbers).any():
            raise InputError("a value for an arm is NaN")
        self.assign(values=numbers, names=names)

    def over(self, arms: tuple[str, ...]) -> Numbers:
        """The values in the order of these arms."""
        if not self.names:
            if len(self.values) != len(arms):
                raise InputError(f"PerArm has {len(self.values)} values for {len(arms)} arms")
            return self.values
        position = {name: place for place, name in enumerate(self.names)}
        if missing := [arm for arm in arms if arm not in position]:
            raise InputError(f"PerArm has no value for the arms {listing(missing)}")
        return self.values[np.array([position[arm] for arm in arms])]


class PerLook(Record):
    """A trial's parameter with one value for each look, in order. A plain list would be swept.

    Attributes:
        values: one number for each look.

    Examples:
        >>> PerLook([0.999, 0.99, 0.975]).values
        array([0.999, 0.99 , 0.975])
    """

    values: Numbers

    def __init__(self, values: Sequence[float] | Numbers) -> None:
        self.assign(values=as_numbers("the values for each look", values, traceable=True))


@runtime_checkable
class Named(Protocol):
    """A mapping, or a pandas Series or DataFrame."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


def as_numbers(what: str, values: object, dimensions: int = 1, *, traceable: bool = False) -> Any:
    """A float64 array of this many dimensions: NumPy's, or JAX's if the values are traced."""
    if isinstance(values, range):
        values = at_most(MAX_NUMBERS // 8, f"of {what}", values)
    try:
        if traceable and is_traced(values):
            with own_settings():
                numbers: Numbers = jnp.asarray(values, float)
        else:
            numbers = np.array(values, dtype=float)
    except jax.errors.TracerArrayConversionError:
        raise InputError(f"{what} cannot be traced; make them outside `jit` and `vmap`") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be numbers: {error}") from None
    if numbers.ndim != dimensions:
        form = ("one number", "a flat list", "rows of equal length", "a stack of tables")[
            dimensions
        ]
        raise InputError(f"{what} must be {form}, but have shape {numbers.shape}")
    return numbers

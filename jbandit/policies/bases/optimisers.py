"""Policies that an optax optimiser trains."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

from jbandit.core.parameters import Param
from jbandit.core.policy import Policy
from jbandit.errors import InputError, suggestion
from jbandit.pytree import static


class Trained(Policy):
    """`optimizer` is a function of the learning rate, or its name in optax."""

    _: KW_ONLY
    optimizer: Callable[[Any], Any] | str | None = static(default=None)
    learning_rate: Param = 0.1

    def check(self) -> None:
        super().check()
        if not 0 < self.learning_rate < float("inf"):
            raise InputError(f"learning_rate must be positive and finite, not {self.learning_rate}")
        if not callable(self._factory()):
            raise InputError("optimizer must be a factory, such as optax.adam, not optax.adam(0.1)")

    def _optimizer(self) -> Any:
        return self._factory()(self.learning_rate)

    def _factory(self) -> Any:
        import optax  # slow to import

        given = self.optimizer or "sgd"
        if isinstance(given, str) and given not in vars(optax):
            raise InputError(f"optax has no optimizer {given!r}; {suggestion(given, vars(optax))}")
        return vars(optax)[given] if isinstance(given, str) else given

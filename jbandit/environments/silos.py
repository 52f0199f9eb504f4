"""Silos that each have a problem of their own."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit._jax.settings import own_settings
from jbandit.core.environment import Environment
from jbandit.core.plan import State
from jbandit.core.rounds import first_round, paid, pinned
from jbandit.core.setting import Support, form_of
from jbandit.core.spaces import Space
from jbandit.core.traits import Traits, traits
from jbandit.environments.problem import Problem
from jbandit.environments.rewards import Prior
from jbandit.errors import InputError
from jbandit.pytree import static
from jbandit.random.streams import Stream


class OwnProblems(Environment):
    """An environment for each silo. Each keeps its state while the others play."""

    environments: tuple[Environment, ...]
    rounds: int = static(default=1)  # of each turn

    @classmethod
    def of(cls, problems: list[Problem]) -> "OwnProblems":
        def form(one: Environment) -> Any:
            stream = Stream.from_seed(0)
            context = jax.eval_shape(lambda: one.context(one.init(stream), jnp.array(1), stream))
            return str(first_round(one)), form_of(context), form_of(one.action_space())

        for problem in problems:
            plain = traits(problem).rounds == traits(problem).silos == 1
            if isinstance(problem.rewards, Prior) or problem.feedback != "bandit" or not plain:
                raise InputError(
                    "a silo's own problem has no prior, graph, groups, silos or people who "
                    "return; put Returning around the silos"
                )
            with own_settings():
                alike = form(problem.environment) == form(problems[0].environment)
            if not alike or problem.names != problems[0].names:
                raise InputError(
                    "all silos need the same arms and actions, and contexts and totals of one form"
                )
        return cls(tuple(problem.environment for problem in problems), names=problems[0].names)

    @property
    def support(self) -> Support:  # type: ignore[override]
        return max(one.support for one in self.environments)

    def action_space(self) -> Space | None:
        return self.environments[0].action_space()

    def init(self, stream: Stream) -> State:
        return tuple(pinned(one.init(stream)) for one in self.environments)

    def context(self, state: State, t: Array, stream: Stream) -> Any:
        """The silo, and its own context."""
        silo, own = (t - 1) // self.rounds % len(self.environments), stream.take()
        return silo, self._in(silo, lambda n, one: one.context(state[n], t, own.fresh()))

    def shown(self, context: Any) -> Any:
        return self._in(context[0], lambda _, one: one.shown(context[1]))

    def expected(self, state: State, t: Array, context: Any) -> Array:
        return self._in(context[0], lambda n, one: 1.0 * one.expected(state[n], t, context[1]))

    def step(self, state: State, t: Array, context: Any, action: Array, stream: Stream) -> Any:
        def step(n: int, one: Environment) -> Any:
            after, fed = paid(one, state[n], t, context[1], action, own)
            return (*state[:n], after, *state[n + 1 :]), fed

        own = stream.take()
        return self._in(context[0], step)

    def regret(self, state: State, t: Array, context: Any, action: Array) -> Array:
        return self._in(context[0], lambda n, one: one.regret(state[n], t, context[1], action))

    def totals(self, state: State, t: Array, context: Any, action: Array, reward: Array) -> Any:
        return self._in(context[0], lambda n, x: x.totals(state[n], t, context[1], action, reward))

    def neighbour(self, first: Array, last: Array) -> Environment:
        return self.replace(environments=tuple(x.neighbour(first, last) for x in self.environments))

    def _in(self, silo: Array, call: Callable[[int, Environment], Any]) -> Any:
        pairs = enumerate(self.environments)
        return lax.switch(silo, [lambda n=n, one=one: pinned(call(n, one)) for n, one in pairs])

    def _traits(self) -> Traits:
        each = list(map(traits, self.environments))
        return (
            super()
            ._traits()
            .but(
                label=" or ".join(dict.fromkeys(has.label for has in each)),
                clean=self.replace(environments=tuple(has.clean for has in each)),
                own_regret=any(has.own_regret for has in each),
                widest_gap=float(np.max([has.widest_gap for has in each])),
                rescaled=any(has.rescaled for has in each),
                trusted=all(has.trusted for has in each),
                how_to_bound=each[0].how_to_bound,
            )
        )

"""The protocol of an environment: what a round shows, what an action earns, and what is scored."""

import abc
import functools
import math
from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

from jbandit._jax.branching import choose
from jbandit.core.plan import State
from jbandit.core.setting import Support
from jbandit.core.spaces import Feedback, Space
from jbandit.core.traits import Traits
from jbandit.errors import InputError
from jbandit.pytree import Record, static
from jbandit.random.streams import Stream

EARNED = "earned"  # the total of each arm's rewards, which is kept only if something will read it


BY_SILO = "regret_by_silo"


class Environment(Record, abc.ABC):
    """The other half of a run: frozen parameters, and pure functions over a separate state.

    By default an action is the position of an arm, and there are as many as `expected` gives.
    Rewards lie in [0, 1], unless a subclass sets `support = Support.UNBOUNDED`.

    Attributes:
        names: the arms' names, if they have any.

    Examples:
        >>> class Tiring(Environment):
        ...     means: Array
        ...     def init(self, stream):
        ...         return jnp.ones(len(self.means))
        ...     def expected(self, state, t, context):
        ...         return self.means * state
        ...     def step(self, state, t, context, action, stream):
        ...         reward = stream.uniform() < self.expected(state, t, context)[action]
        ...         return jnp.minimum(state + 0.1, 1).at[action].set(0), reward
    """

    names: tuple[str, ...] = static(default=(), kw_only=True)
    support: ClassVar[Support] = Support.UNIT

    def init(self, stream: Stream) -> State:
        """The state before round 1; by default None."""
        return None

    def context(self, state: State, t: Array, stream: Stream) -> Any:
        """What round t brings before the action, as any pytree; by default None."""
        return None

    def shown(self, context: Any) -> Any:
        """What a policy sees of the context; by default all of it."""
        return context

    def action_space(self) -> Space | None:
        """What an action can be; by default one of the arms of `expected`."""
        return None

    def expected(self, state: State, t: Array, context: Any) -> Array:
        """What each arm would pay on average now. With `action_space` and `regret`, omit it."""
        raise InputError(f"{type(self).__name__} must define expected, or action_space and regret")

    @abc.abstractmethod
    def step(
        self, state: State, t: Array, context: Any, action: Array, stream: Stream
    ) -> tuple[State, Any]:
        """The next state, and the reward or a `Feedback`. The stream is fresh for each round."""

    def regret(self, state: State, t: Array, context: Any, action: Array) -> Array:
        """The round's regret; by default the highest expected reward less the action's."""
        means = jnp.asarray(self.expected(state, t, context), float)
        return means.max() - means[action]

    def person(self, t: Array) -> Array:
        """Whose round this is, as a whole number; by default t. A guarantee is for each person."""
        return t

    def silo(self, t: Array) -> Array:
        """Who holds this round's data, counting from 0; by default 0."""
        return 0 * t

    def totals(
        self, state: State, t: Array, context: Any, action: Array, reward: Array
    ) -> dict[str, Array]:
        """What the round adds to further running totals, such as a cost, from the state before it.

        Each is a number or a vector, and a result has it at every checkpoint under its name.
        """
        return {}

    def neighbour(self, first: Array, last: Array) -> "Environment":
        """The same, but with other people in these rounds: what the ledger compares it with.

        By default each reward r of those rounds becomes 1 − r. The bounds are traced, and may
        enclose no round.
        """
        return Flipped(self, first, last)

    def _traits(self) -> Traits:
        """A class that can do more extends this. Ask through `traits`."""
        names = "regret", "person", "silo"
        regret, people, silos = (getattr(type(self), x) is not vars(Environment)[x] for x in names)
        counts = None if people else 1, None if silos else 1
        return Traits(type(self).__name__, self, regret, math.nan if regret else 1, *counts)


def _forwarded(name: str) -> Any:
    @functools.wraps(getattr(Environment, name), updated=())
    def method(self: "Forwarding", *arguments: Any, **named: Any) -> Any:
        return getattr(self.environment, name)(*arguments, **named)

    return method


class Forwarding(Environment):
    """An environment that is made from another, and by default is just like it."""

    environment: Environment

    @property
    def support(self) -> Support:  # type: ignore[override]
        return self.environment.support

    init, context, shown, step = map(_forwarded, ("init", "context", "shown", "step"))
    expected, regret, totals = map(_forwarded, ("expected", "regret", "totals"))
    action_space, person, silo = map(_forwarded, ("action_space", "person", "silo"))

    def _traits(self) -> Traits:
        """A leap would pass over `step`, so a subclass must ask for the sums again."""
        return self.environment._traits().but(sums=None)


class Flipped(Forwarding):
    """In some rounds, rewards are mirrored. Feedback with more in it is also drawn afresh."""

    first: Array
    last: Array
    around: Any = 0.5

    def step(
        self, state: State, t: Array, context: Any, action: Array, stream: Stream
    ) -> tuple[State, Feedback]:
        def drawn(stream: Stream) -> tuple[State, Feedback]:
            after, fed = self.environment.step(state, t, context, action, stream.fresh())
            return after, Feedback.of(fed)

        after, fed = drawn(own := stream.take())
        seen = 1 if fed.counts is None else jnp.maximum(jnp.sum(fed.counts), 1)
        other = fed.replace(reward=2 * self.around * seen - fed.reward)
        if fed.counts is not None:
            other = other.replace(sums=2 * self.around * fed.counts - fed.sums)
        if fed.counts is not None or fed.details is not None:  # for every second person
            other = choose(self.person(t) % 2 == 0, drawn(own.rekeyed())[1], other)
        return after, choose((self.first <= t) & (t <= self.last), other, fed)

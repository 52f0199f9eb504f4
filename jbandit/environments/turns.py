"""People who return, and silos that take turns."""

from collections.abc import Callable
from typing import Any

from jax import Array

from jbandit.core.environment import Environment, Forwarding
from jbandit.core.rounds import first_round
from jbandit.core.traits import Traits, traits
from jbandit.environments.fixed import environment_of
from jbandit.environments.problem import Problem
from jbandit.environments.rewards import Prior, checked
from jbandit.environments.silos import OwnProblems
from jbandit.errors import InputError
from jbandit.limits import MAX_HORIZON, MAX_SILOS, whole_number
from jbandit.pytree import static

_SAYS = {"rounds": "whose each round is", "silos": "which silo holds each round"}
_TIMED = {"dynamic_regret", "external_regret"}


class InTurns(Forwarding):
    """Each person has so many rounds in a row, and each goes to the next of so many silos."""

    rounds: int = static(default=1)
    silos: int = static(default=1)

    @classmethod
    def of(cls, model: Any, **counts: int) -> "InTurns":
        inner, (name,) = environment_of(model), counts
        if vars(traits(inner))[name] != 1:
            raise InputError(f"this problem says already {_SAYS[name]}")
        if name == "silos" and first_round(inner).totals.keys() & _TIMED:
            raise InputError("a silo's regret needs steady means, and not a table or changing ones")
        turns = inner if isinstance(inner, InTurns) else cls(inner, names=model.names)
        if isinstance(own := turns.environment, OwnProblems):
            own = own.replace(rounds=counts.get("rounds", own.rounds))
        return turns.replace(environment=own, **counts)

    def person(self, t: Array) -> Array:
        return self.environment.person(t) if self.rounds == 1 else (t - 1) // self.rounds + 1

    def silo(self, t: Array) -> Array:
        return self.environment.silo(t) if self.silos == 1 else (self.person(t) - 1) % self.silos

    def neighbour(self, first: Array, last: Array) -> Environment:
        return self.environment.neighbour(first, last)

    def _traits(self) -> Traits:
        has = traits(self.environment)
        has = has if self.rounds == 1 else has.but(rounds=self.rounds)
        return has if self.silos == 1 else has.but(silos=self.silos, sums=None)


class Reshaped(Problem):
    """A problem whose every environment is made from another problem's."""

    def __init__(self, given: Any, change: Callable[[Any], Environment]) -> None:
        problem = given if isinstance(given, Problem) else Problem(given)
        model, example = problem.rewards, change(problem.example)
        drawn = isinstance(model, Prior) and Prior(lambda rng: change(checked(model.sample(rng))))
        changed = {"rewards": drawn or example, "example": example, "environment": example}
        self.assign(**vars(problem) | changed)


class Returning(Reshaped):
    """Any problem, in which each person plays so many rounds in a row.

    The rounds are drawn as before. What changes is the guarantee, which must hide a whole person.

    Examples:
        >>> import jbandit as jb
        >>> problem = Returning(jb.Bernoulli([0.7, 0.5]), rounds=10)
        >>> jb.simulate(jb.DPKLUCB(1), problem, horizon=1000).summary().guarantee[0]
        'global ε = 10'
    """

    def __init__(self, problem: Any, rounds: int) -> None:
        rounds = whole_number("a person's rounds", rounds, 1, MAX_HORIZON)
        super().__init__(problem, lambda model: InTurns.of(model, rounds=rounds))


class Silos(Reshaped):
    """Silos that take turns, a person each. A result then has `regret_by_silo`.

    A `Federated` policy plays a copy in each silo. Any other plays as one learner that sees all.

    Args:
        problem: the one that all of them have, or a list with a problem for each.
        silos: their number, if they have one problem.

    Examples:
        >>> import jbandit as jb
        >>> problem = Silos([jb.Bernoulli([1, 0]), jb.Bernoulli([0.5, 0])])
        >>> result = jb.simulate(jb.EqualAllocation(), problem, horizon=100)
        >>> result["equal-allocation"].regret_by_silo.dims
        ('run', 'round', 'silo')
    """

    def __init__(self, problem: Any, silos: int | None = None) -> None:
        if isinstance(problem, list | tuple):
            if silos not in (None, len(problem)):
                raise InputError(f"there are {len(problem)} problems for {silos} silos")
            silos = whole_number("the number of silos", len(problem), 1, MAX_SILOS)
            problem = OwnProblems.of([x if isinstance(x, Problem) else Problem(x) for x in problem])
        count = whole_number("the number of silos", silos, 1, MAX_SILOS)
        super().__init__(problem, lambda model: InTurns.of(model, silos=count))

"""A problem is rewards plus feedback."""

from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from jbandit.core.environment import Environment, Forwarding
from jbandit.core.plan import State
from jbandit.core.policy import Policy, abilities, with_inner
from jbandit.core.rounds import first_round
from jbandit.core.setting import Graph, Partition, Setting, form_of
from jbandit.core.spaces import OneArm
from jbandit.core.traits import traits
from jbandit.environments.arms import check_arms, partition
from jbandit.environments.census import Census, census
from jbandit.environments.fixed import environment_of
from jbandit.environments.rewards import (
    Bernoulli,
    Model,
    Prior,
    Rewards,
    Source,
    checked,
    source_of,
)
from jbandit.errors import InputError
from jbandit.limits import MAX_ARMS, at_most, whole_number
from jbandit.random.streams import Stream

_WAY_TO_GIVE = {
    "full": "full information (full_information=True, or --full-information)",
    "graph": "a feedback graph (graph= or cliques=, or --graph or --cliques)",
    "groups": "arms in groups (groups=, or --groups)",
}


class Problem(Forwarding):
    """An environment, and what a pull shows. By default it shows the pulled arm's reward alone.

    Args:
        rewards: a reward model for fixed arms, an `Environment`, or a `Prior` over either.
        graph: a networkx graph or an adjacency matrix. A pull also shows the neighbours' rewards.
            Nodes match arms by name; unnamed arms match nodes 0 to K − 1 or 1 to K.
        cliques: a graph of disjoint cliques, as sizes in the order of the arms or lists of arms.
        groups: the groups of a bi-level problem, likewise, or a mapping that names them.
        full_information: a pull shows every arm's reward.

    A policy sees only the feedback that it declares, so every problem suits a bandit policy.

    Examples:
        >>> Problem(Bernoulli([0.9, 0.5, 0.4]), cliques=[2, 1])
        <Problem: 3 Bernoulli arms, graph feedback>
    """

    feedback: str
    _by_run: bool
    if TYPE_CHECKING:  # these are for the host, and no part of the pytree
        rewards: Model | Prior
        example: Any  # the model itself, or one draw from the prior to stand for the rest
        graph: Graph | None
        groups: Partition | None
        group_names: tuple[str, ...]
        sources: list[Source]  # what was read from files

    def __init__(
        self,
        rewards: Model | Prior,
        *,
        graph: Any = None,
        cliques: Any = None,
        groups: Any = None,
        full_information: bool = False,
    ) -> None:
        if isinstance(rewards, Problem):
            raise InputError("expected rewards or an environment, and this is a Problem already")
        model = rewards if isinstance(rewards, Prior) else checked(rewards)
        example = model.for_run(0, 0) if isinstance(model, Prior) else model
        if groups is None and isinstance(example, Bernoulli):
            groups = dict(vars(example).get("groups", ())) or None
        given = {
            "graph": graph is not None,
            "cliques": cliques is not None,
            "groups": groups is not None,
            "full": full_information,
        }
        kinds = [kind for kind in given if given[kind]] or ["bandit"]
        if len(kinds) > 1:
            raise InputError(f"a problem has one kind of feedback, not {' and '.join(kinds)}")
        environment = environment_of(example)
        space = (
            OneArm(len(example.means))
            if isinstance(example, Rewards)
            else first_round(example).space
        )
        if kinds != ["bandit"] and not isinstance(space, OneArm):
            raise InputError(f"{kinds[0]} feedback is for actions that are one arm")
        check_arms(arms := space.arms, names := example.names)
        sources = [source for source in map(source_of, (rewards, graph)) if source]
        if graph is not None:
            from jbandit.environments.graphs import graph_over  # SciPy is slow to import

            graph, names = graph_over(graph, names, arms)
        names, group_names = names or tuple(map(str, range(arms))), tuple[str, ...]()
        if cliques is not None:
            from jbandit.environments.graphs import graph_of_cliques

            graph = graph_of_cliques(partition("clique", cliques, names)[0])
        if groups is not None:
            group_of, group_names = partition("group", groups, names)
            groups = Partition.of(group_of)
        self.assign(environment=environment, names=names, rewards=model, example=example)
        self.assign(feedback=kinds[0].replace("cliques", "graph"), sources=sources, graph=graph)
        self.assign(groups=groups, group_names=group_names, _by_run=isinstance(model, Prior))

    def init(self, stream: Stream) -> State:
        if self._by_run:
            raise InputError("a problem with a Prior cannot be a part of another environment")
        return self.environment.init(stream)

    def __repr__(self) -> str:
        return f"<Problem: {self.arms} {traits(self).label} arms, {self.feedback} feedback>"

    @property
    def arms(self) -> int:
        return len(self.names)

    def census(self, horizon: int) -> Census:
        """The most rounds of one person, and the number of silos."""
        if not self._by_run:
            return census(self, horizon)
        found: list[Census] = []  # with a prior's arrays traced, so that neither can rest on them
        jax.eval_shape(lambda drawn: found.append(census(drawn, horizon)), self.environment)
        return found[0]

    def setting_for(self, policy: Policy, horizon: int) -> Setting:
        """What this policy may know. A policy that needs other feedback is refused."""
        if policy.feedback not in ("bandit", *_WAY_TO_GIVE):
            raise InputError(f"{policy.name} declares an unknown feedback: {policy.feedback!r}")
        if policy.feedback not in ("bandit", self.feedback):
            raise InputError(
                f"{policy.name} needs {_WAY_TO_GIVE[policy.feedback]}, "
                f"but the problem has {self.feedback} feedback"
            )
        can, first = abilities(policy), first_round(self.environment)
        _check_fit(policy, self.action_space() or first.space)
        setting = Setting(
            self.names,
            np.int64(horizon),
            features=traits(self).arm_features if can.sees_features else None,
            context_form=form_of(first.shown) if can.sees_context or can.sees_features else None,
            details_form=form_of(first.details),
            silos=self.census(horizon).silos,
            _space=None if isinstance(first.space, OneArm) else self.action_space(),
        )
        if policy.feedback != "bandit":
            setting = setting.replace(graph=self.graph, groups=self.groups)
        return policy.prepare(setting)


def _check_fit(policy: Policy, space: Any) -> None:
    can, label = abilities(policy), policy.label
    if not isinstance(space, can.spaces) or (can.reasons and not isinstance(space, OneArm)):
        kinds = " or ".join(kind.__name__ for kind in ((OneArm,) if can.reasons else can.spaces))
        own = ". Your policy lists the kinds that it takes in action_spaces" * (not can.built_in)
        raise InputError(
            f"{label} takes actions of {kinds or 'no kind'}, but this problem's are {space}; "
            f"{space.played_by}{own}"
        )
    outer, *inner = (abilities(one).federated for one in with_inner(policy))
    if any(inner) or (outer and can.reasons):
        raise InputError(f"{label}: a federated policy cannot be wrapped, and cannot stop")


def as_problem(given: object) -> Problem:
    if not isinstance(given, Environment):
        example = "Problem(Bernoulli([0.5, 0.4]))"
        raise InputError(f"expected a Problem, as in {example}, or an Environment: {given!r:.60}")
    return given if isinstance(given, Problem) else Problem(given)


def problem_without_means(
    policy: Policy, arms: Any, graph: Any, cliques: Any, groups: Any
) -> Problem:
    """Arms and feedback alone, for callers that bring the rewards. `arms` is a count or names."""
    names = at_most(MAX_ARMS, "arms", arms) if np.iterable(arms) else None
    count = (
        len(names) if names is not None else whole_number("the number of arms", arms, 1, MAX_ARMS)
    )
    return Problem(
        Bernoulli(np.zeros(count), names=names),
        graph=graph,
        cliques=cliques,
        groups=groups,
        full_information=policy.feedback == "full",
    )

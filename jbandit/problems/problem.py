"""A problem is rewards plus feedback."""

from typing import Any

import numpy as np

from jbandit.core.errors import InputError
from jbandit.core.limits import MAX_ARMS, at_most, whole_number
from jbandit.core.protocol import Policy
from jbandit.core.setting import Graph, Partition, Setting
from jbandit.problems.arms import partition
from jbandit.problems.rewards import Bernoulli, Prior, Rewards, checked
from jbandit.problems.source import source_of

_WAY_TO_GIVE = {
    "full": "full information (full_information=True, or --full-information)",
    "graph": "a feedback graph (graph= or cliques=, or --graph or --cliques)",
    "groups": "arms in groups (groups=, or --groups)",
}


class Problem:
    """Rewards, and what a pull shows. By default it shows the pulled arm's reward alone.

    Args:
        rewards: a reward model, or a `Prior` over them.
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

    def __init__(
        self,
        rewards: Rewards | Prior,
        *,
        graph: Any = None,
        cliques: Any = None,
        groups: Any = None,
        full_information: bool = False,
    ) -> None:
        self.rewards = rewards if isinstance(rewards, Prior) else checked(rewards)
        # The model itself, or one draw from the prior to stand for the rest.
        self.example = (
            self.rewards.for_run(0, 0) if isinstance(self.rewards, Prior) else self.rewards
        )
        if groups is None:
            groups = dict(vars(self.example).get("groups", ())) or None
        given = {
            "graph": graph is not None,
            "cliques": cliques is not None,
            "groups": groups is not None,
            "full": full_information,
        }
        kinds = [kind for kind in given if given[kind]] or ["bandit"]
        if len(kinds) > 1:
            raise InputError(f"a problem has one kind of feedback, not {' and '.join(kinds)}")
        self.feedback = kinds[0].replace("cliques", "graph")

        # What was read from files, if anything was.
        self.sources = [source for source in map(source_of, (rewards, graph)) if source]

        arms, names = len(self.example.means), self.example.names
        self.graph: Graph | None = None
        if graph is not None:
            from jbandit.problems.graphs import graph_over  # SciPy is slow to import

            self.graph, names = graph_over(graph, names, arms)
        self.names = names or tuple(map(str, range(arms)))
        if cliques is not None:
            from jbandit.problems.graphs import graph_of_cliques

            self.graph = graph_of_cliques(partition("clique", cliques, self.names)[0])
        self.groups: Partition | None = None
        self.group_names: tuple[str, ...] = ()
        if groups is not None:
            group_of, self.group_names = partition("group", groups, self.names)
            self.groups = Partition.of(group_of)

    def __repr__(self) -> str:
        kind = type(self.example).__name__
        return f"<Problem: {self.arms} {kind} arms, {self.feedback} feedback>"

    @property
    def arms(self) -> int:
        return len(self.names)

    def setting_for(self, policy: Policy, horizon: int) -> Setting:
        """What this policy may know. A policy that needs other feedback is refused."""
        if policy.feedback not in ("bandit", *_WAY_TO_GIVE):
            raise InputError(f"{policy.name} declares an unknown feedback: {policy.feedback!r}")
        if policy.feedback not in ("bandit", self.feedback):
            raise InputError(
                f"{policy.name} needs {_WAY_TO_GIVE[policy.feedback]}, "
                f"but the problem has {self.feedback} feedback"
            )
        setting = Setting(self.names, np.int64(horizon))
        if policy.feedback != "bandit":
            setting = setting.replace(graph=self.graph, groups=self.groups)
        return policy.prepare(setting)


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

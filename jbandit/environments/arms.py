"""Reading the arms' names, numbers, groups and cliques from what a user typed."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from jbandit._jax.settings import is_traced
from jbandit.core.parameters import Named, PerArm, as_numbers
from jbandit.core.setting import Graph, Partition, Support
from jbandit.errors import InputError, listing
from jbandit.limits import MAX_ARMS, whole_number

NO_NAME = {"", "NA", "N/A", "n/a", "<NA>", "nan", "NaN", "NULL", "?", ".", "-", "–", "—"}
NO_NAME |= {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}  # Excel's errors


def split_names(values: Any, names: Iterable[Any] | None) -> tuple[Any, tuple[str, ...]]:
    """Separate a mapping or a pandas Series into values and names. A plain list has no names."""
    if isinstance(values, Named):
        pairs = list(values.items())
        names = [name for name, _ in pairs] if names is None else names
        values = [value for _, value in pairs]
    text = () if names is None else tuple(map(str, names))
    if repeated := [name for name, count in Counter(text).items() if count > 1]:
        raise InputError(f"two arms are named {repeated[0]!r}")
    return values, text


def beside_means(values: Any, names: tuple[str, ...], arms: int) -> Any:
    """Further numbers about the arms, in the order of their means even if these come by name."""
    if not isinstance(values, Named):
        return values
    return PerArm(dict(values.items())).over(names or tuple(map(str, range(arms))))


def check_arms(count: int, names: tuple[str, ...]) -> None:
    if count == 0:
        raise InputError("there are no arms: give at least one")
    whole_number("the number of arms", count, 1, MAX_ARMS)
    if names and len(names) != count:
        raise InputError(f"there are {len(names)} names for {count} arms")


def check_means(means: np.ndarray, names: tuple[str, ...], support: Support = Support.UNIT) -> None:
    check_arms(len(means), names)
    if is_traced(means):
        return  # `rollout` reports bad ones in `valid`
    unbounded = support is Support.UNBOUNDED
    fine = np.isfinite(means) if unbounded else (means >= 0) & (means <= 1)
    if (outside := np.flatnonzero(~fine)).size:
        arm = repr(names[outside[0]]) if names else outside[0]
        rule = "be finite" if unbounded else "lie in [0, 1]"
        raise InputError(f"a mean must {rule}, but arm {arm} has {means[outside[0]]:g}")


def rescaled(rewards: np.ndarray, reward_range: tuple[float, float] | None) -> np.ndarray:
    """Map rewards from their stated range onto [0, 1], which every privacy proof assumes."""
    low, high = checked_range(reward_range)
    if np.isnan(rewards).any():
        raise InputError("a reward is missing (NaN)")
    if (outside := rewards[(rewards < low) | (rewards > high)]).size:
        advice = "" if reward_range else "; state their range with reward_range=(low, high)"
        raise InputError(f"rewards must lie in [{low:g}, {high:g}], not {outside[0]:g}{advice}")
    return (rewards - low) / (high - low)


def checked_range(reward_range: tuple[float, float] | None) -> tuple[float, float]:
    ends = as_numbers("the reward range", (0, 1) if reward_range is None else reward_range)
    if len(ends) != 2 or not -np.inf < ends[0] < ends[1] < np.inf:
        raise InputError(f"the reward range must be two finite numbers, low first: {reward_range}")
    return float(ends[0]), float(ends[1])


def split_groups(values: Any) -> tuple[Any, dict[str, int] | None]:
    """Flatten nested means, and return the groups' sizes by name; None if they are not nested."""
    if isinstance(values, Mapping):
        groups = dict(values)
    elif isinstance(values, list | tuple | np.ndarray) and np.iterable(values):
        groups = dict(enumerate(values))
    else:
        return values, None
    if not groups or not all(np.iterable(g) and not isinstance(g, str) for g in groups.values()):
        return values, None
    sizes = {str(name): len(group) for name, group in groups.items()}
    check_sizes("group", sizes)
    if not isinstance(values, Mapping) and not any(isinstance(g, Named) for g in groups.values()):
        return [mean for group in groups.values() for mean in group], sizes
    named = [
        pair
        for name, group in groups.items()
        for pair in (
            group.items()
            if isinstance(group, Named)
            else ((f"{name}.{place}", mean) for place, mean in enumerate(group))
        )
    ]
    means, names = split_names([mean for _, mean in named], [arm for arm, _ in named])
    return dict(zip(names, means, strict=True)), sizes


def check_sizes(kind: str, sizes: Mapping[str, int]) -> None:
    for name, size in sizes.items():
        if size == 0:
            raise InputError(f"{kind} {name!r} is empty: every {kind} needs an arm")
        whole_number(f"the size of {kind} {name!r}", size, 1, MAX_ARMS)


def partition(kind: str, given: Any, names: tuple[str, ...]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each arm's group or clique, and their names, from sizes or lists of arms, named or not."""
    if not np.iterable(given) or isinstance(given, str):
        raise InputError(f"{kind}s must be a list of sizes or of lists of arms, not {given!r}")
    pairs = given.items() if isinstance(given, Mapping) else enumerate(given)
    given = {str(name): entry for name, entry in pairs}
    if not all(np.iterable(entry) and not isinstance(entry, str) for entry in given.values()):
        check_sizes(kind, given)
        sizes = [int(size) for size in given.values()]
        if sum(sizes) != len(names):
            raise InputError(f"the {kind} sizes add up to {sum(sizes)}, not to {len(names)} arms")
        return np.repeat(np.arange(len(sizes)), sizes), tuple(given)
    check_sizes(kind, {name: len(entry) for name, entry in given.items()})
    position = {name: arm for arm, name in enumerate(names)}
    home = np.full(len(names), -1)
    for number, members in enumerate(given.values()):
        for member in map(str, members):
            if member not in position:
                raise InputError(f"a {kind} lists {member!r}, but the arms are {listing(names)}")
            if home[position[member]] >= 0:
                raise InputError(f"arm {member!r} is listed twice in the {kind}s")
            home[position[member]] = number
    if missing := [names[arm] for arm in np.flatnonzero(home < 0)]:
        raise InputError(f"every arm needs a {kind}, but none holds {listing(missing)}")
    return home, tuple(given)


def whole_name(name: str) -> str | None:
    """The whole number that a name such as 7, 7.0, 7E+00 or 1,147 spells; 007 stays as it is."""
    if name.isascii() and name.isdecimal():
        return name
    if re.fullmatch(r"[1-9]\d{0,2}([,\s]\d{3})+", name):
        return re.sub(r"\D", "", name)
    if re.fullmatch(r"\d{1,20}[.,]0{1,2}|\d(\.\d{1,20})?[eE]\+[01]\d?|\d{1,20}\.0+", name):
        number = Decimal(name.replace(",", "."))
        return str(int(number)) if number == int(number) else None
    return None


def clique_partition(graph: Graph, names: tuple[str, ...], given: Any = None) -> Partition:
    """The user's partition, checked against the graph, or else the greedy one."""
    if given is None:
        return Partition.of(_greedy(graph, names))
    cliques = Partition.of(partition("clique", given, names)[0])
    for arm, clique in enumerate(cliques.part):
        near = _neighbourhood(graph, arm)
        if np.count_nonzero(cliques.part[near] == clique) < cliques.sizes[clique]:
            stranger = np.setdiff1d(np.flatnonzero(cliques.part == clique), near)[0]
            raise InputError(
                f"arms {names[arm]!r} and {names[stranger]!r} share a clique, but not an edge"
            )
    return cliques


def _greedy(graph: Graph, names: tuple[str, ...]) -> np.ndarray:
    """Visit the arms by rising degree, ties by name, and put each in the first clique it fits."""

    def precedence(arm: int) -> tuple[int, float, str]:
        name = names[arm]
        return int(graph.sizes[arm]), int(name) if name.isdecimal() else np.inf, name

    clique_of = np.full(len(names), -1)
    sizes = np.zeros(len(names), int)
    opened = 0
    for arm in sorted(range(len(names)), key=precedence):
        near = clique_of[_neighbourhood(graph, arm)]
        cliques, neighbours = np.unique(near[near >= 0], return_counts=True)
        fitting = cliques[neighbours == sizes[cliques]]
        clique_of[arm] = fitting[0] if fitting.size else opened
        sizes[clique_of[arm]] += 1
        opened += not fitting.size
    return clique_of


def _neighbourhood(graph: Graph, arm: int) -> np.ndarray:
    return np.asarray(graph.members[graph.starts[arm] : graph.starts[arm] + graph.sizes[arm]])


def for_each_arm(what: str, given: Any, names: tuple[str, ...], means: Any, above: float) -> Any:
    """A parameter of a distribution, which may be given once for all the arms."""
    given = beside_means(given, names, len(means))
    values = as_numbers(what, given, min(np.ndim(given), 1), traceable=True)
    if values.ndim and len(values) != len(means):
        raise InputError(f"there are {len(values)} values of {what} for {len(means)} arms")
    if not is_traced(values) and not ((values > above) & (values < np.inf)).all():
        least = f"above {above:g}" if above else "positive"
        raise InputError(f"{what} must be {least} and finite, not {values}")
    return values * np.ones(len(means))


def is_no_name(name: str, others: Container[str] = ()) -> bool:
    """Whether a label stands for a missing one. Beside a plus, a minus is a name."""
    return name in NO_NAME and not (name == "-" and "+" in others)

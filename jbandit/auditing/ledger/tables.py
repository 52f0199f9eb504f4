"""Playing one table, and the neighbours of it that are worth trying."""

from typing import NamedTuple

import numpy as np

from jbandit.auditing.ledger.accounts import Accounts
from jbandit.auditing.ledger.replay import Replayer, Stretch
from jbandit.auditing.ledger.report import Neighbours, Witness
from jbandit.core.environment import Environment
from jbandit.core.setting import Setting
from jbandit.environments.census import schedule

MANY = (8, 5, 2, 1)  # the cliques or groups of a second count, or else that many arms
MOST_CALLS = 4096  # of the mechanisms in one run, while the horizon is sought

_PAIRS, _FEWEST_PAIRS = 16, 4  # on each table
_ROUNDS_IN_ALL = 2**19
_OUTPUTS = "pull", "index", "verdict", "time of a message", "message"


class Tried(NamedTuple):
    releases: int  # the number of names
    pairs: list[Neighbours]
    detour: Witness | None  # what is unexplained when every round changes
    unchanged: str | None  # what varies from round to round, and never between neighbours


def try_table(
    replayer: Replayer, setting: Setting, table: Environment, run: int, by_silo: bool
) -> Tried:
    def play(accounts: Accounts, *changed: int) -> Stretch:
        parts = zip(*replayer.play(setting, table, run, accounts, *changed), strict=True)
        return Stretch(*map(np.concatenate, parts))

    def replay(changed: np.ndarray, alone: bool) -> tuple[Stretch, Accounts, Witness | None]:
        other = play(second := Accounts(answers=accounts), changed[0] + 1, changed[-1] + 1, alone)
        hidden = np.isin(silos, silos[changed]) & by_silo
        clashes = accounts.clash, second.clash, _difference(original, other, hidden)
        return other, second, min(filter(None, clashes), default=None)

    def pair(person: int) -> Neighbours:
        own = np.flatnonzero(people == person)
        other, second, witness = replay(own, len(own) > 1)
        ours, theirs = (tuple(side.rewards[own[0]].tolist()) for side in (original, other))
        return Neighbours(
            int(own[0]) + 1, (ours, theirs), tuple(second.charges()), witness, len(own)
        )

    original, horizon = play(accounts := Accounts()), int(setting.horizon)
    people, silos = schedule(table, horizon)
    most = _PAIRS + setting.arms * (8 < setting.arms <= sum(MANY))
    calls = max(accounts.calls, len(accounts.entries) // 2, 1)
    count = min(most, _ROUNDS_IN_ALL // horizon, _PAIRS * MOST_CALLS // calls)
    arms = np.zeros(horizon) if setting._space else original.actions[:, 0]
    rounds = _odd_rounds(arms, max(count, _FEWEST_PAIRS))
    rounds += [1] * bool(setting.context_form)  # a counter spends all its budget on the first alone
    everyone, turns = np.unique(people, return_counts=True)
    chosen = {
        *people[np.array(rounds) - 1].tolist(),
        *everyone[[turns.argmax()]][: int(turns.max() > 1)].tolist(),
    }
    pairs = sorted(map(pair, chosen), key=lambda pair: pair.round)
    other, _, detour = replay(np.arange(horizon), False)
    private = {"some of the contexts": other.contexts, "some of the details": other.details}
    unchanged = (
        name for name, both in private.items() if not _all_change(both[other.actions[:, 0] != -1])
    )
    return Tried(len(accounts.entries), pairs, detour, next(unchanged, None))


def _all_change(both: np.ndarray) -> bool:
    """Whether each number that differs between rounds does so between neighbours."""
    theirs, ours = both.swapaxes(0, 1)
    return bool(((ours != theirs).any(axis=0) | (ours == ours[:1]).all(axis=0)).all())


def _odd_rounds(arms: np.ndarray, count: int) -> list[int]:
    """Early pulls, where trees are shallow and every clique has its turn, and then deeper ones."""
    arms = arms[arms >= 0]
    ordinal = [np.flatnonzero(arms == arm)[:4] + 1 for arm in np.unique(arms)]
    early = [int(rounds[n]) for n in (0, 1, 3) for rounds in ordinal if len(rounds) > n]
    one_arm = [int(t) for t in ordinal[0]]
    early = list(dict.fromkeys([*one_arm, *early]))[: count * 5 // 8 + 1]
    deep = np.geomspace(max(0.7 * len(arms), 1), len(early), count - len(early), endpoint=False)
    return sorted({*early, *deep.round().astype(int).tolist()})


def _difference(original: Stretch, other: Stretch, hidden: np.ndarray) -> Witness | None:
    """In the hidden rounds, the pull and the index are no outputs."""
    pairs = zip(original, other, _OUTPUTS, strict=False)
    same = np.column_stack([np.isclose(a, b, 1e-9, 1e-9, True).all(axis=1) for a, b, _ in pairs])
    same[hidden, :2] = True
    return next(((int(t) + 1, f"the {_OUTPUTS[n]} changes") for t, n in np.argwhere(~same)), None)

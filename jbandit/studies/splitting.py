"""Keeping the rows that a policy starts from apart from those that it is judged on."""

import numpy as np

from jbandit.core.policy import Policy, with_inner
from jbandit.errors import InputError
from jbandit.studies.logged import Logged
from jbandit.studies.warm import History, WarmStart


def apart(log: Logged, policy: Policy, share: float | None, seed: int) -> tuple[Logged, Policy]:
    """The rows to judge on, and the policy, which starts from a share of the others."""
    warm = next((one for one in with_inner(policy) if isinstance(one, WarmStart)), None)
    if share is not None and not 0 <= share < 1:
        raise InputError(f"start_from must be a share of the rows from 0 up to 1, not {share!r}")
    if share:
        rows = len(log.rewards)
        learnt = np.random.default_rng([seed, 2**32]).permutation(rows) < max(
            round(share * rows), 1
        )
        if learnt.sum() > rows - 2:
            raise InputError(f"start_from={share:g} leaves too few of {rows:,} rows to judge on")
        return log.take(~learnt), WarmStart.of(policy, History.of(log.take(learnt)))
    if warm is None or share == 0:
        return log, policy
    ours, theirs = _numbered(log, warm.history.log.on_arms(log.names))
    if warm is policy and np.array_equal(np.sort(ours), np.sort(theirs)):
        return apart(log, warm.policy, 0.5, seed)
    learnt = np.isin(ours, theirs)
    if learnt.any() and (len(np.unique(ours)) < len(ours) or learnt.sum() > len(ours) - 2):
        raise InputError(
            f"{learnt.sum():,} rows are just like some that {warm.policy.label} starts from, and "
            "those would flatter it. Give the plain policy, with start_from=0.5 to split this log; "
            "or, if they are other people's rows, say start_from=0"
        )
    return log.take(~learnt), policy


def _numbered(*logs: Logged) -> list[np.ndarray]:
    """A number for each row, which equal rows share. Contexts count if both logs have them."""
    contexts = [x.contexts.reshape(len(x.rewards), -1) for x in logs if x.contexts is not None]
    tables = [np.column_stack([log.actions, log.rewards]) for log in logs]
    if len(contexts) == len(logs) and len({rows.shape[1] for rows in contexts}) == 1:
        tables = list(map(np.hstack, zip(tables, contexts, strict=True)))
    rows = np.concatenate(tables).astype(np.float32)  # as a file may have lost some digits
    return np.split(np.unique(rows, axis=0, return_inverse=True)[1].ravel(), [len(tables[0])])

"""What the two leaderboards share: the entrants, and playing each as often as its speed allows."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

import jbandit as jb


def published_bandits(epsilon: list[float], growths: list[float]) -> dict[str, jb.Policy]:
    """Each has its published constants. Where the batches' growth is free, these are tried."""
    kinds: list[Any] = [jb.AnytimeLazyUCB, jb.HybridUCB, jb.DPSE, jb.AdaPUCB, jb.AdaPKLUCB]
    policies = [kind(epsilon) for kind in (*kinds, jb.LazyDPTS, jb.DPTS)]
    policies += [jb.DPKLUCB(epsilon, growth=growths), jb.DPIMED(epsilon, growth=growths)]
    return {policy.label: policy for policy in policies}


def standings(
    policies: Mapping[str, jb.Policy], problem: jb.Problem, horizon: int, runs: tuple[int, int, int]
) -> pd.DataFrame:
    """Final regret. `runs` are for a policy with a plan, one that leaps without, and the rest."""
    request: dict[str, Any] = {"horizon": horizon, "seed": 2026, "checkpoints": []}
    planned = {label: policy for label, policy in policies.items() if policy.leaps()}
    frames = list(_rows(jb.simulate(planned, problem, runs=runs[0], **request)))
    if others := {label: policy for label, policy in policies.items() if label not in planned}:
        first = jb.simulate(others, problem, runs=runs[2], **request)
        for frame in _rows(first):
            label, leaps = frame.policy[0], frame.engine == "leap"
            frames.append(frame[~leaps])
            if leaps.any():
                policy = others[label].replace(epsilon=list(frame.epsilon[leaps]))
                frames += _rows(
                    jb.simulate({label: policy}, problem, runs=runs[1], engine="leap", **request)
                )
    return pd.concat(frames, ignore_index=True)


def _rows(result: jb.Result) -> Iterator[pd.DataFrame]:
    for label, data in result.items():
        frame = result.sel(policy=label).summary()
        tail = data.regret.quantile(0.999, "run").values.ravel()
        yield frame.assign(q999=tail if data.sizes["run"] >= 1000 else np.nan)


def at_best_setting(table: pd.DataFrame, cell: list[str]) -> pd.DataFrame:
    """Give each policy, with hindsight, the setting that had the lowest mean in each cell."""
    return table.loc[table.groupby([*cell, "policy"], sort=False)["mean"].idxmin()]


def geometric_mean(values: Any) -> float:
    return float(np.exp(np.log(values).mean()))

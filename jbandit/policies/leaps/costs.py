"""Rough counts of the pulls that a run spends on worse arms, which set its number of plans."""

import numpy as np

from jbandit.core.setting import Setting


def rivals(means: np.ndarray) -> np.ndarray:
    """Which arms are not the first of the best."""
    return np.arange(len(means)) != means.argmax()


def exploration(evidence: np.ndarray, means: np.ndarray, setting: Setting) -> float:
    """The pulls of worse arms, if each needs ln T over its `evidence` observations."""
    pulls = np.log(setting.horizon + 1.0) / np.maximum(evidence, 1e-30) * rivals(means)
    shared_by = setting.graph.sizes if setting.graph else 1
    return float(max((pulls / shared_by).sum(), pulls.max())) + setting.arms

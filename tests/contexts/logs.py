"""Logs whose truth is known: three arms that pay by two features, and not linearly."""

import numpy as np
from scipy import special

SLOPES = np.array([[1.5, -1.0, 0.0], [0.0, 1.0, -1.5]])


def means(contexts):
    return special.expit(contexts @ SLOPES - 0.5 * contexts[:, :1] ** 2)


def target(contexts):
    return special.softmax(3 * contexts @ SLOPES, axis=1)


def made_log(rows, seed, floor=0.15):
    """The log's own policy prefers the wrong arms. NumPy keeps these draws from changing."""
    rng = np.random.RandomState(seed)
    contexts = rng.normal(size=(rows, 2))
    logging = floor + (1 - 3 * floor) * special.softmax(-contexts @ SLOPES, axis=1)
    actions = (logging.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1)
    rewards = 1.0 * (rng.random(rows) < means(contexts)[range(rows), actions])
    chances = logging[range(rows), actions]
    return {"contexts": contexts, "actions": actions, "rewards": rewards, "chances": chances}

"""Rules for bi-level bandits. `w.groups` lists each group's arms."""

import itertools
from math import inf, log, sqrt

from tests.transcriptions.bandits import epoch, epoch_length
from tests.transcriptions.world import rule


def after_epoch(w, group, arms, sums, r, epsilon):
    """A group's remaining arms, and the learner's upper and lower bounds on it."""
    length, width, p, a = epoch_length(w, r), 2**-r, 3 / (epsilon * 4**r), len(arms)
    mean = {i: (sums[i] + w.laplace(2 / epsilon, r, i)) / length for i in arms}
    kept = [i for i in arms if not mean[i] + width + p < max(mean.values()) - width - p]
    theta = (sum(sums[i] for i in arms) + w.laplace(2 / epsilon, r, w.K + group)) / (a * length)
    return kept, theta + 16 * width + 16 * p + p / a, theta - 8 * width - p / a


@rule("two-level-elimination", "dp-two-level-elimination")
def two_level_elimination(w, epsilon=inf):
    alive = dict(enumerate(w.groups))
    for r in itertools.count(1):
        sums = yield from epoch(w, [i for arms in alive.values() for i in arms], epoch_length(w, r))
        news = {g: after_epoch(w, g, arms, sums, r, epsilon) for g, arms in alive.items()}
        bar = max(lower for _, _, lower in news.values())
        alive = {g: kept for g, (kept, upper, _) in news.items() if not upper < bar}


@rule("two-level-ucb")
def two_level_ucb(w, epsilon):
    alive, lots = list(w.groups), w.group_lots()
    r, index = [0] * len(alive), [inf] * len(alive)
    while True:
        g = w.best(index.__getitem__, lots=lots)
        r[g] += 1
        sums = yield from epoch(w, alive[g], epoch_length(w, r[g]))
        alive[g], index[g], _ = after_epoch(w, g, alive[g], sums, r[g], epsilon)


@rule("nested-ucb")
def nested_ucb(w):
    def index(rewards, t):
        return sum(rewards) / len(rewards) + sqrt(2 * log(t) / len(rewards)) if rewards else inf

    by_group, by_arm, lots = [[] for _ in w.groups], [[] for _ in w.arms], w.group_lots()
    while True:
        g = w.best(lambda g: index(by_group[g], w.t), lots=lots)
        arm = w.best(lambda i, g=g: index(by_arm[i], len(by_group[g]) + 1), w.groups[g])
        reward = (yield from w.pull(arm))[arm]
        by_group[g].append(reward)
        by_arm[arm].append(reward)

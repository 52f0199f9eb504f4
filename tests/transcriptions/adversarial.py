"""Rules for changing and adversarial rewards, and the baselines beside them."""

import itertools
import math
from math import inf, log, sqrt

from scipy import optimize

from tests.transcriptions.bandits import by_index
from tests.transcriptions.world import rule


@rule("equal-allocation")
def equal_allocation(w):
    for arm in itertools.cycle(w.in_order(w.arms)):
        yield from w.pull(arm)


@rule("moss")
def moss(w):
    return by_index(
        w, lambda j, n, s: s[j] / n[j] + sqrt(max(0, log(w.horizon / w.K / n[j])) / n[j])
    )


@rule("gaussian-ts")
def gaussian_ts(w):
    return by_index(w, lambda j, n, s: s[j] / n[j] + w.normals(w.K)[j] / sqrt(n[j]))


@rule("discounted-ucb")
def discounted_ucb(w):
    discount, n, s = 1 - 1 / (4 * sqrt(w.horizon)), [0.0] * w.K, [0.0] * w.K

    def index(j):
        return s[j] / n[j] + 2 * sqrt(0.6 * log(sum(n)) / n[j]) if n[j] else inf

    while True:
        arm = w.best(index)
        reward = (yield from w.pull(arm))[arm]
        n = [discount * n[j] + (j == arm) for j in w.arms]
        s = [discount * s[j] + (j == arm) * reward for j in w.arms]


@rule("exp3")
def exp3(w, shown=lambda reward: reward):
    gamma, weights = min(1, sqrt(w.K * log(w.K) / ((math.e - 1) * w.horizon))), [1.0] * w.K
    while True:
        p = [(1 - gamma) * weight / sum(weights) + gamma / w.K for weight in weights]
        arm = w.draw(p)
        reward = shown((yield from w.pull(arm))[arm])
        weights[arm] *= math.exp(gamma * reward / (p[arm] * w.K))


@rule("dp-exp3-lap")
def dp_exp3_lap(w, epsilon):
    def shown(reward):
        report, b = reward + w.laplace(1 / epsilon, 0, w.t - 1), log(w.horizon) / epsilon
        return (report + b) / (2 * b + 1) if -b <= report <= 1 + b else 0

    return exp3(w, shown)


@rule("tsallis-inf")
def tsallis_inf(w):
    losses = [0.0] * w.K

    def chances(x):
        return [4 / (2 / sqrt(w.t) * (loss - x)) ** 2 for loss in losses]

    while True:
        ends = min(losses) - 2 * sqrt(w.K * w.t), min(losses) - sqrt(w.t) / 2
        p = chances(optimize.brentq(lambda x: sum(chances(x)) - 1, *ends))
        arm = w.draw(p)
        losses[arm] += (1 - (yield from w.pull(arm))[arm]) / p[arm]

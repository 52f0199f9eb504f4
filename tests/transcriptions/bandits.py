"""Rules without privacy, and their locally private forms."""

import functools
import math
from math import inf, log, log2, sqrt

from tests.transcriptions.world import RULES, highest, kl, rule


def by_index(w, index, shown=None, report=None, redirect=None):
    n, s = [0] * w.K, [0.0] * w.K
    while True:
        arm = w.best(lambda j: index(j, n, s) if n[j] else inf)
        if redirect and n[arm]:
            arm = redirect(arm, n, s)
        row = yield from w.pull(arm)
        for j in shown(arm) if shown else [arm]:
            n[j] += 1
            s[j] += report(row[j]) if report else row[j]


@rule("ucb1")
def ucb1(w, **more):
    return by_index(w, lambda j, n, s: s[j] / n[j] + sqrt(2 * log(w.t) / n[j]), **more)


@rule("kl-ucb")
def kl_ucb(w, **more):
    def index(j, n, s):
        return highest(lambda q: n[j] * kl(s[j] / n[j], q) <= log(w.t), s[j] / n[j])

    return by_index(w, index, **more)


@rule("imed")
def imed(w):
    def index(j, n, s):
        top = max(s[i] / n[i] for i in w.arms if n[i])
        return -(n[j] * kl(s[j] / n[j], top) + log(n[j]))

    return by_index(w, index)


@rule("ftl")
def ftl(w):
    return by_index(w, lambda j, n, s: s[j], shown=lambda arm: w.arms)


@rule("thompson")
def thompson(w, shown=None, report=None, redirect=None):
    n, s = [0] * w.K, [0] * w.K
    while True:
        draws = w.betas([s[j] + 1 for j in w.arms], [n[j] - s[j] + 1 for j in w.arms])
        arm = w.best(draws.__getitem__)
        arm = redirect(arm, n, s) if redirect else arm
        row = yield from w.pull(arm)
        coins = w.coins()
        for j in shown(arm) if shown else [arm]:
            n[j] += 1
            s[j] += coins[j] < (report(row[j]) if report else row[j])


def epoch(w, arms, length):
    """Pull the arms in turn, and return their sums."""
    sums, lineup = dict.fromkeys(arms, 0.0), w.in_order(arms)
    for _ in range(length):
        for j in lineup:
            sums[j] += (yield from w.pull(j))[j]
    return sums


def epoch_length(w, r):
    return math.ceil(2 * log2(w.K * w.horizon) * 4**r)


@rule("elimination")
def elimination(w):
    alive = list(w.arms)
    for r in range(1, 99):
        length = epoch_length(w, r)
        sums = yield from epoch(w, alive, length)
        top = max(sums.values()) / length
        alive = [j for j in alive if not sums[j] / length + 2**-r < top - 2**-r]


@rule("gradient")
def gradient(w, learning_rate=0.1):
    h, rewards = [0.0] * w.K, []
    while True:
        # The highest preference plus Gumbel noise is a draw from the softmax.
        noisy = [x - log(-log(u)) for x, u in zip(h, w.uniforms(), strict=True)]
        arm = w.best(noisy.__getitem__)
        reward = (yield from w.pull(arm))[arm]
        baseline = sum(rewards) / len(rewards) if rewards else 0
        p = [math.exp(x) / sum(map(math.exp, h)) for x in h]
        h = [h[j] + learning_rate * (reward - baseline) * ((j == arm) - p[j]) for j in w.arms]
        rewards.append(reward)


def on_responses(learner, w, epsilon):
    def report(r):
        e = math.exp(epsilon)
        return w.private_coin(0, w.t - 1) < (r if e == inf else (r * e + 1 - r) / (1 + e))

    return learner(w, report=report)


for name, learner in {"ldp-ucb": ucb1, "ldp-ts": thompson, "ldp-kl-ucb": kl_ucb}.items():
    RULES[name] = functools.partial(on_responses, learner)


@rule("ldp-ucb-laplace")
def ldp_ucb_laplace(w, epsilon):
    def index(j, n, s):
        if min(n) <= 4 * log(w.t + 1):
            return -n[j]
        return s[j] / n[j] + sqrt(2 * log(w.t) / n[j]) + sqrt(32 * log(w.t) / n[j]) / epsilon

    return by_index(w, index, report=lambda r: r + w.laplace(1 / epsilon, 0, w.t - 1))

"""Globally private rules for bandits and full information."""

import itertools
import math
from math import inf, log, log2, sqrt

from tests.transcriptions.bandits import epoch
from tests.transcriptions.world import clip, d_epsilon, highest, kl, rule


def lazy(w, budget, choose, shown=lambda arm: [arm]):
    size, mean, block, number = [0] * w.K, [0.0] * w.K, [[] for _ in w.arms], [0] * w.K
    while True:
        arm = choose(mean, size)
        row = yield from w.pull(arm)
        for j in shown(arm):
            block[j].append(row[j])
            if len(block[j]) == 2 ** number[j]:
                size[j] = len(block[j])
                mean[j] = (sum(block[j]) + w.laplace(1 / budget[j], number[j], j)) / size[j]
                block[j], number[j] = [], number[j] + 1


def lazy_ucb(w, budget, **more):
    def choose(mean, size):
        def index(j):
            return mean[j] + sqrt(3 * log(w.t) / size[j]) + 3 * log(w.t) / (budget[j] * size[j])

        return w.best(lambda j: index(j) if size[j] else inf)

    return lazy(w, budget, choose, **more)


@rule("anytime-lazy-ucb")
def anytime_lazy_ucb(w, epsilon):
    return lazy_ucb(w, [epsilon] * w.K)


def posterior_choice(w, centre, n):
    m = [clip(centre(j)) if n[j] else 0 for j in w.arms]
    draws = w.betas([m[j] * n[j] + 1 for j in w.arms], [(1 - m[j]) * n[j] + 1 for j in w.arms])
    return w.best(lambda j: draws[j] if n[j] else inf)


@rule("lazy-dp-ts")
def lazy_dp_ts(w, epsilon):
    def choose(mean, size):
        return posterior_choice(w, lambda j: mean[j] + 3 * log2(w.t) / (epsilon * size[j]), size)

    return lazy(w, [epsilon] * w.K, choose)


def hybrid(w, epsilon, choose, as_printed=False):
    """Every node of every tree is kept, and read afresh through the digits of the count."""
    n, closed, mean = [0] * w.K, [0.0] * w.K, [0.0] * w.K
    r, block, nodes = [0] * w.K, [[] for _ in w.arms], [{} for _ in w.arms]
    while True:
        j = choose(mean, n)
        block[j].append((yield from w.pull(j))[j])
        n[j] += 1
        p = len(block[j])
        through_root = None
        if p == 2 ** r[j]:
            if as_printed and r[j]:
                through_root = (
                    closed[j] + sum(block[j]) + w.laplace(2 * r[j] / epsilon, n[j], w.K + j)
                )
            closed[j] += sum(block[j]) + w.laplace(2 / epsilon, n[j], j)
            r[j], block[j], nodes[j], p = r[j] + 1, [], {}, 0
        else:
            first = p - (p & -p)
            nodes[j][first, p] = sum(block[j][first:]) + w.laplace(2 * r[j] / epsilon, n[j], j)
        total, start = closed[j], 0
        for digit in reversed(range(r[j])):
            if p >> digit & 1:
                total, start = total + nodes[j][start, start + 2**digit], start + 2**digit
        mean[j] = (total if through_root is None else through_root) / n[j]


@rule("hybrid-ucb")
def hybrid_ucb(w, epsilon, as_printed=False):
    def choose(mean, n):
        def index(j):
            privacy = 6 * sqrt(8) * log2(w.t) * math.floor(log2(n[j] + 1)) / (epsilon * n[j])
            return mean[j] + sqrt(3 * log2(w.t) / n[j]) + privacy

        return w.best(lambda j: index(j) if n[j] else inf)

    return hybrid(w, epsilon, choose, as_printed)


@rule("dp-ts")
def dp_ts(w, epsilon):
    def choose(mean, n):
        def centre(j):
            return mean[j] + 6 * sqrt(8) * log2(n[j] + 1) * log2(w.t) / (epsilon * n[j])

        return posterior_choice(w, centre, n)

    return hybrid(w, epsilon, choose)


@rule("dp-se")
def dp_se(w, epsilon, risk=None):
    alive = list(w.arms)
    for e in itertools.count(1):
        a, b = (log(c * len(alive) * e**2 * (1 / risk if risk else w.horizon)) for c in (8, 4))
        length = math.ceil(max(32 * a / 4**-e, 8 * b / (epsilon * 2**-e)) + 1)
        sums = yield from epoch(w, alive, length)
        mean = {j: (sums[j] + w.laplace(1 / epsilon, e, j)) / length for j in alive}
        margin = 2 * sqrt(a / (2 * length)) + 2 * b / (length * epsilon)
        alive = [j for j in alive if not max(mean.values()) - mean[j] > margin]
        if risk and len(alive) == 1:
            return


def noisy_leader(w, scale):
    leader = w.best(lambda j: 0)
    for s in itertools.count():
        rows = []
        for _ in range(2**s):
            rows.append((yield from w.pull(leader)))
        noisy = [sum(row[j] for row in rows) + w.laplace(scale, s, j) for j in w.arms]
        leader = w.best(noisy.__getitem__)


@rule("ftnl")
def ftnl(w, epsilon, as_printed=False):
    return noisy_leader(w, (1 if as_printed else 2) / epsilon)


@rule("naive-ftnl")
def naive_ftnl(w, epsilon):
    return noisy_leader(w, w.K / epsilon)


def episodes(w, epsilon, length, index):
    """`history[j]` lists the length and noisy sum of each of arm j's episodes."""
    history = [[] for _ in w.arms]
    while True:
        j = w.best(lambda j: index(j, history) if history[j] else inf)
        n = length(history[j])
        total = (yield from epoch(w, [j], n))[j]
        history[j].append((n, total + w.laplace(1 / epsilon, len(history[j]), j)))


def adap(w, epsilon, alpha, index):
    def from_last(j, history):
        n, total = history[j][-1]
        return index(total / n, alpha * log(w.t) / n)

    return episodes(w, epsilon, lambda past: max(sum(n for n, _ in past), 1), from_last)


@rule("adap-ucb")
def adap_ucb(w, epsilon, alpha=3.1):
    return adap(w, epsilon, alpha, lambda mean, x: mean + sqrt(x / 2) + x / epsilon)


@rule("adap-klucb")
def adap_klucb(w, epsilon, alpha=3.1):
    def index(mean, x):
        p = clip(mean + x / epsilon)
        return highest(lambda q: kl(p, q) <= x, p)

    return adap(w, epsilon, alpha, index)


def pooled(past):
    n = sum(n for n, _ in past)
    return n, clip(sum(total for _, total in past) / n)


def batches(w, epsilon, index, first_batch=1, growth=2):
    return episodes(w, epsilon, lambda past: math.ceil(first_batch * growth ** len(past)), index)


@rule("dp-klucb")
def dp_klucb(w, epsilon, **sizes):
    def index(j, history):
        n, mean = pooled(history[j])
        return highest(lambda q: n * d_epsilon(mean, q, epsilon) <= log(w.t), mean)

    return batches(w, epsilon, index, **sizes)


@rule("dp-imed")
def dp_imed(w, epsilon, **sizes):
    def index(j, history):
        n, mean = pooled(history[j])
        top = max(pooled(past)[1] for past in history if past)
        return -(n * d_epsilon(mean, top, epsilon) + log(n))

    return batches(w, epsilon, index, **sizes)


@rule("adac-ucb")
def adac_ucb(w, rho, beta=1):
    pulls, size, mean, episode = [0] * w.K, [0] * w.K, [0.0] * w.K, [0] * w.K

    def index(j):
        return mean[j] + sqrt((1 / (2 * size[j]) + 1 / (rho * size[j] ** 2)) * beta * log(w.t))

    while True:
        j = w.best(lambda j: index(j) if size[j] else inf)
        size[j], total = max(pulls[j], 1), 0
        for _ in range(size[j]):
            total += (yield from w.pull(j))[j]
        noise = w.gaussian(sqrt(1 / (2 * rho)), episode[j], j)
        pulls[j], mean[j], episode[j] = (
            pulls[j] + size[j],
            (total + noise) / size[j],
            episode[j] + 1,
        )


@rule("paced-imed")
def paced_imed(w, epsilon, caution=1):
    n, k, total = [0] * w.K, [0] * w.K, [0.0] * w.K

    def mean(j):
        return clip((total[j] + 1) / (n[j] + 2))

    def gap_and_variance(j):
        return max(map(mean, w.arms)) - mean(j), 2 * k[j] / (epsilon * n[j]) ** 2

    def score(j):
        g, v = gap_and_variance(j)
        plain = n[j] * d_epsilon(mean(j), max(map(mean, w.arms)), epsilon)
        evidence = 1 / (1 / plain + v / g**2) / caution if plain else 0
        return evidence + log(1 + evidence) / 2 + log(n[j])

    while True:
        j = w.best(lambda j: -score(j) if n[j] else inf)
        length = max(1, math.ceil(8 / epsilon))
        if n[j]:
            g, v = gap_and_variance(j)
            length = math.ceil(max(n[j] / 10, 5 / (epsilon * (g + sqrt(1 / (4 * n[j]) + v)))))
        total[j] += (yield from epoch(w, [j], length))[j] + w.laplace(1 / epsilon, k[j], j)
        n[j], k[j] = n[j] + length, k[j] + 1


@rule("dp-robust-se")
def dp_robust_se(w, epsilon, order=2, moment=1):
    """In the form of Tao et al., whose B and err follow from R. Ours leave out R's rounding."""
    alive, v, u, capped = list(w.arms), order - 1, moment, min(epsilon, 1)
    for e in itertools.count(1):
        logs = log(4 * len(alive) * e**2 * w.horizon)
        size = u ** (1 / v) * 24 ** ((1 + v) / v) * logs / (capped * (2**-e) ** ((1 + v) / v))
        bound = (u * size * capped / logs) ** (1 / (1 + v))
        error = u ** (1 / (1 + v)) * (logs / (size * capped)) ** (v / (1 + v))
        length, sums = math.ceil(size + 1), dict.fromkeys(alive, 0.0)
        for _, j in itertools.product(range(length), w.in_order(alive)):
            reward = (yield from w.pull(j))[j]
            sums[j] += reward * (abs(reward) <= bound)
        mean = {j: (sums[j] + w.laplace(2 * bound / epsilon, e, j)) / length for j in alive}
        alive = [j for j in alive if not max(mean.values()) - mean[j] > 12 * error]


@rule("dist-dp-se")
def dist_dp_se(w, epsilon, risk=None, growth=2):
    alive = list(w.arms)
    for e in itertools.count(1):
        n, k = growth**e, len(alive) * e**2 / (risk or 1 / w.horizon)
        g, sums = math.ceil(min(epsilon * sqrt(n), 2**30)), dict.fromkeys(alive, 0)
        for _, j in itertools.product(range(n), w.in_order(alive)):
            whole, part = divmod((yield from w.pull(j))[j] * g, 1)
            sums[j] += int(whole) + (w.coins()[j] < part)
        room = math.ceil(g * log(2 * k) / epsilon)
        modulus = n * g + 2 * room + 1
        seen = {j: (sums[j] + w.discrete_laplace(g / epsilon, e, j)) % modulus for j in alive}
        mean = {j: (y - modulus * (y > n * g + room)) / (g * n) for j, y in seen.items()}
        width = sqrt(log(4 * k) / (2 * n)) + (sqrt(2 * log(2 * k)) + log(2 * k)) / (epsilon * n)
        alive = [j for j in alive if mean[j] + width >= max(mean.values()) - width]

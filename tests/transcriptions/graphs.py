"""Rules for feedback graphs. `w.neighbours[i]` includes i."""

import itertools
import math
from math import inf, log, log2, sqrt

from tests.transcriptions.bandits import by_index, thompson, ucb1
from tests.transcriptions.private import lazy_ucb
from tests.transcriptions.world import clip, d_epsilon, highest, rule


def best_neighbour(w):
    return lambda arm, n, s: w.best(lambda j: s[j] / n[j] if n[j] else 0, w.neighbours[arm])


@rule("ucb-n")
def ucb_n(w, **more):
    return ucb1(w, shown=w.neighbours.__getitem__, **more)


@rule("ucb-maxn")
def ucb_maxn(w):
    return ucb_n(w, redirect=best_neighbour(w))


@rule("ucb-ne")
def ucb_ne(w):
    def index(j, n, s):
        return s[j] / n[j] + sqrt(2 * log(len(w.neighbours[j]) ** 0.25 * w.t) / n[j])

    return by_index(w, index, shown=w.neighbours.__getitem__)


@rule("ts-n")
def ts_n(w, **more):
    return thompson(w, shown=w.neighbours.__getitem__, **more)


@rule("ts-maxn")
def ts_maxn(w):
    return ts_n(w, redirect=best_neighbour(w))


@rule("alpha-elimination")
def alpha_elimination(w):
    alive, width = list(w.arms), 1 / 4
    while True:
        sweeps = math.ceil(2 * log2(2 * w.K * w.horizon) / width**2)
        sums = dict.fromkeys(alive, 0.0)
        for _ in range(sweeps):
            unseen = set(alive)
            while unseen:
                arm = max(unseen, key=w.uniforms().__getitem__)
                row = yield from w.pull(arm)
                for j in unseen & set(w.neighbours[arm]):
                    sums[j] += row[j]
                    unseen.remove(j)
        alive = [j for j in alive if (max(sums.values()) - sums[j]) / sweeps <= 2 * width]
        width /= 2


@rule("lazy-ucb-n")
def lazy_ucb_n(w, epsilon, noise="neighbourhood"):
    crowd = [max(len(w.neighbours[i]) for i in w.neighbours[j]) for j in w.arms]
    budget = [epsilon / (w.K if noise == "arms" else crowd[j]) for j in w.arms]
    return lazy_ucb(w, budget, shown=w.neighbours.__getitem__)


def greedy_cliques(w):
    cliques = []
    for j in sorted(w.arms, key=lambda j: (len(w.neighbours[j]), j)):
        home = next((c for c in cliques if set(c) <= set(w.neighbours[j])), None)
        cliques.append([j]) if home is None else home.append(j)
    return [tuple(clique) for clique in cliques]


@rule("dp-ucb-n")
def dp_ucb_n(w, epsilon, as_printed=False):
    cliques = greedy_cliques(w)
    leader = {c: w.in_order(c)[0] for c in cliques}
    block, number, value = {c: [] for c in cliques}, dict.fromkeys(cliques, 0), {}

    def index(c):
        if not number[c]:
            return inf
        size, confidence = 2 ** (number[c] - 1), log2(len(c) * w.t)
        return value[c] + sqrt(3 * confidence / size) + 6 * confidence / (epsilon * size)

    while True:
        c = max(cliques, key=lambda c: (index(c), -w.lots[leader[c]]))
        block[c].append((yield from w.pull(leader[c])))
        if len(block[c]) == 2 ** number[c]:
            sums = {j: sum(row[j] for row in block[c]) for j in c}
            if as_printed:
                noisy = {j: sums[j] + w.laplace(2 / epsilon, number[c], j) for j in c}
                leader[c] = w.best(noisy.get, c)
                total = noisy[leader[c]]
            else:
                noisy = {j: sums[j] + w.laplace(4 / epsilon, number[c], w.K + j) for j in c}
                leader[c] = w.best(noisy.get, c)
                total = sums[leader[c]] + w.laplace(2 / epsilon, number[c], leader[c])
            value[c], block[c], number[c] = total / len(block[c]), [], number[c] + 1


@rule("dp-klucb-n")
def dp_klucb_n(w, epsilon):
    size, host, winner = [1] * w.K, list(w.arms), [None] * w.K
    solo, shared = ([[0, 0.0] for _ in w.arms] for _ in range(2))

    def index(j):
        tallies = [(*solo[j], epsilon), (*shared[j], 2 * epsilon / 3)]

        def allowed(q):
            return sum(n * d_epsilon(clip(s / n), q, e) for n, s, e in tallies if n) <= log(w.t)

        return min(highest(allowed, 0.0), 1 - 2**-48) if solo[j][0] + shared[j][0] else inf

    for batch in itertools.count():
        a = w.best(index)
        if (leader := winner[a]) is not None and size[leader] == (level := size[a]):
            for j in (j for j in w.neighbours[leader] if size[j] <= level):
                size[j], host[j], winner[j] = 2 * level, leader, None
        sums = {j: 0.0 for j in w.neighbours[host[a]] if size[j] == size[a]}
        for _ in range(size[a]):
            row = yield from w.pull(host[a])
            sums = {j: total + row[j] for j, total in sums.items()}
        if len(sums) == 1:
            noisy = sums[a] + w.laplace(1 / epsilon, batch, w.K)
            solo[a], winner[a] = [solo[a][0] + size[a], solo[a][1] + noisy], a
            continue
        largest = max(sums.values()) + w.laplace(3 / (2 * epsilon), batch, w.K)
        votes = {j: sums[j] - 6 / epsilon * log(w.private_coin(batch, j)) for j in sums}
        for j in sums:
            shared[j][0] += size[a]
            shared[j][1] += largest + (0 if winner[j] is None else 3 / (4 * epsilon))
            winner[j] = w.best(votes.get, list(sums))

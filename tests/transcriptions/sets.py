"""Rules for sets and cascades. Each yields a list of arms, and `best` finds one from scores."""

import math

from tests.transcriptions.world import clip, d_epsilon, highest, kl, rule


def top(world, size):
    return lambda scores: sorted(world.arms, key=lambda j: (-scores[j], world.lots[j]))[:size]


def among(world, sets):
    def value(members, scores):
        unseen = sum(scores[j] == math.inf for j in members)
        total = sum(scores[j] for j in members if scores[j] < math.inf)
        return unseen, round(total, 10), sum(0.5 - world.lots[j] for j in members)

    return lambda scores: max(sets, key=lambda members: value(members, scores))


def indices(n, index):
    return [index(j) if n[j] else math.inf for j in range(len(n))]


def read(members, row, cascade):
    """The arms that are seen."""
    clicked = [place for place, j in enumerate(members) if row[j] and cascade]
    return members[: clicked[0] + 1] if clicked else members


@rule("ucb1 on sets")
def ucb1(world, best, size, cascade=False):
    n, s = [0] * world.K, [0] * world.K
    while True:
        members = best(indices(n, lambda j: s[j] / n[j] + math.sqrt(2 * math.log(world.t) / n[j])))
        row = yield from world.pull(members)
        for j in read(members, row, cascade):
            n[j], s[j] = n[j] + 1, s[j] + row[j]


@rule("thompson on sets")
def thompson(world, best, size, cascade=False):
    wins, losses = [1] * world.K, [1] * world.K
    while True:
        members = best(world.betas(wins, losses))
        row = yield from world.pull(members)
        for j in read(members, row, cascade):
            wins[j], losses[j] = wins[j] + row[j], losses[j] + 1 - row[j]


@rule("cucb-ldp on sets")
def cucb_ldp(world, best, size, epsilon, width):
    n, s, log = [0] * world.K, [0] * world.K, math.log(world.horizon)

    def index(j):
        return min(1, s[j] / n[j] + width * 4 * math.sqrt(2 * log / (epsilon**2 * n[j])))

    while True:
        row = yield from world.pull(members := best(indices(n, index)))
        j = world.best(lambda j: -n[j], members)
        n[j], s[j] = n[j] + 1, s[j] + row[j] + world.laplace(1 / epsilon, world.t - 1)


@rule("cucb-dp on sets")
def cucb_dp(world, best, size, epsilon, width, allowance):
    n, s, nodes, horizon = [0] * world.K, [0] * world.K, {}, world.horizon

    def index(j):
        ends = [n[j] >> bit << bit for bit in range(n[j].bit_length()) if n[j] >> bit & 1]
        mean = (s[j] + sum(nodes[j, end] for end in ends)) / n[j]
        sampling = width * math.sqrt(4 * math.log(world.K * horizon) / n[j])
        privacy = allowance * 12 * size * math.log(horizon) ** 3 / (epsilon * n[j])
        return min(1, mean + sampling + privacy)

    while True:
        row = yield from world.pull(members := best(indices(n, index)))
        for j in members:
            n[j], s[j] = n[j] + 1, s[j] + row[j]
            nodes[j, n[j]] = world.laplace(size * horizon.bit_length() / epsilon, n[j], j)


@rule("lazy-cucb on sets")
def lazy_cucb(world, best, size, epsilon, width, allowance):
    n, means, blocks = [0] * world.K, [0] * world.K, [[] for _ in world.arms]

    def index(j):
        level = 3 * math.log(world.t) / n[j]
        return means[j] + width * math.sqrt(level) + allowance * level / (epsilon / size)

    while True:
        row = yield from world.pull(members := best(indices(n, index)))
        for j in members:
            blocks[j].append(row[j])
            if len(blocks[j]) == max(2 * n[j], 1):
                noise = world.laplace(size / epsilon, n[j].bit_length(), j)
                n[j] = len(blocks[j])
                means[j], blocks[j] = (sum(blocks[j]) + noise) / n[j], []


@rule("dp-comb-klucb on sets")
def dp_comb_klucb(world, best, size, epsilon):
    n, s, w = [0] * world.K, [0] * world.K, [1] * world.K

    def index(j):
        x = clip(s[j] / n[j])
        return highest(lambda q: n[j] * d_epsilon(x, q, epsilon / w[j]) <= math.log(world.t), x)

    while True:
        members, rows = best(indices(n, index)), []
        for _ in range(length := 1 + min(n[j] for j in members)):
            rows.append((yield from world.pull(members)))
        r = min(max(math.floor(epsilon * math.sqrt(length) / 4), 1), len(members))
        for j in sorted(members, key=lambda j: (n[j], world.lots[j]))[:r]:
            s[j] += sum(row[j] for row in rows) + world.laplace(r / epsilon, n[j], j)
            n[j], w[j] = n[j] + length, max(w[j], r)


class Clicks:
    def __init__(self, world):
        self.world = world
        self.shown, self.clicks, self.views, self.noise = ([0] * world.K for _ in range(4))

    def mean(self, j):
        return clip(self.clicks[j] / max(self.views[j], 1))

    def index(self, j):
        x, views, level = self.mean(j), max(self.views[j], 1), math.log(self.world.t)
        sampling = highest(lambda q: views * kl(x, q) <= level, x) - x
        return x + math.hypot(sampling, math.sqrt(2 * self.noise[j] * level) / views)

    def add(self, members, times, clicks, variance):
        for place, j in enumerate(members):
            self.noise[j] += variance * (1 + place * self.mean(j) ** 2)
            self.shown[j] += times
            self.clicks[j] += clicks[place]
            self.views[j] += times - sum(clicks[:place])


def click_on(j, members, row):
    return row[j] * (j in read(members, row, True))


@rule("dp-cascade-klucb on sets")
def dp_cascade(world, best, size, epsilon, cascade):
    seen = Clicks(world)
    while True:
        members, rows = best(indices(seen.shown, seen.index)), []
        length = max(1 + min(seen.shown[j] for j in members), math.ceil(32 / epsilon))
        for _ in range(length):
            rows.append((yield from world.pull(members)))
        clicks = [
            sum(click_on(j, members, row) for row in rows)
            + world.laplace(2 / epsilon, seen.shown[j], j)
            for j in members
        ]
        seen.add(members, length, clicks, 8 / epsilon**2)


@rule("ldp-cascade-klucb on sets")
def ldp_cascade(world, best, size, epsilon, cascade):
    seen, lie = Clicks(world), 1 / (1 + math.exp(epsilon / 2))
    while True:
        row = yield from world.pull(members := best(indices(seen.shown, seen.index)))
        chances = [1 - lie if click_on(j, members, row) else lie for j in members]
        reports = [world.private_coin(world.t - 1, n) < x for n, x in enumerate(chances)]
        clicks = [(report - lie) / (1 - 2 * lie) for report in reports]
        seen.add(members, 1, clicks, lie * (1 - lie) / (1 - 2 * lie) ** 2)

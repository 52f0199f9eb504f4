"""Private linear policies, with a matrix for each model, explicit noise and NumPy's solvers."""

import functools
import itertools
import math

import numpy as np
from scipy import linalg, optimize, signal, stats

from tests.transcriptions.world import rule

DELTA = 1e-6


def unit_noise(epsilon, delta=DELTA):
    def excess(mu):
        tail = math.exp(epsilon + stats.norm.logcdf(-mu / 2 - epsilon / mu))
        return stats.norm.cdf(mu / 2 - epsilon / mu) - tail - delta

    return 0.0 if epsilon == math.inf else 1 / optimize.brentq(excess, 1e-3, 1e3, xtol=1e-15)


class Sums:
    """G and b, as one table [G b] for each model."""

    def __init__(self, world):
        shared = world.contexts is not None and world.contexts[0].ndim == 2
        self.world, self.models = world, 1 if shared else world.K
        self.d = world.features().shape[1] // self.models
        self.zeros = np.zeros((self.models, self.d, self.d + 1))
        self.size = self.models * self.d * (self.d + 3) // 2

    def features(self):
        rows = self.world.features()
        return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1)

    def pull(self, scores):
        """Use as `item = yield from sums.pull(scores)`."""
        arm, features = self.world.nearly_best(scores), self.features()
        y = np.clip((yield from self.world.pull(arm))[arm], -1, 1)
        return np.array([np.outer(x, [*x, y]) for x in features[arm].reshape(self.models, -1)])

    def noise(self, normals, diagonal, off_diagonal, vector):
        table, normals = self.zeros.copy(), iter(normals)
        for block, i in itertools.product(table, range(self.d)):
            block[i, i] = diagonal * next(normals)
            for j in range(i + 1, self.d):
                block[i, j] = block[j, i] = off_diagonal * next(normals)
            block[i, -1] = vector * next(normals)
        return table

    def solved(self, table, ridge):
        """θ̂, and the inverse of a Cholesky factor whose small pivots are replaced."""
        gram = linalg.block_diag(*table[..., :-1]) + ridge * np.eye(self.models * self.d)
        factor = np.zeros_like(gram)
        for j in range(len(gram)):
            column = gram[j:, j] - factor[j:] @ factor[j]
            column[0] = column[0] if column[0] >= 0.5 else max(abs(column).sum(), 0.5)
            factor[j:, j] = column / math.sqrt(column[0])
        root = np.linalg.inv(factor)
        return root.T @ root @ table[..., -1].ravel(), root

    def bounds(self, theta, root, width):
        return self.features() @ theta + width * np.linalg.norm(self.features() @ root.T, axis=1)


def square_root_weights(horizon):
    """What a unit of noise adds to the sum k rounds later, for a sensitivity of 1."""
    rates = np.geomspace(0.5 / max(horizon, 100), 0.6, 10)
    forward = backward = np.eye(1, horizon)[0]
    for pole, zero in zip(1 - rates[::2], 1 - rates[1::2], strict=True):
        forward = signal.lfilter([1, -zero], [1, -pole], forward)
        backward = signal.lfilter([1, -pole], [1, -zero], backward)
    return np.linalg.norm(forward) * backward.cumsum()


@rule("dp-linucb")
def private_linucb(world, epsilon, local=False, width=1):
    sums, s, drawn = Sums(world), 4.5**0.5 * unit_noise(epsilon), []
    total, weights = (
        sums.zeros,
        np.ones(world.horizon) if local else square_root_weights(world.horizon),
    )
    for seen in itertools.count():
        noise = np.tensordot(weights[:seen][::-1], drawn, 1) if seen else 0
        ridge = 1 + 1.5 * s * np.linalg.norm(weights[:seen]) * math.sqrt(2 * sums.d)
        scores = sums.bounds(*sums.solved(total + noise, ridge), width * (1 + ridge**0.5 / 2))
        total = total + (yield from sums.pull(scores))
        drawn.append(sums.noise(world.private_normals(seen, sums.size), s, s / 2**0.5, s))


@rule("fed-lin-ts")
def federated_thompson(world, epsilon, width=1, silos=1):
    return private_thompson(world, epsilon, width, list(map(world.silo, range(silos))))


@rule("dp-lin-ts")
def private_thompson(world, epsilon, width=1, silos=None):
    silos = silos or [(world.lots, world.private_normals)]
    sums, s = Sums(world), (4.5 * len(silos)) ** 0.5 * unit_noise(epsilon)
    posterior = sums.zeros.copy()
    while True:
        (theta, root), batch = sums.solved(posterior, 1), sums.zeros
        for _ in range(math.ceil(max(1, 2 * s * sums.d * (2 * sums.d) ** 0.5, (world.t - 1) / 4))):
            world.lots = silos[(world.t - 1) % len(silos)][0]
            draw = theta + width * world.normals(len(theta)) @ root
            batch = batch + (yield from sums.pull(sums.features() @ draw))
        normals = sum(own(world.t - 1, sums.size) for _, own in silos) / len(silos) ** 0.5
        for known, block in zip(
            posterior, batch + sums.noise(normals, s, s / 2**0.5, s), strict=True
        ):
            values, vectors = np.linalg.eigh(block[:, :-1])
            for value, v in zip(values.clip(0), vectors.T, strict=True):
                trust = value / (value + max(2 * s * s, 1e-9 * (world.t - 1)))
                known += trust * np.outer(v, [*value * v, v @ block[:, -1]])


@rule("jdp-linucb")
def joint_linucb(world, epsilon, exact_noise=False, width=1, shift=1):
    sums, m = Sums(world), 1 + math.ceil(math.log2(world.horizon))
    sigma = (
        2 * m**0.5 * unit_noise(epsilon)
        if exact_noise
        else 8 * m**0.5 * math.log(4 / DELTA) / epsilon
    )
    logs, size = math.log(2 * world.horizon * 2 ** (m - 1)), sums.models * sums.d
    upsilon = max(shift * sigma * (2 * m) ** 0.5 * (4 * sums.d**0.5 + 2 * logs), 1)
    gamma = sigma * (m / upsilon) ** 0.5 * (size**0.5 + (2 * logs) ** 0.5)

    @functools.cache
    def draw(level, index):
        """It is first needed after index · 2^level items. An odd index is a node in use."""
        if index % 2:
            return world.private_normals((index << level) - 1, sums.size)
        return world.padding(level, sums.size)

    total = sums.zeros
    for seen in itertools.count():
        normals = sum(draw(level, seen >> level) for level in range(m))
        theta, root = sums.solved(
            total + sums.noise(normals, 2**0.5 * sigma, sigma, sigma), 2 * upsilon
        )
        volume = -np.linalg.slogdet(root.T @ root)[1] - size * math.log(upsilon)
        printed = (
            max(0, volume + 2 * math.log(4 * world.horizon)) ** 0.5 + (3 * upsilon) ** 0.5 + gamma
        )
        total = total + (yield from sums.pull(sums.bounds(theta, root, width * printed)))


@rule("ldp-linucb")
def local_linucb(world, epsilon, width=1, shift=1, risk=0.1):
    sums, sigma = Sums(world), 6 * (2 * math.log(2.5 / DELTA)) ** 0.5 / epsilon
    total, size, logs = sums.zeros, sums.models * sums.d, math.log(world.horizon)
    for t in itertools.count(1):
        upsilon = max(
            shift * sigma * t**0.5 * (4 * sums.d**0.5 + 2 * math.log(2 * world.horizon / risk)), 1
        )
        printed = 2 * sigma * (size * logs) ** 0.5
        printed += ((3 * upsilon) ** 0.5 + sigma * (size * t / upsilon) ** 0.5) * size * logs
        item = yield from sums.pull(sums.bounds(*sums.solved(total, 2 * upsilon), width * printed))
        total = total + item + sums.noise(world.private_normals(t - 1, sums.size), *[sigma] * 3)


@rule("adac-oful")
def adac_oful(world, rho, width=1):
    sums, logs = Sums(world), math.log(world.horizon)
    total, size = sums.zeros.copy(), sums.models * sums.d

    def volume():
        return np.linalg.slogdet(total[..., :-1] + np.eye(sums.d))[1].sum()

    for releases in itertools.count():
        (theta, root), start = sums.solved(total, 1), volume()
        trace = (root**2).sum(axis=0).reshape(sums.models, -1).sum(axis=1).max()
        noise = 2 * releases / rho * (size + 2 * (size * 2 * logs) ** 0.5 + 4 * logs) * trace
        while volume() <= start + math.log(2) + 1e-9:
            total += yield from sums.pull(
                sums.bounds(theta, root, width * ((start + 2 * logs) ** 0.5 + 1 + noise**0.5))
            )
        normals = world.private_normals(releases + 1, size)
        total[..., -1] += (2 / rho) ** 0.5 * normals.reshape(sums.models, -1)


@rule("fed-linucb")
def federated_linucb(world, epsilon, every=25, as_printed=False, width=1, silos=1):
    sums, members = Sums(world), list(map(world.silo, range(silos)))
    exchanges = max(world.horizon // (every * silos), 1)
    levels = exchanges.bit_length()
    s = (4.5 * levels) ** 0.5 * unit_noise(epsilon)
    ridge = max(s * (levels * silos) ** 0.5 * (sums.d**0.5 + math.log(100 * exchanges) ** 0.5), 1)
    size, total, nodes = sums.models * sums.d, sums.zeros, {}
    for sent in itertools.count():
        ends = [sent >> level << level for level in range(levels) if sent >> level & 1]
        normals = sum((nodes[end] for end in ends), np.zeros(sums.size))
        shared, unsent = total + sums.noise(normals, s, s / 2**0.5, s), [sums.zeros] * silos
        for silo in [*range(silos)] * every:
            world.lots, logs = members[silo][0], size * math.log(1 + world.t / (size * ridge))
            printed = (2 * math.log(200) + logs) ** 0.5 + ridge**0.5
            known = sums.solved(shared + as_printed * unsent[silo], ridge)
            unsent[silo] = unsent[silo] + (
                yield from sums.pull(sums.bounds(*known, width * printed))
            )
        total = total + sum(unsent)
        nodes[sent + 1] = sum(own(sent, sums.size) for _, own in members)

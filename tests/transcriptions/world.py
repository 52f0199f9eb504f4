"""What a transcription plays against: a table, and the random numbers of one run."""

import math

import jax
import numpy as np

from jbandit.parts import beta
from jbandit.random.streams import RunStreams, Stream

RULES = {}

_laplace = jax.jit(lambda stream, *address: stream.at(*address).laplace())
_uniform = jax.jit(lambda stream, *address: stream.at(*address).uniform())
_attempt = jax.jit(lambda stream, side, *address: stream.at(*address).uniform(attempt=side))
_normal = jax.jit(lambda stream, *address: stream.at(*address).normal())
_padding = jax.jit(
    lambda stream, level, places, *t: stream.at(*t).fresh().at(level, places).normal()
)
_beta = jax.jit(lambda stream, t, a, b: beta(stream.at(t), a, b))
_own = jax.jit(lambda stream, silo: stream.at(silo).rekeyed())
_streams = jax.jit(RunStreams.of)


def rule(*names):
    def register(function):
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def in_64_bits(function, *arguments):
    with jax.enable_x64(True):
        return np.asarray(function(*arguments)).tolist()


class World:
    def __init__(
        self, table, horizon, seed, run, neighbours=None, cliques=None, groups=None, contexts=None
    ):
        self.contexts = contexts
        self.table, self.horizon, self.t = table.tolist(), horizon, 1
        self.K = len(table[0])
        self.arms = range(self.K)
        self.neighbours, self.cliques, self.groups = neighbours, cliques, groups
        with jax.enable_x64(True):
            self.streams = _streams(Stream.from_seed(seed), run)
        self.lots = in_64_bits(_uniform, self.streams.start, np.arange(self.K))
        self.noise_used = set()

    def pull(self, arm):
        """Use as `row = yield from world.pull(arm)`."""
        yield arm
        self.t += 1
        return self.table[self.t - 2]

    def best(self, score, among=None, lots=None):
        lots = lots or self.lots
        return max(among or range(len(lots)), key=lambda j: (score(j), -lots[j]))

    def in_order(self, arms):
        return sorted(arms, key=self.lots.__getitem__)

    def group_lots(self):
        (stream := self.streams.start.fresh()).take()  # the arms' lots come first
        return in_64_bits(_uniform, stream.take(), np.arange(len(self.groups)))

    def _fresh(self, address):
        assert address not in self.noise_used, f"noise {address} is used twice"
        self.noise_used.add(address)
        return address

    def laplace(self, scale, *address):
        return scale * in_64_bits(_laplace, self.streams.privacy, *self._fresh(address))

    def gaussian(self, scale, *address):
        return scale * in_64_bits(_normal, self.streams.privacy, *self._fresh(address))

    def discrete_laplace(self, scale, *address):
        self._fresh(address)
        up, down = (in_64_bits(_attempt, self.streams.privacy, side, *address) for side in (0, 1))
        return math.floor(-scale * math.log(up)) - math.floor(-scale * math.log(down))

    def private_coin(self, *address):
        return in_64_bits(_uniform, self.streams.privacy, *self._fresh(address))

    def betas(self, a, b):
        a, b = np.array(a, float), np.array(b, float)
        return in_64_bits(_beta, self.streams.selecting, self.t, a, b)

    def uniforms(self):
        """One for each arm, for choosing in the coming round."""
        return in_64_bits(_uniform, self.streams.selecting, self.t, np.arange(self.K))

    def normals(self, count):
        """For choosing in the coming round."""
        return np.array(in_64_bits(_normal, self.streams.selecting, self.t, np.arange(count)))

    def private_normals(self, name, count):
        return np.array(
            in_64_bits(_normal, self.streams.privacy, *self._fresh((name,)), np.arange(count))
        )

    def silo(self, number):
        """Its lots for ties, and a function that gives its private normal draws."""
        with jax.enable_x64(True):
            start, noise = (
                _own(x, number) for x in (self.streams.start.fresh(), self.streams.privacy)
            )

        def normals(name, count):
            self._fresh((name, "of silo", number))
            return np.array(in_64_bits(_normal, noise, name, np.arange(count)))

        return in_64_bits(_uniform, start, np.arange(self.K)), normals

    def padding(self, level, count):
        """Normal draws of the policy's own, from the last update or else from the start."""
        stream, *t = (self.streams.updating, self.t - 1) if self.t > 1 else (self.streams.start,)
        return np.array(in_64_bits(_padding, stream, level, np.arange(count), *t))

    def features(self):
        """A row for each arm in the coming round. An arm's own model is a block of its row."""
        context = np.ones(1) if self.contexts is None else self.contexts[self.t - 1]
        return context if context.ndim == 2 else np.kron(np.eye(self.K), context)

    def nearly_best(self, scores):
        return self.in_order(np.flatnonzero(scores >= max(scores) - 1e-12).tolist())[0]

    def draw(self, chances):
        """An arm for the coming round."""
        point = in_64_bits(_uniform, self.streams.selecting, self.t)
        return next(j for j in self.arms if sum(chances[: j + 1]) > point)

    def coins(self):
        """One for each arm, for the round just played."""
        return in_64_bits(_uniform, self.streams.updating, self.t - 1, np.arange(self.K))


def clip(x):
    return min(max(x, 0.0), 1.0)


def kl(p, q):
    def term(a, b):
        return 0.0 if a == 0 else math.inf if b == 0 else a * math.log(a / b)

    return max(term(p, q) + term(1 - p, 1 - q), 0.0)


def d_epsilon(x, y, epsilon):
    if x >= y:
        return 0.0
    if epsilon == math.inf:
        return kl(x, y)
    z = max(x, y / (y + (1 - y) * math.exp(epsilon)))
    return epsilon * (z - x) + kl(z, y)


def highest(allowed, low):
    """The highest q in [low, 1] that is allowed, by bisection."""
    high = 1.0
    if allowed(high):
        return high
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if allowed(middle) else (low, middle)
    return high

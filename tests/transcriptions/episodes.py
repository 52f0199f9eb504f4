"""An MDP and the rules for it, in plain Python. A rule is a model, and a way to take in a path."""

import itertools
import math

import jax
import numpy as np

from jbandit.random.beta import beta, gamma
from tests.transcriptions.world import in_64_bits

_uniform = jax.jit(lambda stream, t, places: stream.at(t, places).uniform())
_laplace = jax.jit(lambda stream, name, places: stream.at(name, places).laplace())


@jax.jit
def _draws(stream, t, moves, wins, losses):
    """What a call of `select` gets in turn: normals, those of a posterior, and words."""
    own = stream.at(t).fresh()
    turns = [own.take() for _ in range(3)]
    found = []
    for turn in turns[:2]:
        shapes = moves + 1 / len(moves)
        uniforms = turn.at(0).rekeyed().uniform(shapes.shape)
        weights = gamma(turn.at(1).rekeyed(), shapes + 1) * uniforms ** (1 / shapes)
        found.append((weights, beta(turn.at(2).rekeyed(), 1 + wins, 1 + losses)))
    normals = turns[0].normal((*wins.shape, len(moves) + 1))
    return normals, found, [turn.spread((32, len(moves))).bits() for turn in turns]


def worth(transitions, rewards, later, s, a):
    return rewards[s][a] + sum(p * v for p, v in zip(transitions[s][a], later, strict=True))


def planned(transitions, rewards, lots):
    states, actions = np.shape(rewards)
    table, values = [], [0.0] * states
    for left, row in enumerate(reversed(lots), start=1):
        q = [
            [min(left, worth(transitions, rewards, values, s, a)) for a in range(actions)]
            for s in range(states)
        ]
        values = list(map(max, q))
        tied = [[a for a, x in enumerate(one) if x >= max(one) - 1e-13] for one in q]
        table.insert(0, [some[int(lot * len(some))] for some, lot in zip(tied, row, strict=True)])
    return table, values


def value_of(table, transitions, rewards):
    values = [0.0] * len(rewards)
    for row in reversed(table):
        values = [worth(transitions, rewards, values, s, a) for s, a in enumerate(row)]
    return values


class Rule:
    draws = 0  # that its model takes

    def __init__(self, streams, mdp, horizon, **parameters):
        vars(self).update(parameters, streams=streams, mdp=mdp, horizon=horizon, t=1)
        self.H, (self.S, self.A) = mdp.steps, mdp.rewards.shape
        self.sums = np.zeros((self.S, self.A, self.S + 1))  # the last column has the wins

    def drawn(self, moves, wins):
        with jax.enable_x64(True):
            losses = (moves.sum(axis=2) - wins).clip(0)
            return jax.device_get(_draws(self.streams.selecting, self.t, moves, wins, losses))

    def noise(self, scale):
        places = np.arange(self.sums.size).reshape(self.sums.shape)
        return scale * np.array(in_64_bits(_laplace, self.streams.privacy, self.t, places))

    def take_in(self, own):
        self.sums += own

    def episodes(self):
        """Each episode's table, states, rewards and regret."""
        mdp, half = self.mdp, -(-self.H // 2)
        best = planned(mdp.transitions, mdp.rewards, np.zeros((self.H, self.S)))[1][mdp.start]
        for t in range(1, self.horizon + 1):
            self.t = t
            words = self.drawn(0 * self.sums[..., :-1], 0 * mdp.rewards)[2][self.draws]
            lots = [*words[0][:half], *words[1][:half]][: self.H]
            table = planned(*self.model(), np.array(lots) / 2**32)[0]
            places = np.arange(2 * self.H).reshape(-1, 2)
            states, rewards, own = [int(mdp.start)], [], np.zeros_like(self.sums)
            for row, (lot, toss) in zip(
                table, in_64_bits(_uniform, self.streams.rewards, self.t, places), strict=True
            ):
                s, a = states[-1], row[states[-1]]
                running = itertools.accumulate(mdp.transitions[s, a])
                states.append(next(z for z, chance in enumerate(running) if lot <= chance))
                rewards.append(float(toss < mdp.rewards[s, a]))
                own[s, a, states[-1]] += 1
                own[s, a, -1] += rewards[-1]
            self.take_in(own)
            lost = best - value_of(table, mdp.transitions, mdp.rewards)[mdp.start]
            yield table, states, rewards, lost


class PSRL(Rule):
    draws = 1

    def model(self, sums=None):
        sums = self.sums if sums is None else sums
        weights, rewards = self.drawn(sums[..., :-1], sums[..., -1])[1][self.draws - 1]
        return weights / weights.sum(axis=2, keepdims=True), rewards


class UCBVI(Rule):
    privacy = 0

    def model(self):
        transitions, rewards = np.zeros((self.S, self.A, self.S)), np.zeros((self.S, self.A))
        for s, a in itertools.product(range(self.S), range(self.A)):
            *moves, wins = self.sums[s, a]
            n, kept = max(sum(moves), 1), np.maximum(moves, 0)
            transitions[s, a] = kept / kept.sum() if kept.any() else 1 / self.S
            rewards[s, a] = min(max(wins / n, 0), 1) + self.width / math.sqrt(n) + self.privacy / n
        return transitions, rewards


class Batches:
    """Each rule that has them says how much of a batch it keeps."""

    def take_in(self, own):
        if self.t == 1:
            self.open, self.before, self.variance = [], 0, np.zeros((self.S, self.A))
        b = 4 * self.H / self.epsilon
        self.open.append(own + self.noise(b) * self.local)
        size = max(
            self.first_batch * self.S * self.A * math.sqrt(self.S) / self.epsilon, self.before
        )
        if len(self.open) >= (size if self.batches else 1):
            released = sum(self.open) + self.noise(b) * (not self.local)
            self.keep(released, b * math.sqrt(len(self.open) if self.local else 1))
            self.open, self.before = [], self.t


class PrivateUCBVI(Batches, UCBVI):
    def model(self):
        if not (self.local or self.batches):
            levels = self.horizon.bit_length()
            self.privacy = self.allowance * 4 * self.H * levels / self.epsilon * math.sqrt(levels)
        return super().model()

    def take_in(self, own):
        if self.local or self.batches:
            return super().take_in(own)
        if self.t == 1:
            self.truth, self.nodes = 0 * own, {}
        self.truth += own
        self.nodes[self.t] = self.noise(4 * self.H * self.horizon.bit_length() / self.epsilon)
        ends = [self.t >> bit << bit for bit in range(self.t.bit_length()) if self.t >> bit & 1]
        self.sums = self.truth + sum(self.nodes[end] for end in ends)

    def keep(self, released, b):
        self.sums += released
        self.privacy = math.hypot(self.privacy, self.allowance * b)


class PrivatePSRL(Batches, PSRL):
    draws, batches, variance = 2, True, np.zeros((1, 1))

    def keep(self, released, b):
        for s, a in itertools.product(range(self.S), range(self.A)):
            n = released[s, a, :-1].sum()
            w = max(n - 2 * b * math.sqrt(2 * self.S), 0) / (max(n, 0) + self.doubt * b**2)
            self.sums[s, a] += w * released[s, a]
            self.variance[s, a] += 2 * (w * b) ** 2

    def model(self):
        normals = self.drawn(0 * self.sums[..., :-1], 0 * self.sums[..., -1])[0]
        sums = (self.sums + np.sqrt(self.variance)[..., None] * normals).clip(0)
        sums[..., -1] = np.minimum(sums[..., -1], sums[..., :-1].sum(axis=2))
        return super().model(sums)

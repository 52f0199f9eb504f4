"""Logistic and neural policies, with fresh solves and gradients by hand."""

import math

import jax
import numpy as np
from scipy.special import expit, gamma

from tests.transcriptions.world import in_64_bits, rule

_normals = jax.jit(lambda stream, t, places: stream.at(t, places).normal())
_picks = jax.jit(lambda stream, t, step, places: stream.at(t).rekeyed().at(step, places).uniform())


def by_newton(world, ridge, score):
    d = world.features().shape[1]
    theta, hessian, root = np.zeros(d), ridge * np.eye(d), np.eye(d) / ridge**0.5
    while True:
        features = world.features()
        np.testing.assert_allclose(root.T @ root, np.linalg.inv(hessian), atol=1e-12)
        arm = world.nearly_best(score(features, theta, hessian, root))
        row, x = (yield from world.pull(arm)), features[arm]
        p = expit(x @ theta)
        hessian = hessian + p * (1 - p) * np.outer(x, x)
        theta = theta + np.linalg.solve(hessian, x) * (row[arm] - p)
        values, vectors = np.linalg.eigh(np.eye(d) + p * (1 - p) * np.outer(root @ x, root @ x))
        root = vectors / np.sqrt(values) @ vectors.T @ root


@rule("logistic-ts")
def logistic_ts(world, width=1, ridge=1):
    def score(features, theta, hessian, root):
        return features @ (theta + width * world.normals(len(theta)) @ root)

    return by_newton(world, ridge, score)


@rule("logistic-ucb")
def logistic_ucb(world, width=1, ridge=1):
    def score(features, theta, hessian, root):
        errors = np.sqrt([x @ np.linalg.solve(hessian, x) for x in features])
        return features @ theta + width * errors

    return by_newton(world, ridge, score)


@rule("ldp-sgd")
def ldp_sgd(world, epsilon, learning_rate=8, norm=4):
    theta = np.zeros(d := world.features().shape[1])
    truth, longest = expit(epsilon), expit(norm)
    radius = longest * math.sqrt(math.pi) * gamma((d + 1) / 2) / gamma(d / 2) / (2 * truth - 1)
    while True:
        t, features = world.t, world.features()
        features = features / np.linalg.norm(features, axis=1, keepdims=True).clip(1)
        row = yield from world.pull(arm := world.nearly_best(features @ theta))
        gradient = (expit(features[arm] @ theta) - row[arm]) * features[arm]
        line = np.array(in_64_bits(_normals, world.streams.updating, t, np.arange(d)))
        toward = (1 + np.linalg.norm(gradient) / longest * np.sign(gradient @ line)) / 2
        end = 1 if world.private_coin(t) < toward * truth + (1 - toward) * (1 - truth) else -1
        theta = theta - learning_rate * d / t * end * radius * line / np.linalg.norm(line)
        theta *= min(1, norm / np.linalg.norm(theta))


def neural_linear(world, layer, width, ridge, learning_rate, every, slowing, steps, batch, buffer):
    """With one row for all the arms, a layer of tanh units, and plain gradient descent."""
    units = layer.shape[1] + 1
    heads, rows, scale, noise, due = np.zeros((world.K, units)), [], 1, 1, every
    grams, sums = [ridge * np.eye(units) for _ in world.arms], np.zeros((world.K, units))
    roots = [np.eye(units) / ridge**0.5 for _ in world.arms]

    def outputs(x):
        return np.append(np.tanh(x @ layer), 1)

    def take_in(x, arm, y):
        grams[arm], sums[arm] = grams[arm] + np.outer(*[outputs(x)] * 2), sums[arm] + outputs(x) * y

    while True:
        t, x = world.t, world.contexts[world.t - 1]
        draws = world.normals(heads.size).reshape(heads.shape)
        thetas = [
            np.linalg.solve(grams[j], sums[j]) + width * noise * draws[j] @ roots[j]
            for j in world.arms
        ]
        row = yield from world.pull(arm := world.nearly_best(np.array(thetas) @ outputs(x)))
        rows[(t - 1) % buffer : (t - 1) % buffer + 1] = [(x, arm, row[arm])]
        take_in(x, arm, row[arm] / scale)
        values, vectors = np.linalg.eigh(np.eye(units) + np.outer(*[roots[arm] @ outputs(x)] * 2))
        roots[arm] = vectors / np.sqrt(values) @ vectors.T @ roots[arm]
        if t < due:
            continue
        due += max(every, int(slowing * t))
        scale = math.sqrt(np.mean([y**2 for *_, y in rows]))
        for step in range(steps):
            of_layer, of_heads = 0 * layer, 0 * heads
            for lot in in_64_bits(_picks, world.streams.updating, t, step, np.arange(batch)):
                x, j, y = rows[int(lot * len(rows))]
                slope = 2 * (heads[j] @ outputs(x) - y / scale) / batch
                of_heads[j] += slope * outputs(x)
                of_layer += slope * np.outer(x, heads[j, :-1] * (1 - outputs(x)[:-1] ** 2))
            layer, heads = layer - learning_rate * of_layer, heads - learning_rate * of_heads
        grams, sums = [ridge * np.eye(units) for _ in world.arms], 0 * sums
        for x, j, y in rows:
            take_in(x, j, y / scale)
        roots = [np.linalg.inv(np.linalg.cholesky(gram)) for gram in grams]
        errors = [np.linalg.solve(grams[j], sums[j]) @ outputs(x) - y / scale for x, j, y in rows]
        noise = math.sqrt((200 + np.square(errors).sum()) / (200 + len(rows)))

"""Linear policies, by a fresh solve in every round."""

import itertools
import math

import numpy as np

from tests.transcriptions.world import rule


def by_regression(world, ridge, choose, growth=None):
    """`choose` gets the features, θ̂ and V. With a growth, those two are renewed only at times."""
    d = world.features().shape[1]
    gram, target = ridge * np.eye(d), np.zeros(d)
    used = np.zeros(d), gram
    while True:
        features = world.features()
        arm = choose(features, *used)
        row = yield from world.pull(arm)
        gram, target = (
            gram + np.outer(features[arm], features[arm]),
            target + features[arm] * row[arm],
        )
        if growth is None or np.linalg.det(gram) > growth * (1 + 1e-9) * np.linalg.det(used[1]):
            used = np.linalg.solve(gram, target), gram


def optimist(world, width):
    def choose(features, theta, gram):
        errors = np.sqrt([x @ np.linalg.solve(gram, x) for x in features])
        return world.nearly_best(features @ theta + width(gram) * errors)

    return choose


@rule("linucb")
def linucb(world, width=1, ridge=1):
    return by_regression(world, ridge, optimist(world, lambda gram: width))


@rule("lin-greedy")
def greedy(world, ridge=1):
    return linucb(world, 0, ridge)


@rule("oful")
def oful(world, sd=1, norm=1, ridge=1, risk=None, growth=None):
    def width(gram):
        volume = np.linalg.slogdet(gram / ridge)[1]
        return (
            sd * math.sqrt(2 * math.log(1 / (risk or 1 / world.horizon)) + volume)
            + norm * ridge**0.5
        )

    return by_regression(world, ridge, optimist(world, width), growth)


@rule("rs-oful")
def rarely_switching(world, growth=2, **options):
    return oful(world, growth=growth, **options)


@rule("lin-ts")
def thompson(world, width=1, ridge=1):
    """Any root of V⁻¹ would do. The same draws need the same one, which is checked to be a root."""
    root = np.eye(world.features().shape[1]) / ridge**0.5

    def choose(features, theta, gram):
        nonlocal root
        np.testing.assert_allclose(root.T @ root, np.linalg.inv(gram), atol=1e-12)
        arm = world.nearly_best(features @ (theta + width * world.normals(len(theta)) @ root))
        values, vectors = np.linalg.eigh(np.eye(len(root)) + np.outer(*[root @ features[arm]] * 2))
        root = vectors / np.sqrt(values) @ vectors.T @ root
        return arm

    return by_regression(world, ridge, choose)


@rule("square-cb")
def square_cb(world, scale=10, ridge=1):
    def choose(features, theta, gram):
        means = features @ theta
        chances = [1 / (world.K + scale * math.sqrt(world.t) * (max(means) - m)) for m in means]
        chances[world.nearly_best(means)] += 1 - sum(chances)
        return world.draw(chances)

    return by_regression(world, ridge, choose)


def design(world, features, survivors):
    features = features * np.isin(world.arms, survivors)[:, None]

    def products(weights):
        return features @ np.linalg.pinv(features.T * weights @ features, rtol=1e-10) @ features.T

    rank, weights, left = np.linalg.matrix_rank(features), np.zeros(world.K), products(1)
    for _ in range(rank):
        weights[arm := world.nearly_best(left.diagonal())] = 1 / rank
        left = left - np.outer(left[arm], left[arm]) / left[arm, arm]
    while (worst := max(variances := products(weights).diagonal())) > 1.05 * rank:
        step = (worst / rank - 1) / (worst - 1)
        weights = (1 - step) * weights + step * np.eye(world.K)[world.nearly_best(variances)]
    return weights, worst


@rule("phased-elimination")
def phased_elimination(world, sd=1, risk=None):
    features, survivors = world.features(), list(world.arms)
    for phase in itertools.count(1):
        while len(survivors) == 1:
            yield from world.pull(survivors[0])
        weights, worst = design(world, features, survivors)
        confidence = math.log(world.K * phase * (phase + 1) / (risk or 1 / world.horizon))
        rows, rewards = [], []
        for arm in world.in_order(survivors):
            for _ in range(math.ceil(2 * worst * weights[arm] * sd**2 * 4**phase * confidence)):
                rows.append(features[arm])
                rewards.append((yield from world.pull(arm))[arm])
        means = features @ np.linalg.lstsq(np.array(rows), rewards)[0]
        best = max(means[survivors])
        survivors = [arm for arm in survivors if best - means[arm] <= 2 / 2**phase + 1e-12]

"""Successive draws from a stream that a user is handed are independent. Addresses stay pure."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jbandit as jb
from jbandit import parts

RUNS = 2000
helper = jax.jit(lambda stream: stream.uniform())
DRAWS = {
    "uniform": lambda s: s.uniform(),
    "an entry of an array": lambda s: s.uniform(3)[1],
    "normal": lambda s: s.normal(),
    "laplace": lambda s: s.laplace(),
    "beta": lambda s: parts.beta(s, jnp.ones(1), jnp.ones(1))[0],
    "binomial": lambda s: parts.binomial(s, 5, 0.5),
    "mechanism": lambda s: jb.privacy.laplace(jnp.zeros(2), 1, s)[0],
    "jitted": helper,
    "rarely": lambda s: parts.when(jnp.array(True), lambda _: s.uniform(), 0.0),
}


class Drawing(jb.Policy):
    draw: object = parts.static()

    def init(self, setting, rng):
        return self.draw(rng.draws)

    def select(self, state, t, rng):
        return 0 * t

    def update(self, state, observation, rng):
        return self.draw(rng.draws)


class Showing(jb.Environment):
    draw: object = parts.static()

    def init(self, stream):
        return jnp.stack([self.draw(stream)] * 3)

    def context(self, state, t, stream):
        return self.draw(stream)

    def expected(self, state, t, context):
        return jnp.zeros(2)

    def step(self, state, t, context, action, stream):
        return jnp.stack([state[0], context, self.draw(stream)]), 0.0


def final(policy, problem, read):
    record = {"x": jb.Recording(read, final=True, dims=("draw",))}
    (data,) = jb.simulate(policy, problem, horizon=2, runs=RUNS, record=record).values()
    return data.x.values


def drawn(draw):
    return final(Drawing(draw), jb.Problem(jb.Bernoulli([0, 0])), lambda view: view.state)


def assert_uncorrelated(draws):
    assert abs(np.corrcoef(draws.T) - np.eye(draws.shape[1])).max() < 4.5 / RUNS**0.5


def test_a_policys_draws_of_every_kind_are_independent():
    def all_twice(stream):
        draws = [draw(stream) for draw in DRAWS.values() for _ in range(2)]
        return jnp.stack([stream.uniform(2)[1], stream.at(1).uniform(), *draws])

    assert_uncorrelated(drawn(all_twice))


def test_so_are_an_environments():
    twice = Showing(lambda stream: jnp.stack([stream.uniform(), stream.uniform()]))
    assert_uncorrelated(final(jb.UCB1(), twice, lambda view: view.environment_state.ravel()))


def test_an_address_gives_the_same_draw_whatever_comes_between():
    found = drawn(lambda s: jnp.stack([s.at(3).uniform(), s.uniform(), s.at(3).uniform()]))
    assert (found[:, 0] == found[:, 2]).all() and found[:, 0].std() > 0.25


@pytest.mark.parametrize(
    "passes",
    [
        lambda draw: jax.vmap(draw)(jnp.arange(3)),
        lambda draw: lax.map(draw, jnp.arange(3)),
        lambda draw: lax.while_loop(
            lambda c: c[0] < 3,
            lambda c: (c[0] + 1, c[1].at[c[0]].set(draw(c[0]))),
            (0, jnp.ones(3)),
        )[1],
    ],
    ids=["vmap", "scan", "while"],
)
def test_in_a_loop_a_draw_needs_an_address(passes):
    with pytest.raises(jb.InputError, match=r"same number; .* rng.draws.at\(i\)"):
        drawn(lambda stream: passes(lambda i: stream.uniform()))
    assert_uncorrelated(drawn(lambda stream: passes(lambda i: stream.at(i).uniform())))


def test_a_state_may_keep_a_stream():
    class Keeping(Drawing):
        def select(self, state, t, rng):
            return (state.at(t).uniform() < 0.5).astype(int)

        def update(self, state, observation, rng):
            return state

    problem = jb.Problem(jb.Bernoulli([1, 0]))
    result = jb.simulate(Keeping(lambda stream: stream), problem, horizon=100, runs=100)
    assert abs(result.regret[0, :, -1].mean() - 50) < 4 * 0.5

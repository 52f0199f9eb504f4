"""Four mistakes that published code makes, each planted in a policy that is otherwise sound."""

import jax.numpy as jnp

import jbandit as jb
from jbandit import parts
from jbandit.numerics.matrices import inverse_root
from jbandit.privacy import gaussian


class Batch(parts.Regression):
    secret: tuple
    released: tuple
    number: int


class Sound(parts.GaussianBudget, parts.LinearPolicy):
    """LinUCB on batches that double. It gives half of its budget to each sum."""

    clips_to = -1, 1

    def guarantee(self, setting):
        return jb.Guarantee("joint", float(self.epsilon), 1e-6)

    def init(self, setting, rng):
        d = setting.blank_context().shape[1]
        sums = jnp.zeros((d, d)), jnp.zeros(d)
        return Batch.start(setting, rng, secret=sums, released=sums, number=0)

    def score(self, state, features, t, rng):
        return state.means(features) + state.errors(features)

    def update(self, state, observation, rng):
        x, y = self.clipped(observation.context[observation.arm]), observation.reward.clip(-1, 1)
        state = state.replace(secret=(state.secret[0] + jnp.outer(x, x), state.secret[1] + x * y))
        return parts.when(self.due(state, observation.t), lambda old: self.release(old, rng), state)

    def release(self, state, rng):
        gram = state.released[0] + self.noisy_gram(state.secret[0], rng.noise(state.number, 0))
        noise = self.second_noise(rng, state.number)
        moments = state.released[1] + gaussian(state.secret[1], self.rho / 2, noise, sensitivity=2)
        ridge = 1 + (abs(gram).sum(axis=1) - 2 * gram.diagonal()).max().clip(0)
        root = inverse_root((gram + gram.T) / 2 + ridge * jnp.eye(len(gram)), 0.5)
        return state.replace(
            theta=root.T @ root @ moments,
            root=root,
            released=(gram, moments),
            secret=(0 * gram, 0 * moments),
            number=state.number + 1,
        )

    def clipped(self, x):
        return x / jnp.sqrt(jnp.maximum(x @ x, 1))

    def due(self, state, t):
        return t == 1 << state.number

    def noisy_gram(self, gram, noise):
        return gaussian(gram, self.rho / 2, noise, sensitivity=2**0.5)

    def second_noise(self, rng, number):
        return rng.noise(number, 1)


class BareGram(Sound):
    def noisy_gram(self, gram, noise):
        return gram


class Unclipped(Sound):
    def clipped(self, x):
        return x


class NoiseTwice(Sound):
    def second_noise(self, rng, number):
        return rng.noise(0, 1)


class TimedByData(Sound):
    """It releases when the true Gram matrix has grown enough, as rarely switching OFUL does."""

    def due(self, state, t):
        return state.secret[0].trace() > 0.9 * 2.0**state.number


LEAKY = [BareGram, Unclipped, NoiseTwice, TimedByData]

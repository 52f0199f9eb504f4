"""Linear Thompson sampling on the last layer of a network."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit._jax.branching import rarely
from jbandit.core.parameters import Param
from jbandit.core.policy import ContextualPolicy
from jbandit.core.setting import Observation, Setting
from jbandit.errors import InputError
from jbandit.limits import MAX_MODEL_NUMBERS, MAX_ROUNDS, MIN_RIDGE, check_at_least, whole_number
from jbandit.policies.bases.linear import Regression, check_model, features_in, model_shape, solved
from jbandit.policies.bases.optimisers import Trained
from jbandit.pytree import Record, require_shape, static
from jbandit.random.streams import Rng, Stream

_DOUBT = 200  # rows' worth of belief that the noise is as large as the rewards, so that it explores
_AT_ONCE = 512


class Rows(Record):
    """The latest rounds. The oldest gives way once the buffer is full."""

    features: Array  # of the pulled arm
    arms: Array
    rewards: Array


class Deep(Regression):
    """A regression on a network's outputs and a constant, for rewards over their `scale`."""

    weights: Any  # the network's, and those of the head that it is trained with
    optimizer_state: Any
    rows: Rows
    count: Array  # of all rounds so far
    due: Array  # the count at the next training
    scale: Array  # the root of the rewards' mean square, at the last training
    noise: Array  # the standard deviation of the residuals then


class NeuralLinear(Trained, ContextualPolicy):
    """Thompson sampling in a ridge regression on the last layer of a network, which it retrains.

    The network is trained to predict the rewards in a buffer, in units of their root mean square.
    The regression is then solved afresh from the buffer, and takes in each round until the next
    training. Its draws are scaled by the residuals. After Riquelme, Tucker and Snoek (2018).

    Args:
        width: a factor on the spread of its draws.
        ridge: of the regression.
        units: in the default network, which is one layer of ReLUs.
        network: your own, as two functions. `init(key, x)` gives its weights from a JAX key and a
            row of features, and `apply(weights, x)` gives the last layer for that row.
        optimizer: a function of the `learning_rate`, or its name in optax.
        every: the least rounds between two trainings.
        slowing: after t rounds, the next is at least this share of t later. Their paper has 0.
        steps: of the optimiser in each.
        batch: the rows in each step.
        buffer: how many of the latest rounds it keeps, which bounds its memory.

    Examples:
        >>> import jbandit as jb
        >>> problem = jb.Linear([0.6, 0.8], jb.Sphere(4))
        >>> result = jb.simulate(NeuralLinear(units=8, buffer=64), problem, horizon=100, runs=2)
    """

    width: Param = 0.35
    ridge: Param = 0.25
    _: KW_ONLY
    units: int = static(default=50)
    network: tuple[Callable[..., Any], Callable[..., Array]] | None = static(default=None)
    optimizer: Callable[[Any], Any] | str | None = static(default="adam")
    learning_rate: Param = 0.003
    every: int = static(default=50)
    slowing: Param = 0.1
    steps: int = static(default=200)
    batch: int = static(default=64)
    buffer: int = static(default=16384)

    name, title = "neural-linear", "NeuralLinear"
    takes_any_reward = True

    def in_usual_form(self) -> "NeuralLinear":
        sizes = {k: vars(self)[k] for k in ("units", "every", "steps", "batch", "buffer")}
        return self.replace(**{k: whole_number(k, x, 1, MAX_ROUNDS) for k, x in sizes.items()})

    def check(self) -> None:
        super().check()
        check_at_least("width", self.width, 0)
        check_at_least("slowing", self.slowing, 0)
        check_at_least("ridge", self.ridge, MIN_RIDGE)
        pair = self.network or (len, len)
        if not isinstance(pair, tuple) or len(pair) != 2 or not all(map(callable, pair)):
            raise InputError("network must be a pair of functions: (init, apply)")

    def check_in(self, setting: Setting) -> None:
        check_model(setting)
        widest = max(model_shape(setting)[-1], self.units)
        what, advice = "the buffer or batch times the widest layer", "; use a smaller one"
        whole_number(what, max(self.buffer, self.batch) * widest, 1, MAX_MODEL_NUMBERS, advice)

    def init(self, setting: Setting, rng: Rng) -> Deep:
        shown = features_in(setting.blank_context())
        x = jnp.zeros(shown.shape[-1])
        body = self._network[0](rng.draws.key(), x)
        check_model(setting := setting.with_contexts_like(self._outputs(body, shown)))
        weights = body, jnp.zeros(model_shape(setting))
        rows = (jnp.zeros((self.buffer, *np.shape(y)), jnp.result_type(y)) for y in (x, 0, 0.0))
        return Deep.start(
            setting,
            rng,
            self.ridge,
            weights=weights,
            optimizer_state=self._optimizer().init(weights),
            rows=Rows(*rows),
            count=jnp.zeros((), int),
            due=jnp.asarray(self.every),
            scale=jnp.ones(()),
            noise=jnp.ones(()),
        )

    def select_in(self, state: Deep, t: Array, context: Any, rng: Rng) -> Array:
        outputs = self._outputs(state.weights[0], features_in(context))
        return state.best(state.sampled_means(outputs, rng.draws, self.width * state.noise))

    def select(self, state: Deep, t: Array, rng: Rng) -> Array:
        return self.select_in(state, t, None, rng)

    def update(self, state: Deep, observation: Observation, rng: Rng) -> Deep:
        shown, arm, reward = features_in(observation.context), observation.arm, observation.reward
        row, place = Rows(shown[arm] if shown.ndim == 2 else shown, arm, reward), state.count
        rows = jax.tree.map(lambda old, x: old.at[place % self.buffer].set(x), state.rows, row)
        state = state.add(self._outputs(state.weights[0], shown), arm, reward / state.scale)
        state, stream = state.replace(rows=rows, count=place + 1), rng.draws.take().rekeyed()
        return rarely(state.count == state.due, lambda x: self._trained(x, stream), state)

    @property
    def _network(self) -> tuple[Callable[..., Any], Callable[..., Array]]:
        def init(key: Array, x: Array) -> Array:
            """He's initial weights, with the biases as a last row."""
            return jax.random.normal(key, (len(x) + 1, self.units)) * (2 / (len(x) + 1)) ** 0.5

        return self.network or (init, lambda layer, x: jax.nn.relu(x @ layer[:-1] + layer[-1]))

    def _outputs(self, body: Any, features: Array) -> Array:
        """The last layer and a constant, for one row or for each of several."""
        if features.ndim == 2:
            return jax.vmap(lambda x: self._outputs(body, x))(features)
        layer = self._network[1](body, features)
        require_shape(layer, (None,), f"{self.label}: the network must give one row of outputs")
        return jnp.append(layer, 1.0).astype(float)

    def _trained(self, state: Deep, stream: Stream) -> Deep:
        held, rows = jnp.minimum(state.count, self.buffer), state.rows
        scale = jnp.sqrt((rows.rewards**2).sum() / held)
        rows = rows.replace(rewards=rows.rewards / (scale := jnp.where(scale > 0, scale, 1)))

        def loss(weights: Any, some: Rows) -> Array:
            body, heads = weights
            heads = heads if heads.ndim == 1 else heads[some.arms]
            predicted = (heads * self._outputs(body, some.features)).sum(axis=1)
            return ((predicted - some.rewards) ** 2).mean()

        def step(carry: Any, number: Array) -> tuple[Any, None]:
            picked = (stream.at(number).uniform(self.batch) * held).astype(int)
            slopes = jax.grad(loss)(carry[0], jax.tree.map(lambda x: x[picked], rows))
            changes, after = self._optimizer().update(slopes, carry[1], carry[0])
            weights = jax.tree.map(lambda x, y: x + y.astype(x.dtype), carry[0], changes)
            return (weights, after), None

        start = state.weights, state.optimizer_state
        (weights, after), _ = lax.scan(step, start, jnp.arange(self.steps))
        wait = jnp.maximum(self.every, self.slowing * state.count).astype(int)
        state = state.replace(weights=weights, optimizer_state=after, due=state.count + wait)
        return self._solved(state.replace(scale=scale), rows, held)

    def _solved(self, state: Deep, rows: Rows, held: Array) -> Deep:
        """The regression on the buffer, whose outputs are computed a few rows at a time."""

        def add(part: Array, sums: tuple[Array, Array]) -> tuple[Array, Array]:
            places = part * _AT_ONCE + jnp.arange(min(_AT_ONCE, self.buffer))
            some = jax.tree.map(lambda x: x[places], rows)
            outputs, counts = self._outputs(state.weights[0], some.features), places < held
            if state.theta.ndim == 2:
                counts = counts & (some.arms == jnp.arange(len(state.theta))[:, None])
            own = jnp.where(counts[..., None], outputs, 0)
            return sums[0] + own.mT @ outputs, sums[1] + some.rewards @ own

        zeros = jnp.zeros_like(state.root), jnp.zeros_like(state.theta)
        gram, moments = lax.fori_loop(0, -(-held // _AT_ONCE), add, zeros)
        state = solved(state, gram, moments, self.ridge, self.ridge / 2)
        explained = (state.theta * (moments + self.ridge * state.theta)).sum()
        residuals = (rows.rewards**2).sum() - explained
        return state.replace(noise=jnp.sqrt((_DOUBT + residuals) / (_DOUBT + held)))

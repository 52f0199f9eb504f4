"""The course of one trial: taking each look, analysing it when it is due, and following up."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jbandit._jax.branching import rarely
from jbandit._jax.haste import loop
from jbandit.core.plan import FOREVER
from jbandit.errors import InputError
from jbandit.privacy import laplace
from jbandit.pytree import Record, require_shape, static
from jbandit.random.order import Order
from jbandit.random.streams import Rng, Stream
from jbandit.trials import rules
from jbandit.trials.allocation import Allocation
from jbandit.trials.chances import Chances
from jbandit.trials.outcomes import OutcomeModel
from jbandit.trials.posteriors import Posterior


class Counts(Record):
    patients: Array
    sums: Array  # of the outcome model's statistics

    @property
    def successes(self) -> Array:
        return self.sums

    def __add__(self, other: "Counts") -> "Counts":
        return jax.tree.map(jnp.add, self, other)


class Analysis(Record):
    """All that the looks so far have made public."""

    looks: Array  # how many
    known: Counts  # with noise on the sums
    releases: Array  # for each arm
    field: rules.ActiveArms
    allocation: Array
    best: Array  # each arm's chance of that


class TrialState(Record):
    order: Order
    horizon: Array
    first_control: Array | None
    looks: Array
    secret: Counts  # of all who are randomised
    at_looks: Counts  # look × arm: the same as it stood at each look
    pause: Array  # the next number of patients at which a look is taken or analysed
    analysis: Analysis
    shares: Array  # look × arm: the allocation before each analysis, and NaN for those to come

    @property
    def is_over(self) -> Array:
        return (self.analysis.field.reason != rules.HORIZON) | (
            self.analysis.looks == len(self.looks)
        )


class Course(Record):
    """A design's parts. The thresholds, softening and delay may have a value for each look."""

    model: OutcomeModel = static()
    lower_is_better: bool
    allocation: Allocation
    thresholds: rules.Thresholds
    softening: Array
    delay: Array
    margin: Array | None
    epsilon: Array | None

    def start(
        self, looks: Array, horizon: Array, control: Any, order: Order, shares: Any
    ) -> TrialState:
        zeros, undecided = jnp.zeros(arms := len(order.tickets)), jnp.array(rules.HORIZON)
        field = rules.ActiveArms(zeros == 0, control, undecided, jnp.full(arms, undecided))
        nobody = self.counted(jnp.zeros((1, arms)), jnp.zeros(1))
        shares = (
            self.allocation.shares(field, zeros + 1)
            if shares is None
            else zeros + shares / jnp.sum(zeros + shares)
        )
        analysis = Analysis(jnp.array(0), nobody, zeros, field, shares, zeros + 1 / arms)
        blank = jax.tree.map(lambda x: jnp.zeros((len(looks), *x.shape)), nobody)
        return TrialState(
            order,
            horizon,
            control,
            looks,
            nobody,
            blank,
            looks[0],
            analysis,
            jnp.nan + blank.patients,
        )

    def counted(self, pulled: Array, outcomes: Array) -> Counts:
        """Of some patients, with their arms marked as patient × arm."""
        statistics = jax.vmap(lambda x: jnp.asarray(self.model.statistics(x), float))(outcomes)
        marks = jnp.expand_dims(pulled > 0, range(2, statistics.ndim + 1))
        return Counts(
            1.0 * pulled.sum(axis=0), jnp.where(marks, statistics[:, None], 0).sum(axis=0)
        )

    def after(self, state: TrialState, new: Counts, rng: Rng) -> TrialState:
        state = state.replace(secret=state.secret + new)
        due = state.secret.patients.sum() == state.pause
        return rarely(due, lambda state: self._paused(state, rng), state)

    def followed_up(self, state: TrialState, everyone: Counts, rng: Rng) -> TrialState:
        """Add every patient since the last analysis to the estimates. Nothing is decided anew."""
        last, name = (
            state.analysis.looks - 1,
            len(state.looks) + everyone.patients.sum().astype(int),
        )
        new = everyone.replace(sums=everyone.sums - state.at_looks.sums[last])
        return state.replace(
            secret=everyone,
            at_looks=jax.tree.map(lambda x, now: x.at[last].set(now), state.at_looks, everyone),
            analysis=self._released(state.analysis, new, rng.noise(name)),
        )

    def posterior(self, analysis: Analysis) -> Posterior:
        patients, sums = analysis.known.patients, analysis.known.sums
        if self.epsilon is not None:
            return self.model._noisy_posterior(
                patients, sums, 2 * analysis.releases / self.epsilon**2
            )
        found, name = self.model.posterior(patients, sums), type(self.model).__name__
        if not isinstance(found, Posterior):
            raise InputError(f"{name}: posterior must return a Posterior, such as NormalPosterior")
        for numbers in (found.mean, found.deviation):
            require_shape(
                numbers, patients.shape, f"{name}: a posterior needs numbers for each arm"
            )
        return found

    def _paused(self, state: TrialState, rng: Rng) -> TrialState:
        """Set aside the outcomes of a look that is reached, and analyse every look that is due."""
        n, reached = state.pause, state.looks == state.pause
        due = jnp.minimum(state.looks + self.delay, state.looks[-1]).astype(int)
        at_looks = jax.tree.map(
            lambda now, old: jnp.where(reached.reshape(-1, *[1] * now.ndim), now, old),
            state.secret,
            state.at_looks,
        )
        state = loop(
            lambda state: (due[state.analysis.looks] <= n) & ~state.is_over,
            lambda state: self._analysed(state, rng),
            state.replace(at_looks=at_looks),
            passes=1,
        )
        pauses = jnp.append(state.looks, due)
        state = state.replace(pause=jnp.where(pauses > n, pauses, FOREVER).min())
        return rarely(
            state.is_over, lambda state: self.followed_up(state, state.secret, rng), state
        )

    def _released(self, old: Analysis, new: Counts, noise: Stream) -> Analysis:
        """Make known the new sums, which bring each arm to so many patients."""
        grew, sums = new.patients > old.known.patients, new.sums
        if self.epsilon is not None:
            sign, among = 1 - 2 * self.lower_is_better, grew.reshape(-1, *[1] * (sums.ndim - 1))
            sums = jnp.where(
                among, sign * laplace(sign * sums, self.epsilon, noise, among=among), 0
            )
        return old.replace(
            known=Counts(new.patients, old.known.sums + sums), releases=old.releases + grew
        )

    def _analysed(self, state: TrialState, rng: Rng) -> TrialState:
        old, look, totals = state.analysis, state.analysis.looks, state.at_looks.sums
        new = Counts(state.at_looks.patients[look], totals[look] - (look > 0) * totals[look - 1])
        posterior = self.posterior(now := self._released(old, new, rng.noise(look)))
        chances = Chances.of(
            posterior.mirrored() if self.lower_is_better else posterior, self.margin
        )
        limits, softening = jax.tree.map(
            lambda x: jnp.asarray(x)[look] if jnp.ndim(x) else x, (self.thresholds, self.softening)
        )
        if state.first_control is None:
            field = rules.among_all(old.field, chances, limits)
        else:
            field = rules.against_control(
                old.field, state.first_control, chances, limits, state.order
            )
        best = chances.best(field.active)
        # Softening may be steep, so the weights are relative to the best arm whose share adapts.
        adapts = jnp.less(*self.allocation.bounds(field))
        weights = (
            jnp.minimum(best / jnp.where(adapts, best, 0).max().clip(min=1e-300), 1) ** softening
        )
        now = now.replace(
            looks=look + 1,
            field=field,
            allocation=self.allocation.shares(field, weights),
            best=best,
        )
        return state.replace(analysis=now, shares=state.shares.at[look].set(old.allocation))

"""Silos: their regret, their policies, and what the ledger makes of their messages."""

import re

import jax.numpy as jnp
import numpy as np
import pytest

import jbandit as jb
from jbandit.parts import Federated, IndexPolicy, Param, Tally
from jbandit.privacy import laplace
from tests.contexts.recorded import ROUNDS, SEED, TABLES, choices
from tests.transcriptions import World, transcribed_pulls

LINEAR = jb.Linear([0.6, 0.8], jb.Sphere(4))


class First(IndexPolicy):
    def select(self, state, t, rng):
        return 0


def test_each_silo_has_its_own_problem_and_regret(tmp_path):
    own = jb.Silos([jb.Bernoulli([0.1, 0.9]), jb.Beta([1, 3], [1, 1]), jb.Bernoulli([1, 0])])
    problems = {"own": own, "pairs": jb.Returning(own, 2), "one": jb.Silos(jb.Bernoulli([0, 1]), 1)}
    jb.simulate(First(), problems, horizon=8, runs=2, out=tmp_path / "silos.nc")
    data = jb.load(tmp_path / "silos.nc")["First"].isel(run=0, round=-1)
    by_hand = [[3 * 0.8, 3 * 0.25, 0], [4 * 0.8, 2 * 0.25, 0], [8, np.nan, np.nan]]
    np.testing.assert_allclose(data.regret_by_silo, by_hand)
    np.testing.assert_allclose(data.regret, np.nansum(by_hand, axis=1))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: jb.Silos(LINEAR), "the number of silos"),
        (lambda: jb.Silos([LINEAR, LINEAR], 3), "2 problems for 3 silos"),
        (lambda: jb.Silos([LINEAR, jb.Bernoulli([0.5] * 4)]), "contexts and totals of one form"),
        (lambda: jb.Silos(jb.Table(np.eye(2)), 2), "needs steady means"),
        (lambda: jb.Silos(jb.Silos(LINEAR, 2), 2), "says already which silo"),
        (lambda: jb.simulate(jb.Delayed(jb.FedLinTS(1)), LINEAR, horizon=9), "cannot be wrapped"),
    ],
)
def test_bad_silos_are_refused(make, cause):
    with pytest.raises(jb.InputError, match=cause):
        make()


def test_what_follows_from_the_silo_notion():
    silo = jb.Guarantee("silo", 1)
    assert jb.Guarantee("local", 1).implies("silo") == silo
    assert (
        silo.implies("global").epsilon == jb.Guarantee("joint", 1).implies("silo").epsilon == np.inf
    )


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("fed-lin-ts", {"width": 0.5}),
        ("fed-linucb", {"every": 7, "width": 0.2}),
        ("fed-linucb", {"every": 7, "width": 0.2, "as_printed": True}),
    ],
)
def test_three_silos_pull_what_a_transcription_pulls(name, options):
    table = TABLES["shared"]
    world = World(table.rewards, ROUNDS, SEED, 0, contexts=table.contexts)
    found = choices(jb.POLICIES[name](20, **options), jb.Silos(table, 3))[0]
    assert found.tolist() == transcribed_pulls(name, world, epsilon=20, silos=3, **options)


@pytest.mark.slow
def test_federated_thompson_has_the_law_of_the_central_one_on_a_share_of_the_budget():
    policies = {"fed": jb.FedLinTS(rho=0.4), "share": jb.PrivateLinTS(rho=0.1)}
    policies["whole"] = jb.PrivateLinTS(rho=0.4)
    result = jb.simulate(policies, jb.Silos(LINEAR, 4), horizon=600, runs=2000)
    rows = result.compare(["share", "whole"], "fed")
    assert (abs(rows["mean"]) < 4 * rows.se).tolist() == [True, False]
    assert result["fed"].attrs["notion"] == "silo"


class Sharing(Federated, IndexPolicy):
    """Its state has a tally, the shared sums, and its own unsent ones."""

    epsilon: Param

    def init(self, setting, rng):
        return Tally.start(setting, rng), jnp.zeros(setting.arms), jnp.zeros(setting.arms)

    def select(self, state, t, rng):
        tally, shared, _ = state
        return tally.best(shared + rng.draws.laplace(len(shared)))

    def update(self, state, seen, rng):
        return state[0].add(seen.counts, 0), state[1], state[2] + seen.sums

    def due(self, state, t):
        return t % 12 == 0

    def send(self, state, t, rng):
        return (*state[:2], 0 * state[2]), laplace(state[2], self.epsilon, rng.noise(t))

    def receive(self, state, total, t):
        return state[0], state[1] + total, state[2]


class Eager(Sharing):
    """As in FedUCB, a silo calls for an exchange when its raw data have grown enough."""

    def due(self, state, t):
        return state[2].sum() >= 3


class Thrifty(Sharing):
    def send(self, state, t, rng):
        return super().send(state, t // 24, rng)


class Open(Sharing):
    def send(self, state, t, rng):
        after, message = super().send(state, t, rng)
        return after, message + 1e-3 * state[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "finding"),
    [
        (Sharing, "spends ε = 1 "),
        (Eager, "the time of a message changes|the data decide whether"),
        (Thrifty, "the message changes"),
        (Open, "the message changes"),
    ],
)
def test_the_ledger_judges_what_leaves_a_silo(kind, finding):
    report = jb.ledger(kind(1), horizon=120)
    assert re.search(finding, report.verdict) and report.overspent == (kind is not Sharing)


@pytest.mark.slow
def test_the_built_in_policies_spend_no_more_than_they_report():
    for policy in (jb.FedLinTS(1), jb.FedLinUCB(1, every=5)):
        report = jb.ledger(policy, horizon=600)
        assert report.epsilon_spent == pytest.approx(1) and report.spent.notion == "silo"
    printed = jb.ledger(jb.FedLinUCB(1, as_printed=True), horizon=1200)
    assert 1.5 < printed.epsilon_spent < printed.guarantee.epsilon


class Blurting(Sharing):
    def select(self, state, t, rng):
        return (state[2].sum() % 2).astype(int)

    def send(self, state, t, rng):
        return state, laplace(0 * state[2], self.epsilon, rng.noise(t))


@pytest.mark.slow
def test_a_silos_own_pulls_are_no_output():
    class Global(Blurting):
        def guarantee(self, setting):
            return jb.Guarantee("global", 1)

    own, public = (jb.audit(kind(1), horizon=32, runs=500) for kind in (Blurting, Global))
    assert not own.varied and not own.ledger.unexplained
    assert public.violated and public.ledger.unexplained

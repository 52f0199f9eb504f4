"""A guarantee, the ledger and the audit are for each person."""

import numpy as np
import pytest

import jbandit as jb

ARMS = jb.Bernoulli([0.7, 0.5])
TENS = jb.Returning(ARMS, rounds=10)


class Regulars(jb.Environment):
    """The same few people come in turn."""

    few: int = 7

    def expected(self, state, t, context):
        return ARMS.means

    def step(self, state, t, context, action, stream):
        return state, stream.uniform() < 0.7 - 0.2 * action

    def person(self, t):
        return t % self.few


def played(policy, problem, **options):
    return jb.simulate({"it": policy}, problem, **{"horizon": 1000, "runs": 8} | options)["it"]


def test_returning_people_change_the_guarantee_and_nothing_else():
    once, tens = (played(jb.DPKLUCB([0.5, 1]), problem) for problem in (jb.Problem(ARMS), TENS))
    assert tens.guarantee_epsilon.values.tolist() == [5, 10] and tens.attrs["engine"] == "leap"
    np.testing.assert_array_equal(once.regret, tens.regret)
    assert played(jb.DPKLUCB(1), Regulars()).guarantee_epsilon == 143  # ⌈1000/7⌉


def test_a_prior_and_a_graph_stay():
    prior = jb.Problem(jb.Prior(lambda rng: jb.Bernoulli(rng.uniform(size=3))), cliques=[2, 1])
    once, twos = (played(jb.LazyUCBN(1), x) for x in (prior, jb.Returning(prior, 2)))
    np.testing.assert_array_equal(once.regret, twos.regret)
    assert twos.guarantee_epsilon == 2


def test_people_who_differ_from_run_to_run_are_refused():
    prior = jb.Problem(jb.Prior(lambda rng: Regulars(rng.integers(2, 9))))
    with pytest.raises(jb.InputError, match="must be the same in all runs"):
        played(jb.DPKLUCB(1), prior)
    with pytest.raises(jb.InputError, match="says already whose each round is"):
        jb.Returning(Regulars(), 2)


def test_per_person_plays_at_a_share_of_its_budget_and_reports_all_of_it():
    ours, theirs = played(jb.PerPerson(jb.DPKLUCB(1), 10), TENS), played(jb.DPKLUCB(0.1), TENS)
    np.testing.assert_array_equal(ours.regret, theirs.regret)
    assert ours.guarantee_epsilon == theirs.guarantee_epsilon == 1
    assert played(jb.PerPerson(jb.DPKLUCB(1), 4), TENS).guarantee_epsilon == 3
    with pytest.raises(jb.InputError, match="no privacy budget of its own"):
        played(jb.PerPerson(jb.UCB1(), 10), TENS)


def test_a_wrapper_forwards_a_stop():
    ours, theirs = (
        played(policy, TENS, horizon=10**6)
        for policy in (jb.PerPerson(jb.DPSE(4, risk=0.1), 2), jb.DPSE(2, risk=0.1))
    )
    assert (ours.stopped_at == theirs.stopped_at).all() and (ours.stopped_at < 10**6).all()


def test_gaussian_noise_keeps_its_delta_for_a_person():
    rho = jb.privacy.gaussian_rho(1, 1e-6)
    data = played(jb.AdaCUCB(epsilon=1), TENS)
    assert data.guarantee_delta == 1e-6
    assert data.guarantee_epsilon == pytest.approx(jb.Guarantee.zcdp(100 * rho).at(1e-6).epsilon)


@pytest.mark.slow
def test_the_ledger_replaces_all_the_rounds_of_a_person():
    plain = jb.ledger(jb.DPKLUCB(1), environment=TENS)
    assert (plain.epsilon_spent, plain.guarantee.epsilon, plain.overspent) == (10, 10, False)
    assert jb.ledger(jb.PerPerson(jb.DPKLUCB(1), 10), arms=2).epsilon_spent == pytest.approx(1)
    assert jb.ledger(
        jb.LDPUCB(1), environment=Regulars(), horizon=21
    ).epsilon_spent == pytest.approx(3)

    class Boasting(jb.DPKLUCB):
        rounds_protected = 10

    assert jb.ledger(Boasting(1), environment=TENS).severity == 10
    linear = jb.ledger(jb.PerPerson(jb.PrivateLinTS(1), 3), arms=2, horizon=256)
    assert 0.3 < linear.epsilon_spent <= 1


@pytest.mark.slow
def test_the_audit_convicts_a_claim_for_one_round():
    problem, options = jb.Returning(jb.Bernoulli([0.5, 0.5]), 10), {"horizon": 128, "runs": 4000}
    report = jb.audit(jb.DPKLUCB(1), epsilon=1, environment=problem, **options)
    assert report.violated and "has another person in round" in str(report)
    careful = jb.audit(jb.PerPerson(jb.DPKLUCB(1), 10), environment=problem, **options)
    assert careful.claimed_epsilon == 1 and not careful.violated and careful.varied


def test_a_linear_policy_learns_theta_from_responses():
    problem = jb.Linear([0.6, 0.8], jb.Sphere(4))
    theta = jb.Recording(lambda view: view.state.theta, final=True)
    data = played(jb.LocallyPrivate(jb.LinUCB(), 2), problem, horizon=5000, record={"theta": theta})
    assert (data.attrs["notion"], data.attrs["protects"]) == ("local", "rewards")
    error = np.abs(data.theta.mean("run") - np.tanh(1) * np.array([0.6, 0.8]))
    assert error.max() < 4 * (4 / (5000 * 8)) ** 0.5
    with pytest.raises(jb.InputError, match="whose arm rests on a context"):
        played(jb.Held(jb.LinUCB(), 1), problem)

"""Actions that are not one index, feedback that is more than a reward, and regret of one's own."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import Array

import jbandit as jb
from jbandit.parts import ActionTable, ArmSet, Feedback, Param, Space, Tally, static
from jbandit.privacy import laplace

MEANS = np.array([0.9, 0.2, 0.7, 0.4])


class Shelf(jb.Environment):
    means: Array

    def action_space(self):
        return ArmSet(len(self.means), 2)

    def step(self, state, t, context, action, stream):
        shown = jnp.zeros(len(self.means), int).at[action].set(1)
        sold = shown * (stream.uniform(len(self.means)) < self.means)
        return state, Feedback(sold.sum(), shown, sold)

    def regret(self, state, t, context, action):
        return jnp.sort(self.means)[-2:].sum() - self.means[action].sum()

    def totals(self, state, t, context, action, reward):
        return {"on top": jnp.arange(len(self.means)) == action[0]}


class Always(jb.Policy):
    action: tuple = static()
    action_spaces = (Space,)

    def init(self, setting, rng):
        return Tally.start(setting, rng)

    def select(self, state, t, rng):
        return jnp.array(self.action)

    def update(self, state, observation, rng):
        return state.add(observation.counts, observation.sums)


@pytest.mark.parametrize("backend", ["native", "xla"])
def test_a_set_has_its_regret_pulls_feedback_and_vector_total(backend, tmp_path):
    record = {"sums": jb.Recording(lambda view: view.state.sums, final=True)}
    result = jb.simulate(Always((3, 0)), Shelf(MEANS), horizon=400, record=record, backend=backend)
    result.save(tmp_path / "shelf.nc")
    data = jb.load(tmp_path / "shelf.nc")["Always"]
    np.testing.assert_allclose(data.regret[0], 0.3 * data["round"])
    assert (data.pulls == [400, 0, 0, 400]).all() and (
        data["on top"][:, -1] == [0, 0, 0, 400]
    ).all()
    assert np.abs(data.sums.mean("run") / 400 - [0.9, 0, 0, 0.4]).max() < 4 * 0.5 / 200
    assert np.isnan(result.summary().unseen).all()  # as nothing bounds a regret of one's own


@pytest.mark.parametrize(
    ("policy", "options", "cause"),
    [
        (Always((1, 1)), {}, "distinct arms"),
        (Always((1, 4)), {}, "distinct arms that exist"),
        (Always((1, 2, 3)), {}, r"an action of its space, of shape \(2,\)"),
        (jb.DPKLUCB(1), {}, "dp-klucb takes actions of OneArm, but this problem's are ArmSet"),
        (jb.Held(Always((0, 1)), 1), {}, "takes actions of"),
        (Always((0, 1)), {"record_pulls": True}, "record_pulls is for"),
    ],
)
def test_what_does_not_fit_the_space_is_refused(policy, options, cause):
    with pytest.raises(jb.InputError, match=cause):
        jb.simulate(policy, Shelf(MEANS), horizon=5, runs=2, **options)


class Paths(jb.Environment):
    """An action is a table. The feedback has the entry that chance picked."""

    def action_space(self):
        return ActionTable(3, (2, 2))

    def step(self, state, t, context, action, stream):
        picked = action.ravel()[(4 * stream.uniform()).astype(int)]
        return state, Feedback(picked / 2, details={"picked": picked})

    def regret(self, state, t, context, action):
        return 1 - action.mean() / 2


class Noting(Always):
    def init(self, setting, rng):
        return jnp.zeros(setting.arms)

    def update(self, state, observation, rng):
        return state.at[observation.details["picked"]].add(1)


def test_a_table_counts_each_entry_and_details_reach_the_policy():
    trace = jax.jit(lambda: jb.rollout(Noting(((0, 2), (2, 2))), Paths(), 0, horizon=1000))()
    assert np.asarray(trace.pulls).tolist() == [[1000, 0, 3000]] and float(trace.regret[0]) == 250
    noted = np.asarray(trace.state)
    assert noted.sum() == 1000 and abs(noted[0] - 250) < 4 * (1000 * 0.25 * 0.75) ** 0.5


class Chatty(jb.Environment):
    def expected(self, state, t, context):
        return jnp.full(3, 0.5)

    def step(self, state, t, context, action, stream):
        return state, Feedback(stream.uniform(), details={"picked": t % 3})


def test_details_wait_with_their_outcome_and_no_private_wrapper_passes_them():
    state = jb.rollout(jb.Delayed(Noting(1), delay=3), Chatty(), 0, horizon=7).state
    assert np.asarray(state.room.inner).tolist() == [1, 2, 1]  # of rounds 1 to 4
    with pytest.raises(jb.InputError, match="not the details"):
        jb.simulate(jb.LocallyPrivate(Noting(1), 1), Chatty(), horizon=7)


class Noisy(Always):
    epsilon: Param = 1
    sensitivity: Param = 2

    def init(self, setting, rng):
        return jnp.zeros(setting.arms)

    def update(self, state, seen, rng):
        return state + laplace(
            seen.sums, self.epsilon, rng.noise(seen.t), sensitivity=self.sensitivity
        )


class Telling(Noisy):
    def select(self, state, t, rng):
        return jnp.full((2, 2), state.argmax())

    def update(self, state, seen, rng):
        return super().update(state, seen, rng).at[seen.details["picked"]].add(9)


@pytest.mark.slow
def test_the_ledger_prices_a_set_and_sees_details_leak():
    policies = Noisy((0, 1)), Noisy((0, 1), sensitivity=1)
    spent = [jb.ledger(x, environment=Shelf(MEANS), horizon=40).epsilon_spent for x in policies]
    assert spent == [1, 2]

    class Seen(Paths):
        def step(self, state, t, context, action, stream):
            return state, Feedback(0.0, details={"picked": (3 * stream.uniform()).astype(int)})

    assert jb.ledger(Telling(()), environment=Seen(), horizon=40).unexplained

    class Fixed(Paths):
        step = Chatty.step

    report = jb.ledger(Noisy(((0, 1), (1, 1))), environment=Fixed(), horizon=40)
    assert report.unchanged == "some of the details"

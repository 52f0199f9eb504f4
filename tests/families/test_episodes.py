"""MDPs, and their policies against transcriptions and the ledger."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jbandit as jb
from jbandit.cli import main
from jbandit.parts import MDPPolicy, Param, Stream, Visits
from jbandit.privacy import laplace
from jbandit.random.streams import RunStreams
from tests.transcriptions import episodes

SEED, RUN, EPISODES = 2, 1, 90
SMALL = jb.MDP.random(np.random.default_rng(3), 3, 2, steps=5).replace(start=np.int64(1))
TUNED = {"width": 0.3, "allowance": 0.1, "local": False, "batches": False, "first_batch": 4}
CASES = {
    "psrl": ("PSRL", {}),
    "ucbvi": ("UCBVI", {"width": 0.5}),
    "tree": ("PrivateUCBVI", TUNED | {"epsilon": 200}),
    "batches": ("PrivateUCBVI", TUNED | {"epsilon": 9, "batches": True}),
    "local": ("PrivateUCBVI", TUNED | {"epsilon": 200, "local": True}),
    "dp-psrl": ("PrivatePSRL", {"epsilon": 9, "local": False, "first_batch": 4, "doubt": 8}),
    "dp-psrl-local": ("PrivatePSRL", {"epsilon": 60, "local": True, "first_batch": 9, "doubt": 1}),
}


def policy_of(case):
    return getattr(jb, CASES[case][0])(**CASES[case][1])


@functools.cache
def transcribed(case):
    with jax.enable_x64(True):
        streams = RunStreams.of(Stream.from_seed(SEED), RUN)
    name, parameters = CASES[case]
    return list(getattr(episodes, name)(streams, SMALL, EPISODES, **parameters).episodes())


@pytest.mark.parametrize(
    "case", [pytest.param(x, marks=[pytest.mark.slow] * (x != "ucbvi")) for x in CASES]
)
def test_loses_what_a_plain_transcription_loses(case):
    request = {"runs": range(RUN, RUN + 1), "seed": SEED, "checkpoints": range(1, EPISODES)}
    result = jb.simulate(policy_of(case), SMALL, horizon=EPISODES, **request)
    lost = [row[-1] for row in transcribed(case)]
    np.testing.assert_allclose(result.regret[0, 0], np.cumsum(lost), atol=1e-9)
    assert len(set(lost[EPISODES // 3 :])) > 1


@pytest.mark.slow
def test_an_agent_that_is_told_the_paths_plays_the_same_tables():
    agent = jb.Agent(
        policy_of("dp-psrl"), arms=SMALL.action_space(), horizon=99, seed=SEED, run=RUN
    )
    for table, states, rewards, _ in transcribed("dp-psrl"):
        assert agent.select() == table
        agent.update((states, rewards))
    agent.select()
    for outcome, cause in (
        (rewards, "is a pair"),
        ((states[1:], rewards), "its 6 states"),
        (([3] * 6, rewards), "from 0 to 2"),
        ((states, [2, -1, 0, 0, 0]), r"outside \[0, 1\]"),
    ):
        with pytest.raises(jb.InputError, match=cause):
            agent.update(outcome)


class Left(MDPPolicy):
    def model(self, state, t, rng):
        return state.transitions, 0 * state.wins + jnp.array([0.5, 0])


def test_river_swim_has_its_published_value_and_memory_does_not_grow():
    def play(episodes):
        return jax.jit(lambda key: jb.rollout(Left(), jb.RiverSwim(), key, horizon=episodes))

    trace = play(1000)(0)
    assert float(trace.regret[0]) == pytest.approx(1000 * (3.3972639592 - 20 * 0.005), abs=1e-6)
    assert np.asarray(trace.state.moves)[0, 0].tolist() == [20_000, 0, 0, 0, 0, 0]
    earned = np.asarray(trace.earned)
    assert earned[1] == 0 and abs(earned[0] - 100) < 4 * 100**0.5
    shapes = (jax.tree.map(np.shape, play(n).eval_shape(0)) for n in (10, 10**9))
    assert jax.tree.leaves(next(shapes)) == jax.tree.leaves(next(shapes))


def test_the_best_value_is_that_of_the_best_of_all_tables(x64):
    short = jb.MDP(SMALL.transitions, SMALL.rewards, steps=3, start=2)
    tables = np.reshape(list(itertools.product(range(2), repeat=9)), (-1, 3, 3))
    values = np.array([episodes.value_of(x, short.transitions, short.rewards)[2] for x in tables])
    lost = jax.vmap(lambda table: short.regret(short.init(None), 1, None, table))(tables)
    np.testing.assert_allclose(lost, values.max() - values, atol=1e-12)


def changed(array, place, value):
    array = array.copy()
    array[place] = value
    return array


MOVES, PAYS = SMALL.transitions, SMALL.rewards


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: jb.MDP(changed(MOVES, (2, 1), 0.3), PAYS), "state 2 under action 1.* up to 0.9,"),
        (lambda: jb.MDP(changed(MOVES, (1, 0), [2, -1, 0]), PAYS, names="ab"), "'a', one chance"),
        (lambda: jb.MDP(changed(MOVES, (1, 0, 0), np.nan), PAYS), "state 1 under action 0"),
        (lambda: jb.MDP(MOVES, changed(PAYS, (0, 1), 5)), "action 1, the mean reward is 5"),
        (lambda: jb.MDP(MOVES.swapaxes(0, 1), PAYS), r"next states \(3, 2, 3\), not \(2, 3, 3\)"),
        (lambda: jb.MDP(MOVES, PAYS, start=3), "the start is 3"),
        (lambda: jb.RiverSwim(10**9), "number of states is 1,000,000,000, past the limit of 128"),
        (lambda: jb.RiverSwim(6, 10**4), "past the limit of 1,024"),
        (lambda: jb.MDP.random(None, 100, 100), "states × actions × states is 1,000,000"),
        (lambda: jb.simulate(jb.UCB1(), SMALL, horizon=9), "dp-psrl does so privately"),
        (lambda: jb.simulate(jb.PSRL(), jb.Problem(jb.Bernoulli([1])), horizon=9), "EpisodeTable"),
    ],
)
def test_what_does_not_fit_is_refused(make, cause):
    with pytest.raises(jb.InputError, match=cause):
        make()


@pytest.mark.slow
def test_a_model_with_a_nan_is_refused_and_ties_favour_no_action():
    class Unknown(MDPPolicy):
        def model(self, state, t, rng):
            return state.transitions, state.wins / state.moves.sum(axis=2)

    with pytest.raises(jb.InputError, match="is a score NaN"):
        jb.simulate(Unknown(), SMALL, horizon=3, runs=2)
    alike = jb.MDP(np.ones((1, 3, 1)), np.ones((1, 3)), steps=4)
    pulls = jb.simulate(jb.UCBVI(), alike, horizon=1, runs=900)["ucbvi"].pulls.sum("run")
    assert abs(pulls - 1200).max() < 4 * (3600 * 2 / 9) ** 0.5


@pytest.mark.slow
@pytest.mark.parametrize("case", ["tree", "batches", "dp-psrl", "dp-psrl-local"])
def test_spends_most_of_its_budget_and_no_more(case):
    report = jb.ledger(policy_of(case).replace(epsilon=8), horizon=32)
    assert 0.85 * 8 < report.epsilon_spent <= 8 and not report.overspent


class Leaky(MDPPolicy):
    epsilon: Param
    slip: str

    def init(self, setting, rng):
        return Visits.start(setting)

    def model(self, state, t, rng):
        return state.transitions, state.means

    def update(self, state, seen, rng):
        own, steps = Visits.start(state.setting).add(seen), len(seen.arm)
        sensitivity = {"one step": 2, "H for 2H": steps}.get(self.slip, 2 * steps)

        def noisy(sums, part):
            noise = rng.noise(2 * seen.t + part)
            noise = noise.at(jnp.zeros(sums.shape, int)) if self.slip == "shared" else noise
            return laplace(sums, self.epsilon / 2, noise, sensitivity=sensitivity)

        return state.replace(
            moves=state.moves + noisy(own.moves, 0), wins=state.wins + noisy(own.wins, 1)
        )


class Afresh(Leaky):
    def model(self, state, t, rng):
        moves, wins = (
            laplace(sums, self.epsilon, rng.noise(2 * t + part), sensitivity=16)
            for part, sums in enumerate((state.moves, state.wins))
        )
        return super().model(state.replace(moves=moves, wins=wins), t, rng)

    def update(self, state, seen, rng):
        return state.add(seen)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "least", "most"),
    [
        (Leaky(1, "none"), 0.85, 1),
        (Leaky(1, "one step"), 3.4, 4),
        (Leaky(1, "H for 2H"), 1.7, 2),
        (Leaky(1, "shared"), np.inf, np.inf),
        (Afresh(1, "afresh"), 20, 31),
    ],
    ids=lambda x: getattr(x, "slip", ""),
)
def test_the_ledger_catches_each_usual_slip(policy, least, most):
    assert least <= jb.ledger(policy, horizon=32).epsilon_spent <= most


@pytest.mark.slow
def test_the_audit_convicts_a_rule_with_no_noise():
    assert jb.audit(jb.UCBVI(0), epsilon=0.1, horizon=4, runs=2000).violated


@pytest.mark.slow
def test_a_prior_sweeps_records_saves_resumes_and_plots(tmp_path):
    problem = jb.Problem(jb.Prior(lambda rng: jb.MDP.random(rng, 3, 2, 5)))
    record = {"steps": lambda view: view.state.moves.sum()}
    request = {"horizon": 60, "runs": 8, "record": record, "out": tmp_path / "a.nc", "resume": True}
    result = jb.simulate(jb.UCBVI([0.3, 9]), problem, **request)
    data = jb.simulate(jb.UCBVI([0.3, 9]), problem, **request)["ucbvi"]
    assert data.equals(result["ucbvi"]) and (data.steps == 5 * data["round"]).all()
    alone = jb.rollout(jb.UCBVI(9), problem, 0, 3, horizon=60)
    assert float(alone.regret[0]) == pytest.approx(data.regret[1, 3, -1].item())
    assert len(jb.plot.regret(result).axes[0].lines) >= 2 and "UCBVI" in result.to_latex()
    assert jb.tune(jb.UCBVI(9), {"width": (0.1, 9)}, problem, horizon=60, runs=200).ratio.high < 1
    with pytest.raises(jb.InputError, match="problem"):
        jb.simulate(jb.UCBVI([0.3, 9]), SMALL, **request)


@pytest.mark.slow
def test_the_command_line_reads_an_mdp(tmp_path, capsys):
    np.savez(tmp_path / "m.npz", transitions=MOVES, rewards=PAYS, start=1)
    np.savez(tmp_path / "bad.npz", P=MOVES)
    words = "run --policy ucbvi --horizon 9 --runs 2 --steps 5 --out"
    command = [*words.split(), str(tmp_path / "a.nc"), "--mdp"]
    for text, problem in ((str(tmp_path / "m.npz"), SMALL), ("river-swim:3", jb.RiverSwim(3, 5))):
        assert main([*command, text]) == 0
        ours = jb.simulate(jb.UCBVI(), problem, horizon=9, runs=2)
        np.testing.assert_allclose(jb.load(tmp_path / "a.nc").regret, ours.regret)
    assert main([*command, "random:3:2"]) == 0 and "nan" not in capsys.readouterr().out
    for text, cause in (
        (str(tmp_path / "bad.npz"), "must hold transitions"),
        ("river", "not like"),
    ):
        assert main([*command, text]) == 2 and cause in capsys.readouterr().err

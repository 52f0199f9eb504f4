"""The choice of a backend, and that the choice changes nothing else."""

import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy.special import gammaln

import jbandit as jb
from jbandit import parts
from jbandit._native import compiler
from jbandit.cli import main
from jbandit.engine import memory
from jbandit.simulation import driver, tiles

PROBLEM = jb.Problem(jb.Bernoulli([0.7, 0.5, 0.6]))


class Factorial(parts.IndexPolicy):
    def index(self, state, t):
        return state.means + jnp.sqrt(gammaln(t + 1.0) / t / state.counts)


def used(*request, **options):
    return jb.simulate(*request, **{"horizon": 20, "runs": 4} | options).experiment["backends"]


def test_auto_leaves_to_xla_what_the_kernel_lacks_and_native_says_why(tmp_path):
    request = {"policies": [jb.UCB1(), Factorial()], "problem": PROBLEM, "horizon": 20}
    jb.simulate(**request, out=tmp_path / "r.nc")
    assert jb.load(tmp_path / "r.nc").experiment["backends"] == {
        "ucb1": "native",
        "Factorial": "xla",
    }
    with pytest.raises(jb.InputError, match="cannot play Factorial, since it has no lgamma"):
        jb.simulate(**request, backend="native")
    with pytest.raises(jb.InputError, match="'native' or 'xla', not 'gpu'"):
        jb.simulate(**request, backend="gpu")


def test_auto_leaves_many_arms_to_xla_whatever_the_number_of_runs():
    problems = [jb.Problem(jb.Bernoulli(np.linspace(0, 1, arms))) for arms in (40, 200)]
    assert used(jb.UCB1(), problems[0], runs=1) == {"ucb1": "native"}
    assert used(jb.UCB1(), problems, runs=16) == {"ucb1": "both"}


class Importance(parts.IndexPolicy):
    """Its weights let a last bit grow into other pulls."""

    def index(self, state, t):
        return state.sums / jnp.sqrt(t)

    def select(self, state, t, rng):
        return (jax.nn.softmax(self.index(state, t)).cumsum()[:-1] < rng.draws.uniform()).sum()

    def update(self, state, seen, rng):
        return state.add(
            seen.counts, (seen.sums - seen.counts) / jax.nn.softmax(self.index(state, seen.t))
        )


def test_a_run_is_the_same_among_few_runs_and_among_many():
    problem = jb.Problem(jb.Beta(np.linspace(1, 3, 20), np.full(20, 2)))
    few, many = (jb.simulate(Importance(), problem, horizon=5000, runs=n) for n in (2, 16))
    assert few.experiment["backends"] == many.experiment["backends"]
    np.testing.assert_array_equal(few["Importance"].pulls, many["Importance"].pulls[:2])


class Bisecting(parts.IndexPolicy):
    steps: int = parts.static()

    def index(self, state, t):
        low, high, mean = state.means, 1, state.means.clip(1e-9, 1 - 1e-9)
        for _ in range(self.steps):
            middle = (low + high) / 2
            kl = mean * jnp.log(mean / middle) + (1 - mean) * jnp.log((1 - mean) / (1 - middle))
            inside = state.counts * kl <= jnp.log(t)
            low, high = jnp.where(inside, middle, low), jnp.where(inside, high, middle)
        return low


class Sorting(parts.IndexPolicy):
    length: int = parts.static()

    def index(self, state, t):
        return state.means + jnp.sort(jnp.resize(state.counts, self.length))[1] / state.counts


@pytest.mark.parametrize(("kind", "short", "long"), [(Bisecting, 3, 100), (Sorting, 20, 1000)])
def test_auto_leaves_to_xla_what_the_kernel_would_be_slow_at(kind, short, long):
    found = used({"short": kind(short), "long": kind(long)}, PROBLEM)
    assert found == {"short": "native", "long": "xla"}


@pytest.mark.parametrize("policy", [jb.EXP3(), jb.TsallisINF()], ids=str)
def test_importance_weights_agree_on_short_runs_and_in_distribution_on_long_ones(policy):
    request = {"problem": jb.Problem(jb.Beta([3, 2], [2, 2])), "horizon": 5000, "runs": 200}
    auto, xla = (
        jb.simulate(policy, **request, checkpoints=[100], backend=b) for b in ("auto", "xla")
    )
    assert auto.experiment["backends"] == {policy.label: "native"}
    change = (auto.regret - xla.regret).values[0]
    assert (change[:, 0] == 0).mean() > 0.98
    assert abs(change[:, 1].mean()) <= 4 * change[:, 1].std() / 200**0.5


def test_where_code_cannot_be_linked_auto_uses_xla(monkeypatch):
    def refuse(**_):
        raise RuntimeError("JITLink is not supported on Windows")

    monkeypatch.setattr(compiler.loaded(), "create_lljit_compiler", refuse)
    monkeypatch.setattr(memory, "_known", {})
    assert used(jb.UCB1(), PROBLEM) == {"ucb1": "xla"}
    with pytest.raises(jb.InputError, match=r"JITLink.*use the xla backend"):
        used(jb.UCB1(), PROBLEM, backend="native")


def test_without_llvmlite_auto_uses_xla(monkeypatch):
    monkeypatch.setitem(sys.modules, "llvmlite", None)
    monkeypatch.setattr(compiler, "loaded", compiler.loaded.__wrapped__)
    monkeypatch.setattr(memory, "_known", {})
    assert used(jb.UCB1(), PROBLEM) == {"ucb1": "xla"}
    with pytest.raises(jb.InputError, match="llvmlite is not installed"):
        used(jb.UCB1(), PROBLEM, backend="native")


def test_a_policy_that_prints_still_does(capfd):
    class Talking(jb.UCB1):
        def index(self, state, t):
            jax.debug.print("round {}", t)
            return super().index(state, t)

    jb.simulate(Talking(), PROBLEM, horizon=3, runs=1)
    assert "round 3" in capfd.readouterr().out


def test_results_from_both_join_and_the_command_line_chooses(capsys):
    halves = [
        jb.simulate(jb.UCB1(), PROBLEM, horizon=20, runs=runs, backend=backend)
        for runs, backend in ((range(2), "native"), (range(2, 4), "xla"))
    ]
    assert jb.concat(halves).experiment["backends"] == {"ucb1": "both"}
    command = "run --policy ucb1 --means 0.7,0.5,0.6 --horizon 20 --runs 2 --backend xla --json"
    assert main(command.split()) == 0
    assert '"ucb1": "xla"' in capsys.readouterr().out


def test_one_kernel_serves_a_sweep_and_any_number_of_runs(monkeypatch, compilations):
    monkeypatch.setattr(memory, "_known", {})
    for runs, horizon in ((700, 300), (333, 500)):
        used(jb.HybridUCB([0.1, 1]), [PROBLEM] * 2, runs=runs, horizon=horizon, backend="native")
    assert compilations.count("native") == 2  # one starts the runs, and one plays them


@pytest.mark.parametrize(
    ("policy", "engine", "horizon"),
    [
        (jb.HybridUCB([2, 50]), "rounds", 600),
        (jb.DPSE(2, risk=0.1), "leap", 10**6),
        pytest.param(jb.Thompson(), "leap", 10**5, marks=pytest.mark.slow),
        pytest.param(
            jb.BayesianTrial([99, 200, 400], delay=9), "rounds", 400, marks=pytest.mark.slow
        ),
    ],
    ids=str,
)
def test_all_outputs_agree_through_short_slices_and_rows(
    policy, engine, horizon, monkeypatch, force_backend
):
    record = {"earned": jb.Recording(lambda view: view.earned, final=engine == "leap")}
    request = {"horizon": horizon, "runs": 37, "engine": engine, "record": record}
    (expected,) = jb.simulate(policy, PROBLEM, backend="xla", **request).values()
    monkeypatch.setitem(tiles._LONG, engine, 0)
    monkeypatch.setattr(tiles, "usable_cores", lambda: 2)
    monkeypatch.setattr(driver, "_SLICE_SECONDS", 0.004)
    monkeypatch.setitem(driver._NUMBERS_AT_ONCE, "cpu", 2**15)
    force_backend("native")
    (found,) = jb.simulate(policy, PROBLEM, **request).values()
    for name, array in expected.items():
        if name == "final_estimate":
            np.testing.assert_allclose(found[name], array, rtol=1e-14)
        else:
            assert found[name].identical(array), name


@pytest.mark.parametrize("arm", [-(2**62), -4, 3, 2**40, 2**63 - 1])
def test_a_wild_index_is_a_fault_and_not_a_crash(arm, each_backend):
    class Wild(jb.HybridUCB):
        def select(self, state, t, rng):
            return jnp.where(t > 5, arm, 0)

    with pytest.raises(jb.InputError, match="an arm that does not exist"):
        jb.simulate(Wild(1), PROBLEM, horizon=20, runs=3)


def test_kl_ucb_skips_only_what_cannot_matter_and_a_new_index_is_heeded():
    class Solving(jb.KLUCB):
        def index(self, state, t):
            return super().index(state, t)

    class Worst(jb.KLUCB):
        def index(self, state, t):
            return -state.means

    problems = [jb.Problem(jb.Bernoulli(x)) for x in ([0.7, 0.6, 0.2], [1, 0.9, 0], [0, 0.02, 0])]
    policies = [jb.KLUCB(), Solving(), Worst()]
    result = jb.simulate(policies, problems, horizon=4000, runs=8, engine="rounds")
    np.testing.assert_array_equal(result["kl-ucb"].pulls, result["Solving"].pulls)
    assert (result["Worst"].pulls[1, :, 0] == 1).all()


@pytest.mark.slow
def test_a_large_model_plays_alone_in_the_kernel_as_on_xla():
    rng = np.random.default_rng(0)
    problem = jb.Classification(rng.normal(size=(300, 64)), rng.integers(5, size=300))
    request = {"horizon": 400, "runs": 3}
    ours, theirs = (
        jb.simulate([jb.LinUCB(), jb.LinTS()], problem, backend=backend, **request)
        for backend in ("auto", "xla")
    )
    assert set(ours.experiment["backends"].values()) == {"native"}
    for name in ours:
        np.testing.assert_array_equal(ours[name].regret, theirs[name].regret)

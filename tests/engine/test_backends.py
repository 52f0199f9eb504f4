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
from jbandit.engine import backends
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


def test_auto_leaves_many_arms_to_xla_unless_the_runs_fill_the_vectors(monkeypatch):
    monkeypatch.setattr(tiles, "usable_cores", lambda: 2)
    problems = [jb.Problem(jb.Bernoulli(np.linspace(0, 1, arms))) for arms in (40, 200)]
    assert used(jb.UCB1(), problems[0], runs=1) == {"ucb1": "xla"}
    assert used(jb.UCB1(), problems[0], runs=16) == {"ucb1": "native"}
    assert used(jb.UCB1(), problems, runs=16) == {"ucb1": "both"}


@pytest.mark.parametrize(
    ("policy", "rewards"),
    [(jb.TsallisINF(), jb.Beta([3, 2], [2, 2])), (jb.Held(jb.TsallisINF(), 1), PROBLEM.rewards)],
    ids=["fractional rewards", "wrapped"],
)
def test_importance_weights_stay_on_xla_where_the_releases_played_them(policy, rewards):
    """The kernel rounds a weighted fraction otherwise, and most of these runs then part."""
    request = {"problem": jb.Problem(rewards), "horizon": 20_000, "runs": 8}
    default, xla = (jb.simulate(policy, **request, backend=name) for name in ("auto", "xla"))
    np.testing.assert_array_equal(default[policy.label].pulls, xla[policy.label].pulls)
    with pytest.raises(jb.InputError, match="importance weights"):
        jb.simulate(policy, **request, backend="native")


def test_without_llvmlite_auto_uses_xla(monkeypatch):
    monkeypatch.setitem(sys.modules, "llvmlite", None)
    monkeypatch.setattr(compiler, "loaded", compiler.loaded.__wrapped__)
    monkeypatch.setattr(backends, "_kernels", {})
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


def test_one_kernel_serves_a_sweep_and_any_number_of_runs(monkeypatch):
    monkeypatch.setattr(backends, "_kernels", {})
    for runs, horizon in ((700, 300), (333, 500)):
        used(jb.HybridUCB([0.1, 1]), [PROBLEM] * 2, runs=runs, horizon=horizon, backend="native")
    assert sum(map(len, backends._kernels.values())) == 2  # one starts the runs, and one plays them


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
    monkeypatch.setattr(tiles, "_ROUNDS_FOR_WIDE_VECTORS", 0)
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

"""Other CPUs than this one, and the code that is kept on disk."""

import dataclasses
import subprocess
import sys

import jax.numpy as jnp
import numpy as np
import pytest

import jbandit as jb
from jbandit._native.machine import Machine
from jbandit.engine import memory
from jbandit.simulation.driver import Driver
from tests.native.compare import Both

HOST = Machine.host()
LEVELS = {
    "sse2": ("x86-64", "+sse2"),
    "avx2": ("x86-64-v3", "+avx,+avx2,+fma"),
    "avx512": ("x86-64-v4", "+avx,+avx2,+fma,+avx512f,+avx512vl,+avx512dq,+avx512bw"),
}
FOREIGN = [
    Machine("aarch64-unknown-linux-gnu", "neoverse-n1", ""),
    Machine("arm64-apple-darwin", "apple-m1", ""),
    Machine("x86_64-unknown-linux-gnu", *LEVELS["avx512"]),
]
# Between them: gathers and scatters, both samplers, and loops that lanes leave at different times.
GAMES = [
    (jb.DPTS(5), "rounds", 300),
    (jb.PacedIMED(1), "leap", 10**5),
]


def pulls(policy, engine, horizon):
    problem = jb.Problem(jb.Bernoulli([0.7, 0.5, 0.6]))
    result = jb.simulate(policy, problem, horizon=horizon, runs=20, engine=engine, backend="native")
    return result[policy.name].pulls.values


def compile_for(machine, monkeypatch):
    monkeypatch.setattr(Machine, "host", lambda: machine)
    monkeypatch.setattr(memory, "_known", {})


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("game", GAMES, ids=lambda game: game[1])
def test_each_level_of_x86_pulls_the_same_arms(level, game, monkeypatch):
    cpu, features = LEVELS[level]
    if not set(features.split(",")) <= set(HOST.features.split(",")):
        pytest.skip(f"this CPU has no {level}")
    expected = pulls(*game)
    compile_for(dataclasses.replace(HOST, cpu=cpu, features=features), monkeypatch)
    np.testing.assert_array_equal(pulls(*game), expected)


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game[1])
@pytest.mark.slow
def test_the_form_for_avx512_pulls_the_same_arms_on_any_cpu(game, monkeypatch):
    """It is written with whole vectors, which LLVM splits where it must."""
    expected, has = pulls(*game), Machine.has
    compile_for(HOST, monkeypatch)
    monkeypatch.setattr(Machine, "has", lambda self, name: name == "avx512f" or has(self, name))
    np.testing.assert_array_equal(pulls(*game), expected)


@pytest.mark.parametrize("machine", FOREIGN, ids=lambda machine: machine.cpu)
@pytest.mark.slow
def test_it_compiles_for_other_machines(machine, monkeypatch):
    compile_for(machine, monkeypatch)
    texts = []  # which cannot run here
    monkeypatch.setattr(
        Machine, "routine", lambda _, text, *__: texts.append(text) or (lambda *_: 0)
    )
    monkeypatch.setattr(Driver, "play", lambda *_: 1 / 0)
    for game in GAMES:
        with pytest.raises(ZeroDivisionError):
            pulls(*game)
    sizes = [len(machine.compile(text)) for text in texts]
    assert len(sizes) == 2 * len(GAMES) and min(sizes) > 1000


def test_code_is_kept_by_program_and_cpu_and_a_bad_entry_is_replaced(tmp_path, monkeypatch, x64):
    x, compiled, real = np.arange(3.0), [], Machine.compile
    monkeypatch.setattr(Machine, "compile", lambda *given: compiled.append(1) or real(*given))

    def compiles(function=jnp.negative, expected=-x, **options):
        compiled.clear()
        found = Both(function, x, **{"cache": tmp_path} | options).native(x)
        np.testing.assert_array_equal(found, expected)
        return bool(compiled)

    assert compiles() and not compiles()
    (entry,) = tmp_path.iterdir()
    whole = entry.read_bytes()
    assert compiles(jnp.square, x * x)
    (other,) = set(tmp_path.iterdir()) - {entry}
    assert compiles(machine=dataclasses.replace(HOST, cpu="generic"))
    for bad in (b"", whole[:-9], whole[:99] + b"?" + whole[100:], other.read_bytes()):
        entry.write_bytes(bad)
        assert compiles() and entry.read_bytes() == whole
    assert compiles(cache=entry / "not a folder")


@pytest.mark.skipif(sys.platform != "linux", reason="it lays out memory as Linux does")
def test_code_loads_when_free_pages_lie_far_apart(tmp_path):
    """As they do in a long session. LLVM's older linker then aborts the process."""
    program = f"""
import mmap, pathlib, jax, numpy as np
from jbandit._native import Kernel
jaxpr, kept = jax.make_jaxpr(lambda x: x * 1.5)(np.float32(1)), []
for number in range(300):
    with mmap.mmap(-1, 4096 * (1 + number % 3)):
        kept.append(mmap.mmap(-1, 3 << 30, prot=0))
    kept.append(kernel := Kernel(jaxpr, [True], cache=pathlib.Path({str(tmp_path)!r})))
    assert kernel(1, np.ones(1, np.float32))[0] == 1.5
"""
    subprocess.run([sys.executable, "-c", program], check=True)

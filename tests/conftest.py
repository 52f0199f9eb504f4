import gc
import os
import sys

import jax
import matplotlib
import pytest
from hypothesis import settings

from jbandit._native.machine import Machine
from jbandit.simulation import pool, tiles

gc.set_threshold(100_000, 50, 100)  # tracing makes many objects, and collecting often is slow
matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Test files compile many of the same programs, and compiling is most of their time."""
    if jax.__version_info__[:2] == (0, 10):
        # This code generator compiles in half the time. Some pins use the usual one.
        os.environ.setdefault("XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false")
    jax.config.update("jax_compilation_cache_dir", str(config.cache.mkdir("compiled")))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


@pytest.fixture
def unoptimised():
    """For tests that play so little that optimising their code costs more than it saves."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture
def force_backend(monkeypatch):
    """Call it with a backend's name. It returns a list that grows as work is laid out."""

    def force(name):
        def forced(parts, _, steady):
            calls.append(parts)
            return tiles.tiles_of(parts, name, steady)

        calls = []
        monkeypatch.setattr(pool, "tiles_of", forced)
        return calls

    return force


@pytest.fixture(params=["native", "xla"])
def each_backend(request, force_backend):
    force_backend(request.param)


@pytest.fixture
def xla(force_backend):
    force_backend("xla")


@pytest.fixture(autouse=True)
def close_figures():
    """pyplot warns once twenty are open."""
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the command line's compilation cache out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def compilations(monkeypatch):
    """The names of the functions that XLA compiles during a test, and "native" for each kernel."""
    names, load = [], Machine.routine
    monkeypatch.setattr(Machine, "routine", lambda *given: names.append("native") or load(*given))

    def listen(event, seconds, **details):
        if event.endswith("backend_compile_duration"):
            names.append(details["fun_name"])

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield names
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.fixture(scope="module", autouse=True)
def forget_compilations():
    """Hundreds of compiled programs would otherwise fill the memory."""
    yield
    jax.clear_caches()

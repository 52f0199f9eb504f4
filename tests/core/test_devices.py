import os
import types

import jax
import numpy as np
import pytest

import jbandit as jb
from jbandit._jax import settings
from jbandit.simulation import hardware


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "20000 100000"}, 1),
        (
            "4:cpu,cpuacct:/docker/x",
            {"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"},
            4,
        ),
        ("4:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_threads_keep_within_a_containers_quota(membership, files, cores, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert hardware.usable_cores(tmp_path) == cores


def test_a_device_with_no_float64_gives_way_to_the_cpu(monkeypatch, request):
    cpus, metal = jax.local_devices(), types.SimpleNamespace(platform="METAL", device_kind="Metal")
    assert settings._has_float64(cpus[0])
    monkeypatch.setattr(jax, "local_devices", lambda backend=None: cpus if backend else [metal])
    settings.fallback_device.cache_clear()
    request.addfinalizer(settings.fallback_device.cache_clear)
    with pytest.warns(UserWarning, match="Metal has no float64"):
        result = jb.simulate(jb.UCB1(), jb.Problem(jb.Bernoulli([1, 0])), horizon=100, runs=2)
    assert result["ucb1"].pulls.values.tolist() == [[94, 6]] * 2


def test_a_gather_places_each_share_by_its_sender(monkeypatch):
    whole = np.arange(14).reshape(7, 2)
    shares = {0: whole[[0, 3, 6]], 1: whole[[1, 4, 6]], 2: whole[[2, 5, 6]]}
    senders = [2, 0, 1]
    monkeypatch.setattr(jax, "process_count", lambda: 3)
    monkeypatch.setattr(
        hardware, "_from_all", lambda _: [np.array(senders), np.stack([shares[n] for n in senders])]
    )
    hardware.gather([found := np.zeros_like(whole)])
    np.testing.assert_array_equal(found, whole)


def test_a_call_that_asks_for_the_cpu_puts_nothing_on_a_gpu(monkeypatch, request):
    cpus, gpu = jax.local_devices(), types.SimpleNamespace(platform="gpu")
    monkeypatch.setattr(jax, "local_devices", lambda backend=None: cpus if backend else [gpu])
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(settings, "_has_float64", lambda _: pytest.fail("it tried the GPU"))
    settings.fallback_device.cache_clear()
    request.addfinalizer(settings.fallback_device.cache_clear)
    platforms = set()

    class Watching(jb.UCB1):
        def init(self, setting, rng):
            platforms.add(settings.default_platform())
            return super().init(setting, rng)

    problem = jb.Problem(jb.Bernoulli([1, 0]))
    jb.simulate(Watching(), problem, horizon=9, runs=2, backend="native")
    with jax.default_device("cpu"):
        jb.rollout(Watching(), problem, 0, horizon=9)
    assert platforms == {"cpu"}

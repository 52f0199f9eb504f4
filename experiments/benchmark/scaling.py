"""How time and memory grow, and how long a cold command takes."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from typing import Any

import numpy as np
import pandas as pd

import jbandit as jb
from experiments.benchmark.races import timed
from experiments.common import bandit
from experiments.report import Report

_MEASURE_MEMORY = """
import json, resource, sys
import jbandit as jb
name, horizon, runs = json.loads(sys.argv[1])
policy = jb.UCB1() if name == "ucb1" else jb.AnytimeLazyUCB(1)
problem = jb.Problem(jb.Bernoulli([0.75, 0.625, 0.5, 0.375, 0.25]))
engine = "leap" if policy.leaps() else "rounds"
result = jb.simulate(policy, problem, horizon=horizon, runs=runs, engine=engine, progress=False)
if sys.platform == "linux":  # where ru_maxrss starts from the parent's
    peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 2**10
else:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(json.dumps([peak / 2**20, result.experiment["seconds"]["run"]]))
"""


def run(report: Report) -> None:
    _growth(report)
    if not report.quick:
        _many_arms(report)
    _cold_start(report)
    _memory(report)


def _growth(report: Report) -> None:
    def seconds(policy: jb.Policy, horizon: int, arms: int, runs: int) -> float:
        problem = bandit(np.linspace(0.75, 0.25, arms))
        engine = "leap" if policy.leaps() else "rounds"
        results = [
            jb.simulate(policy, problem, horizon=horizon, runs=runs, engine=engine)
            for _ in range(3)
        ]
        return min(result.experiment["seconds"]["run"] for result in results)

    policies: list[jb.Policy] = [jb.UCB1(), jb.Thompson(), jb.AnytimeLazyUCB(1)]
    rows = []
    for policy in report.size(policies, policies[:1]):
        horizon, runs = report.size((2**22 if policy.leaps() else 10**4, 1024), (30, 16))
        base = seconds(policy, horizon, 5, runs)
        rows.append(
            {
                "policy": policy.name,
                "seconds": base,
                "10 × T": seconds(policy, 10 * horizon, 5, runs) / base,
                "10 × K": seconds(policy, horizon, 50, runs) / base,
                "10 × runs": seconds(policy, horizon, 5, 10 * runs) / base,
            }
        )
    report.table("growth", pd.DataFrame(rows), "Run time, and its ratio at ten times the size")


def _many_arms(report: Report) -> None:
    rows = []
    for arms in (1000, 3000, 10_000):
        problem = bandit(np.linspace(0.75, 0.25, arms))
        request: dict[str, Any] = {"runs": 8, "checkpoints": []}
        plans = {"plans": jb.Recording(lambda view: view.state.number.sum(), final=True)}
        ours = jb.simulate(jb.DPKLUCB(1), problem, horizon=10**7, record=plans, **request)
        plain = jb.simulate(jb.UCB1(), problem, horizon=20_000, engine="rounds", **request)
        seconds, count = ours.experiment["seconds"]["run"], float(ours["dp-klucb"].plans.mean())
        in_rounds = seconds / count / (plain.experiment["seconds"]["run"] / 20_000)
        rows.append([arms, seconds, count, in_rounds])
    table = pd.DataFrame(rows, columns=["arms", "seconds", "plans", "a plan in rounds of UCB1"])
    report.table("many_arms", table, "Eight runs of DP-KLUCB to T = 10⁷")


def _cold_start(report: Report) -> None:
    policies, rows = ["ucb1", "anytime-lazy-ucb"], []
    cases = list(itertools.product(policies, ("auto", "xla")))
    for name, backend in report.size(cases, cases[:1]):
        with tempfile.TemporaryDirectory() as cache:
            command = f"run --policy {name} --means 0.7,0.5 --epsilon 1 --horizon 1e4 --runs 15"
            command += f" --backend {backend}"
            first, *again = (_command(command, cache) for _ in range(report.size(4, 2)))
            rows.append(
                {
                    "policy": name,
                    "backend": backend,
                    "empty cache": first,
                    "cached": np.median(again),
                    "--help": _command("--help", cache),
                }
            )
    report.table("cold_start", pd.DataFrame(rows), "Seconds from a command to a small result")


def _command(arguments: str, cache: str) -> float:
    command = [sys.executable, "-m", "jbandit", *arguments.split()]
    environment = os.environ | {"XDG_CACHE_HOME": cache}
    return timed(lambda: subprocess.run(command, env=environment, check=True, capture_output=True))[
        0
    ]


def _memory(report: Report) -> None:
    cases = [
        ("ucb1", 10**4, 1024),
        ("ucb1", 10**6, 1024),
        ("ucb1", 10**4, 100_000),
        ("anytime-lazy-ucb", 2**22, 4096),
        ("anytime-lazy-ucb", 2**40, 4096),
        ("anytime-lazy-ucb", 2**22, 100_000),
    ]
    rows = []
    for case in report.size(cases, cases[:1]):
        command = [sys.executable, "-c", _MEASURE_MEMORY, json.dumps(case)]
        rows.append([*case, *json.loads(subprocess.check_output(command))])
    table = pd.DataFrame(rows, columns=["policy", "horizon", "runs", "peak MiB", "seconds"])
    report.table("memory", table, "Peak memory of the whole process")

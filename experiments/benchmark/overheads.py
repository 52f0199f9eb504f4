"""Work that a run need not do: compiling, touching every arm, and solving every index."""

import os
import statistics
import subprocess
import sys
import tempfile
from typing import Any

import numpy as np
import pandas as pd
from jax import Array

import jbandit as jb
from experiments.benchmark.races import FIVE
from experiments.common import bandit
from experiments.report import Report
from jbandit.parts import IndexPolicy, Rng, Tally

_README = """
import sys, time
import jbandit as jb
problem = jb.Problem(jb.Bernoulli([0.75, 0.625, 0.5, 0.375, 0.25]))
epsilon = [0.03, 0.1, 0.3, 1, 3, 10]
policies = [jb.DPSE(epsilon), jb.PacedIMED(epsilon), jb.Thompson()]
simulate = jb.simulate  # which imports it
for _ in range(3):
    began = time.perf_counter()
    simulate(policies, problem, horizon=10**6, runs=1000)
    print(time.perf_counter() - began)
"""


class OnlyTallies(IndexPolicy):
    """Pull an arm at random. No other arm's entry is needed."""

    def select(self, state: Tally, t: Array, rng: Rng) -> Array:
        return (rng.draws.uniform() * state.setting.arms).astype(int)


class SolvesEveryIndex(jb.KLUCB):
    """KL-UCB with no shortcut, which a subclass with an index of its own does not inherit."""

    def index(self, state: Tally, t: Array) -> Array:
        return super().index(state, t)


def run(report: Report) -> None:
    many = np.linspace(0.75, 0.25, 50)
    tally = _ratio(report, (OnlyTallies(), many), (OnlyTallies(), FIVE))
    report.claim(
        "a tally on 50 arms takes at most 2.5 times one on 5", tally <= 2.5, f"{tally:.2f}"
    )
    gain = _ratio(report, (SolvesEveryIndex(), FIVE), (jb.KLUCB(), FIVE))
    report.claim("KL-UCB is twice as fast as solving every index", gain >= 2, f"{gain:.2f} times")
    if not report.quick:
        _first_calls(report)


def _ratio(report: Report, *cases: tuple[jb.Policy, Any]) -> float:
    """The first case's time over the second's, by rounds."""
    horizon, runs = report.size((20_000, 1024), (50, 8))

    def seconds(policy: jb.Policy, means: Any) -> float:
        result = jb.simulate(policy, bandit(means), horizon=horizon, runs=runs, engine="rounds")
        return result.experiment["seconds"]["run"]

    return statistics.median(seconds(*cases[0]) / seconds(*cases[1]) for _ in range(5))


def _first_calls(report: Report) -> None:
    rows = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as cache:
            for state in ("empty", "filled"):
                environment = os.environ | {"XDG_CACHE_HOME": cache}
                printed = subprocess.check_output([sys.executable, "-c", _README], env=environment)
                first, *again = map(float, printed.split())
                rows.append([state, first, min(again), first / min(again)])
    table = pd.DataFrame(rows, columns=["cache", "first", "again", "ratio"])
    table = table.groupby("cache").median()
    report.table("first_calls", table.reset_index(), "Seconds for the README's simulate")
    for state, most in (("empty", 6), ("filled", 2)):
        text, ratio = f"with the cache {state}, the first call takes", table.ratio[state]
        report.claim(f"{text} at most {most} times a repeat", ratio <= most, f"{ratio:.1f} times")

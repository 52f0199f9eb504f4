import collections
import functools
import subprocess
import sys

import numpy as np
import optax
import pandas as pd
import pytest

import jbandit as jb
from jbandit.simulation.fingerprints import fingerprint

SOURCE = """
import jbandit as jb
def helper(x):
    return WIDTH * x if x in {"a", "b", "c"} else x
class Own(jb.UCB1):
    def index(self, state, t):
        log.append(t)
        return super().index(state, t) + helper(state.means)
"""


def of_own(**variables):
    names = {"__name__": "script", "WIDTH": 1, "log": []} | variables
    exec(SOURCE, names)
    return fingerprint(names["Own"])


@pytest.mark.parametrize("kind", [float, np.atleast_1d, pd.Series, lambda x: {"w": [x]}])
def test_a_value_read_through_a_helper_counts(kind):
    assert of_own(WIDTH=kind(2)) == of_own(WIDTH=kind(2)) != of_own(WIDTH=kind(3))


def test_what_a_function_does_not_read_does_not_count():
    assert of_own() == of_own(means=[0.5], log=[1, 2], unused=3)


def test_installed_code_counts_by_name_and_by_what_it_has_captured():
    assert fingerprint(jb.UCB1, optax.adam) is None
    first, again, other = (
        functools.partial(max, optax.linear_schedule(x, 0, 9)) for x in (1, 1, 2)
    )
    assert fingerprint(first) == fingerprint(again) != fingerprint(other)


def test_it_is_the_same_in_another_process():
    script = f"from {fingerprint.__module__} import fingerprint\nWIDTH, log = 1, []\n{SOURCE}"
    printed = subprocess.check_output([sys.executable, "-c", f"{script}print(fingerprint(Own))"])
    assert printed.decode().strip() == of_own()


def prior_of(levels):
    def sample(rng):
        means = []
        for level in levels:
            means.append(level)
        return jb.Bernoulli(means)

    return jb.Prior(sample)


@pytest.mark.parametrize("kind", [list, collections.deque])
def test_a_list_that_is_read_counts_though_another_is_appended_to(kind):
    first, again, other = (prior_of(kind([0.5, x])) for x in (0.1, 0.1, 0.2))
    assert fingerprint(first) == fingerprint(again) != fingerprint(other)

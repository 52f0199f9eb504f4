"""Designs and outcomes that a trial refuses."""

import pytest

import jbandit as jb
from jbandit import PerArm, PerLook
from tests.trials.test_designs import Counts, play

NORMAL = {"outcome": "normal"}


@pytest.mark.parametrize(
    ("design", "cause"),
    [
        ({"floor": PerArm([0.5, 0.4, 0.3])}, "floors of 3 arms sum to 1.2"),
        ({"floor": PerArm([0.1, 0.1])}, "floor: PerArm has 2 values for 3 arms"),
        ({"floor": PerLook([0.1, 0.1, 0.1])}, "floor cannot be PerLook"),
        ({"superiority": PerArm([0.9] * 3)}, "superiority cannot be PerArm"),
        ({"superiority": PerLook([0.9] * 2)}, "superiority has 2 values for 3 looks"),
        ({"superiority": PerLook([0.9, 0.9, 9])}, "superiority must lie"),
        ({"delay": PerLook([15, 0, 0])}, "look 2 analysed before"),
        ({"ceiling": 0.3}, "ceilings of 3 arms sum to 0.9"),
        ({"ceiling": PerArm([0.1, 1, 1]), "floor": 0.2}, "no lower than its floor"),
        ({"fixed_shares": [0.5, 0.3, 0.2]}, "fixed_shares needs a share for each arm"),
        ({"fixed_shares": PerArm([0.5, 0.3, 0.1])}, "fixed shares sum to 0.9"),
        ({"start_shares": PerArm([0.5, 0.3, 0.1])}, "start_shares sum to 0.9"),
        ({"control": 0, "control_share": "sqrt", "fixed_shares": PerArm([0.3, 0, 0])}, "both"),
        ({"control_share": "sqrt"}, "control_share needs a control"),
        ({"control": 0, "control_share": "match"}, "did you mean 'matched'"),
        ({"rescale": "all"}, "rescale cannot be"),
        ({"without_winner": "control"}, "needs a control"),
        ({"first_control_only": True}, "needs a control"),
        ({"outcome": "gaussian"}, "outcome must be"),
        ({"prior": (0.1, 0.5)}, "each at least ½"),
        ({"prior": [(1, 2), (3, 4)]}, "2 pairs for 3 arms"),
        (NORMAL | {"prior": (1, 1)}, "for a binary outcome"),
        (NORMAL | {"epsilon": 1}, "needs outcome_range"),
        (NORMAL | {"outcome_range": (5, 1)}, "low first"),
        ({"outcome_range": (0, 1)}, "for a normal outcome"),
        ({"outcome": Counts(), "epsilon": 1}, "cannot be private"),
    ],
)
def test_a_bad_design_is_refused_by_name(design, cause):
    with pytest.raises(jb.InputError, match=cause):
        play(jb.BayesianTrial([10, 20, 30], **design), jb.Bernoulli([0.3, 0.4, 0.5]))


@pytest.mark.parametrize(
    ("design", "rewards", "cause"),
    [
        (NORMAL, jb.Log("ab", [1, 5], reward_range=(0, 10)), "unbounded=True"),
        ({}, jb.Gaussian([0, 1]), "outcome='normal'"),
        ({"lower_is_better": True}, jb.Switching({1: [0, 1], 5: [1, 0]}), "steady"),
    ],
)
def test_outcomes_that_it_would_misread_are_refused(design, rewards, cause):
    with pytest.raises(jb.InputError, match=cause):
        play(jb.BayesianTrial([10], **design), rewards)
    with pytest.raises(jb.InputError, match="no looks"):
        jb.simulate(jb.DPSE(PerLook([1, 2])), jb.Problem(rewards), horizon=9)

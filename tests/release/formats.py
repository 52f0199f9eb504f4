"""The requests behind the kept result files."""

import math
import os
from pathlib import Path

import jax.numpy as jnp
import optax

import jbandit as jb
from jbandit import parts


class Optimist(parts.IndexPolicy):
    width: parts.Param = 0.5

    def index(self, state, t):
        return state.means + self.width * jnp.sqrt(parts.ln(state.setting.horizon) / state.counts)


class Patient(parts.LazyPolicy):
    forgets = False

    def block_size(self, number):
        return 3.0**number

    def index(self, state, t):
        return state.means + jnp.sqrt(parts.ln(t) / state.counts)


def shuffled(rng):
    return jb.Bernoulli(rng.permutation([0.5, 0.75, 0.25, 0.625]))


shuffled.__module__ = "tests.release.programs"  # as the file has it


def format1_functions(**request):
    policies = [jb.Gradient(optimizer=optax.adam), Optimist([0.5, 1])]
    problem = jb.Problem(jb.Prior(shuffled))
    return jb.simulate(policies, problem, **{"horizon": 30, "runs": 2} | request)


def format1(**request):
    problems = {
        name: jb.Problem(jb.Bernoulli({"acme": {"a": a, "b": b}, "zeta": {"c": c}}))
        for name, (a, b, c) in {"easy": (0.75, 0.25, 0.5), "hard": (0.5, 0.45, 0.55)}.items()
    }
    policies = {"private": jb.DPTwoLevelElimination([0.5, math.inf]), "nested-ucb": jb.NestedUCB()}
    fixed = {"horizon": 40, "runs": 3, "seed": 7, "checkpoints": [1, 10], "record_pulls": True}
    return jb.simulate(policies, problems, **fixed | request)


def format2(**request):
    """It has ρ, records, a source, and sweeps over arms and horizons."""
    means = os.path.relpath(Path(__file__).parents[1] / "data" / "means.xlsx")
    rewards = {"three": jb.read_means(means, quiet=True), "two": jb.Bernoulli({"c": 0.5, "a": 1})}
    record = {
        "estimate": lambda view: view.state.means,
        "earned": jb.Recording(lambda view: view.earned, final=True),
    }
    fixed = {
        "horizon": [20, 40],
        "runs": 3,
        "checkpoints": [10],
        "record": record,
        "engine": "rounds",
    }
    problems = {name: jb.Problem(model) for name, model in rewards.items()}
    return jb.simulate(jb.AdaCUCB([0.5, math.inf]), problems, **fixed | request)


def format2_stops(**request):
    """It has reasons in words, dynamic regret, and the engine's choices."""
    problem = jb.Problem(jb.Switching({1: [0.875, 0.125], 31: [0.5, 0.75]}))
    design = jb.BayesianTrial([20, 40], epsilon=[2, math.inf], superiority=0.9)
    fixed = {"horizon": 40, "runs": 3, "checkpoints": [10], "engine": "fastest"}
    return jb.simulate(design, problem, **fixed | request)


def format2_own(**request):
    """It names classes of jbandit's own, whose modules have since moved, and a user's code."""
    problem = jb.Problem(jb.Clipped(jb.Gaussian([0.5, 0.0]), -1, 1))
    return jb.simulate(Patient(2), problem, **{"horizon": 30, "runs": 2} | request)


def format3(**request):
    """It has settings in step, the shuffle notion, corrupted rewards and names beyond ASCII."""
    rewards = jb.Corrupted(jb.Bernoulli({"é": 0.75, "b": 0.25}), 0.25, by=[0, 1])
    settings = jb.Together(growth=[1.5, 3], first_batch=[4, 1])
    policies = {"$\\alpha$, ε": jb.DPIMED(2, **settings), "summed": jb.DistDPSE([1, math.inf])}
    fixed = {"horizon": 60, "runs": 3, "checkpoints": [10]}
    return jb.simulate(policies, jb.Problem(rewards), **fixed | request)


def format4(**request):
    """It has digests in the place of a table's rows, a rule's revision, and a user's code."""
    problem = jb.Problem(jb.Table([[1, 0], [0.5, 0.25], [0, 1]] * 10))
    fixed = {"horizon": 30, "runs": 3, "checkpoints": [10]}
    return jb.simulate([jb.DistDPSE(2), Optimist()], problem, **fixed | request)

"""Every policy on every engine, and each way of playing, for the pins.

A pin shows that a change has moved a seed's pulls. If that is on purpose, say so in the changelog,
and make the pins again with `python -m tests.release.programs`.
"""

import functools
import inspect
import json
from pathlib import Path

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np

import jbandit as jb
from experiments.common import played_by
from jbandit import parts
from jbandit.core.policy import abilities
from tests.release.formats import Optimist, Patient

PINS = Path(__file__).parents[1] / "data" / "pins.json"
MEANS = [0.5, 0.75, 0.25, 0.625]
COINS, THETA = jb.Bernoulli(MEANS), [0.5, -0.25, 0.625]
ARMS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.5, 0.5, 0.5], [0.5, -0.5, 0.25]])
TABLE = np.random.default_rng(0).integers(0, 9, (2048, 4)) * MEANS / 8
FEEDBACK = {
    "full": {"full_information": True},
    "graph": {"graph": nx.path_graph(4)},
    "groups": {"groups": [2, 2]},
}


def play(policy, rewards=COINS, **request):
    problem = jb.Problem(rewards, **FEEDBACK.get(policy.feedback, {}))
    request = {"horizon": 1000, "runs": range(3, 7), "seed": 5} | request
    (data,) = jb.simulate(policy, problem, **request).values()
    return data.pulls.values.tolist()


def on_each_engine(policy, rewards=COINS):
    in_epochs = "elimination" in policy.name or policy.name.endswith(("-se", "two-level-ucb"))
    near = 30_000 if in_epochs else 200 if policy.name == "dp-top-two" else 1000
    found = {"rounds": play(policy, rewards, engine="rounds", horizon=near)}
    try:
        return found | {"leap": play(policy, rewards, engine="leap", horizon=20 * near)}
    except jb.InputError as error:
        assert "cannot leap" in str(error)
        return found


def built_in(kind):
    budgets = [k for k in ("rho", "epsilon") if k in inspect.signature(kind).parameters]
    can = abilities(policy := kind(**dict.fromkeys(budgets[:1], 2)))
    if parts.OneArm not in can.spaces:
        return on_each_engine(policy, played_by(policy, MEANS))
    features = jb.Sphere(4) if can.sees_context else ARMS if can.sees_features else None
    noise = "signs" if policy.takes_any_reward or can.sees_features else "logistic"
    return on_each_engine(policy, COINS if features is None else jb.Linear(THETA, features, noise))


def trial(rewards=COINS, **design):
    return play(jb.BayesianTrial([60, 120, 240], **design), rewards, horizon=260)


def rollouts():
    def one(epsilon, run):
        key = jax.random.key(5)
        return jb.rollout(jb.PacedIMED(epsilon), jb.Problem(COINS), key, run, horizon=3000).pulls

    return jax.jit(jax.vmap(one))(jnp.array([0.5, 4]), jnp.arange(2)).tolist()


def out_of_order():
    agent, arms = jb.Agent(jb.Thompson(), arms=4, horizon=120, seed=2**40 + 1, pending=6), ""
    for _ in range(20):
        for t, arm in reversed([agent.allocate() for _ in range(6)]):
            agent.observe(t, TABLE[t, arm])
            arms += str(arm)
    return arms


class Explorer(jb.Policy):
    """It returns its arm as a float, and has methods whose names jbandit might come to want."""

    def init(self, setting, rng):
        return parts.Tally.start(setting, rng)

    def select(self, state, t, rng):
        random = jnp.floor(rng.draws.at(0).uniform() * 4)
        return jnp.where(rng.draws.uniform() < 0.2, random, state.best(state.means))

    def update(self, state, observation, rng):
        return state.add(observation.counts, observation.sums)

    def verdict(self):
        raise AssertionError


REWARDS = {
    "beta": jb.Beta([2, 3, 1], [2, 1, 3]),
    "gaussian": jb.Gaussian(MEANS, [1, 2, 1, 3]),
    "clipped": jb.Clipped(jb.Gaussian(MEANS), -1, 2),
    "pareto": jb.Pareto(MEANS, 2.5),
    "student": jb.Student(MEANS, 3, 0.25),
    "corrupted": jb.Corrupted(COINS, 0.5, by=jb.Bernoulli(MEANS[::-1]), until=500),
    "a log": jb.Log("aabbbbcc", [1, 0.25, 0, 0.5, 1, 0.5, 0, 1]),
    "switching": jb.Switching({1: MEANS, 300: MEANS[::-1]}),
    "a prior": jb.Prior(lambda rng: jb.Bernoulli(rng.permutation(MEANS))),
}
PROGRAMS = {name: functools.partial(built_in, kind) for name, kind in jb.POLICIES.items()}
del PROGRAMS["neural-linear"]  # whose training magnifies the last bits of its sums
PROGRAMS |= {f"on {k}": functools.partial(on_each_engine, jb.UCB1(), x) for k, x in REWARDS.items()}
PROGRAMS |= {
    "on labels": lambda: play(jb.LinTS(), jb.Classification(TABLE[:200], TABLE[:200].argmax(1))),
    "on a pool": lambda: play(jb.LinUCB(), jb.Linear(THETA, jb.Planted(4), noise=0.5).pool(50)),
    "own index": lambda: play(Optimist()),
    "own plan": lambda: on_each_engine(Patient(2)),
    "own draws": lambda: play(Explorer()),
    "delayed": lambda: play(jb.Delayed(jb.BurnIn(jb.PacedIMED(2), 9), cohort=5, delay=7)),
    "held": lambda: on_each_engine(jb.Held(jb.UCB1(), 0.2)),
    "local": lambda: on_each_engine(jb.LocallyPrivate(jb.DPIMED(9), 2)),
    "private trial": lambda: trial(delay=15, floor=0.1, control=0, epsilon=4),
    "normal trial": lambda: trial(jb.Gaussian([140, 137, 133], 15), outcome="normal"),
    "rollout": rollouts,
    "agent": out_of_order,
}

if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(program())}" for name, program in PROGRAMS.items())
    PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")

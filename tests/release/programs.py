"""Programs as users of release 0.1.0 wrote them. Never edit one: it must go on working as it is."""

import functools
import hashlib
import inspect

import jax.numpy as jnp
import networkx as nx
import numpy as np
import optax

import jbandit as jb
from jbandit import parts

MEANS = [0.5, 0.75, 0.25, 0.625]  # dyadic, so that regret is exact on every machine
PROBLEMS = {
    "bandit": jb.Problem(jb.Bernoulli(MEANS)),
    "full": jb.Problem(jb.Bernoulli(MEANS), full_information=True),
    "graph": jb.Problem(jb.Bernoulli(MEANS), graph=nx.path_graph(4)),
    "groups": jb.Problem(jb.Bernoulli(MEANS), groups=[2, 2]),
}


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


class Commit(parts.EliminationPolicy):
    epsilon: parts.Param

    def epoch_length(self, number, survivors, setting):
        return jnp.where(number == 1, 30, setting.horizon)

    def survivors(self, epoch, setting, rng):
        return epoch.within(0, epoch.sums + rng.noise(epoch.number).laplace(4) / self.epsilon)


class Counter(parts.HybridPolicy):
    def index(self, state, t):
        return (state.sums + state.noise + 5) / state.counts


class WiderUCB(jb.UCB1):
    def index(self, state, t):
        return super().index(state, t * t) + 0.01 * (t % 7 == jnp.arange(4))


class Explorer(jb.Policy):
    """It returns its arm as a float, and has methods whose names jbandit might come to want."""

    def init(self, setting, rng):
        return parts.Tally.start(setting, rng)

    def select(self, state, t, rng):
        random = jnp.floor(rng.draws.at(0).uniform() * 4)
        return jnp.where(rng.draws.at(1).uniform() < 0.2, random, state.best(state.means))

    def update(self, state, observation, rng):
        return state.add(observation.counts, observation.sums)

    def skip(self):
        raise AssertionError

    def verdict(self):
        raise AssertionError


class LocalIMED(jb.LDPUCB):
    def parts(self):
        return jb.IMED(), *super().parts()[1:]


class Steady(jb.Rewards):
    bounded = True

    def draw(self, arm, t, stream):
        return self.means[arm]

    def total(self, arm, rounds, stream):
        return rounds.count * self.means[arm]


def shuffled(rng):
    return jb.Bernoulli(rng.permutation(MEANS))


def play(policy, rewards=None, **request):
    problem = jb.Problem(rewards) if rewards else PROBLEMS[policy.feedback]
    request = {"horizon": 200_000 if policy.name in LEAPING else 1500} | request
    (data,) = jb.simulate(policy, problem, runs=range(3, 7), seed=5, **request).values()
    return {
        "engine": data.attrs["engine"],
        "guarantee": f"{data.attrs['notion']} {data.guarantee_epsilon.item()}",
        "pulls": data.pulls.values.tolist(),
        "regret": hashlib.sha256(data.regret.values.round(6).tobytes()).hexdigest()[:16],
    }


def by_hand():
    agent, arms = jb.Agent(jb.LazyDPTS(4), arms=3, horizon=90, seed=2**40 + 1, run=9), ""
    for t in range(90):
        arms += str(agent.select())
        agent.update([0.25, t % 2, 0.625])
    return arms


def saved_with_functions(**request):
    """The request behind tests/data/format1_functions.nc."""
    policies = [jb.Gradient(optimizer=optax.adam), Optimist([0.5, 1])]
    return jb.simulate(
        policies, jb.Problem(jb.Prior(shuffled)), **{"horizon": 30, "runs": 2} | request
    )


LEAPING = (
    *("elimination", "anytime-lazy-ucb", "dp-se", "adap-ucb", "adap-klucb", "dp-klucb", "dp-imed"),
    *("ftnl", "naive-ftnl", "dp-ucb-n", "two-level-elimination", "dp-two-level-elimination"),
    *("two-level-ucb", "Patient", "Commit"),
)
TABLE = np.random.default_rng(0).integers(0, 9, (2048, 4)) * MEANS / 8


def built_in(name):
    kind = jb.POLICIES[name]
    return play(kind(2) if "epsilon" in inspect.signature(kind).parameters else kind())


PROGRAMS = {name: functools.partial(built_in, name) for name in jb.POLICIES} | {
    "own index": lambda: play(Optimist()),
    "own lazy index": lambda: play(Patient(2)),
    "own elimination": lambda: play(Commit(0.2)),
    "own hybrid index": lambda: play(Counter(2)),
    "own ucb1": lambda: play(WiderUCB()),
    "own policy": lambda: play(Explorer()),
    "own local policy": lambda: play(LocalIMED(2)),
    "own rewards": lambda: play(jb.DPKLUCB(2), Steady(MEANS)),
    "wrapped lazy policy": lambda: play(jb.LocallyPrivate(jb.DPKLUCB(9), 2)),
    "by rounds": lambda: play(jb.DPKLUCB(2), horizon=1500, engine="rounds"),
    "as printed": lambda: play(jb.DPUCBN(2, as_printed=True)),
    "beta rewards": lambda: play(jb.Thompson(), jb.Beta([2, 3, 1], [2, 1, 3])),
    "a log": lambda: play(jb.DPSE(2), jb.Log("aabbbb", [1, 0.25, 0, 0.5, 1, 0.5])),
    "a table": lambda: play(jb.AnytimeLazyUCB(2), jb.Table(TABLE), horizon=2048),
    "a prior": lambda: play(jb.DPIMED(2), jb.Prior(shuffled)),
    "by hand": by_hand,
}

COMMANDS = [
    "run --policy ftnl --as-printed --full-information --means 0.75,0.5 --epsilon 1,inf "
    "--horizon 2^10 --runs 1e1 --seed 3 --engine rounds --json",
    "run --policy nested-ucb --means 0.75,0.5,0.25 --groups 2,1 --horizon 2**6 --runs 4 --json",
    "bounds --means 0.75,0.5,0.25 --horizon 1e6 --epsilon 0.5 --cliques 2,1 --json",
]

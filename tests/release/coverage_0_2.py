"""Every policy on every engine, and every way of playing, as in release 0.2.0. Never edit one."""

import functools
import inspect

import jax
import jax.numpy as jnp
import numpy as np

import jbandit as jb
from jbandit import parts
from tests.release.programs import MEANS, PROBLEMS, TABLE, play

SWITCHING = jb.Switching({1: MEANS, 300: MEANS[::-1], 900: MEANS})
LOG = jb.Log("aabbbbcc", [1, 0.25, 0, 0.5, 1, 0.5, 0, 1])
COIN_LOG = jb.Log("aabbbbcc", [1, 0, 0, 1, 1, 1, 0, 0])


def on_each_engine(policy, rewards=None):
    in_epochs = "elimination" in policy.name or policy.name in ("dp-se", "two-level-ucb")
    near = 30_000 if in_epochs else 200 if policy.name == "dp-top-two" else 1500
    found = {"rounds": play(policy, rewards, engine="rounds", horizon=near)}
    try:
        far = max(10 * near, 20_000)
        return found | {"leap": play(policy, rewards, engine="leap", horizon=far)}
    except jb.InputError as error:
        assert "cannot leap" in str(error)
        return found


def built_in(name):
    kind = jb.POLICIES[name]
    private = inspect.signature(kind).parameters.keys() & {"epsilon", "rho"}
    return on_each_engine(kind(**dict.fromkeys(private, 2)))


def variables(policy, rewards, names, **request):
    request = {"horizon": 1000, "runs": range(3, 7), "seed": 5} | request
    (data,) = jb.simulate(policy, jb.Problem(rewards), **request).values()
    return {name: data[name].values.tolist() for name in names}


def timed_regret(rewards, name):
    return {
        engine: variables(jb.DPIMED(2), rewards, [name], engine=engine, checkpoints=[7, 299, 650])
        for engine in ("rounds", "leap")
    }


def trial(rewards=None, engines=("rounds", "leap"), **design):
    design = jb.BayesianTrial([60, 120, 240, 400], **design)
    names = ["pulls", "stopped_at", "chosen", "successes"] + ["reason"] * (design.control is None)
    rewards = rewards or jb.Bernoulli(MEANS)
    return {e: variables(design, rewards, names, horizon=400, engine=e) for e in engines}


def identified(policy):
    names = ["pulls", "stopped_at", "chosen", "reason"]
    return variables(policy, jb.Bernoulli(MEANS), names, horizon=10**7)


def recorded():
    record = {
        "estimate": lambda view: view.state.means,
        "earned": jb.Recording(lambda view: view.earned, final=True),
    }
    request = {"horizon": 40, "checkpoints": [9], "record": record, "record_pulls": True}
    return variables(jb.UCB1(), jb.Bernoulli(MEANS), [*record, "choices"], **request)


def rollouts(kind, key, **request):
    def one(epsilon, run):
        trace = jb.rollout(kind(epsilon), PROBLEMS["bandit"], key, run, horizon=3000, **request)
        return {"pulls": trace.pulls, "regret": trace.regret, "earned": trace.earned}

    found = jax.jit(jax.vmap(one))(jnp.array([0.5, 4]), jnp.arange(2))
    return {name: np.asarray(values).tolist() for name, values in found.items()}


def scanned():
    def step(learner, rewards):
        arm = learner.select()
        return learner.update(arm, rewards[arm]), arm

    with jax.enable_x64(True):
        learner = jb.Learner.start(jb.DPTS(9), 5, 2, arms=4, horizon=200)
        learner, arms = jax.lax.scan(step, learner, TABLE[:200])
        return {"arms": "".join(map(str, arms.tolist())), "earned": learner.earned.tolist()}


def out_of_order(policy):
    agent, arms = jb.Agent(policy, arms=4, horizon=120, seed=5, pending=6), ""
    for _ in range(20):
        for t, arm in reversed([agent.allocate() for _ in range(6)]):
            agent.observe(t, TABLE[t, arm])
            arms += str(arm)
    return arms


def spent(policy, **stage):
    report = jb.ledger(policy, **stage)
    costs = {"epsilon": report.epsilon_spent, "rho": report.rho_spent}
    return {k: f"{cost:.9g}" for k, cost in costs.items()} | {"unexplained": report.unexplained}


class Tuned(parts.EpisodicPolicy):
    width: parts.Param = 1
    forgets = False

    def block_size(self, number):
        return 10 * 1.5**number

    def index(self, state, t):
        x = self.width * parts.ln(t) / state.counts
        return state.means + jnp.sqrt(x) + x / self.epsilon


class Narrow(parts.IndexPolicy):
    leaps_by = parts.MonotoneIndex()

    def index(self, state, t):
        return state.means + jnp.sqrt(parts.ln(t) / state.counts)


class Impatient(parts.Stopping, jb.DPKLUCB):
    """Its stop rests on releases, which come only at the end of a plan."""

    reasons = ("enough",)

    def verdict(self, state):
        return parts.Verdict(state.counts.max() >= 5000, state.best(state.counts))


class Cubed(parts.SamplingPolicy):
    def chances(self, state, t):
        weights = (1 + state.sums / t) ** 3
        return weights / weights.sum()


class Fading(jb.Changing):
    def means_at(self, t):
        return self.means * jnp.where(jnp.arange(4) == 1, 1 - (t > 400) / 2, 1)


PROGRAMS = {name: functools.partial(built_in, name) for name in jb.POLICIES} | {
    "ftnl as printed": lambda: play(jb.FTNL(2, as_printed=True)),
    "hybrid-ucb as printed": lambda: play(jb.HybridUCB(40, as_printed=True)),
    "dp-se stops": lambda: identified(jb.DPSE(2, risk=0.1)),
    "dp-top-two stops": lambda: identified(jb.DPTopTwo(2)),
    "many contenders": lambda: np.ravel(
        play(jb.DPKLUCB(2), jb.Bernoulli(np.arange(512) / 512), horizon=20_000)["pulls"]
    )[511::37].tolist(),
    "own episodic index": lambda: on_each_engine(Tuned(2)),
    "own monotone index": lambda: play(Narrow(), engine="leap", horizon=20_000),
    "own stop": lambda: identified(Impatient(2)),
    "own chances": lambda: play(Cubed()),
    # Wrappers
    "delayed index": lambda: play(jb.Delayed(jb.UCB1(), cohort=4, delay=9)),
    "delayed draws": lambda: play(jb.Delayed(jb.Thompson(), cohort=4, delay=9)),
    "delayed epochs": lambda: play(jb.Delayed(jb.DPSE(2), delay=30), horizon=8000),
    "delayed responses": lambda: play(jb.Delayed(jb.LDPUCB(2), delay=3)),
    "undelayed chances": lambda: play(jb.Delayed(jb.EXP3())),
    "burn-in": lambda: play(jb.BurnIn(jb.UCB1(), 50)),
    "burn-in with side observations": lambda: play(jb.BurnIn(jb.FTNL(2), 50)),
    "held on each engine": lambda: on_each_engine(jb.Held(jb.UCB1(), 0.2)),
    "local on each engine": lambda: on_each_engine(jb.LocallyPrivate(jb.DPIMED(9), 2)),
    "local laplace": lambda: play(jb.LocallyPrivate(jb.Gradient(), 2, mechanism="laplace")),
    # Rewards
    "on beta": lambda: on_each_engine(jb.DPIMED(2), jb.Beta([2, 3, 1], [2, 1, 3])),
    "on gaussian": lambda: on_each_engine(jb.Elimination(), jb.Gaussian(MEANS, [1, 2, 1, 3])),
    "on clipped": lambda: on_each_engine(jb.DPIMED(2), jb.Clipped(jb.Gaussian(MEANS), -1, 2)),
    "on a log": lambda: on_each_engine(jb.DPIMED(2), LOG),
    "on a table": lambda: timed_regret(jb.Table(TABLE), "external_regret"),
    "on switching": lambda: timed_regret(SWITCHING, "dynamic_regret"),
    "on changing": lambda: variables(jb.UCB1(), Fading(MEANS), ["dynamic_regret"], checkpoints=[]),
    "on a prior": lambda: play(jb.UCB1(), jb.Prior(lambda rng: jb.Bernoulli(rng.permuted(MEANS)))),
    # Trials
    "trial with every rule": lambda: trial(delay=15, floor=0.1, equivalence=0.8, margin=0.2),
    "trial with a control": lambda: trial(control=0, control_share=0.4, futility=0.8, margin=0.1),
    "trial on a log": lambda: trial(COIN_LOG, ["leap"], softening=0.5),
    # Ways of playing
    "recording": recorded,
    "rollout by leaps": lambda: rollouts(jb.PacedIMED, 5, checkpoints=[10, 700]),
    "rollout from a key": lambda: rollouts(jb.HybridUCB, jax.random.key(5)),
    "learner in a scan": scanned,
    "pending index": lambda: out_of_order(jb.UCB1()),
    "pending plan": lambda: out_of_order(jb.DPKLUCB(4)),
    # The ledger
    "ledger of blocks": lambda: spent(Tuned(2)),
    "ledger of a tree": lambda: spent(jb.HybridUCB(1, as_printed=True), arms=2, horizon=40),
    "ledger of cliques": lambda: spent(jb.DPUCBN(1, as_printed=True), cliques=[4, 1]),
    "ledger in zCDP": lambda: spent(jb.AdaCUCB(0.5), horizon=100),
    "ledger of no noise": lambda: spent(jb.UCB1()),
}

COMMANDS = [
    "run --policy adac-ucb,ucb1 --rho 0.5,2 --means 0.75,0.5 --horizon 100,200 --runs 4 --json",
    "run --policy dp-se --epsilon 1 --set risk=0.1 --means 0.75,0.25 --horizon 1e6 --runs 4 --json",
    "run --policy ucb1 --means 0.75,0.5 --switch 50:0.25,0.5 --horizon 100 --runs 4 --json",
    "run --policy ucb1 --means 1,0 --sd 2 --clip -1,3 --horizon 100 --runs 4 --json",
    "trial --means 0.25,0.25,0.5 --looks 40:120:40 --floor 0.2 --runs 50 --json",
    "bounds --means 1,0.5 --sd 2 --horizon 1e4 --json",
]

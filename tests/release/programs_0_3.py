"""Programs as users of release 0.3.0 wrote them. Never edit one."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

import jbandit as jb
from jbandit import parts, privacy
from tests.release.coverage_0_2 import on_each_engine, out_of_order, spent, variables
from tests.release.programs import MEANS, PROBLEMS, TABLE, play

THETA = [0.5, -0.25, 0.625]
ARMS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.5, 0.5, 0.5], [0.5, -0.5, 0.25]])
LABELS = TABLE[:200, :3].argmax(axis=1)
SPHERE = jb.Linear(THETA, jb.Sphere(4))
LABELLED = jb.Classification(TABLE[:200, :3], LABELS, standardise=True)
PRESSURE = jb.Gaussian([140, 137, 133], sd=15)


def faced(policy, environment=SPHERE, names=("pulls", "regret"), **request):
    request = {"horizon": 1500, "runs": range(3, 7), "seed": 5, "checkpoints": [300]} | request
    (data,) = jb.simulate(policy, environment, **request).values()
    return {name: data[name].values.tolist() for name in names}


def phases(engine):
    return faced(jb.PhasedElimination(), jb.Linear(THETA, ARMS), horizon=30_000, engine=engine)


def trial(rewards, engines=("rounds", "leap"), **design):
    design = jb.BayesianTrial([60, 120, 240], **design)
    names = ["pulls", "stopped_at", "chosen", "reason", "fate", "looks_analysed"]
    return {e: variables(design, rewards, names, horizon=design.size, engine=e) for e in engines}


def with_contexts():
    agent, arms = jb.Agent(jb.LinTS(), arms=4, horizon=100, seed=5, context=np.zeros((4, 3))), ""
    for rows in TABLE[:300].reshape(100, 3, 4).transpose(0, 2, 1):
        arm = agent.select(rows)
        agent.update(rows[arm] @ [0.25, 0.125, 0.5])
        arms += str(arm)
    return arms


def rollouts():
    def one(epsilon, run):
        return jb.rollout(jb.PrivateLinTS(epsilon), SPHERE, 5, run, horizon=1500).pulls

    return jax.jit(jax.vmap(one))(jnp.array([4.0, 16.0]), jnp.arange(2)).tolist()


def evaluated(policy):
    actions = np.arange(2048) % 4
    log = {"contexts": TABLE[:, :2], "actions": actions, "chances": np.full(2048, 0.25)}
    report = jb.evaluate(policy, rewards=TABLE[np.arange(2048), actions], runs=4, seed=5, **log)
    return {name: float(found.value) for name, found in report.estimates.items()}


def tuned():
    problems = {gap: jb.Problem(jb.Bernoulli([0.5 + gap, 0.5])) for gap in (0.125, 0.25, 0.375)}
    found = jb.tune(
        jb.AdaPUCB(1), {"alpha": (0.01, 4)}, problems, horizon=2000, settings=8, runs=64, seed=5
    )
    return float(found.parameters["alpha"])


def attacked():
    found = jb.worst_case(jb.AdaPUCB(1), arms=2, horizon=2000, candidates=8, runs=64, seed=5)
    return list(map(float, found.means))


def until_precise():
    request = {"horizon": 2000, "precision": 0.1, "runs": 8, "seed": 5}
    (data,) = jb.simulate_until(jb.AdaPUCB(1), PROBLEMS["bandit"], **request).values()
    return data.pulls.sum("run").values.tolist()


class Tiring(jb.Environment):
    means: jax.Array
    rest: float = 0.25

    def init(self, stream):
        return jnp.where(stream.uniform(len(self.means)) < 0.5, 0.5, 1.0)

    def expected(self, state, t, context):
        return self.means * state

    def step(self, state, t, context, action, stream):
        reward = stream.uniform() < self.expected(state, t, context)[action]
        return jnp.minimum(state + self.rest, 1).at[action].set(0.0), reward

    def totals(self, state, t, context, action, reward):
        return {"reward": reward}


class Hinted(jb.Environment):
    def context(self, state, t, stream):
        return (2 * stream.uniform()).astype(int)

    def expected(self, state, t, context):
        return jnp.where(jnp.arange(2) == context, 0.75, 0.25)

    def step(self, state, t, context, action, stream):
        return state, stream.uniform() < self.expected(state, t, context)[action]


class Heeding(parts.ContextualPolicy):
    """It takes the hint after a reward, and else does the opposite."""

    def init(self, setting, rng):
        return jnp.ones(())

    def select_in(self, state, t, context, rng):
        return jnp.where(state > 0, context, 1 - context)

    def update(self, state, observation, rng):
        return observation.sums.sum()


class Widening(parts.LinearPolicy):
    def score(self, state, features, t, rng):
        return state.means(features) + jnp.sqrt(parts.ln(t)) * state.errors(features) / 2


class Counting(parts.GaussianBudget, parts.IndexPolicy):
    def init(self, setting, rng):
        sums = privacy.SquareRootCounter.start(setting.arms, setting.horizon, self.rho)
        return parts.Tally.start(setting, rng), sums

    def select(self, state, t, rng):
        tally, sums = state
        bonus = 3 * sums.deviation + jnp.sqrt(parts.ln(t) * tally.counts)
        return tally.best((sums.total + bonus) / tally.counts)

    def update(self, state, seen, rng):
        return state[0].add(seen.counts, 0), state[1].add(seen.sums, rng.noise(seen.t))


class Sceptical(parts.OutcomeModel):
    def statistics(self, outcome):
        return outcome

    def posterior(self, patients, sums):
        return parts.NormalPosterior((1400 + sums) / (10 + patients), 15 / (10 + patients) ** 0.5)


LINEAR = [
    *(jb.LinUCB(), jb.LinTS(), jb.OFUL(), jb.RarelySwitchingOFUL(), jb.LinGreedy(), jb.SquareCB()),
    *(jb.PrivateLinUCB(8), jb.PrivateLinTS(8), jb.JointLinUCB(8), jb.LocalLinUCB(8)),
    jb.AdaCOFUL(8),
]

PROGRAMS = {policy.name: functools.partial(faced, policy) for policy in LINEAR} | {
    "phased-elimination": lambda: {engine: phases(engine) for engine in ("rounds", "leap")},
    "dist-dp-se": lambda: {
        engine: play(jb.DistDPSE(2), horizon=30_000, engine=engine) for engine in ("rounds", "leap")
    },
    "dp-robust-se": lambda: play(
        jb.DPRobustSE(1), jb.Student([0, 0.25, 0.5, 0.75], 3, 0.25), horizon=10**6
    ),
    "local reports": lambda: faced(jb.PrivateLinUCB(8, local=True)),
    "exact noise": lambda: faced(jb.JointLinUCB(8, exact_noise=True)),
    "epsilon and delta": lambda: on_each_engine(jb.AdaCUCB(epsilon=2, delta=1e-5)),
    "settings in step": lambda: faced(
        jb.DPIMED(2, **jb.Together(growth=[1.5, 3], first_batch=[4, 1])), PROBLEMS["bandit"]
    ),
    "own score": lambda: faced(Widening()),
    "own counter": lambda: play(Counting(epsilon=8, delta=1e-6)),
    # Environments
    "on a planted pool": lambda: faced(
        jb.LinUCB(), jb.Linear([0.6, 0.8, 0], jb.Planted(4), noise=0.5).pool(50)
    ),
    "on a prior over theta": lambda: faced(
        jb.LinUCB(),
        jb.Problem(jb.Prior(lambda rng: jb.Linear(rng.permutation(THETA), ARMS, noise=1.0))),
    ),
    "on linear coins": lambda: faced(
        jb.UCB1(), jb.Linear([0.5, 0.25, 0.625], ARMS, noise="bernoulli")
    ),
    "on labels": lambda: faced(jb.LinTS(), LABELLED),
    "on labels in private": lambda: faced(jb.PrivateLinUCB(8), LABELLED),
    "on pareto": lambda: play(jb.UCB1(), jb.Pareto(MEANS, 2.5)),
    "on flipped rewards": lambda: play(jb.UCB1(), jb.Corrupted(jb.Bernoulli(MEANS), 0.25)),
    "on replaced rewards": lambda: play(
        jb.UCB1(), jb.Corrupted(jb.Bernoulli(MEANS), 0.5, by=jb.Bernoulli(MEANS[::-1]), until=500)
    ),
    "own environment": lambda: faced(jb.UCB1(), Tiring(MEANS), ["pulls", "regret", "reward"]),
    "own contexts": lambda: faced(Heeding(), Hinted()),
    # Trials
    "normal trial": lambda: trial(
        PRESSURE,
        ["rounds"],
        outcome="normal",
        lower_is_better=True,
        control=0,
        control_share="sqrt",
        superiority=jb.PerLook([0.999, 0.99, 0.975]),
        ceiling=0.6,
        delay=10,
    ),
    "private normal trial": lambda: trial(
        PRESSURE, ["rounds"], outcome="normal", outcome_range=(100, 180), epsilon=4
    ),
    "trial with fixed shares": lambda: trial(
        jb.Bernoulli(MEANS),
        prior=(2, 3),
        start_shares=jb.PerArm([0.25, 0.25, 0.375, 0.125]),
        fixed_shares=jb.PerArm([0.25, 0, 0, 0]),
        floor=0.1,
        rescale="both",
        without_winner="none",
    ),
    "own outcome": lambda: trial(
        jb.Log("aabbb", [150, 128, 120, 145, 139], unbounded=True), ["rounds"], outcome=Sceptical()
    ),
    # Ways of playing
    "delayed contexts": lambda: faced(jb.Delayed(jb.LinUCB(), cohort=4, delay=9)),
    "delayed chances": lambda: play(jb.Delayed(jb.EXP3(), cohort=4, delay=9)),
    "pending chances": lambda: out_of_order(jb.TsallisINF()),
    "agent with contexts": with_contexts,
    "rollout with contexts": rollouts,
    "ledger of contexts": lambda: spent(jb.PrivateLinTS(1, 1e-6), arms=2, horizon=100),
    # Studies
    "evaluation of a table": lambda: evaluated(np.eye(4)[(TABLE[:, 0] > 0.25) * 1]),
    "evaluation by replay": lambda: evaluated(jb.LinUCB()),
    "tuning": tuned,
    "worst case": attacked,
    "until a precision": until_precise,
}

COMMANDS = [
    "run --policy linucb,dp-lin-ts --epsilon 8 --delta 1e-5 --theta 0.6,0.8 --features sphere:3 "
    "--horizon 200 --runs 4 --json",
    "run --policy ucb1 --means 0.25,0.5 --pareto 2.5 --horizon 100 --runs 4 --backend xla --json",
    "run --policy ucb1 --means 0.75,0.5 --corrupt 0.25,0,1 --horizon 100 --runs 4 --json",
    "trial --means 140,134 --sd 15 --lower-is-better --looks 40,80 --control 0 "
    "--superiority 0.999,0.98 --runs 50 --json",
]

"""Programs as users of release 0.2.0 wrote them. Never edit one.

The conformance test pins each policy's rule. These pin the random draws of what was new.
"""

import networkx as nx

import jbandit as jb

MEANS = [0.5, 0.75, 0.25]
SWITCHING = jb.Switching({1: MEANS, 300: MEANS[::-1]})


def pulls(policy, rewards=None, horizon=1000, engine="auto", **structure):
    problem = jb.Problem(rewards or jb.Bernoulli(MEANS), **structure)
    (data,) = jb.simulate(policy, problem, horizon=horizon, runs=2, seed=3, engine=engine).values()
    return data.pulls.values.tolist()


PROGRAMS = {
    "safe plans": lambda: pulls(jb.UCB1(), horizon=10**6, engine="fastest"),
    "thinned responses": lambda: pulls(jb.LDPTS(2), horizon=10**6, engine="fastest"),
    "thinned blocks": lambda: pulls(jb.LazyDPTS(2), horizon=10**6, engine="fastest"),
    "a graph": lambda: pulls(jb.DPKLUCBN(2), graph=nx.path_graph(3)),
    "a trial": lambda: pulls(jb.BayesianTrial([50, 100, 400], delay=9, epsilon=2)),
    "late": lambda: pulls(jb.Delayed(jb.BurnIn(jb.PacedIMED(2), 9), cohort=5, delay=7)),
    "held": lambda: pulls(jb.Held(jb.TsallisINF(), 0.3), SWITCHING),
    "gaussian": lambda: pulls(jb.GaussianThompson(), jb.Gaussian(MEANS)),
    "gaussian sums": lambda: pulls(jb.Elimination(), jb.Gaussian(MEANS, 4), horizon=10**5),
}

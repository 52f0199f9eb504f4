"""What privacy costs when the rewards change. The experiment is ours."""

import jbandit as jb
from experiments.report import Report

EPSILONS = [0.03, 0.1, 0.3, 1, 3, 10]
STEADY = ["dp-se", "dp-klucb", "paced-imed"]
MEANS = [0.8, 0.5, 0.2]


def switching(horizon: int, phases: int) -> jb.Problem:
    """The best and the worst arm trade places between phases. Both problems have ten stretches."""
    stretches = {1 + n * horizon // 10: MEANS[:: (-1) ** (n * phases // 10)] for n in range(10)}
    return jb.Problem(jb.Switching(stretches))


def run(report: Report) -> None:
    horizon, runs = report.size((10**5, 200), (1000, 4))
    policies = [
        *(jb.DPSE(EPSILONS), jb.Held(jb.DiscountedUCB(), EPSILONS), jb.DiscountedUCB()),
        *(jb.DPKLUCB(EPSILONS), jb.PacedIMED(EPSILONS), jb.Held(jb.TsallisINF(), EPSILONS)),
        *(jb.LocallyPrivate(jb.DiscountedUCB(), EPSILONS), jb.DPEXP3Lap(EPSILONS), jb.UCB1()),
    ]
    problems = {"one swap": switching(horizon, 2), "nine swaps": switching(horizon, 10)}
    result = jb.simulate(report.size(policies, policies[:2]), problems, horizon=horizon, runs=runs)
    report.table("final", result.summary())
    about = f"Means {MEANS}, whose ends trade places at even intervals; {runs} runs."
    for name in problems:
        one, file = result.sel(problem=name), name.replace(" ", "_")
        report.say(f"Dynamic regret after {horizon:,} rounds with {name}:")
        report.say(one.to_markdown(columns="epsilon"))
        with report.figure(file, about) as ax:
            jb.plot.final_regret(one, ax=ax)
        with report.figure(f"{file}_by_round", about) as ax:
            jb.plot.regret(one.sel(epsilon=1), ax=ax)
    regret = result.sel(epsilon=1).summary().pivot(index="problem", columns="policy", values="mean")
    held, steady = regret["held-discounted-ucb"], regret.filter(STEADY).min(axis=1)
    report.claim(
        "at ε = 1, nine swaps cost a policy that forgets at most a tenth more than one",
        held.max() < 1.1 * held.min(),
        f"{held['nine swaps']:,.0f} and {held['one swap']:,.0f}",
    )
    report.claim(
        "with nine swaps, it beats every private policy for steady means",
        held["nine swaps"] < steady["nine swaps"],
        f"the best loses {steady['nine swaps']:,.0f}, but only {steady['one swap']:,.0f} to one",
    )

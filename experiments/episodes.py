"""What privacy costs in episodic reinforcement learning, when the noise is really there."""

from typing import Any

import numpy as np
from jax import Array

import jbandit as jb
from experiments.report import Report
from jbandit.parts import Param, Rng

EPSILONS = [1, 10]
RIVER = jb.RiverSwim()
BONUS = {"width": (0.01, 10), "allowance": (0.001, 3)}
BATCHES = {"first_batch": (1, 64)}


class WeightedUCBVI(jb.PrivatePSRL):
    """Optimism on our batches, and on our weights for them too."""

    width: Param = 1
    allowance: Param = 0.5

    def model(self, state: Any, t: Array, rng: Rng) -> tuple[Array, Array]:
        bonus = self.width / state.counts**0.5 + self.allowance * state.variance**0.5 / state.counts
        return state.transitions, state.means + bonus


ENTRANTS: dict[str, tuple[jb.Policy, dict[str, Any]]] = {
    "DP-PSRL, tuned": (jb.PrivatePSRL(EPSILONS), BATCHES | {"doubt": (0.1, 32)}),
    "DP-UCBVI, on a tree": (jb.PrivateUCBVI(EPSILONS), BONUS),
    "DP-UCBVI, in batches": (jb.PrivateUCBVI(EPSILONS, batches=True), BONUS | BATCHES),
    "optimism with our weights": (WeightedUCBVI(EPSILONS), BONUS | BATCHES),
}


def _random(states: int, actions: int, steps: int) -> jb.Problem:
    return jb.Problem(jb.Prior(lambda rng: jb.MDP.random(rng, states, actions, steps)))


def run(report: Report) -> None:
    _price(report)
    if not report.quick:
        _contest(report)


def _price(report: Report) -> None:
    """Lap(1/ε) at a tree's node is the noise of a budget that is 4H times the levels as large."""
    horizon, runs = report.size((20_000, 48), (64, 8))
    real = 4 * RIVER.steps * horizon.bit_length()
    spent = jb.ledger(nominal := jb.PrivateUCBVI(real), environment=RIVER, horizon=horizon)
    policies = {
        "DP-PSRL, local, ε = 10": jb.PrivatePSRL(10, local=True),
        "DP-UCBVI, ε = 1": jb.PrivateUCBVI(1),
        "DP-PSRL, ε = 1": jb.PrivatePSRL(1),
        "DP-PSRL, local, ε = 100": jb.PrivatePSRL(100, local=True),
        "DP-PSRL, ε = 10": jb.PrivatePSRL(10),
        f"DP-UCBVI with Lap(1), “ε = 1”, which is really {real:,}": nominal,
        "PSRL, with no privacy": jb.PSRL(),
    }
    policies = dict(list(policies.items())[report.size(slice(None), slice(1, None, 4))])
    result = jb.simulate(policies, RIVER, horizon=horizon, runs=runs)
    report.table("price", result.summary()[["policy", "mean", "se"]], "On RiverSwim")
    about = (
        f"RiverSwim with 6 states and 20 steps; {runs} runs, ± 2 standard errors. Under Lap(1), "
        f"the ledger finds two people whose episodes are ε = {spent.epsilon_spent:,.0f} apart."
    )
    with report.panels("price", about, (9.5, 4.9)) as figure:
        ax = figure.subplots()
        for (label, data), colour in zip(result.items(), jb.plot.COLOURS, strict=False):
            regret = data.regret.sel(round=slice(10, None))
            mean, error = regret.mean("run"), 2 * regret.std("run") / runs**0.5
            ax.loglog(mean["round"], mean, "--" if "“" in label else "-", color=colour, label=label)
            ax.fill_between(mean["round"], mean - error, mean + error, color=colour, alpha=0.2)
        ax.set(xlabel="episodes", ylabel="mean regret")
        ax.legend(fontsize="small", frameon=False)
    report.claim(
        "noise of a nominal ε = 1 spends over a hundred times that",
        100 < spent.epsilon_spent <= real,
        f"the ledger counts {spent.epsilon_spent:,.0f}",
    )


def _contest(report: Report) -> None:
    """All are tuned on two MDPs, as DP-PSRL's defaults were, and judged on four others."""
    request: dict[str, Any] = {"horizon": 20_000}
    policies = {"DP-PSRL": jb.PrivatePSRL(EPSILONS)}
    policies["DP-PSRL, cautious"] = jb.PrivatePSRL(EPSILONS, first_batch=4, doubt=8)
    for name, (policy, ranges) in ENTRANTS.items():
        training = [RIVER, _random(5, 3, 10)]
        found = jb.tune(policy, ranges, training, held_out=[], settings=20, runs=40, **request)
        policies[name] = found.policy  # type: ignore[assignment]
        report.say(f"{name} takes {found.parameters}.")
    fresh = {
        "a river of 4 states, 10 steps": jb.RiverSwim(4, 10),
        "a river of 8 states, 30 steps": jb.RiverSwim(8, 30),
        "random, 8 × 2, 15 steps": _random(8, 2, 15),
        "random, 3 × 6, 5 steps": _random(3, 6, 5),
    }
    result = jb.simulate(policies, fresh, runs=32, seed=1, checkpoints=[], **request)
    report.table("contest", table := result.summary())
    means = table.pivot(index=["problem", "epsilon"], columns="policy", values="mean")
    report.table("means", means[list(policies)].reset_index(), "Regret on fresh MDPs")
    ratios = np.exp(np.log(means.div(means["DP-PSRL"], axis=0)).mean()).rename("ratio")
    report.table("ratios", ratios.reset_index(), "Regret over DP-PSRL's, as a geometric mean")
    rivals = means.loc[:, ~means.columns.str.startswith("DP-PSRL")].min(axis=1)
    wins = (means["DP-PSRL"] < rivals).sum()
    report.say(f"At its defaults, DP-PSRL beats every tuned rival in {wins} of {len(means)} cells.")

"""Measured, claimed and spent privacy for every private policy, and for some planted leaks."""

import time
from typing import Any

import pandas as pd

import jbandit as jb
from experiments.common import budget_of
from experiments.report import Report


class LazyUCBWithHalfTheNoise(jb.AnytimeLazyUCB):
    name = "anytime-lazy-ucb, half the noise"

    def release(self, *arguments: Any) -> Any:
        return jb.AnytimeLazyUCB(2 * self.epsilon).release(*arguments)


class DPSEWithHalfTheNoise(jb.DPSE):
    name = "dp-se, half the noise"

    def release(self, *arguments: Any) -> Any:
        return jb.DPSE(2 * self.epsilon).release(*arguments)


LEAKY: list[tuple[jb.Policy, dict[str, Any]]] = [
    (jb.FTNL(1, as_printed=True), {"arms": 16}),
    (jb.DPUCBN(1, as_printed=True), {"cliques": [8, 1]}),
    (LazyUCBWithHalfTheNoise(1), {}),
    (DPSEWithHalfTheNoise(1), {}),
    (jb.UCB1(), {}),
]


def run(report: Report) -> None:
    # The corrected policies face the same arms that convict their printed forms.
    arms = {policy.name: options for policy, options in LEAKY}
    arms["bayesian-trial"] = {"horizon": 100}  # ten looks of ten patients each
    arms |= {name: {"runs": 10_000} for name in ("dp-klucb-n", "dp-top-two")}  # slow plans
    kinds: list[Any] = [kind for kind in jb.POLICIES.values() if budget_of(kind)]
    sound = [(kind(**dict.fromkeys(budget_of(kind), 1)), arms.get(kind.name, {})) for kind in kinds]
    sound.append((jb.HybridUCB(1, as_printed=True), {}))  # its leak is too faint to convict
    small: dict[str, Any] = report.size({}, {"runs": 300, "horizon": 16})
    leaky, sound = report.size((LEAKY, sound), (LEAKY[-1:], sound[1:2]))

    rows = []
    for number, (policy, options) in enumerate(leaky + sound):
        began = time.perf_counter()
        in_rho = budget_of(type(policy)) == ["rho"]
        claim: dict[str, Any] = {"rho" if in_rho else "epsilon": 1}
        found = jb.audit(policy, **claim, **options, **small)
        assert found.ledger
        rows.append(
            {
                "policy": found.policy + ", in ρ" * in_rho,
                "arms": len(found.arms),
                "measured": found.rho_lower_bound if in_rho else found.epsilon_lower_bound,
                "reports": found.guarantee.rho if in_rho else found.guarantee.epsilon,
                "spent": found.ledger.rho_spent if in_rho else found.epsilon_spent,
                "event": "learned" if "classifier" in str(found.event) else "count",
                "verdict": found.verdict.partition(":")[0],
                "seconds": round(time.perf_counter() - began),
            }
        )
        if number < len(leaky):
            report.say(f"```\n{found}\n```")
            with report.figure(f"witness{number + 1}", f"{found.runs:,} fresh runs a table.") as ax:
                jb.plot.audit(found, ax=ax)

    table = pd.DataFrame(rows)
    report.table("audit", table, "Lower bounds on ε at 99.9% confidence, for a claim of ε = 1")
    convicted = table.verdict == "violated"
    caught, wronged = convicted[: len(leaky)], convicted[len(leaky) :]
    report.claim("every known leak is caught", caught.all(), f"{caught.sum()} of {len(leaky)}")
    report.claim(
        "no default policy is convicted", not wronged.any(), f"{wronged.sum()} of {len(sound)}"
    )
    within = table.measured <= table.spent
    report.claim(
        "no audit measures more than the ledger counts",
        within.all(),
        f"{within.sum()} of {len(table)}",
    )
    caption = "Bars are lower bounds at 99.9% confidence. One under the line is no proof."
    with report.panels("audit", caption, (8, 2 + 0.14 * len(table))) as figure:
        ax = figure.subplots()
        names = [
            f"{jb.plot.title_of(row.policy)}: {row.measured:.2f}" for row in table.itertuples()
        ]
        ax.barh(names, table.measured, color=convicted.map({True: "#D55E00", False: "#0072B2"}))
        ax.axvline(1, color="black", linestyle="--", linewidth=1, label="claimed ε = 1")
        ax.plot(table.spent, names, "kD", markersize=3, label="spent, by the ledger")
        ax.invert_yaxis()
        ax.tick_params(axis="y", labelsize="x-small")
        ax.set(xlabel="measured lower bound on ε")
        ax.legend(frameon=False, loc="lower right")

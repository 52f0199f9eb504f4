"""Claimed against measured ε for every private policy, and for leaks planted on purpose."""

import inspect
import time
from typing import Any

import pandas as pd

import jbandit as jb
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
    kinds: list[Any] = [
        k for k in jb.POLICIES.values() if "epsilon" in inspect.signature(k).parameters
    ]
    sound = [(kind(1), arms.get(kind.name, {})) for kind in kinds]
    small: dict[str, Any] = report.size({}, {"runs": 300, "horizon": 16})
    leaky, sound = report.size((LEAKY, sound), (LEAKY[-1:], sound[1:2]))

    rows = []
    for number, (policy, options) in enumerate(leaky + sound):
        began = time.perf_counter()
        found = jb.audit(policy, epsilon=1, **options, **small)
        rows.append(
            {
                "policy": found.policy,
                "arms": len(found.arms),
                "reports": found.guarantee.epsilon,
                "measured": found.epsilon_lower_bound,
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
    with report.figure(
        "audit", "Lower bounds at 99.9% confidence. One under the line is no proof."
    ) as ax:
        bars = ax.barh(
            table.policy, table.measured, color=convicted.map({True: "#D55E00", False: "#0072B2"})
        )
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
        ax.bar_label(bars, fmt="%.2f", padding=3, fontsize="x-small", bbox=backing)
        ax.axvline(1, color="black", linestyle="--", linewidth=1, label="claimed ε = 1")
        ax.invert_yaxis()
        ax.tick_params(axis="y", labelsize="x-small")
        ax.set(xlabel="measured lower bound on ε")
        ax.legend(frameon=False, loc="lower right")

"""Two published experiments on private linear bandits, played again."""

import jax.numpy as jnp
import numpy as np
from jax import Array

import jbandit as jb
from experiments.report import Report
from jbandit.parts import Stream

SHARIFF_AND_SHEFFET = {"no gap": (0.0, 14_000), "a gap of 0.1": (0.1, 12_000)}  # read from a plot
AZIZE_AND_BASU = {0.1: 345, 0.5: 45, 1: 28}  # likewise: the regret that privacy adds, by ρ


def run(report: Report) -> None:
    _joint(report)
    _rewards_alone(report)


def _joint(report: Report) -> None:
    horizon, runs, sets = report.size((5 * 10**7, 16, 20_000), (5000, 4, 50))
    problems = {
        name: jb.Linear(np.eye(5)[0], jb.Planted(25, gap)).pool(sets)
        for name, (gap, _) in SHARIFF_AND_SHEFFET.items()
    }
    rounds = horizon * np.arange(1, 101) // 100
    result = jb.simulate(
        jb.JointLinUCB(1, 0.1), problems, horizon=horizon, runs=runs, checkpoints=rounds
    )
    report.table("joint", result.summary())
    about = f"Shariff and Sheffet's second experiment: planted sets, d = 5, K = 25; {runs} runs."
    with report.figure("joint", f"{about} Crosses are read from their plot.") as ax:
        jb.plot.regret(result, ax=ax)
        ax.plot([rounds[39]] * 2, [theirs for _, theirs in SHARIFF_AND_SHEFFET.values()], "kx")
        ax.set_ylim(bottom=0)
    for name, (gap, theirs) in SHARIFF_AND_SHEFFET.items():
        early, late = result["jdp-linucb"].regret.sel(problem=name, round=rounds[[3, 39]]).T.values
        report.claim(
            f"with {name}, the regret at 2·10⁷ rounds is within a fifth of theirs",
            abs(late.mean() / theirs - 1) < 0.2,
            f"{late.mean():,.0f} ± {late.std(ddof=1) / runs**0.5:,.0f} against {theirs:,}",
        )
        if gap:
            growth = late.mean() / early.mean() - 1
            report.claim(
                "with the gap, it is flat from 2·10⁶", growth < 0.02, f"it grows by {growth:.1%}"
            )


def _clustered(theta: Array, stream: Stream) -> Array:
    """Ten unit vectors around the diagonal."""
    rows = 3**-0.5 + stream.normal((10, 3)) / 10**0.5
    return rows / jnp.linalg.norm(rows, axis=1, keepdims=True)


def _random_problem(rng: np.random.Generator) -> jb.Linear:
    theta = rng.normal(size=3)
    return jb.Linear(theta / np.linalg.norm(theta), _clustered)


def _rewards_alone(report: Report) -> None:
    horizon, runs = report.size((10**5, 256), (2000, 16))
    policy = jb.AdaCOFUL([*AZIZE_AND_BASU, 10, np.inf], ridge=0.1, risk=0.001)
    result = jb.simulate(policy, jb.Problem(jb.Prior(_random_problem)), horizon=horizon, runs=runs)
    report.table("rewards_alone", result.summary())
    about = f"AdaC-OFUL with d = 3, K = 10, a random θ and rewards of ±1; {runs} runs."
    with report.figure("rewards_alone", about) as ax:
        jb.plot.regret(result, ax=ax)
    final = result["adac-oful"].regret.isel(round=-1)
    added = (final - final.sel(rho=np.inf)).sel(rho=list(AZIZE_AND_BASU))
    means, errors = added.mean("run").values, added.std("run").values / runs**0.5
    report.claim(
        "privacy adds less as ρ grows, and at ρ = 1 less than the regret without it",
        (np.diff(means) < 0).all() and means[-1] < final.sel(rho=np.inf).mean(),
        ", ".join(f"{m:.0f} ± {e:.0f}" for m, e in zip(means, errors, strict=True))
        + f" on top of {final.sel(rho=np.inf).mean():.0f}, against {list(AZIZE_AND_BASU.values())}",
    )

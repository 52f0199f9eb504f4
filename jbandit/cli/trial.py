"""The command that simulates a trial design."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

import jbandit as jb
from jbandit.cli import inputs, output
from jbandit.cli.arguments import DESIGN
from jbandit.environments.rewards import Complement, attach, source_of
from jbandit.errors import counted
from jbandit.results.decisions import values_at_one_point
from jbandit.results.files import write_atomically
from jbandit.trials.checks import BY_ARM, BY_LOOK, control_position
from jbandit.trials.rules import FATES


def run_trial(arguments: argparse.Namespace) -> None:
    inputs.check_outputs(arguments)
    design, request = _design(arguments), {"runs": arguments.runs, "seed": arguments.seed}
    problem, null = _problems(arguments, design)
    designs, found = {}, dict[str, Any]()
    for epsilon in dict.fromkeys(arguments.epsilon or [None]):
        label = design.label if epsilon is None else f"ε = {epsilon:g}"
        one, error = design.replace(epsilon=epsilon), arguments.calibrate
        if arguments.power is not None:
            level = {} if error is None else {"null": null(), "error": error}
            found[label] = jb.size_for_power(one, problem, arguments.power, **level, **request)
        elif error is not None:
            found[label] = jb.calibrate(one, null(), error, **request)
        designs[label] = found[label].design if found else one
    horizon = max(one.size for one in designs.values())
    result = jb.simulate(designs, problem, horizon=horizon, checkpoints=[], **request)
    if arguments.json:
        rows = [_row(result[label], designs[label], found.get(label)) for label in designs]
        more = {"arms": problem.names, "sources": result.sources}
        output.print_json({"results": rows, **more, "seconds": result.experiment["seconds"]})
    else:
        _print(result, found)
    if arguments.out:
        result.save(arguments.out)
    if arguments.table:
        text = result.operating_characteristics(latex=arguments.table.lower().endswith(".tex"))
        write_atomically(Path(arguments.table), text.encode())
    if arguments.plot:
        jb.plot.decisions(result, figure=output.new_figure(12)).savefig(arguments.plot)
    if arguments.plot_allocation:
        jb.plot.allocation(result, figure=output.new_figure(9)).savefig(arguments.plot_allocation)


def _design(arguments: argparse.Namespace) -> jb.BayesianTrial:
    options = {name: value for name in DESIGN if (value := vars(arguments)[name]) is not None}
    for name in options.keys() & {*BY_LOOK, *BY_ARM}:
        values, listed = options[name], jb.PerLook if name in BY_LOOK else jb.PerArm
        options[name] = listed(values) if len(values) > 1 else values[0]
    one_threshold = isinstance(options.get("superiority"), float) or "inferiority" in options
    if arguments.calibrate is not None and one_threshold:
        raise jb.InputError(
            "--calibrate sets --superiority and --inferiority; leave them out, or give a "
            "--superiority for each look, whose shape it keeps"
        )
    if arguments.sd:
        options.setdefault("outcome", "normal")
    elif arguments.outcome == "normal" and arguments.means is not None:
        raise jb.InputError("normal outcomes need --sd beside --means")
    return jb.BayesianTrial(
        arguments.looks, lower_is_better=bool(arguments.lower_is_better), **options
    )


def _problems(
    arguments: argparse.Namespace, design: jb.BayesianTrial
) -> tuple[jb.Problem, Callable[[], jb.Problem]]:
    """The scenario in the user's terms, and a null whose arms are like the control, or like all."""
    normal = design.outcome == "normal"
    if normal and arguments.reward_range:
        raise jb.InputError(
            "normal outcomes stay in their own units; to clip them, use --outcome-range"
        )
    read = inputs.problem(
        argparse.Namespace(
            **vars(arguments) | ({"outcome": "normal", "lower_is_better": None} if normal else {})
        )
    )
    rewards, control = read.example, control_position(design.control, read.names)

    def as_given(rewards: jb.Rewards) -> jb.Problem:
        """Binary outcomes are drawn as they are read, turned over, so a seed keeps its runs."""
        turned, source = design.lower_is_better and not normal, source_of(rewards)
        rewards = Complement(rewards) if turned else rewards
        return jb.Problem(attach(rewards, source) if source else rewards)

    def null() -> jb.Problem:
        if normal and isinstance(rewards, jb.Log):
            values = rewards._rows(control)
            return as_given(
                jb.Log(
                    np.repeat(read.names, len(values)), np.tile(values, read.arms), unbounded=True
                )
            )
        means = np.full(
            read.arms, rewards.means.mean() if control is None else rewards.means[control]
        )
        return as_given(
            rewards.replace(means=means) if normal else jb.Bernoulli(means, names=read.names)
        )

    return as_given(rewards), null


def _row(data: xr.Dataset, design: jb.BayesianTrial, search: Any) -> dict[str, Any]:
    found = values_at_one_point(data)
    by_arm = {"chosen": "chosen", "pulls_mean": "patients", "successes_mean": "successes"}
    by_arm |= {"bias": "bias", "rmse": "rmse"}
    return {
        "epsilon": data["epsilon"].item() if "epsilon" in data.coords else None,
        "runs": data.sizes["run"],
        "size_mean": found["size"].pop("mean"),
        "size_quantiles": found["size"],
        "reasons": found["reason"],
        **{key: list(found[quantity].values()) for key, quantity in by_arm.items()},
        "fates": {fate: list(found[fate].values()) for fate in FATES},
        "control_beaten": found.get("control", {}).get("beaten"),
        **{key.replace(" ", "_"): found.get(key) for key in ("effect bias", "effect rmse")},
        "no_arm": found["no arm"]["chosen"],
        "best_arm_share": found["best arm"]["share"],
        "last_look": list(found["last look"].values()),
        "looks": list(design.looks),
        **{name: _plain(vars(design)[name]) for name in ("superiority", "inferiority")},
        "type_i_error": search and search.error and search.error._asdict(),
        "power": search.power._asdict() if isinstance(search, jb.Sizing) else None,
    }


def _plain(threshold: Any) -> Any:
    return np.asarray(getattr(threshold, "values", threshold)).tolist()


def _print(result: jb.Result, searches: dict[str, Any]) -> None:
    for label, search in searches.items():
        print(f"{label}: {search}")
        thresholds = ",".join(f"{x:.5f}" for x in np.ravel(_plain(search.design.superiority)))
        print(f"  looks {','.join(map(str, search.design.looks))}; superiority {thresholds}")
    runs = next(iter(result.values())).sizes["run"]
    print(f"Over {counted(runs, 'trial')}, with 95% intervals")
    table = result.decisions()
    rows = [["", "", *result]]
    for (quantity, of), same in table.groupby(["quantity", "of"], sort=False):
        if quantity not in ("reason", "no arm", *FATES) or same.value.any():
            texts = {x.policy: str(jb.Estimate(x.value, x.low, x.high)) for x in same.itertuples()}
            rows.append([str(quantity), str(of), *(texts.get(label, "") for label in result)])
    output.print_table(rows)

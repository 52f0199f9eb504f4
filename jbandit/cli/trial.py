"""The command that simulates a trial design."""

import argparse
from typing import Any

import numpy as np

import jbandit as jb
from jbandit.cli import inputs, output
from jbandit.cli.arguments import DESIGN_NUMBERS
from jbandit.errors import counted
from jbandit.results.decisions import values_at_one_point
from jbandit.trials.rules import FATES


def run_trial(arguments: argparse.Namespace) -> None:
    inputs.check_outputs(arguments)
    problem, given = inputs.problem(arguments), vars(arguments)
    options = {name: given[name] for name in ("delay", *DESIGN_NUMBERS) if given[name] is not None}
    if arguments.calibrate is not None and options.keys() & {"superiority", "inferiority"}:
        raise jb.InputError("--calibrate sets --superiority and --inferiority; leave them out")
    design = jb.BayesianTrial(arguments.looks, control=arguments.control, **options)
    designs, calibrations = {}, {}
    for epsilon in dict.fromkeys(arguments.epsilon or [None]):
        label = design.label if epsilon is None else f"ε = {epsilon:g}"
        designs[label] = design.replace(epsilon=epsilon)
        if arguments.calibrate is not None:
            calibrations[label] = found = jb.calibrate(
                designs[label],
                _null(problem, design),
                arguments.calibrate,
                runs=arguments.runs,
                seed=arguments.seed,
            )
            designs[label] = found.design
    request = {"horizon": design.size, "runs": arguments.runs, "seed": arguments.seed}
    result = jb.simulate(designs, problem, checkpoints=[], **request)
    if arguments.json:
        rows = [_row(result, label, calibrations.get(label)) for label in designs]
        more = {"arms": problem.names, "sources": result.sources}
        output.print_json({"results": rows, **more, "seconds": result.experiment["seconds"]})
    else:
        _print(result, calibrations)
    if arguments.out:
        result.save(arguments.out)
    if arguments.plot:
        jb.plot.decisions(result, figure=output.new_figure(12)).savefig(arguments.plot)


def _null(problem: jb.Problem, design: jb.BayesianTrial) -> jb.Problem:
    """Every arm has the control's mean, or else the mean of all."""
    means, control = problem.example.means, problem.setting_for(design, 1).control
    rate = means.mean() if control is None else means[control]
    return jb.Problem(jb.Bernoulli(np.full(problem.arms, rate), names=problem.names))


def _row(result: jb.Result, label: str, calibration: jb.Calibration | None) -> dict[str, Any]:
    data = result[label]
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
        "superiority": data["superiority"].item(),
        "inferiority": data["inferiority"].item(),
        "type_i_error": calibration and calibration.error._asdict(),
    }


def _print(result: jb.Result, calibrations: dict[str, jb.Calibration]) -> None:
    for label, calibration in calibrations.items():
        print(f"{label}: {calibration}")
    runs = next(iter(result.values())).sizes["run"]
    print(f"Over {counted(runs, 'trial')}, with 95% intervals")
    table = result.decisions()
    rows = [["", "", *result]]
    for (quantity, of), same in table.groupby(["quantity", "of"], sort=False):
        if quantity not in ("reason", *FATES) or same.value.any():
            texts = (str(jb.Estimate(*found)) for found in same[["value", "low", "high"]].values)
            rows.append([str(quantity), str(of), *texts])
    output.print_table(rows)

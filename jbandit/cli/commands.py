"""One function for each command. Each loads only the parts of jbandit that it uses."""

import argparse
import dataclasses
import inspect
from functools import partial
from typing import Any

import numpy as np

import jbandit as jb
from jbandit.cli import choices, inputs, output
from jbandit.cli.file_options import reward_options
from jbandit.core.policy import abilities
from jbandit.environments.examples import usual_problem
from jbandit.environments.problem import as_problem

_KINDS = {"ArmSet": "sets", "Ranking": "cascade", "EpisodeTable": "episodes"}


def run(arguments: argparse.Namespace) -> None:
    from jbandit.cli.results import print_result, result_rows  # xarray is slow to import

    chosen = choices.from_arguments(arguments)
    inputs.check_outputs(arguments)
    chosen = _started(chosen, arguments) if arguments.start_from else chosen
    precision = arguments.precision
    play = jb.simulate if precision is None else partial(jb.simulate_until, precision=precision)
    result = play(
        chosen,
        inputs.problem(arguments),
        horizon=arguments.horizon if len(arguments.horizon) > 1 else arguments.horizon[0],
        runs=arguments.runs,
        seed=arguments.seed,
        engine=arguments.engine,
        backend=arguments.backend,
        out=arguments.out if arguments.resume else None,
        resume=arguments.resume,
    )
    if arguments.json:
        output.print_json(
            {
                "results": result_rows(result),
                "arms": next(iter(result.values())).arm.values.tolist(),
                "sources": result.sources,
                "seconds": result.experiment["seconds"],
                "backends": result.experiment.get("backends", {}),
                "timings": result.experiment.get("timings", {}),
            }
        )
    else:
        print_result(result, ["rho", "delta", *(name for name, _ in arguments.set)])
    if arguments.out and not arguments.resume:  # after printing, which a full disk cannot stop
        result.save(arguments.out)
    if arguments.plot:
        figure = output.new_figure(13)
        left, right = figure.subplots(1, 2)
        jb.plot.regret(result, ax=left)
        jb.plot.pulls(result, ax=right, log=True)
        figure.savefig(arguments.plot)


def _started(chosen: dict[str, jb.Policy], arguments: argparse.Namespace) -> dict[str, jb.Policy]:
    """The policies, from one reading of the log."""
    if arguments.standardise:
        raise jb.InputError(
            "--standardise would put the log's features on another scale; do it first"
        )
    options = _log_options(arguments, "--start-from")
    first = jb.WarmStart(next(iter(chosen.values())), arguments.start_from, **options)
    return {name: first.replace(policy=policy) for name, policy in chosen.items()}


def _log_options(arguments: argparse.Namespace, file: str) -> dict[str, Any]:
    options = reward_options(arguments, file)
    if not options.keys() >= {"arm_column", "reward_column"}:
        raise jb.InputError(f"{file} needs --arm-column and --reward-column")
    names = {"feature_columns": "contexts", "arm_column": "actions", "reward_column": "rewards"}
    return {names.get(name, name): value for name, value in options.items()}


def trial(arguments: argparse.Namespace) -> None:
    from jbandit.cli.trial import run_trial  # xarray is slow to import

    run_trial(arguments)


def audit(arguments: argparse.Namespace) -> None:
    chosen = choices.from_arguments(arguments)
    if len(chosen) > 1:
        raise jb.InputError("an audit takes one policy at a time")
    if not (arguments.epsilon or arguments.rho or arguments.set):
        raise jb.InputError("an audit needs a claim to test: give --epsilon or --rho")
    inputs.check_outputs(arguments)
    options = ("epsilon", "delta", "rho", "arms", "cliques", "groups", "horizon", "runs", "seed")
    report = jb.audit(*chosen.values(), **{name: getattr(arguments, name) for name in options})
    if arguments.json:
        keys = (
            *("claimed_epsilon", "epsilon_lower_bound", "epsilon_spent", "delta"),
            *("claimed_rho", "rho_lower_bound", "confidence", "violated", "inconclusive", "engine"),
        )
        witness = dataclasses.asdict(report.pair) | {"event": str(report.event)}
        witness |= {key: getattr(report, key) for key in ("horizon", "runs", "hits")}
        findings = {key: getattr(report, key) for key in keys}
        spent = {key: getattr(report.ledger, key, None) for key in ("rho_spent", "unexplained")}
        output.print_json(findings | spent | {"verdict": report.verdict, "witness": witness})
    else:
        print(report)
    if arguments.plot:
        jb.plot.audit(report, ax=output.new_figure(7.5).subplots()).savefig(arguments.plot)


def evaluate(arguments: argparse.Namespace) -> None:
    options, policy = _log_options(arguments, "--data"), arguments.policy_columns
    policy = policy or arguments.policy_shares
    if policy is None:
        policy, *others = choices.from_arguments(arguments).values()
        if others:
            raise jb.InputError("an evaluation takes one policy at a time")
    if ("chance_column" in options) == (arguments.chance is not None):
        raise jb.InputError("give the logged arms' chances, by --chance-column or else --chance")
    report = jb.evaluate(
        policy,
        arguments.data,
        policy_gives="shares" if arguments.policy_shares else arguments.policy_gives,
        chances=options.pop("chance_column", arguments.chance),
        **{
            name: vars(arguments)[name]
            for name in ("arms", "start_from", "horizon", "runs", "seed")
        },
        **options,
    )
    if arguments.json:
        estimates = {name: estimate._asdict() for name, estimate in report.estimates.items()}
        output.print_json(
            vars(report) | {"estimates": estimates, "logged": report.logged._asdict()}
        )
    else:
        print(report)


def bounds(arguments: argparse.Namespace) -> None:
    problem = inputs.problem(arguments)
    means = dict(zip(problem.names, problem.example.means, strict=True))
    values = jb.bounds.evaluate(
        problem.example if arguments.sd else means,
        arguments.horizon,
        epsilon=arguments.epsilon,
        graph=problem.graph,
        choose=arguments.top,
    )
    if arguments.json:
        output.print_json({"bounds": values, "horizon": arguments.horizon})
        return
    print(f"Bounds on the regret after {arguments.horizon:,} rounds")
    rows = [
        [name, output.figure_text(x), _summary(jb.bounds.BOUNDS[name])]
        for name, x in values.items()
    ]
    output.print_table([["bound", "regret", "what it is"], *rows], range(1, 2))


def policies(arguments: argparse.Namespace) -> None:
    rows = [["policy", "feedback", "privacy", "engine", "rule"]]
    for name, kind in jb.POLICIES.items():
        (policy,) = choices.policies(name, {_usual_budget(kind): 1.0}).values()
        problem = as_problem(usual_problem(policy, np.full(2, 0.5)))
        claim = policy.guarantee(problem.setting_for(policy, 1))
        leap = abilities(policy).leap
        privacy: str = "zCDP" if claim.is_zcdp else claim.notion if claim.epsilon == 1 else "none"
        privacy += ", with contexts" * claim.hides_contexts
        rows.append(
            [
                name,
                _KINDS.get(type(problem.action_space()).__name__, kind.feedback),
                privacy,
                "rounds" if leap is None else "leap" if leap.planned else "either",
                _summary(kind),
            ]
        )
    output.print_table(rows)


def _usual_budget(kind: type) -> str:
    return "rho" if list(inspect.signature(kind).parameters)[:1] == ["rho"] else "epsilon"


def _summary(documented: object) -> str:
    return (inspect.getdoc(documented) or "").partition("\n")[0]


COMMANDS = {
    "run": run,
    "trial": trial,
    "audit": audit,
    "evaluate": evaluate,
    "bounds": bounds,
    "policies": policies,
}

"""From names and options on the command line to policies."""

import argparse
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from jbandit.catalogue import POLICIES
from jbandit.cli.values import count, looks, numbers, truth
from jbandit.core.policy import Policy, abilities
from jbandit.errors import InputError, suggestion
from jbandit.limits import check_epsilon
from jbandit.policies.wrappers.disjoint import Disjoint
from jbandit.pytree import fields_of, is_static


def from_arguments(arguments: argparse.Namespace) -> dict[str, Policy]:
    budgets = {name: vars(arguments)[name] for name in ("epsilon", "delta", "rho")}
    chosen = policies(arguments.policy, budgets, arguments.as_printed, arguments.set)
    if not vars(arguments).get("disjoint"):
        return chosen
    if not any(abilities(policy).sees_context for policy in chosen.values()):
        raise InputError(f"--disjoint does not apply to {arguments.policy}, which sees no contexts")
    return {k: Disjoint(x) if abilities(x).sees_context else x for k, x in chosen.items()}


def policies(
    names: str,
    budgets: Mapping[str, float | list[float] | None],
    as_printed: bool = False,
    assignments: Sequence[tuple[str, str]] = (),
) -> dict[str, Policy]:
    """The named policies, each given the options that it has."""
    given: dict[str, Any] = {name: value for name, value in budgets.items() if value is not None}
    for name in given.keys() - {"delta"}:
        for value in given[name] if isinstance(given[name], list) else [given[name]]:
            check_epsilon(value, name)
    given |= {"as_printed": True} if as_printed else {}
    for name, text in assignments:
        if name in given:
            raise InputError(f"{name} is set twice; list its values with commas")
        given[name] = text
    fields = {}
    for name in (name.strip() for name in names.split(",")):
        if name not in POLICIES:
            raise InputError(f"unknown policy {name!r}; {suggestion(name, POLICIES)}")
        fields[name] = {field.name: field for field in fields_of(POLICIES[name])}
    known = dict.fromkeys(name for own in fields.values() for name in own)
    if as_printed and "as_printed" not in known:
        raise InputError(f"--as-printed does not apply to {names}, which has only one form")
    for name, _ in assignments:
        if name not in known:
            advice = suggestion(name, known) if known else "it has none"
            raise InputError(f"--set: {names} has no parameter {name!r}; {advice}")
    return {name: _policy(name, own, given) for name, own in fields.items()}


def _policy(name: str, fields: dict[str, dataclasses.Field[Any]], given: dict[str, Any]) -> Policy:
    if "rho" in fields and "rho" in given:  # and ε is for other policies, or an audit's claim
        given = {k: v for k, v in given.items() if k not in ("epsilon", "delta")}
    for field in fields.values():
        if field.default is dataclasses.MISSING and field.name not in given:
            budget = field.name in ("epsilon", "rho")
            flag = f"--{field.name}" if budget else f"--set {field.name}=VALUE"
            raise InputError(f"{name} needs {flag}")
    return POLICIES[name](**{k: _value(fields[k], v) for k, v in given.items() if k in fields})


def _value(field: dataclasses.Field[Any], given: object) -> object:
    """What the text after `--set NAME=` means for this field."""
    if not isinstance(given, str):
        return given
    try:
        if not is_static(field):
            values = numbers(given)
            return values if len(values) > 1 else values[0]
        if field.type is bool:
            return truth(given)
        if field.type is int:
            return count(given)
        if field.type is float:
            return numbers(given)[0] if "," not in given else given
        if field.name == "control":  # a name, even if it is a number
            return given
        return looks(given) if given[0].isdigit() else given
    except argparse.ArgumentTypeError as error:
        raise InputError(f"--set {field.name}: {error}") from None

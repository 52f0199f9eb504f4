"""What a program can reach: public names, their signatures, and the command line's flags."""

import contextlib
import dataclasses
import inspect
import io
import re

import jbandit as jb
from jbandit.cli import main

MODULES = {"jb": jb} | {name: getattr(jb, name) for name in ("parts", "privacy", "bounds", "plot")}


def parameters(function):
    """Each parameter as `kind name` or `kind name=default`; none for what is not a function."""
    if not (inspect.isroutine(function) or inspect.isclass(function)):
        return []
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:  # an exception's
        return []
    return [f"{p.kind.name.lower()} {p.name}{_default(p)}" for p in found]


def _default(parameter):
    if parameter.default is parameter.empty:
        return ""
    return "=" + re.sub(r" at 0x\w+", "", repr(parameter.default))


def signatures():
    found = {}
    for prefix, module in MODULES.items():
        for name in module.__all__:
            thing = getattr(module, name)
            found[f"{prefix}.{name}"] = parameters(thing)
            if inspect.isclass(thing) and not issubclass(thing, Exception):
                fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
                found |= {f"{prefix}.{name}.{field.name}": [] for field in fields}
                for member in dir(thing):
                    if not member.startswith("_"):
                        found[f"{prefix}.{name}.{member}"] = parameters(getattr(thing, member))
    return found


def flags(command):
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
        main([command, "--help"])
    return sorted(set(re.findall(r"^  (--[\w-]+)", text.getvalue(), re.M)))

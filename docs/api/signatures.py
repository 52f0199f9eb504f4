"""Show each record's arguments in the reference, since its source has no `__init__` to read."""

import inspect
import pkgutil
from typing import Any

import griffe

from jbandit.pytree import Record


class Signatures(griffe.Extension):
    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        kind = pkgutil.resolve_name(cls.path)
        if not issubclass(kind, Record) or kind is Record or "__init__" in cls.members:
            return
        parameters = inspect.signature(kind.__init__).parameters.values()
        if not any(one.name.startswith("_") for one in parameters):  # or users never call it
            shown = griffe.Parameters(*map(_parameter, parameters))
            cls["__init__"] = griffe.Function("__init__", parameters=shown)


def _parameter(real: inspect.Parameter) -> griffe.Parameter:
    default = getattr(real.default, "__name__", repr(real.default))
    return griffe.Parameter(
        real.name,
        kind=griffe.ParameterKind[real.kind.name.lower()],
        default=None if real.default is real.empty else default,
    )

"""The built-in policies by their names on the command line."""

from types import MappingProxyType

import jbandit
from jbandit.core.policy import Policy

_PUBLIC = (getattr(jbandit, x) for x in dir(jbandit) if x[0].isupper() and x != "POLICIES")
_KINDS = [
    x for x in _PUBLIC if isinstance(x, type) and issubclass(x, Policy) and "title" in vars(x)
]

POLICIES = MappingProxyType({kind.name: kind for kind in sorted(_KINDS, key=lambda x: x.name)})
"""The class of every built-in policy, by its name on the command line."""

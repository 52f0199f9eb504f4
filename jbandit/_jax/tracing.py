"""Knowing a user's code by what it computes.

JAX remembers a function by its identity, so a policy that reads a changed global would play its old
program. Instead, such code is traced at each call, and a digest of the trace rides among the
arguments as a `Code`.
"""

import dataclasses
import enum
import functools
import hashlib
import numbers
import re
import uuid
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal

from jbandit._jax.lapack import one_matrix_at_a_time
from jbandit._jax.settings import default_platform, own_settings
from jbandit._jax.static_fields import naming_static_fields
from jbandit.pytree import Record

_PLAIN = str, numbers.Number, enum.Enum, np.generic, jax.ShapeDtypeStruct, jax.tree_util.PyTreeDef
_LIBRARIES = str(Path(__file__).parents[1]), str(Path(jax.__file__).parent)
_SOURCE = f"JAX {jax.__version__}"

# Every cache of JAX's is keyed by this, those of a user's own jitted helpers too.
_in_force = jax.make_user_context(default_value=None)


class Code(Record):
    """What some code computes. Only digests from one `source` can be compared."""

    source: str
    digest: str

    @classmethod
    def of(cls, *things: object) -> "Code":
        """Of jaxprs, arrays, plain values and other codes."""
        walk = _Walk()
        walk.visit(things)
        return walk.code

    @property
    def known(self) -> bool:
        return self.source == _SOURCE

    def __str__(self) -> str:
        return f"{self.source}: {self.digest}"


def is_users(tree: object) -> bool:
    """Whether a pytree has a class that is not jbandit's, or a static field that may hold code."""

    def foreign(node: Any) -> bool:
        if node.node_data() is None:
            return False
        kind, fixed = node.node_data()
        if kind.__module__.partition(".")[0] not in ("jbandit", "builtins"):
            return True
        if any(not isinstance(x, _PLAIN) for x in jax.tree.leaves(fixed, _is_record)):
            return True
        return any(map(foreign, node.children()))

    return foreign(jax.tree.structure(tree))


def _is_record(node: object) -> bool:
    return isinstance(node, Record)


@dataclasses.dataclass
class Moment:
    """One call of jbandit, within which no code changes. Arguments of one form are traced once."""

    _codes: dict[Hashable, Code] = dataclasses.field(default_factory=dict)

    def code(self, function: Callable[..., Any], *arguments: Any) -> Code:
        """What a function computes. Its first argument holds the user's code."""
        leaves, structure = jax.tree.flatten(arguments)
        with own_settings():
            if (key := (function, structure, *map(jax.typeof, leaves))) not in self._codes:
                self._codes[key] = naming_static_fields(_read, function, *arguments)
        return self._codes[key]


def _read(function: Callable[..., Any], *arguments: Any) -> Code:
    def walked() -> _Walk:
        jaxpr = jax.make_jaxpr(lambda *given: function(*given))(*arguments)
        (walk := _Walk()).visit(jaxpr)
        return walk

    if not (walk := walked()).remembered:
        return walk.code
    with _in_force(uuid.uuid4()):  # which takes five times as long, as `jnp` is traced again too
        return walked().code


def jit_by_code(function: Callable[..., Any], platform: str = "", **options: Any) -> Any:
    """`jax.jit`, under which JAX reuses nothing that it traced for another `Code`."""

    @functools.wraps(function)
    def traced(*arguments: Any, **static: Any) -> Any:
        nodes = jax.tree.leaves(arguments, lambda node: isinstance(node, Code))
        if not (codes := frozenset(str(node) for node in nodes if isinstance(node, Code))):
            return function(*arguments, **static)
        with _in_force(codes):
            if (platform or default_platform()) != "cpu":
                return function(*arguments, **static)
            return one_matrix_at_a_time(lambda: function(*arguments, **static))

    return jax.jit(traced, **options)


def jit_afresh(function: Callable[..., Any]) -> Callable[..., Any]:
    """`jax.jit` for a small function of a model, which is traced at each call if it is a user's."""
    jitted = jit_by_code(lambda _, *arguments: function(*arguments))

    def call(model: Any, *more: Any) -> Any:
        code = Moment().code(function, model, *more) if is_users(model) else None
        return jitted(code, model, *more)

    return functools.wraps(function)(call)


class _Walk:
    def __init__(self) -> None:
        self.remembered = False  # whether JAX may have reused a trace of a user's function
        self._opaque = False  # whether the trace hides some of what is computed
        self._hash = hashlib.sha256()
        self._depth = 0

    @property
    def code(self) -> Code:
        source = f"opaque {uuid.uuid4().hex}" if self._opaque else _SOURCE
        return Code(source, self._hash.hexdigest()[:16])

    def visit(self, thing: Any) -> None:
        match thing:
            case jax.core.Tracer():  # captured from a user's own `jit` or `vmap`
                self._opaque = True
            case Code():
                self._opaque |= not thing.known
                self.visit(thing.digest)
            case Jaxpr() | ClosedJaxpr():
                self._depth += 1
                self.visit((getattr(thing, "consts", ()), list(self._parts(thing))))
                self._depth -= 1
            case jax.Array() if jax.dtypes.issubdtype(thing.dtype, jax.dtypes.prng_key):
                self.visit(jax.random.key_data(thing))
            case tuple() | list():
                self._hash.update(b"%d(" % len(thing))
                for part in thing:
                    self.visit(part)
            case _ if hasattr(thing, "__array__") and not isinstance(thing, type):
                array = np.asarray(thing)
                self._hash.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())
            case _:
                self._hash.update(re.sub(r" at 0x[0-9a-f]+", "", f"{thing!r};").encode())

    def _parts(self, closed: Any) -> Iterator[Any]:
        """Variables go by their numbers, and functions lose their names."""
        jaxpr, places = getattr(closed, "jaxpr", closed), dict[int, int]()
        file = (jaxpr.debug_info.func_src_info or "").rpartition(" at ")[2]
        self.remembered |= self._depth > 1 and not file.startswith(_LIBRARIES)

        def atoms(some: Any) -> list[Any]:
            return [
                (str(x.aval), np.asarray(x.val))
                if isinstance(x, Literal)
                else f"{x.aval} {places.setdefault(id(x), len(places))}"
                for x in some
            ]

        yield atoms([*jaxpr.constvars, *jaxpr.invars])
        for step in jaxpr.eqns:
            self._opaque |= step.primitive.name in ("pure_callback", "io_callback")
            params = [
                (name, value)
                for name, value in sorted(step.params.items())
                if name != "name" and not _is_a_rule(value)
            ]
            yield step.primitive.name, atoms(step.invars), params, atoms(step.outvars)
        yield atoms(jaxpr.outvars)


def _is_a_rule(value: object) -> bool:
    """For a derivative or a batch, or a callback that prints. None decides what is computed."""
    return callable(value) or hasattr(value, "call_wrapped")

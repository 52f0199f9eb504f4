"""Telling a user's functions and classes apart by what they do, not by what they are called."""

import contextlib
import dataclasses
import dis
import functools
import hashlib
import inspect
import itertools
import json
import numbers
import re
import sys
import sysconfig
import types
from collections.abc import Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from jbandit.core.parameters import Named
from jbandit.results.join import without_layout

_INSTALLED = tuple({sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")})


def stable_name(value: object) -> str:
    """Name a function or an object in a way that is the same in every process."""
    name = getattr(value, "__qualname__", None)
    return (
        without_layout(f"{value.__module__}.{name}")
        if name
        else re.sub(r" at 0x[0-9a-f]+", "", repr(value))
    )


def fingerprint(*things: object) -> str | None:
    """A digest of the user's code in these objects, and of the values that it reads.

    It is None if there is no such code. Bytecode differs between versions of Python, so the
    digest begins with the version, and with the number of this method.
    """
    walk = _Walk()
    text = json.dumps(list(walk.describe(things)))
    if not walk.found_code:
        return None
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    return f"Python {version}, method 2: {hashlib.sha256(text.encode()).hexdigest()[:16]}"


class _Walk:
    def __init__(self) -> None:
        self.found_code = False
        # Holding each object keeps its id from passing to another.
        self._seen: dict[int, tuple[int, object]] = {}

    def describe(self, thing: object) -> Iterator[str]:
        if isinstance(thing, np.ndarray | jax.Array) and jnp.issubdtype(thing.dtype, np.number):
            yield f"{thing.shape} {hashlib.sha256(np.asarray(thing).tobytes()).hexdigest()}"
        elif thing is None or isinstance(thing, str | bytes | numbers.Number | range | np.generic):
            yield repr(thing)
        elif id(thing) in self._seen:
            yield f"as {self._seen[id(thing)][0]}"
        else:
            if not isinstance(thing, tuple | frozenset):  # Python may or may not share equal ones
                self._seen[id(thing)] = len(self._seen), thing
            yield "("
            for piece in self._pieces(thing):
                yield from self.describe(piece)
            yield ")"

    def _pieces(self, thing: object) -> list[object]:
        if isinstance(thing, Sequence):
            return list(thing)
        if isinstance(thing, set | frozenset):
            return sorted(thing, key=stable_name)
        if isinstance(thing, np.ndarray):
            return [thing.tolist()]
        if isinstance(thing, jax.Array):  # of booleans, or a key
            return [repr(thing)]
        if isinstance(thing, Named) and not isinstance(thing, type | types.ModuleType):
            return list(thing.items())
        if isinstance(thing, functools.partial):
            return [thing.func, thing.args, thing.keywords]
        if isinstance(thing, types.MethodType):
            return [thing.__func__, thing.__self__]
        if isinstance(thing, property):
            return [thing.fget]
        if isinstance(thing, types.CodeType):
            return [thing.co_code, thing.co_names, thing.co_consts]
        if isinstance(thing, types.ModuleType):
            return [thing.__name__]
        if isinstance(thing, type):
            return self._of_class(thing)
        if isinstance(thing, types.FunctionType):
            return self._of_function(thing)
        if callable(thing) and (inner := inspect.unwrap(thing)) is not thing:  # as by `jax.jit`
            return [inner]
        if isinstance(thing, classmethod):
            return [thing.__func__]
        if dataclasses.is_dataclass(thing) or _is_users(type(thing)):
            return [type(thing), getattr(thing, "__dict__", {})]
        return [stable_name(thing) if callable(thing) else type(thing)]

    def _of_class(self, kind: type) -> list[object]:
        own = [base for base in kind.__mro__ if _is_users(base)]
        self.found_code |= bool(own)
        members = [
            (name, member)
            for base in own
            for name, member in vars(base).items()
            if name == "__call__" or not name.startswith(("__", "_abc_"))
        ]
        return [stable_name(next(base for base in kind.__mro__ if base not in own)), members]

    def _of_function(self, function: types.FunctionType) -> list[object]:
        code, users = function.__code__, _is_users(function)
        if not users and "<" not in function.__qualname__:  # an installed one, known by its name
            return [stable_name(function)]
        self.found_code = True
        uses = list(_instructions(code))
        names = {use.argval for use in uses if use.opname in ("LOAD_ATTR", "LOAD_METHOD")}
        loaded = {use.argval for use in uses if use.opname == "LOAD_GLOBAL"}
        read = {k: function.__globals__[k] for k in sorted(loaded & function.__globals__.keys())}
        for module in [v for v in read.values() if isinstance(v, types.ModuleType)]:
            if _is_users_module(module.__name__):  # as in `config.WIDTH`
                used = sorted(names & vars(module).keys())
                read |= {f"{module.__name__}.{name}": vars(module)[name] for name in used}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # not assigned yet
                read[name] = cell.cell_contents
        # A list that the function only appends to is its log, not its input.
        inputs = {
            use.argval
            for use, following in itertools.pairwise(uses)
            if use.opname in ("LOAD_GLOBAL", "LOAD_DEREF") and following.argval != "append"
        }
        logs = {use.argval for use in uses if use.opname in ("LOAD_GLOBAL", "LOAD_DEREF")} - inputs
        read = {name: value for name, value in read.items() if name not in logs}
        return [
            code if users else stable_name(function),
            function.__defaults__,
            function.__kwdefaults__,
            read,
        ]


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


def _is_users(thing: type | types.FunctionType) -> bool:
    return _is_users_module(thing.__module__ or "")


def _is_users_module(name: str) -> bool:
    """Whether it was written by the user, as opposed to coming with Python or a package."""
    package = name.partition(".")[0]
    if package == "__main__":
        return True
    if package == "jbandit" or package in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(package), "__file__", None)
    return not (file and file.startswith(_INSTALLED))

"""Writing a program step by step, with its loops and branches.

A loop goes on while any lane wants it to, and the lanes that are done keep their values. A branch
that no lane takes is skipped.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, cast

import numpy as np

from jbandit._native import arithmetic, indexing, reductions
from jbandit._native.arrays import (
    SMALL,
    Array,
    Buffer,
    Formula,
    Position,
    Registers,
    by_rows,
    indices,
    stored,
    tabulate,
)
from jbandit._native.code import Code
from jbandit._native.program import Program, Step, Variable
from jbandit._native.values import Value, constant, minimum, only_if

_DEEPEST = 40  # steps in a formula, which is written by recursion


def _before_a_loop(array: Array) -> Array:
    """A formula of one step costs no more to compute in each pass than to read."""
    return stored(array) if isinstance(array, Formula) and array.depth else array


def _row(array: Array, row: Position, kind: Variable) -> Array:
    return tabulate(array.code, kind, lambda index: array[row, *index], array)


class Writer:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.tables: dict[Variable, str] = {}  # large constants, which become arguments
        self._needed: list[Collection[Array]] = []  # by each of the programs under way
        self._rules: dict[str, Callable[..., Any]] = {
            "while": self._while,
            "scan": self._scan,
            "cond": self._cond,
            **indexing.RULES,
            **indexing.UPDATES,
            **reductions.RULES,
        }

    def run(self, program: Program, *arguments: Array) -> list[Array]:
        uses = program.uses.copy()
        live = {x: array for x, array in zip(program.inputs, arguments, strict=True) if uses[x]}
        with self._keeping(live.values()):
            for step in program.steps:
                operands = [live.get(x) or self._constant(x) for x in step.inputs]
                for x in step.inputs:
                    uses[x] -= 1
                    if not uses[x]:
                        live.pop(x, None)
                for x, array in zip(step.outputs, self._step(step, operands), strict=True):
                    if isinstance(array, Formula):
                        array.costly |= step.name in arithmetic.COSTLY
                        if uses[x] and (array.depth > _DEEPEST or (array.costly and uses[x] > 1)):
                            array = stored(array)
                    if uses[x]:
                        live[x] = array
        return [live.get(x) or self._constant(x) for x in program.outputs]

    def _step(self, step: Step, operands: list[Array]) -> list[Array]:
        changed = [0] if step.name in indexing.UPDATES else step.params.get("carried", ())
        for place, kind in zip(changed, step.outputs, strict=False):
            with self._keeping(operands[:place] + operands[place + 1 :]):
                operands[place] = self._to_change(operands[place], kind)
        rule = self._rules.get(step.name, arithmetic.elementwise)
        if "combine" in step.params:
            rule = functools.partial(rule, functools.partial(self._apply, step.params["combine"]))
        found = rule(self.code, step, *operands)
        return found if isinstance(found, list) else [found]

    def _apply(self, program: Program, *values: Value) -> list[Value]:
        given = (Registers(self.code, x, [v]) for x, v in zip(program.inputs, values, strict=True))
        return [result[()] for result in self.run(program, *given)]

    def _constant(self, x: Variable) -> Array:
        code, value = self.code, cast(Any, x.constant)
        if value.size > SMALL:
            return Buffer(code, x, self.tables.setdefault(x, f"%table{len(self.tables)}"))
        return tabulate(code, x, lambda index: constant(code, value[index[: value.ndim]], x.dtype))

    @contextlib.contextmanager
    def _keeping(self, arrays: Collection[Array]) -> Iterator[None]:
        self._needed.append(arrays)
        yield
        self._needed.pop()

    def _to_change(self, array: Array, kind: Variable) -> Buffer:
        """A buffer that holds the array: its own, if nothing else will read that."""
        ours = isinstance(array, Buffer) and array.own and array.kind.varies == kind.varies
        if ours and not any(array in x.reads for some in self._needed for x in some):
            return cast(Buffer, array)
        return Buffer(self.code, kind).fill(array)

    def _carry_on(self, carry: Sequence[Buffer], results: Sequence[Array]) -> None:
        """A result that reads the old carry must be complete before any of that changes."""
        changes = {old: new for old, new in zip(carry, results, strict=False) if new is not old}
        waiting = [old for old, new in changes.items() if new.reads.intersection(carry)]
        for shape in dict.fromkeys(old.shape for old in waiting):
            staged = {old: Buffer(self.code, old.kind) for old in waiting if old.shape == shape}
            for index in by_rows(self.code, shape):  # one loop computes what they share once
                for old, buffer in staged.items():
                    buffer.put(index, changes[old][index])
            changes |= staged
        for old, new in changes.items():
            old.fill(new, old.mask)

    def _while(self, code: Code, step: Step, *operands: Any) -> list[Array]:
        test, body, count = step.params["test"], step.params["body"], len(step.outputs)
        split, end = len(test.inputs) - count, len(operands) - count
        fixed, carry = list(map(_before_a_loop, operands[:end])), operands[end:]
        start = code.loop_start()
        now = [buffer.settled() for buffer in carry]
        with self._keeping(fixed + now):
            (goes_on,) = self.run(test, *fixed[:split], *now)
        with self._keeping(fixed), only_if(goes_on[()], then=start):
            self._carry_on(carry, self.run(body, *fixed[split:], *now))
        return now

    def _scan(self, code: Code, step: Step, *operands: Any) -> list[Array]:
        body, length, carried = (step.params[name] for name in ("body", "length", "carried"))
        fixed, walked = (
            list(map(_before_a_loop, operands[: carried.start])),
            operands[carried.stop :],
        )
        carry = operands[carried.start : carried.stop]
        stacks = [Buffer(code, x) for x in step.outputs[len(carry) :]]
        with self._keeping([*fixed, *walked]):
            for (number,) in indices(code, [length], False):
                row = length - 1 - number if step.params["reverse"] else number
                rows = [
                    _row(x, row, kind)
                    for x, kind in zip(walked, body.inputs[carried.stop :], strict=True)
                ]
                results = self.run(body, *fixed, *(x.settled() for x in carry), *rows)
                for stack, result in zip(stacks, results[len(carry) :], strict=True):
                    stack.fill(result, row=(row,))
                self._carry_on(carry, results)
        return [buffer.settled() for buffer in (*carry, *stacks)]

    def _cond(self, code: Code, step: Step, which: Array, *operands: Array) -> list[Array]:
        results, branches = [Buffer(code, x) for x in step.outputs], step.params["branches"]
        for result in results:  # so that the lanes which take no part hold numbers too
            if result.kind.size <= SMALL:
                result.fill(self._constant(dataclasses.replace(result.kind, constant=np.zeros(()))))
        chosen = minimum(which[()].astype(np.uint32), len(branches) - 1)
        for number, branch in enumerate(branches):
            with self._keeping(operands), only_if(chosen.equals(number)):
                for result, array in zip(results, self.run(branch, *operands), strict=True):
                    result.fill(array, result.mask)
        return [result.settled() for result in results]

"""Doing one entry's work, where a step changes an array in one entry alone.

A round with one pull is written for all the arms, as in `counts + (arange(K) == arm)`. Here that
becomes a change of one entry. And what a loop computes arm by arm from such arrays, such as
`sums / counts`, is kept from pass to pass, and computed again for that one entry.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from jbandit._native.arithmetic import COSTLY, ELEMENTWISE
from jbandit._native.program import SMALL, Kept, Reader, Variable

_ON_NUMBERS: dict[str, Callable[..., Any]] = {
    "convert_element_type": lambda x: x,
    **{name: getattr(operator, name) for name in ("mul", "eq", "ne", "lt", "le", "gt", "ge")},
    **{"and": operator.and_, "or": operator.or_, "not": np.invert},
}
_BY_ENTRY = {"bitcast_convert_type", *ELEMENTWISE}


class _Patch(NamedTuple):
    """An array is `base`, but for one entry. A place that is out of range changes none."""

    base: Variable
    place: Variable
    value: Variable


class Patcher(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._patches: dict[Variable, _Patch] = {}

    def add(
        self, name: str, inputs: Sequence[Variable], results: Sequence[Any], **params: Any
    ) -> Sequence[Variable]:
        patch = self._patch(name, inputs, Variable.of(results[0]), params)
        if patch and patch.base.constant is None and patch.base.size > SMALL:
            outputs = super().add("set_entry", patch, results)
        else:
            outputs = super().add(name, inputs, results, **params)
        if patch:
            self._patches[outputs[0]] = patch
        return outputs

    def _patch(
        self, name: str, inputs: Sequence[Variable], result: Variable, params: dict[str, Any]
    ) -> _Patch | None:
        if len(result.shape) != 1 or result.size < 2 or name not in ELEMENTWISE:
            return None
        for x, place in (inputs, inputs[::-1]) if name == "eq" else ():
            if x.step and x.step.name == "iota" and x.dtype == np.int64 and not place.shape:
                no = self.constant(False, result.dtype, result.shape)
                return _Patch(no, place, self.constant(True, result.dtype))
        if not (first := next((self._patches[x] for x in inputs if x in self._patches), None)):
            return None
        bases = [own.base if (own := self._patch_at(x, first.place)) else x for x in inputs]
        if not (base := self._without_work(name, bases, result)):
            return None
        entries = [self._entry(x, first.place) for x in inputs]
        value = self.add(name, entries, [Variable((), result.dtype)], **params)[0]
        return _Patch(base, first.place, value)

    def _patch_at(self, x: Variable, place: Variable) -> _Patch | None:
        patch = self._patches.get(x)
        return patch if patch and patch.place is place else None

    def _without_work(self, name: str, inputs: list[Variable], result: Variable) -> Variable | None:
        """The step's result, if that is one of its inputs or a number."""
        numbers: list[Any] = [x.number for x in inputs]
        found = None
        if name in _ON_NUMBERS and all(x is not None for x in numbers):
            with np.errstate(all="ignore"):
                return self.constant(_ON_NUMBERS[name](*numbers), result.dtype, result.shape)
        if name == "select_n" and inputs[0].dtype == bool:
            known = numbers[0] is not None or inputs[1] is inputs[2]
            found = inputs[1 + bool(numbers[0])] if known else None
        elif name in ("add", "or") and 0 in numbers:
            found = inputs[1 - numbers.index(0)]
        return found if found and found.shape == result.shape else None

    def _entry(self, x: Variable, place: Variable, *, as_stored: bool = False) -> Variable:
        """A small array's patch may round otherwise than its own steps do."""
        if x.number is not None:
            return self.constant(x.number, x.dtype)
        if not x.shape:
            return x
        if x.step and x.step.name == "broadcast_in_dim" and not x.step.inputs[0].shape:
            return x.step.inputs[0]
        if (patch := self._patch_at(x, place)) and not (as_stored and x.size <= SMALL):
            return patch.value
        (row,) = self.add("dynamic_slice", [x, place], [Variable((1,), x.dtype)])
        return self.add("squeeze", [row], [Variable((), x.dtype)], dimensions=(0,))[0]

    def kept(
        self, outer: Reader, given: dict[Variable, Variable], after: dict[Variable, Variable]
    ) -> list[Kept]:
        patches = {x: self._patches.get(new) for x, new in after.items()}
        changed = {x: patch.place for x, patch in patches.items() if patch and patch.base is x}
        if not changed:
            return []
        place = next(iter(changed.values()))
        leaves = {x for x in given if x not in after or changed.get(x) is place}
        program = Reader.finished(self, list(given), list(after.values()))
        # What follows from the leaves entry by entry, and whether it has a change or a cost in it.
        moves, costs = {x: x in changed for x in leaves}, dict.fromkeys(leaves, False)
        wanted = list(program.outputs)
        for step in program.steps:
            sources, result = [x for x in step.inputs if x.number is None], step.outputs[0]
            spreads = step.name == "broadcast_in_dim" and not step.inputs[0].shape
            same_shape = {x.shape for x in step.inputs} - {()} == {result.shape} - {()}
            plain = (step.name in _BY_ENTRY and same_shape) or spreads
            if plain and len(result.shape) <= 1 and all(x in moves for x in sources):
                moves[result] = any(moves[x] for x in sources)
                costly = moves[result] and step.name in COSTLY
                costs[result] = costly or any(costs[x] for x in sources)
            else:
                wanted += sources

        def entry(x: Variable) -> Variable:
            return self._entry(after.get(x, x), place, as_stored=True)

        found = []
        for x in dict.fromkeys(x for x in wanted if costs.get(x)):
            start = _again(outer, x, {leaf: given[leaf] for leaf in leaves}.get, whole=True)
            value = _again(self, x, lambda y: entry(y) if y in leaves else None, whole=False)
            found.append(Kept(start, x, super().add("set_entry", [x, place, value], [x])[0]))
        for _, inside, _ in found:  # which is now an input
            self._steps, inside.step = [s for s in self._steps if s is not inside.step], None
        return found


def _again(
    reader: Reader, x: Variable, leaf: Callable[[Variable], Variable | None], *, whole: bool
) -> Variable:
    """The same steps on other leaves. None is fused, so an entry is just as in the whole array."""
    done: dict[Variable, Variable] = {}

    def copy(x: Variable) -> Variable:
        shape = x.shape if whole else ()
        if x.number is not None:
            return reader.constant(x.number, x.dtype, shape)
        if x not in done and not (found := leaf(x)):
            assert x.step
            inputs, params = list(map(copy, x.step.inputs)), x.step.params | {"unfused": True}
            found = Reader.add(reader, x.step.name, inputs, [Variable(shape, x.dtype)], **params)[0]
        return done[x] if x in done else done.setdefault(x, found)  # type: ignore[arg-type]

    return copy(x)

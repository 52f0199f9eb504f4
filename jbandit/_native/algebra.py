"""Steps that are written as simpler ones, and products that are fused into sums."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from jbandit._native.entries import Patcher
from jbandit._native.program import Program, Step, Variable

_UNCHANGED = {"copy", "stop_gradient", "broadcast_in_dim", "convert_element_type", "reshape"}


class Rewriter(Patcher):
    def finished(self, inputs: Sequence[Variable], outputs: Sequence[Variable]) -> Program:
        program = super().finished(inputs, outputs)
        fused = {product for step in program.steps if (product := _fuse(step, program))}
        program.steps = [step for step in program.steps if step not in fused]
        return program

    def add(
        self, name: str, inputs: Sequence[Variable], results: Sequence[Any], **params: Any
    ) -> Sequence[Variable]:
        found = self._simpler(name, inputs, Variable.of(results[0]), params)
        return [found] if found else super().add(name, inputs, results, **params)

    def _simpler(
        self, name: str, inputs: Sequence[Variable], result: Variable, params: dict[str, Any]
    ) -> Variable | None:
        order = list(params.get("dimensions") or params.get("broadcast_dimensions") or ())
        if name in _UNCHANGED and order == sorted(order):
            if (inputs[0].shape, inputs[0].dtype) == (result.shape, result.dtype):
                return inputs[0]
            number = inputs[0].number
            if number is not None and np.can_cast(number.dtype, result.dtype):
                return self.constant(number, result.dtype, result.shape)
        match name:
            case "platform_index":
                serves = [kinds is None or "cpu" in kinds for kinds in params["platforms"]]
                return self.constant(serves.index(True), result.dtype) if any(serves) else None
            case "convert_element_type" if _is_a_choice_of_numbers(inputs[0]) and inputs[0].step:
                flag, *cases = inputs[0].step.inputs
                return self._new(
                    "select_n", flag, *(self.add(name, [x], [result], **params)[0] for x in cases)
                )
            case "square" | "integer_pow":
                return self._power(inputs[0], params.get("y", 2))
            case "pow" if inputs[0].shape == result.shape and inputs[1].number in (-1, 2, 3):
                return self._power(inputs[0], int(inputs[1].number))
            case "mul" if result.dtype.kind == "f":
                a, b = inputs
                return self._masked(a, b, result) or self._masked(b, a, result)
        return None

    def _masked(self, x: Variable, factor: Variable, result: Variable) -> Variable | None:
        """XLA takes a product with a flag for a choice, so ∞ × False is 0 there, and here."""
        if _made_by(factor, "convert_element_type", result) and factor.step:
            (flag,) = factor.step.inputs
            if flag.dtype == bool:
                return self._new("select_n", flag, self.constant(0, x.dtype), x)
        return None

    def _new(self, name: str, *inputs: Variable) -> Variable:
        shape = np.broadcast_shapes(*(x.shape for x in inputs))
        return self.add(name, inputs, [Variable(shape, inputs[-1].dtype)])[0]

    def _power(self, x: Variable, power: int) -> Variable:
        if power <= 0:
            one = self.constant(1, x.dtype, x.shape)
            return self._new("div", one, self._power(x, -power)) if power else one
        squares = [x]
        while len(squares) < power.bit_length():
            squares.append(self._new("mul", squares[-1], squares[-1]))
        factors = [square for bit, square in enumerate(squares) if power >> bit & 1]
        return functools.reduce(functools.partial(self._new, "mul"), factors)


def _is_a_choice_of_numbers(x: Variable) -> bool:
    cases = x.step.inputs[1:] if x.step and x.step.name == "select_n" else [x]
    return all(case.number is not None and case.shape == x.shape for case in cases)


def _made_by(x: Variable, name: str, result: Variable) -> bool:
    """Whether such a step computes x, and x is not then broadcast to the result."""
    return x.step is not None and x.step.name == name and x.size == result.size


def _fuse(step: Step, program: Program) -> Step | None:
    """Give a sum the product that only it uses, to round once. Return the step that it took."""
    if step.name not in ("add", "sub") or (result := step.outputs[0]).dtype.kind != "f":
        return None
    for side, x in enumerate(step.inputs):
        alone = program.uses[x] == 1 and x.varies == result.varies and "unfused" not in step.params
        if x.step and _made_by(x, "mul", result) and alone:
            step.name = "mul_add" if step.name == "add" else ("mul_sub", "sub_mul")[side]
            step.inputs = [*x.step.inputs, step.inputs[1 - side]]
            return x.step
    return None

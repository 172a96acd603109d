"""Lowers float arithmetic on images. Neighbouring operators, and the casts around them, become one stage."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from lanewise.plugin import DType, Node, Op, Pointwise, Value, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.elementwise.formulas import Term, as_link, terms_of
from lanewise_neon._kernels.views import ITEM_TYPES
from lanewise_neon._kernels.vision.operands import (
    broadcast,
    elements,
    is_whole_image,
    needs_images,
    single_pixels,
)
from lanewise_neon._kernels.vision.planes import Plane
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers
from lanewise_neon._native import ffi, lib

_FLOAT32 = np.dtype(np.float32)
_MAX_INPUTS: int = lib.MAX_STAGE_INPUTS
_MAX_STEPS: int = lib.MAX_EXPRESSION_STEPS
_PUSH = Term("push")  # Takes the next input.
_PUSH_BYTES = _PUSH._replace(formula="push_bytes", alpha=1.0, beta=-0.0)  # It also scales and shifts.
_PUSHES = {_PUSH.formula, _PUSH_BYTES.formula}


class _Expression(NamedTuple):
    """A program for the stack of `expression.c`. Each step is rounded, as in NumPy, so none is an FMA."""

    inputs: tuple[tuple[Plane, DType], ...]
    steps: tuple[Term, ...]

    @classmethod
    def of(cls, plane: Plane, dtype: DType) -> _Expression:
        return cls(((plane, dtype),), (_PUSH_BYTES if dtype == np.uint8 else _PUSH,))

    def then(self, term: Term, other: _Expression | None) -> _Expression:
        inputs, steps = (self.inputs + other.inputs, self.steps + other.steps) if other else self
        both = _in_one_pass(steps[-1], term)
        return _Expression(inputs, (*steps[:-1], both) if both else (*steps, term))

    @property
    def fits_a_stage(self) -> bool:
        return len(self.inputs) <= _MAX_INPUTS and len(self.steps) <= _MAX_STEPS


def _in_one_pass(step: Term, term: Term) -> Term | None:
    """A push of bytes can also multiply, add to the value before, and add a number, in that order."""
    if step.formula != _PUSH_BYTES.formula or step.beta != 0:
        return None
    if term.formula == "mul" and term.other is None and step == _PUSH_BYTES:
        return step._replace(alpha=term.alpha)
    sign = {"add": 1, "Sub": -1}.get(term.formula)
    if sign and term.other is None:
        return step._replace(beta=sign * term.alpha)
    return step._replace(other=term.other, alpha=sign * step.alpha) if sign and step.other is None else None


def _formula(node: Node[Op]) -> tuple[Value, list[Term]] | None:
    """The operand that a float operator starts from, and the terms that it applies to that."""
    if not is_a(node, Pointwise) or needs_images(node, None):
        return None
    if is_a(node, ops.Cast):
        return node.inputs[0], []
    images = (at for at, value in enumerate(node.inputs[:2]) if value and is_whole_image(value, node.output))
    first = next(images, 0)
    terms = terms_of(as_link(node, first), node.inputs) if node.inputs[first].dtype == _FLOAT32 else None
    return None if terms is None else (node.inputs[first], terms)


def _refuses(node: Node[Op], device: object) -> str | None:
    if is_a(node, ops.Cast):
        source, target = node.inputs[0].dtype, node.output.dtype
        # Floats hold a bool exactly, so that also passes through them on its way to a wide integer.
        if target.kind == "b" or not (target == _FLOAT32 or source.kind in "bf"):
            return "is no cast through floats"
    return None if _formula(node) else "has no float32 formula for images"


@lowers(Pointwise, refuses=_refuses, whole=single_pixels)
def float_arithmetic(node: Node[Op], builder: PipelineBuilder) -> Plane:
    return _stage(_expression(node, builder), node.output, node.output.dtype, builder)


def _expression(node: Node[Op], builder: PipelineBuilder) -> _Expression:
    def computed(part: _Expression) -> _Expression:
        is_input = part.steps in ((_PUSH,), (_PUSH_BYTES,))
        return part if is_input else _Expression.of(_stage(part, node.output, _FLOAT32, builder), _FLOAT32)

    formula = _formula(node)
    assert formula is not None
    first, terms = formula
    result = _operand(first, node.output, builder)
    for term in terms:
        other = None if term.other is None else _operand(node.inputs[term.other], node.output, builder)
        if not result.then(term, other).fits_a_stage:
            result, other = computed(result), other and computed(other)
        result = result.then(term, other)
    return result


def _operand(value: Value, result: Value, builder: PipelineBuilder) -> _Expression:
    """It takes in the operator that gives `value`, unless others read that too. A cast is cheap to repeat."""
    producer = builder.program.producers.get(value)
    if (
        producer
        and value.dtype == _FLOAT32
        and is_whole_image(value, result)
        and not _refuses(producer, None)
    ):
        is_conversion = is_a(producer, ops.Cast) and producer.inputs[0].dtype != _FLOAT32
        if is_conversion or builder.sole_producer(value):
            return _expression(producer, builder)
    return _Expression.of(broadcast(value, result, builder), value.dtype)


def _stage(expression: _Expression, like: Value, dtype: DType, builder: PipelineBuilder) -> Plane:
    def step(term: Term) -> dict[str, Any]:
        function = ffi.NULL if term.formula in _PUSHES else builder.device.function(f"formula_{term.formula}")
        return {
            "function": function,
            "is_binary": term.other is not None,
            "alpha": term.alpha,
            "beta": term.beta,
        }

    fields = {
        "inputs": [(ITEM_TYPES[each], each.itemsize) for _, each in expression.inputs],
        "output": (ITEM_TYPES[dtype], dtype.itemsize),
        "step_count": len(expression.steps),
        "steps": list(map(step, expression.steps)),
    }
    planes, cycles = [plane for plane, _ in expression.inputs], 0.15 * len(expression.steps)
    output, columns = Plane.like(like, dtype), elements(like)[1]
    return builder.add("expression", "expression_params", planes, output, columns, 1, cycles, **fields)

"""Gives a subgraph's inputs the types that its node's operands allow.

A loop's body is first typed as if its carried values kept all the sizes that they start with. Any size that
the body then changes is given up, and it is typed again.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from lanewise import _operators as ops
from lanewise._ir.graph import Program, is_a
from lanewise._ir.op import Op
from lanewise._ir.types import TensorType
from lanewise._ir.value import Value

Retype: TypeAlias = Callable[[Program, Sequence[TensorType], Sequence[Value]], Program]
"""Types a body again: its own inputs have these types, and the rest stand for these captured values."""

# Each attempt types all the loops inside the body too, so attempts multiply with depth.
_MAX_ATTEMPTS = _MAX_DEPTH = 3


def typed_body(op: Op, body: Program, operands: Sequence[Value], retype: Retype, depth: int) -> Program:
    """`depth` is the number of subgraphs around the node."""
    counters, carried, sliced = 0, 0, 0
    if is_a(op, ops.Loop):
        counters, carried = 2, op.carried
    elif is_a(op, ops.Scan):
        carried, sliced = op.carried, op.num_scan_inputs
    own, part = counters + carried + sliced, slice(counters, counters + carried)
    captured = operands[len(operands) - len(body.inputs) + own :]
    declared = [without_names(it.type) for it in body.inputs[:own]]
    assumed = list(declared)
    assumed[part] = map(_narrowed, declared[part], (it.type for it in operands[part]))
    for _ in range(_MAX_ATTEMPTS if depth < _MAX_DEPTH else 0):
        program = retype(body, assumed, captured)
        results = [it.type for it in program.outputs[1 if counters else 0 :]]
        widened = list(map(_widened, declared[part], assumed[part], results))
        if widened == assumed[part]:
            return program
        assumed[part] = widened
    return retype(body, declared, captured)


def without_names(type: TensorType) -> TensorType:
    shape = type.shape
    return TensorType(type.element, shape and tuple(it if isinstance(it, int) else None for it in shape))


def _narrowed(declared: TensorType, known: TensorType) -> TensorType:
    if declared.shape is None:
        return known
    if known.shape is None or len(known.shape) != len(declared.shape):
        return declared
    pairs = zip(declared.shape, known.shape, strict=True)
    return TensorType(declared.element, tuple(b if a is None else a for a, b in pairs))


def _widened(declared: TensorType, assumed: TensorType, result: TensorType) -> TensorType:
    """What is left of `assumed` after a turn that gives `result`."""
    if assumed.shape is None or result.shape is None or len(result.shape) != len(assumed.shape):
        return declared
    kept = tuple(a if a == b else None for a, b in zip(assumed.shape, result.shape, strict=True))
    return _narrowed(declared, TensorType(declared.element, kept))

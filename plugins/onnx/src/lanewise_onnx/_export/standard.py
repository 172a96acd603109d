"""Rewrites a program until each node is one of ONNX's, or only relabels its input."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise import UnsupportedError
from lanewise.plugin import (
    Builder,
    Composite,
    DType,
    Node,
    Op,
    Program,
    Rewriter,
    Rule,
    Value,
    is_a,
    rewrite,
    rule,
)
from lanewise.plugin import operators as ops
from lanewise_onnx._export import loops, quantized, spatial
from lanewise_onnx._export.dynamic import with_rounded_data
from lanewise_onnx._export.schemas import onnx_name, refusal, schema_of

_INT32, _INT64, _FLOAT32 = np.dtype(np.int32), np.dtype(np.int64), np.dtype(np.float32)
_WIDER_TYPES = (_INT32, _INT64, _FLOAT32, np.dtype(np.float64))
_HALF_FLOATS = ("float16", "bfloat16")
_CONVERSIONS = (ops.BitCast, ops.Cast, ops.QuantizeLinear, ops.DequantizeLinear)  # A cast would change these.


def in_standard_operators(program: Program, opsets: range) -> Program:
    """Each node is spelt in the first of `opsets` where it can be. The others are left as they are."""
    program = rewrite(program, _rules(opsets))
    program = loops.with_scalar_conditions(program)
    program = quantized.with_qdq_pairs(spatial.in_onnx_form(program))
    return program.map_bodies(lambda body: in_standard_operators(body, opsets))


def opset_needed(program: Program, opsets: range) -> int:
    """The first of `opsets` that spells every node. Raises `UnsupportedError` if none does."""
    needed = opsets[0]
    refused: dict[str, str] = {}  # One node for each operator.
    for node in program.walk():
        opset = _first_opset(node, opsets)
        if opset not in opsets:
            refused.setdefault(node.op.full_name, f"\n  {node}: {refusal(node, opsets[-1])}")
        else:
            needed = max(needed, opset)
    if refused:
        where = f"opset {needed} of ONNX" if len(opsets) == 1 else "ONNX"
        lines = "".join(refused.values())
        raise UnsupportedError(f"{where} cannot spell these nodes, and no `expand` of theirs helps:{lines}")
    return needed


def _first_opset(node: Node[Op], opsets: range) -> int:
    """The first that spells `node`, or else the one after the last."""
    return next((opset for opset in opsets if refusal(node, opset) is None), opsets.stop)


def _rules(opsets: range) -> list[Rule]:
    @rule(Op)
    def respell(node: Node[Op], graph: Rewriter) -> Sequence[Value] | None:
        if refusal(node, opsets[0]) is None:
            return None
        for spell in _with_other_indices, _expanded, _in_floats, _in_wider_type, _in_float32:
            builder = Builder(node.name)
            outputs = (spell(builder, node, opsets[0]) or ())[: len(node.outputs)]
            if [it.element for it in outputs] != [it.element for it in node.outputs]:
                continue
            spelt = rewrite(builder.program((), outputs), [respell])
            # A spelling that gains nothing is dropped, so that any error names the user's own operator.
            own = _first_opset(node, opsets)
            if is_a(node, Composite) or all(_first_opset(part, opsets) < own for part in spelt.nodes):
                for part in spelt.nodes:
                    graph.append(part)
                return spelt.outputs
        return None

    return [respell]


def _expanded(builder: Builder, node: Node[Op], opset: int) -> Sequence[Value] | None:
    """On quantised operands an expansion could round more than once, so it waits for `_in_floats`."""
    if quantized.computes_in_floats(node):
        return None
    return node.op.expand(builder, *with_rounded_data(builder, node))


def _in_floats(builder: Builder, node: Node[Op], opset: int) -> Sequence[Value] | None:
    return quantized.in_floats(builder, node)


def _with_other_indices(builder: Builder, node: Node[Op], opset: int) -> Sequence[Value] | None:
    """Our operators take indices and sizes in int32 or in int64, where ONNX's often take just one."""
    schema = schema_of(onnx_name(node.op), opset)
    if schema is None or node.op.bodies():
        return None
    inputs = list(node.inputs)
    for position, value in enumerate(node.inputs):
        if value and value.element in (_INT32, _INT64) and not schema.takes(position, value.dtype):
            other = _INT32 if value.dtype == _INT64 else _INT64
            if schema.takes(position, other):
                inputs[position] = _cast(builder, value, other)
    if inputs == list(node.inputs):
        return None
    elements = [it.element for it in node.outputs]
    return builder.add_all(node.op, inputs, count=len(elements), elements=elements)


def _in_wider_type(builder: Builder, node: Node[Op], opset: int) -> Sequence[Value] | None:
    """Casts around a node whose type ONNX's operator lacks, such as a MatMul of int8."""
    schema = schema_of(onnx_name(node.op), opset)
    if schema is None or is_a(node, *_CONVERSIONS) or node.op.bodies():
        return None
    inputs = list(node.inputs)
    for position, value in enumerate(node.inputs):
        if value and not schema.takes(position, value.real_dtype):
            wider = [it for it in _WIDER_TYPES if schema.takes(position, it) and _holds(it, value.dtype)]
            if not wider:
                return None
            inputs[position] = _cast(builder, value, wider[0])
    return None if inputs == list(node.inputs) else _with_results_cast_back(builder, node, inputs)


def _in_float32(builder: Builder, node: Node[Op], opset: int) -> Sequence[Value] | None:
    """Many operators expand only in float32, since each step of theirs would round a narrower float."""
    inputs = [_cast(builder, x, _FLOAT32) if x and x.dtype.name in _HALF_FLOATS else x for x in node.inputs]
    if inputs == list(node.inputs) or is_a(node, *_CONVERSIONS, Composite) or node.op.bodies():
        return None
    return _with_results_cast_back(builder, node, inputs)


def _with_results_cast_back(builder: Builder, node: Node[Op], inputs: Sequence[Value | None]) -> list[Value]:
    results = builder.add_all(node.op, inputs, count=len(node.outputs))
    return [_cast(builder, new, old.dtype) for new, old in zip(results, node.outputs, strict=True)]


def _holds(wide: DType, narrow: DType) -> bool:
    """NumPy alone would say that float64 holds every int64."""
    return wide.itemsize > narrow.itemsize and np.can_cast(narrow, wide)


def _cast(builder: Builder, x: Value, dtype: DType) -> Value:
    """Indices stay constants, since shapes depend on them. Weights stay as small as they are."""
    if x.dtype == dtype:
        return x
    is_indices = x.is_constant and x.element in (_INT32, _INT64)
    return Value.of(x.array().astype(dtype)) if is_indices else builder.add(ops.Cast(dtype), x)

"""Spells quantised types as QDQ pairs: a DequantizeLinear before each operand, a QuantizeLinear after."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise.plugin import (
    Builder,
    Composite,
    Node,
    Op,
    Program,
    Quantized,
    Rewriter,
    Value,
    is_a,
    rewrite,
    rule,
)
from lanewise.plugin import operators as ops

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
# These do not mean "dequantise, compute and quantise", or have no form on floats.
_ON_STORED_INTEGERS = (
    Composite, ops.Quantize, ops.Dequantize, ops.Reinterpret, ops.Checked, ops.QuantizedLookup,
    ops.IntegerAveragePool, ops.Dynamic,
)  # fmt: skip


def computes_in_floats(node: Node[Op]) -> bool:
    """Whether `node` has quantised operands, and stands for its operator on the real numbers."""
    if not any(value and value.quantization for value in (*node.inputs, *node.outputs)):
        return False
    return not (is_a(node, *_ON_STORED_INTEGERS) or node.op.bodies() or node.op.reads_only_shapes)


def in_floats(builder: Builder, node: Node[Op]) -> Sequence[Value] | None:
    """`node` between Dequantize and Quantize nodes."""
    if not computes_in_floats(node):
        return None
    inputs = [builder.add(ops.Dequantize(), x) if x and x.quantization else x for x in node.inputs]
    results = builder.add_all(node.op, inputs, count=len(node.outputs))
    return [
        builder.add(ops.Quantize(), new, element=old.element) if old.quantization else new
        for new, old in zip(results, node.outputs, strict=True)
    ]


def with_qdq_pairs(program: Program) -> Program:
    """Each reader gets a DequantizeLinear of its own, so that a compiler can fuse every node separately."""
    return rewrite(program, [_as_qdq], sweeps=1)


@rule(Op)
def _as_qdq(node: Node[Op], graph: Rewriter) -> Sequence[Value] | None:
    converts = is_a(node, ops.Quantize, ops.Dequantize)
    if not (converts or computes_in_floats(node)):
        return None
    inputs = [_dequantized(graph, x, x.quantization) if x and x.quantization else x for x in node.inputs]
    results = inputs if converts else graph.add_all(node.op, inputs, count=len(node.outputs))
    return [
        _quantized(graph, new, old.quantization) if old.quantization else new
        for new, old in zip(results, node.outputs, strict=True)
    ]


def _dequantized(builder: Builder, x: Value, element: Quantized) -> Value:
    stored = builder.add(ops.Reinterpret(x.dtype), x)
    is_bias = x.dtype == np.int32 and not np.any(element.zero_point)
    if x.dtype.itemsize <= 2 or is_bias:
        op = ops.DequantizeLinear() if element.axis is None else ops.DequantizeLinear(axis=element.axis)
        return builder.add(op, stored, *_parameters(element))
    # ONNX's takes no other type, such as the int64 of a 16-bit layer's bias.
    scale, zero_point = _broadcast_parameters(element, x)
    steps = builder.add(ops.Sub(), builder.add(ops.Cast(_FLOAT64), stored), zero_point)
    return builder.add(ops.Mul(), builder.add(ops.Cast(_FLOAT32), steps), scale)


def _quantized(builder: Builder, x: Value, element: Quantized) -> Value:
    if element.storage.itemsize <= 2:
        op = ops.QuantizeLinear() if element.axis is None else ops.QuantizeLinear(axis=element.axis)
        return builder.add(ops.Reinterpret(element), builder.add(op, x, *_parameters(element)))
    scale, zero_point = _broadcast_parameters(element, x)
    steps = builder.add(ops.Round(), builder.add(ops.Div(), x, scale))
    shifted = builder.add(ops.Add(), builder.add(ops.Cast(_FLOAT64), steps), zero_point)
    bounds = np.iinfo(element.storage)
    highest = np.nextafter(bounds.max + 1.0, 0)  # The largest int64 itself would round up, and overflow.
    bounded = builder.add(ops.Clip(), shifted, Value.of(bounds.min, _FLOAT64), Value.of(highest, _FLOAT64))
    return builder.add(ops.Reinterpret(element), builder.add(ops.Cast(element.storage), bounded))


def _parameters(element: Quantized) -> tuple[Value, Value]:
    scale = Value.of(element.scale, _FLOAT32, "scale")
    return scale, Value.of(element.zero_point, element.storage, "zero_point")


def _broadcast_parameters(element: Quantized, x: Value) -> tuple[Value, Value]:
    """The scale in float32 and the zero point in float64, shaped to broadcast along their axis of `x`."""
    shape = () if element.axis is None else (-1,) + (1,) * (x.rank - element.axis - 1)
    scale, zero_point = np.reshape(element.scale, shape), np.reshape(element.zero_point, shape)
    return Value.of(scale, _FLOAT32), Value.of(zero_point, _FLOAT64)

"""Spells a node in other types, where ONNX's operator or an expansion lacks its own."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise.plugin import Builder, Composite, DType, Node, Op, Value, is_a
from lanewise.plugin import operators as ops
from lanewise_onnx._export.schemas import onnx_name, schema_of

_INT32, _INT64, _FLOAT32 = np.dtype(np.int32), np.dtype(np.int64), np.dtype(np.float32)
_WIDER_TYPES = (_INT32, _INT64, _FLOAT32, np.dtype(np.float64))
_HALF_FLOATS = ("float16", "bfloat16")
# What these compute depends on their inputs' types, or they hold nodes that are typed already.
_NEVER_CAST = (
    ops.BitCast, ops.Cast, ops.QuantizeLinear, ops.DequantizeLinear, Composite, ops.If, ops.Loop, ops.Scan,
)  # fmt: skip


def with_other_indices(builder: Builder, node: Node[Op], opset: int) -> Sequence[Value] | None:
    """Our operators take indices and sizes in int32 or in int64, where ONNX's often take just one."""
    schema = schema_of(onnx_name(node.op), opset)
    if schema is None or is_a(node, *_NEVER_CAST):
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


def in_wider_type(builder: Builder, node: Node[Op], opset: int) -> Sequence[Value] | None:
    """For a type that ONNX's operator lacks, as its MatMul lacks int8."""
    schema = schema_of(onnx_name(node.op), opset)
    if schema is None:
        return None
    inputs = list(node.inputs)
    for position, value in enumerate(node.inputs):
        if value and not schema.takes(position, value.real_dtype):
            wider = [it for it in _WIDER_TYPES if schema.takes(position, it) and _holds(it, value.dtype)]
            if not wider:
                return None
            inputs[position] = _cast(builder, value, wider[0])
    return _with_results_cast_back(builder, node, inputs)


def in_float32(builder: Builder, node: Node[Op]) -> Sequence[Value] | None:
    """Many operators expand only in float32, since each step of theirs would round a narrower float."""
    inputs = [_cast(builder, x, _FLOAT32) if x and x.dtype.name in _HALF_FLOATS else x for x in node.inputs]
    return _with_results_cast_back(builder, node, inputs)


def _with_results_cast_back(
    builder: Builder, node: Node[Op], inputs: list[Value | None]
) -> Sequence[Value] | None:
    if inputs == list(node.inputs) or is_a(node, *_NEVER_CAST):
        return None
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

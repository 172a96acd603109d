"""Whether ONNX has a node's operator, attributes and types, by the schemas in the `onnx` package."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Collection, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from onnx import defs

from lanewise.plugin import DType, Node, Op, is_a
from lanewise.plugin import operators as ops
from lanewise_onnx._dtypes import type_name

OLDEST_OPSET = 18  # The first whose reductions take their axes as an input, as ours do.

_ATTRIBUTE_NAMES = {"trans_a": "transA", "trans_b": "transB"}
_NOT_ATTRIBUTES = {"channels_last", "carried"}  # Transposes stand for one, and a body's inputs for the other.


class Schema(NamedTuple):
    """What ONNX allows of one operator in one opset."""

    attributes: Mapping[str, defs.OpSchema.AttrType]
    inputs: list[Collection[str]]  # The types that each takes. The last entry stands for any further inputs.
    outputs: list[Collection[str]]
    min_inputs: int
    min_outputs: int

    def takes(self, position: int, dtype: DType) -> bool:
        return type_name(dtype) in self.inputs[min(position, len(self.inputs) - 1)]

    def gives(self, position: int, dtype: DType) -> bool:
        return type_name(dtype) in self.outputs[min(position, len(self.outputs) - 1)]


def onnx_name(op: Op) -> str:
    """A custom operator's full name has its domain, so it is never taken for a standard one."""
    return "BatchNormalization" if is_a(op, ops.TrainingBatchNormalization) else op.full_name


@cache
def schema_of(name: str, opset: int) -> Schema | None:
    if not defs.has(name, opset) or (found := defs.get_schema(name, opset)).deprecated:
        return None
    inputs: list[Collection[str]] = [it.types for it in found.inputs]
    attributes = {name: it.type for name, it in found.attributes.items()}
    outputs: list[Collection[str]] = [it.types for it in found.outputs]
    return Schema(attributes, inputs, outputs, found.min_input, found.min_output)


def attributes_of(node: Node[Op]) -> dict[str, object]:
    """The fields that differ from their defaults, which are ONNX's, by ONNX's names."""
    op = node.op
    if is_a(op, ops.ConstantOfShape):
        return {"value": np.full(1, op.value, op.dtype)}
    attributes: dict[str, object] = {}
    for field in dataclasses.fields(op):
        value = getattr(op, field.name)
        # A dtype equals None if it is float64, so the types are compared too.
        is_default = (value is None) == (field.default is None) and field.default == value
        if not is_default and field.name not in _NOT_ATTRIBUTES:
            attributes[_ATTRIBUTE_NAMES.get(field.name, field.name)] = value
    if is_a(op, ops.TrainingBatchNormalization):
        attributes["training_mode"] = 1
    if is_a(op, ops.STFT):  # Older releases of ONNX infer its shape with the wrong default.
        attributes["onesided"] = op.onesided
    if is_a(op, ops.Pool) and max(op.dilations, default=1) == 1:  # Older opsets lack the attribute.
        attributes.pop("dilations", None)
    if is_a(op, ops.Split) and node.input(1):
        attributes.pop("num_outputs", None)
    # These mean nothing for other types, for which ONNX Runtime refuses them.
    if is_a(op, ops.Cast, ops.QuantizeLinear) and not node.output.dtype.name.startswith("float8"):
        attributes.pop("saturate", None)
    if is_a(op, ops.Cast) and node.output.dtype.name != "float8_e8m0fnu":
        attributes.pop("round_mode", None)
    return attributes


def refusal(node: Node[Op], opset: int) -> str | None:
    """Why `opset` cannot spell `node` as one node, layout and quantisation aside."""
    if is_a(node, ops.Quantize, ops.Dequantize, ops.Reinterpret, ops.Checked):
        return None
    schema = schema_of(onnx_name(node.op), opset)
    if schema is None:
        return "ONNX has no such operator"
    for name in attributes_of(node):
        if name not in schema.attributes:
            return f"ONNX's operator has no attribute {name!r}"
    for position, value in enumerate(node.inputs[: own_inputs(node)]):
        if value and not schema.takes(position, value.real_dtype):
            return f"ONNX's operator does not take {value.real_dtype}"
    for position, value in enumerate(node.outputs):
        if not schema.gives(position, value.real_dtype):
            return f"ONNX's operator does not give {value.real_dtype}"
    first, feature = _first_opset_with(node)
    return f"ONNX's operator has no {feature}" if opset < first else None


def _first_opset_with(node: Node[Op]) -> tuple[float, str]:
    """What `node` asks for that no schema shows, and the opset that brought it, if any has."""
    op = node.op
    if is_a(op, ops.Pad):
        return {"wrap": 19, "symmetric": math.inf}.get(op.mode, 0), f"mode {op.mode!r}"
    if is_a(op, ops.Resize):
        mode = op.coordinate_transformation_mode
        return {"half_pixel_symmetric": 19, "tf_half_pixel_for_nn": math.inf}.get(mode, 0), f"mode {mode!r}"
    if is_a(op, ops.DFT):
        return 20, "axis among its inputs"
    if is_a(op, ops.GridSample):
        return 20, "modes 'linear' and 'cubic'"
    if is_a(op, ops.GroupNormalization):
        return 21, "scale for each channel"
    if (is_a(op, ops.LpPool) and op.p % 1) or (is_a(op, ops.GlobalLpPool) and op.p % 1):
        return math.inf, "fractional p"
    if is_a(op, ops.Pool) and op.ceil_mode and _may_drop_a_window(op):
        return 22, "rule for a last window that starts in the padding"
    if is_a(op, ops.Mod) and not op.fmod and node.output.real_dtype.kind not in "iu":
        return 28, "remainder of floats without fmod"
    if is_a(op, ops.Gemm) and node.inputs[0].type.shape is not None and node.inputs[0].rank != 2:
        return 29, "operands other than matrices"
    if is_a(op, ops.HammingWindow):
        return 29, "choice of alpha and beta"
    if is_a(op, ops.Scatter) and op.reduction == "mean":
        return 29, "reduction 'mean'"
    return 0, ""


def _may_drop_a_window(op: ops.Pool) -> bool:
    return any(axis.stride + axis.after > axis.extent for axis in op.window_axes(op.kernel_shape))


def own_inputs(node: Node[Op]) -> int:
    """How many of the node's inputs ONNX lists. The rest are captured by its bodies."""
    op = node.op
    if is_a(op, ops.If):
        return 1
    if is_a(op, ops.Loop):
        return 2 + op.carried
    if is_a(op, ops.Scan):
        return op.carried + op.num_scan_inputs
    return len(node.inputs)

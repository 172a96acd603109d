"""Reads each integer operator as Conv or MatMul on quantised types. Core does so for the QLinear ones."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lanewise.plugin import Array, Node, Op, Quantized, Value, is_a
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.byte_formats import is_bytes, needs_images, scale_of
from lanewise_neon._kernels.gemm.layout import column_axis


class Factors(NamedTuple):
    """The types of a GEMM's operands."""

    x: Quantized | None  # None if it is quantised as the model runs.
    w: Quantized
    integer_bias: Value | None = None

    def sum_scales(self) -> Array:
        return np.asarray(scale_of(self.x) * scale_of(self.w)) if self.x else scale_of(self.w)


def factors_of(node: Node[Op]) -> Factors:
    """For a node that `refuses` lets through."""
    x, w, third = node.inputs[0], node.inputs[1], node.input(2)
    if is_a(node.op, ops.ConvInteger, ops.MatMulInteger):
        x_zero, w_zero = (each.array().ravel() if each else np.zeros(1) for each in (third, node.input(3)))
        weights = Quantized.of(w.dtype, np.ones(w_zero.size), w_zero, column_axis(node))
        return Factors(Quantized.of(x.dtype, 1, x_zero), weights)
    assert w.quantization is not None
    return Factors(x.quantization, w.quantization, third if third and third.quantization else None)


def refuses(node: Node[Op], device: Device) -> str | None:
    op, (x, w) = node.op, node.inputs[:2]
    if x.type.shape is None or w.type.shape is None:
        return "needs to know its operands' ranks"
    if reason := needs_images(node) if isinstance(op, ops.Conv) else _refuses_matrices(op, w):
        return reason
    if is_a(op, ops.ConvInteger, ops.MatMulInteger):
        x_zero, w_zero = node.input(2), node.input(3)
        if not all(value.is_constant for value in (x_zero, w_zero) if value):
            return "needs constant zero points"
        is_simple = (not x_zero or x_zero.array().size == 1) and (not w_zero or w_zero.rank <= 1)
        return None if is_simple else "needs one zero point for the data, and one for each column at most"
    is_dynamic = is_a(op, ops.Dynamic)
    if not (is_dynamic or is_bytes(x.element)) or w.quantization is None or w.dtype.itemsize != 1:
        return f"needs 8-bit quantised factors, not {x.element} and {w.element}"
    axis, scales = w.quantization.axis, w.quantization.scale
    if axis is not None and (axis != column_axis(node) or w.shape[axis] != len(scales)):
        return "needs the weights' scales to go by output channel"
    if node.output.element != np.float32 and (is_dynamic or not is_bytes(node.output.element)):
        return f"cannot give {node.output.element}"
    return _refuses_bias(node, w.shape[column_axis(node)])


def _refuses_matrices(op: Op, w: Value) -> str | None:
    if is_a(op, ops.Gemm) and (op.trans_a or (op.alpha, op.beta) != (1, 1)):
        return "needs an alpha and a beta of 1, and no trans_a"
    return "needs a matrix on the right" if w.rank < 2 else None


def _refuses_bias(node: Node[Op], columns: object) -> str | None:
    bias = node.input(2)
    if bias is None:
        return None
    if bias.type.shape not in ((columns,), (1, columns)):
        return "needs a bias with an entry for each output channel"
    if bias.element == np.float32 == node.output.element:
        return None
    element = bias.quantization
    if element is None or bias.dtype != np.int32 or is_a(node.op, ops.Dynamic):
        return "needs an int32 bias"
    # Core's passes have brought a constant bias to the sums' scale.
    if bias.is_constant or (
        not np.any(element.zero_point) and np.allclose(element.scale, factors_of(node).sum_scales(), 1e-5, 0)
    ):
        return None
    return "needs a bias whose scale is the product of the factors' scales"

"""Reads each kind of integer product as one: a convolution of bytes with bytes."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from lanewise.plugin import Array, Node, Quantized, Value, WindowAxis, operators
from lanewise_neon._device import Device
from lanewise_neon._kernels.byte_formats import is_bytes, needs_images, scale_of, windows_of

_ON_PLAIN_INTEGERS = ("ConvInteger", "MatMulInteger")
_DYNAMIC = ("DynamicConv", "DynamicMatMul")


class Factors(NamedTuple):
    """The types of a product's operands."""

    x: Quantized | None  # None if it is quantised as the model runs.
    w: Quantized
    integer_bias: Value | None = None
    float_bias: Value | None = None

    def sum_scales(self) -> Array:
        return np.asarray(scale_of(self.x) * scale_of(self.w)) if self.x else scale_of(self.w)


def is_convolution(node: Node[Any]) -> bool:
    return isinstance(node.op, operators.Conv)


def _column_axis(node: Node[Any]) -> int:
    return 0 if is_convolution(node) or getattr(node.op, "trans_b", False) else node.inputs[1].rank - 1


def factors_of(node: Node[Any]) -> Factors:
    """For a node that `refuses` lets through."""
    x, w, third = node.inputs[0], node.inputs[1], node.input(2)
    if node.op.full_name in _ON_PLAIN_INTEGERS:
        x_zero, w_zero = (each.array().ravel() if each else np.zeros(1) for each in (third, node.input(3)))
        weights = Quantized.of(w.dtype, np.ones(w_zero.size), w_zero, _column_axis(node))
        return Factors(Quantized.of(x.dtype, 1, x_zero), weights)
    is_integer = third is not None and third.quantization is not None
    return Factors(x.quantization, w.quantization, *((third, None) if is_integer else (None, third)))


def refuses(node: Node[Any], device: Device) -> str | None:
    op, (x, w) = node.op, node.inputs[:2]
    if x.type.shape is None or w.type.shape is None:
        return "needs to know its operands' ranks"
    if reason := needs_images(node) if is_convolution(node) else _refuses_matrices(op, w):
        return reason
    if op.full_name in _ON_PLAIN_INTEGERS:
        x_zero, w_zero = node.input(2), node.input(3)
        if not all(value.is_constant for value in (x_zero, w_zero) if value):
            return "needs constant zero points"
        is_simple = (not x_zero or x_zero.array().size == 1) and (not w_zero or w_zero.rank <= 1)
        return None if is_simple else "needs one zero point for the data, and one for each column at most"
    is_dynamic = op.full_name in _DYNAMIC
    if not (is_dynamic or is_bytes(x.element)) or w.quantization is None or w.dtype.itemsize != 1:
        return f"needs 8-bit quantised factors, not {x.element} and {w.element}"
    axis, scales = w.quantization.axis, w.quantization.scale
    if axis is not None and (axis != _column_axis(node) or w.shape[axis] != len(scales)):
        return "needs the weights' scales to go by output channel"
    if node.output.element != np.float32 and (is_dynamic or not is_bytes(node.output.element)):
        return f"cannot give {node.output.element}"
    return _refuses_bias(node, w.shape[_column_axis(node)])


def _refuses_matrices(op: Any, w: Value) -> str | None:
    if op.full_name == "Gemm" and (op.trans_a or (op.alpha, op.beta) != (1, 1)):
        return "needs an alpha and a beta of 1, and no trans_a"
    return "needs a matrix on the right" if w.rank < 2 else None


def _refuses_bias(node: Node[Any], columns: object) -> str | None:
    bias = node.input(2)
    if bias is None:
        return None
    if bias.type.shape not in ((columns,), (1, columns)):
        return "needs a bias with an entry for each output channel"
    if bias.element == np.float32 == node.output.element:
        return None
    element = bias.quantization
    if element is None or bias.dtype != np.int32 or node.op.full_name in _DYNAMIC:
        return "needs an int32 bias"
    # Core's passes have brought a constant bias to the sums' scale.
    if bias.is_constant or (
        not np.any(element.zero_point) and np.allclose(element.scale, factors_of(node).sum_scales(), 1e-5, 0)
    ):
        return None
    return "needs a bias whose scale is the product of the factors' scales"


class Layout(NamedTuple):
    """A product's sizes. A matrix is an image one pixel wide."""

    images: int
    down: WindowAxis
    across: WindowAxis
    channels: int
    columns: int  # In all groups.
    groups: int = 1
    matrices: int = 1  # Of weights.
    pairs: list[int] | None = None  # Which image and which matrix each result is of, if there are several.

    @property
    def image_pixels(self) -> int:
        return self.down.output * self.across.output


def layout_of(node: Node[Any]) -> Layout:
    x, w = node.inputs[:2]
    channels, columns = x.sizes[-1], w.sizes[_column_axis(node)]
    rows, groups = math.prod(x.sizes[:-1]), 1
    if is_convolution(node):
        (down, across), groups = windows_of(node.op.geometry(x, w)), node.op.group
        if any(axis[:6] != WindowAxis(axis.input, axis.input)[:6] for axis in (down, across)):
            return Layout(x.sizes[0], down, across, channels, columns, groups)
    elif math.prod(w.sizes[:-2]) != 1:
        rows, batches = x.sizes[-2] if x.rank > 1 else 1, (x.sizes[:-2], w.sizes[:-2])
        indices = np.broadcast_arrays(*(np.arange(math.prod(batch)).reshape(batch) for batch in batches))
        pairs = np.stack(indices, -1).ravel().tolist()
        window = WindowAxis(rows, rows)
        return Layout(
            len(pairs) // 2, window, WindowAxis(1, 1), channels, columns, 1, math.prod(batches[1]), pairs
        )
    return Layout(1, WindowAxis(rows, rows), WindowAxis(1, 1), channels, columns, groups)


def by_column(node: Node[Any], weights: Array) -> Array:
    """One matrix of weights as `(columns, channels, taps)`."""
    if is_convolution(node):
        return weights.reshape(*weights.shape[:2], math.prod(weights.shape[2:]))
    matrix = weights.reshape(weights.shape[-2:])
    return (matrix if _column_axis(node) == 0 else matrix.T)[:, :, None]


def dense_weight_strides(node: Node[Any]) -> tuple[int, ...]:
    """The strides of a matrix, a column, a channel and a tap in weights that are an input."""
    sizes = node.inputs[1].sizes
    if _column_axis(node) == 0:
        return 0, math.prod(sizes[1:]), math.prod(sizes[2:]), 1
    return math.prod(sizes[-2:]), 1, sizes[-1], 0

"""Gives the operators on images ONNX's layout, and the attributes that its readers expect."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import numpy as np

from lanewise.plugin import (
    Node,
    Op,
    Program,
    Rewriter,
    Spatial,
    Value,
    choose_layouts,
    is_a,
    rewrite,
    rule,
)
from lanewise.plugin import operators as ops
from lanewise_onnx._export.quantized import in_floats


def in_onnx_form(program: Program) -> Program:
    """Transposes between two layers cancel, so most programs keep only one at each end."""
    if any(is_a(node, Spatial) and node.op.channels_last for node in program.nodes):
        program = choose_layouts(rewrite(program, [_without_channel_scales]), lambda node: False)
        program = rewrite(program, [_move_constant])
    return rewrite(program, [_explicit_window, _pad_every_axis, _resize_every_axis], sweeps=1)


@rule(ops.Transpose, ops.Unsqueeze)
def _move_constant(node: Node[Op], graph: Rewriter) -> Value | None:
    """A bias or a slope that is broadcast along the channels has to follow them."""
    op, x, y = node.op, node.inputs[0], node.output
    if not (x.is_constant and x.element == y.element and y.type.is_concrete):
        return None
    if is_a(op, ops.Transpose):
        return Value.derived(y.type, lambda array: array.transpose(op.permutation(x.rank)), [x])
    return Value.derived(y.type, lambda array: array.reshape(y.sizes), [x])


@rule(Spatial)
def _without_channel_scales(node: Node[Spatial], graph: Rewriter) -> Sequence[Value] | None:
    """An image with a scale for each channel can be transposed only as floats."""
    elements = node.inputs[0].quantization, node.output.quantization
    return in_floats(graph, node) if any(it and it.axis is not None for it in elements) else None


@rule(ops.Sliding)
def _explicit_window(node: Node[ops.Sliding], graph: Rewriter) -> Sequence[Value] | None:
    op = node.op
    if is_a(op, ops.Conv, ops.ConvTranspose) and node.inputs[1].type.is_concrete:
        op = dataclasses.replace(op, kernel_shape=node.inputs[1].sizes[2:])
    if op.auto_pad != "NOTSET":
        op = dataclasses.replace(op, pads=())  # We ignore them then, and ONNX forbids them.
    if op.kernel_shape and _is_padding_disputed(op, node.inputs[0]):
        op = _with_stated_pads(op, node.inputs[0])
    return None if op == node.op else _in_place_of(node, graph, op, node.inputs)


def _is_padding_disputed(op: ops.Sliding, x: Value) -> bool:
    """Runtimes refuse "SAME" with dilations, and disagree where a window is shorter than its stride."""
    if is_a(op, ops.ConvTranspose) and op.output_shape:  # ONNX infers no shape for a result that is smaller.
        pairs = zip(op.output_shape, x.shape[2:], strict=True)
        return any(isinstance(size, int) and result < size for result, size in pairs)
    if not op.auto_pad.startswith("SAME"):
        return False
    axes = op.window_axes(op.kernel_shape)
    is_longer = is_a(op, ops.ConvTranspose) and any(op.output_padding)
    return is_longer or any(axis.dilation > 1 or axis.extent < axis.stride for axis in axes)


def _with_stated_pads(op: ops.Sliding, x: Value) -> ops.Sliding:
    """`op` stays as it is where its padding depends on an open size."""
    before, after = [], []
    for index, (axis, size) in enumerate(zip(op.window_axes(op.kernel_shape), x.shape[2:], strict=True)):
        if not isinstance(size, int):
            depends = op.output_shape if is_a(op, ops.ConvTranspose) else min(axis.stride, axis.extent) > 1
            if depends:
                return op
            size = 1
        _, first, last = op.place(index, axis, size)
        before.append(first)
        after.append(last)
    op = dataclasses.replace(op, auto_pad="NOTSET", pads=(*before, *(max(it, 0) for it in after)))
    if is_a(op, ops.ConvTranspose):  # Its result may go on beyond the last window.
        return dataclasses.replace(op, output_shape=(), output_padding=tuple(max(-it, 0) for it in after))
    return op


@rule(ops.Pad)
def _pad_every_axis(node: Node[ops.Pad], graph: Rewriter) -> Sequence[Value] | None:
    """Few compilers read a list of axes."""
    if node.input(3) is None:
        return None
    pads = Value.of(np.transpose(node.op.widths(*node.inputs)).ravel(), np.int64)
    return _in_place_of(node, graph, node.op, [node.inputs[0], pads, node.inputs[2]])


@rule(ops.Resize)
def _resize_every_axis(node: Node[ops.Resize], graph: Rewriter) -> Sequence[Value] | None:
    """Few compilers read a list of axes, and ONNX Runtime's optimiser misreads one."""
    op, x, scales, sizes = node.op, node.inputs[0], node.input(2), node.input(3)
    is_cropped = op.coordinate_transformation_mode == "tf_crop_and_resize"
    if not op.axes or is_cropped or op.keep_aspect_ratio_policy != "stretch":
        return None
    axes, every_axis = op.resized_axes(x.rank), dataclasses.replace(op, axes=())
    if sizes is None or sizes.shape == (0,):
        factors = np.ones(x.rank, np.float32)
        factors[list(axes)] = node.inputs[2].array()
        return _in_place_of(node, graph, every_axis, [x, None, Value.of(factors)])
    if node.output.type.is_concrete:
        return _in_place_of(node, graph, every_axis, [x, None, None, Value.of(node.output.sizes, np.int64)])
    if scales and scales.shape != (0,):  # Either may turn out to be empty.
        return None
    picks = [x.rank + axes.index(axis) if axis in axes else axis for axis in range(x.rank)]
    old_and_new = graph.add(ops.Concat(0), graph.add(ops.Shape(), x), sizes)
    all_sizes = graph.add(ops.Gather(), old_and_new, Value.of(picks, np.int64))
    return _in_place_of(node, graph, every_axis, [x, None, None, all_sizes])


def _in_place_of(node: Node[Op], graph: Rewriter, op: Op, inputs: Sequence[Value | None]) -> Sequence[Value]:
    elements = [value.element for value in node.outputs]
    return graph.add_all(op, inputs, count=len(elements), elements=elements)

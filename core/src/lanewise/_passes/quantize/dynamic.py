"""DynamicQuantizeLinear, an integer GEMM, its scales and its bias become a DynamicMatMul or a DynamicConv."""

from __future__ import annotations

from lanewise import _operators as ops
from lanewise._ir.graph import Node, is_a
from lanewise._ir.op import Op
from lanewise._ir.value import Value
from lanewise._operators.checks import FLOAT32
from lanewise._operators.integer import recast
from lanewise._passes.quantize.gemm import output_channel_axis
from lanewise._passes.quantize.operands import described_type, reinterpreted
from lanewise._passes.rules import Decline, Replacement, Rewriter, either_order, if_shared, rule


def _per_channel(gemm: Node[Op], constant: Value) -> Value | None:
    """`constant` as a vector, if it is broadcast along nothing but the GEMM's output channels."""
    if not constant.is_constant or constant.element != FLOAT32 or constant.rank > gemm.output.rank:
        return None
    shape, size = gemm.output.shape, constant.array().size
    axis = -1 if output_channel_axis(gemm.op) == -1 else 1 - len(shape)
    fits = size == 1 or (constant.rank >= -axis and constant.sizes[axis] == size == shape[axis])
    return Value.of(constant.array().ravel()) if fits else None


@rule(ops.Mul)
def fuse_dynamic_gemm(node: Node[Op], graph: Rewriter) -> Replacement:
    for sums, scales in either_order(node):
        cast, scaling = graph.producer(sums, ops.Cast), graph.producer(scales, ops.Mul)
        if cast is None:
            continue
        plain_sums, bias = _without_bias(graph, cast.inputs[0], scales)
        gemm = graph.producer(plain_sums, ops.MatMulInteger, ops.ConvInteger)
        source = graph.producer(gemm.inputs[0] if gemm else None, ops.DynamicQuantizeLinear)
        if not (gemm and source and scaling) or gemm.input(2) is not source.outputs[2]:
            continue
        if shared := if_shared(graph, sums) or if_shared(graph, plain_sums):
            return shared
        for x_scale, w_scale in either_order(scaling):
            if x_scale is source.outputs[1] and (vector := _per_channel(gemm, w_scale)):
                y = _dynamic(graph, source.inputs[0], gemm, vector)
                return graph.add(ops.Add(), y, bias, name=node.name) if isinstance(y, Value) and bias else y
        return Decline("the weights' scale is not a float32 constant, single or for each output channel")
    return None


def _without_bias(graph: Rewriter, sums: Value, scales: Value) -> tuple[Value, Value | None]:
    """Older quantisers add `floor(bias / scales)` to the sums. Adding `bias` afterwards is within a step."""
    addition = graph.sole_producer(sums, ops.Add)
    if addition is None or scales.type.shape not in ((), (1,)):
        return sums, None
    for plain, addend in either_order(addition):
        reshape = graph.producer(addend, ops.Reshape)
        cast = graph.producer(reshape.inputs[0] if reshape else addend, ops.Cast)
        floor = graph.producer(cast.inputs[0] if cast else None, ops.Floor)
        division = graph.producer(floor.inputs[0] if floor else None, ops.Div)
        bias, divisor = division.inputs if division else (None, None)
        if bias and bias.is_constant and divisor is scales and addend.type.is_concrete:
            return plain, Value.of(bias.array().reshape(addend.sizes))
    return sums, None


def _dynamic(graph: Rewriter, x: Value, gemm: Node[Op], scales: Value) -> Value | Decline:
    w, is_conv = gemm.inputs[1], is_a(gemm, ops.ConvInteger)
    element = described_type(w, scales, gemm.input(3), 0 if is_conv else 1)
    if isinstance(element, Decline):
        return element
    if not (is_conv or w.rank == 2):
        return Decline("the weights are not one matrix")
    op = recast(gemm.op, ops.DynamicConv) if is_conv else ops.DynamicMatMul()
    return graph.add(op, x, reinterpreted(graph, w, element), name=gemm.name)


@rule(ops.Add)
def absorb_dynamic_bias(node: Node[Op], graph: Rewriter) -> Replacement:
    for result, addend in either_order(node):
        gemm = graph.producer(result, ops.DynamicMatMul, ops.DynamicConv)
        if gemm is None or gemm.input(2) or node.output.quantization:
            continue
        bias = _per_channel(gemm, addend)
        if bias is not None and bias.sizes != (1,):
            return if_shared(graph, result) or graph.add(gemm.op, *gemm.inputs, bias, name=gemm.name)
    return None


RULES = (fuse_dynamic_gemm, absorb_dynamic_bias)

"""Lets a network's first convolution read a channels-first image, which saves transposing it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lanewise.plugin import Decline, Node, Op, Program, Rewriter, Shape, Value, rewrite, rule
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.conv.algorithms import create_planar
from lanewise_neon._kernels.elementwise.chain import fuses_chain
from lanewise_neon._registry import implements, needs_float32

_MAX_PLANES = 4  # More are better served by a blocked transpose.


class PlanarConv(ops.Conv, domain="neon", register=False):
    """A channels-first Conv whose result is channels-last."""

    def infer_shapes(self, x: Value, weights: Value, bias: Value | None = None) -> Sequence[Shape]:
        batch, channels, *spatial = super().infer_shapes(x, weights, bias)[0]
        return [(batch, *spatial, channels)]

    def parts(self) -> Sequence[Op]:
        return [ops.Conv(**vars(self))]


implements(PlanarConv, fuses=fuses_chain)(create_planar)


def use_planar_conv(program: Program, device: Device) -> Program:
    @rule(ops.Conv)
    def read_planes(node: Node[ops.Conv], graph: Rewriter) -> Value | Decline | None:
        """A convolution copies its input to pad it, and can interleave the planes as it does."""
        transpose, weights = graph.sole_producer(node.inputs[0], ops.Transpose), node.inputs[1]
        if transpose is None or not weights.type.is_concrete:
            return None
        if tuple(transpose.op.permutation(weights.rank)) != (0, *range(2, weights.rank), 1):
            return None
        if needs_float32(node, device) or node.op.group != 1 or weights.sizes[1] > _MAX_PLANES:
            return Decline(f"it needs float32, one group and at most {_MAX_PLANES} input channels")
        fields: dict[str, Any] = {**vars(node.op), "channels_last": False}
        return graph.add(PlanarConv(**fields), transpose.inputs[0], *node.inputs[1:])

    return rewrite(program, [read_planes], sweeps=1)

"""Rewrites around float convolutions that save a pass over a large image."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from lanewise.plugin import Node, Op, Program, Rewriter, Shape, Value, rewrite, rule
from lanewise_neon._device import Device
from lanewise_neon._registry import needs_float32

_MOST_PLANES = 4  # More are better served by a blocked transpose.


@dataclass(frozen=True)
class PlanarConv(Op, domain="neon", register=False):
    """A convolution from a channels-first image to a channels-last one."""

    conv: Any  # The channels-first Conv.

    is_heavy = True

    def infer_shapes(self, *inputs: Value | None) -> Sequence[Shape]:
        batch, channels, *spatial = self.conv.infer_shapes(*inputs)[0]
        return [(batch, *spatial, channels)]

    def geometry(self, *inputs: Value | None) -> Any:
        return self.conv.geometry(*inputs)

    @property
    def group(self) -> int:
        return 1

    def flops(self, node: Node[Any]) -> int:
        return int(self.conv.flops(node))

    def parts(self) -> Sequence[Op]:
        return [self.conv]


def optimize(program: Program, device: Device) -> Program:
    @rule("Conv")
    def read_planes(node: Node[Any], graph: Rewriter) -> Value | None:
        """A first layer copies its input to pad it, and can interleave the colours as it does."""
        transpose, weights = graph.sole_producer(node.inputs[0], "Transpose"), node.inputs[1]
        if (
            transpose is None
            or needs_float32(node, device)
            or node.op.group != 1
            or not weights.type.is_concrete
        ):
            return None
        is_to_last = tuple(transpose.op.permutation(weights.rank)) == (0, *range(2, weights.rank), 1)
        if not is_to_last or weights.sizes[1] > _MOST_PLANES:
            return None
        return graph.add(
            PlanarConv(replace(node.op, channels_last=False)), transpose.inputs[0], *node.inputs[1:]
        )

    return rewrite(program, [read_planes], sweeps=1)

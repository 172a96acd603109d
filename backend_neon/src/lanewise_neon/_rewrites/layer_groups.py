"""Groups layers with large images between them into one node, which runs in strips."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from lanewise.plugin import (
    Builder,
    Decline,
    Fused,
    Node,
    Op,
    Program,
    Rewriter,
    Subgraph,
    Value,
    anchor_of,
    hint,
    is_a,
    rewrite,
    rule,
)
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.conv.layer_strips import LayerStrips, create_layer_strips
from lanewise_neon._kernels.conv.winograd import is_winograd_shaped
from lanewise_neon._registry import implements
from lanewise_neon._rewrites.planar_conv import PlanarConv

_LAYERS = (ops.Conv, PlanarConv, ops.MaxPool, ops.AveragePool)
_MAX_GROUP_LAYERS = 32  # Before shapes are known.
_MAX_KERNEL_LAYERS = 8  # Each adds to the halo that threads compute twice.
_MAX_DILATION = 3


class LayerGroup(Subgraph, domain="neon", register=False):
    """Layers that each read the one before. It is cut into smaller groups once shapes are known."""

    cache_bytes: int

    is_heavy = True

    def expand(self, builder: Builder, *inputs: Value | None) -> Sequence[Value]:
        """The groups that suit these shapes; or, where the whole does and yet has no kernel, each layer."""
        inner = self.inner(inputs)
        groups = _cut(inner.nodes, self.cache_bytes)
        for group in groups if len(groups) > 1 else [[node] for node in inner.nodes]:
            builder.append(_joined(group, self.cache_bytes) if len(group) > 1 else group[0])
        return inner.outputs


@implements(LayerGroup, refuses=lambda node, device: None)
def create(node: Node[LayerGroup], device: Device) -> LayerStrips | None:
    groups = _cut(node.op.inner(node.inputs).nodes, node.op.cache_bytes)
    return create_layer_strips(node, groups[0], device) if len(groups) == 1 else None


def _joined(nodes: Sequence[Node[Op]], cache_bytes: int) -> Node[LayerGroup]:
    return LayerGroup.wrap(nodes, nodes[-1].outputs, nodes[0].name, cache_bytes=cache_bytes)


def _cut(nodes: Sequence[Node[Op]], cache_bytes: int) -> list[Sequence[Node[Op]]]:
    """Cut concrete layers where an image fits the cache, or where a group's weights and lines would not."""
    cuts = [len(nodes)]
    held_bytes = _weight_bytes(nodes[-1])
    for at in reversed(range(1, len(nodes))):
        before, image = nodes[at - 1], nodes[at - 1].output
        reader: Node[ops.Conv | ops.Pool] = anchor_of(nodes[at])
        lines = reader.op.geometry(*reader.inputs).kernel[0] + 1
        held_bytes += _weight_bytes(before) + lines * hint(math.prod(image.sizes[2:])) * image.dtype.itemsize
        is_full = held_bytes > cache_bytes * 3 // 4 or cuts[-1] - at == _MAX_KERNEL_LAYERS
        if is_full or _fits(image, cache_bytes):
            cuts.append(at)
            held_bytes = _weight_bytes(before)
    return [nodes[start:end] for start, end in itertools.pairwise([0, *reversed(cuts)])]


def _weight_bytes(node: Node[Op]) -> int:
    weights = anchor_of(node).input(1)
    return weights.type.size_bytes if weights else 0


def _fits(image: Value, cache_bytes: int) -> bool:
    """Whether one image of the batch is known to stay in cache anyway."""
    sizes = [dim for dim in image.shape[1:] if isinstance(dim, int)]
    return len(sizes) == 3 and hint(math.prod(sizes)) * image.dtype.itemsize <= cache_bytes // 2


def _is_layer(node: Node[Op]) -> bool:
    is_image = len(node.outputs) == 1 and len(node.output.type.shape or ()) == 4
    return is_image and is_a(anchor_of(node), LayerGroup, *_LAYERS)


def _has_tall_dilation(node: Node[Op]) -> bool:
    op = anchor_of(node).op
    return isinstance(op, ops.Sliding) and max(op.dilations[:1], default=1) > _MAX_DILATION


def group_layers(program: Program, device: Device) -> Program:
    @rule(Fused, ops.Conv, ops.MaxPool, ops.AveragePool)
    def join_strips(node: Node[Op], graph: Rewriter) -> Value | Decline | None:
        before = graph.sole_producer(node.inputs[0])
        if not (before and _is_layer(before) and _is_layer(node)) or is_a(anchor_of(node), PlanarConv):
            return None
        if _fits(before.output, device.level2_bytes):
            return Decline("its input fits the cache whole")
        if is_winograd_shaped(anchor_of(before)) or is_winograd_shaped(anchor_of(node)):
            return Decline("it or the layer before may use Winograd's algorithm, which needs whole images")
        if _has_tall_dilation(before) or _has_tall_dilation(node):
            return Decline("it or the layer before would read far more lines than a strip has")
        earlier = before.op.body.nodes if isinstance(before.op, LayerGroup) else [before]
        if len(earlier) == _MAX_GROUP_LAYERS:
            return None
        last = Node(node.op, node.inputs, [Value(node.output.type)], node.name)
        return graph.append(_joined([*earlier, last], device.level2_bytes))[0]

    return rewrite(program, [join_strips], sweeps=1) if device.runs_strips else program

"""Groups layers with large images between them, so that they run a few lines at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from lanewise.plugin import (
    Builder,
    Element,
    Node,
    Op,
    Program,
    Rewriter,
    Shape,
    Value,
    anchor_of,
    rewrite,
    rule,
)
from lanewise_neon._device import Device
from lanewise_neon._kernels.conv.winograd import is_winograd_shaped
from lanewise_neon._native import lib

_LAYERS = ("Conv", "neon.PlanarConv", "MaxPool", "AveragePool")
_LONGEST_RUN = 32  # Of layers in one node, which is cut further once shapes are known.


class Layer(NamedTuple):
    op: Op
    name: str
    others: int  # How many inputs it has besides its first.
    element: Element


@dataclass(frozen=True)
class Strips(Op, domain="neon", register=False):
    """`layers` in turn. The inputs are the first layer's image, and then each layer's other inputs."""

    layers: tuple[Layer, ...]
    cache_bytes: int

    is_heavy = True

    @classmethod
    def join(cls, builder: Builder, nodes: Sequence[Node[Any]], cache_bytes: int) -> Value:
        """Add one node that stands for `nodes`, each of which reads the one before."""
        if len(nodes) == 1:
            return builder.append(nodes[0])[0]
        layers = tuple(Layer(it.op, it.name, len(it.inputs) - 1, it.output.element) for it in nodes)
        inputs = [nodes[0].inputs[0], *(value for node in nodes for value in node.inputs[1:])]
        return builder.append(Node(cls(layers, cache_bytes), inputs, nodes[-1].outputs, nodes[0].name))[0]

    def nodes(self, inputs: Sequence[Value | None]) -> list[Node[Any]]:
        builder, image, at = Builder(), inputs[0], 1
        for op, name, others, element in self.layers:
            image = builder.add(op, image, *inputs[at : at + others], element=element, name=name)
            at += others
        return builder.nodes

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        return [self.layers[-1].element]

    def infer_shapes(self, *inputs: Value | None) -> Sequence[Shape | None]:
        return [self.nodes(inputs)[-1].output.type.shape]

    def expand(self, builder: Builder, *inputs: Value | None) -> Sequence[Value]:
        """The runs that suit these shapes; or, where the whole does and yet has no kernel, each layer."""
        nodes = self.nodes(inputs)
        runs = list(worthwhile_runs(nodes, self.cache_bytes))
        for run in runs if len(runs) > 1 else [[node] for node in nodes]:
            self.join(builder, run, self.cache_bytes)
        return nodes[-1].outputs

    def flops(self, node: Node[Any]) -> int:
        return sum(each.op.flops(each) for each in self.nodes(node.inputs))

    def parts(self) -> Sequence[Op]:
        return [part for layer in self.layers for part in layer.op.parts()]


def worthwhile_runs(nodes: Sequence[Node[Any]], cache_bytes: int) -> Iterator[list[Node[Any]]]:
    """Cut a chain of concrete nodes where an image fits the cache, or where a run's needs would not."""
    ends = [len(nodes)]
    held_bytes = _weight_bytes(nodes[-1])
    for at in reversed(range(1, len(nodes))):
        before, image = nodes[at - 1], nodes[at - 1].output
        reader = anchor_of(nodes[at])
        rows = reader.op.geometry(*reader.inputs).kernel
        held_bytes += _weight_bytes(before) + math.prod(image.sizes[2:]) * image.dtype.itemsize * (
            rows[0] + 1
        )
        is_full = held_bytes > cache_bytes * 3 // 4 or ends[-1] - at == lib.MOST_STRIP_STAGES
        if is_full or _fits(image, cache_bytes):
            ends.append(at)
            held_bytes = _weight_bytes(before)
    for start, end in zip([0, *ends[:0:-1]], ends[::-1], strict=True):
        yield list(nodes[start:end])


def _weight_bytes(node: Node[Any]) -> int:
    weights = anchor_of(node).input(1)
    return weights.type.size_bytes if weights else 0


def _fits(image: Value, cache_bytes: int) -> bool:
    """Whether one image of the batch is known to stay in cache anyway."""
    sizes = [dim for dim in image.shape[1:] if isinstance(dim, int)]
    return len(sizes) == 3 and math.prod(sizes) * image.dtype.itemsize <= cache_bytes // 2


def _is_layer(node: Node[Any]) -> bool:
    anchor = anchor_of(node)
    is_image = len(node.outputs) == 1 and len(node.output.type.shape or ()) == 4
    return isinstance(node.op, Strips) or (
        anchor.op.full_name in _LAYERS and is_image and not is_winograd_shaped(anchor)
    )


def optimize(program: Program, device: Device) -> Program:
    if not device.runs_strips:
        return program

    @rule("Fused", *_LAYERS)
    def extend(node: Node[Any], graph: Rewriter) -> Value | None:
        before = graph.sole_producer(node.inputs[0])
        if (
            before is None
            or not (_is_layer(before) and _is_layer(node))
            or anchor_of(node).op.full_name == "neon.PlanarConv"
        ):
            return None
        earlier = before.op.nodes(before.inputs) if isinstance(before.op, Strips) else [before]
        if _fits(before.output, device.level2_bytes) or len(earlier) == _LONGEST_RUN:
            return None
        last = Node(node.op, node.inputs, [Value(node.output.type)], node.name)
        return Strips.join(graph, [*earlier, last], device.level2_bytes)

    return rewrite(program, [extend], sweeps=1)

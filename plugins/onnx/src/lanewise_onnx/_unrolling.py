"""Loops over the items of sequence inputs. The items may differ in shape, so each turn gets its own nodes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise import UnsupportedError
from lanewise.plugin import Value
from lanewise_onnx._proto import GraphProto
from lanewise_onnx._scope import Item
from lanewise_onnx._site import Site


def inline(site: Site, graph: GraphProto, arguments: Sequence[Item]) -> list[Item]:
    """Add the nodes of `graph` in place of the node at `site`."""
    inner = site.scope.inner(site.scope.builder, {}, caller=site.name)
    for name in graph.captures:
        inner.bind(name, site.scope.item(name))
    for info, argument in zip(graph.inputs, arguments, strict=True):
        inner.bind(info.name, argument)
    return inner.run_items(graph)


def sequence_map(site: Site) -> Sequence[Value]:
    graph, inputs = site.take("body", GraphProto), list(map(site.scope.item, site.node.inputs))
    if not isinstance(inputs[0], tuple) or not all(isinstance(it, tuple | Value) for it in inputs):
        raise UnsupportedError("the lengths of its sequences must be fixed")
    columns = [it if isinstance(it, tuple) else (it,) * len(inputs[0]) for it in inputs]
    turns = [inline(site, graph, arguments) for arguments in zip(*columns, strict=True)]
    results = [[turn[at] for turn in turns] for at in range(len(graph.outputs))]
    if not all(isinstance(it, Value) for items in results for it in items):
        raise UnsupportedError("its body must give tensors")
    return site.give([tuple(it for it in items if isinstance(it, Value)) for items in results])


def can_unroll(site: Site, graph: GraphProto) -> bool:
    """Whether a Loop uses sequences, stacks no results, and is sure to make a known number of turns."""
    count, condition = site.input(0), site.input(1)
    if not (site.scope.importing.lengths and any(map(site.scope.is_sequence, site.node.reads))):
        return False
    if not (count and count.is_constant) or len(graph.outputs) != len(graph.inputs) - 1:
        return False
    given, returned = graph.inputs[1].name, graph.outputs[0].name
    copies = [
        node.outputs[0] for node in graph.nodes if (node.title, [*node.inputs]) == ("Identity", [given])
    ]
    return condition is None or (
        condition.is_constant and all(condition.ints()) and returned in (given, *copies)
    )


def unroll(site: Site, graph: GraphProto) -> Sequence[Value]:
    carried, (count,) = list(map(site.scope.item, site.node.inputs[2:])), site.required(0).ints()
    site.scope.importing.count_nodes(max(count, 0))
    for turn in range(count):
        _, *carried = inline(site, graph, [Value.of(turn, np.int64), Value.of(True), *carried])
    return site.give(carried)

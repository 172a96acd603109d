"""`Subgraph` as a backend that runs whole groups of nodes would use it."""

import numpy as np
import pytest
from core_compilers import Compiler
from core_graphs import assert_agrees, randoms

import lanewise as lw
from lanewise import ops
from lanewise.plugin import Builder, Subgraph, TensorType, Value, operators


class Group(Subgraph, domain="test", register=False):
    unit: int


def floats(*shape):
    return Value(TensorType(np.dtype(np.float32), shape))


def grouped():
    builder, x, weights = Builder(), floats("n", 4), Value.of(np.ones((4, 4), np.float32))
    y = builder.add(operators.Add(), builder.add(operators.MatMul(), x, weights), x)
    mask = builder.add(operators.Less(), y, x)
    return Group.wrap(builder.nodes, [y, mask], "group", unit=3), x, weights


def test_its_inputs_are_what_its_nodes_read_from_outside_each_once():
    node, x, weights = grouped()
    assert (node.inputs, node.name, node.op.unit) == ((x, weights), "group", 3)
    assert [op.name for op in node.op.parts()] == ["MatMul", "Add", "Less"]


def test_types_cost_and_expansion_follow_other_inputs():
    node, _, weights = grouped()
    builder, inputs = Builder(), [floats(5, 4), weights]
    outputs = builder.add_all(node.op, inputs)
    assert [value.type for value in outputs] == [(np.float32, (5, 4)), (np.bool_, (5, 4))]
    assert node.op.flops(builder.nodes[0]) == 2 * 5 * 4 * 4 + 20 + 20
    expansion = Builder()
    assert node.op.expand(expansion, *inputs) == [each.output for each in expansion.nodes[1:]]


@pytest.mark.parametrize("form", ["subgraph", "opaque"])
@pytest.mark.parametrize("backends", [["npu"], ["npu", "neon"]])
def test_its_shapes_may_follow_from_sizes_and_from_the_contents_of_an_input(install, form, backends):
    npu = install(Compiler(takes=None if len(backends) == 1 else ["Relu"], form=form))
    graph = lw.Graph()
    x, target = graph.input("x", ("rows", "columns"), "float32"), graph.input("target", (2,), "int64")
    turned = ops.relu(ops.reshape(ops.relu(x), ops.shape(x)[::-1]))
    graph.output("y", ops.sin(ops.relu(ops.reshape(turned, target))))
    model = lw.compile(graph, backends=backends)
    for shape, wanted in ((2, 6), (3, 4)), ((2, 6), (4, 3)), ((3, 4), (6, 2)):
        assert_agrees(model, graph, randoms(*shape), np.int64(wanted))
    assert len(npu.ran) == 3

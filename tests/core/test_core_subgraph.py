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


@pytest.mark.parametrize("form", ["subgraph", "opaque"])
@pytest.mark.parametrize("room", [1e9, 4])
def test_its_shapes_may_follow_from_fractions_in_an_input(install, form, room):
    npu = install(Compiler(takes=["Resize", "Relu"], form=form, room=room))
    graph = lw.Graph()
    x, scales = graph.input("x", (1, 2, "height", 4), "float32"), graph.input("scales", (4,), "float32")
    graph.output("y", ops.sin(ops.relu(ops.resize(ops.sin(x), scales=scales, mode="linear"))))
    model = lw.compile(graph, backends=["npu", "neon"])
    for scale in 2, 1.5, 1.6:  # The last two give the same shape, but other values.
        assert_agrees(model, graph, randoms(1, 2, 4, 4), np.float32([1, 1, scale, scale]))
    assert npu.compiles == 3 and len(npu.ran) == (0 if room == 4 else 3)


@pytest.mark.parametrize("form", ["subgraph", "opaque"])
def test_in_a_branch_its_shapes_may_follow_from_what_a_kernel_has_computed(install, form):
    def tail(x, start):
        return ops.relu(ops.slice(x, start, np.int64([9])))

    npu = install(Compiler(takes=["Slice", "Relu"], form=form))
    graph = lw.Graph()
    x, cuts = graph.input("x", (6,), "float32"), graph.input("cuts", (), "bool")
    start = ops.arg_max(x)
    graph.output("y", *ops.if_(cuts, x, start, then_branch=tail, else_branch=lambda x, _: -x))
    model = lw.compile(graph, backends=["npu", "neon"])
    for peak in 1, 4:
        assert_agrees(model, graph, np.eye(6, dtype=np.float32)[peak], np.array(True))
    assert npu.compiles == len(npu.ran) == 2

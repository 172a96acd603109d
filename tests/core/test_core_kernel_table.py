"""Choosing by an operator's class and traits."""

import numpy as np

from lanewise.plugin import (
    Builder,
    KernelTable,
    Pointwise,
    TensorType,
    Value,
    fuse_epilogues,
    is_a,
    operators,
)

X = Value(TensorType(np.dtype("float32"), (4,)))


def program_of(*ops):
    builder, y = Builder(), X
    for op in ops:
        y = builder.add(op, y)
    return builder.program([X], [y])


def node_of(op):
    return program_of(op).nodes[0]


class NotQuiteRelu(operators.Relu, register=False):
    pass


def test_a_subclass_of_a_built_in_operator_has_its_traits_but_is_another_operator():
    assert is_a(NotQuiteRelu(), Pointwise) and is_a(node_of(NotQuiteRelu()), operators.Tanh, NotQuiteRelu)
    assert not is_a(NotQuiteRelu(), operators.Relu) and not is_a(operators.DynamicConv(), operators.Conv)
    assert not is_a(None, Pointwise)


def test_an_operators_own_kernel_goes_before_a_traits_and_then_priority_decides():
    table = KernelTable()

    @table.implements(Pointwise, priority=9)
    def any_formula(): ...

    @table.implements(operators.Relu)
    def a_plain_relu(): ...

    @table.implements(operators.Relu, priority=1, refuses=lambda node, device: device)
    def wide_relu(): ...

    assert table.kernels_for(operators.Relu) == [wide_relu, a_plain_relu, any_formula]
    assert table.find(node_of(operators.Relu())) is wide_relu
    assert table.find(node_of(operators.Relu()), "too narrow") is a_plain_relu
    assert table.find(node_of(NotQuiteRelu())) is any_formula
    assert table.refusal(node_of(operators.Softmax())) == "has no kernel for Softmax"


def test_a_fused_node_needs_a_kernel_that_fuses():
    table = KernelTable(refuses=lambda node, device: None if is_a(node, operators.Relu) else "no anchor")
    (fused,) = fuse_epilogues(program_of(operators.Relu(), operators.Tanh()), lambda node: True).nodes

    @table.implements(operators.Relu)
    def alone(): ...

    assert table.refusal(fused) == "cannot fuse what follows it"

    @table.implements(operators.Relu, fuses=lambda node, device: len(node.op.chain) == 1)
    def with_chain(): ...

    assert table.find(fused) is with_chain


def test_kernels_of_one_name_are_told_apart_by_priority_and_otherwise_replace_each_other():
    table = KernelTable()
    for label, priority in ("stale", 0), ("wide", 1), ("plain", 0):
        table.implements(operators.Relu, priority=priority)(lambda label=label: label)
    assert [kernel() for kernel in table.kernels_for(operators.Relu)] == ["wide", "plain"]

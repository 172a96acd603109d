"""Small examples of each operator, from the kit's recipes, and the means to run them on `ref`."""

import os
from typing import NamedTuple

import numpy as np

from lanewise._ir.registry import BUILT_IN
from lanewise.plugin import Builder, Node, Value, operators
from lanewise.testing._cases import draw_node, first_operand
from lanewise.testing._draw import FLOAT32, Draw
from lanewise_ref import lanewise_create_kernel

ROUNDS = int(os.environ.get("LANEWISE_OPS_ROUNDS", "24"))
_DRAWS_FOR_EACH_ROUND = 400  # Some operators take one type in twenty, and one rank in five.


def family_of(definition):
    """The family of an operator, or of its reference function or recipe, is its module."""
    return definition.__module__.rpartition(".")[2]


def operators_of(family):
    return [op_type for _, op_type in sorted(BUILT_IN.items()) if family_of(op_type) == family]


class _SmallDraw(Draw):
    """Sums this short hardly depend on their order, so results can be compared closely."""

    SIZES = (1, 1, 2, 3, 4, 5, 6, 8, 9)
    MAX_ELEMENTS = 300

    def element(self):
        if self.flag(0.6):
            return FLOAT32
        return self.quantized("int8") if self.flag(0.1) else np.dtype(self.one_of(*"?bBhiIqqed"))


class Example(NamedTuple):
    draw: Draw
    node: Node
    inputs: list  # The node's, all as constants.

    def __str__(self):
        shown = (x and (x.array().tolist() if x.array().size < 7 else str(x.type)) for x in self.inputs)
        return f"{self.node.op} on {list(shown)}"


def check_examples(op_type, check, rounds=ROUNDS):
    """Call `check` on so many channels-first examples. One for which it returns False does not count."""
    for seed in range(rounds * _DRAWS_FOR_EACH_ROUND):
        draw = _SmallDraw(f"{op_type.name} {seed}", channels_last=False)
        if node := draw_node(draw, op_type, first_operand(draw, op_type)):
            example = Example(draw, node, [x and Value.of(draw.arrays[x], x.element) for x in node.inputs])
            try:
                rounds -= check(example) is not False
            except Exception as error:
                error.add_note(str(example))
                raise
            if not rounds:
                return
    raise AssertionError(f"the recipe of {op_type.name} gives too few examples that suit this test")


def _real_results(builder, outputs):
    """Quantised outputs are dequantised, as an expansion is free to give them in another type."""
    outputs, known = [builder.add(operators.Dequantize(), y) if y.quantization else y for y in outputs], {}

    def read(value):
        return value and (known[value] if value in known else value.array())

    for node in builder.nodes:
        results = lanewise_create_kernel(node).compute(list(map(read, node.inputs)))
        for value, result in zip(node.outputs, results, strict=True):
            assert result.ndim == value.rank, node
            assert all(dim in (None, size) for dim, size in zip(value.shape, result.shape, strict=True)), node
            known[value] = result
    return list(map(read, outputs))


def run(op, inputs):
    """Every output, given constants. Each is checked against the shape that the operator's rule gives."""
    builder = Builder()
    return _real_results(builder, builder.add_all(op, inputs))


def run_expansion(op, inputs):
    """As `run`, or None if the operator does not expand on these inputs."""
    builder = Builder()
    outputs = op.expand(builder, *inputs)
    return outputs and _real_results(builder, outputs)


def assert_same(actual, expected, tolerance=2e-5):
    """Integers are equal. Floats are within `tolerance`, which covers the order of a short float32 sum."""
    assert len(actual) == len(expected)
    for ours, theirs in zip(actual, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if ours.dtype.kind in "iub":
            np.testing.assert_array_equal(ours, theirs)
        else:
            np.testing.assert_allclose(ours.astype(float), theirs.astype(float), tolerance, tolerance)

import numpy as np
from ops_harness import assert_same, run, run_expansion
from ops_properties import expansion_gives_the_same, properties_of
from tests.differential.onnx_judge import run_operator

from lanewise.plugin import Value
from lanewise.plugin import operators as ops

TestProperties = properties_of("movement", {expansion_gives_the_same: [ops.Pad]})


def test_an_empty_axis_splits_into_empty_parts():
    op, inputs = ops.Split(axis=-2), [Value.of(np.zeros((2, 0, 3), np.float32)), Value.of([0, 0])]
    assert_same(run(op, inputs), run_operator(op, inputs))


def test_symmetric_padding_expands_to_the_same():
    x = np.arange(24).reshape(2, 3, 4)
    inputs = [Value.of(x), Value.of([1, 0, 7, 5]), None, Value.of([-2, 0])]
    expected = np.pad(x, [(0, 5), (1, 7), (0, 0)], "symmetric")
    assert_same(run_expansion(ops.Pad("symmetric"), inputs), [expected])

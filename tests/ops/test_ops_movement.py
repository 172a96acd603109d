import numpy as np
from ops_harness import assert_same, run
from ops_properties import properties_of
from tests.differential.onnx_judge import run_operator

from lanewise.plugin import Value
from lanewise.plugin import operators as ops

TestProperties = properties_of("movement")


def test_an_empty_axis_splits_into_empty_parts():
    op, inputs = ops.Split(axis=-2), [Value.of(np.zeros((2, 0, 3), np.float32)), Value.of([0, 0])]
    assert_same(run(op, inputs), run_operator(op, inputs))

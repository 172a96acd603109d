import numpy as np
import pytest
from ops_harness import run
from ops_properties import properties_of
from tests.differential.onnx_judge import run_operator

from lanewise.plugin import Value
from lanewise.plugin import operators as ops

TestProperties = properties_of("indexing")


@pytest.mark.parametrize(
    ("op", "indices"), [(ops.ScatterElements(), [2, 0, -1, 0]), (ops.ScatterND(), [[2], [0], [-1], [0]])]
)
def test_of_several_updates_to_one_element_the_last_wins(op, indices):
    inputs = [Value.of([9, 9, 9], np.float32), Value.of(indices), Value.of([1, 2, 3, 4], np.float32)]
    assert run(op, inputs)[0].tolist() == run_operator(op, inputs)[0].tolist() == [4, 9, 3]

import numpy as np
import pytest
from ops_harness import run, run_expansion
from ops_properties import expansion_gives_the_same, properties_of

from lanewise.plugin import Value
from lanewise.plugin import operators as ops

ARITHMETIC = [ops.Add, ops.Sub, ops.Mul]  # These expand only for a float `dtype`, which the test below gives.

TestProperties = properties_of("elementwise", exceptions={expansion_gives_the_same: ARITHMETIC})


@pytest.mark.parametrize("op_type", ARITHMETIC)
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_arithmetic_into_a_float_type_expands_to_the_same(op_type, dtype):
    op = op_type(dtype=np.dtype(dtype))
    inputs = [Value.of([1, 2049, -300], np.int16), Value.of([0.1, 1.0004, 7], np.float32)]
    np.testing.assert_array_equal(run_expansion(op, inputs), run(op, inputs), strict=True)

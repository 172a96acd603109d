import numpy as np
import pytest
from ops_harness import run, run_expansion
from ops_properties import expansion_gives_the_same, properties_of

from lanewise.plugin import Value
from lanewise.plugin import operators as ops

ARITHMETIC = [ops.Add, ops.Sub, ops.Mul]

# Their recipes seldom draw what they expand for, so the tests below do.
TestProperties = properties_of("elementwise", exceptions={expansion_gives_the_same: [*ARITHMETIC, ops.Mod]})


@pytest.mark.parametrize("op_type", ARITHMETIC)
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_arithmetic_into_a_float_type_expands_to_the_same(op_type, dtype):
    op = op_type(dtype=np.dtype(dtype))
    inputs = [Value.of([1, 2049, -300], np.int16), Value.of([0.1, 1.0004, 7], np.float32)]
    np.testing.assert_array_equal(run_expansion(op, inputs), run(op, inputs), strict=True)


@pytest.mark.parametrize("op_type", ARITHMETIC)
@pytest.mark.parametrize("overflow", ["wrap", "saturate"])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32"])
def test_arithmetic_into_an_integer_type_expands_to_the_same(op_type, overflow, dtype):
    op = op_type(overflow, np.dtype(dtype))
    inputs = [
        Value.of([[0], [3], [200], [255]], np.uint8),
        Value.of([-(2**31), -300, 90, 2**31 - 1], np.int32),
    ]
    np.testing.assert_array_equal(run_expansion(op, inputs), run(op, inputs), strict=True)


def test_the_remainder_of_floats_expands_to_the_same():
    inputs = [
        Value.of([[-7.5], [-6], [0], [1e-30], [7.5]], np.float32),
        Value.of([-3, 2, -1e-29], np.float32),
    ]
    np.testing.assert_array_equal(run_expansion(ops.Mod(), inputs), run(ops.Mod(), inputs), strict=True)


@pytest.mark.parametrize("op", [ops.Expm1(), ops.Log1p()], ids=repr)
def test_expansions_keep_the_digits_of_small_numbers(op):
    x = [Value.of([-np.inf, -2, -1, -3e-7, 0, 1e-20, 1e-5, 0.3, 80, 1e30, np.inf], np.float32)]
    np.testing.assert_allclose(run_expansion(op, x), run(op, x), rtol=1e-6)

"""How close to the reference's a result must be."""

from __future__ import annotations

from typing import Literal

import numpy as np

from lanewise import _operators as ops
from lanewise._errors import InputError
from lanewise._ir.graph import Node, is_a
from lanewise._ir.op import Op
from lanewise._ir.record import Record
from lanewise._ir.types import Array
from lanewise._ir.value import Value

# Relative to each element, and to the tensor's largest. Any order of summation, and Winograd, stays within.
_FLOAT_ERRORS = {"float16": (1e-2, 1e-2), "float32": (1e-3, 1e-4), "float64": (1e-9, 1e-10)}
_EXACT_WHEN_QUANTIZED = (ops.Conv, ops.MatMul, ops.Gemm, ops.Quantize)  # Exact sums, and one rounding rule.


def may_round_differently(node: Node[Op], output: Value) -> bool:
    """Whether an integer result is a rounded float, which may fall either side of a step."""
    if output.quantization is None:
        return is_a(node.op, ops.QuantizeLinear, ops.DynamicQuantizeLinear) and output.dtype.kind in "iu"
    is_exact = is_a(node.op, *_EXACT_WHEN_QUANTIZED) or node.op.moves_data
    return not (is_exact and all(value.quantization for value in node.present_inputs[:2]))


class Tolerance(Record):
    """What a backend states about its arithmetic, in the arguments of `conformance_tests`."""

    steps: int = 0
    precision: Literal["float32", "float16"] = "float32"

    def __post_init__(self) -> None:
        if type(self.steps) is not int or self.steps < 0:
            raise InputError(f"steps must be a whole number of 0 or more, not {self.steps!r}")
        if self.precision not in ("float32", "float16"):
            raise InputError(f"precision must be 'float32' or 'float16', not {self.precision!r}")

    def assert_agrees(self, node: Node[Op], output: Value, actual: Array, expected: Array) -> None:
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), (
            f"it gave {actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
        )
        if expected.dtype.kind == "f":
            computed_in = self.precision if expected.dtype == np.float32 else expected.dtype.name
            relative, overall = _FLOAT_ERRORS[computed_in]
            largest = max(float(np.abs(expected[np.isfinite(expected)]).max(initial=0)), 0.1)
            np.testing.assert_allclose(actual, expected, relative, overall * largest)
        elif steps := self._steps(node, output):
            np.testing.assert_allclose(actual.astype(np.int64), expected.astype(np.int64), rtol=0, atol=steps)
        else:
            np.testing.assert_array_equal(actual, expected)

    def _steps(self, node: Node[Op], output: Value) -> int:
        if may_round_differently(node, output):
            return max(self.steps, 1)
        return self.steps if output.quantization else 0

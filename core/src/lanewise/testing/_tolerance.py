"""How close to the reference's a result must be."""

from __future__ import annotations

from collections.abc import Iterable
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
_NOISE = {"float16": 2e-3, "float32": 2e-4}  # A trial allows about five times its noise.
_MAX_IN_FLOAT16 = 1e4  # The largest is 65504, and sums on the way need some room.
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

    @property
    def is_float16(self) -> bool:
        return self.precision == "float16"

    @property
    def noise(self) -> float:
        """The relative error that a trial adds to each float32 result."""
        return _NOISE[self.precision]

    def can_hold(self, arrays: Iterable[Array]) -> bool:
        """Whether the precision has the range for these."""
        floats = (array for array in arrays if array.dtype == np.float32)
        return not self.is_float16 or all(_largest(array) < _MAX_IN_FLOAT16 for array in floats)

    def assert_agrees(
        self, node: Node[Op], output: Value, actual: Array, expected: Array, at_least: float = 0
    ) -> None:
        """`at_least` is the error to allow in any case, for the rounding of the nodes before this one."""
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), (
            f"it gave {actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
        )
        if actual.tobytes() == expected.tobytes():
            return
        if expected.dtype.kind == "f":
            computed_in = self.precision if expected.dtype == np.float32 else expected.dtype.name
            relative, overall = _FLOAT_ERRORS[computed_in]
            absolute = max(overall * max(_largest(expected), 0.1), at_least)
            np.testing.assert_allclose(actual, expected, relative, absolute)
        elif steps := max(self._steps(node, output), at_least):
            np.testing.assert_allclose(actual.astype(np.int64), expected.astype(np.int64), rtol=0, atol=steps)
        else:
            np.testing.assert_array_equal(actual, expected)

    def _steps(self, node: Node[Op], output: Value) -> int:
        if may_round_differently(node, output):
            return max(self.steps, 1)
        return self.steps if output.quantization else 0


def _largest(array: Array) -> float:
    return float(np.abs(array[np.isfinite(array)]).max(initial=0))

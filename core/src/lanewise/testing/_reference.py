"""The oracle, and how close to it a result must be."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from lanewise import _backends
from lanewise import _operators as ops
from lanewise._api.hookspecs import Settings
from lanewise._errors import BackendError, Error
from lanewise._ir.graph import Network, Node, Program, is_a
from lanewise._ir.infer import make_node
from lanewise._ir.op import Op
from lanewise._ir.types import Array, TensorInfo
from lanewise._ir.value import Value

# Relative to each element, and to the tensor's largest. Any order of summation, and Winograd, stays within.
_TOLERANCES = {"float16": (1e-2, 1e-2), "float32": (1e-3, 1e-4), "float64": (1e-9, 1e-10)}
_EXACT_WHEN_QUANTIZED = (ops.Conv, ops.MatMul, ops.Gemm, ops.Quantize)  # Exact sums, and one rounding rule.


@cache
def reference() -> _backends.Backend:
    _, found = _backends.select(None, Settings(), {})
    if found is None:
        raise BackendError("the kit compares with the reference backend; install lanewise-ref")
    return found


def evaluate(node: Node[Op], arrays: Mapping[Value, Array]) -> Sequence[Array]:
    """The reference backend's outputs for one node, with no pass or plan in between."""
    compute = reference().evaluator(node)
    assert compute is not None, f"the reference backend cannot run {node}"
    return compute([value and (value.array() if value.constant else arrays[value]) for value in node.inputs])


def network_of(program: Program) -> Network:
    """`program`, with its inputs called x0, x1, ... and its outputs y0, y1, ..."""
    for index, value in enumerate(program.inputs):
        value.name = f"x{index}"
    outputs = (TensorInfo.of(f"y{index}", value.type) for index, value in enumerate(program.outputs))
    return Network(program, tuple(outputs))


def may_round_differently(node: Node[Op], output: Value) -> bool:
    """Whether an integer result is a rounded float, which may fall either side of a step."""
    if output.quantization is None:
        return is_a(node.op, ops.QuantizeLinear, ops.DynamicQuantizeLinear) and output.dtype.kind in "iu"
    is_exact = is_a(node.op, *_EXACT_WHEN_QUANTIZED) or node.op.moves_data
    return not (is_exact and all(value.quantization for value in node.present_inputs[:2]))


def assert_agrees(node: Node[Op], output: Value, actual: Array, expected: Array) -> None:
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), (
        f"it gave {actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
    )
    if expected.dtype.kind == "f":
        relative, overall = _TOLERANCES[expected.dtype.name]
        largest = max(float(np.abs(expected[np.isfinite(expected)]).max(initial=0)), 0.1)
        np.testing.assert_allclose(actual, expected, relative, overall * largest)
    elif may_round_differently(node, output):
        np.testing.assert_allclose(actual.astype(np.int64), expected.astype(np.int64), rtol=0, atol=1)
    else:
        np.testing.assert_array_equal(actual, expected)


def defaults(op: Op) -> dict[str, Any]:
    """The default of each attribute that has one."""
    return {
        it.name: it.default
        for it in dataclasses.fields(op)
        if it.init and it.default is not dataclasses.MISSING
    }


def attribute_matters(node: Node[Op], name: str, arrays: Mapping[Value, Array]) -> bool:
    """Whether a kernel that took the attribute `name` to be at its default would get `node` wrong."""
    default = defaults(node.op)[name]
    if getattr(node.op, name) == default:
        return False
    expected = evaluate(node, arrays)
    elements = [value.element for value in node.outputs] if node.outputs[0].quantization else None
    try:
        op = dataclasses.replace(node.op, **{name: default})
        results = evaluate(make_node(op, node.inputs, count=len(expected), elements=elements), arrays)
        for output, actual, wanted in zip(node.outputs, results, expected, strict=True):
            assert_agrees(node, output, actual, wanted)
    except (AssertionError, Error, ValueError):
        return True
    return False

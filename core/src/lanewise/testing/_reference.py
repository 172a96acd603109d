"""The oracle."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from lanewise import _backends
from lanewise._api.hookspecs import Settings
from lanewise._errors import BackendError, Error
from lanewise._ir.graph import Network, Node, Program
from lanewise._ir.infer import make_node
from lanewise._ir.op import Op
from lanewise._ir.types import Array, TensorInfo
from lanewise._ir.value import Value
from lanewise.testing._tolerance import Tolerance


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
            Tolerance().assert_agrees(node, output, actual, wanted)
    except (AssertionError, Error, ValueError):
        return True
    return False

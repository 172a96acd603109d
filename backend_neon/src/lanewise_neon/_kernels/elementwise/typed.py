"""Casts, comparisons, logic, selection and integer arithmetic, each worked in float32 or in int64."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lanewise.plugin import Call, DType, Needs, Node, Operand, Pointwise
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.views import any_gaps, column_split, row_view, view_of_axes
from lanewise_neon._link import Linker, NativeKernel, Step, ceil_div
from lanewise_neon._native import lib
from lanewise_neon._registry import implements

_NAMES = "bool int8 uint8 int16 uint16 int32 uint32 int64 float16 float32 float64"
ITEM_TYPES: dict[Any, int] = {np.dtype(name): getattr(lib, f"ITEM_{name.upper()}") for name in _NAMES.split()}

_ON_EITHER = {
    "Equal": "equal",
    "Less": "less",
    "LessOrEqual": "less_or_equal",
    "Greater": "greater",
    "GreaterOrEqual": "greater_or_equal",
    "Where": "where",
}
_ON_FLOATS = _ON_EITHER | {"IsNaN": "is_nan"}
_LOWER_CASED = "And Or Xor Not Add Sub Mul Div Mod Neg Abs Sign Relu Min Max Clip"
_BITWISE = {"BitwiseAnd": "and", "BitwiseOr": "or", "BitwiseXor": "xor", "BitwiseNot": "invert"}
_ON_INTS = _ON_EITHER | _BITWISE | {name: name.lower() for name in _LOWER_CASED.split()}


def _works_in_floats(node: Node[Any]) -> bool:
    source, target = node.present_inputs[-1].dtype, node.output.dtype
    if node.op.full_name != "Cast":
        return bool(source.kind == "f")
    return (source.kind == "f" and target.kind in "fb") or (target.kind == "f" and target.itemsize < 8)


def _refuses(node: Node[Any], device: Device) -> str | None:
    op, source, target = node.op, node.present_inputs[-1].dtype, node.output.dtype
    for value in (*node.present_inputs, node.output):
        if value.element not in ITEM_TYPES:
            return f"has no kernel for {op.name} of {value.element}"
    if op.full_name == "Cast":
        # The others would be rounded twice, or pass through a type that cannot hold them.
        is_exact = target == "float32" if source == "float64" else source != "float16" or target.kind in "fb"
        return (
            None
            if is_exact or (source == "float64" and target.kind in "iu")
            else f"cannot cast {source} to {target}"
        )
    if source == "float64" or op.full_name not in (_ON_FLOATS if _works_in_floats(node) else _ON_INTS):
        return f"has no kernel for {op.name} of {source}"
    if op.full_name in ("Min", "Max") and len(node.inputs) != 2:
        return "takes two operands at a time"
    if op.full_name in ("Add", "Sub", "Mul") and (
        op.overflow != "wrap" or "f" in (target.kind, node.inputs[0].dtype.kind)
    ):
        return "has integer arithmetic that wraps, and no other"
    return None


@implements(Pointwise, refuses=_refuses)
class Typed(NativeKernel):
    def __init__(self, node: Node[Any], device: Device) -> None:
        self._node, self._in_floats = node, _works_in_floats(node)
        op = node.op
        self._function = (
            None if op.full_name == "Cast" else (_ON_FLOATS if self._in_floats else _ON_INTS)[op.full_name]
        )
        if op.full_name == "Mod" and op.fmod:
            self._function = "fmod"
        self.name = f"{self._function or 'cast'}_{node.present_inputs[-1].dtype}"

    def configure(self) -> Needs:
        present = [at for at, value in enumerate(self._node.inputs) if value]
        return Needs(in_place=present, gaps=any_gaps(*self._node.present_inputs, self._node.output))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        y, device = call.outputs[0], linker.device
        sizes = y.type.sizes
        split = column_split(sizes, [y, *filter(None, call.inputs)])

        def typed(place: dict[str, Any], dtype: DType) -> dict[str, Any]:
            return {"place": place, "type": ITEM_TYPES[dtype], "item_bytes": dtype.itemsize}

        def planned(operand: Operand) -> dict[str, Any]:
            return typed(row_view(linker, operand, sizes, split), operand.type.dtype)

        def fixed(number: int) -> dict[str, Any]:
            array = np.array([number], np.int64)
            return typed(view_of_axes(linker, linker.array(array), [], 0), array.dtype)

        inputs = [operand and planned(operand) for operand in call.inputs]
        if self._function == "clip":
            _, low, high = [*inputs, None, None][:3]
            inputs[1:] = low or fixed(-(2**63)), high or fixed(2**63 - 1)
        rows, cols = math.prod(sizes[:split]), math.prod(sizes[split:])
        fields = {"inputs": inputs, "input_count": len(inputs), "y": planned(y), "in_floats": self._in_floats}
        if self._function:
            fields["function"] = device.function(f"{'float' if self._in_floats else 'int'}_{self._function}")
        params = linker.params("typed_params", cols=cols, **fields)
        return [
            Step("typed", params, rows * ceil_div(cols, device.constant("typed_strip")), rows * cols // 2)
        ]


def _range_refusal(node: Node[Any], device: Device) -> str | None:
    element = node.output.element
    return None if element in ("int32", "int64") else f"needs int32 or int64, not {element}"


@implements(ops.Range, refuses=_range_refusal)
class Range(NativeKernel):
    name = "range"

    def __init__(self, node: Node[Any], device: Device) -> None:
        self._start, _, self._delta = (value.ints()[0] for value in node.inputs)

    def configure(self) -> Needs:
        return Needs(absorbed=range(3))

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        y = call.outputs[0]
        (count,), dtype = y.type.sizes, y.type.dtype
        params = linker.params(
            "range_params",
            y=linker.operand(y),
            type=ITEM_TYPES[dtype],
            item_bytes=dtype.itemsize,
            count=count,
            start=self._start,
            delta=self._delta,
        )
        return [Step("range", params, ceil_div(count, linker.device.constant("typed_strip")), count // 2)]

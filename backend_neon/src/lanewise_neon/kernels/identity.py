"""The copy that core asks for when a value cannot simply be a view of another."""

from __future__ import annotations

import math
from typing import Any

from lanewise.plugin import Call, Needs, Node
from lanewise_neon.device import Device
from lanewise_neon.registry import implements
from lanewise_neon.steps import Linker, NativeKernel, Step


@implements("Identity", refuses=lambda node, device: None)
class Copy(NativeKernel):
    name = "copy"

    def __init__(self, node: Node[Any], device: Device) -> None:
        self._x, self._y = node.inputs[0], node.output

    def configure(self) -> Needs:
        rows = [self._x.rank - 2] if self._x.rank > 1 else []
        return Needs(gaps={self._x: rows, self._y: rows})

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        x, y = call.inputs[0], call.outputs[0]
        assert x is not None
        sizes, item_bytes = y.type.sizes, y.type.dtype.itemsize
        if len(sizes) > 1:
            rows, row, x_stride, y_stride = (
                math.prod(sizes[:-1]),
                sizes[-1],
                x.place.strides[-2],
                y.place.strides[-2],
            )
        else:
            rows, row, x_stride, y_stride = math.prod(sizes), 1, 1, 1
        params = linker.params(
            "identity_params",
            x=linker.operand(x),
            y=linker.operand(y),
            row_bytes=row * item_bytes,
            x_stride_bytes=x_stride * item_bytes,
            y_stride_bytes=y_stride * item_bytes,
        )
        return [Step("identity", params, rows, cycles=y.type.size_bytes // 16)]

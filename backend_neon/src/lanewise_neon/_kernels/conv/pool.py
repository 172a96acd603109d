"""Pooling over a sliding window."""

from __future__ import annotations

import math
from typing import Any

from lanewise.plugin import Call, Needs, Node, WindowAxis, anchor_of
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.elementwise.chain import Chain, fuses_chain
from lanewise_neon._kernels.sliding import LineKernel, axes_of, refuses_window, window_params
from lanewise_neon._link import Linker, Step
from lanewise_neon._registry import implements


def _refuses(node: Node[Any], device: Device) -> str | None:
    return "gives no indices" if len(node.outputs) > 1 else refuses_window(node, device)


@implements(ops.MaxPool, ops.AveragePool, refuses=_refuses, fuses=fuses_chain)
class Pool(LineKernel):
    def __init__(self, node: Node[Any], device: Device) -> None:
        self._op, self._x, self._y = anchor_of(node).op, node.inputs[0], node.output
        self._kernel = "max_pool" if self._op.full_name == "MaxPool" else "average_pool"
        self.name = f"{self._kernel}_f32"
        self.down, self.across = axes_of(self._op.geometry(self._x))
        self._chain = Chain(node)

    def work_by_lines(self) -> WindowAxis | None:
        return self.down if self.down.output == self._y.sizes[1] else None

    def configure(self) -> Needs:
        return Needs(
            absorbed=self._chain.absorbed, gaps={each: [each.rank - 2] for each in (self._x, self._y)}
        )

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        sizes = self._y.sizes
        params = linker.params(
            "pool_params",
            window=window_params(call, linker, sizes[-1], self.down, self.across),
            counts_padding=getattr(self._op, "count_include_pad", False),
            chain=self._chain.params(call, linker),
        )
        cycles = math.prod(sizes) * (self.down.kernel * self.across.kernel + 4) // 8
        return [Step(self._kernel, params, sizes[0] * self.down.output, cycles)]

"""The kernel of a node whose tensors are stored as fp16."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from lanewise.plugin import Call, Needs, Node, Op, Weights
from lanewise_cl._kernels.base import DeviceKernel, common_gaps
from lanewise_cl._launch import Launch


class StoredAsFp16(DeviceKernel[Op]):
    """Runs the `kernel` that was made for the `widened` node, and states its needs for the real values."""

    def __init__(self, node: Node[Op], widened: Node[Op], kernel: DeviceKernel[Op]) -> None:
        super().__init__(node, kernel.device)
        self._widened, self._kernel, self.name = widened, kernel, kernel.name

    def configure(self) -> Needs:
        needs = self._kernel.configure()
        real, widened = ((*node.present_inputs, *node.outputs) for node in (self.node, self._widened))
        uses = zip(real, (needs.gaps.get(value, ()) for value in widened), strict=True)
        return replace(needs, gaps=common_gaps(uses))

    def prepare(self, weights: Weights) -> None:
        self._kernel.prepare(weights)

    def launches(self, call: Call) -> Iterable[Launch]:
        return self._kernel.launches(call)

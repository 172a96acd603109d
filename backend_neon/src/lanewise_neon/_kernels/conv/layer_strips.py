"""Runs the kernels of several layers over a few lines at a time."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

from lanewise.plugin import (
    HOST,
    Call,
    Needs,
    Node,
    Operand,
    Place,
    Weights,
    WindowAxis,
    anchor_of,
    dense_strides,
)
from lanewise_neon._device import Device
from lanewise_neon._kernels.sliding import LineKernel
from lanewise_neon._link import Linker, NativeKernel, Step, local_slot, round_up, scratch_bytes
from lanewise_neon._native import ffi, lib
from lanewise_neon._registry import create_kernel, implements
from lanewise_neon._rewrites.strips import Strips, worthwhile_runs

_STATE_BYTES = lib.MOST_STRIP_STAGES * 2 * ffi.sizeof("size_t")  # Which lines each buffer holds.
_TALLEST_STRIP = 16
_LINES_PER_THREAD = 4  # With fewer, threads would mostly repeat each other's lines.


@implements(Strips, refuses=lambda node, device: None)
def create(node: Node[Strips], device: Device) -> StripKernel | None:
    nodes = node.op.nodes(node.inputs)
    if len(next(worthwhile_runs(nodes, node.op.cache_bytes))) < len(nodes):
        return None
    if math.prod(node.output.sizes[:2]) < _LINES_PER_THREAD * device.threads:
        return None
    stages = []
    for each in nodes:
        kernel = create_kernel(each, device) if _is_ordinary(each) else None
        if not isinstance(kernel, LineKernel) or (down := kernel.work_by_lines()) is None:
            return None
        stages.append((kernel, down))
    return StripKernel(node, nodes, stages, device)


def _is_ordinary(node: Node[Any]) -> bool:
    """Whether it has a result, and weights that are packed ahead."""
    weights = anchor_of(node).input(1)
    return 0 not in node.output.sizes and (weights is None or weights.is_constant)


class StripKernel(NativeKernel):
    def __init__(
        self,
        node: Node[Strips],
        nodes: Sequence[Node[Any]],
        stages: Sequence[tuple[LineKernel, WindowAxis]],
        device: Device,
    ) -> None:
        self._node, self._nodes, self._stages, self._device = node, nodes, stages, device
        self.name = f"strips({', '.join(kernel.name for kernel, _ in stages)})"
        self._line_bytes = [math.prod(it.output.sizes[2:]) * it.output.dtype.itemsize for it in nodes]
        self._starts = list(itertools.accumulate((len(it.inputs) - 1 for it in nodes), initial=1))
        self._needs = [kernel.configure() for kernel, _ in stages]
        self._strip_lines = _TALLEST_STRIP
        while self._strip_lines > 1 and self._buffer_offsets()[-1] > device.level2_bytes // 3:
            self._strip_lines -= 1
        self._offsets = self._buffer_offsets()
        self._thread_bytes = self._offsets[-1] + max(it.scratch_bytes for it in self._needs) // device.threads

    def _buffer_offsets(self) -> list[int]:
        """Where each stage's lines start in a thread's scratch, and where the last ones end."""
        lines, sizes = self._strip_lines, []
        for (_, down), line_bytes in zip(self._stages[:0:-1], self._line_bytes[-2::-1], strict=True):
            lines = min(down.inputs_for(lines), down.input)
            sizes.append(round_up(lines * line_bytes, 64))
        return list(itertools.accumulate(reversed(sizes), initial=_STATE_BYTES))

    def configure(self) -> Needs:
        pairs = zip(self._needs, self._starts, strict=False)
        output = self._node.output
        return Needs(
            scratch_bytes=scratch_bytes(self._device, self._thread_bytes),
            absorbed=[start + at - 1 for needs, start in pairs for at in needs.absorbed],
            gaps={output: self._needs[-1].gaps.get(self._nodes[-1].output, ())},
        )

    def prepare(self, weights: Weights) -> None:
        for kernel, _ in self._stages:
            kernel.prepare(weights)

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        between = [
            Operand(node.output.type, HOST, Place(local_slot(at), 0, dense_strides(node.output.sizes)))
            for at, node in enumerate(self._nodes[:-1])
        ]
        sources, results = [call.inputs[0], *between], [*between, call.outputs[0]]
        stages, cycles = [], 0
        for at, (kernel, down) in enumerate(self._stages):
            inputs = (sources[at], *call.inputs[self._starts[at] : self._starts[at + 1]])
            (step,) = kernel.steps(Call(kernel, inputs, (results[at],), None), linker)
            function = self._device.function(step.kernel)
            stages.append((function, step.params, down, self._line_bytes[at], self._offsets[at]))
            cycles += step.cycles
        params = linker.params(
            "strips_params",
            stages=linker.new("strip_stage[]", stages),
            stage_count=len(stages),
            strip_lines=self._strip_lines,
            stage_scratch_offset_bytes=self._offsets[-1],
        )
        return [
            Step(
                "strips",
                params,
                math.prod(self._node.output.sizes[:2]),
                cycles,
                scratch_bytes=self._thread_bytes,
            )
        ]

"""The kernel that runs a sequence of layers in strips."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from lanewise.plugin import (
    Call,
    Needs,
    Node,
    Op,
    Value,
    Weights,
    WindowAxis,
    anchor_of,
    hint,
    max_size,
    min_size,
)
from lanewise_neon._device import Device
from lanewise_neon._kernels.sliding import LineKernel
from lanewise_neon._kernels.strips import RowMap, Strips, StripStage, buffer_operand
from lanewise_neon._link import Linker, NativeKernel, Step
from lanewise_neon._registry import create_kernel

_MAX_STRIP_LINES = 16
_MIN_LINES_PER_THREAD = 4  # With fewer, threads would mostly repeat each other's lines.


class _Layer(NamedTuple):
    node: Node[Op]
    kernel: LineKernel
    down: WindowAxis
    needs: Needs

    @property
    def read_inputs(self) -> list[Value | None]:
        return [None if at in self.needs.absorbed else value for at, value in enumerate(self.node.inputs)]

    @property
    def line_bytes(self) -> int:
        """The bytes in one line of its output."""
        return math.prod(self.node.output.sizes[2:]) * self.node.output.dtype.itemsize


def create_layer_strips(node: Node[Op], nodes: Sequence[Node[Op]], device: Device) -> LayerStrips | None:
    """A kernel for a `node` that stands for `nodes`, each reading the one before, if they all suit strips."""
    if hint(math.prod(node.output.sizes[:2])) < _MIN_LINES_PER_THREAD * device.threads:
        return None
    layers = []
    for each in nodes:
        weights = anchor_of(each).input(1)
        if 0 in each.output.sizes or (weights and not weights.is_constant):  # Those are packed on every run.
            return None
        kernel = create_kernel(each, device)
        if not isinstance(kernel, LineKernel) or (down := kernel.work_by_lines()) is None:
            return None
        if down.output != each.output.sizes[1]:  # `axes_of` has swapped the axes of a thin image.
            return None
        layers.append(_Layer(each, kernel, down, kernel.configure()))
    return LayerStrips(node, layers, device)


def _lines_read(down: WindowAxis) -> RowMap:
    return RowMap(down.output, down.input, down.stride, -down.before, down.extent - down.before)


def _strip_lines(layers: Sequence[_Layer], device: Device) -> int:
    """The tallest strip whose buffers leave most of the cache to the weights, or else one line."""

    def buffer_bytes(lines: int) -> int:
        total = 0
        for reader, writer in itertools.pairwise(reversed(layers)):
            lines = reader.down.inputs_for(lines)
            total += lines * writer.line_bytes
        return total

    spare_bytes = device.level2_bytes // 3 - buffer_bytes(1)
    more_lines = spare_bytes // (buffer_bytes(2) - buffer_bytes(1))
    return max_size(1, min_size(1 + more_lines, _MAX_STRIP_LINES))


class LayerStrips(NativeKernel):
    def __init__(self, node: Node[Op], layers: Sequence[_Layer], device: Device) -> None:
        self._node, self._layers, self._device = node, layers, device
        self.name = f"strips({', '.join(layer.kernel.name for layer in layers)})"
        stages = []
        for at, layer in enumerate(layers):
            lines = math.prod(layer.node.output.sizes[:2])
            sources = [(at - 1, _lines_read(layer.down))] if at else []
            stages.append(StripStage(lines, None if layer is layers[-1] else layer.line_bytes, sources))
        self._strips = Strips(stages, _strip_lines(layers, device))

    def configure(self) -> Needs:
        read, last = {value for layer in self._layers for value in layer.read_inputs}, self._layers[-1]
        layer_bytes = max_size(*(layer.needs.scratch_bytes for layer in self._layers)) // self._device.threads
        return Needs(
            scratch_bytes=self._strips.scratch_bytes(self._device, layer_bytes),
            absorbed=[at for at, value in enumerate(self._node.inputs) if value not in read],
            gaps={self._node.output: last.needs.gaps.get(last.node.output, ())},
        )

    def prepare(self, weights: Weights) -> None:
        for layer in self._layers:
            layer.kernel.prepare(weights)

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        operands, steps = dict(zip(self._node.inputs, call.inputs, strict=True)), list[Step]()
        for at, layer in enumerate(self._layers):
            y, is_last = layer.node.output, layer is self._layers[-1]
            result = operands[y] = call.outputs[0] if is_last else buffer_operand(at, y.type)
            inputs = tuple(map(operands.get, layer.read_inputs))
            steps += layer.kernel.steps(Call(layer.kernel, inputs, (result,), None), linker)
        return [self._strips.step(steps, linker)]

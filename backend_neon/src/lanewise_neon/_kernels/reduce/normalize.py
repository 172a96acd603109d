"""Layer, RMS, instance and group normalisation, each with a chain."""

from __future__ import annotations

import math
from typing import Any

from lanewise.plugin import Call, Fused, Needs, Node, Op, anchor_of, is_a, max_size
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.elementwise.chain import Chain, fuses_chain
from lanewise_neon._link import Linker, NodeKernel, Step, ceil_div
from lanewise_neon._native import lib
from lanewise_neon._registry import implements, needs_float32

_MIN_BAND_PIXELS = 16


def _refuses_layer(node: Node[Op], device: Device) -> str | None:
    return "does not give the statistics" if len(node.outputs) > 1 else needs_float32(node, device)


@implements(ops.LayerNormalization, ops.RMSNormalization, refuses=_refuses_layer, fuses=fuses_chain)
def layer_norm(node: Node[Op], device: Device) -> LayerNorm | None:
    anchor: Node[ops.TrailingNormalization] = anchor_of(node)
    row = node.output.sizes[anchor.op.axis :]
    for value in anchor.inputs[1:]:
        if value and (math.prod(value.sizes) != math.prod(row) or math.prod(value.sizes[: -len(row)]) != 1):
            return None  # The expansion takes a scale or a bias that is not simply one row.
    return None if isinstance(node.op, Fused) and len(row) > 1 else LayerNorm(node, device, math.prod(row))


class Normalization(
    NodeKernel[ops.TrailingNormalization | ops.InstanceNormalization | ops.GroupNormalization]
):
    scratch_bytes = 0

    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        self.chain = Chain(node)

    def configure(self) -> Needs:
        x, *others = self.node.inputs
        return Needs(self.scratch_bytes, absorbed=self.chain.absorbed, in_place=[] if x in others else [0])

    def fields(self, call: Call, linker: Linker) -> dict[str, Any]:
        operands = zip(("x", "scale", "bias"), call.inputs[: len(self.anchor.inputs)], strict=False)
        return {name: linker.operand(operand) for name, operand in operands} | {
            "y": linker.operand(call.outputs[0]),
            "epsilon": self.op.epsilon,
            "chain": self.chain.params(call, linker),
        }


class LayerNorm(Normalization):
    def __init__(self, node: Node[Op], device: Device, cols: int) -> None:
        super().__init__(node, device)
        self._cols, self._centres = cols, is_a(self.op, ops.LayerNormalization)
        self.name = "layer_norm_f32" if self._centres else "rms_norm_f32"

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        count = math.prod(self.node.output.sizes)
        fields = self.fields(call, linker)
        params = linker.params("layer_norm_params", cols=self._cols, centres=self._centres, **fields)
        return [Step("layer_norm", params, count // self._cols, count // 2 + self.chain.cycles)]


@implements(ops.InstanceNormalization, ops.GroupNormalization, fuses=fuses_chain)
class GroupNorm(Normalization):
    name = "group_norm_f32"

    def __init__(self, node: Node[Op], device: Device) -> None:
        super().__init__(node, device)
        batch, *spatial, channels = node.output.sizes
        self._shape = {
            "batch": batch,
            "pixels": math.prod(spatial),
            "band_pixels": max_size(_MIN_BAND_PIXELS, lib.BAND_ITEMS // max_size(channels, 1)),
            "channels": channels,
            "groups": self.op.num_groups if is_a(self.op, ops.GroupNormalization) else channels,
        }
        self.scratch_bytes = device.size("group_norm_statistics_bytes", **self._shape)

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        fields = self._shape | self.fields(call, linker)
        params = linker.params("group_norm_params", statistics=linker.operand(call.scratch), **fields)
        bands = fields["batch"] * ceil_div(fields["pixels"], fields["band_pixels"])
        cycles = math.prod(self.node.output.sizes) // 4
        return [
            Step("group_norm_moments", params, bands, cycles),
            Step(
                "group_norm_factors",
                params,
                fields["batch"] * fields["groups"],
                4 * bands * fields["channels"],
            ),
            Step("group_norm_apply", params, bands, cycles + self.chain.cycles),
        ]

"""Layer, RMS, instance and group normalisation, each with a chain."""

from __future__ import annotations

import math
from typing import Any

from lanewise.plugin import Call, Fused, Needs, Node, anchor_of
from lanewise.plugin import operators as ops
from lanewise_neon._device import Device
from lanewise_neon._kernels.elementwise.chain import Chain, can_chain
from lanewise_neon._link import Linker, NativeKernel, Step, ceil_div
from lanewise_neon._registry import implements, needs_float32

_BAND_ITEMS = 4096  # Half of a 32 KB level 1 cache, since a band is read twice.
_LEAST_BAND_PIXELS = 16


def _fuses(node: Node[Fused], device: Device) -> bool:
    return can_chain(node)


def _layer_refusal(node: Node[Any], device: Device) -> str | None:
    return "does not give the statistics" if len(node.outputs) > 1 else needs_float32(node, device)


@implements(ops.LayerNormalization, ops.RMSNormalization, refuses=_layer_refusal, fuses=_fuses)
def layer_norm(node: Node[Any], device: Device) -> NativeKernel | None:
    anchor = anchor_of(node)
    row = node.output.sizes[anchor.op.axis :]
    for value in anchor.inputs[1:]:
        if value and (math.prod(value.sizes) != math.prod(row) or math.prod(value.sizes[: -len(row)]) != 1):
            return None  # The expansion takes a scale or a bias that is not simply one row.
    return None if isinstance(node.op, Fused) and len(row) > 1 else LayerNorm(node, math.prod(row))


class Normalization(NativeKernel):
    scratch_bytes = 0

    def __init__(self, node: Node[Any]) -> None:
        self.node, self.anchor, self.chain = node, anchor_of(node), Chain(node)

    def configure(self) -> Needs:
        x, *others = self.node.inputs
        return Needs(self.scratch_bytes, absorbed=self.chain.absorbed, in_place=[] if x in others else [0])

    def fields(self, call: Call, linker: Linker) -> dict[str, Any]:
        operands = zip(("x", "scale", "bias"), call.inputs[: len(self.anchor.inputs)], strict=False)
        return {name: linker.operand(operand) for name, operand in operands} | {
            "y": linker.operand(call.outputs[0]),
            "epsilon": self.anchor.op.epsilon,
            "chain": self.chain.params(call, linker),
        }


class LayerNorm(Normalization):
    def __init__(self, node: Node[Any], cols: int) -> None:
        super().__init__(node)
        self._cols, self._centres = cols, self.anchor.op.full_name == "LayerNormalization"
        self.name = "layer_norm_f32" if self._centres else "rms_norm_f32"

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        count = math.prod(self.node.output.sizes)
        fields = self.fields(call, linker)
        params = linker.params("layer_norm_params", cols=self._cols, centres=self._centres, **fields)
        return [Step("layer_norm", params, count // self._cols, count // 2 + self.chain.cycles)]


@implements(ops.InstanceNormalization, ops.GroupNormalization, fuses=_fuses)
class GroupNorm(Normalization):
    name = "group_norm_f32"

    def __init__(self, node: Node[Any], device: Device) -> None:
        super().__init__(node)
        self._batch, *spatial, self._channels = node.output.sizes
        self._pixels = math.prod(spatial)
        self._band_pixels = max(_LEAST_BAND_PIXELS, _BAND_ITEMS // max(self._channels, 1))
        self._bands = self._batch * ceil_div(self._pixels, self._band_pixels)
        self.scratch_bytes = (self._bands + self._batch) * 2 * self._channels * 4

    def steps(self, call: Call, linker: Linker) -> list[Step]:
        groups = getattr(self.anchor.op, "num_groups", self._channels)
        params = linker.params(
            "group_norm_params",
            moments=linker.operand(call.scratch),
            factors=linker.operand(call.scratch, self._bands * 2 * self._channels * 4),
            pixels=self._pixels,
            band_pixels=self._band_pixels,
            channels=self._channels,
            groups=groups,
            **self.fields(call, linker),
        )
        cycles = math.prod(self.node.output.sizes) // 4
        return [
            Step("group_norm_moments", params, self._bands, cycles),
            Step("group_norm_factors", params, self._batch * groups, 4 * self._bands * self._channels),
            Step("group_norm_apply", params, self._bands, cycles + self.chain.cycles),
        ]

"""Conversion between colour formats."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from lanewise.plugin import Call, Needs, is_a
from lanewise.plugin import operators as ops
from lanewise_cl._kernels.base import DeviceKernel, implements
from lanewise_cl._launch import Argument, Launch, input_of


@implements(ops.ConvertColor)
class ConvertColor(DeviceKernel[ops.ConvertColor]):
    name = "convert colour"

    def launches(self, call: Call) -> Iterable[Launch]:
        op, planes, result = self.node.op, [*filter(None, call.inputs)], call.outputs[0]
        height, width = op.frame_size(self.node.inputs)
        assert isinstance(height, int) and isinstance(width, int)
        source = op.components(op.source, height, [plane.place.strides[0] for plane in planes])
        target = op.components(op.target, height, result.place.strides[:1])
        target = target[:1] if op.target == "gray" else target
        reads = [planes[component.plane] for component in source[:3]]
        arguments = [*reads, _format(source), result, _format(target), width, *self._conversion()]
        return [Launch("vision/color", arguments, (width, height), {})]

    def _conversion(self) -> Sequence[Argument]:
        """COPY, DECODE or ENCODE, and its numbers."""
        op = self.node.op
        if op.from_yuv == (op.to_yuv or op.target == "gray"):
            return 0, np.zeros(1, np.int32)
        return (1, np.array(op.decoding, np.int32)) if op.from_yuv else (2, np.array(op.encoding, np.int32))


@implements(ops.RgbToHsv, ops.HsvToRgb)
class HsvConversion(DeviceKernel[ops.HsvConversion]):
    name = "convert HSV"

    def launches(self, call: Call) -> Iterable[Launch]:
        op, pixels = self.node.op, math.prod(self.node.output.sizes[:2])
        function = "rgb_to_hsv" if is_a(op, ops.RgbToHsv) else "hsv_to_rgb"
        arguments: list[Argument] = [input_of(call), call.outputs[0], pixels, int(op.is_bgr)]
        return [Launch("vision/hsv", arguments, (pixels,), {}, function)]


@implements(ops.Demosaic)
class Demosaic(DeviceKernel[ops.Demosaic]):
    name = "demosaic"

    def configure(self) -> Needs:
        return Needs(gaps={self.node.inputs[0]: [0]})

    def launches(self, call: Call) -> Iterable[Launch]:
        x, (height, width) = input_of(call), self.node.output.sizes[:2]
        arguments = x, x.place.strides[0], call.outputs[0], height, width, *self.node.op.first_channel_at
        return [Launch("vision/demosaic", arguments, (width, height), {})]


def _format(components: Sequence[ops.Component]) -> tuple[object, ...]:
    """The `Format` of color.cl."""
    four = [*components, *[components[0]] * 3][:4]
    return len(components), *(component[1:] for component in four)

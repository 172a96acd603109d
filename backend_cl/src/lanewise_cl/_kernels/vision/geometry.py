"""Resizing and warping images."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from lanewise.plugin import Call, Operand
from lanewise.plugin import operators as ops
from lanewise_cl._kernels.base import DeviceKernel, implements
from lanewise_cl._launch import Argument, Derived, Launch, input_of

_BORDERS = {"replicate": 0, "reflect": 1, "constant": 2, "valid": 2}


def image_struct(image: Operand, border: str = "replicate", border_value: int = 0) -> tuple[int, ...]:
    """The `Image` of borders.h."""
    height, width, *channels = image.type.sizes
    return height, width, math.prod(channels), image.place.strides[0], _BORDERS[border], border_value


def _resample(call: Call, function: str, image: tuple[int, ...], *arguments: Argument) -> Launch:
    height, width = call.outputs[0].type.sizes[:2]
    defines = {
        "RESIZE_BITS": ops.ResizeImage.FRACTION_BITS,
        "WARP_BITS": ops.WarpAffine.FRACTION_BITS,
        "MATRIX_BITS": ops.WarpAffine.MATRIX_BITS,
    }
    everything = [call.inputs[0], image, call.outputs[0], width, *arguments]
    return Launch("vision/geometry", everything, (width, height), defines, function)


@implements(ops.ResizeImage)
class ResizeImage(DeviceKernel[ops.ResizeImage]):
    name = "resize image"

    def launches(self, call: Call) -> Iterable[Launch]:
        op, image = self.node.op, input_of(call)

        def tables(*sizes: int) -> list[Argument]:
            return [np.stack(op.taps(axis, size), 1).astype(np.int32) for axis, size in enumerate(sizes)]

        function = "area" if op.interpolation == "area" else "bilinear"
        return [_resample(call, function, image_struct(image), Derived(tables, image.type.sizes[:2]))]


@implements(ops.WarpAffine)
class WarpAffine(DeviceKernel[ops.WarpAffine]):
    name = "warp"

    def launches(self, call: Call) -> Iterable[Launch]:
        op, (_, inverse) = self.node.op, call.inputs
        return [_resample(call, "warp", image_struct(input_of(call), op.border, op.border_value), inverse)]

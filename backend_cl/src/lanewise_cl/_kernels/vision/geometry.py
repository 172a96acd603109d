"""Resizing, letterboxes and quarter turns, and what they share with the warps."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TypeVar

import numpy as np

from lanewise.plugin import Array, Call, Needs, Operand, is_a
from lanewise.plugin import operators as ops
from lanewise_cl._kernels.base import DeviceKernel, implements
from lanewise_cl._launch import Argument, Defines, Derived, Launch, c_type, input_of

_BORDERS = {"replicate": 0, "reflect": 1, "constant": 2, "valid": 2}
_TURN_GROUP = (8, 8)

ImageOpT = TypeVar("ImageOpT", bound=ops.ImageOp)


def image_struct(image: Operand, border: str = "replicate", border_value: int = 0) -> tuple[int, ...]:
    """The `Image` of borders.h."""
    height, width, *channels = image.type.sizes
    return height, width, math.prod(channels), image.place.strides[0], _BORDERS[border], border_value


def pixel_types(call: Call) -> Defines:
    """For pixels.h."""
    image, result = input_of(call), call.outputs[0]
    return {"X": c_type(image), "Y": c_type(result), "IS_FLOAT": result.type.dtype.kind == "f"}


class SamplingKernel(DeviceKernel[ImageOpT]):
    """May touch any pixel of its image, and itself keeps inside that. So it reads a crop in place."""

    def configure(self) -> Needs:
        image, *others = self.node.inputs
        return Needs(gaps={} if image in others else {image: [0]})


def _launch(call: Call, function: str, *arguments: Argument) -> Launch:
    image, result = input_of(call), call.outputs[0]
    height, width = result.type.sizes[:2]
    defines = {**pixel_types(call), "RESIZE_BITS": ops.ResizeImage.FRACTION_BITS}
    everything = [image, image_struct(image), result, width, *arguments]
    return Launch("vision/geometry", everything, (width, height), defines, function)


@implements(ops.ResizeImage, ops.Letterbox)
class ResizeImage(SamplingKernel[ops.ResizeImage | ops.Letterbox]):
    name = "resize image"

    def launches(self, call: Call) -> Iterable[Launch]:
        op, image = self.node.op, self.node.inputs[0]
        margin = float(op.border_value) if is_a(op, ops.Letterbox) else 0.0
        is_area = is_a(op, ops.ResizeImage) and op.interpolation == "area"
        function = "weighted" if image.dtype != np.uint8 else "area" if is_area else "bilinear"
        return [_launch(call, function, margin, Derived(self._tables, image.sizes[:2]))]

    def _tables(self, *sides: int) -> list[Argument]:
        op = self.node.op
        resize, margins = op.placement(*sides) if isinstance(op, ops.Letterbox) else (op, (0, 0))

        def with_margins(table: Array, axis: int, filling: int) -> Array:
            padded = np.full((op.size[axis], *table.shape[1:]), filling, table.dtype)
            padded[margins[axis] :][: len(table)] = table
            return padded

        tables: list[Argument] = []
        for axis, side in enumerate(sides):
            if self.node.output.dtype == np.uint8:
                tables.append(with_margins(np.stack(resize.taps(axis, side), 1).astype(np.int32), axis, -1))
            else:
                first, weights = resize.float_taps(axis, side)
                tables += with_margins(first.astype(np.int32), axis, -1), with_margins(weights, axis, 0)
                tables.append(weights.shape[1])
        return tables


@implements(ops.Rotate90)
class Rotate90(SamplingKernel[ops.Rotate90]):
    name = "rotate"

    def launches(self, call: Call) -> Iterable[Launch]:
        turns = self.node.op.turns
        launch = _launch(call, "turn", self.node.output.sizes[0], turns)
        return [launch._replace(group=_TURN_GROUP) if turns % 2 else launch]

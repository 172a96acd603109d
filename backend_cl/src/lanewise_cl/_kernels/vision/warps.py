"""The warps and `remap`, and the inversion of their run-time matrices."""

from __future__ import annotations

import math
from collections.abc import Iterable

from lanewise.plugin import Call, Op, is_a
from lanewise.plugin import operators as ops
from lanewise_cl._kernels.base import DeviceKernel, implements
from lanewise_cl._kernels.vision.geometry import SamplingKernel, image_struct, pixel_types
from lanewise_cl._launch import Argument, Defines, Launch, c_type, input_of

_FUNCTIONS: dict[type[Op], str] = {
    ops.WarpAffine: "warp_affine",
    ops.WarpPerspective: "warp_perspective",
    ops.Remap: "remap",
    ops.InvertAffine: "invert_affine",
    ops.InvertPerspective: "invert_perspective",
    ops.InvertBoxes: "invert_boxes",
}
_CONSTANTS = {"MATRIX_BITS": ops.WarpAffine.MATRIX_BITS, "FARTHEST": ops.Warp.FARTHEST}


@implements(ops.WarpAffine, ops.WarpPerspective, ops.Remap)
class Warp(SamplingKernel[ops.Warp]):
    name = "warp"

    def launches(self, call: Call) -> Iterable[Launch]:
        op, image, result = self.node.op, input_of(call), call.outputs[0]
        *rows, width = result.type.sizes[: -1 if len(image.type.sizes) == 3 else None]
        how = int(op.interpolation == "nearest"), op.fraction_bits(result.type.dtype), float(op.border_value)
        arguments: list[Argument] = [image, image_struct(image, op.border), result, width, how]
        arguments += call.inputs[1:] if is_a(op, ops.Remap) else [rows[-1], call.inputs[1]]
        # An affine warp has no float operand, and shares the others' program.
        a, b = ("float" if is_a(op, ops.WarpAffine) else c_type(input_of(call, at)) for at in (1, -1))
        defines = {**pixel_types(call), "A": a, "B": b, **_CONSTANTS}
        return [Launch("vision/warp", arguments, (width, math.prod(rows)), defines, _FUNCTIONS[type(op)])]


@implements(ops.InvertAffine, ops.InvertPerspective, ops.InvertBoxes)
class Invert(DeviceKernel[ops.InverseMatrices]):
    name = "invert"

    def launches(self, call: Call) -> Iterable[Launch]:
        op, given, count = self.node.op, input_of(call), math.prod(self.node.output.sizes[:-2])
        arguments: list[Argument] = [
            given,
            call.outputs[0],
            count,
            *(op.size if is_a(op, ops.AffineInverses) else ()),
        ]
        defines: Defines = {"X": "ulong" if given.type.dtype == "float64" else c_type(given), **_CONSTANTS}
        return [Launch("vision/inverses", arguments, (count,), defines, _FUNCTIONS[type(op)])]

"""The pointwise image operators."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from lanewise.plugin import Call, is_a
from lanewise.plugin import operators as ops
from lanewise_cl._kernels.base import DeviceKernel, implements
from lanewise_cl._launch import Launch, c_type, input_of

_FORMULAS = {  # Macros of per_pixel.cl.
    ops.AbsDiff: "ABS_DIFF",
    ops.Magnitude: "MAGNITUDE",
    ops.Threshold: "THRESHOLD",
    ops.TableLookup: "LOOKUP",
}


@implements(*_FORMULAS)
class PerPixel(DeviceKernel[ops.ImageOp]):
    name = "pixelwise"

    def launches(self, call: Call) -> Iterable[Launch]:
        op, a, b, y = self.node.op, input_of(call), input_of(call, -1), call.outputs[0]
        dtype, count, formula = a.type.dtype, math.prod(y.type.sizes), _FORMULAS[type(op)]
        level, above, below = np.zeros((), dtype), 0, 0
        if is_a(op, ops.Threshold):
            (level, below), above = op.comparison(dtype), op.above
        elif dtype.kind == "f":
            formula = "FLOAT_MAGNITUDE"
        defines = {"A": c_type(a), "B": c_type(b), "Y": c_type(y), "FORMULA": formula}
        return [Launch("vision/per_pixel", [a, b, y, count, above, below, level[()]], (count,), defines)]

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
    ops.Phase: "PHASE",
    ops.AddWeighted: "ADD_WEIGHTED",
}


@implements(*_FORMULAS)
class PerPixel(DeviceKernel[ops.ImageOp]):
    name = "pixelwise"

    def launches(self, call: Call) -> Iterable[Launch]:
        op, a, y = self.node.op, input_of(call), call.outputs[0]
        b = input_of(call, min(1, len(call.inputs) - 1))
        weights = input_of(call, 2) if is_a(op, ops.AddWeighted) else None
        dtype, count, formula = a.type.dtype, math.prod(y.type.sizes), _FORMULAS[type(op)]
        level, above, below = np.zeros((), dtype), 0, 0
        if is_a(op, ops.Threshold):
            (level, below), above = op.comparison(dtype), op.above
        elif dtype.kind == "f" and is_a(op, ops.Magnitude, ops.AddWeighted):
            formula = f"FLOAT_{formula}"
        defines = {"A": c_type(a), "B": c_type(b), "Y": c_type(y), "FORMULA": formula}
        arguments = [a, b, weights, y, count, above, below, level[()]]
        return [Launch("vision/per_pixel", arguments, (count,), defines)]

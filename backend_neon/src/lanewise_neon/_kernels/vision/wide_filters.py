"""Lowers the linear filters of uint16 and float32 images."""

from __future__ import annotations

import numpy as np

from lanewise.plugin import Array, Node
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.views import ITEM_TYPES
from lanewise_neon._kernels.vision.planes import Plane, channels_of
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers
from lanewise_neon._kernels.vision.stencils import stencil_stage, tap_list
from lanewise_neon._registry import needs_type

_EXACT_IN_FLOAT32 = 2**24 - 1  # Below this, a sum and the whole part of its quotient are both exact.


@lowers(ops.LinearFilter, refuses=lambda node, device: needs_type("uint16 float32", node.inputs[0]))
def wide_filter(node: Node[ops.LinearFilter], builder: PipelineBuilder) -> list[Plane]:
    (image,), (height, width) = node.inputs, node.op.extent
    terms, channels, is_float = node.op.terms(image.dtype), channels_of(image), image.dtype.kind == "f"
    needs_doubles = not is_float and terms.greatest_sum(image.dtype) >= _EXACT_IN_FLOAT32
    sum_type = np.dtype(np.float64 if needs_doubles else np.float32)

    def weighted_taps(weights: Array, item_bytes: int) -> dict[str, object]:
        return {
            "at": tap_list(weights, channels * item_bytes),
            "weights": weights[weights != 0].astype(sum_type),
        }

    weights, factors, divisor = (
        terms.for_floats() if is_float else (terms.weights, terms.factors, terms.divisor)
    )
    tap_count = int(np.count_nonzero(weights))
    if factors and tap_count > height + width:
        column, row = factors
        passes = {
            "down": weighted_taps(column[:, None], image.dtype.itemsize),
            "across": weighted_taps(row[None], sum_type.itemsize),
        }
        tap_count = height + width
    else:
        passes = {"across": weighted_taps(weights, image.dtype.itemsize)}
    return stencil_stage(
        node,
        builder,
        "wide_filter",
        "wide_filter_params",
        (2 + tap_count) * sum_type.itemsize / builder.pixels,
        **passes,
        margin=(width - 1) * channels,
        bias=float(terms.bias),
        divisor=float(divisor),
        height=height,
        sum_type=ITEM_TYPES[sum_type],
        source=ITEM_TYPES[image.dtype],
        type=ITEM_TYPES[node.output.dtype],
    )

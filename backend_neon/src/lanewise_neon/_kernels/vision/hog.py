"""Lowers histograms of oriented gradients, and their detector."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lanewise.plugin import Array, Node
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.strips import RowMap
from lanewise_neon._kernels.vision.planes import Plane, PlaneAccess
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers
from lanewise_neon._link import FLOAT_BYTES, NodeKernel, vector_cycles
from lanewise_neon._native import lib
from lanewise_neon._registry import implements


def _sliding(plane: Plane, height: int, window_rows: int) -> PlaneAccess:
    """Row y of a result of `height` rows reads `window_rows` rows of `plane`, from y on."""
    return PlaneAccess.anywhere(plane, RowMap(height, plane.height, 1, 0, window_rows))


@lowers(ops.Hog)
def hog(node: Node[ops.Hog], builder: PipelineBuilder) -> Plane:
    op, image, (rows, columns, *_) = node.op, builder.plane(node.inputs[0]), node.output.sizes
    shares = op.shares.astype(np.float32).reshape(2, op.cell, 2)
    fields = {
        "height": image.height,
        "width": image.row_bytes,
        "cell": op.cell,
        "bins": op.bins,
        "shares": np.einsum("ayc,bxd->yxabcd", shares, shares),  # In the order of `HOG_SUMS`.
        "clip": op.CLIP,
    }
    pixels = PlaneAccess.anywhere(image, RowMap(rows + 1, image.height, op.cell, -1, op.cell + 1))
    sums = Plane(rows + 1, (columns + 1) * op.bins * lib.HOG_SUMS * FLOAT_BYTES)
    cycles = 6 * op.cell**2
    builder.add(
        "hog_cells", "hog_params", [pixels], PlaneAccess.anywhere(sums), columns + 1, 1, cycles, **fields
    )
    inputs, blocks = [_sliding(sums, rows, 2)], PlaneAccess.anywhere(Plane.like(node.output))
    return builder.add("hog_blocks", "hog_params", inputs, blocks, columns, 1, 10 * op.bins, **fields)


# A window is so tall that strips of blocks would be mostly halo.
@lowers(ops.WindowScores, whole=lambda node: node.inputs)
def window_scores(node: Node[ops.WindowScores], builder: PipelineBuilder) -> Plane:
    (blocks, weights), (rows, columns) = node.inputs, node.output.sizes
    window_rows, window_columns, *block = weights.sizes
    fields = {
        "window_rows": window_rows,
        "window_columns": window_columns,
        "block_floats": math.prod(block),
        "bias": node.op.bias,
    }
    inputs = [_sliding(builder.plane(blocks), rows, window_rows), builder.dense(weights)]
    scores = PlaneAccess.anywhere(Plane.like(node.output))
    cycles = vector_cycles(builder.device, math.prod(weights.sizes))
    return builder.add("window_scores", "window_scores_params", inputs, scores, columns, 1, cycles, **fields)


@implements(ops.SelectWindows)
class SelectWindows(NodeKernel[ops.SelectWindows]):
    name = "select_windows"

    def compute(self, inputs: Sequence[Array | None]) -> Sequence[Array]:
        return self.op.select(np.asarray(inputs[0]), np.asarray(inputs[1]))

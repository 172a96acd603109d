"""The stage that gathers any bytes of any rows, with a table of shuffles."""

from __future__ import annotations

import numpy as np

from lanewise.plugin import Array, RectangleAccess
from lanewise_neon._kernels.vision.lowering import PipelineBuilder
from lanewise_neon._kernels.vision.stage import (
    ImageStage,
    Plane,
    PlaneAccess,
)
from lanewise_neon._native import lib


def bytes_of(pixels: Array, channels: int) -> Array:
    """The position of each channel of `pixels`, along a new last axis."""
    return np.asarray(np.add.outer(pixels * channels, np.arange(channels)))


def pick(
    source: Plane, rows: Array, columns: Array, builder: PipelineBuilder, may_alias: bool = True
) -> Plane:
    """`source[rows][:, columns]`. `rows` must not decrease. Unless `may_alias`, the result is a buffer."""
    is_whole = np.array_equal(rows, np.arange(source.height)) and np.array_equal(
        columns, np.arange(source.row_bytes)
    )
    if is_whole and (may_alias or source.is_buffer):
        return source
    padded = np.concatenate([columns, columns[-1:].repeat(lib.PICK_BYTES)])
    for step in range(lib.PICK_BYTES, 0, -1):
        groups = padded[: len(columns) + -len(columns) % step].reshape(-1, step)
        if (
            np.ptp(groups[:4], axis=1).max() < lib.PICK_BYTES
            and np.ptp(groups, axis=1).max() < lib.PICK_BYTES
        ):
            break
    offsets = np.minimum(groups.min(1), max(0, source.row_bytes - lib.PICK_BYTES))
    patterns = np.zeros((len(groups), lib.PICK_BYTES), np.uint8)
    patterns[:, :step] = groups - offsets[:, None]
    fields = {
        "rows": rows.astype(np.uintp),
        "offsets": offsets.astype(np.uintp),
        "patterns": patterns,
        "step": step,
        "source_bytes": source.row_bytes,
    }
    output = PlaneAccess(Plane(len(rows), len(columns)), RectangleAccess.horizontal(0, lib.PICK_BYTES))
    inputs = [PlaneAccess.anywhere(source, (rows, rows))]
    return builder.add(
        ImageStage(
            "pick", inputs, output, len(columns), step, "pick_params", fields, cycles_per_column=1.5 / step
        )
    )

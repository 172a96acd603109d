"""The stage that gathers any bytes of any rows, with a table of shuffles."""

from __future__ import annotations

import numpy as np

from lanewise.plugin import Array, RectangleAccess
from lanewise_neon._kernels.vision.stage import PipelineBuilder, Plane, PlaneAccess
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
    size = lib.PICK_BYTES
    padded = np.concatenate([columns, columns[-1:].repeat(size)])
    for step in range(size, 0, -1):  # The longest step whose sources always lie within `size` bytes.
        groups = padded[: len(columns) + -len(columns) % step].reshape(-1, step)
        if np.ptp(groups[:4], axis=1).max() < size and np.ptp(groups, axis=1).max() < size:
            break
    offsets = np.minimum(groups.min(1), max(0, source.row_bytes - size))
    patterns = np.zeros((len(groups), size), np.uint8)
    patterns[:, :step] = groups - offsets[:, None]
    tables = {"rows": rows.astype(np.uintp), "offsets": offsets.astype(np.uintp), "patterns": patterns}
    fields = {**tables, "step": step, "source_bytes": source.row_bytes}
    inputs = [PlaneAccess.anywhere(source, (rows, rows))]
    output = PlaneAccess(Plane(len(rows), len(columns)), RectangleAccess.horizontal(0, size))
    return builder.add("pick", "pick_params", inputs, output, len(columns), step, 1.5 / step, **fields)

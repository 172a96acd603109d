"""The stage that gathers any bytes of any rows, with a table of shuffles."""

from __future__ import annotations

import numpy as np

from lanewise.plugin import Array, RectangleAccess
from lanewise_neon._kernels.vision.stages import Chain, Plane, Stage, Touch

_SHUFFLE_BYTES = 16


def bytes_of(pixels: Array, channels: int) -> Array:
    """The position of each channel of `pixels`, along a new last axis."""
    return np.asarray(np.add.outer(pixels * channels, np.arange(channels)))


def pick(source: Plane, rows: Array, columns: Array, chain: Chain, may_alias: bool = True) -> Plane:
    """`source[rows][:, columns]`. `rows` never fall."""
    is_whole = np.array_equal(rows, np.arange(source.height)) and np.array_equal(
        columns, np.arange(source.row_bytes)
    )
    if is_whole and (may_alias or source.is_strip):
        return source
    padded = np.concatenate([columns, columns[-1:].repeat(_SHUFFLE_BYTES)])
    for step in range(_SHUFFLE_BYTES, 0, -1):
        groups = padded[: len(columns) + -len(columns) % step].reshape(-1, step)
        if (
            np.ptp(groups[:4], axis=1).max() < _SHUFFLE_BYTES
            and np.ptp(groups, axis=1).max() < _SHUFFLE_BYTES
        ):
            break
    offsets = np.minimum(groups.min(1), max(0, source.row_bytes - _SHUFFLE_BYTES))
    patterns = np.zeros((len(groups), _SHUFFLE_BYTES), np.uint8)
    patterns[:, :step] = groups - offsets[:, None]
    fields = {
        "rows": rows.astype(np.uintp),
        "offsets": offsets.astype(np.uintp),
        "patterns": patterns,
        "step": step,
        "source_bytes": source.row_bytes,
    }
    output = Touch(Plane(len(rows), len(columns)), RectangleAccess.horizontal(0, _SHUFFLE_BYTES))
    inputs = [Touch.anywhere(source, (rows, rows))]
    return chain.add(
        Stage("pick", inputs, output, len(columns), step, "pick_params", fields, cycles_per_column=1.5 / step)
    )

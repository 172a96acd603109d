"""Lowers rank filters: the minimum, the maximum and the median under a footprint."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from lanewise.plugin import Array, Node
from lanewise.plugin import operators as ops
from lanewise_neon._kernels.views import ITEM_TYPES
from lanewise_neon._kernels.vision.planes import Plane, channels_of
from lanewise_neon._kernels.vision.stage import PipelineBuilder, lowers
from lanewise_neon._kernels.vision.stencils import stencil_stage, tap_list
from lanewise_neon._native import lib

_MAX_LINES = 128  # Enough for the largest disc. A ragged footprint could ask for thousands.
_SELECTED_PER_BYTE = 28  # Selection costs the square of the taps, and a search their number times the bits.
_MAX_SEARCHED_BYTES = 255  # A search counts in lanes as wide as the pixels.

_Tap = tuple[int, int]  # A row, and a column.


@lowers(ops.RankFilter)
def rank_filter(node: Node[ops.RankFilter], builder: PipelineBuilder) -> list[Plane]:
    op, image = node.op, node.inputs[0]
    footprint, count, item_bytes = op.footprint, op.count, image.dtype.itemsize
    pixel_bytes = channels_of(image) * item_bytes
    statistic = {count - 1: lib.RANK_MAXIMUM, 0: lib.RANK_MINIMUM}.get(op.rank, lib.RANK_MEDIAN)

    def stage(name: str, struct: str, vector_cycles: int, **fields: object) -> list[Plane]:
        step, type = builder.pixels // item_bytes, ITEM_TYPES[image.dtype]
        return stencil_stage(node, builder, name, struct, vector_cycles / step, step, type=type, **fields)

    square = {"statistic": statistic, "pixel_bytes": pixel_bytes}
    if footprint.all() and op.extent == (3, 3):
        return stage("rank_3x3", "square_rank_params", 8, **square)
    if statistic != lib.RANK_MEDIAN:
        passes = _extreme_passes(footprint)
        taps = np.concatenate(passes) * (1, pixel_bytes)
        return stage(
            "extreme",
            "extreme_params",
            len(taps),
            statistic=statistic,
            taps=taps.astype(np.uint32),
            tap_counts=np.array(list(map(len, passes)), np.uint32),
            passes=len(passes),
            most_taps=max(map(len, passes)),
            height=op.extent[0],
            margin_bytes=(op.extent[1] - 1) * pixel_bytes,
        )
    if footprint.all() and op.extent == (5, 5):
        return stage("median_5x5", "square_rank_params", 50, **square)
    fields = {"channels": channels_of(image), "all": tap_list(footprint, pixel_bytes)}
    if count <= _SELECTED_PER_BYTE * item_bytes:
        return stage("median_by_selection", "median_params", count**2 // 4, **fields)
    if count <= _MAX_SEARCHED_BYTES or item_bytes > 1:
        return stage("median_by_bits", "median_params", 8 * item_bytes * count, **fields)
    beside = np.pad(footprint, ((0, 0), (1, 1)))
    left, right = (
        tap_list(footprint & ~neighbour, pixel_bytes) for neighbour in (beside[:, :-2], beside[:, 2:])
    )
    return stage(
        "median_by_histogram", "median_params", 256 * op.extent[0], left_ends=left, right_ends=right, **fields
    )


def _extreme_passes(footprint: Array) -> list[list[_Tap]]:
    """The taps of each pass, as `extreme_params` has them.

    A run of rows that several columns share gets a line, which starts from the longest earlier line within
    it. So a disc costs about as many taps as its height and its width together.
    """
    columns_of: dict[range, list[int]] = defaultdict(list)
    for column, marks in enumerate(footprint.T):
        for top, end in np.flatnonzero(np.diff(marks, prepend=False, append=False)).reshape(-1, 2).tolist():
            columns_of[range(top, end)].append(column)
    line_rows: dict[range, int] = {}

    def rows_for(run: range) -> list[int]:
        within = [line for line in line_rows if run.start <= line.start and line.stop <= run.stop]
        if not within:
            return list(run)
        longest = max(within, key=len)
        return [line_rows[longest], *(row for row in run if row not in longest)]

    passes, last = [], list[_Tap]()
    for run in sorted(columns_of, key=len):
        if len(run) > 1 and len(columns_of[run]) > 1 and len(line_rows) < _MAX_LINES:
            passes.append([(row, 0) for row in rows_for(run)])
            line_rows[run] = len(footprint) + len(line_rows)
        last += [(row, column) for row in rows_for(run) for column in columns_of[run]]
    return [*passes, last]

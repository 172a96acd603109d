"""Launches a batch of GEMMs (matrix multiplications), which is what a convolution is too."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from lanewise.plugin import Operand, WindowAxis, max_size
from lanewise_cl._epilogue import Epilogue, Prologue
from lanewise_cl._kernels.sliding import Axes, sliding_struct
from lanewise_cl._launch import Argument, Defines, Launch, c_type, ceil_div, is_aligned


class Addressing(Enum):
    """Where a row of x is found: in a matrix, or under a window on an image."""

    MATRIX = 0
    CONVOLUTION = 1
    TRANSPOSED_CONVOLUTION = 2


class BatchStep(NamedTuple):
    """From one matrix to the next: in the operands' elements, and in the output's rows and columns."""

    x: int = 0
    w: int = 0
    row: int = 0
    col: int = 0


class GemmShape(NamedTuple):
    """`batch` multiplications of x, which is (rows, depth), by w, which is (depth, cols). See gemm.h."""

    rows: int
    cols: int
    depth: int
    batch: int = 1
    batch_step: BatchStep = BatchStep()
    addressing: Addressing = Addressing.MATRIX
    axes: Axes = (WindowAxis(), WindowAxis())

    @property
    def channels(self) -> int:
        return self.depth // (self.axes[0].kernel * self.axes[1].kernel)

    @property
    def lanes(self) -> int:
        return 4 if self.cols % 4 == 0 else 1


class Tile(NamedTuple):
    """The outputs of one work-item and of one work-group. With no `depth`, it is gemm_direct.cl's."""

    item_rows: int
    item_cols: int
    rows: int = 0
    cols: int = 0
    depth: int = 0
    teams: int = 1  # See gemm_tiled.cl.

    @property
    def items(self) -> int:
        """In one team."""
        return self.rows // self.item_rows * (self.cols // self.item_cols)

    @property
    def local_bytes(self) -> int:
        stages = 2 * self.depth * (self.rows + 4 + self.cols)
        return 4 * self.teams * max(stages, self.rows * self.cols if self.teams > 1 else 0)

    def within(self, work_items: int) -> Tile:
        """With fewer teams if that is enough, and otherwise one that works in groups of any size."""
        teams = work_items // self.items
        return self._replace(teams=teams) if teams else Tile(4, 4)

    def __str__(self) -> str:
        if not self.depth:
            return f"direct_{self.item_rows}x{self.item_cols}"
        return f"tiled_{self.rows}x{self.cols}" + (f"_{self.teams}_teams" if self.teams > 1 else "")


class Tiling(NamedTuple):
    tile: Tile
    parts: int = 1  # Stretches of the depth, each for its own work-groups. A second launch adds them up.

    def __str__(self) -> str:
        return str(self.tile) + (f"_{self.parts}_parts" if self.parts > 1 else "")


class Factors(NamedTuple):
    x: Operand | Prologue
    w: Operand  # Dense.
    x_stride: int  # From one row, or pixel, to the next.
    zero_points: tuple[int, int] | None = None  # If they are quantised.
    in_fp16: bool = False  # They are multiplied in half precision.


def gemm_launches(
    gemm: GemmShape, tiling: Tiling, factors: Factors, epilogue: Epilogue, partial: Operand | None
) -> Iterator[Launch]:
    """If there are parts, `partial` is room for their sums: the output's shape, with an axis before it."""
    if partial is None:
        yield _multiply(gemm, tiling, factors, epilogue, part_rows=0)
        return
    store = Epilogue.storing(partial, 1 + epilogue.row_axes, epilogue.lanes)
    yield _multiply(gemm, tiling, factors, store, part_rows=epilogue.rows)
    defines = {"QUANTIZED": factors.zero_points is not None}
    yield epilogue.launch("gemm/add_parts", [partial, tiling.parts, epilogue.count, epilogue.cols], defines)


def _multiply(
    gemm: GemmShape, tiling: Tiling, factors: Factors, epilogue: Epilogue, part_rows: int
) -> Launch:
    (tile, parts), (x, w, x_stride, zero_points, in_fp16), step = tiling, factors, gemm.batch_step
    grain = tile.depth * tile.teams or 4
    part_depth = ceil_div(gemm.depth, parts * grain) * grain
    fields = (
        gemm.rows, gemm.cols, gemm.depth, max_size(gemm.channels, 1), x_stride, gemm.cols,
        zero_points or (0, 0), step, parts, part_depth, part_rows, sliding_struct(gemm.axes),
    )  # fmt: skip
    defines: dict[str, int | str] = {
        "W": c_type(w),
        "W_VECTORS": is_aligned(w, 4, gemm.cols, step.w),
        "QUANTIZED": zero_points is not None,
        "IN_FP16": in_fp16,
        "ADDRESSING": gemm.addressing.name,
        "ITEM_ROWS": tile.item_rows,
        "ITEM_COLS": tile.item_cols,
    }
    if isinstance(x, Operand):
        defines |= {"X": c_type(x), "X_VECTORS": is_aligned(x, 4, gemm.channels, x_stride, step.x)}
    matrices = gemm.batch * parts
    if not tile.depth:
        items = ceil_div(gemm.rows, tile.item_rows) * ceil_div(gemm.cols, tile.item_cols)
        return _launch("gemm/gemm_direct", factors, fields, epilogue, defines, items, matrices)
    defines |= {"TILE_ROWS": tile.rows, "TILE_COLS": tile.cols, "TILE_DEPTH": tile.depth, "TEAMS": tile.teams}
    tiles = ceil_div(gemm.rows, tile.rows) * ceil_div(gemm.cols, tile.cols)
    grid, group = (tiles * tile.items, tile.teams, matrices), (tile.items, tile.teams, 1)

    def within(work_items: int) -> Launch:
        return _multiply(gemm, Tiling(tile.within(work_items), parts), factors, epilogue, part_rows)

    launch = _launch("gemm/gemm_tiled", factors, fields, epilogue, defines, *grid)
    return launch._replace(group=group, within=within)


def _launch(
    file: str, factors: Factors, shape: Argument, epilogue: Epilogue, defines: Defines, *grid: int
) -> Launch:
    x, w = factors.x, factors.w
    if isinstance(x, Operand):
        return epilogue.launch(file, [x, w, shape], defines, *grid)
    launch = epilogue.launch(file, [*x.arguments, w, shape], defines, *grid)
    return launch._replace(epilogue=x.text + launch.epilogue)

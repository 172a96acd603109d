"""Launches a batch of matrix products, which is what a convolution is too."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from lanewise.plugin import Operand
from lanewise_cl._epilogue import Epilogue
from lanewise_cl._kernels.sliding import Sliding
from lanewise_cl._launch import Launch, c_type, ceil_div, is_aligned


class Gather(IntEnum):
    MATRIX = 0
    CONVOLUTION = 1
    TRANSPOSED_CONVOLUTION = 2


class BatchStep(NamedTuple):
    """From one matrix to the next: in the operands' elements, and in the output's rows and columns."""

    x: int = 0
    w: int = 0
    row: int = 0
    col: int = 0


class Product(NamedTuple):
    """`batch` products of (rows, depth) by (depth, cols). product.h says how x is gathered."""

    rows: int
    cols: int
    depth: int
    batch: int = 1
    batch_step: BatchStep = BatchStep()
    gather: Gather = Gather.MATRIX
    window: Sliding = Sliding()

    @property
    def channels(self) -> int:
        return self.depth // (self.window.taps.y * self.window.taps.x)

    @property
    def lanes(self) -> int:
        return 4 if self.cols % 4 == 0 else 1


class Tile(NamedTuple):
    """The outputs of one work-item and of one work-group. With no `depth`, items work alone."""

    item_rows: int
    item_cols: int
    rows: int = 0
    cols: int = 0
    depth: int = 0
    teams: int = 1

    @property
    def items(self) -> int:
        """In one team."""
        return self.rows // self.item_rows * (self.cols // self.item_cols)

    @property
    def local_bytes(self) -> int:
        stages = 2 * self.depth * (self.rows + 4 + self.cols)
        return 4 * self.teams * max(stages, self.rows * self.cols if self.teams > 1 else 0)

    def __str__(self) -> str:
        if not self.depth:
            return f"direct_{self.item_rows}x{self.item_cols}"
        return f"tiled_{self.rows}x{self.cols}" + (f"_{self.teams}_teams" if self.teams > 1 else "")


class Tiling(NamedTuple):
    tile: Tile
    parts: int = (
        1  # Stretches of the depth that go to separate work-groups, and that a second launch adds up.
    )

    def __str__(self) -> str:
        return str(self.tile) + (f"_{self.parts}_parts" if self.parts > 1 else "")


class Factors(NamedTuple):
    x: Operand
    w: Operand  # Dense.
    x_stride: int  # From one row, or pixel, to the next.
    zero_points: tuple[int, int] | None = None  # If they are quantised.


def product_launches(
    product: Product, tiling: Tiling, factors: Factors, epilogue: Epilogue, partial: Operand | None
) -> Iterator[Launch]:
    """If there are parts, `partial` is room for `(parts, epilogue.rows, epilogue.cols)` sums."""
    if partial is None:
        yield _multiply(product, tiling, factors, epilogue, part_rows=0)
        return
    store = Epilogue(partial.type.sizes, 2, epilogue.lanes, c_type(partial))
    store.store(partial, store.RESULT)
    yield _multiply(product, tiling, factors, store, part_rows=epilogue.rows)
    count = epilogue.rows * epilogue.cols
    yield Launch(
        "add_parts",
        [partial, tiling.parts, count, epilogue.cols],
        (count // epilogue.lanes,),
        {"QUANTIZED": factors.zero_points is not None},
        epilogue=epilogue,
    )


def _multiply(
    product: Product, tiling: Tiling, factors: Factors, epilogue: Epilogue, part_rows: int
) -> Launch:
    (tile, parts), (x, w, x_stride, zero_points), step = tiling, factors, product.batch_step
    grain = tile.depth * tile.teams or 4
    part_depth = ceil_div(product.depth, parts * grain) * grain
    fields = (
        product.rows, product.cols, product.depth, max(product.channels, 1), x_stride, product.cols,
        zero_points or (0, 0), step, parts, part_depth, part_rows, product.window,
    )  # fmt: skip
    defines: dict[str, int | str] = {
        "X": c_type(x),
        "W": c_type(w),
        "X_VECTORS": is_aligned(x, 4, product.channels, x_stride, step.x),
        "W_VECTORS": is_aligned(w, 4, product.cols, step.w),
        "QUANTIZED": zero_points is not None,
        "GATHER": product.gather.name,
        "ITEM_ROWS": tile.item_rows,
        "ITEM_COLS": tile.item_cols,
    }
    matrices = product.batch * parts
    if not tile.depth:
        items = ceil_div(product.rows, tile.item_rows) * ceil_div(product.cols, tile.item_cols)
        return Launch("product_direct", [x, w, fields], (items, matrices), defines, epilogue=epilogue)
    defines |= {"TILE_ROWS": tile.rows, "TILE_COLS": tile.cols, "TILE_DEPTH": tile.depth, "TEAMS": tile.teams}
    tiles = ceil_div(product.rows, tile.rows) * ceil_div(product.cols, tile.cols)
    grid, group = (tiles * tile.items, tile.teams, matrices), (tile.items, tile.teams, 1)
    return Launch("product_tiled", [x, w, fields], grid, defines, group=group, epilogue=epilogue)

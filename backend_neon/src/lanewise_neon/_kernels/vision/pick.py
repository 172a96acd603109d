"""The stage that gathers the pixels that a resize reads, with a table of shuffles."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.plugin import RectangleAccess, max_size, min_size
from lanewise_neon._kernels.strips import RowMap
from lanewise_neon._kernels.vision.planes import Plane, PlaneAccess
from lanewise_neon._kernels.vision.stage import PipelineBuilder
from lanewise_neon._native import lib


class Sampling(NamedTuple):
    """Along one axis, each of `target` results reads `taps` neighbours among `source` pixels."""

    source: int
    target: int
    taps: int = 1
    is_centred: bool = False  # As bilinear interpolation is, and nearest is not.

    @property
    def picks(self) -> int:
        return self.target * self.taps

    @property
    def rows(self) -> int:
        """How many rows a pick gives. Where neighbouring results share theirs, it gives each row once."""
        return self.target if self.taps == 1 else min_size(self.picks, self.source)


class PixelLayout(NamedTuple):
    """Pixel (y, x) starts at `(x >> x_shift) * pixel_bytes + first_byte` of row `y >> y_shift`."""

    channels: int
    pixel_bytes: int
    first_byte: int = 0
    y_shift: int = 0
    x_shift: int = 0

    @classmethod
    def packed(cls, channels: int) -> PixelLayout:
        return cls(channels, channels)


def all_zero(*numbers: int) -> bool:
    """Tests all with one guard, so sizes at which only some are zero need no template of their own."""
    return sum(map(abs, numbers)) == 0


def pick(
    source: Plane,
    layout: PixelLayout,
    down: Sampling,
    across: Sampling,
    builder: PipelineBuilder,
    *,
    interleaves: bool = False,
    read_bytes: int | None = None,
) -> Plane:
    """The taps of each result, one after the other, or channel by channel if it `interleaves` them.

    `read_bytes` is how much of each row its reader takes, if that may be more than there is.
    """
    result = Plane(down.rows, across.picks * layout.channels)
    if layout == PixelLayout.packed(layout.channels) and not (interleaves and layout.channels > 1):
        overrun = 0 if read_bytes is None or source.is_buffer else read_bytes - result.row_bytes
        if all_zero(down.picks - down.source, across.picks - across.source, overrun):
            return source
    step = _step_bytes(layout, across, interleaves)
    fields = {
        "down": down,
        "across": across,
        "layout": layout,
        "interleaves": interleaves,
        "height": result.height,
        "step_bytes": step,
        "source_bytes": source.row_bytes,
    }
    table_bytes = builder.device.size("image_pick_table_bytes", **fields)
    table = builder.add_table("pick_table", "pick_params", table_bytes, **fields)
    inputs = PlaneAccess.anywhere(source, RowMap.covering(result.height, source.height)), table
    output = PlaneAccess(result, RectangleAccess.horizontal(0, lib.PICK_BYTES))
    return builder.add("pick", "pick_params", inputs, output, result.row_bytes, step, 1.5, **fields)


def _step_bytes(layout: PixelLayout, across: Sampling, interleaves: bool) -> int:
    """The most bytes of a row whose sources surely lie within those of one shuffle."""
    size: int = lib.PICK_BYTES
    result_bytes = across.taps * layout.channels

    def further_results(last_pixel_bytes: int) -> int:
        farthest_pixel = (size - last_pixel_bytes) // layout.pixel_bytes << layout.x_shift
        return (farthest_pixel - (across.taps - 1)) * across.target // across.source

    whole = min_size(1 + further_results(layout.channels), size // result_bytes) * result_bytes
    # A step may also start within a result. If it interleaves, it then ends in the channel that it starts in.
    ragged = further_results(1 if interleaves else layout.channels) * result_bytes + across.taps
    return max_size(whole, min_size(ragged, size))

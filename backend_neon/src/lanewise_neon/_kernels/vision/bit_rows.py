"""Images with one bit for each pixel, for the stages that must see all of an image at once."""

from __future__ import annotations

from lanewise.plugin import Value
from lanewise_neon._kernels.strips import RowMap
from lanewise_neon._kernels.vision.planes import Plane, PlaneAccess
from lanewise_neon._kernels.vision.stage import PipelineBuilder


def bits_above(image: Value, level: int, builder: PipelineBuilder) -> PlaneAccess:
    """A kept plane whose bits are set where a grey `image` is above `level`. Only these leave the strips."""
    height, width = image.sizes[:2]
    row_bytes = builder.device.size("image_bit_row_bytes", width=width)
    bits = PlaneAccess.anywhere(Plane(height, row_bytes, is_kept=True))
    rows = PlaneAccess.anywhere(builder.plane(image), RowMap.covering(height, height))
    builder.add("pack_bits", "bit_rows_params", [rows], bits, width, 1, 0.05, width=width, level=level)
    return bits

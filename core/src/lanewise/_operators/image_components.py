"""The connected components of a mask."""

from __future__ import annotations

from collections.abc import Sequence

from . import checks
from .base import LANEWISE, DType, Shape, Value
from .checks import FLOAT32, INT32
from .image import ImageOp, image_shape


class ConnectedComponents(ImageOp, domain=LANEWISE):
    """See `lanewise.vision.connected_components`."""

    connectivity: int = 8

    accepts = ("uint8", "bool")
    sized_by_data = True

    def __post_init__(self) -> None:
        checks.expect_choice("connectivity", self.connectivity, (4, 8))

    def most(self, height: int, width: int) -> int:
        """How many components a mask can have: those of a chessboard, or of a grid of dots."""
        if self.connectivity == 4:
            return (height * width + 1) // 2
        return (height + 1) // 2 * ((width + 1) // 2)

    def infer_dtypes(self, mask: DType) -> Sequence[DType]:
        return [INT32, INT32, INT32, FLOAT32]

    def infer_shapes(self, mask: Value) -> Sequence[Shape]:
        return [image_shape(mask, [1])[:2], (None, 4), (None,), (None, 2)]

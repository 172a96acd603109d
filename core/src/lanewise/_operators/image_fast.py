"""The FAST corner detector, and the stencils that it stands for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from .base import LANEWISE, Builder, DType, Shape, Value
from .checks import FLOAT32
from .image import ImageOp, Stencil, check_level, image_shape
from .image_corners import SelectCorners


class RingContrast(Stencil, domain=LANEWISE):
    """The most by which nine adjacent pixels of `RING` are all brighter than the centre, or all darker.

    It is 0 where that does not exceed `threshold`.
    """

    threshold: int

    _channel_counts = (1,)
    RADIUS: ClassVar[int] = 3
    RING: ClassVar[tuple[tuple[int, int], ...]] = (  # Rows and columns, clockwise from the top.
        (0, 3), (0, 4), (1, 5), (2, 6), (3, 6), (4, 6), (5, 5), (6, 4),
        (6, 3), (6, 2), (5, 1), (4, 0), (3, 0), (2, 0), (1, 1), (0, 2),
    )  # fmt: skip

    def __post_init__(self) -> None:
        super().__post_init__()
        check_level("threshold", self.threshold)

    @property
    def extent(self) -> tuple[int, int]:
        return 2 * self.RADIUS + 1, 2 * self.RADIUS + 1


class StrictMaxima(Stencil, domain=LANEWISE):
    """Zeroes a pixel unless it is above all eight of its neighbours."""

    _channel_counts = (1,)

    @property
    def extent(self) -> tuple[int, int]:
        return 3, 3


class FastCorners(ImageOp, domain=LANEWISE):
    """See `lanewise.vision.fast_corners`."""

    threshold: int
    suppress: bool = True

    sized_by_data = True

    def __post_init__(self) -> None:
        check_level("threshold", self.threshold)

    def infer_dtypes(self, image: DType) -> Sequence[DType]:
        return [FLOAT32]

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        image_shape(image, [1])
        return [(None, 3)]

    def expand(self, builder: Builder, image: Value) -> Sequence[Value]:
        # A corner of strength 0 is no stronger than a neighbour that is not a corner.
        threshold = max(self.threshold, 1) if self.suppress else self.threshold
        contrast = builder.add(RingContrast(threshold, border="valid"), image)
        if self.suppress:
            contrast = builder.add(StrictMaxima(border="constant"), contrast)
        # The highest threshold that a contrast exceeds is one less than itself.
        return [builder.add(SelectCorners(0, RingContrast.RADIUS, zero_point=1), contrast)]

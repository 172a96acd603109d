"""Colour conversion, and where each pixel format keeps its components."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lanewise._errors import ModelError
from lanewise._ir.types import format_shape

from . import checks
from .base import LANEWISE, Dim, Shape, Value
from .image import ImageOp, image_shape

# The channel that holds each of red, green, blue and perhaps alpha.
_CHANNELS = {
    "gray": (0, 0, 0),
    "rgb": (0, 1, 2),
    "bgr": (2, 1, 0),
    "rgba": (0, 1, 2, 3),
    "bgra": (2, 1, 0, 3),
}
# The most planes that a 4:2:0 frame may come in.
_PLANES_420 = {"nv12": 2, "nv21": 2, "i420": 3, "yv12": 3}
_PACKED_422 = ("yuyv", "uyvy")
FORMATS = (*_PLANES_420, *_PACKED_422, *_CHANNELS)
BAYER_PATTERNS = ("rggb", "bggr", "grbg", "gbrg")
_RED_AND_BLUE_IN_LUMA = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}


class Component(NamedTuple):
    """Pixel (y, x) has this component at `offset + (y >> y_shift) * stride + (x >> x_shift) * step`."""

    plane: int  # Which of the tensors.
    offset: int
    stride: int
    step: int
    y_shift: int = 0
    x_shift: int = 0


class Decoding(NamedTuple):
    """YUV to RGB in fixed point. A channel is `luma + its chroma terms + 32 >> 6`, saturated.

    `luma` is `max(Y - black, 0) * gain + 128 >> 8`, and a term is `(U or V - 128) * weight + 64 >> 7`.
    """

    black: int
    gain: int
    red_v: int
    green_u: int
    green_v: int
    blue_u: int


class ConvertColor(ImageOp, domain=LANEWISE):
    """The inputs are the planes of one frame, in a format that `lanewise.vision.convert_color` describes.

    As in OpenCV, chroma is replicated on decoding. On encoding, 4:2:0 takes the chroma of each block's first
    pixel, and 4:2:2 that of each pair's mean. The grey of a YUV frame is its luma as stored.
    """

    source: str
    target: str
    matrix: str = "bt601"
    full_range: bool = False

    def __post_init__(self) -> None:
        checks.expect_choice("source", self.source, FORMATS)
        checks.expect_choice("target", self.target, FORMATS)
        checks.expect_choice("matrix", self.matrix, _RED_AND_BLUE_IN_LUMA)

    @property
    def from_yuv(self) -> bool:
        """Whether the source is a YUV format."""
        return self.source not in _CHANNELS

    @property
    def to_yuv(self) -> bool:
        """Whether the target is a YUV format."""
        return self.target not in _CHANNELS

    def infer_shapes(self, *planes: Value) -> Sequence[Shape]:
        height, width = self.frame_size(planes)
        if not self.to_yuv:
            return [
                (height, width) if self.target == "gray" else (height, width, len(_CHANNELS[self.target]))
            ]
        _check_even(self.target, height, width)
        if self.target in _PACKED_422:
            return [(height, width, 2)]
        return [(height * 3 // 2 if isinstance(height, int) else None, width)]

    def frame_size(self, planes: Sequence[Value]) -> tuple[Dim, Dim]:
        """The picture's height and width. Refuses planes that do not fit the formats."""
        counts = sorted({1, _PLANES_420.get(self.source, 1)})
        checks.expect_choice(f"the number of {self.source} planes", len(planes), counts)
        channels = (
            2 if self.source in _PACKED_422 else 1 if self.from_yuv else max(_CHANNELS[self.source]) + 1
        )
        height, width = image_shape(planes[0], [channels])[:2]
        if len(counts) > 1 and len(planes) == 1:
            if isinstance(height, int) and height % 3:
                raise ModelError(
                    f"an {self.source} frame is (height * 3 // 2, width) with an even height and width, "
                    f"not {format_shape(planes[0].shape)}"
                )
            height = height * 2 // 3 if isinstance(height, int) else None
        if self.from_yuv:
            _check_even(self.source, height, width)
        if isinstance(height, int) and isinstance(width, int):
            half = (height // 2, width // 2)
            shapes = [half, (*half, 1)] if self.is_planar(self.source) else [(*half, 2), (half[0], width)]
            for plane in planes[1:]:
                if plane.type.is_concrete:
                    checks.expect_choice("a chroma plane's shape", plane.shape, shapes)
        return height, width

    @staticmethod
    def is_planar(format: str) -> bool:
        """Whether U and V each have a plane of their own."""
        return _PLANES_420.get(format) == 3

    @classmethod
    def components(cls, format: str, height: int, strides: Sequence[int]) -> list[Component]:
        """Y, U and V, or red, green, blue and perhaps alpha, in planes whose rows have these `strides`.

        A planar frame in one piece must have no gaps between its rows.
        """
        stride = strides[0]
        if format in _CHANNELS:
            return [Component(0, at, stride, max(_CHANNELS[format]) + 1) for at in _CHANNELS[format]]
        if format in _PACKED_422:
            chroma = (Component(0, format.index(name), stride, 4, 0, 1) for name in "uv")
            return [Component(0, format.index("y"), stride, 2), *chroma]
        chroma_start = height * stride
        if not cls.is_planar(format):
            plane, start = (1, 0) if len(strides) > 1 else (0, chroma_start)
            first, second = (Component(plane, start + at, strides[plane], 2, 1, 1) for at in (0, 1))
        elif len(strides) > 1:
            first, second = (Component(plane, 0, strides[plane], 1, 1, 1) for plane in (1, 2))
        else:
            starts = (chroma_start, chroma_start * 5 // 4)
            first, second = (Component(0, start, stride // 2, 1, 1, 1) for start in starts)
        luma = Component(0, 0, stride, 1)
        return [luma, second, first] if format in ("nv21", "yv12") else [luma, first, second]

    @property
    def decoding(self) -> Decoding:
        """The fixed-point coefficients that turn this YUV into red, green and blue."""
        red, blue = _RED_AND_BLUE_IN_LUMA[self.matrix]
        black, luma_range, chroma_range = self._ranges
        red_v, blue_u, green = 2 * (1 - red), 2 * (1 - blue), 1 - red - blue
        terms = (red_v, -blue_u * blue / green, -red_v * red / green, blue_u)
        return Decoding(black, round(2**14 / luma_range), *(round(2**13 * t / chroma_range) for t in terms))

    @property
    def encoding(self) -> list[tuple[int, ...]]:
        """For grey, or for Y, U and V, the (r, g, b, bias) of `r * R + g * G + b * B + bias >> 15`."""
        red, blue = _RED_AND_BLUE_IN_LUMA[self.matrix]

        def row(r: float, b: float, total: float, base: int) -> tuple[int, ...]:
            r, b, total = round(r * 2**15), int(b * 2**15), round(total * 2**15)
            return r, total - r - b, b, (base << 15) + 2**14

        if not self.to_yuv:
            return [row(red, blue, 1, 0)]
        black, luma, chroma = self._ranges
        return [
            row(red * luma, blue * luma, luma, black),
            row(-chroma / 2 * red / (1 - blue), chroma / 2, 0, 128),
            row(chroma / 2, -chroma / 2 * blue / (1 - red), 0, 128),
        ]

    @property
    def _ranges(self) -> tuple[int, float, float]:
        """Black's luma, and the shares of 255 that luma and chroma span."""
        return (0, 1.0, 1.0) if self.full_range else (16, 219 / 255, 224 / 255)


class Demosaic(ImageOp, domain=LANEWISE):
    """RGB or BGR from a Bayer mosaic, whose top left 2x2 pixels `pattern` spells.

    A missing colour is the mean of the 2 or 4 neighbours that have it, rounded half up. The outermost pixels
    copy their inner neighbours.
    """

    pattern: str
    is_bgr: bool = False

    def __post_init__(self) -> None:
        checks.expect_choice("pattern", self.pattern, BAYER_PATTERNS)

    @property
    def first_channel_at(self) -> tuple[int, int]:
        """The row and the column, in each 2x2 pixels, that has the colour of the result's first channel."""
        return divmod(self.pattern.index("b" if self.is_bgr else "r"), 2)

    def infer_shapes(self, mosaic: Value) -> Sequence[Shape]:
        size = image_shape(mosaic, [1])[:2]
        if any(isinstance(side, int) and side < 3 for side in size):
            raise ModelError(f"a Bayer image must be at least 3x3, not {format_shape(size)}")
        return [(*size, 3)]


def _check_even(format: str, height: Dim, width: Dim) -> None:
    sides, names = ((width,), "width") if format in _PACKED_422 else ((height, width), "height and width")
    if any(isinstance(side, int) and side % 2 for side in sides):
        raise ModelError(f"{format} needs an even {names}, not {format_shape((height, width))}")

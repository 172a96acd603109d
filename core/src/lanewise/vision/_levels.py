"""The functions that give each pixel new levels: colour conversion, blends and tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from lanewise import _operators as operators
from lanewise._errors import InputError
from lanewise._frontend.apply import T, apply
from lanewise._ir.op import Op
from lanewise._operators import checks
from lanewise._operators.image_color import BAYER_PATTERNS, FORMATS

from ._arguments import real, word

_FORMAT_ALIASES = {"grey": "gray", "iyuv": "i420", "yuy2": "yuyv"}
_BAYER_FORMATS = {f"bayer_{pattern}": pattern for pattern in BAYER_PATTERNS}
_TARGETS = (*FORMATS, "hsv")
_SOURCES = (*_TARGETS, *_BAYER_FORMATS)
_HEAVIEST_WEIGHT = 1e30  # No product with an integer pixel overflows float32.


def convert_color(
    image: T | ArrayLike | Sequence[T | ArrayLike],
    source: str,
    target: str,
    matrix: Literal["bt601", "bt709"] = "bt601",
    full_range: bool = False,
) -> T:
    """Convert between any two of "rgb", "bgr", "rgba", "bgra", "gray" and the YUV formats.

    A frame of "nv12", "nv21", "i420" or "yv12" is `(height * 3 // 2, width)`. As a source it may be a tuple
    of its planes instead, which is how to crop one. "yuyv" and "uyvy" are `(height, width, 2)`. Luma runs
    from 16 to 235 unless `full_range` is set.

    "hsv", whose hue runs from 0 to 179, converts to and from "rgb" and "bgr". Those two are also the targets
    of "bayer_rggb", "bayer_bggr", "bayer_grbg" and "bayer_gbrg", whose names spell the top left 2x2 pixels.
    """
    source, target = (_FORMAT_ALIASES.get(word(name), word(name)) for name in (source, target))
    planes: Sequence[T | ArrayLike] = _as_planes(image)
    if source in FORMATS and target in FORMATS:
        return apply(operators.ConvertColor(source, target, word(matrix), bool(full_range)), *planes)
    op = _hsv_or_bayer_conversion(source, target)
    checks.expect_choice(f"the number of {source} planes", len(planes), [1])
    return apply(op, *planes)


def _as_planes(image: Any) -> Sequence[Any]:
    return image if isinstance(image, tuple | list) else [image]


def _hsv_or_bayer_conversion(source: str, target: str) -> Op:
    checks.expect_choice("source", source, _SOURCES)
    checks.expect_choice("target", target, _TARGETS)
    if target == "hsv":
        checks.expect_choice("the source of hsv", source, ("rgb", "bgr"))
        return operators.RgbToHsv(is_bgr=source == "bgr")
    checks.expect_choice(f"the target of {source}", target, ("rgb", "bgr"))
    if source == "hsv":
        return operators.HsvToRgb(is_bgr=target == "bgr")
    return operators.Demosaic(_BAYER_FORMATS[source], is_bgr=target == "bgr")


def add_weighted(a: T | ArrayLike, alpha: float, b: T | ArrayLike, beta: float, offset: float = 0) -> T:
    """`a * alpha + b * beta + offset` in the type of `a`, rounded and saturated.

    `a` is uint8, uint16, int16 or float32. `b` has its shape, and its type or uint8.
    """
    weights = [real("alpha", alpha), real("beta", beta), real("offset", offset)]
    if not all(abs(weight) <= _HEAVIEST_WEIGHT for weight in weights):
        raise InputError(f"alpha, beta and offset must be finite, up to {_HEAVIEST_WEIGHT}, not {weights}")
    # As an operand, so that the eager calls of a fade share one model.
    return apply(operators.AddWeighted(), a, b, np.array(weights, np.float32))


def lookup(image: T | ArrayLike, table: T | ArrayLike) -> T:
    """`table[image]`, for a table of 256 uint8, int8, int16, int32 or float32 entries.

    A list of grey levels counts as uint8.
    """
    if isinstance(table, list | tuple | range) and all(level in range(256) for level in table):
        table = np.array(table, np.uint8)
    return apply(operators.TableLookup(), image, table)


def equalize_histogram(image: T | ArrayLike) -> T:
    """A grey image with its levels spread evenly. The darkest becomes 0, and a flat image is unchanged."""
    return lookup(image, apply(operators.EqualizingTable(), image))

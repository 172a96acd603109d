"""The functions that follow from their operators. `function` in `_operators/base.py` says how."""

from __future__ import annotations

from typing import Literal

from numpy.typing import ArrayLike

from lanewise import _operators as operators
from lanewise._frontend.apply import T, apply, apply_all
from lanewise.vision._arguments import *  # noqa: F403

# Generated from here on by `python -m scripts.generate`. Do not edit.
# fmt: off
# ruff: noqa: F405

def abs_diff(a: T | ArrayLike, b: T | ArrayLike) -> T:
    """`|a - b|` for two uint8 or two int16 images of one shape, saturated."""
    return apply(operators.AbsDiff(), a, b)

def box(image: T | ArrayLike, size: Size, *, border: Border = "replicate", border_value: float = 0) -> T:
    """The mean of the `size` pixels around each, rounded to the nearest."""
    op = operators.BoxBlur(
        border=as_border(border), border_value=as_level(border_value), size=stencil_size(size),
    )
    return apply(op, image)

def harris_corners(
    image: T | ArrayLike, threshold: float, min_distance: float = 5, sensitivity: float = 0.04,
    gradient_size: int = 3, block_size: int = 3, *, border: Border = "replicate", border_value: float = 0,
) -> T:
    """The corners of a grey image: `(n, 3)` float32 rows of x, y and strength, strongest first.

    A corner is a local maximum of the Harris response that is above `threshold`, and is at least
    `min_distance` from each stronger corner. A white square's corners on black have strength 0.097.
    `gradient_size` and `block_size` are 3, 5 or 7.
    """
    op = operators.HarrisCorners(
        border=as_border(border), border_value=as_level(border_value), threshold=real("threshold", threshold),
        min_distance=real("min_distance", min_distance), sensitivity=real("sensitivity", sensitivity),
        gradient_size=whole("gradient_size", gradient_size), block_size=whole("block_size", block_size),
    )
    return apply(op, image)

def histogram(image: T | ArrayLike, bins: int = 256) -> T:
    """How many pixels fall in each bin: int32 `(bins,)`, or `(channels, bins)`.

    A level's bin is `level * bins // 256`, and there are at most 256.
    """
    op = operators.Histogram(bins=whole("bins", bins))
    return apply(op, image)

def integral(image: T | ArrayLike) -> T:
    """The sum of `image[:y, :x]` at each `[y, x]`: int32 `(height + 1, width + 1)`, with any channels.

    Sums wrap on overflow, so the sum of a rectangle is still right if that fits.
    """
    return apply(operators.Integral(), image)

def magnitude(gx: T | ArrayLike, gy: T | ArrayLike) -> T:
    """`sqrt(gx**2 + gy**2)` in the type of both: float32, or int16 or int32, rounded and saturated."""
    return apply(operators.Magnitude(), gx, gy)

def mean_std(image: T | ArrayLike) -> tuple[T, ...]:
    """The mean and the standard deviation, as float32 `()` or `(channels,)`. Both divide by the count.

    The image is uint8, uint16, int16, int32 or float32.
    """
    return apply_all(operators.MeanStd(), [image])

def min_max_location(image: T | ArrayLike) -> tuple[T, ...]:
    """The least and the greatest pixel, and the first int32 `(x, y)` of each in reading order.

    The image has one channel of uint8, uint16, int16, int32 or float32. NaN is passed over, unless there is
    nothing else: then both places are `(0, 0)`.
    """
    return apply_all(operators.MinMaxLocation(), [image])

def phase(gx: T | ArrayLike, gy: T | ArrayLike) -> T:
    """The angle of each int16 or float32 gradient, in float32 radians from 0 to 2π. No gradient gives 0."""
    return apply(operators.Phase(), gx, gy)

def pyr_down(image: T | ArrayLike) -> T:
    """Every other row and column of the image, blurred by 1 4 6 4 1 with a reflected border.

    The sides are halved, rounding up. Integer results are rounded half up.
    """
    return apply(operators.PyramidDown(), image)

def resize(
    image: T | ArrayLike, size: tuple[int, int],
    interpolation: Literal["nearest", "bilinear", "area"] = "bilinear",
) -> T:
    """The image at `size`, which is `(height, width)`. Whole numbers are rounded once, half up.

    "bilinear" has half-pixel centres, "nearest" takes pixel `floor(i * in / out)`, and "area" is the mean of
    what each new pixel covers.
    """
    op = operators.ResizeImage(size=height_and_width(size), interpolation=as_interpolation(interpolation))
    return apply(op, image)

def rotate90(image: T | ArrayLike, turns: int = 1) -> T:
    """The image after `turns` quarter turns anticlockwise, as `np.rot90` gives it."""
    op = operators.Rotate90(turns=quarter_turns(turns))
    return apply(op, image)

def threshold(image: T | ArrayLike, level: float, above: int = 255, below: int = 0) -> T:
    """A uint8 mask: `above` where a uint8, int16, int32 or float32 image exceeds `level`, else `below`."""
    op = operators.Threshold(
        level=real("level", level), above=whole("above", above), below=whole("below", below),
    )
    return apply(op, image)

"""The functions that follow from their operators. `function` in `_operators/base.py` says how."""

from __future__ import annotations

from typing import Literal

from lanewise import _operators as operators
from lanewise._frontend.apply import Tensor, TensorLike, apply
from lanewise.vision._arguments import *  # noqa: F403

# Generated from here on by `python -m scripts.generate`. Do not edit.
# fmt: off
# ruff: noqa: F405

def abs_diff(a: TensorLike, b: TensorLike) -> Tensor:
    """`|a - b|` for two uint8 or two int16 images of one shape, saturated."""
    return apply(operators.AbsDiff(), a, b)

def box(image: TensorLike, size: Size, *, border: Border = "replicate", border_value: float = 0) -> Tensor:
    """The mean of the `size` pixels around each, rounded to the nearest."""
    op = operators.BoxBlur(
        border=as_border(border), border_value=as_level(border_value), size=stencil_size(size),
    )
    return apply(op, image)

def harris_corners(
    image: TensorLike, threshold: float, min_distance: float = 5, sensitivity: float = 0.04,
    gradient_size: int = 3, block_size: int = 3, *, border: Border = "replicate", border_value: float = 0,
) -> Tensor:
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

def magnitude(gx: TensorLike, gy: TensorLike) -> Tensor:
    """`sqrt(gx**2 + gy**2)` in the type of both: float32, or int16 or int32, rounded and saturated."""
    return apply(operators.Magnitude(), gx, gy)

def pyr_down(image: TensorLike) -> Tensor:
    """Every other row and column of the image, blurred by 1 4 6 4 1 with a reflected border.

    The sides are halved, rounding up. Integer results are rounded half up.
    """
    return apply(operators.PyramidDown(), image)

def resize(
    image: TensorLike, size: tuple[int, int],
    interpolation: Literal["nearest", "bilinear", "area"] = "bilinear",
) -> Tensor:
    """The image at `size`, which is `(height, width)`. Whole numbers are rounded once, half up.

    "bilinear" has half-pixel centres, "nearest" takes pixel `floor(i * in / out)`, and "area" is the mean of
    what each new pixel covers.
    """
    op = operators.ResizeImage(size=height_and_width(size), interpolation=as_interpolation(interpolation))
    return apply(op, image)

def rotate90(image: TensorLike, turns: int = 1) -> Tensor:
    """The image after `turns` quarter turns anticlockwise, as `np.rot90` gives it."""
    op = operators.Rotate90(turns=quarter_turns(turns))
    return apply(op, image)

def threshold(image: TensorLike, level: float, above: int = 255, below: int = 0) -> Tensor:
    """A uint8 mask: `above` where a uint8, int16, int32 or float32 image exceeds `level`, else `below`."""
    op = operators.Threshold(
        level=real("level", level), above=whole("above", above), below=whole("below", below),
    )
    return apply(op, image)

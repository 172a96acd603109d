"""Image pyramids: an image at a series of sizes, each half the one before."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lanewise._errors import InputError
from lanewise._frontend.apply import T, apply, as_tensor, type_of
from lanewise._operators import Cast, Clip, CollapseLevel, LaplacianLevel, PyramidDown, PyramidUp, PyramidUpTo

from ._arguments import height_and_width, whole

_MAX_LEVELS = 32  # By then any image has shrunk to one pixel.


def pyr_up(image: T | ArrayLike, size: tuple[int, int] | None = None) -> T:
    """The image at twice its size, smoothed by 1 4 6 4 1. Integer results are rounded half up.

    The border is reflected at the top and left, and repeated at the bottom and right. `size` is
    `(height, width)`, and may leave out the last row or column.
    """
    return apply(PyramidUp() if size is None else PyramidUpTo(height_and_width(size)), image)


def gaussian_pyramid(image: T | ArrayLike, levels: int) -> tuple[T, ...]:
    """`levels` images: `image` itself, and then `pyr_down` of each."""
    count, first = whole("levels", levels), as_tensor(image)
    if not 1 <= count <= _MAX_LEVELS:
        raise InputError(f"levels must be from 1 to {_MAX_LEVELS}, not {count}")
    pyramid: list[Any] = [np.ascontiguousarray(first) if isinstance(first, np.ndarray) else first]
    while len(pyramid) < count:
        pyramid.append(apply(PyramidDown(), pyramid[-1]))
    return tuple(pyramid)


def laplacian_pyramid(image: T | ArrayLike, levels: int) -> tuple[T, ...]:
    """`levels` int16 images of a uint8 one. Each is a Gaussian level minus `pyr_up` of the next.

    The last is the smallest Gaussian level itself.
    """
    _expect_type("the image", image, "uint8")
    blurred = gaussian_pyramid(image, levels)
    details = [apply(LaplacianLevel(), fine, coarse) for fine, coarse in itertools.pairwise(blurred)]
    return (*details, apply(Cast(np.dtype(np.int16)), blurred[-1]))


def collapse_pyramid(pyramid: Sequence[T | ArrayLike]) -> T:
    """The uint8 image of a Laplacian pyramid. Its levels are summed in int16, and saturated at the end."""
    if not isinstance(pyramid, tuple | list) or not pyramid:
        raise InputError("pyramid must be a tuple or a list of one or more images")
    levels: Sequence[T | ArrayLike] = pyramid
    details, total = levels[:-1], levels[-1]
    if not details:
        _expect_type("a level", total, "int16")
        return apply(Cast(np.dtype(np.uint8)), apply(Clip(), total, 0, 255))
    for detail in reversed(details[1:]):
        total = apply(CollapseLevel(), detail, total)
    return apply(CollapseLevel(np.dtype(np.uint8)), details[0], total)


def _expect_type(name: str, image: T | ArrayLike, dtype: str) -> None:
    if (found := type_of(image).element) != dtype:
        raise InputError(f"{name} must be {dtype}, not {found}")

"""The image functions that do more than pass their arguments to an operator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np

from lanewise._frontend.apply import Tensor, TensorLike, apply
from lanewise._operators import ConvertColor, TableLookup

from ._arguments import word

_FORMAT_ALIASES = {"grey": "gray", "iyuv": "i420", "yuy2": "yuyv"}


def convert_color(
    image: TensorLike | Sequence[TensorLike],
    source: str,
    target: str,
    matrix: Literal["bt601", "bt709"] = "bt601",
    full_range: bool = False,
) -> Tensor:
    """Convert between "nv12", "nv21", "i420", "yuyv", "rgb", "bgr", "rgba", "bgra" and "gray".

    A 4:2:0 frame is `(height * 3 // 2, width)`. As a source it may be a tuple of its planes instead, which
    is how to crop one. YUYV is `(height, width, 2)`. Luma runs from 16 to 235 unless `full_range` is set.
    """
    source, target = (_FORMAT_ALIASES.get(word(name), word(name)) for name in (source, target))
    planes = image if isinstance(image, tuple | list) else [image]
    return apply(ConvertColor(source, target, word(matrix), bool(full_range)), *planes)


def lookup(image: TensorLike, table: TensorLike) -> Tensor:
    """`table[image]`, for a table of 256 uint8, int8, int16, int32 or float32 entries.

    A list of grey levels counts as uint8.
    """
    if isinstance(table, list | tuple | range) and all(level in range(256) for level in table):
        table = np.array(table, np.uint8)
    return apply(TableLookup(), image, table)

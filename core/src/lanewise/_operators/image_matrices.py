"""From a user's matrices or boxes to the inverse matrices that warps take."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from . import checks
from .base import LANEWISE, TRAIT, Array, DType, Shape, Value
from .image import ImageOp
from .image_warp import WarpAffine


class InverseMatrices(ImageOp, domain=TRAIT):
    """Computes in float64. An inverse that does not exist becomes one that samples `Warp.NOWHERE`.

    Only run-time values need a node. Those that are known go straight through `inverses` and `stored`.
    """

    accepts = ("float32", "float64")

    def inverses(self, given: Array) -> Array:
        """In float64, from a position in the result to one in the source."""
        raise NotImplementedError

    def stored(self, inverses: Array) -> tuple[Array, Array]:
        """`inverses` as the warp takes them, and whether each can be used."""
        raise NotImplementedError


def _matrix_shape(matrix: Value, rows: int) -> Shape:
    shape = (*checks.expect_rank("matrix", matrix, 2, 3)[:-2], rows, 3)
    checks.expect_shape("matrix", matrix, shape)
    return shape


class AffineInverses(InverseMatrices, domain=TRAIT):
    """For a `WarpAffine` of `size`. An inverse that might reach `Warp.FARTHEST` cannot be used."""

    size: tuple[int, int]

    def __post_init__(self) -> None:
        checks.expect_choice("the number of sides in size", len(self.size), (2,))

    def infer_dtypes(self, given: DType) -> Sequence[DType]:
        return [checks.INT64]

    def stored(self, inverses: Array) -> tuple[Array, Array]:
        reach = np.abs(inverses) @ np.array([self.size[1], self.size[0], 1], np.float64)
        is_usable = np.asarray((reach < WarpAffine.FARTHEST).all(-1))
        usable = np.where(is_usable[..., None, None], inverses, (0, 0, WarpAffine.NOWHERE))
        return np.rint(usable * 2.0**WarpAffine.MATRIX_BITS).astype(np.int64), is_usable


class InvertAffine(AffineInverses, domain=LANEWISE):
    """The inverse of each 2x3 matrix."""

    def infer_shapes(self, matrix: Value) -> Sequence[Shape]:
        return [_matrix_shape(matrix, 2)]

    def inverses(self, given: Array) -> Array:
        a, b, c, d, e, f = given.reshape(-1, 6).T
        adjugate = np.array([e, -b, b * f - c * e, -d, a, c * d - a * f])
        return np.reshape((adjugate / (a * e - b * d)).T, given.shape)


class InvertBoxes(AffineInverses, domain=LANEWISE):
    """Each result covers a box (x0, y0, x1, y1)."""

    def infer_shapes(self, boxes: Value) -> Sequence[Shape]:
        checks.expect_shape("boxes", boxes, (None, 4))
        return [(boxes.shape[0], 2, 3)]

    def inverses(self, given: Array) -> Array:
        steps = (given[:, 2:] - given[:, :2]) / self.size[::-1]
        inverses = np.zeros((len(given), 2, 3))
        inverses[:, 0, 0], inverses[:, 1, 1] = steps.T
        inverses[:, :, 2] = given[:, :2] + (steps - 1) / 2
        return inverses


class InvertPerspective(InverseMatrices, domain=LANEWISE):
    """For a `WarpPerspective`. An inverse that float32 cannot hold cannot be used."""

    def infer_dtypes(self, matrix: DType) -> Sequence[DType]:
        return [checks.FLOAT32]

    def infer_shapes(self, matrix: Value) -> Sequence[Shape]:
        return [_matrix_shape(matrix, 3)]

    def inverses(self, given: Array) -> Array:
        a, b, c, d, e, f, g, h, i = given.reshape(-1, 9).T
        adjugate = np.array([
            e * i - f * h, c * h - b * i, b * f - c * e,
            f * g - d * i, a * i - c * g, c * d - a * f,
            d * h - e * g, b * g - a * h, a * e - b * d,
        ])  # fmt: skip
        determinant = a * adjugate[0] + b * adjugate[3] + c * adjugate[6]
        return np.reshape((adjugate / determinant).T, given.shape)

    def stored(self, inverses: Array) -> tuple[Array, Array]:
        narrow = inverses.astype(np.float32)
        is_usable = np.asarray(np.isfinite(narrow).all((-2, -1)) & narrow[..., 2, :].any(-1))
        return np.where(is_usable[..., None, None], narrow, 0), is_usable  # Zeros give positions of 0 / 0.

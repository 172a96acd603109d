"""Resampling along any axes, and the tables of taps that backends resample with."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lanewise._errors import ModelError
from lanewise._ir.record import replace
from lanewise._ir.types import format_shape

from . import checks
from .base import ONNX, Array, Builder, Dim, DType, Op, Shape, Unknown, Value, function

_TRANSFORMATIONS = (
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
    "tf_half_pixel_for_nn", "tf_crop_and_resize",
)  # fmt: skip


class Taps(NamedTuple):
    """Along one axis, output `o` is the sum over `k` of `weights[o, k] * x[indices[o, k]]`."""

    indices: Array  # int64, always in range. One tap for "nearest", two for plain "linear".
    weights: Array  # float64.
    outside: Array  # The outputs that take `extrapolation_value` instead; only "tf_crop_and_resize" has any.


@function(roi="as_floats", scales="as_floats", sizes="named_sizes(x)")
class Resize(Op, domain=ONNX):
    """Resamples `axes`, by default all, to `sizes` or by `scales`. An empty input counts as absent.

    `roi` lists the starts and then the ends, as fractions, of the region that "tf_crop_and_resize" reads.
    """

    mode: str = "nearest"
    coordinate_transformation_mode: str = "half_pixel"
    nearest_mode: str = "round_prefer_floor"
    cubic_coeff_a: float = -0.75
    exclude_outside: bool = False
    extrapolation_value: float = 0.0
    antialias: bool = False
    axes: tuple[int, ...] = ()
    keep_aspect_ratio_policy: str = "stretch"

    shape_inputs = (1, 2, 3)

    def infer_dtypes(
        self, x: DType, roi: DType | None = None, scales: DType | None = None, sizes: DType | None = None
    ) -> Sequence[DType]:
        checks.expect_choice("mode", self.mode, ("nearest", "linear", "cubic"))
        checks.expect_choice(
            "coordinate_transformation_mode", self.coordinate_transformation_mode, _TRANSFORMATIONS
        )
        checks.expect_choice(
            "nearest_mode", self.nearest_mode, ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
        )
        checks.expect_choice(
            "keep_aspect_ratio_policy",
            self.keep_aspect_ratio_policy,
            ("stretch", "not_larger", "not_smaller"),
        )
        checks.expect_indices(sizes=sizes)
        return [x if self.mode == "nearest" else checks.number_type(x)]

    def infer_shapes(
        self, x: Value, roi: Value | None = None, scales: Value | None = None, sizes: Value | None = None
    ) -> Sequence[Shape]:
        shape, axes = list(x.shape), self.resized_axes(x.rank)
        if self.coordinate_transformation_mode == "tf_crop_and_resize":
            checks.expect_shape("roi", _given(roi), (2 * len(axes),))
        try:
            targets = [size for size, _ in self._targets(x, scales, sizes)]
        except Unknown:
            targets = [None] * len(axes)
        for axis, size in zip(axes, targets, strict=True):
            if shape[axis] == 0 and checks.differ(size, 0):
                raise ModelError(f"axis {axis} is empty, so it cannot be resized to {size}")
            shape[axis] = size
        return [tuple(shape)]

    def expand(self, builder: Builder, *inputs: Value | None) -> Sequence[Value] | None:
        """ONNX has dropped "tf_half_pixel_for_nn", whose coordinates lie half a pixel further on."""
        spelling = self.coordinate_transformation_mode, self.mode, self.nearest_mode
        if spelling != ("tf_half_pixel_for_nn", "nearest", "floor"):
            return None
        rounded = replace(self, coordinate_transformation_mode="half_pixel", nearest_mode="round_prefer_ceil")
        return [builder.add(rounded, *inputs)]

    def resized_axes(self, rank: int) -> tuple[int, ...]:
        """`axes` counted from the front, or all of the `rank` axes if it is empty."""
        return checks.normal_axes(self.axes or range(rank), rank)

    def taps(
        self, x: Value, roi: Value | None = None, scales: Value | None = None, sizes: Value | None = None
    ) -> dict[int, Taps]:
        """The taps of each axis that changes. Takes the node's inputs, at concrete shapes."""
        axes = self.resized_axes(x.rank)
        roi = _given(roi) if self.coordinate_transformation_mode == "tf_crop_and_resize" else None
        regions = roi.array().reshape(2, -1).T.tolist() if roi else [[0, 1]] * len(axes)
        result = {}
        for axis, (length, scale), region in zip(axes, self._targets(x, scales, sizes), regions, strict=True):
            assert isinstance(length, int)
            size = x.sizes[axis]
            if scale is None:
                scale = length / size if size else math.nan
            if (length, scale, region) != (size, 1, [0, 1]):
                result[axis] = self._sample(self._coordinates(size, length, scale, *region), size, scale)
        return result

    def changed_scales(
        self, x: Value, roi: Value | None = None, scales: Value | None = None, sizes: Value | None = None
    ) -> dict[int, float | None]:
        """The scale of each axis that changes, `roi` aside, for a backend that works out its own taps.

        None stands for the new size over the old, as those may be traced. Takes the node's inputs.
        """
        targets = zip(self.resized_axes(x.rank), self._targets(x, scales, sizes), strict=True)
        return {
            axis: scale
            for axis, (length, scale) in targets
            if scale not in (None, 1) or length != x.sizes[axis]
        }

    def _targets(self, x: Value, scales: Value | None, sizes: Value | None) -> list[tuple[Dim, float | None]]:
        """The new size and the scale of each resized axis. A scale of None follows from the sizes."""
        dims = [x.shape[axis] for axis in self.resized_axes(x.rank)]
        scales, sizes = _given(scales), _given(sizes)
        if scales and sizes and not (scales.type.is_concrete and sizes.type.is_concrete):
            raise Unknown("either scales or sizes may turn out to be empty")
        if scales and not sizes:
            checks.expect_shape("scales", scales, (len(dims),))
            factors = scales.array().tolist()
            if not all(0 < factor < math.inf for factor in factors):
                raise ModelError(f"scales must be positive and finite, not {factors}")
            return [(_scaled(dim, factor), factor) for dim, factor in zip(dims, factors, strict=True)]
        if scales or not sizes:
            raise ModelError("it needs either scales or sizes, and not both")
        checks.expect_shape("sizes", sizes, (len(dims),))
        targets = sizes.dims()
        if self.keep_aspect_ratio_policy == "stretch":
            return [(target, None) for target in targets]
        factors = [
            new / old if isinstance(new, int) and isinstance(old, int) and old else math.nan
            for new, old in zip(targets, dims, strict=True)
        ]
        if 0 in dims:
            raise ModelError(f"{format_shape(x.shape)} is empty, so it has no aspect ratio to keep")
        if any(map(math.isnan, factors)):
            return [(None, None) for dim in dims]
        factor = (min if self.keep_aspect_ratio_policy == "not_larger" else max)(factors)
        return [(math.floor(factor * dim + 0.5), factor) for dim in dims]

    def _coordinates(self, size: int, length: int, scale: float, start: float, end: float) -> Array:
        """Where in the input each output lies."""
        at = np.arange(length, dtype=np.float64)
        match self.coordinate_transformation_mode:
            case _ if length == 0:
                return at
            case "asymmetric":
                return at / scale
            case "tf_half_pixel_for_nn":
                return (at + 0.5) / scale
            case "align_corners":
                return at * (size - 1) / max(length - 1, 1)
            case "pytorch_half_pixel" if length == 1:
                return at
            case "half_pixel_symmetric":
                return (size - length / scale) / 2 + (at + 0.5) / scale - 0.5
            case "tf_crop_and_resize":
                fraction = at / (length - 1) if length > 1 else at + 0.5
                return (start + fraction * (end - start)) * (size - 1)
        return (at + 0.5) / scale - 0.5

    def _sample(self, coordinates: Array, size: int, scale: float) -> Taps:
        # Rounding to float32 removes the error from coordinates that should be whole or halfway.
        rounded = coordinates.astype(np.float32)
        crops = self.coordinate_transformation_mode == "tf_crop_and_resize"
        outside = ~((rounded >= 0) & (rounded <= size - 1)) & crops
        coordinates, rounded = np.where(outside, 0, coordinates), np.where(outside, 0, rounded)
        if self.mode == "nearest":
            indices = self._nearest(rounded)[:, None]
            weights = np.ones(indices.shape)
        else:
            squeeze = scale if self.antialias and 0 < scale < 1 and coordinates.size else 1
            reach = math.ceil((1 if self.mode == "linear" else 2) / squeeze)
            indices = np.floor(coordinates)[:, None] + np.arange(1 - reach, reach + 1)
            weights = self.filter(np.abs(indices - coordinates[:, None]) * squeeze)
            if self.exclude_outside:
                weights *= (indices >= 0) & (indices < size)
            weights /= weights.sum(axis=1, keepdims=True)
        return Taps(np.clip(indices, 0, size - 1).astype(np.int64), weights, outside)

    def _nearest(self, coordinates: Array) -> Array:
        shift = {"round_prefer_floor": -0.5, "round_prefer_ceil": 0.5}.get(self.nearest_mode, 0)
        rounding = np.ceil if self.nearest_mode in ("ceil", "round_prefer_floor") else np.floor
        return np.asarray(rounding(coordinates.astype(np.float64) + shift))

    def filter(self, distance: Array) -> Array:
        """The weight of a tap at each distance."""
        if self.mode == "linear":
            return np.asarray(np.maximum(1 - distance, 0))
        a = self.cubic_coeff_a
        near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
        far = a * (((distance - 5) * distance + 8) * distance - 4)
        return np.where(distance <= 1, near, np.where(distance < 2, far, 0))


def _given(value: Value | None) -> Value | None:
    return None if value is None or value.type.shape == (0,) else value


def _scaled(dim: Dim, factor: float) -> Dim:
    if factor == 1:
        return dim
    if not isinstance(dim, int):
        return None
    numerator, denominator = factor.as_integer_ratio()
    if denominator == 1:
        return dim * numerator
    # ONNX rounds the product to float32, so 10 * 0.7 is 7, not 6.9999999. The most that rounding can add is
    # between 2**-25 and 2**-24 of the product. Where both bounds give the same size, integer arithmetic finds
    # it, and that can be traced.
    if numerator < 2**24 and dim < 2**24 // math.ceil(factor):
        least, most = ((dim * numerator + dim * numerator // 2**bits) // denominator for bits in (25, 24))
        if least == most:
            return least
    exact = dim * factor
    return math.floor(np.float32(exact) if exact < 2**24 else exact)

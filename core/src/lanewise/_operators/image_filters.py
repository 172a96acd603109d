"""Linear filters: each result is a weighted sum of the pixels around it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lanewise._errors import ModelError

from . import checks
from .base import LANEWISE, TRAIT, Array, Builder, DType, Node, Op, Shape, Value, function
from .image import IMAGE_TYPES, SizedStencil, Stencil

_SOBEL = {  # Smoothing, and the derivative.
    3: ((1, 2, 1), (-1, 0, 1)),
    5: ((1, 4, 6, 4, 1), (-1, -2, 0, 2, 1)),
    7: ((1, 6, 15, 20, 15, 6, 1), (-1, -4, -5, 0, 5, 4, 1)),
}
_DEFAULT_GAUSSIANS = {  # In 256ths, up to the centre.
    1: (256,),
    3: (64, 128),
    5: (16, 64, 96),
    7: (8, 28, 56, 72),
    9: (4, 13, 30, 51, 60),
}
_GAUSSIAN_BITS = {"uint8": 8, "uint16": 16, "float32": 30}  # Of its coefficients, for each type of image.
_CONVOLVED_TYPES = {
    "uint8": ("uint8", "int16", "int32"),
    "uint16": ("uint16", "int32"),
    "float32": ("float32",),
}


class FilterTerms(NamedTuple):
    """The whole numbers in a `LinearFilter`'s formula."""

    weights: Array
    divisor: int
    bias: int

    @property
    def factors(self) -> tuple[Array, Array] | None:
        """A column, and a row in lowest terms, whose outer product is `weights`, if there are any."""
        weights = self.weights
        if not weights.any():
            return None
        y, x = np.argwhere(weights)[0]
        row = weights[y] // np.gcd.reduce(weights[y])
        column = weights[:, x] // row[x]
        return (column, row) if np.array_equal(np.outer(column, row), weights) else None

    def for_floats(self) -> tuple[Array, tuple[Array, Array] | None, float]:
        """`weights`, `factors` and `divisor`, scaled by powers of two that keep sums in range."""
        scale = 2.0 ** (1 - self.divisor.bit_length())
        if factors := self.factors:
            column, row = factors
            share = max(scale, 2.0 ** -int(np.abs(row).sum()).bit_length())
            factors = column * (scale / share), row * share
        return self.weights * scale, factors, self.divisor * scale

    def greatest_sum(self, dtype: DType) -> int:
        """A bound on the size of every partial sum, for an image of this integer type."""
        return int(np.iinfo(dtype).max) * int(np.abs(self.weights).sum()) + self.bias


class LinearFilter(Stencil, domain=TRAIT):
    """`saturate(trunc((bias + sum of weights * pixels) / divisor))`. The weights are not flipped.

    For floats it is just the sum over the divisor. A pixel whose weight is 0 is left out, even if it is NaN.
    """

    accepts = IMAGE_TYPES

    @property
    def weights(self) -> Array:
        """The whole-number coefficients, of the filter's `extent`."""
        raise NotImplementedError

    @property
    def divisor(self) -> int:
        """What the sum is divided by. By default it is the sum of the weights."""
        return int(self.weights.sum())

    @property
    def bias(self) -> int:
        """What is added before the division. By default it makes that round to the nearest."""
        return self.divisor // 2

    @cached_property
    def factors(self) -> tuple[Array, Array] | None:
        """A column and a row whose outer product is `weights`, if the filter is separable."""
        return FilterTerms(self.weights, self.divisor, self.bias).factors

    def terms(self, dtype: DType) -> FilterTerms:
        """For an image of `dtype`. The properties above are those for uint8."""
        return FilterTerms(self.weights, self.divisor, self.bias)

    def flops(self, node: Node[Op]) -> int:
        return 2 * math.prod(node.output.sizes) * (sum if self.factors else math.prod)(self.extent)


class Convolve(LinearFilter, domain=LANEWISE):
    """The filter whose weights are `kernel` and whose divisor is `scale`. Its result has `dtype`."""

    kernel: tuple[tuple[int, ...], ...]
    scale: int = 1
    dtype: DType = np.dtype(np.uint8)

    def __post_init__(self) -> None:
        if len(set(map(len, self.kernel))) != 1:
            raise ModelError("a kernel must have one or more rows, all of one length")
        super().__post_init__()
        checks.expect_choice("dtype", str(self.dtype), ("uint8", "int16", "uint16", "int32", "float32"))
        weights = [weight for row in self.kernel for weight in row]
        if min(weights) < -(2**15) or max(weights) >= 2**15 or 255 * sum(map(abs, weights)) >= 2**31:
            raise ModelError("a kernel's coefficients must fit int16, and 255 times their absolute sum int32")
        if not 0 < self.scale < 2**31:
            raise ModelError(f"scale must be a positive int32, not {self.scale}")

    @property
    def extent(self) -> tuple[int, int]:
        return len(self.kernel), len(self.kernel[0])

    @property
    def weights(self) -> Array:
        return np.array(self.kernel, np.int64)

    @property
    def divisor(self) -> int:
        return self.scale

    @property
    def bias(self) -> int:
        return 0

    def infer_dtypes(self, image: DType) -> Sequence[DType]:
        checks.expect_choice(
            f"dtype, for an image of {image},", str(self.dtype), _CONVOLVED_TYPES[image.name]
        )
        return [self.dtype]


class GaussianBlur(SizedStencil, LinearFilter, domain=LANEWISE):
    """Coefficients along each axis as OpenCV rounds them: to 256ths for uint8, and to 65536ths for uint16.

    A `sigma` of 0 follows from the size.
    """

    sigma: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.sigma < math.inf:
            raise ModelError(f"sigma must be positive and finite, not {self.sigma}")

    @cached_property
    def weights(self) -> Array:
        return self.terms(np.dtype(np.uint8)).weights

    def terms(self, dtype: DType) -> FilterTerms:
        weights = np.outer(*(self._coefficients(size, 2 ** _GAUSSIAN_BITS[dtype.name]) for size in self.size))
        return FilterTerms(weights, int(weights.sum()), int(weights.sum()) // 2)

    def _coefficients(self, size: int, total: int) -> Array:
        if not self.sigma and size in _DEFAULT_GAUSSIANS:
            half = list(_DEFAULT_GAUSSIANS[size])
        else:
            sigma = max(self.sigma or 0.15 * size + 0.35, 1e-3)
            bell = np.exp(-0.5 * ((np.arange(size) - size // 2) / sigma) ** 2)
            # Rounding the running sum carries each error on, and the centre takes what is left.
            half = np.diff(np.rint(np.cumsum(bell[: size // 2]) * total / bell.sum()), prepend=0).tolist()
            half.append(total - 2 * sum(half))
        coefficients = np.array(half + half[-2::-1], np.int64)
        return np.asarray(coefficients // np.gcd.reduce(coefficients))


@function("box")
class BoxBlur(SizedStencil, LinearFilter, domain=LANEWISE):
    """The mean of the `size` pixels around each, rounded to the nearest."""

    @property
    def weights(self) -> Array:
        return np.ones(self.size, np.int64)


class Gradient(Stencil, domain=TRAIT):
    """Convolves with a kernel along x, and with its transpose, to give `gx` and `gy`."""

    accepts = IMAGE_TYPES

    @property
    def along_x(self) -> Array:
        """The square kernel that gives `gx`."""
        raise NotImplementedError

    @property
    def extent(self) -> tuple[int, int]:
        return len(self.along_x), len(self.along_x)

    def infer_dtypes(self, image: DType) -> Sequence[DType]:
        if image.kind == "f":
            return [image] * 2
        fits_int16 = FilterTerms(self.along_x, 1, 0).greatest_sum(image) < 2**15
        return [np.dtype(np.int16 if fits_int16 else np.int32)] * 2

    def infer_shapes(self, image: Value) -> Sequence[Shape]:
        return [*super().infer_shapes(image)] * 2

    def expand(self, builder: Builder, image: Value) -> Sequence[Value]:
        dtype = self.infer_dtypes(image.dtype)[0]
        kernels = (tuple(map(tuple, kernel.tolist())) for kernel in (self.along_x, self.along_x.T))
        filters = (Convolve(k, 1, dtype, border=self.border, border_value=self.border_value) for k in kernels)
        return [builder.add(each, image) for each in filters]


class Sobel(Gradient, domain=LANEWISE):
    """The gradient that smooths by binomial weights. `size` is 3, 5 or 7."""

    size: int = 3

    def __post_init__(self) -> None:
        checks.expect_choice("a Sobel filter's size", self.size, _SOBEL)
        super().__post_init__()

    @property
    def along_x(self) -> Array:
        return np.outer(*_SOBEL[self.size])


class Scharr(Gradient, domain=LANEWISE):
    """The 3x3 gradient that smooths by 3 10 3."""

    @property
    def along_x(self) -> Array:
        return np.outer((3, 10, 3), (-1, 0, 1))

"""Random numbers. With a `seed`, a node gives the same numbers on every run; without one, new ones."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise._errors import ModelError

from . import checks
from .base import ONNX, TRAIT, DType, Op, Shape, Value, function
from .checks import BOOL, FLOAT32, INT32


@function(rename={"x": "input"})
class RandomLike(Op, domain=TRAIT, kw_only=True):
    """The result has the shape of `x`, and its type unless `dtype` is given."""

    dtype: DType | None = None
    seed: float | None = None

    is_random = True

    def infer_dtypes(self, x: DType) -> Sequence[DType]:
        return [checks.float_type(x if self.dtype is None else self.dtype)]

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        return [x.shape]


class RandomNormalLike(RandomLike, domain=ONNX, kw_only=True):
    """Normally distributed numbers with standard deviation `scale`."""

    mean: float = 0.0
    scale: float = 1.0


class RandomUniformLike(RandomLike, domain=ONNX, kw_only=True):
    """Numbers spread evenly from `low` up to `high`."""

    low: float = 0.0
    high: float = 1.0


class Bernoulli(RandomLike, domain=ONNX):
    """1 with the probability that each element of `x` gives, and otherwise 0."""

    def infer_dtypes(self, x: DType) -> Sequence[DType]:
        checks.float_type(x)
        return [x if self.dtype is None else self.dtype]


class RandomOfShape(Op, domain=TRAIT, kw_only=True):
    """The result has `shape` and `dtype`."""

    shape: tuple[int, ...]
    dtype: DType = FLOAT32
    seed: float | None = None

    is_random = True

    def infer_dtypes(self) -> Sequence[DType]:
        return [checks.float_type(self.dtype)]

    def infer_shapes(self) -> Sequence[Shape]:
        return [self.shape]


class RandomNormal(RandomOfShape, domain=ONNX, kw_only=True):
    """Normally distributed numbers with standard deviation `scale`."""

    mean: float = 0.0
    scale: float = 1.0


class RandomUniform(RandomOfShape, domain=ONNX, kw_only=True):
    """Numbers spread evenly from `low` up to `high`."""

    low: float = 0.0
    high: float = 1.0


@function(rename={"x": "input"})
class Multinomial(Op, domain=ONNX, kw_only=True):
    """Draws `sample_size` classes for each row of `x`, which holds unnormalised log-probabilities."""

    sample_size: int = 1
    dtype: DType = INT32
    seed: float | None = None

    is_random = True

    def infer_dtypes(self, x: DType) -> Sequence[DType]:
        checks.float_type(x)
        checks.expect_indices(dtype=self.dtype)
        return [self.dtype]

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        batch, classes = checks.expect_rank("x", x, 2)
        if classes == 0:
            raise ModelError("there are no classes to draw from")
        return [(batch, self.sample_size)]


@function(rename={"x": "data"})
class Dropout(Op, domain=ONNX):
    """In `training_mode`, zeroes a `ratio` of `x` and scales up the rest.

    Also gives the mask of what was kept.
    """

    seed: float | None = None

    is_random = True
    optional_outputs = True

    def infer_dtypes(self, x: DType, *settings: DType | None) -> Sequence[DType]:
        return [checks.float_type(x), BOOL]

    def infer_shapes(
        self, x: Value, ratio: Value | None = None, training_mode: Value | None = None
    ) -> Sequence[Shape]:
        checks.expect_single(ratio=ratio, training_mode=training_mode)
        return [x.shape] * 2

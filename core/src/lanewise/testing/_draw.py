"""Seeded random choices: awkward shapes, element types, and tensors filled with them."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from lanewise._ir.types import Array, DType, Element, Quantized, TensorType
from lanewise._ir.value import Value

Choice = TypeVar("Choice")

FLOAT32, INT64 = np.dtype(np.float32), np.dtype(np.int64)
RARER_DTYPES = ("float16", "float64", "int8", "uint8", "int16", "int32", "int64", "bool")


def resized(shape: Sequence[int], axis: int, size: int) -> tuple[int, ...]:
    sizes = list(shape)
    sizes[axis] = size
    return tuple(sizes)


def channels_and_spatial(x: Value, channels_last: bool) -> tuple[int, tuple[int, ...]]:
    return (x.sizes[-1], x.sizes[1:-1]) if channels_last else (x.sizes[1], x.sizes[2:])


class Draw:
    """The same seed gives the same choices. `arrays` has the elements of every tensor that was drawn.

    With `fits_float16`, float32 operands have only values that half precision holds exactly.
    """

    SIZES = (1, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 33, 64, 67)  # Either side of common tile sizes.
    MAX_ELEMENTS = 6000

    def __init__(
        self, seed: int | str, channels_last: bool | None = None, *, fits_float16: bool = False
    ) -> None:
        self._random = random.Random(seed)
        self._generator = np.random.default_rng(self._random.getrandbits(64))
        self._channels_last = channels_last
        self._fits_float16 = fits_float16
        self.arrays: dict[Value, Array] = {}
        self.shared: list[Value] = []  # Values of a graph, which `like` often gives again.

    def one_of(self, *options: Choice) -> Choice:
        return self._random.choice(options)

    def integer(self, low: int, high: int) -> int:
        """From `low` to `high`, both included."""
        return self._random.randint(low, high)

    def flag(self, chance: float = 0.5) -> bool:
        return self._random.random() < chance

    def maybe(self, option: Choice, chance: float = 0.5) -> Choice | None:
        return option if self.flag(chance) else None

    def several(self, count: int, *options: Choice) -> tuple[Choice, ...]:
        return tuple(self.one_of(*options) for _ in range(count))

    def attributes(self, chance: float = 0.5, /, **options: Sequence[Any]) -> dict[str, Any]:
        """Each attribute takes one of its options by `chance`, and is otherwise left at its default."""
        return {name: self.one_of(*among) for name, among in options.items() if self.flag(chance)}

    def size(self) -> int:
        return self.one_of(*self.SIZES)

    def axis(self, rank: int) -> int:
        return self.integer(-rank, rank - 1)

    def sample(self, size: int, count: int) -> list[int]:
        """`count` different numbers below `size`, in any order."""
        return self._random.sample(range(size), count)

    def axes(self, rank: int, count: int | None = None) -> list[int]:
        """Different axes in any order, some counted from the end."""
        chosen = self.sample(rank, self.integer(1, rank) if count is None else count)
        return [axis - rank if self.flag(0.3) else axis for axis in chosen]

    def channels_last(self) -> bool:
        return self.flag() if self._channels_last is None else self._channels_last

    def shape(self, rank: int) -> tuple[int, ...]:
        sizes = [self.one_of(1, 1, 2, 3) if axis == 0 and rank > 2 else self.size() for axis in range(rank)]
        while math.prod(sizes) > self.MAX_ELEMENTS:
            axis = self.integer(0, rank - 1)
            sizes[axis] = -(-sizes[axis] // 2)
        return tuple(sizes)

    def broadcastable(self, shape: Sequence[int]) -> tuple[int, ...]:
        """A shape that broadcasts against `shape`. It is larger only where that has a size of 1."""
        if self.flag(0.25):
            return tuple(self.one_of(2, 3) if size == 1 else self.one_of(1, size, size) for size in shape)
        if self.flag(0.4):
            return tuple(shape)
        return tuple(self.one_of(1, size) for size in shape[self.integer(0, len(shape)) :])

    def element(self) -> Element:
        """Mostly float32, often quantised, and sometimes any other type."""
        if self.flag(0.5):
            return FLOAT32
        if self.flag(0.4):
            return self.quantized(self.one_of("int8", "uint8"))
        return np.dtype(self.one_of(*RARER_DTYPES))

    def quantized(self, storage: str | DType) -> Quantized:
        """A type that spans a few units either side of zero, or only one side."""
        limits = np.iinfo(str(storage))
        middle = (limits.min + limits.max + 1) // 2
        zero_point = self.one_of(limits.min, middle, middle + self.integer(-40, 40))
        return Quantized.of(storage, self._random.uniform(4, 12) / (limits.max - limits.min), zero_point)

    def array(self, shape: Sequence[int], element: Element, spread: float = 1.5) -> Array:
        dtype = element.storage if isinstance(element, Quantized) else element
        if dtype.kind == "b":
            return np.asarray(self._generator.random(shape) < 0.5)
        if dtype.kind in "iu":
            limits = np.iinfo(dtype)
            whole_range = isinstance(element, Quantized) or (dtype.itemsize <= 2 and self.flag())
            low, high = (limits.min, limits.max) if whole_range else (max(limits.min, -9), 9)
            return self.integers(shape, low, high).astype(dtype)
        numbers = self._generator.standard_normal(shape) * spread
        # Coarse values give the ties and zeros that fine ones never do.
        return np.asarray(np.rint(numbers * 2) / 2 if spread >= 1 and self.flag(0.3) else numbers, dtype)

    def integers(self, shape: Sequence[int], low: int, high: int) -> Array:
        return np.asarray(self._generator.integers(low, high, shape, endpoint=True))

    def among(self, numbers: Array, shape: Sequence[int]) -> Array:
        return np.asarray(self._generator.choice(numbers, shape))

    def is_finite(self, x: Value) -> bool:
        return bool(np.isfinite(self.arrays[x]).all())

    def input(self, array: Array, element: Element | None = None) -> Value:
        value = Value(TensorType(array.dtype if element is None else element, array.shape))
        self.arrays[value] = self._rounded(array)
        return value

    def tensor(self, shape: Sequence[int], element: Element = FLOAT32) -> Value:
        """A new input."""
        return self.input(self.array(shape, element), element)

    def uniform(self, x: Value, shape: Sequence[int], low: float, high: float) -> Value:
        """A new input, of the type that `x` is computed in."""
        return self.input(self._generator.uniform(low, high, shape).astype(x.real_dtype))

    def constant(self, array: ArrayLike, element: Element | None = None) -> Value:
        value = Value.of(array, element)
        if self._fits_float16:
            value = Value.of(self._rounded(value.array()), element)
        self.arrays[value] = value.array()
        return value

    def ints(self, numbers: int | Sequence[int]) -> Value:
        return self.constant(numbers, INT64)

    def operand(self, array: Array, element: Element | None = None, constant_chance: float = 0.5) -> Value:
        return self.constant(array, element) if self.flag(constant_chance) else self.input(array, element)

    def number(self, number: float, dtype: DType, constant_chance: float) -> Value:
        return self.operand(np.array(number).astype(dtype), constant_chance=constant_chance)

    def like(self, x: Value, shape: Sequence[int], constant_chance: float = 0.5) -> Value:
        """Another operand of `x`'s kind."""
        fitting = [
            it
            for it in self.shared
            if (it.type.shape, it.dtype, bool(it.quantization))
            == (tuple(shape), x.dtype, bool(x.quantization))
        ]
        if fitting and self.flag():
            return self.one_of(*fitting)
        element = self.quantized(x.dtype) if x.quantization and self.flag(0.7) else x.element
        return self.operand(self.array(shape, element), element, constant_chance)

    def reals(self, x: Value, shape: Sequence[int], spread: float = 1.0) -> Value:
        """Parameters of the type that `x` is computed in. Most are constants, as in real models."""
        return self.operand(self.array(shape, x.real_dtype, spread), constant_chance=0.85)

    def weights(self, x: Value, shape: Sequence[int], depth: int, channel_axis: int) -> Value:
        """Weights whose sums of `depth` products stay about as large as `x`."""
        spread = max(depth, 1) ** -0.5
        if x.quantization is None:
            return self.reals(x, shape, spread)
        if x.dtype == np.uint8 and self.flag():
            element = Quantized.of("uint8", spread / 100, self.integer(100, 150))
        else:
            scales = self._generator.uniform(0.5, 1.5, self.one_of(1, max(shape[channel_axis], 1)))
            element = Quantized.of("int8", scales * spread / 100, 0, channel_axis)
        return self.constant(self.array(shape, element), element)

    def bias(self, x: Value, weights: Value, channels: int) -> Value | None:
        if self.flag(0.25):
            return None
        if x.quantization is None or weights.quantization is None:
            return self.reals(x, (channels,))
        scales = np.asarray(x.quantization.scale, FLOAT32) * np.asarray(weights.quantization.scale, FLOAT32)
        if scales.size not in (1, channels):
            return None
        return self.constant(self.integers((channels,), -2000, 2000), Quantized.of("int32", scales, 0, 0))

    def _rounded(self, array: Array) -> Array:
        if not self._fits_float16 or array.dtype != FLOAT32:
            return array
        with np.errstate(over="ignore"):
            halves = array.astype(np.float16)
        return np.where(np.isfinite(halves), halves, array)

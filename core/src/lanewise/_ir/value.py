"""Values: the typed edges of a program."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lanewise._ir.constant import Constant
from lanewise._ir.size import tape_of
from lanewise._ir.types import Array, Dim, DType, Element, Quantized, Shape, TensorType

MAX_DIMS = 64  # Longer integer vectors are data, not shapes.
_FLOAT32 = np.dtype(np.float32)


class Unknown(Exception):
    """A rank or a tensor's contents were asked for too early. Core catches this and asks again later."""


class Value:
    """A tensor in a program. It is compared by identity, and knows neither its producer nor its readers."""

    __slots__ = ("constant", "known_dims", "name", "type")

    def __init__(self, type: TensorType, name: str = "", constant: Constant | None = None) -> None:
        self.type = type
        self.name = name
        self.constant = constant
        self.known_dims: tuple[Dim, ...] | None = None  # What inference knows of a shape held as data.

    @classmethod
    def of(cls, array: ArrayLike, dtype: DTypeLike | Quantized | None = None, name: str = "") -> Value:
        """A constant. It keeps `array` without a copy; with a quantised type, `array` is the integers."""
        quantized = dtype if isinstance(dtype, Quantized) else None
        data = np.asarray(array, dtype.storage if isinstance(dtype, Quantized) else dtype)
        return cls(TensorType(quantized or data.dtype, data.shape), name, Constant.of(data))

    @staticmethod
    def of_sizes(items: Sequence[int], type: TensorType, name: str = "") -> Value:
        """A short tensor of whole numbers: a constant, unless some of them are traced."""
        tape = tape_of(items)
        if tape is not None and type.dtype.kind != "b" and any(map(tape.is_free, items)):
            return TracedValue(type, name, tuple(items))
        return Value.of(_as_array(items, type), name=name)

    @classmethod
    def derived(cls, type: TensorType, transform: Callable[..., Array], sources: Sequence[Value]) -> Value:
        """A constant that is `transform` of the arrays of constant `sources`, computed when it is read."""
        constants = [source.constant for source in sources if source.constant is not None]
        assert len(constants) == len(sources)
        return cls(type, constant=Constant(transform, constants))

    @property
    def element(self) -> Element:
        """A NumPy dtype, or a `Quantized`."""
        return self.type.element

    @property
    def dtype(self) -> DType:
        """The type that is stored. Compare `element` to rule out quantised tensors."""
        return self.type.dtype

    @property
    def real_dtype(self) -> DType:
        """The type that operators compute in: float32 for a quantised tensor."""
        element = self.type.element
        return _FLOAT32 if isinstance(element, Quantized) else element

    @property
    def quantization(self) -> Quantized | None:
        """The scale and the zero point, if it is quantised."""
        return self.type.quantization

    @property
    def shape(self) -> Shape:
        """Raises `Unknown` where the rank is; `type.shape` gives None instead."""
        shape = self.type.shape
        if shape is None:
            raise Unknown(f"the rank of {self.name!r} is not known before the model runs")
        return shape

    @property
    def rank(self) -> int:
        """The number of axes. Raises `Unknown` where `shape` does."""
        return len(self.shape)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The shape of a constant, or of an operand of a node that a kernel is made for."""
        return self.type.sizes

    @property
    def is_constant(self) -> bool:
        """Whether `array` can give its elements."""
        return self.constant is not None

    def array(self) -> Array:
        """A constant's stored elements, read-only. Raises `Unknown` for any other value."""
        if self.constant is None:
            raise Unknown(f"the contents of {self.name!r} are not known before the model runs")
        return self.constant.read()

    def ints(self) -> tuple[int, ...]:
        """A constant's elements, flattened. Raises `Unknown` for any other value."""
        return tuple(map(int, self.array().ravel().tolist()))

    def dims(self) -> tuple[Dim, ...]:
        """The elements of a short scalar or vector as far as they are known. May raise `Unknown`."""
        if self.known_dims is not None:
            return self.known_dims
        length = self.shape[0] if self.rank == 1 else 1
        if self.rank > 1 or type(length) is not int or (length > MAX_DIMS and not self.is_constant):
            raise Unknown(f"{self.name!r} is not a short vector of known length")
        return self.ints() if self.is_constant else (None,) * length

    def __repr__(self) -> str:
        return f"{self.name!r} {self.type}" if self.name else str(self.type)


class TracedValue(Value):
    """A short tensor that follows from a template's sizes, such as the target of a Reshape.

    It is no constant and no node makes it. A kernel that reads it as data gets it from the tape's registers.
    """

    __slots__ = ("items",)

    def __init__(self, type: TensorType, name: str, items: tuple[int, ...]) -> None:
        super().__init__(type, name)
        self.items = items
        self.known_dims = items if self.rank <= 1 and self.dtype.kind in "iu" else None

    def array(self) -> Array:
        """Pins the items."""
        return _as_array(self.items, self.type)

    def ints(self) -> tuple[int, ...]:
        return self.items


def _as_array(items: Sequence[int], type: TensorType) -> Array:
    return np.array([int(item) for item in items]).astype(type.dtype).reshape(type.sizes)

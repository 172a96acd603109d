"""Applies an operator: to symbols by adding a node to their graph, and to arrays at once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Never, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from lanewise._errors import InputError, ModelError
from lanewise._frontend.eager import run_now
from lanewise._frontend.symbol import Symbol
from lanewise._ir.builder import Builder
from lanewise._ir.op import Op, Pointwise
from lanewise._ir.types import Array, DType, Element, TensorType
from lanewise._ir.value import Value

Tensor: TypeAlias = Symbol | Array
TensorLike: TypeAlias = Symbol | ArrayLike

# In `def add(a: T | ArrayLike, b: T | ArrayLike) -> T`, an operand that is a symbol makes `T` a symbol, and
# otherwise it is the default. `Never` stops an operand from passing its dtype on to the result.
if TYPE_CHECKING:
    import typing_extensions  # Type checkers bring it. `typing` has defaults only from Python 3.13.

    T = typing_extensions.TypeVar("T", bound=Symbol | NDArray[Never], default=Array)
else:
    T = TypeVar("T")

_DEFAULT_DTYPES: dict[str, DType] = {"f": np.dtype(np.float32), "i": np.dtype(np.int64)}
_COMMON_DTYPES = frozenset(map(np.dtype, ("uint8", "int16", "int32", "int64", "float32")))
_LITERAL_TYPES = frozenset([bool, int, float, list, tuple, range])
_LITERAL_BYTES = 1024  # Python's numbers up to this size become constants, which kernels can specialise on.


def apply(op: Op, *inputs: T | ArrayLike | None, element: Element | None = None) -> T:
    """The one result of `op`. `element` makes it quantised."""
    return apply_all(op, inputs, count=1, elements=None if element is None else [element])[0]


def apply_all(
    op: Op,
    inputs: Sequence[T | ArrayLike | None],
    *,
    count: int | None = None,
    elements: Sequence[Element] | None = None,
) -> tuple[T, ...]:
    """`count` results of `op`, or all that it has. Its two casts are the promise that `T` makes."""
    dtype = _literal_dtype(op, inputs)
    tensors = [None if x is None else _as_operand(x, dtype) for x in inputs]
    builder = builder_of(tensors)
    if builder is None:
        constants = op.shape_inputs
        for at in range(1, len(inputs)):
            if is_literal(inputs[at]) and np.asarray(tensors[at]).nbytes <= _LITERAL_BYTES:
                constants += (at,)
        return cast("tuple[T, ...]", run_now(op, tensors, constants, count, elements))
    values = [None if x is None else value_of(x) for x in tensors]
    name = f"{op.name.lower()}_{len(builder.nodes)}"
    outputs = builder.add_all(op, values, count=count, elements=elements, name=name)
    for index, value in enumerate(outputs):
        value.name = f"{name}:{index}" if index else name
    return cast("tuple[T, ...]", tuple(Symbol(builder, value) for value in outputs))


def is_literal(x: object) -> bool:
    """Python's own numbers and lists, which have no type of their own."""
    return type(x) in _LITERAL_TYPES


def as_tensor(x: T | ArrayLike, dtype: DTypeLike | None = None) -> T | Array:
    """Literals take `dtype`, or else int64 and float32. Symbols and arrays stay as they are."""
    if isinstance(x, Symbol):
        return x
    literal = is_literal(x)
    try:
        array = np.asarray(x, dtype if literal else None)
    except (OverflowError, TypeError, ValueError) as error:
        raise InputError(f"a {type(x).__name__} cannot be made a tensor: {error}") from error
    if array.dtype.kind not in "biufV" or array.dtype.names:
        raise InputError(f"a tensor holds real numbers, and this {type(x).__name__} holds {array.dtype}")
    if literal and dtype is None:
        return array.astype(_DEFAULT_DTYPES.get(array.dtype.kind, array.dtype), copy=False)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def as_type(x: T, dtype: DTypeLike) -> T:
    """`x.astype(dtype)`, which gives a symbol for a symbol and an array for an array."""
    return cast("T", x.astype(dtype))


def type_of(x: TensorLike) -> TensorType:
    tensor = as_tensor(x)
    return tensor._value.type if isinstance(tensor, Symbol) else TensorType(tensor.dtype, tensor.shape)


def value_of(tensor: Tensor) -> Value:
    """An array is copied, so that the graph keeps what it was given."""
    return tensor._value if isinstance(tensor, Symbol) else Value.of(tensor.copy())


def builder_of(tensors: Sequence[object]) -> Builder | None:
    """The graph that the symbols among `tensors` belong to."""
    builders = {x._builder for x in tensors if isinstance(x, Symbol)}
    if len(builders) > 1:
        raise ModelError("values from different graphs cannot be combined")
    return builders.pop() if builders else None


def _literal_dtype(op: Op, inputs: Sequence[TensorLike | None]) -> DType | None:
    if isinstance(op, Pointwise) and any(map(is_literal, inputs)):
        for type in (type_of(x) for x in inputs if x is not None and not is_literal(x)):
            if type.dtype.kind != "b":
                return None if type.quantization else type.dtype
    return None


def _as_operand(x: TensorLike, dtype: DType | None) -> Tensor:
    if type(x) is np.ndarray and x.dtype in _COMMON_DTYPES:  # Saves most of a microsecond.
        return x
    tensor = as_tensor(x)
    kind = tensor.dtype.kind
    adapts = dtype is not None and is_literal(x) and (kind == "i" or (kind == "f" and dtype.kind in "fV"))
    return as_tensor(x, dtype) if adapts else tensor

"""What the operators' rules share: checks of types, axes and sizes, and arithmetic on dimensions."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from lanewise._errors import ModelError
from lanewise._ir.types import Dim, DType, Shape, format_shape
from lanewise._ir.value import Value

BOOL = np.dtype(np.bool_)
UINT8 = np.dtype(np.uint8)
INT32 = np.dtype(np.int32)
INT64 = np.dtype(np.int64)
FLOAT32 = np.dtype(np.float32)


def is_float(dtype: DType) -> bool:
    """True for ml_dtypes' floats too, which NumPy gives the kind of raw bytes."""
    return dtype.kind == "f" or (dtype.kind == "V" and "float" in dtype.name)


def overflows_early(x: Value) -> bool:
    """Whether a partial sum of `x` may overflow where the whole fits. It is then summed in float32."""
    return bool(x.real_dtype == np.float16)


def is_integer(dtype: DType) -> bool:
    return dtype.kind in "iu" or (dtype.kind == "V" and "int" in dtype.name)


def same_type(first: DType, *others: DType | None) -> DType:
    for other in others:
        if other is not None and other != first:
            raise ModelError(f"its inputs must have one type, not {first} and {other}")
    return first


def float_type(first: DType, *others: DType | None) -> DType:
    if not is_float(first):
        raise ModelError(f"it takes floating-point numbers, not {first}")
    return same_type(first, *others)


def integer_type(first: DType, *others: DType | None) -> DType:
    if not is_integer(first):
        raise ModelError(f"it takes integers, not {first}")
    return same_type(first, *others)


def number_type(first: DType, *others: DType | None) -> DType:
    if not (is_float(first) or is_integer(first)):
        raise ModelError(f"it takes numbers, not {first}")
    return same_type(first, *others)


def number_or_bool_type(dtype: DType) -> DType:
    return dtype if dtype == BOOL else number_type(dtype)


def bool_type(*dtypes: DType) -> DType:
    for dtype in dtypes:
        if dtype != BOOL:
            raise ModelError(f"it takes bool, not {dtype}")
    return BOOL


def expect_indices(**dtypes: DType | None) -> None:
    for name, dtype in dtypes.items():
        if dtype is not None and not (dtype.kind == "i" and dtype.itemsize >= 4):
            raise ModelError(f"{name} must be int32 or int64, not {dtype}")


def expect_choice(name: str, given: object, choices: Collection[object]) -> None:
    if given not in choices:
        *others, last = map(str, choices)
        listed = f"{', '.join(others)} or {last}" if others else last
        raise ModelError(f"{name} must be {listed}, not {given if str(given).isalnum() else repr(given)}")


def expect_size(name: str, dim: Dim, choices: Collection[int]) -> None:
    """`expect_choice` for a dimension. One that is not known yet passes."""
    if isinstance(dim, int):
        expect_choice(name, dim, choices)


def expect_positive(name: str, given: float | None) -> None:
    if given is not None and not given > 0:
        raise ModelError(f"{name} must be positive, not {given}")


def expect_at_least(minimum: int, **attributes: int | Sequence[int]) -> None:
    for name, given in attributes.items():
        for number in given if isinstance(given, Sequence) else (given,):
            if number < minimum:
                raise ModelError(f"{name} must be at least {minimum}, not {given}")


def expect_rank(name: str, value: Value, *ranks: int) -> Shape:
    if value.rank not in ranks:
        raise ModelError(f"{name} must have rank {' or '.join(map(str, ranks))}, not {value.rank}")
    return value.shape


def expect_min_rank(name: str, value: Value, rank: int) -> Shape:
    if value.rank < rank:
        raise ModelError(f"{name} must have rank {rank} or more, not {value.rank}")
    return value.shape


def expect_shape(name: str, value: Value | None, expected: Sequence[Dim]) -> None:
    """Refuse an operand that surely has another shape. An absent one passes."""
    shape = value.type.shape if value else None
    if shape is not None and (len(shape) != len(expected) or any(map(differ, shape, expected))):
        raise ModelError(f"{name} must have shape {format_shape(tuple(expected))}, not {format_shape(shape)}")


def expect_single(**values: Value | None) -> None:
    for name, value in values.items():
        shape = value.type.shape if value else None
        if shape and (len(shape) > 1 or differ(shape[0], 1)):
            raise ModelError(f"{name} must be a single number, not of shape {format_shape(shape)}")


def expect_broadcasts_to(name: str, value: Value | None, target: Shape) -> None:
    shape = value.type.shape if value else None
    if shape is None:
        return
    pairs = zip(reversed(shape), reversed(target), strict=False)
    if len(shape) > len(target) or any(dim != 1 and differ(dim, wanted) for dim, wanted in pairs):
        raise ModelError(
            f"{name} of shape {format_shape(shape)} does not broadcast to {format_shape(target)}"
        )


def surely_broadcast_to(target: Shape, *values: Value | None) -> bool:
    """Whether `expect_broadcasts_to` passes each of `values`, whatever the open sizes turn out to be."""
    pairs = (zip(reversed(value.shape), reversed(target), strict=False) for value in values if value)
    return all(dim == 1 or (dim == wanted and dim is not None) for each in pairs for dim, wanted in each)


def vector(name: str, value: Value) -> tuple[Dim, ...]:
    """What is known of a list of sizes or axes that arrives as an input."""
    expect_rank(name, value, 0, 1)
    return value.dims()


def normal_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ModelError(f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def normal_axes(axes: Sequence[int], rank: int) -> tuple[int, ...]:
    result = tuple(normal_axis(axis, rank) for axis in axes)
    if len(set(result)) != len(result):
        raise ModelError(f"axes {tuple(axes)} name an axis twice")
    return result


def replace_dim(shape: Shape, axis: int, *dims: Dim) -> Shape:
    return (*shape[:axis], *dims, *shape[axis + 1 :])


def differ(first: Dim, second: Dim) -> bool:
    """Whether two dimensions surely have different sizes."""
    return isinstance(first, int) and isinstance(second, int) and first != second


def merge(what: str, first: Dim, second: Dim) -> Dim:
    """The better known of two dimensions that must be equal."""
    if differ(first, second):
        raise ModelError(f"{what} differ: {first} and {second}")
    return second if first is None or isinstance(second, int) else first


def product(dims: Iterable[Dim]) -> Dim:
    sizes, names = _sizes_and_names(dims)
    known = math.prod(sizes)
    if not names or known == 0:
        return known
    return names[0] if len(names) == 1 and names[0] is not None and known == 1 else None


def total(dims: Iterable[Dim]) -> Dim:
    sizes, names = _sizes_and_names(dims)
    if not names:
        return sum(sizes)
    return names[0] if len(names) == 1 and names[0] is not None and not any(sizes) else None


def _sizes_and_names(dims: Iterable[Dim]) -> tuple[list[int], list[str | None]]:
    listed = list(dims)
    return [it for it in listed if isinstance(it, int)], [it for it in listed if not isinstance(it, int)]


def divide(what: str, dim: Dim, divisor: int) -> Dim:
    """`dim / divisor`, which must be whole."""
    if not isinstance(dim, int):
        return dim if divisor == 1 else None
    if dim % divisor:
        raise ModelError(f"{what} ({dim}) must be a multiple of {divisor}")
    return dim // divisor


def broadcast(first: Shape, *others: Shape) -> Shape:
    """NumPy's rule. Of two different names either may be 1, so their result is unknown."""
    result = first
    for shape in others:
        if shape == result or not shape:
            continue
        rank = max(len(result), len(shape))
        pairs = list(
            zip((1,) * (rank - len(result)) + result, (1,) * (rank - len(shape)) + shape, strict=True)
        )
        if any(a != 1 and b != 1 and differ(a, b) for a, b in pairs):
            raise ModelError(f"shapes {format_shape(result)} and {format_shape(shape)} do not broadcast")
        result = tuple(_broadcast_dim(a, b) for a, b in pairs)
    return result


def _broadcast_dim(first: Dim, second: Dim) -> Dim:
    if first == 1 or first == second:
        return second
    if second == 1 or isinstance(first, int):
        return first
    return second if isinstance(second, int) else None


def aligned_dims(*values: Value) -> Iterable[tuple[Dim, ...]]:
    """The known elements of short operands, broadcast against one another."""
    listed = [value.dims() for value in values]
    length = max(map(len, listed)) if all(listed) else 0
    return zip(*(dims * length if len(dims) == 1 else dims for dims in listed), strict=True)

"""The conversions that an operator's `@function` may name, from an argument to an input or a field.

The argument takes the annotation of the helper's first parameter. A docstring that names that parameter
joins the function's.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lanewise._frontend.apply import T, TensorLike, as_tensor, is_literal, type_of
from lanewise._frontend.arguments import Integers as Integers
from lanewise._frontend.arguments import PerAxis as PerAxis
from lanewise._frontend.arguments import as_dtype as as_dtype
from lanewise._frontend.arguments import as_integers as as_integers
from lanewise._frontend.arguments import as_sizes as as_sizes
from lanewise._frontend.arguments import as_tuple as as_tuple
from lanewise._frontend.arguments import shape_of
from lanewise._ir.types import Array

Operands: TypeAlias = T | Array | np.generic | complex | Sequence[T | ArrayLike]
"""One operand, or a list of them."""


def per_axis(numbers: PerAxis, x: TensorLike, *, times: int = 1) -> tuple[int, ...]:
    """`numbers` may be one number for all spatial axes."""
    return as_tuple(numbers) * (1 if np.iterable(numbers) else times * (len(shape_of(x)) - 2))


def named_sizes(sizes: Integers[T] | None, x: T | ArrayLike) -> T | Array | None:
    """An entry of `sizes` may also be one of the names in the shape of `x`, or a scalar value."""
    return as_sizes(sizes, like=x)


def as_pads(pads: Integers[T]) -> T | Array | None:
    """`pads` may also be a `(before, after)` pair for each axis."""
    pairs: Any = pads
    if isinstance(pads, Sequence) and all(isinstance(pair, Sequence) and len(pair) == 2 for pair in pads):
        return as_integers([pair[side] for side in (0, 1) for pair in pairs])
    return as_integers(pads)


def as_operands(inputs: Sequence[Operands[T]]) -> Sequence[T | ArrayLike]:
    """Operands that are given one by one, or as one list of arrays and values."""
    given: Sequence[Any] = inputs
    is_list = len(given) == 1 and isinstance(given[0], list | tuple)
    return given[0] if is_list and not all(map(is_literal, given[0])) else given


def typed_as(number: T | ArrayLike | None, *dtypes: DTypeLike | None) -> T | Array | None:
    """Python's numbers take the first of the types that is not None. Arrays and values stay as they are."""
    return None if number is None else as_tensor(number, next(it for it in dtypes if it is not None))


def as_floats(numbers: T | ArrayLike | None) -> T | Array | None:
    return typed_as(numbers, np.float32)


def typed_like(number: T | ArrayLike | None, x: TensorLike) -> T | Array | None:
    """A Python number as `number` takes the type that `x` is computed in."""
    type = type_of(x)
    return typed_as(number, np.float32 if type.quantization else type.dtype)


def stored_like(number: T | ArrayLike | None, x: TensorLike) -> T | Array | None:
    """A Python number as `number` takes the type of `x`."""
    return typed_as(number, type_of(x).dtype)


def typed_alike(number: T | ArrayLike, *operands: Any) -> T | Array | None:
    """Python's numbers take the type of the first tensor among the operands, or the widest of their own."""
    return typed_like(number, next((x for x in operands if not is_literal(x)), list(operands)))

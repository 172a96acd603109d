"""Operators that core itself puts into programs, and that need no kernel."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lanewise._errors import ModelError
from lanewise._ir.types import Quantized

from .base import LANEWISE, Builder, Dim, DType, Element, Op, Shape, Value
from .checks import INT64


class Sizes(Op, domain=LANEWISE):
    """A vector, or one scalar, whose entries are fixed numbers or the size of (input, axis).

    It replaces the chains of Shape, Gather and Concat that exporters write.
    """

    entries: tuple[int | tuple[int, int], ...]
    dtype: DType
    scalar: bool = False

    reads_only_shapes = True

    def infer_dtypes(self, *dtypes: DType) -> Sequence[DType]:
        return [self.dtype]

    def infer_shapes(self, *inputs: Value) -> Sequence[Shape]:
        return [() if self.scalar else (len(self.entries),)]

    def infer_dims(self, *inputs: Value) -> Sequence[Dim]:
        return [at if isinstance(at, int) else inputs[at[0]].shape[at[1]] for at in self.entries]

    def expand(self, builder: Builder, *inputs: Value) -> Sequence[Value]:
        from .elementwise import cast  # Here, as most families import this one.
        from .movement import Concat
        from .shape import Shape as ShapeOf
        from .shape import Squeeze

        parts = [
            Value.of([at], INT64)
            if isinstance(at, int)
            else builder.add(ShapeOf(at[1], at[1] + 1), inputs[at[0]])
            for at in self.entries
        ] or [Value.of([], INT64)]
        vector = builder.add(Concat(0), *parts) if len(parts) > 1 else parts[0]
        return [cast(builder, builder.add(Squeeze(), vector) if self.scalar else vector, self.dtype)]


class Reinterpret(Op, domain=LANEWISE):
    """The same stored integers under another quantisation, or under none."""

    element: Element

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        storage = self.element.storage if isinstance(self.element, Quantized) else np.dtype(self.element)
        if any(value and value.dtype != storage for value in inputs):
            raise ModelError(f"only {storage} can be read as {self.element}")
        return [self.element]

    def infer_shapes(self, x: Value) -> Sequence[Shape]:
        return [x.shape]

    def is_view(self, x: Value) -> bool:
        return True


class Checked(Op, domain=LANEWISE):
    """The first input, once the others have passed the shape rule of `op`.

    An expansion may accept shapes that `op` refuses, as Add and Mul broadcast freely. While sizes are still
    unknown, it ends in this node, which refuses them once they are known.
    """

    op: Op

    def infer_elements(self, inputs: Sequence[Value | None]) -> Sequence[Element]:
        return [value.element for value in inputs[:1] if value]

    def infer_shapes(self, result: Value, *operands: Value | None) -> Sequence[Shape | None]:
        return self.op.infer_shapes(*operands)[:1]

    def is_view(self, result: Value, *operands: Value | None) -> bool:
        return True


def checked(builder: Builder, op: Op, result: Value, *operands: Value | None, fits: bool) -> Value:
    """`result`, behind a `Checked` unless it is already certain that `operands` fit `op`."""
    return result if fits else builder.add(Checked(op), result, *operands)

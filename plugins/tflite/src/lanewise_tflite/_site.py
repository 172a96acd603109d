"""One TFLite operator, as the function that converts it sees it."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np

from lanewise import ModelError, UnsupportedError
from lanewise.plugin import Element, Op, Quantized, Value
from lanewise.plugin import operators as ops
from lanewise_tflite import _tensors
from lanewise_tflite._options import Options
from lanewise_tflite._schema import ABSENT, Operator, Tensor
from lanewise_tflite._scope import Scope

Converter: TypeAlias = Callable[["Site"], Value | Sequence[Value]]
Entry: TypeAlias = int | Value
"""One of a list of sizes or indices: a number, or an int64 vector of one that is known only later."""

# ActivationFunctionType
NO_ACTIVATION, RELU, RELU_N1_TO_1, RELU6, TANH = range(5)

INT64 = np.dtype(np.int64)
LAST, FIRST = 2**63 - 1, -(2**63)  # Bounds that reach the ends of any axis.
_OptionsT = TypeVar("_OptionsT", bound=Options)


@dataclass(slots=True, eq=False, repr=False)
class Site:
    """A converter reads its operator's inputs and options from this, and adds nodes through it."""

    scope: Scope
    operator: Operator
    name: str

    def __getitem__(self, position: int) -> Value:
        """A required input."""
        value = self.optional(position)
        if value is None:
            raise ModelError(f"{self} lacks its input {position}")
        return value

    def optional(self, position: int) -> Value | None:
        indices = self.operator.inputs
        is_present = position < len(indices) and indices[position] != ABSENT
        return self.scope.read(indices[position]) if is_present else None

    @property
    def inputs(self) -> list[Value]:
        return [self[position] for position in range(len(self.operator.inputs))]

    def declared(self, position: int) -> Tensor:
        """What the file says of an input."""
        return self.scope.subgraph.tensors[self.operator.inputs[position]]

    @property
    def declared_output(self) -> Tensor:
        """What the file says of the first output."""
        return self.scope.subgraph.tensors[self.operator.outputs[0]]

    def size(self, position: int, axis: int) -> int:
        """An input's size along an axis that cannot change, such as its channels."""
        shape = self[position].type.shape
        dim = None if shape is None else shape[axis]
        return dim if isinstance(dim, int) else self.declared(position).sizes[axis]

    def ints(self, position: int) -> tuple[int, ...]:
        """An input that has to be known before the model runs."""
        dims = self[position].dims()
        known = tuple(dim for dim in dims if isinstance(dim, int))
        if len(known) < len(dims):
            raise UnsupportedError(f"input {position} must be a constant")
        return known

    @property
    def element(self) -> Element:
        """The type that the file gives the first output."""
        return _tensors.element_of(self.declared_output)

    def options(self, kind: type[_OptionsT]) -> _OptionsT:
        options = self.operator.options
        return options if isinstance(options, kind) else kind()

    def custom_ints(self, count: int) -> tuple[int, ...]:
        """The first fields of custom options that are a C struct, as MediaPipe's are."""
        if len(self.operator.custom_options) < 4 * count:
            raise ModelError(f"{self} lacks its options")
        return struct.unpack_from(f"<{count}i", self.operator.custom_options)

    def custom_numbers(self, *names: str) -> dict[str, float]:
        """Those of `names` that are numbers in custom options that are a FlexBuffer."""
        from flatbuffers import flexbuffers  # Here, so that other models do not wait for it.

        numbers = {}
        try:
            entries = flexbuffers.GetRoot(self.operator.custom_options).AsMap
            for name in names:
                with suppress(KeyError):
                    if entries[name].IsNumeric or entries[name].IsBool:
                        numbers[name] = entries[name].Value
        except Exception as error:  # The reader checks nothing, and so raises anything.
            raise ModelError(f"{self} has damaged options") from error
        return numbers

    def convert(self, converter: Converter) -> Sequence[Value]:
        results = converter(self)
        return [results] if isinstance(results, Value) else results

    def add(self, op: Op, *inputs: Value | None, element: Element | None = None) -> Value:
        """Add a node. Without `element`, it gives float32 for quantised inputs, unless it only moves them."""
        return self.scope.builder.add(op, *inputs, element=element)

    def add_all(self, op: Op, *inputs: Value | None) -> Sequence[Value]:
        return self.scope.builder.add_all(op, inputs)

    def result(self, op: Op, *inputs: Value | None, activation: int = NO_ACTIVATION) -> Value:
        """Add the node that gives the output, quantised as the file says, and its fused activation."""
        element = self.element
        y = self.add(op, *inputs, element=element if isinstance(element, Quantized) else None)
        return self.activate(y, activation)

    def activate(self, x: Value, activation: int) -> Value:
        if activation == NO_ACTIVATION:
            return x
        bounds = {RELU_N1_TO_1: (-1, 1), RELU6: (0, 6)}.get(activation, ())
        if not bounds and activation not in (RELU, TANH):
            raise UnsupportedError(f"the fused activation {activation} is not supported")
        op = ops.Clip() if bounds else ops.Relu() if activation == RELU else ops.Tanh()
        return self.add(op, x, *(scalar(bound, x) for bound in bounds), element=x.quantization)

    def real(self, x: Value) -> Value:
        return self.add(ops.Dequantize(), x) if x.quantization else x

    def as_element(self, x: Value, element: Element) -> Value:
        """The same stored integers, under another quantisation or none."""
        return x if x.element == element else self.add(ops.Reinterpret(element), x)

    def stored(self, x: Value) -> Value:
        """The stored numbers, without their quantisation."""
        return self.as_element(x, x.dtype)

    def transpose(self, x: Value, perm: Sequence[int]) -> Value:
        if x.is_constant and x.rank == len(perm):
            return _tensors.transposed(x, perm)
        return self.add(ops.Transpose(perm=tuple(perm)), x)

    def reshape(self, x: Value, sizes: Sequence[Entry]) -> Value:
        return self.add(ops.Reshape(allowzero=True), x, self.vector(sizes))

    def slice(self, x: Value, axis: int, start: Entry, end: Entry) -> Value:
        return self.add(ops.Slice(), x, self.vector([start]), self.vector([end]), self.vector([axis]))

    def reverse(self, x: Value, axes: Sequence[int]) -> Value:
        bounds = [-1] * len(axes), [FIRST] * len(axes), axes, [-1] * len(axes)
        return self.add(ops.Slice(), x, *map(self.vector, bounds))

    def entries(self, vector: Value) -> list[Entry]:
        wide = vector if vector.is_constant or vector.dtype == INT64 else self.add(ops.Cast(INT64), vector)
        return [
            dim if isinstance(dim, int) else self.slice(self.reshape(wide, [-1]), 0, index, index + 1)
            for index, dim in enumerate(vector.dims())
        ]

    def shape(self, x: Value) -> list[Entry]:
        return [
            dim if isinstance(dim, int) else self.add(ops.Shape(start=axis, end=axis + 1), x)
            for axis, dim in enumerate(x.shape)
        ]

    def vector(self, entries: Sequence[Entry]) -> Value:
        if all(isinstance(entry, int) for entry in entries):
            return Value.of(np.array(entries, INT64))
        parts = [Value.of([entry], INT64) if isinstance(entry, int) else entry for entry in entries]
        return parts[0] if len(parts) == 1 else self.add(ops.Concat(axis=0), *parts)

    def number(self, entry: Entry) -> Value:
        """An entry as a scalar."""
        return Value.of(entry, INT64) if isinstance(entry, int) else self.reshape(entry, [])

    def range(self, end: Entry, step: int = 1) -> Value:
        return self.add(ops.Range(), self.number(0), self.number(end), self.number(step))

    def combine(self, op: Op, a: Entry, b: Entry) -> Entry:
        """Arithmetic on entries."""
        result = self.add(op, self.vector([a]), self.vector([b]))
        (dim,) = result.dims()
        return dim if isinstance(dim, int) else result

    def __str__(self) -> str:
        return f"{self.name!r} ({self.operator.name})"


def scalar(number: float, like: Value) -> Value:
    """A constant that can be an operand beside `like`."""
    return Value.of(np.array(number).astype(like.real_dtype))
